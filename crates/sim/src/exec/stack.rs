//! Private memory: one stack for each lane of a wavefront.

use super::lanes;
use crate::memory::poison;

/// About what the hardware's scratch allocation allows a thread.
const MAX_BYTES_PER_LANE: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Stack {
    /// Lane after lane, `stride` bytes each.
    pub bytes: Vec<u8>,
    pub stride: usize,
    /// Where the running function's frame starts and ends, the same in every lane that runs.
    pub base: usize,
    pub top: usize,
}

impl Stack {
    /// Opens a frame above the current one, poisoned in the lanes of `mask`. Returns false if the stack overflows.
    pub fn push(&mut self, frame_bytes: usize, width: usize, mask: u64) -> bool {
        (self.base, self.top) = (self.top, self.top + frame_bytes);
        if self.top > MAX_BYTES_PER_LANE {
            return false;
        }
        if self.top > self.stride {
            let stride = self.top.max(2 * self.stride);
            let mut grown = vec![0; stride * width];
            for lane in 0..width {
                grown[lane * stride..][..self.stride]
                    .copy_from_slice(&self.bytes[lane * self.stride..][..self.stride]);
            }
            (self.bytes, self.stride) = (grown, stride);
        }
        if frame_bytes > 0 {
            lanes(mask).for_each(|lane| poison(&mut self.bytes[lane * self.stride..][self.base..self.top]));
        }
        true
    }

    /// Returns to the frame that started at `base`.
    pub fn pop(&mut self, base: usize) {
        (self.base, self.top) = (base, self.base);
    }
}
