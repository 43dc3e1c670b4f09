//! Where the time went, and how much of the work the cache spared.

use crate::cache::Usage;
use crate::process::{Event, Step, announce};
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use strum::{EnumCount, VariantArray};

thread_local! {
    /// All the time that this thread has spent in steps that have ended.
    static TIMED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Elapsed time in each step, summed over the threads. A step within another counts only for itself.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Timings([AtomicU64; Step::COUNT], Mutex<Usage>);

impl Timings {
    /// A worker also tells its parent, which so knows whom to blame for a crash or a hang.
    pub fn time<T>(&self, step: Step, work: impl FnOnce() -> T) -> T {
        let (start, nested_before) = (Instant::now(), TIMED.get());
        announce(Event::Began(step));
        let result = work();
        announce(Event::Ended(step));
        let elapsed = start.elapsed();
        let nested = TIMED.replace(nested_before + elapsed) - nested_before;
        self.0[step as usize].fetch_add(elapsed.saturating_sub(nested).as_nanos() as u64, Ordering::Relaxed);
        result
    }

    pub fn add(&self, other: &Self) {
        for (own, other) in self.0.iter().zip(&other.0) {
            own.fetch_add(other.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        self.count(other.cache_usage());
    }

    pub fn count(&self, usage: Usage) {
        *self.1.lock().unwrap_or_else(PoisonError::into_inner) += usage;
    }

    pub fn cache_usage(&self) -> Usage {
        *self.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn totals(&self) -> Vec<(&'static str, Duration)> {
        let total = |step: Step| Duration::from_nanos(self.0[step as usize].load(Ordering::Relaxed));
        Step::VARIANTS.iter().map(|&step| (step.into(), total(step))).collect()
    }
}
