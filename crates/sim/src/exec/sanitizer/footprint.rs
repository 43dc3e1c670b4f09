//! The global memory that one piece of a stream's work reads and writes.

use std::ops::Range;

use super::shadow::{Bytes, Shadow, Use, WORD};
use crate::SourceLine;
use crate::code::{LocationId, Locations};

/// Neighbouring bytes that are used alike.
pub(crate) struct Stretch {
    pub bytes: Range<u64>,
    pub kind: Use,
    /// The line of a kernel that touches the first of them, and its callers.
    pub trace: Vec<SourceLine>,
}

#[derive(Default)]
pub(crate) struct Footprint {
    /// In the order of their starts, once it has been settled.
    stretches: Vec<Stretch>,
}

impl Footprint {
    pub(super) fn of_launch(shadow: &Shadow, locations: &Locations) -> Footprint {
        let mut footprint = Footprint::default();
        let mut add = |number: u64, bytes: Bytes, kind: Use, location: LocationId| {
            let (start, trace) = (number * WORD, || locations.trace(location).collect());
            match bytes {
                0 => {}
                0b1111 => footprint.add(start..start + WORD, kind, trace),
                _ => (0..WORD)
                    .filter(|byte| bytes >> byte & 1 == 1)
                    .for_each(|byte| footprint.add(start + byte..start + byte + 1, kind, trace)),
            }
        };
        for (number, word, read) in shadow.all() {
            add(number, word.plainly_written, Use::Write, word.write.location);
            add(number, word.set & !word.plainly_written, Use::FlagWrite, word.write.location);
            read.into_iter().for_each(|read| add(number, word.read & !word.set, read.kind, read.location));
        }
        footprint
    }

    pub fn add(&mut self, bytes: Range<u64>, kind: Use, trace: impl FnOnce() -> Vec<SourceLine>) {
        match self.stretches.last_mut() {
            Some(last) if last.kind == kind && last.bytes.end == bytes.start => last.bytes.end = bytes.end,
            _ => self.stretches.push(Stretch { bytes, kind, trace: trace() }),
        }
    }

    pub fn append(&mut self, mut other: Footprint) {
        self.stretches.append(&mut other.stretches);
    }

    pub fn settle(&mut self) {
        self.stretches.sort_by_key(|stretch| stretch.bytes.start);
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// A stretch of each, both settled, such that the order of the two matters to some byte. Work that signals to
    /// other work through a flag is taken to be in order with it.
    pub fn clash<'f>(&'f self, other: &'f Footprint) -> Option<[&'f Stretch; 2]> {
        let signals = |one: Use, other: Use| {
            one == Use::FlagRead && other.writes() || one == Use::FlagWrite && other == Use::FlagWrite
        };
        let clash = self.overlap(other, |own, theirs| own.writes() || theirs.writes())?;
        self.overlap(other, |own, theirs| signals(own, theirs) || signals(theirs, own))
            .is_none()
            .then_some(clash)
    }

    fn overlap<'f>(
        &'f self,
        other: &'f Footprint,
        counts: impl Fn(Use, Use) -> bool,
    ) -> Option<[&'f Stretch; 2]> {
        let mut passed = 0;
        for own in &self.stretches {
            let is_behind = |theirs: &&Stretch| theirs.bytes.end <= own.bytes.start;
            passed += other.stretches[passed..].iter().take_while(is_behind).count();
            let near =
                other.stretches[passed..].iter().take_while(|theirs| theirs.bytes.start < own.bytes.end);
            let mut overlapping = near.filter(|theirs| !is_behind(theirs));
            if let Some(theirs) = overlapping.find(|theirs| counts(own.kind, theirs.kind)) {
                return Some([own, theirs]);
            }
        }
        None
    }
}
