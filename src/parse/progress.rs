//! Tells the parent that a reading makes progress, so that it can stop one that does not.

use crate::process::{Event, TICK, announce};
use std::sync::mpsc::{self, RecvTimeoutError};
use waveport_clang::Progress;

/// A worker has one reading under way at a time.
pub static PROGRESS: Progress = Progress::none();

pub fn watching<T>(read: impl FnOnce() -> T) -> T {
    let (reading, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // Without this thread, the limit for a whole reading still holds.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            let mut last = None;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let now = PROGRESS.of_expansion();
                if now.is_none() || now != last {
                    announce(Event::ReadOn);
                }
                last = now;
            }
            announce(Event::StoppedReading);
        });
        let _reading = reading;
        read()
    })
}
