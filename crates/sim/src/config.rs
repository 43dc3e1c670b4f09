//! What the device is, and the shapes of launches on it.

use std::fmt;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use waveport_ir::Target;

/// The hardware that a [`Device`](crate::Device) stands in for, and how it schedules blocks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    /// The GPU.
    pub target: Target,
    /// How many such GPUs the HIP API shows, up to [`Config::MOST_DEVICES`].
    pub devices: u32,
    /// The most shared memory that a block can have.
    pub lds_bytes: u32,
    /// How many threads run blocks; by default one per core. With one, a run is repeatable.
    pub workers: Option<NonZeroUsize>,
    /// The order in which blocks start.
    pub block_order: BlockOrder,
    /// Whose results the device gives.
    pub meaning: Meaning,
    /// Whether fresh device memory and LDS hold zeros, and not the poison pattern.
    pub zeroes_fresh_memory: bool,
    /// Takes out the rounding that a compiler or a schedule may choose: a multiply and an add never contract,
    /// and atomic additions of floats lose nothing between one and the next.
    pub steady_rounding: bool,
    /// Whether to look for races, overruns, uses of unset values and missing waits. That takes CUDA's meaning, and
    /// runs on one worker.
    pub sanitizes: bool,
    /// The wavefront instructions after which the device stops with a fault. Exact only with one worker.
    pub instruction_limit: Option<u64>,
}

/// How the device reads a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Meaning {
    /// As AMD's compiler and hardware do: optimised, with the lanes of a wavefront in step.
    Amd,
    /// As the CUDA that it was ported from: unoptimised, with NVIDIA's shifts and casts, and with threads that
    /// wait for one another by their masks. The target must have 32 lanes.
    Cuda,
}

impl Config {
    /// The limit of [`Config::devices`].
    pub const MOST_DEVICES: u32 = 16;

    /// `target` with its own limits.
    pub fn new(target: Target) -> Config {
        Config {
            target,
            devices: 1,
            lds_bytes: target.lds_bytes(),
            workers: None,
            block_order: BlockOrder::Forward,
            meaning: Meaning::Amd,
            zeroes_fresh_memory: false,
            steady_rounding: false,
            sanitizes: false,
            instruction_limit: None,
        }
    }

    /// How many blocks of this size one compute unit holds. Threads are counted in units of 64 on every
    /// target, so that a program which sizes its grid by occupancy launches the same grid on all of them.
    pub(crate) fn blocks_per_compute_unit(&self, threads: u32, lds_bytes: u64) -> u32 {
        let by_threads = THREADS_PER_COMPUTE_UNIT / 64 / threads.div_ceil(64).max(1);
        u64::from(self.lds_bytes)
            .checked_div(lds_bytes)
            .map_or(by_threads, |by_lds| by_threads.min(by_lds as u32))
    }
}

/// Few, because many programs size their work by it.
pub(crate) const COMPUTE_UNITS: u32 = 8;
pub(crate) const THREADS_PER_COMPUTE_UNIT: u32 = 2048;
pub(crate) const MAX_THREADS_PER_BLOCK: u32 = 1024;

/// The order in which the blocks of a grid start. A correct kernel gives the same result in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum BlockOrder {
    /// By block index, x fastest.
    Forward,
    /// The last block first.
    Reverse,
    /// A permutation chosen by the seed.
    Shuffled(u64),
}

/// A size or an index in three dimensions, laid out as HIP's `dim3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Dim3 {
    pub(crate) fn axes(self) -> [u32; 3] {
        [self.x, self.y, self.z]
    }

    pub(crate) fn count(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(self.z.into())
    }

    /// The position of element `linear` in a box of this size, x varying fastest.
    pub(crate) fn position(self, linear: u64) -> Dim3 {
        let (x, y) = (u64::from(self.x), u64::from(self.y));
        if linear < x {
            return Dim3 { x: linear as u32, y: 0, z: 0 };
        }
        Dim3 { x: (linear % x) as u32, y: (linear / x % y) as u32, z: (linear / x / y) as u32 }
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Dim3 {
        Dim3 { x, y: 1, z: 1 }
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Dim3 {
        Dim3 { x, y, z }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

/// The grid, block and dynamic shared memory of a launch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LaunchShape {
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// Bytes of `extern __shared__` memory.
    pub dynamic_lds_bytes: u64,
    /// Whether all blocks are resident at once, so that the grid can synchronise.
    pub cooperative: bool,
}

impl LaunchShape {
    /// An ordinary launch without dynamic shared memory.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> LaunchShape {
        LaunchShape { grid: grid.into(), block: block.into(), dynamic_lds_bytes: 0, cooperative: false }
    }
}
