//! `warp-wait` at a barrier for part of a block: a thread waits there, and keeps a lane beside it from arriving.

use super::Hazard;
use super::polling::turns_around;
use std::collections::BTreeSet;
use waveport_facts::device::Threads;
use waveport_ir::flow::{BlockId, Detail, PHASE_FUNCTIONS, Value, ValueId};
use waveport_ir::{FindingId, Severity};

pub const PART_THE_WARPS: &str = "give each role to whole groups of 64 threads, or launch the kernel from C++ with at most \
                                  512 threads and without CUB's block-wide classes, so that each warp can get a wavefront";

/// A call of a function in `waveport::detail::phases`, whose first operand is the barrier's address.
struct Site {
    call: ValueId,
    block: BlockId,
    waits: bool,
    is_at_semaphore: bool,
    /// The blocks that can follow it in the same trip. `None` if every thread may come to it, which rules most pairs out.
    following: Option<BTreeSet<BlockId>>,
}

pub fn check(threads: &Threads<'_>) -> Vec<Hazard> {
    let site = |(call, value): (ValueId, &Value)| {
        let Detail::Call(symbol) = &value.detail else { return None };
        let (name, block) = (symbol.strip_prefix(PHASE_FUNCTIONS)?, value.block?);
        let name = name.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let (waits, is_at_semaphore) = (!name.starts_with("arrive"), name.contains("_semaphore"));
        let following = threads.is_skipped_by_some(block).then(|| threads.control.following(block));
        Some(Site { call, block, waits, is_at_semaphore, following })
    };
    let sites: Vec<_> = threads.flow.values.iter().enumerate().filter_map(site).collect();
    let hazard = |wait: &Site| {
        let (waiter, other) = sites
            .iter()
            .find_map(|other| blocked_pair(threads, wait, other).or_else(|| rivals(threads, wait, other)))?;
        let (neighbour, advice) = if waiter / 32 == other / 32 {
            ("another lane of its warp", "give each role to whole warps")
        } else {
            ("the other warp of its wavefront", PART_THE_WARPS)
        };
        let place = if wait.is_at_semaphore { "semaphore" } else { "barrier" };
        let message =
            format!("this thread waits at a {place} for {neighbour}, which cannot run while it waits");
        Some(Hazard { value: wait.call, id: FindingId::WarpWait, severity: Severity::Error, message, advice })
    };
    sites.iter().filter(|site| site.waits).filter_map(hazard).collect()
}

/// A thread that comes only to `wait`, and one of its wavefront that comes only to `other` and may be held up.
fn blocked_pair(threads: &Threads<'_>, wait: &Site, other: &Site) -> Option<(usize, usize)> {
    let after_wait = wait.following.as_ref()?;
    if other.following.as_ref()?.contains(&wait.block) {
        return None;
    }
    let address =
        |site: &Site, thread: usize| threads.value(threads.flow.values[site.call].operands[0])[thread];
    let are_alternatives = other.waits && !after_wait.contains(&other.block);
    let only = |this: BlockId, that: BlockId| {
        move |thread| threads.may_reach(this, thread) && !threads.may_reach(that, thread)
    };
    let mut pairs =
        threads.pairs(threads.wavefront_size, only(wait.block, other.block), only(other.block, wait.block));
    pairs.find(|&(waiter, arriver)| {
        are_alternatives || !other.waits && address(wait, waiter) == address(other, arriver)
    })
}

/// Two threads of a wavefront that both take a semaphore and then release it, without taking turns.
fn rivals(threads: &Threads<'_>, wait: &Site, release: &Site) -> Option<(usize, usize)> {
    let is_released =
        wait.is_at_semaphore && !release.waits && threads.control.after(wait.block).contains(&release.block);
    if !is_released || turns_around(threads, wait.block).is_some() {
        return None;
    }
    let address =
        |site: &Site, thread: usize| threads.value(threads.flow.values[site.call].operands[0])[thread];
    let holds = |thread| {
        threads.may_reach(wait.block, thread)
            && threads.may_reach(release.block, thread)
            && address(wait, thread) == address(release, thread)
    };
    threads
        .pairs(threads.wavefront_size, holds, holds)
        .find(|&(a, b)| !address(wait, a).is_apart_from(address(wait, b)))
}
