//! Follows the bits of shuffled floats, through registers and memory.
//!
//! The support header lets LLVM fold the move of a float into its use, and LLVM gets that wrong for an integer
//! subtraction or shift. The optimiser makes those of other operations too, so only the listed uses are harmless.

use super::Shuffle;
use std::collections::BTreeSet;
use waveport_facts::device::roots;
use waveport_facts::library::{Effect, effect_in_flow};
use waveport_ir::flow::{Arithmetic, Class, Detail, Flow, Operation, Value, ValueId};

const ON_FLOATS: &[&str] = &[
    "FAdd", "FSub", "FMul", "FDiv", "FRem", "FCmp", "FPToSI", "FPToUI", "FPTrunc", "FPExt", "SIToFP",
    "UIToFP",
];

const MOVES: &[&str] =
    &["BitCast", "FNeg", "ExtractElement", "InsertElement", "ShuffleVector", "ExtractValue", "InsertValue"];

/// What becomes of the bits in an operation.
enum Fate {
    Ends,
    Passes,
    /// They may become the operand of a subtraction or a shift.
    Unsafe,
}

/// The parameters and variables that some addresses are counted from. `None` is all that cannot be told apart.
type Objects = BTreeSet<Option<ValueId>>;

pub fn may_fold_wrongly(flow: &Flow) -> bool {
    let mut has_bits = vec![false; flow.values.len()];
    Shuffle::all(flow).filter(|(_, shuffle)| shuffle.moves_float()).for_each(|(id, _)| has_bits[id] = true);
    if !has_bits.contains(&true) {
        return false;
    }
    let touched = touched_objects(flow);
    let mut holding = Objects::new();
    loop {
        let (mut grew, held) = (false, holding.len());
        for (id, (value, objects)) in flow.values.iter().zip(&touched).enumerate() {
            // The optimiser may hand a load what was stored, under any type.
            let may_load = value.operation != Operation::Store && !objects.is_disjoint(&holding);
            let is_given = value.operands.iter().any(|&operand| has_bits[operand]);
            if is_given || may_load {
                holding.extend(objects);
            }
            let passes = match is_given.then(|| fate(flow, value, &has_bits)) {
                Some(Fate::Unsafe) => return true,
                fate => may_load || matches!(fate, Some(Fate::Passes)),
            };
            grew |= passes && !has_bits[id];
            has_bits[id] |= passes;
        }
        if !grew && holding.len() == held {
            return false;
        }
    }
}

fn fate(flow: &Flow, value: &Value, has_bits: &[bool]) -> Fate {
    let is_integer = |&id: &ValueId| has_bits[id] && flow.values[id].class == Class::Integer;
    match (&value.operation, &value.detail) {
        (_, Detail::Access(_)) | (Operation::Compare(_), _) => Fate::Ends,
        (Operation::Select | Operation::Phi(_) | Operation::Convert { .. }, _) => Fate::Passes,
        (Operation::Arithmetic(Arithmetic::Add | Arithmetic::And | Arithmetic::Or), _) => Fate::Passes,
        (Operation::Arithmetic(Arithmetic::ShiftRight { .. }), _) if !has_bits[value.operands[1]] => {
            Fate::Passes
        }
        (_, Detail::Instruction(opcode)) if ON_FLOATS.contains(&opcode.as_str()) => Fate::Ends,
        (_, Detail::Instruction(opcode)) if MOVES.contains(&opcode.as_str()) => Fate::Passes,
        _ if Shuffle::of(value).is_some() => Fate::Ends,
        (Operation::WarpSync(_) | Operation::Barrier, _) => Fate::Ends,
        _ if effect_in_flow(value) == Some(Effect::Prints) => Fate::Ends,
        // The device library's `nextafter` counts in the bits of its arguments.
        (Operation::Pure, Detail::Call(symbol))
            if !value.operands.iter().any(is_integer) && !symbol.contains("nextafter") =>
        {
            Fate::Ends
        }
        _ => Fate::Unsafe,
    }
}

/// For each value, what it may touch as a memory operation or a call.
fn touched_objects(flow: &Flow) -> Vec<Objects> {
    let pointers =
        |all: &[ValueId]| all.iter().copied().filter(|&id| is_pointer(flow, id)).collect::<Vec<_>>();
    // An address that is stored, or made a number, can come back as one of unknown origin.
    let lost = flow.values.iter().flat_map(|value| match (&value.operation, &value.detail, value.class) {
        (_, Detail::Access(_), _) => pointers(&value.operands[1..]),
        (Operation::Convert { .. }, _, Class::Integer) | (_, Detail::Instruction(_), Class::Other) => {
            pointers(&value.operands)
        }
        _ => Vec::new(),
    });
    let lost = objects(flow, lost.collect());
    let touched = |value: &Value| {
        let addresses = match value.detail {
            Detail::Access(_) => value.operands[..1].to_vec(),
            Detail::Call(_) => pointers(&value.operands),
            _ => Vec::new(),
        };
        objects(flow, addresses)
            .into_iter()
            .map(|object| object.filter(|_| !lost.contains(&object)))
            .collect()
    };
    flow.values.iter().map(touched).collect()
}

fn is_pointer(flow: &Flow, id: ValueId) -> bool {
    matches!(flow.values[id].class, Class::Pointer { .. })
}

fn objects(flow: &Flow, pointers: Vec<ValueId>) -> Objects {
    let object = |root: ValueId| match &flow.values[root].detail {
        // All dynamic shared arrays are one.
        Detail::Symbol { name, .. } => {
            flow.variables.get(name).filter(|variable| variable.bytes > 0).map(|_| root)
        }
        Detail::Parameter(_) | Detail::Local => Some(root),
        _ => None,
    };
    roots(flow, pointers).map(object).collect()
}
