//! `warp-wait`: a thread spins until another thread of its own wavefront writes.
//!
//! While the first spins, the second is masked off, so the write never comes.

use super::Hazard;
use super::polling::Poll;
use waveport_facts::device::Threads;
use waveport_ir::flow::{BlockId, Operation, ValueId};
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>, poll: &Poll) -> Option<Hazard> {
    let flow = threads.flow;
    let barriers: Vec<_> =
        (0..flow.values.len()).filter(|&id| flow.values[id].operation == Operation::Barrier).collect();
    // A write on the other side of a barrier initialises the flag or resets it.
    let barriers_before = |id: ValueId, block: BlockId| {
        let above: Vec<_> = threads.control.dominators(block).collect();
        let is_before = |&&barrier: &&ValueId| {
            flow.values[barrier]
                .block
                .is_some_and(|other| if other == block { barrier < id } else { above.contains(&other) })
        };
        barriers.iter().filter(is_before).count()
    };
    let writes = flow.values.iter().enumerate().filter(|(_, value)| value.operation.writes());
    let writes =
        writes.filter_map(|(id, value)| Some((id, value.block.filter(|it| !poll.body.blocks.contains(it))?)));
    let phase = barriers_before(poll.value, poll.block);
    let worst = writes
        .filter(|&(id, block)| barriers_before(id, block) == phase)
        .filter_map(|it| awaits(threads, poll, it))
        .min();
    let (severity, is_other_warp) = worst?;
    let writer = if is_other_warp { "the other warp of its wavefront" } else { "another lane of its warp" };
    Some(Hazard {
        value: poll.value,
        id: FindingId::WarpWait,
        severity,
        message: format!("this thread waits for a write by {writer}, which cannot run while it spins"),
        advice: "order the two with __syncthreads() in place of the flag",
    })
}

/// Whether some thread's poll waits for this write by a neighbour, and if that neighbour is in another warp.
fn awaits(
    threads: &Threads<'_>,
    poll: &Poll,
    (write, block): (ValueId, BlockId),
) -> Option<(Severity, bool)> {
    let (polled, written) =
        (threads.value(poll.address), threads.value(threads.flow.values[write].operands[0]));
    let spins = threads.reach(poll.block);
    let comes_first = threads.control.following(block).contains(&poll.body.header);
    let pairs = threads.pairs(
        threads.wavefront_size,
        |a| threads.may_reach(poll.block, a),
        |b| threads.may_reach(block, b),
    );
    let judge = |(a, b): (usize, usize)| {
        let is_spinning_too = threads.may_reach(poll.block, b) && spins[a] == spins[b];
        let waits_alike = polled[a] == polled[b]
            && poll.conditions.iter().all(|&it| threads.value(it)[a] == threads.value(it)[b]);
        let severity = match (comes_first, threads.may_reach(poll.block, b)) {
            // The compiler may turn two branches that exclude each other into one, in either order.
            (true, false) if !threads.may_reach(block, a) => Severity::Warning,
            (true, _) => return None,
            _ if is_spinning_too && waits_alike => return None,
            _ => Severity::Error,
        };
        Some((severity, a / 32 != b / 32))
    };
    pairs.filter(|&(a, b)| polled[a] == written[b]).filter_map(judge).min()
}
