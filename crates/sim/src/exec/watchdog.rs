//! Speaks up about a block that does not end. A loop that keeps changing memory cannot be told from a long
//! computation, so the block goes on running.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::{Fault, FaultKind};

const FIRST_REPORT_SECONDS: u64 = 10;

pub(crate) struct Watchdog {
    report: Box<dyn Fn(Fault) + Send + Sync>,
    /// It doubles with each report, so that a slow program gets few.
    seconds: AtomicU64,
}

impl Watchdog {
    pub fn new(report: impl Fn(Fault) + Send + Sync + 'static) -> Watchdog {
        Watchdog { report: Box::new(report), seconds: FIRST_REPORT_SECONDS.into() }
    }

    /// `locate` says where the block that started at `started` is now.
    pub(super) fn check(&self, started: Instant, locate: impl FnOnce(FaultKind) -> Option<Box<Fault>>) {
        let seconds = self.seconds.load(Relaxed);
        if started.elapsed().as_secs() >= seconds
            && self.seconds.compare_exchange(seconds, 2 * seconds, Relaxed, Relaxed).is_ok()
            && let Some(fault) = locate(FaultKind::StillRunning { seconds })
        {
            (self.report)(*fault);
        }
    }
}
