//! `divergent-sync`: lanes of one mask meet at two `_sync` calls in different branches.
//!
//! Since Volta, NVIDIA's hardware lets one branch wait for the other. A wavefront runs them one after the other.

use super::Hazard;
use super::meeting::split_meetings;
use waveport_facts::device::Threads;
use waveport_ir::flow::Operation;
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>) -> Vec<Hazard> {
    let values = &threads.flow.values;
    let share_a_mask = |calls: [(usize, usize); 2]| {
        let masks = calls
            .map(|(call, thread)| values[call].operands.first().map(|&mask| threads.value(mask)[thread]));
        let [Some(first), Some(second)] = masks else { return false };
        match (first.known(), second.known()) {
            (Some(first), Some(second)) => {
                (first >> (calls[1].1 % 32)) & (second >> (calls[0].1 % 32)) & 1 == 1
            }
            // Each lane is in its own mask, so with equal masks each is in the other's.
            _ => first == second,
        }
    };
    let calls =
        split_meetings(threads, 32, |operation| matches!(operation, Operation::WarpSync(_)), share_a_mask);
    let hazard = |(value, severity): (usize, Severity)| {
        let Operation::WarpSync(name) = &values[value].operation else { return None };
        let are = if severity == Severity::Error { "are" } else { "may be" };
        let message =
            format!("lanes in the mask of this `{name}` {are} at another one, in a different branch");
        let advice = "AMD runs the branches one after the other: move the call to where they have joined";
        Some(Hazard { value, id: FindingId::DivergentSync, severity, message, advice })
    };
    calls.into_iter().filter_map(hazard).collect()
}
