//! A read-only view of LLVM values, for what inkwell does not show: constant expressions and source places.
//!
//! A handle borrows its context, and the module is not changed while any exists. Each query checks the kind of
//! value first where LLVM's C interface needs that. That is the whole safety argument for this file.
#![allow(unsafe_code, reason = "the edge to LLVM's C interface")]

use crate::parse::call;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMOffsetOfElement, LLVMStoreSizeOfType};
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMOpcode, LLVMTypeKind};
use inkwell::targets::TargetData;
use inkwell::values::AnyValue;
use std::marker::PhantomData;
use waveport_ir::flow::{Class, Detail, Place, Variable};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Raw<'a>(LLVMValueRef, PhantomData<&'a ()>);

/// What one index of a `getelementptr` adds to the address.
pub enum Step<'a> {
    Bytes(u64),
    Elements(Raw<'a>, u64),
}

fn text(start: *const std::ffi::c_char, length: usize) -> String {
    // SAFETY: LLVM returned this many bytes at `start`, or a length of 0.
    let bytes = (length > 0).then(|| unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) });
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

impl<'a> Raw<'a> {
    pub fn of(value: &impl AnyValue<'a>) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }

    pub fn of_block(block: inkwell::basic_block::BasicBlock<'a>) -> Self {
        Self(call!(LLVMBasicBlockAsValue(block.as_mut_ptr())), PhantomData)
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        if !call!(LLVMIsAInstruction(self.0)).is_null() {
            return Some(call!(LLVMGetInstructionOpcode(self.0)));
        }
        (!call!(LLVMIsAConstantExpr(self.0)).is_null()).then(|| call!(LLVMGetConstOpcode(self.0)))
    }

    fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operands(self) -> Vec<Self> {
        let count = if self.opcode().is_some() { call!(LLVMGetNumOperands(self.0)) as u32 } else { 0 };
        (0..count).map(|index| Self(call!(LLVMGetOperand(self.0, index)), PhantomData)).collect()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = call!(LLVMGetValueName2(self.0, &mut length));
        text(start, length)
    }

    /// `None` unless it is an integer of at most 64 bits.
    pub fn integer_bits(self) -> Option<u32> {
        let ty = call!(LLVMTypeOf(self.0));
        let is_integer = call!(LLVMGetTypeKind(ty)) == LLVMTypeKind::LLVMIntegerTypeKind;
        is_integer.then(|| call!(LLVMGetIntTypeWidth(ty))).filter(|&bits| bits <= 64)
    }

    pub fn constant(self) -> Option<u64> {
        let is_integer = !call!(LLVMIsAConstantInt(self.0)).is_null() && self.integer_bits().is_some();
        is_integer.then(|| call!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn detail(self, layout: &TargetData) -> Detail {
        use LLVMOpcode::*;
        let access = |value: Self| {
            let ty = call!(LLVMTypeOf(value.0));
            Detail::Access(call!(LLVMStoreSizeOfType(layout.as_mut_ptr(), ty)))
        };
        match (self.opcode(), &self.operands()[..]) {
            (Some(LLVMLoad), _) => access(self),
            (Some(LLVMStore), &[value, _]) | (Some(LLVMAtomicRMW | LLVMAtomicCmpXchg), &[.., value]) => {
                access(value)
            }
            (Some(LLVMAlloca), _) => Detail::Local,
            (Some(LLVMCall), &[.., callee]) if callee.is_symbol() => Detail::Call(callee.name()),
            (Some(LLVMCall), _) => Detail::Call(String::new()),
            (Some(opcode), _) => Detail::Instruction(format!("{opcode:?}").replacen("LLVM", "", 1)),
            (None, _) if self.is_symbol() => {
                let ty = call!(LLVMTypeOf(self.0));
                Detail::Symbol { name: self.name(), address_space: call!(LLVMGetPointerAddressSpace(ty)) }
            }
            (None, _) => self.parameter_index().map_or(Detail::None, Detail::Parameter),
        }
    }

    pub fn class(self) -> Class {
        let ty = call!(LLVMTypeOf(self.0));
        match call!(LLVMGetTypeKind(ty)) {
            LLVMTypeKind::LLVMPointerTypeKind => {
                Class::Pointer { address_space: call!(LLVMGetPointerAddressSpace(ty)) }
            }
            _ if self.integer_bits().is_some() => Class::Integer,
            _ => Class::Other,
        }
    }

    /// Of a global variable.
    pub fn variable(self, layout: &TargetData) -> Option<Variable> {
        let ty = (!call!(LLVMIsAGlobalVariable(self.0)).is_null())
            .then(|| call!(LLVMGlobalGetValueType(self.0)))?;
        let bytes =
            (call!(LLVMTypeIsSized(ty)) != 0).then(|| call!(LLVMABISizeOfType(layout.as_mut_ptr(), ty)))?;
        Some(Variable { bytes, is_constant: call!(LLVMIsGlobalConstant(self.0)) != 0 })
    }

    fn is_symbol(self) -> bool {
        !call!(LLVMIsAGlobalValue(self.0)).is_null()
    }

    fn parameter_index(self) -> Option<usize> {
        let is_parameter = !call!(LLVMIsAArgument(self.0)).is_null();
        let function = is_parameter.then(|| call!(LLVMGetParamParent(self.0)))?;
        (0..call!(LLVMCountParams(function))).position(|index| call!(LLVMGetParam(function, index)) == self.0)
    }

    pub fn predicate(self) -> Option<LLVMIntPredicate> {
        self.is(LLVMOpcode::LLVMICmp).then(|| call!(LLVMGetICmpPredicate(self.0)))
    }

    pub fn is_polled_load(self) -> bool {
        self.is(LLVMOpcode::LLVMLoad)
            && (call!(LLVMGetVolatile(self.0)) != 0
                || call!(LLVMGetOrdering(self.0)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic)
    }

    /// Whether it is an atomic that leaves memory as it was, such as `atomicAdd(p, 0)`.
    pub fn is_atomic_read(self) -> bool {
        use LLVMAtomicRMWBinOp::*;
        match (self.opcode(), &self.operands()[..]) {
            (Some(LLVMOpcode::LLVMAtomicCmpXchg), [_, expected, new]) => expected == new,
            (Some(LLVMOpcode::LLVMAtomicRMW), [_, operand]) if operand.constant() == Some(0) => !matches!(
                call!(LLVMGetAtomicRMWBinOp(self.0)),
                LLVMAtomicRMWBinOpXchg | LLVMAtomicRMWBinOpAnd
            ),
            _ => false,
        }
    }

    /// Whether it is an atomic update that does nothing more when it is repeated, as in test-and-set.
    pub fn is_exchange(self) -> bool {
        use LLVMAtomicRMWBinOp::*;
        self.is(LLVMOpcode::LLVMAtomicRMW)
            && matches!(
                call!(LLVMGetAtomicRMWBinOp(self.0)),
                LLVMAtomicRMWBinOpXchg
                    | LLVMAtomicRMWBinOpOr
                    | LLVMAtomicRMWBinOpAnd
                    | LLVMAtomicRMWBinOpMax
                    | LLVMAtomicRMWBinOpUMax
            )
    }

    fn blocks(count: u32, block: impl Fn(u32) -> inkwell::llvm_sys::prelude::LLVMBasicBlockRef) -> Vec<Self> {
        (0..count).map(block).map(|block| Self(call!(LLVMBasicBlockAsValue(block)), PhantomData)).collect()
    }

    /// Of a phi.
    pub fn incoming_blocks(self) -> Vec<Self> {
        let count = if self.is(LLVMOpcode::LLVMPHI) { call!(LLVMCountIncoming(self.0)) } else { 0 };
        Self::blocks(count, |index| call!(LLVMGetIncomingBlock(self.0, index)))
    }

    /// Of a terminator. A branch's first is for true, and a switch's first is its default.
    pub fn successors(self) -> Vec<Self> {
        let is_terminator = !call!(LLVMIsATerminatorInst(self.0)).is_null();
        let count = if is_terminator { call!(LLVMGetNumSuccessors(self.0)) } else { 0 };
        Self::blocks(count, |index| call!(LLVMGetSuccessor(self.0, index)))
    }

    /// The value of a switch that leads to its successor at `index`, from 1 on.
    pub fn case_value(self, index: usize) -> Option<u64> {
        let is_case = self.is(LLVMOpcode::LLVMSwitch)
            && (1..call!(LLVMGetNumSuccessors(self.0)) as usize).contains(&index);
        is_case.then(|| Self(call!(LLVMGetSwitchCaseValue(self.0, index as u32)), PhantomData))?.constant()
    }

    /// Of a `getelementptr`.
    pub fn steps(self, layout: &TargetData) -> Vec<Step<'a>> {
        if !self.is(LLVMOpcode::LLVMGetElementPtr) {
            return Vec::new();
        }
        let size = |ty: LLVMTypeRef| call!(LLVMABISizeOfType(layout.as_mut_ptr(), ty));
        let mut ty = call!(LLVMGetGEPSourceElementType(self.0));
        let step = |(position, index): (usize, Self)| {
            if position > 0 && call!(LLVMGetTypeKind(ty)) == LLVMTypeKind::LLVMStructTypeKind {
                let field = index.constant().unwrap_or_default() as u32;
                let offset = call!(LLVMOffsetOfElement(layout.as_mut_ptr(), ty, field));
                ty = call!(LLVMStructGetTypeAtIndex(ty, field));
                return Step::Bytes(offset);
            }
            if position > 0 {
                ty = call!(LLVMGetElementType(ty));
            }
            Step::Elements(index, size(ty))
        };
        self.operands().into_iter().skip(1).enumerate().map(step).collect()
    }

    /// Of an instruction, through every inlined call.
    pub fn places(self) -> Vec<Place> {
        let is_instruction = !call!(LLVMIsAInstruction(self.0)).is_null();
        let first =
            is_instruction.then(|| call!(LLVMInstructionGetDebugLoc(self.0))).filter(|it| !it.is_null());
        let frames = std::iter::successors(first, |&it| {
            Some(call!(LLVMDILocationGetInlinedAt(it))).filter(|it| !it.is_null())
        });
        let place = |frame| {
            let scope = call!(LLVMDILocationGetScope(frame));
            let file = Some(call!(LLVMDIScopeGetFile(scope))).filter(|file| !file.is_null())?;
            let mut length = 0;
            let name = call!(LLVMDIFileGetFilename(file, &mut length));
            let (line, column) = (
                call!(LLVMDILocationGetLine(frame)) as usize,
                call!(LLVMDILocationGetColumn(frame)) as usize,
            );
            (line > 0).then(|| Place { file: text(name, length as usize).into(), line, column })
        };
        frames.filter_map(place).collect()
    }
}
