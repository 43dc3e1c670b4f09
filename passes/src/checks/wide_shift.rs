//! `wide-shift`: a lane mask is built by shifting 32 bits by 32.
//!
//! C++ leaves that undefined. NVIDIA's GPUs give 0, so `(1u << 32) - 1` is every lane; AMD's shift by 0.

use super::Hazard;
use waveport_facts::device::Threads;
use waveport_ir::flow::{Arithmetic, Operation, ValueId};
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>) -> Vec<Hazard> {
    let values = &threads.flow.values;
    let mut users = vec![Vec::new(); values.len()];
    for (id, value) in values.iter().enumerate() {
        value.operands.iter().for_each(|&operand| users[operand].push(id));
    }
    let is_suspect = |&id: &ValueId| {
        let shift = &values[id];
        let is_shift = matches!(
            shift.operation,
            Operation::Arithmetic(Arithmetic::ShiftLeft | Arithmetic::ShiftRight { .. })
        );
        let Some(block) = shift.block.filter(|_| is_shift && shift.bits == 32) else { return false };
        if !matches!(values[shift.operands[0]].operation, Operation::Constant(_)) {
            return false;
        }
        // `(1u << n) - 1` is a run of lanes, where `1u << n` alone is one lane and so in range.
        let offset = |&&user: &&ValueId| {
            matches!(values[user].operation, Operation::Arithmetic(Arithmetic::Add | Arithmetic::Subtract))
        };
        let runs: Vec<_> = users[id].iter().filter(offset).copied().collect();
        let uses = || {
            runs.iter()
                .chain([&id])
                .flat_map(|&value| users[value].iter().map(move |&user| (value, &values[user])))
        };
        // The program chooses another value where the shift would be too wide.
        if uses().any(|(_, user)| user.operation == Operation::Select) {
            return false;
        }
        let is_mask = uses().any(|(value, user)| {
            value != id && matches!(user.operation, Operation::WarpSync(_)) && user.operands[0] == value
        });
        let amounts = threads.value(shift.operands[1]);
        let mut reached = (0..threads.count()).filter(|&thread| threads.may_reach(block, thread));
        reached.any(|thread| amounts[thread].known().map_or(is_mask, |amount| amount == 32))
    };
    let hazard = |value| Hazard {
        value,
        id: FindingId::WideShift,
        severity: Severity::Warning,
        message: "this may shift by 32, which gives 0 on NVIDIA's GPUs and no shift on AMD's".to_owned(),
        advice: "shift a 64-bit value: unsigned((1ull << n) - 1)",
    };
    let has_masks = values.iter().any(|value| matches!(value.operation, Operation::WarpSync(_)));
    (0..values.len()).filter(|id| has_masks && is_suspect(id)).map(hazard).collect()
}
