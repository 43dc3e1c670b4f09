//! Takes over a program that was started again as one of waveport's children. This works in any program that links
//! the library, since it happens before `main`.
#![allow(unsafe_code, reason = "a constructor, which also changes the environment")]

use crate::{driver, process, run};

/// It runs after the constructors of the shared libraries and of `std`, and ahead of the program's own.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = take_over_if_asked;

extern "C" fn take_over_if_asked() {
    let mut arguments = std::env::args_os();
    let name = arguments.next().filter(|name| name == process::WORKER_NAME || name == run::HOST_NAME);
    let (Some(name), Some(first)) = (name, arguments.next()) else { return };
    if process::own_library().is_some() {
        // SAFETY: no other thread has been started.
        unsafe { std::env::remove_var("LD_PRELOAD") };
    }
    if name == run::HOST_NAME {
        run::host(&first, arguments.collect());
    }
    let threads = arguments.next().and_then(|count| count.to_str()?.parse().ok()).unwrap_or(1);
    if let Err(error) = process::serve(first.into(), threads, driver::do_job) {
        eprintln!("{}: {error}", process::WORKER_NAME);
    }
    // The program's own `main` must never run.
    std::process::abort();
}
