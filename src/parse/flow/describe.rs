//! What a flow records of one LLVM value.

use waveport_ir::flow::{Class, Detail, Place, Variable};
use waveport_llvm::{AtomicOp, DebugLocation, Layout, Opcode, Scalar, Shape, Value, ValueKind};

/// `None` unless it is an integer of at most 64 bits.
pub fn integer_bits(value: Value) -> Option<u32> {
    if let Shape::Scalar(Scalar::Int(bits @ ..=64)) = value.ty().shape() { Some(bits) } else { None }
}

pub fn constant(value: Value) -> Option<u64> {
    integer_bits(value).and(value.bits()).map(|bits| bits as u64)
}

fn is_symbol(value: Value) -> bool {
    use ValueKind::*;
    matches!(value.kind(), LLVMFunctionValueKind | LLVMGlobalVariableValueKind | LLVMGlobalAliasValueKind)
}

pub fn detail(value: Value, layout: Layout) -> Detail {
    use Opcode::*;
    match (value.opcode(), &value.operands()[..]) {
        (Some(LLVMLoad), _) => Detail::Access(layout.store_size(value.ty())),
        (Some(LLVMStore), &[stored, _]) | (Some(LLVMAtomicRMW | LLVMAtomicCmpXchg), &[.., stored]) => {
            Detail::Access(layout.store_size(stored.ty()))
        }
        (Some(LLVMAlloca), _) => Detail::Local,
        (Some(LLVMCall), &[.., callee]) if is_symbol(callee) => Detail::Call(callee.name()),
        (Some(LLVMCall), _) => Detail::Call(String::new()),
        (Some(opcode), _) => Detail::Instruction(format!("{opcode:?}").replacen("LLVM", "", 1)),
        (None, _) if is_symbol(value) => {
            Detail::Symbol { name: value.name(), address_space: value.ty().address_space().unwrap_or(0) }
        }
        (None, _) => value.parameter_index().map_or(Detail::None, Detail::Parameter),
    }
}

pub fn class(value: Value) -> Class {
    match value.ty().shape() {
        Shape::Pointer { address_space } => Class::Pointer { address_space },
        _ if integer_bits(value).is_some() => Class::Integer,
        _ => Class::Other,
    }
}

pub fn variable(value: Value, layout: Layout) -> Option<Variable> {
    let ty = value.pointee().filter(|ty| is_symbol(value) && ty.is_sized())?;
    Some(Variable { bytes: layout.size(ty), is_constant: value.is_read_only() })
}

pub fn is_polled_load(value: Value) -> bool {
    value.opcode() == Some(Opcode::LLVMLoad) && value.is_synchronising()
}

/// Whether it is an atomic that leaves memory as it was, such as `atomicAdd(p, 0)`.
pub fn is_atomic_read(value: Value) -> bool {
    use AtomicOp::*;
    match (value.opcode(), &value.operands()[..]) {
        (Some(Opcode::LLVMAtomicCmpXchg), [_, expected, new]) => expected == new,
        (Some(Opcode::LLVMAtomicRMW), &[_, operand]) if constant(operand) == Some(0) => {
            !matches!(value.atomic_op(), Some(LLVMAtomicRMWBinOpXchg | LLVMAtomicRMWBinOpAnd))
        }
        _ => false,
    }
}

/// Whether it is an atomic update that does nothing more when it is repeated, as in test-and-set.
pub fn is_exchange(value: Value) -> bool {
    use AtomicOp::*;
    let bitwise = [LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpOr, LLVMAtomicRMWBinOpAnd];
    let greatest = [LLVMAtomicRMWBinOpMax, LLVMAtomicRMWBinOpUMax];
    value.atomic_op().is_some_and(|op| bitwise.contains(&op) || greatest.contains(&op))
}

/// An instruction's line, and that of every call through which it was inlined.
pub fn places(value: Value) -> Vec<Place> {
    let place = |frame: DebugLocation| {
        let ((line, column), (_, file)) = (frame.line_and_column(), frame.directory_and_file()?);
        (line > 0).then(|| Place { file: file.into(), line: line as usize, column: column as usize })
    };
    std::iter::successors(value.debug_location(), |frame| frame.inlined_at()).filter_map(place).collect()
}
