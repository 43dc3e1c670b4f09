//! Lanes that run together, with their calls and registers.
//!
//! An AMD wavefront is always one strand. The threads of an NVIDIA warp can overtake one another, so under CUDA's
//! meaning lanes that have to wait are split off with a copy of the registers. Strands that reach the same place
//! become one again.

use std::mem;

use super::meeting::Meetings;
use super::registers::Registers;
use crate::code::{BarrierScope, Edge};

#[derive(Clone, Default)]
pub(super) struct Frame {
    pub function: usize,
    pub regs: Registers,
    /// Blocks at which lanes wait, the earliest last.
    pub pending: Vec<(usize, u64)>,
    /// The block that ran last, and its lanes.
    pub current: (usize, u64),
    pub stack_base: usize,
}

impl Frame {
    #[inline]
    pub fn wait_at(&mut self, block: usize, mask: u64) {
        let later = self.pending.iter().rposition(|&(other, _)| other >= block);
        match later {
            Some(index) if self.pending[index].0 == block => self.pending[index].1 |= mask,
            _ if later.map_or(0, |index| index + 1) == self.pending.len() => self.pending.push((block, mask)),
            _ => self.pending.insert(later.map_or(0, |index| index + 1), (block, mask)),
        }
    }

    #[inline]
    pub fn take(&mut self, edge: &Edge, mask: u64) {
        if mask != 0 {
            self.regs.move_lanes(&edge.moves, mask);
            self.wait_at(edge.target, mask);
        }
    }

    pub fn waiting_lanes(&self) -> u64 {
        self.pending.iter().fold(0, |all, (_, mask)| all | mask)
    }

    fn keep(&mut self, lanes: u64) {
        self.pending.retain_mut(|(_, mask)| {
            *mask &= lanes;
            *mask != 0
        });
    }
}

/// What all lanes of a strand wait for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Wait {
    #[default]
    Nothing,
    Meeting,
    Barrier(BarrierScope),
    /// They spin on memory as it was after this many of the block's changes, or before other blocks ran.
    Change(Option<u64>),
}

#[derive(Clone, Default)]
pub(super) struct Strand {
    pub frame: Frame,
    pub callers: Vec<Frame>,
    pub wait: Wait,
}

impl Strand {
    /// The kernel's frame first.
    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.callers.iter().chain([&self.frame])
    }

    fn frames_mut(&mut self) -> impl Iterator<Item = &mut Frame> {
        self.callers.iter_mut().chain([&mut self.frame])
    }

    /// Between two blocks, the lanes that have not exited.
    pub fn lanes(&self) -> u64 {
        self.callers.first().unwrap_or(&self.frame).waiting_lanes()
    }

    /// The function and block of each call, and then of what runs next. An earlier place compares as less.
    fn place(&self) -> impl Iterator<Item = (usize, usize)> {
        let next = self.frame.pending.last().map_or(usize::MAX, |&(block, _)| block);
        self.callers
            .iter()
            .map(|frame| (frame.function, frame.current.0))
            .chain([(self.frame.function, next)])
    }

    /// Makes `lanes` wait. If that is not all of the strand, they leave it for `others`.
    pub fn suspend(&mut self, lanes: u64, wait: Wait, others: &mut Vec<Strand>) {
        if lanes == self.lanes() {
            self.wait = wait;
            return;
        }
        let mut suspended = Strand { wait, ..self.clone() };
        suspended.frames_mut().for_each(|frame| frame.keep(lanes));
        self.frames_mut().for_each(|frame| frame.keep(!lanes));
        others.push(suspended);
    }

    /// Goes on if every one of its lanes has its answer.
    pub fn leave_meeting(&mut self, meetings: &Meetings) {
        if self.wait == Wait::Meeting && self.lanes() & meetings.waiting() == 0 {
            self.wait = Wait::Nothing;
        }
    }

    /// Both are at the same place.
    fn absorb(&mut self, other: &Strand) {
        for (frame, theirs) in self.frames_mut().zip(other.frames()) {
            frame.regs.copy_lanes(&theirs.regs, other.lanes());
            theirs.pending.iter().for_each(|&(block, mask)| frame.wait_at(block, mask));
        }
    }

    /// Makes this the earliest strand that can run, or else one that waits at a barrier or has finished.
    pub fn choose(&mut self, others: &mut Vec<Strand>, meetings: &mut Meetings) {
        let is_ready = |strand: &Strand| strand.wait == Wait::Nothing;
        if is_ready(self) && self.lanes() != 0 && !others.iter().any(is_ready) {
            return;
        }
        if self.lanes() != 0 || others.is_empty() {
            others.push(mem::take(self));
        }
        wake(others, meetings);
        let earliest = (0..others.len()).min_by(|&a, &b| {
            let (a, b) = (&others[a], &others[b]);
            is_ready(b).cmp(&is_ready(a)).then_with(|| a.place().cmp(b.place()))
        });
        *self = others.swap_remove(earliest.unwrap_or(0));
        others.retain(|other| {
            let joins = is_ready(other) && other.place().eq(self.place());
            if joins {
                self.absorb(other);
            }
            !joins
        });
    }
}

/// Ends the waits that are over, and then more until a strand can run or all are at barriers.
fn wake(strands: &mut [Strand], meetings: &mut Meetings) {
    let live = strands.iter().fold(0, |all, strand| all | strand.lanes());
    meetings.settle(live, live);
    strands.iter_mut().for_each(|strand| strand.leave_meeting(meetings));
    if strands.iter().any(|strand| strand.wait == Wait::Nothing) {
        return;
    }
    let spinners = strands.iter_mut().filter_map(|strand| match strand.wait {
        Wait::Change(since) => Some((since, strand)),
        _ => None,
    });
    if let Some((_, longest)) = spinners.min_by_key(|(since, _)| *since) {
        longest.wait = Wait::Nothing;
        return;
    }
    // A mask names lanes that wait elsewhere. CUDA leaves that undefined, and the meeting goes on without them.
    let meeting = strands.iter_mut().filter(|strand| strand.wait == Wait::Meeting);
    if let Some(earliest) = meeting.min_by(|a, b| a.place().cmp(b.place())) {
        meetings.settle(earliest.lanes(), 0);
        earliest.wait = Wait::Nothing;
    }
}
