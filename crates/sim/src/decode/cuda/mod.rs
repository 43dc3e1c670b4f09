//! CUDA's meaning of a module: what an NVIDIA GPU makes of the same source.
//!
//! The module is the port's, so its warp operations and block votes are calls into waveport's and HIP's headers.
//! Those calls are decoded by their names, and the AMD code behind them is not run.

mod arithmetic;
mod prepare;
mod warps;

pub(super) use prepare::{HARMLESS_PASSES, prepare};
pub(super) use warps::is_provided;

use waveport_llvm::{Opcode, Value};

use super::Decoded;
use super::function::Decoder;
use super::instruction::Call;
use crate::Meaning;
use crate::code::Reg;

impl<'m> Decoder<'_, 'm> {
    pub fn has_cuda_meaning(&self) -> bool {
        self.scope.config.meaning == Meaning::Cuda
    }

    pub fn cuda_call(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        if !self.has_cuda_meaning() {
            return Ok(None);
        }
        match self.nvidia_arithmetic(call)? {
            Some(result) => Ok(Some(vec![result])),
            None => self.warp_call(call),
        }
    }
}

/// Whether an instruction only writes a value that was never set, as the copy of a struct's padding does.
/// Optimised code leaves those bytes as they were.
pub(super) fn stores_nothing(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMStore) => instruction.operands()[0].is_undefined(),
        _ if calls(instruction, "llvm.memcpy") => {
            let source = instruction.operands()[1];
            let local = if is_cast(source) { source.operands()[0] } else { source };
            local.opcode() == Some(Opcode::LLVMAlloca) && is_only_copied_from(local)
        }
        _ => false,
    }
}

fn is_only_copied_from(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| {
        calls(user, "llvm.lifetime")
            || calls(user, "llvm.memcpy") && user.operands()[0] != pointer
            || is_cast(user) && is_only_copied_from(user)
    })
}

fn is_cast(pointer: Value) -> bool {
    pointer.opcode() == Some(Opcode::LLVMAddrSpaceCast)
}

fn calls(instruction: Value, intrinsic: &str) -> bool {
    instruction.callee().is_some_and(|callee| callee.name().starts_with(intrinsic))
}
