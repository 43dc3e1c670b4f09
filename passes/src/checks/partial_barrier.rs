//! `partial-barrier`: threads of one wavefront wait at two different `__syncthreads`.
//!
//! NVIDIA's hardware counts warps, wherever they wait. A wavefront that holds both passes two barriers in turn.

use super::Hazard;
use super::meeting::split_meetings;
use waveport_facts::device::Threads;
use waveport_ir::flow::Operation;
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>) -> Vec<Hazard> {
    let barriers = split_meetings(threads, threads.wavefront_size, |it| *it == Operation::Barrier, |_| true);
    let hazard = |(value, severity)| {
        let wait = if severity == Severity::Error { "wait" } else { "may wait" };
        let message =
            format!("other threads of the same wavefront {wait} at a barrier in a different branch");
        let advice =
            "move the barrier to where the branches have joined, or branch on whole groups of 64 threads";
        Hazard { value, id: FindingId::PartialBarrier, severity, message, advice }
    };
    barriers.into_iter().map(hazard).collect()
}
