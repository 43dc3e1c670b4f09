//! Which memory a pointer in a kernel can point into.

use super::polynomial::Field;
use crate::flood;
use std::collections::BTreeSet;
use waveport_ir::flow::{Arithmetic, Class, Detail, Flow, Operation, ValueId};

const SHARED_SPACE: u32 = 3;
const CONSTANT_SPACE: u32 = 4;
const PRIVATE_SPACE: u32 = 5;

/// Where addresses in global memory are counted from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    /// A pointer that the host passes, alone or in a struct.
    Pointer(Field),
    /// A `__device__` variable, by its symbol.
    Variable(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Global(Base),
    /// The struct that is passed as this parameter.
    Parameter(usize),
    Shared,
    /// The thread's own memory.
    Private,
    /// Memory that no kernel can change.
    Constant,
    Unknown,
}

/// The values that some pointers are counted from: where conversions, offsets and choices between pointers end.
pub fn roots(flow: &Flow, pointers: impl IntoIterator<Item = ValueId>) -> impl Iterator<Item = ValueId> {
    let sources = |id: ValueId| {
        let value = &flow.values[id];
        match (&value.operation, value.class) {
            (Operation::Arithmetic(Arithmetic::Add), Class::Pointer { .. }) => &value.operands[..1],
            (Operation::Select, Class::Pointer { .. }) => &value.operands[1..],
            (Operation::Phi(_), Class::Pointer { .. }) => &value.operands[..],
            _ => &[],
        }
    };
    let plain = move |id: ValueId| unconverted(flow, id);
    let reached = flood(pointers.into_iter().map(plain), |id| sources(id).iter().copied().map(plain));
    reached.into_iter().filter(move |&id| sources(id).is_empty())
}

/// `arguments` numbers the value that the launch passes for each parameter.
pub fn origins(flow: &Flow, arguments: &[usize], pointer: ValueId) -> BTreeSet<Origin> {
    let origin = |id: ValueId| {
        let value = &flow.values[id];
        let space =
            if let Class::Pointer { address_space } = value.class { Some(address_space) } else { None };
        match (space, &value.operation, &value.detail) {
            (Some(SHARED_SPACE), ..) => Origin::Shared,
            (Some(PRIVATE_SPACE), ..) => Origin::Private,
            (Some(CONSTANT_SPACE), _, &Detail::Parameter(index)) => Origin::Parameter(index),
            (Some(space), _, Detail::Symbol { name, .. }) => match flow.variables.get(name) {
                Some(variable) if variable.is_constant || space == CONSTANT_SPACE => Origin::Constant,
                Some(_) => Origin::Global(Base::Variable(name.clone())),
                None => Origin::Unknown,
            },
            // The pointer is null, or undefined.
            (Some(_), Operation::Uniform, Detail::None) => Origin::Constant,
            _ => field(flow, arguments, id).map_or(Origin::Unknown, pointer_in),
        }
    };
    roots(flow, [pointer]).map(origin).collect()
}

fn pointer_in(field: Field) -> Origin {
    if field.bytes == 8 { Origin::Global(Base::Pointer(field)) } else { Origin::Unknown }
}

/// Looks through conversions between pointers, and to and from integers of their size.
pub fn unconverted(flow: &Flow, mut id: ValueId) -> ValueId {
    while let (Operation::Convert { .. }, &[inner]) =
        (&flow.values[id].operation, &flow.values[id].operands[..])
        && flow.values[inner].bits == 64
        && flow.values[inner].class != Class::Other
    {
        id = inner;
    }
    id
}

/// The part of an argument that a parameter is, or that a load reads from a fixed place in a struct.
pub fn field(flow: &Flow, arguments: &[usize], id: ValueId) -> Option<Field> {
    let value = &flow.values[id];
    let (index, offset, bytes) = match (&value.operation, &value.detail) {
        (_, &Detail::Parameter(index)) => (index, 0, u64::from(value.bits / 8)),
        (Operation::Load { .. }, &Detail::Access(bytes)) => {
            let (index, offset) = place_in_struct(flow, value.operands[0])?;
            (index, offset, bytes)
        }
        _ => return None,
    };
    Some(Field { value: *arguments.get(index)?, offset, bytes })
}

/// The parameter and the offset of a constant address in a struct that is passed by value.
pub fn place_in_struct(flow: &Flow, mut address: ValueId) -> Option<(usize, u64)> {
    let constant = |id: ValueId| match flow.values[id].operation {
        Operation::Constant(value) => Some(value),
        _ => None,
    };
    let mut offset = 0u64;
    loop {
        let value = &flow.values[unconverted(flow, address)];
        match (&value.operation, &value.detail, value.class) {
            (_, &Detail::Parameter(index), Class::Pointer { address_space: CONSTANT_SPACE }) => {
                return Some((index, offset));
            }
            (Operation::Arithmetic(Arithmetic::Add), _, Class::Pointer { .. }) => {
                let step = &flow.values[value.operands[1]];
                let bytes = match (&step.operation, &step.operands[..]) {
                    (&Operation::Constant(bytes), _) => bytes,
                    (Operation::Arithmetic(Arithmetic::Multiply), &[count, size]) => {
                        constant(count)?.checked_mul(constant(size)?)?
                    }
                    _ => return None,
                };
                (address, offset) =
                    (value.operands[0], offset.checked_add(bytes).filter(|&it| it < 1 << 16)?);
            }
            _ => return None,
        }
    }
}
