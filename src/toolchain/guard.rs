//! Keeps LLVM's errors from ending the worker, which can then say on which line they arose.
#![allow(unsafe_code, reason = "inkwell offers no safe way to install LLVM's error handlers")]

use crate::cache::inputs;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::core::{
    LLVMContextSetDiagnosticHandler, LLVMDisposeMessage, LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity,
};
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::targets::{InitializationConfig, Target};
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Once, mpsc};

/// LLVM recurses deeply on large functions.
const STACK_BYTES: usize = 64 << 20;

type Abandon = Box<dyn FnOnce(String)>;

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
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
        let context = Context::create();
        // SAFETY: the context is live, and the handler uses no data pointer.
        unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(on_diagnostic), std::ptr::null_mut()) };
        let result = work(&context);
        // Emission reports success whatever the handler was told.
        let _ = sender.send(FIRST_ERROR.take().map_or(result, Err));
    });
    thread.inspect_err(|_| inputs::untracked()).map_err(|error| format!("cannot start a thread: {error}"))?;
    receiver.recv().unwrap_or_else(|_| Err("code generation stopped unexpectedly".to_owned()))
}

extern "C" fn on_diagnostic(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and its description is ours to free.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(info), LLVMDiagnosticSeverity::LLVMDSError) {
            let description = LLVMGetDiagInfoDescription(info);
            let message = CStr::from_ptr(description).to_string_lossy().into_owned();
            LLVMDisposeMessage(description);
            FIRST_ERROR.set(FIRST_ERROR.take().or(Some(message)));
        }
    }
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
