//! What is known of a block's shape, and so of each thread's indices.

use crate::host::Size;
use crate::{Family, Obstacle, Program};
use std::collections::BTreeSet;

pub const WARP: usize = 32;
const MOST_THREADS: usize = 1024;

/// The size along each axis, as far as it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockShape(pub [Option<usize>; 3]);

/// What is known of one thread's place in its block.
#[derive(Clone, Copy)]
pub struct Thread {
    pub index: [Option<usize>; 3],
    pub block: BlockShape,
    pub lane: Option<usize>,
}

impl Thread {
    pub const ANY: Self = Self { index: [None; 3], block: BlockShape::UNKNOWN, lane: None };
}

impl BlockShape {
    pub const UNKNOWN: Self = Self([None; 3]);

    pub fn exactly(sizes: [u32; 3]) -> Self {
        Self(sizes.map(|size| Some(size as usize)))
    }

    /// The shapes of every launch that a kernel can have, as far as they are the same in every build.
    pub fn all_of(program: &Program<'_>, family: &Family) -> Result<BTreeSet<Self>, Obstacle> {
        let sure =
            |size: Size| (!size.varies && !size.is_limit && size.value > 0).then_some(size.value as usize);
        let shapes = program
            .all_launches(family)?
            .into_iter()
            .flat_map(|launch| program.partial_blocks(family, launch));
        Ok(shapes.map(|shape| Self(shape.map(sure))).collect())
    }

    pub fn count(self) -> Option<usize> {
        self.0.into_iter().try_fold(1, |count: usize, size| count.checked_mul(size?))
    }

    /// How many threads stand for all that the block may have.
    pub fn thread_count(self) -> usize {
        let are_warps_alike = self.index(0, 0).is_none();
        if are_warps_alike { WARP } else { self.count().unwrap_or(MOST_THREADS).min(MOST_THREADS) }
    }

    /// Those threads, in the order in which warps are made of them.
    pub fn threads(self) -> impl Iterator<Item = Thread> {
        (0..self.thread_count()).map(move |thread| Thread {
            index: [0, 1, 2].map(|axis| self.index(thread, axis)),
            block: self,
            lane: Some(thread % WARP),
        })
    }

    /// `threadIdx` along an axis, for the thread at this position in the block.
    pub fn index(self, thread: usize, axis: usize) -> Option<usize> {
        let (faster, [size, slower @ ..]) = self.0.split_at_checked(axis)? else { return None };
        let stride = || faster.iter().try_fold(1, |stride: usize, size| stride.checked_mul((*size)?));
        match size {
            Some(1) => Some(0),
            Some(size) => Some(thread / stride()? % size),
            None => slower.iter().all(|&size| size == Some(1)).then_some(thread / stride()?),
        }
    }
}
