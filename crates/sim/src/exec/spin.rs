//! Tells a wavefront that waits from one that computes, without a time limit.
//!
//! A looping wavefront is sampled at a fixed interval. If the state that steers it recurs and no memory
//! changed in between, it will repeat until somebody else writes. Brent's method finds the recurrence
//! whatever its period.

/// How far a block has come. Only comparisons between readings mean anything.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    /// Stores that may have changed memory.
    pub changes: u64,
    pub clock_readings: u64,
    /// Volatile and atomic reads.
    pub polls: u64,
    pub barriers: u64,
}

#[derive(Default)]
pub(crate) struct SpinDetector {
    mark: Option<(u64, Progress)>,
    samples_since_mark: u64,
    patience: u64,
    /// The block's progress at the start and at the end of the latest cycle.
    cycle: Option<(Progress, Progress)>,
}

impl SpinDetector {
    pub fn sample(&mut self, state: u64, now: Progress) {
        self.samples_since_mark += 1;
        match self.mark {
            Some((marked, then)) if marked == state => self.cycle = Some((then, now)),
            _ if self.samples_since_mark > self.patience => {
                self.patience = 2 * self.patience + 1;
                self.cycle = None;
            }
            _ => return,
        }
        self.mark = Some((state, now));
        self.samples_since_mark = 0;
    }

    /// Whether it is worth finding out if each store really changes memory.
    pub fn is_suspicious(&self) -> bool {
        self.cycle.is_some()
    }

    /// Whether the wavefront went round a whole cycle with memory as it is now.
    pub fn is_spinning(&self, now: Progress) -> bool {
        self.cycle.is_some_and(|(start, _)| {
            (start.changes, start.clock_readings) == (now.changes, now.clock_readings)
        })
    }

    /// Whether, besides, the cycle has no barrier in it.
    pub fn avoids_barriers(&self, now: Progress) -> bool {
        self.is_spinning(now) && self.cycle.is_some_and(|(start, end)| start.barriers == end.barriers)
    }
}
