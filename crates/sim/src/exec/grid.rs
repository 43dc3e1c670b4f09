//! Shares the blocks of a launch among workers.
//!
//! A block that waits for another is set aside and the worker starts the next, as long as the device has
//! room for them all to be resident. The launch goes in passes, each of which gives every block that was
//! set aside one more visit. After a pass in which nothing changes, only a write from outside the launch can
//! help, so the launch halts. It can be taken up again.

use std::mem;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::block::{Block, Pause, Waves};
use super::launch::Launch;
use super::sanitizer::Footprint;
use super::wave::Workspace;
use crate::config::COMPUTE_UNITS;
use crate::{Absence, BlockOrder, Dim3, Fault, FaultKind, KernelStats};

/// Why a launch has stopped running.
pub(crate) enum Halt {
    Ended(Box<Outcome>),
    /// Its time is up.
    Preempted,
    Stalled(Stall),
}

/// A launch that waits for a write from outside.
pub(crate) struct Stall {
    /// What is wrong if that never comes.
    pub fault: Box<Fault>,
    /// A loop that polls with a counter or a clock never repeats itself, and may end of its own accord.
    pub may_end_by_itself: bool,
    /// Whether it got any further before it stalled again.
    pub has_progressed: bool,
}

impl Stall {
    /// How long to wait for something that may never happen.
    pub const PATIENCE: Duration = Duration::from_secs(10);
}

pub(crate) struct Outcome {
    /// One entry per worker.
    pub counts: Vec<KernelStats>,
    /// What the kernel printed, block after block.
    pub output: Vec<u8>,
    pub fault: Option<Box<Fault>>,
    pub unset_read: Option<Box<Fault>>,
    /// These two are the sanitizer's.
    pub flaws: Vec<Fault>,
    pub footprint: Footprint,
}

/// How far a launch has come.
#[derive(Default)]
pub(crate) struct GridRun {
    workers: Vec<Worker>,
    next_ticket: u64,
    paused: Vec<(Block, Pause)>,
}

impl GridRun {
    /// Runs on the calling thread and on those of `helpers`. It looks at the deadline only while blocks are set aside.
    pub fn advance(
        &mut self,
        launch: &Launch,
        helpers: Option<&rayon::ThreadPool>,
        deadline: Option<Instant>,
    ) -> Halt {
        let blocks = launch.shape.grid.count();
        if self.workers.is_empty() {
            let count = blocks.min(1 + helpers.map_or(0, |pool| pool.current_num_threads() as u64));
            self.workers.resize_with(count as usize, Worker::default);
            self.workers[0].workspace.sanitizer = launch.config.sanitizes.then(Box::default);
        }
        let (grid, mut has_progressed) = (Grid::new(launch, self), false);
        loop {
            let progressed = self.make_pass(&grid, helpers);
            has_progressed |= progressed;
            let faults = self.workers.iter_mut().filter_map(|worker| worker.fault.take());
            if let Some((_, fault)) = faults.min_by_key(|(ticket, _)| *ticket) {
                return self.end(launch, Some(fault));
            }
            let paused = &mut self.paused;
            if paused.is_empty() && self.next_ticket >= blocks {
                return self.end(launch, None);
            }
            if paused.len() as u64 == blocks && paused.iter().all(|(_, pause)| *pause == Pause::AtGridBarrier)
            {
                for (block, pause) in paused {
                    block.release_grid_barrier();
                    *pause = Pause::Preempted;
                }
            } else if !progressed {
                let may_end_by_itself = paused.iter().any(|(_, pause)| *pause == Pause::Polling);
                return match grid.deadlock(paused) {
                    Some(fault) => Halt::Stalled(Stall { fault, may_end_by_itself, has_progressed }),
                    None => self.end(launch, None),
                };
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Halt::Preempted;
            }
        }
    }

    /// Returns whether any block got further.
    fn make_pass(&mut self, grid: &Grid, helpers: Option<&rayon::ThreadPool>) -> bool {
        *grid.revisits.lock().unwrap_or_else(PoisonError::into_inner) = mem::take(&mut self.paused);
        match (helpers, self.workers.as_mut_slice()) {
            (Some(pool), [first, rest @ ..]) if !rest.is_empty() => pool.in_place_scope(|scope| {
                rest.iter_mut().for_each(|worker| scope.spawn(|_| worker.make_pass(grid)));
                first.make_pass(grid);
            }),
            (_, workers) => workers.iter_mut().for_each(|worker| worker.make_pass(grid)),
        }
        self.next_ticket = grid.next_ticket.load(Relaxed);
        self.paused.extend(self.workers.iter_mut().flat_map(|worker| worker.paused.drain(..)));
        self.paused.sort_by_key(|(block, _)| std::cmp::Reverse(block.ticket));
        self.workers.iter_mut().fold(false, |any, worker| mem::take(&mut worker.progressed) | any)
    }

    /// What the launch has done, whether or not it is complete.
    pub fn outcome(&mut self, launch: &Launch, fault: Option<Box<Fault>>) -> Outcome {
        let workers = &mut self.workers;
        let mut printed: Vec<_> = workers.iter_mut().flat_map(|worker| worker.printed.drain(..)).collect();
        printed.sort_by_key(|(ticket, _)| *ticket);
        let footprint = workers[0].workspace.sanitizer.as_ref().map(|sanitizer| sanitizer.footprint(launch));
        Outcome {
            counts: workers.iter().map(|worker| worker.workspace.counts).collect(),
            output: printed.into_iter().flat_map(|(_, text)| text).collect(),
            fault,
            unset_read: workers.iter_mut().find_map(|worker| worker.workspace.unset_read.take()),
            flaws: mem::take(&mut workers[0].workspace.flaws),
            footprint: footprint.unwrap_or_default(),
        }
    }

    fn end(&mut self, launch: &Launch, fault: Option<Box<Fault>>) -> Halt {
        Halt::Ended(Box::new(self.outcome(launch, fault)))
    }
}

struct Grid<'l> {
    launch: &'l Launch<'l>,
    blocks: u64,
    /// Ticket `t` starts block `(first + t * step) % blocks`.
    first: u64,
    step: u64,
    /// Tickets taken at a time, so that workers seldom meet at the counter.
    batch: u64,
    next_ticket: AtomicU64,
    /// Blocks set aside in the pass before, the earliest last.
    revisits: Mutex<Vec<(Block, Pause)>>,
    set_aside: AtomicU64,
    residency: u64,
    /// Earlier blocks still run after a fault, so that the one reported does not depend on timing.
    first_faulty_ticket: AtomicU64,
}

impl<'l> Grid<'l> {
    fn new(launch: &'l Launch<'l>, run: &GridRun) -> Self {
        let (blocks, workers) = (launch.shape.grid.count(), run.workers.len() as u64);
        let (first, step) = match launch.config.block_order {
            BlockOrder::Forward => (0, 1),
            BlockOrder::Reverse => (blocks - 1, blocks - 1),
            BlockOrder::Shuffled(seed) => {
                let mix = |n: u64| n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
                let step = (mix(seed) % blocks..).find(|&step| gcd(step, blocks) == 1).unwrap_or(1);
                (mix(mix(seed)) % blocks, step)
            }
        };
        let per_unit =
            launch.config.blocks_per_compute_unit(launch.shape.block.count() as u32, launch.lds_bytes());
        Grid {
            launch,
            blocks,
            first,
            step,
            batch: if launch.kernel.synchronises { 1 } else { (blocks / (16 * workers)).clamp(1, 64) },
            next_ticket: run.next_ticket.into(),
            revisits: Mutex::default(),
            set_aside: (run.paused.len() as u64).into(),
            residency: u64::from(per_unit * COMPUTE_UNITS),
            first_faulty_ticket: u64::MAX.into(),
        }
    }

    fn block_id(&self, ticket: u64) -> Dim3 {
        let linear = match (self.first, self.step) {
            (0, 1) => ticket,
            (first, step) => {
                ((u128::from(ticket) * u128::from(step) + u128::from(first)) % u128::from(self.blocks)) as u64
            }
        };
        self.launch.shape.grid.position(linear)
    }

    fn take_tickets(&self) -> Option<Range<u64>> {
        if self.set_aside.load(Relaxed) >= self.residency
            || self.first_faulty_ticket.load(Relaxed) != u64::MAX
        {
            return None;
        }
        let start = self.next_ticket.fetch_add(self.batch, Relaxed);
        (start < self.blocks).then(|| start..self.blocks.min(start + self.batch))
    }

    fn take_revisit(&self) -> Option<(Block, Pause)> {
        self.revisits.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    /// Every block in `paused` is stuck, polling or at the grid's barrier.
    fn deadlock(&self, paused: &[(Block, Pause)]) -> Option<Box<Fault>> {
        if let Some((stuck, _)) = paused.iter().rfind(|(_, pause)| *pause != Pause::AtGridBarrier) {
            return stuck.deadlock(self.launch);
        }
        let exited =
            (0..self.blocks).find(|&ticket| paused.iter().all(|(block, _)| block.ticket != ticket))?;
        let (block, thread) = (self.block_id(exited), Dim3::default());
        let kind =
            FaultKind::BarrierCannotComplete { block, thread, reason: Absence::Exited, trace: Vec::new() };
        paused.last()?.0.fault_at_barrier(kind, self.launch)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Aligned so that two workers' counters never share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Worker {
    workspace: Workspace,
    idle_waves: Waves,
    paused: Vec<(Block, Pause)>,
    printed: Vec<(u64, Vec<u8>)>,
    progressed: bool,
    fault: Option<(u64, Box<Fault>)>,
}

impl Worker {
    fn make_pass(&mut self, grid: &Grid) {
        while let Some((mut block, pause)) = grid.take_revisit() {
            if pause == Pause::AtGridBarrier {
                self.paused.push((block, pause));
                continue;
            }
            grid.set_aside.fetch_sub(1, Relaxed);
            block.resume();
            self.visit(&mut block, grid);
        }
        let mut block = Block::default();
        while let Some(tickets) = grid.take_tickets() {
            self.progressed = true;
            for ticket in tickets {
                block.start(ticket, grid.block_id(ticket), grid.launch);
                self.visit(&mut block, grid);
            }
        }
    }

    /// Leaves `block` ready to be started anew.
    fn visit(&mut self, block: &mut Block, grid: &Grid) {
        let ticket = block.ticket;
        let should_stop = || grid.first_faulty_ticket.load(Relaxed) < ticket;
        if should_stop() {
            return;
        }
        let changes = block.state.progress.changes;
        let result = block.run(grid.launch, &mut self.workspace, &mut self.idle_waves, should_stop);
        if !block.state.output.is_empty() {
            self.printed.push((ticket, mem::take(&mut block.state.output)));
        }
        self.progressed |=
            !matches!(result, Ok(Pause::Stuck | Pause::Polling)) || block.state.progress.changes != changes;
        match result {
            Ok(Pause::Finished) => {}
            Ok(pause) => {
                grid.set_aside.fetch_add(1, Relaxed);
                self.paused.push((mem::take(block), pause));
            }
            Err(fault) => {
                grid.first_faulty_ticket.fetch_min(ticket, Relaxed);
                self.fault = Some((ticket, fault));
                *block = Block::default();
            }
        }
    }
}
