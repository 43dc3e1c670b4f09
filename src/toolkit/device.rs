//! The one function that the `waveport` program exports. `files/cpu_runtime.c` loads the program and calls it.
#![allow(unsafe_code, reason = "a function that C calls")]

use std::ffi::{CStr, c_char};
use waveport_sim::Config;
use waveport_sim::host::{Hooks, serve_executable};

/// Starts the CPU device in the calling process. Returns null if `target` names no GPU.
///
/// # Safety
/// `target` must be a terminated string.
#[unsafe(no_mangle)]
unsafe extern "C" fn waveport_serve_executable(target: *const c_char) -> Option<&'static Hooks> {
    // SAFETY: the caller vouches for the string.
    let mut config = Config::new(unsafe { CStr::from_ptr(target) }.to_str().ok()?.parse().ok()?);
    config.workers = std::env::var("WAVEPORT_THREADS").ok().and_then(|count| count.parse().ok());
    config.devices = std::env::var("WAVEPORT_DEVICES").ok().and_then(|count| count.parse().ok()).unwrap_or(1);
    // Later, a thread of the device might have to load LLVM while the program holds the loader's lock.
    crate::toolchain::initialise_llvm();
    Some(serve_executable(config))
}
