//! Runs decoded code: a grid is shared among workers, a worker runs one block at a time, and a block
//! takes turns among its wavefronts.

pub(crate) mod access;
mod block;
mod grid;
pub(crate) mod launch;
pub(crate) mod load_store;
pub(crate) mod meeting;
pub(crate) mod printf;
pub(crate) mod registers;
pub(crate) mod sanitizer;
mod spin;
mod stack;
mod strand;
pub(crate) mod sums;
mod watchdog;
mod wave;

pub(crate) use grid::{GridRun, Halt, Outcome, Stall};
pub(crate) use watchdog::Watchdog;

use crate::{FaultKind, KernelStats};
use access::RegionCache;
use block::BlockState;
use launch::Launch;
use registers::Registers;
use sanitizer::Sanitizer;
use sums::ExactSums;
use wave::WaveState;

/// Everything that an operation can see and change.
pub(crate) struct Machine<'m> {
    pub regs: &'m mut Registers,
    /// The execution mask. Never empty.
    pub exec: u64,
    pub wave: &'m mut WaveState,
    pub block: &'m mut BlockState,
    pub regions: &'m mut RegionCache,
    pub counts: &'m mut KernelStats,
    pub sums: &'m mut ExactSums,
    pub launch: &'m Launch<'m>,
    pub sanitizer: Option<&'m mut Sanitizer>,
}

impl Machine<'_> {
    pub fn first_lane(&self) -> usize {
        self.exec.trailing_zeros() as usize
    }
}

/// A fault as an operation sees it. The wavefront and the block add where it happened.
pub(crate) struct Trap {
    pub lane: usize,
    pub kind: FaultKind,
}

impl Trap {
    #[cold]
    pub fn new(lane: usize, kind: FaultKind) -> Box<Trap> {
        Box::new(Trap { lane, kind })
    }
}

/// The lanes of a mask, lowest first.
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64)?;
        mask &= mask - 1;
        Some(lane)
    })
}
