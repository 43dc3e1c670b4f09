//! `spin-lock`: two threads of one wavefront compete for a lock.
//!
//! The winner cannot leave the loop before the loser does, and the loser waits for the winner to release.

use super::Hazard;
use super::polling::Poll;
use waveport_facts::device::Threads;
use waveport_ir::flow::Operation;
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>, poll: &Poll) -> Option<Hazard> {
    if !matches!(threads.flow.values[poll.value].operation, Operation::Exchange | Operation::CompareExchange)
        || poll.is_retried_together(threads.flow)
    {
        return None;
    }
    let address = threads.value(poll.address);
    let competes = |thread| threads.may_reach(poll.block, thread);
    let any_rivals =
        |width| threads.pairs(width, competes, competes).any(|(a, b)| !address[a].is_apart_from(address[b]));
    let rivals = if any_rivals(32) {
        "lanes of one warp"
    } else {
        any_rivals(threads.wavefront_size).then_some("the two warps of a wavefront")?
    };
    Some(Hazard {
        value: poll.value,
        id: FindingId::SpinLock,
        severity: Severity::Error,
        message: format!("{rivals} compete for this spin lock, which deadlocks when they run in step"),
        advice: "update the data with an atomic or a compare-and-swap loop, or let one thread of the block take the lock",
    })
}
