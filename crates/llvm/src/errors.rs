//! Takes LLVM's diagnostics, which it would otherwise print, and after an error exit for.

use inkwell::context::Context;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core, prelude::LLVMDiagnosticInfoRef};
use std::cell::OnceCell;
use std::ffi::{CStr, c_void};

/// Runs `work` in a new context, and fails with the first error that LLVM reports meanwhile. Warnings are dropped.
///
/// LLVM's own calls report success whatever its handler was told.
pub fn catching_errors<T>(work: impl FnOnce(&Context) -> T) -> Result<T, String> {
    let first = OnceCell::<String>::new();
    let context = Context::create();
    // SAFETY: the cell is declared first, and so outlives the context that holds its address.
    unsafe {
        core::LLVMContextSetDiagnosticHandler(
            context.raw(),
            Some(keep_first),
            (&raw const first).cast_mut().cast(),
        );
    }
    let result = work(&context);
    first.get().cloned().map_or(Ok(result), Err)
}

extern "C" fn keep_first(diagnostic: LLVMDiagnosticInfoRef, first: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic and the cell's address, and the description is ours to free.
    unsafe {
        if matches!(core::LLVMGetDiagInfoSeverity(diagnostic), LLVMDiagnosticSeverity::LLVMDSError) {
            let description = core::LLVMGetDiagInfoDescription(diagnostic);
            (*first.cast::<OnceCell<String>>())
                .get_or_init(|| CStr::from_ptr(description).to_string_lossy().into_owned());
            core::LLVMDisposeMessage(description);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_main(context: &Context) -> inkwell::module::Module<'_> {
        let module = context.create_module("");
        let main = module.add_function("main", context.void_type().fn_type(&[], false), None);
        let builder = context.create_builder();
        builder.position_at_end(context.append_basic_block(main, ""));
        builder.build_return(None).unwrap();
        module
    }

    #[test]
    fn an_error_that_llvm_only_reports_fails_the_work() {
        // SAFETY: both modules are live, and LLVM takes the second.
        let linked = catching_errors(|context| unsafe {
            let (kept, taken) = (with_main(context), std::mem::ManuallyDrop::new(with_main(context)));
            inkwell::llvm_sys::linker::LLVMLinkModules2(kept.as_mut_ptr(), taken.as_mut_ptr())
        });
        assert!(linked.is_err_and(|message| message.contains("multiply defined")));
    }
}
