//! Finds threads that run in step on AMD, but have to meet at two different places in the code.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::Threads;
use waveport_ir::Severity;
use waveport_ir::flow::{BlockId, Operation, ValueId};

/// The calls at which some threads of a run of `width` wait while others are at another call of the same kind.
///
/// `must_meet` says whether two threads, each at its call, wait for each other. A split that follows from
/// thread indices is an error, and one that depends on data a warning.
pub fn split_meetings(
    threads: &Threads<'_>,
    width: usize,
    is_meeting: impl Fn(&Operation) -> bool,
    must_meet: impl Fn([(ValueId, usize); 2]) -> bool,
) -> BTreeMap<ValueId, Severity> {
    let values = &threads.flow.values;
    let mut sites: Vec<(ValueId, BlockId)> = Vec::new();
    for (id, value) in values.iter().enumerate().filter(|(_, value)| is_meeting(&value.operation)) {
        let Some(block) = value.block else { continue };
        let mut in_block = sites.iter().rev().take_while(|site| site.1 == block);
        let is_repeat = in_block.any(|&(other, _)| values[other].operation == value.operation);
        // Threads that all come to a call or all stay away cannot be split over it.
        let is_partial = threads.reach(block).chunks(width).any(|run| run.iter().any(|it| *it != run[0]));
        if is_partial && !is_repeat {
            sites.push((id, block));
        }
    }
    // A kernel may unroll to thousands of calls, so the cheap tests of a pair come first.
    let following: Vec<_> =
        sites.iter().map(|&(_, block)| LazyCell::new(move || threads.control.following(block))).collect();
    let is_skipped: Vec<_> = sites.iter().map(|&(_, block)| threads.is_skipped_by_some(block)).collect();
    let mut found = BTreeMap::new();
    for (index, &(first, here)) in sites.iter().enumerate() {
        for (other, &(second, there)) in sites.iter().enumerate().skip(index + 1) {
            if values[first].operation != values[second].operation
                || threads.reach(here) == threads.reach(there)
            {
                continue;
            }
            let are_alternatives = !following[index].contains(&there) && !following[other].contains(&here);
            if !(are_alternatives || is_skipped[index] && is_skipped[other])
                || threads.control.always_leads_to(here, there)
            {
                continue;
            }
            let meet = |&(a, b): &(usize, usize)| must_meet([(first, a), (second, b)]);
            let only = |this, that| {
                move |thread| threads.may_reach(this, thread) && !threads.may_reach(that, thread)
            };
            let severity =
                if threads.pairs(width, only(here, there), only(there, here)).any(|pair| meet(&pair)) {
                    Severity::Error
                } else if are_alternatives && may_split(threads, width, [here, there], meet) {
                    Severity::Warning
                } else {
                    continue;
                };
            for site in [first, second] {
                found
                    .entry(site)
                    .and_modify(|worst: &mut Severity| *worst = severity.min(*worst))
                    .or_insert(severity);
            }
        }
    }
    found
}

fn may_split(
    threads: &Threads<'_>,
    width: usize,
    [here, there]: [BlockId; 2],
    meet: impl Fn(&(usize, usize)) -> bool,
) -> bool {
    let above: BTreeSet<_> = threads.control.dominators(here).collect();
    let Some(fork) = threads.control.dominators(there).find(|block| above.contains(block)) else {
        return false;
    };
    let forks = &threads.control.between(fork, here) & &threads.control.between(fork, there);
    let leads_to_one = |&block: &BlockId| {
        block == fork || threads.flow.blocks[block].successors().any(|next| !forks.contains(&next))
    };
    let choices = forks
        .iter()
        .filter(|&block| leads_to_one(block))
        .filter_map(|&block| threads.flow.blocks[block].selector);
    choices.map(|selector| threads.value(selector)).any(|choice| {
        choice.iter().any(|it| *it != choice[0])
            && threads
                .pairs(width, |a| threads.may_reach(here, a), |b| threads.may_reach(there, b))
                .any(|(a, b)| choice[a] != choice[b] && meet(&(a, b)))
    })
}
