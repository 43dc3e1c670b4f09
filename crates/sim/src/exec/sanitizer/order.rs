//! Which accesses of one launch CUDA's rules put before others.
//!
//! One worker runs the launch, so one clock serves all threads. Where an exact answer would take a clock for each
//! thread, this errs towards order: it may miss a race, but reports none that is not there.

use rustc_hash::FxHashMap;

const WARP: usize = 32;

/// It ticks whenever threads synchronise.
pub(super) type Time = u32;

/// A thread at some moment.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    /// The block's place in the grid, x varying fastest.
    pub block: u32,
    pub thread: u16,
    pub time: Time,
}

impl Moment {
    pub fn is_of_thread(self, other: Moment) -> bool {
        (self.block, self.thread) == (other.block, other.thread)
    }

    fn warp(self) -> usize {
        usize::from(self.thread) / WARP
    }

    fn lane(self) -> usize {
        usize::from(self.thread) % WARP
    }
}

/// The threads that a fence orders accesses for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FenceScope {
    Warp,
    Block,
    Device,
}

#[derive(Clone, Default)]
struct WarpOrder {
    /// When all its lanes last met.
    whole: Time,
    /// For each lane, up to when it has seen the accesses of each other. `None` until only some lanes meet.
    seen: Option<Box<[[Time; WARP]; WARP]>>,
}

/// What the threads of one block know of each other and of the other blocks.
#[derive(Default)]
pub(super) struct BlockOrder {
    barrier: Time,
    warps: Vec<WarpOrder>,
    /// The last fence of any scope beyond a warp's, and the last for the whole device.
    fence: Time,
    device_fence: Time,
    /// What came before this has been published within the block, by a fence and then a store to a flag.
    published: Time,
    /// The time of the latest store to a flag that a thread of the block has read.
    horizon: Time,
}

#[derive(Default)]
pub(super) struct Order {
    now: Time,
    /// For each block that has published anything to the others, up to when.
    published: FxHashMap<u32, Time>,
}

impl Order {
    pub fn now(&self) -> Time {
        self.now
    }

    fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    /// `block` is that of `later`.
    pub fn is_before(&self, earlier: Moment, later: Moment, block: &BlockOrder) -> bool {
        let is_acquired = earlier.time < block.horizon;
        if earlier.block != later.block {
            return is_acquired
                && self.published.get(&earlier.block).is_some_and(|&time| earlier.time < time);
        }
        let have_met = |warp: &WarpOrder| {
            let seen = warp.seen.as_ref().map_or(0, |seen| seen[later.lane()][earlier.lane()]);
            earlier.time < warp.whole.max(seen)
        };
        earlier.time < block.barrier
            || earlier.thread == later.thread
            || is_acquired && earlier.time < block.published
            || earlier.warp() == later.warp() && block.warps.get(later.warp()).is_some_and(have_met)
    }

    pub fn pass_barrier(&mut self, block: &mut BlockOrder) {
        block.barrier = self.tick();
    }

    pub fn meet(&mut self, block: &mut BlockOrder, warp: usize, members: u32) {
        if block.warps.len() <= warp {
            block.warps.resize(warp + 1, WarpOrder::default());
        }
        let (now, warp) = (self.tick(), &mut block.warps[warp]);
        if members == u32::MAX {
            warp.whole = now;
            return;
        }
        let (seen, lanes) = (warp.seen.get_or_insert_default(), || crate::exec::lanes(members.into()));
        let mut joined = [0; WARP];
        for lane in lanes() {
            joined.iter_mut().zip(seen[lane]).for_each(|(time, own)| *time = own.max(*time));
        }
        lanes().for_each(|lane| joined[lane] = now);
        lanes().for_each(|lane| seen[lane] = joined);
    }

    pub fn fence(&mut self, block: &mut BlockOrder, is_for_device: bool) {
        block.fence = self.tick();
        if is_for_device {
            block.device_fence = block.fence;
        }
    }

    /// A thread of the block is about to store to a flag: an atomic or a volatile variable.
    pub fn release(&mut self, block: &mut BlockOrder, number: u32) {
        if block.published != block.fence {
            block.published = block.fence;
            self.published.insert(number, block.device_fence);
        }
    }

    /// A thread of the block has read a flag that was stored at this time.
    pub fn acquire(block: &mut BlockOrder, stored: Time) {
        block.horizon = block.horizon.max(stored);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_pass_on_what_they_have_seen_to_those_that_they_meet() {
        let (mut order, mut block) = (Order::default(), BlockOrder::default());
        let store = Moment { block: 0, thread: 0, time: order.now() };
        order.meet(&mut block, 0, 0b011);
        order.meet(&mut block, 0, 0b110);
        let sees = |thread| order.is_before(store, Moment { block: 0, thread, time: order.now() }, &block);
        assert_eq!([1, 2, 3, 32].map(sees), [true, true, false, false]);
    }

    #[test]
    fn a_flag_orders_two_blocks_only_after_a_fence_for_the_device() {
        for is_for_device in [false, true] {
            let (mut order, mut writer, mut reader) =
                (Order::default(), BlockOrder::default(), BlockOrder::default());
            let store = Moment { block: 0, thread: 0, time: order.now() };
            order.fence(&mut writer, is_for_device);
            order.release(&mut writer, 0);
            let load = Moment { block: 1, thread: 0, time: order.now() };
            assert!(!order.is_before(store, load, &reader));
            Order::acquire(&mut reader, order.now());
            assert_eq!(order.is_before(store, load, &reader), is_for_device);
        }
    }
}
