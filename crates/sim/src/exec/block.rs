//! One block: its LDS, its barriers, and turns among its wavefronts.

use std::time::Instant;

use super::launch::Launch;
use super::sanitizer::BlockWatch;
use super::spin::Progress;
use super::wave::{Context, Status, Wave, Workspace};
use crate::code::BarrierScope;
use crate::memory::poison;
use crate::{Absence, Dim3, Fault, FaultKind};

/// Rounds after which a block that may be waiting for another, in a way that does not look like
/// spinning, makes room for one that has not started.
const ROUNDS_PER_VISIT: u32 = 256;

/// The part of a block that operations use.
#[derive(Default)]
pub(crate) struct BlockState {
    pub id: Dim3,
    pub lds: Vec<u8>,
    pub progress: Progress,
    /// What its threads have printed.
    pub output: Vec<u8>,
    /// What threads bring to the barrier that they are gathering at, and what they brought to the last.
    pub open_vote: Vote,
    pub last_vote: Vote,
    pub watch: BlockWatch,
}

/// The tally behind `__syncthreads_count` and its relatives.
#[derive(Default)]
pub(crate) struct Vote {
    pub threads: u32,
    pub in_favour: u32,
}

/// Why a block stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    Finished,
    /// It cannot go on until another block writes.
    Stuck,
    /// Its state does not recur, but it has long been polling memory and changing none.
    Polling,
    AtGridBarrier,
    /// It could go on.
    Preempted,
}

/// Boxed, because wavefronts move between blocks and the pool of idle ones.
pub(super) type Waves = Vec<Box<Wave>>;

#[derive(Default)]
pub(super) struct Block {
    pub state: BlockState,
    /// Its place in the order in which blocks start.
    pub ticket: u64,
    /// Wavefronts that have started and not finished. Without barriers that is one at a time, and all of
    /// them use the same registers.
    waves: Waves,
    started: usize,
    /// When it first took a second round. Shorter blocks do not read the clock.
    looping_since: Option<Instant>,
}

impl Block {
    pub fn start(&mut self, ticket: u64, id: Dim3, launch: &Launch) {
        (self.ticket, self.state.id, self.started, self.looping_since) = (ticket, id, 0, None);
        self.state.lds.resize(launch.lds_bytes() as usize + launch.kernel.lds_gaps as usize, 0);
        if launch.config.sanitizes {
            let Dim3 { x: width, y: height, .. } = launch.shape.grid;
            let number = id.z.wrapping_mul(height).wrapping_add(id.y).wrapping_mul(width).wrapping_add(id.x);
            self.state.watch.start(number, self.state.progress.barriers);
        }
        if launch.config.zeroes_fresh_memory { self.state.lds.fill(0) } else { poison(&mut self.state.lds) }
    }

    /// `should_stop` is asked between rounds.
    pub fn run(
        &mut self,
        launch: &Launch,
        workspace: &mut Workspace,
        idle: &mut Waves,
        should_stop: impl Fn() -> bool,
    ) -> Result<Pause, Box<Fault>> {
        workspace.regions.forget_freed(launch.memory);
        let mut context = Context { launch, block: &mut self.state, workspace };
        while self.started < launch.thread_ids.len() {
            let mut wave = idle.pop().unwrap_or_default();
            wave.start(self.started, &mut context)?;
            self.started += 1;
            wave.run(&mut context)?;
            if wave.status == Status::Finished { idle.push(wave) } else { self.waves.push(wave) }
        }

        let (mut rounds, before) = (0, context.block.progress);
        while !self.waves.is_empty() {
            if self.waves.iter().all(|wave| wave.status == Status::AtBarrier(BarrierScope::Grid)) {
                return Ok(Pause::AtGridBarrier);
            }
            if self.waves.iter().all(|wave| wave.status != Status::Ready) {
                release(&mut self.waves, BarrierScope::Block, context.block);
            } else if is_stuck(&self.waves, context.block.progress) {
                return Ok(Pause::Stuck);
            } else {
                rounds += 1;
                if let Some(watchdog) = launch.watchdog {
                    watchdog.check(*self.looping_since.get_or_insert_with(Instant::now), |kind| {
                        let looping = self.waves.iter().find(|wave| wave.status == Status::Ready)?;
                        Some(looping.fault_at_exit(kind, launch, context.block.id))
                    });
                }
                if should_stop() || launch.kernel.synchronises && rounds > ROUNDS_PER_VISIT {
                    let now = context.block.progress;
                    let only_polls =
                        now.changes == before.changes && now.polls - before.polls >= rounds.into();
                    return Ok(if only_polls { Pause::Polling } else { Pause::Preempted });
                }
            }
            for wave in self.waves.iter_mut().filter(|wave| wave.status == Status::Ready) {
                wave.run(&mut context)?;
            }
            idle.extend(self.waves.extract_if(.., |wave| wave.status == Status::Finished));
        }
        Ok(Pause::Finished)
    }

    pub fn resume(&mut self) {
        self.waves.iter_mut().for_each(|wave| wave.resume());
    }

    pub fn release_grid_barrier(&mut self) {
        release(&mut self.waves, BarrierScope::Grid, &mut self.state);
    }

    /// Describes a stuck block: a barrier that waits for a spinning wavefront, or else the spinning itself.
    pub fn deadlock(&self, launch: &Launch) -> Option<Box<Fault>> {
        let spinning = self.waves.iter().find(|wave| wave.status == Status::Ready)?;
        let kind = FaultKind::Spin { holds_back_lanes: spinning.holds_back_lanes() };
        let spin = spinning.fault_at_exit(kind, launch, self.state.id);
        let (detector, now) = (&spinning.state.spin, self.state.progress);
        if detector.is_spinning(now) && !detector.avoids_barriers(now) {
            return Some(spin);
        }
        let kind = FaultKind::BarrierCannotComplete {
            block: spin.block,
            thread: spin.thread,
            reason: Absence::Spins,
            trace: spin.trace.clone(),
        };
        self.fault_at_barrier(kind, launch).or(Some(spin))
    }

    pub fn fault_at_barrier(&self, kind: FaultKind, launch: &Launch) -> Option<Box<Fault>> {
        let waiting = self.waves.iter().find(|wave| wave.status != Status::Ready)?;
        Some(waiting.fault_at_exit(kind, launch, self.state.id))
    }
}

fn release(waves: &mut Waves, scope: BarrierScope, block: &mut BlockState) {
    block.progress.barriers += 1;
    block.last_vote = std::mem::take(&mut block.open_vote);
    for wave in waves.iter_mut().filter(|wave| wave.status == Status::AtBarrier(scope)) {
        wave.release(scope);
    }
}

/// A wavefront at a barrier counts as stuck only if a spinning one keeps away from the barrier.
fn is_stuck(waves: &Waves, now: Progress) -> bool {
    let barrier_is_blocked =
        waves.iter().any(|wave| wave.status == Status::Ready && wave.state.spin.avoids_barriers(now));
    waves
        .iter()
        .all(|wave| wave.state.spin.is_spinning(now) || barrier_is_blocked && wave.status != Status::Ready)
}
