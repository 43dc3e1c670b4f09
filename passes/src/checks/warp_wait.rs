//! `warp-wait`: a thread spins until another thread of its own wavefront writes.
//!
//! While the first spins, the second is masked off, so the write never comes. An address that depends on data, on the
//! block or on the trip of a loop counts unless it can be shown to differ from the one that is polled.

use super::Hazard;
use super::polling::{Poll, turns_around};
use waveport_facts::device::Threads;
use waveport_ir::flow::{Arithmetic, BlockId, Operation, Value, ValueId};
use waveport_ir::{FindingId, Severity};

pub fn check(threads: &Threads<'_>, poll: &Poll) -> Option<Hazard> {
    // LLVM may move a write out of a loop, unless every trip makes it or the loop ends on a ballot.
    let stays_in_loop = |block: BlockId| {
        poll.body.blocks.contains(&block)
            && (poll.is_retried_together(threads.flow) || is_in_every_trip(threads, poll, block))
    };
    let (write, waiter, writer) = placed(threads, |value| value.operation.writes())
        .filter(|&(_, block)| !stays_in_loop(block))
        .filter_map(|write| held_up(threads, poll, write).map(|(waiter, writer)| (write.0, waiter, writer)))
        .next()?;
    let address =
        |access: ValueId, thread: usize| threads.value(threads.flow.values[access].operands[0])[thread];
    let waits = if address(poll.value, waiter) == address(write, writer) { "waits" } else { "may wait" };
    let (neighbour, advice) = if waiter / 32 == writer / 32 {
        (
            "another lane of its warp",
            "put the loop and the write into one function, with no warp operation between them",
        )
    } else {
        ("the other warp of its wavefront", super::phase_wait::PART_THE_WARPS)
    };
    let message = format!("this thread {waits} for a write by {neighbour}, which cannot run while it spins");
    Some(Hazard { value: poll.value, id: FindingId::WarpWait, severity: Severity::Error, message, advice })
}

fn is_in_every_trip(threads: &Threads<'_>, poll: &Poll, block: BlockId) -> bool {
    let mut ends =
        threads.control.predecessors(poll.body.header).filter(|from| poll.body.blocks.contains(from));
    ends.all(|end| threads.control.dominators(end).any(|above| above == block))
}

/// Where in a struct an address lies. An array's index is a product, and so no part of this.
fn field_offset(values: &[Value], address: ValueId) -> u64 {
    let Value { operation, operands, .. } = &values[address];
    match operation {
        Operation::Convert { .. } => field_offset(values, operands[0]),
        Operation::Arithmetic(Arithmetic::Add) => match values[operands[1]].operation {
            Operation::Constant(bytes) => bytes.wrapping_add(field_offset(values, operands[0])),
            _ => field_offset(values, operands[0]),
        },
        _ => 0,
    }
}

type Placed = (ValueId, BlockId);

fn placed(threads: &Threads<'_>, is_wanted: impl Fn(&Value) -> bool) -> impl Iterator<Item = Placed> {
    let wanted = threads.flow.values.iter().enumerate().filter(move |(_, value)| is_wanted(value));
    wanted.filter_map(|(id, value)| Some((id, value.block?)))
}

/// A thread that may wait for a write, and the one beside it that is to make the write.
fn held_up(threads: &Threads<'_>, poll: &Poll, write: Placed) -> Option<(usize, usize)> {
    let (values, control, block) = (&threads.flow.values, threads.control, write.1);
    let address = values[write.0].operands[0];
    let is_barrier = |value: &Value| value.operation == Operation::Barrier;
    if !poll.may_share_buffer(threads, address) || meet_between(threads, poll, write, is_barrier) {
        return None;
    }
    let is_meeting = |value: &Value| matches!(value.operation, Operation::WarpSync(_));
    let lanes_meet = meet_between(threads, poll, write, is_meeting);
    let (polled, written, spins) =
        (threads.value(poll.address), threads.value(address), threads.reach(poll.block));
    let is_alike = values[write.0].detail == values[poll.value].detail
        && field_offset(values, address) == field_offset(values, poll.address);
    let may_answer =
        |a: usize, b: usize| polled[a] == written[b] || is_alike && !polled[a].is_apart_from(written[b]);

    let after_write = control.after(block);
    let (comes_first, comes_later) =
        (after_write.contains(&poll.body.header), control.after(poll.body.header).contains(&block));
    let common_loop =
        control.loops_around(block).into_iter().find(|cycle| cycle.blocks.contains(&poll.block));
    let comes_again = |is_wanted: &dyn Fn(&Value) -> bool| {
        common_loop
            .is_some_and(|cycle| !placed(threads, is_wanted).any(|(_, inner)| cycle.blocks.contains(&inner)))
    };
    let (again_for_warps, again_for_lanes) =
        (comes_again(&is_barrier), comes_again(&|value| is_barrier(value) || is_meeting(value)));
    let is_join =
        |value: &Value| is_barrier(value) || is_meeting(value) || value.calls("llvm.amdgcn.wave.barrier");
    let stays_first = placed(threads, is_join)
        .any(|(_, join)| after_write.contains(&join) && control.after(join).contains(&poll.block));
    let is_in_turn = turns_around(threads, poll.block).is_some_and(|turns| turns.blocks.contains(&block));

    let meetings_of_loop: Vec<_> = placed(threads, is_meeting)
        .filter(|&(_, at)| poll.body.blocks.contains(&at) && is_in_every_trip(threads, poll, at))
        .filter_map(|(meeting, _)| values[meeting].operands.first().copied())
        .collect();
    let agree =
        |a: usize, b: usize| poll.conditions.iter().all(|&it| threads.value(it)[a] == threads.value(it)[b]);
    // Lanes that meet in each trip and leave in the same one wait as a warp.
    let wait_as_warp = |a: usize, b: usize| {
        let names_both =
            |&mask: &ValueId| threads.value(mask)[a].known().is_some_and(|lanes| lanes >> (b % 32) & 1 == 1);
        meetings_of_loop.iter().any(names_both) && agree(a, b) && threads.may_reach(poll.body.header, b)
    };

    let is_held_up = |&(a, b): &(usize, usize)| {
        let is_one_warp = a / 32 == b / 32;
        let go_together = threads.may_reach(poll.block, b) && spins[a] == spins[b] && !is_in_turn;
        let wait_alike = || polled[a] == polled[b] && agree(a, b);
        if !may_answer(a, b)
            || is_one_warp && (lanes_meet || wait_as_warp(a, b))
            || go_together && (wait_alike() || !comes_first && !comes_later)
        {
            return false;
        }
        // The compiler may turn two branches that exclude each other into one, in either order.
        let may_swap = !stays_first
            && polled[a] == written[b]
            && !threads.may_reach(poll.block, b)
            && !threads.may_reach(block, a);
        !comes_first || may_swap || if is_one_warp { again_for_lanes } else { again_for_warps }
    };
    let (spins, writes) = (|a| threads.may_reach(poll.block, a), |b| threads.may_reach(block, b));
    threads.pairs(threads.wavefront_size, spins, writes).find(is_held_up)
}

/// Whether the two threads meet after the wait and before the write. Then CUDA too could not have one wait for the other.
fn meet_between(
    threads: &Threads<'_>,
    poll: &Poll,
    (write, block): Placed,
    is_meeting: impl Fn(&Value) -> bool,
) -> bool {
    let control = threads.control;
    let after_wait = control.after(poll.body.header);
    placed(threads, is_meeting).any(|(meeting, at)| {
        // A loop of meetings is taken to make a trip.
        let outermost = control.loops_around(at).into_iter().rfind(|cycle| !cycle.blocks.contains(&block));
        let start = outermost.map_or(at, |cycle| cycle.header);
        let is_certain = control.dominators(block).any(|above| above == start)
            || control.always_leads_to(poll.body.header, start);
        let is_before_write = if at == block { meeting < write } else { control.after(at).contains(&block) };
        after_wait.contains(&at) && is_before_write && (is_certain || poll.body.blocks.contains(&at))
    })
}
