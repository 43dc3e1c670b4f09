//! Keeps LLVM's errors from ending the worker, which can then say on which line they arose.
#![allow(unsafe_code, reason = "inkwell offers no safe way to install LLVM's error handlers")]

use crate::cache::inputs;
use inkwell::context::Context;
use inkwell::targets::{InitializationConfig, Target};
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::{Once, mpsc};

/// LLVM recurses deeply on large functions.
const STACK_BYTES: usize = 64 << 20;

type Abandon = Box<dyn FnOnce(String)>;

thread_local! {
    static ABANDON: RefCell<Option<Abandon>> = const { RefCell::new(None) };
}

pub fn initialise_llvm() {
    static INITIALISE: Once = Once::new();
    INITIALISE.call_once(|| {
        Target::initialize_amd_gpu(&InitializationConfig::default());
        // SAFETY: the handler is a plain function, installed once.
        unsafe { inkwell::support::error_handling::install_fatal_error_handler(on_fatal_error) };
    });
}

/// Runs `work` with a context of its own, and fails if LLVM reports an error meanwhile.
///
/// LLVM exits when its fatal-error handler returns, and cannot be unwound. So the work has a thread of its own,
/// which a fatal error puts to sleep for good. The caller waits, so no further core is busy.
pub fn with_llvm<T: Send + 'static>(
    work: impl FnOnce(&Context) -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    initialise_llvm();
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let fatal = sender.clone();
        ABANDON.set(Some(Box::new(move |message| drop(fatal.send(Err(message))))));
        let _ = sender.send(waveport_llvm::catching_errors(work).flatten());
    });
    thread.inspect_err(|_| inputs::untracked()).map_err(|error| format!("cannot start a thread: {error}"))?;
    receiver.recv().unwrap_or_else(|_| Err("code generation stopped unexpectedly".to_owned()))
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a terminated string.
    let message = unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned();
    let Some(abandon) = ABANDON.take() else { return eprintln!("LLVM error: {message}") };
    abandon(message);
    loop {
        std::thread::park();
    }
}
