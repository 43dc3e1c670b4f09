//! Reads machine code back as text.
#![allow(unsafe_code, reason = "inkwell has no disassembler")]

use inkwell::llvm_sys::disassembler::{
    LLVMCreateDisasmCPU, LLVMDisasmContextRef, LLVMDisasmDispose, LLVMDisasmInstruction,
};
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Once;
use waveport_ir::Target;

/// Every instruction is a whole number of these.
const WORD: usize = 4;

// llvm-sys declares this for other targets only.
unsafe extern "C" {
    fn LLVMInitializeAMDGPUDisassembler();
}

/// Make and use it inside [`with_llvm`](super::with_llvm).
pub struct Disassembler(LLVMDisasmContextRef);

impl Disassembler {
    pub fn new(target: Target) -> Result<Self, String> {
        static INITIALISE: Once = Once::new();
        // SAFETY: it takes nothing, and sets only what no other part of LLVM reads.
        INITIALISE.call_once(|| unsafe { LLVMInitializeAMDGPUDisassembler() });
        let cpu = CString::new(target.to_string()).map_err(|error| error.to_string())?;
        // SAFETY: both names are terminated strings, and the callbacks may be left out.
        let context = unsafe {
            LLVMCreateDisasmCPU(c"amdgcn-amd-amdhsa".as_ptr(), cpu.as_ptr(), null_mut(), 0, None, None)
        };
        (!context.is_null()).then(|| Self(context)).ok_or(format!("LLVM cannot disassemble {target}"))
    }

    /// Each instruction's offset and text. A word that is no instruction has an empty text.
    pub fn read(&self, code: &[u8]) -> Vec<(usize, String)> {
        let (mut code, mut listing, mut offset) = (code.to_vec(), Vec::new(), 0);
        while let Some(rest @ [_, ..]) = code.get_mut(offset..) {
            let mut text = [0u8; 256];
            // SAFETY: the context is live, and each buffer is given with its own length.
            let size = unsafe {
                let (bytes, length) = (rest.as_mut_ptr(), rest.len() as u64);
                LLVMDisasmInstruction(
                    self.0,
                    bytes,
                    length,
                    offset as u64,
                    text.as_mut_ptr().cast(),
                    text.len(),
                )
            };
            let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
            listing.push((offset, text.to_string_lossy().trim().to_owned()));
            offset += size.max(WORD);
        }
        listing
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and is not used again.
        unsafe { LLVMDisasmDispose(self.0) };
    }
}
