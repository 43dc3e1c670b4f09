//! `partial-barrier`: a thread skips a barrier and stores what the threads at the barrier go on to read.
//!
//! NVIDIA's barrier waits for that thread to end. The fix `leavers-first` has put first what stores it can, so those
//! that are left here may run after the reads.

use super::Hazard;
use crate::results::pairs_of;
use std::collections::{BTreeSet, HashSet};
use waveport_facts::device::{
    Base, Control, Origin, Threads, all_threads_reach, divergent_blocks_without_overflow, origins, roots,
};
use waveport_facts::host::Buffer;
use waveport_facts::{Program, flood};
use waveport_ir::flow::{BlockId, Flow, Operation, ValueId};
use waveport_ir::syntax::NodeId;
use waveport_ir::{FileId, FindingId, Severity};

/// Whether some shape of block may have such a store.
pub fn may_apply(flow: &Flow, control: &Control<'_>) -> bool {
    let barriers: Vec<_> = placed(flow, |it| *it == Operation::Barrier).map(|(_, block)| block).collect();
    !barriers.is_empty() && !all_threads_reach(flow, control, barriers)
}

/// Whether each launch gives each of a kernel's pointers a buffer of its own. A header may show it to other units.
pub fn gets_distinct_buffers(program: &Program<'_>, symbol: &str) -> bool {
    let (module, syntax) = (program.module, program.syntax);
    // A fused kernel's launcher checks its buffers.
    let Some(kernel) = module.kernels.iter().find(|it| it.symbol.as_deref() == Some(symbol)) else {
        return true;
    };
    let Some(kernel) = kernel.declaration else { return false };
    let is_in_header = |&node: &NodeId| program.place(node).is_some_and(|(file, _)| file != FileId(0));
    let passes_distinct = |launch: NodeId| {
        let pointers = syntax.arguments(launch).iter().filter(|&&it| program.holds_pointer(syntax[it].ty));
        pointers.map(|&pointer| program.buffers(pointer)).collect::<Result<Vec<_>, _>>().is_ok_and(|all| {
            let overlap =
                |[some, others]: [&Vec<Buffer>; 2]| some.iter().any(|a| others.iter().any(|b| a.may_be(b)));
            !pairs_of(&all).any(overlap)
        })
    };
    (syntax[kernel].is_internal || !program.declaring(kernel).iter().any(is_in_header))
        && program.launches_here(kernel).is_ok_and(|launches| launches.into_iter().all(passes_distinct))
}

pub fn check(threads: &Threads<'_>, has_distinct_buffers: bool) -> Vec<Hazard> {
    let barriers: BTreeSet<_> =
        placed(threads.flow, |operation| *operation == Operation::Barrier).map(|(_, block)| block).collect();
    let mut skipped = barriers.clone();
    skipped.retain(|&barrier| threads.reach(barrier).windows(2).any(|pair| pair[0] != pair[1]));
    if !skipped.is_empty() {
        // Threads whose symbols differ may still agree.
        let divergent = divergent_blocks_without_overflow(threads.flow, threads.control);
        skipped.retain(|barrier| divergent.contains(barrier));
    }
    let stores =
        skipped.iter().flat_map(|&barrier| late_stores(threads, &barriers, barrier, has_distinct_buffers));
    let hazard = |value| Hazard {
        value,
        id: FindingId::PartialBarrier,
        severity: Severity::Error,
        message: "threads that skip a barrier make this store, and those that wait there may read it"
            .to_owned(),
        advice: "make the store before the branch, or let every thread reach the barrier",
    };
    stores.collect::<BTreeSet<_>>().into_iter().map(hazard).collect()
}

fn placed(flow: &Flow, is_wanted: impl Fn(&Operation) -> bool) -> impl Iterator<Item = (ValueId, BlockId)> {
    let wanted = flow.values.iter().enumerate().filter(move |(_, value)| is_wanted(&value.operation));
    wanted.filter_map(|(id, value)| Some((id, value.block?)))
}

fn late_stores(
    threads: &Threads<'_>,
    barriers: &BTreeSet<BlockId>,
    barrier: BlockId,
    has_distinct_buffers: bool,
) -> Vec<ValueId> {
    let (flow, control, waits) = (threads.flow, threads.control, threads.reach(barrier));
    let before: BTreeSet<_> = control.dominators(barrier).skip(1).collect();
    let leads_to_barrier = flood(barriers.iter().copied(), |block| control.predecessors(block));
    let mut loads: Vec<_> = placed(flow, |operation| matches!(operation, Operation::Load { .. })).collect();
    loads.retain(|&(_, block)| control.dominators(block).any(|above| above == barrier));
    let is_late = |&(store, block): &(ValueId, BlockId)| {
        let is_further_barrier = |above: BlockId| barriers.contains(&above) && !before.contains(&above);
        if leads_to_barrier.contains(&block) || control.dominators(block).any(is_further_barrier) {
            return false;
        }
        let may_skip = |thread: usize| {
            threads.may_reach(block, thread) && waits[thread].known().is_none_or(|reaches| reaches == 0)
        };
        let pairs =
            threads.pairs(threads.wavefront_size, may_skip, |thread| threads.may_reach(barrier, thread));
        let choices = choices_between(threads, barrier, block);
        let part = |&(a, b): &(usize, usize)| {
            choices.iter().any(|&choice| threads.value(choice)[a] != threads.value(choice)[b])
        };
        let leavers: BTreeSet<_> = pairs.filter(part).map(|(leaver, _)| leaver).collect();
        let may_overlap = |load: ValueId| may_be_one_buffer(flow, [store, load], has_distinct_buffers);
        !leavers.is_empty()
            && loads.iter().any(|&(load, _)| reads_store(threads, &leavers, [store, load], may_overlap(load)))
    };
    placed(flow, Operation::writes).filter(is_late).map(|(store, _)| store).collect()
}

/// What decides whether a thread comes to the barrier, from where its way parts from the store's.
fn choices_between(threads: &Threads<'_>, barrier: BlockId, store: BlockId) -> Vec<ValueId> {
    let (control, mut choices, mut below) = (threads.control, Vec::new(), barrier);
    let above_store: BTreeSet<_> = control.dominators(store).collect();
    for block in control.dominators(barrier).skip(1) {
        choices
            .extend(threads.flow.blocks[block].selector.filter(|_| !control.always_leads_to(block, below)));
        if above_store.contains(&block) {
            break;
        }
        below = block;
    }
    choices
}

fn may_be_one_buffer(flow: &Flow, accesses: [ValueId; 2], has_distinct_buffers: bool) -> bool {
    let [stored, loaded] = accesses.map(|access| flow.values[access].operands[0]);
    let arguments = Vec::from_iter(0..flow.values.len());
    let may_hide = |one: &Origin, other: &Origin| match (one, other) {
        (Origin::Unknown, Origin::Unknown | Origin::Global(_) | Origin::Shared) => true,
        (Origin::Global(Base::Pointer(_)), Origin::Global(_)) => !has_distinct_buffers,
        _ => false,
    };
    let [stored_in, loaded_from] = [stored, loaded].map(|pointer| origins(flow, &arguments, pointer));
    roots(flow, [stored]).any(|root| roots(flow, [loaded]).any(|other| other == root))
        || stored_in.iter().any(|a| loaded_from.iter().any(|b| may_hide(a, b) || may_hide(b, a)))
}

fn reads_store(
    threads: &Threads<'_>,
    leavers: &BTreeSet<usize>,
    [store, load]: [ValueId; 2],
    is_one_buffer: bool,
) -> bool {
    let flow = threads.flow;
    let [stored, loaded] = [store, load].map(|access| flow.values[access].operands[0]);
    let (read, written) = (threads.value(loaded), threads.value(stored));
    let is_read_by = |reader: usize| {
        let overlaps = |leaver: usize| {
            read[reader] == written[leaver] || is_one_buffer && !read[reader].is_apart_from(written[leaver])
        };
        leavers.iter().any(|&leaver| leaver != reader && overlaps(leaver))
    };
    let reaches =
        |reader: usize| flow.values[load].block.is_some_and(|block| threads.may_reach(block, reader));
    // Most pairs of accesses go to different buffers, which this shows without trying each pair of threads.
    let addresses: HashSet<_> = leavers.iter().map(|&leaver| written[leaver]).collect();
    (0..threads.count()).any(|reader| {
        (is_one_buffer || addresses.contains(&read[reader])) && reaches(reader) && is_read_by(reader)
    })
}
