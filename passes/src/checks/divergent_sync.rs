//! `divergent-sync`: lanes of one mask meet at two `_sync` calls in different branches.
//!
//! Since Volta, NVIDIA's hardware lets one branch wait for the other. A wavefront runs them one after the other.

use super::Hazard;
use super::meeting::split_meetings;
use crate::analysis::Threads;
use waveport_ir::flow::Operation;
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>) -> Vec<Hazard> {
    let values = &threads.flow.values;
    // A mask that is not known was computed by a vote, and so names the lanes that are there.
    let is_in_mask = |call: usize, a: usize, b: usize| {
        let mask = values[call].operands.first().and_then(|&mask| threads.value(mask)[a].known());
        mask.is_some_and(|mask| mask >> (b % 32) & 1 == 1)
    };
    let calls =
        split_meetings(threads, 32, |operation| matches!(operation, Operation::WarpSync(_)), is_in_mask);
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
