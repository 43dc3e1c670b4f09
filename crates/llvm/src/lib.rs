//! A read-only view of LLVM modules, which the compiler and the CPU device share. It has no analysis.
//!
//! inkwell cannot look into constant expressions, shuffle masks or inlining chains, so the view sits directly on
//! LLVM's C interface. That casts without checking, so each accessor first asks what it holds, and answers with
//! `None` or nothing for a value of another kind. A handle borrows its context, and must be dropped before its
//! module is changed.
#![allow(unsafe_code, reason = "the edge to LLVM's C interface")]

mod types;
mod value;

pub use inkwell::llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode,
    LLVMValueKind as ValueKind,
};
pub use types::{Field, Layout, Scalar, Shape, Step, Type};
pub use value::{BasicBlock, DebugLocation, Value, remove_metadata};

/// Names something that a reader of the module has no form for.
#[derive(Debug)]
pub struct Unsupported(pub String);

/// Keeps the optimiser's warnings, such as that of a loop which it could not unroll, off standard error.
pub fn hide_warnings(context: &inkwell::context::Context) {
    use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core, prelude::LLVMDiagnosticInfoRef};
    extern "C" fn report(diagnostic: LLVMDiagnosticInfoRef, _: *mut std::ffi::c_void) {
        // SAFETY: LLVM passes a live diagnostic, and its description is ours to free.
        unsafe {
            if matches!(core::LLVMGetDiagInfoSeverity(diagnostic), LLVMDiagnosticSeverity::LLVMDSError) {
                let description = core::LLVMGetDiagInfoDescription(diagnostic);
                eprintln!("error: {}", std::ffi::CStr::from_ptr(description).to_string_lossy());
                core::LLVMDisposeMessage(description);
            }
        }
    }
    // SAFETY: the context is live, and the handler uses no data pointer.
    unsafe { core::LLVMContextSetDiagnosticHandler(context.raw(), Some(report), std::ptr::null_mut()) };
}
