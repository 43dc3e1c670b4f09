//! A read-only view of LLVM modules, which the compiler and the CPU device share. It has no analysis.
//!
//! inkwell cannot look into constant expressions, shuffle masks or inlining chains, so the view sits directly on
//! LLVM's C interface. That casts without checking, so each accessor first asks what it holds, and answers with
//! `None` or nothing for a value of another kind. A handle borrows its context, and must be dropped before its
//! module is changed.
#![allow(unsafe_code, reason = "the edge to LLVM's C interface")]

mod errors;
mod types;
mod value;

pub use errors::catching_errors;
pub use inkwell::llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode,
    LLVMValueKind as ValueKind,
};
pub use types::{Field, Layout, Scalar, Shape, Step, Type};
pub use value::{BasicBlock, DebugLocation, Value, remove_metadata};

/// Names something that a reader of the module has no form for.
#[derive(Debug)]
pub struct Unsupported(pub String);
