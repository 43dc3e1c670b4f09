//! Advice about managed memory. That memory is in one place, which both sides reach, so the advice is only kept to be read back.

use std::ffi::c_int;
use std::ops::Range;

use super::ffi::{Out, hip_api};
use super::{Runtime, Status};

const PAGE: u64 = 4096;
const HOST: c_int = -1;
const NO_DEVICE: c_int = -2;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    ReadMostly,
    PreferredLocation,
    AccessedBy(c_int),
    LastPrefetch,
}

/// The device that was named for some pages, or `NO_DEVICE` where that was withdrawn.
struct Hint {
    subject: Subject,
    pages: Range<u64>,
    device: c_int,
}

/// A later hint overrides an earlier one.
#[derive(Default)]
pub(super) struct Advice(Vec<Hint>);

impl Advice {
    fn add(&mut self, subject: Subject, pages: Range<u64>, device: c_int) {
        self.0.retain(|old| {
            old.subject != subject || old.pages.start < pages.start || old.pages.end > pages.end
        });
        self.0.push(Hint { subject, pages, device });
    }

    pub fn forget(&mut self, address: u64, bytes: u64) {
        self.0.retain(|hint| !pages_of(address, bytes).contains(&hint.pages.start));
    }

    /// The device that all the pages agree on.
    fn common(&self, subject: Subject, pages: Range<u64>) -> c_int {
        let latest = |page| self.0.iter().rfind(|hint| hint.subject == subject && hint.pages.contains(&page));
        let devices = pages.map(|page| latest(page).map_or(NO_DEVICE, |hint| hint.device));
        devices.reduce(|a, b| if a == b { a } else { NO_DEVICE }).unwrap_or(NO_DEVICE)
    }
}

fn pages_of(address: u64, bytes: u64) -> Range<u64> {
    address / PAGE..(address + bytes).div_ceil(PAGE)
}

impl Runtime {
    fn pages(&self, address: u64, bytes: u64) -> Result<Range<u64>, Status> {
        let is_inside = self.allocation_at(address)?.contains(address, bytes);
        is_inside.then(|| pages_of(address, bytes)).ok_or(Status::InvalidValue)
    }
}

hip_api! {
    fn hipMemPrefetchAsync(runtime, address: u64, bytes: u64, device: c_int) {
        let pages = runtime.pages(address, bytes)?;
        runtime.advice.add(Subject::LastPrefetch, pages, device);
        Ok(())
    }

    // In `hipMemoryAdvise`, each odd number sets what the next one withdraws.
    fn hipMemAdvise(runtime, address: u64, bytes: u64, advice: c_int, device: c_int) {
        let pages = runtime.pages(address, bytes)?;
        let (subject, device) = match advice {
            1 | 2 => (Subject::ReadMostly, HOST),
            3 | 4 => (Subject::PreferredLocation, device),
            5 | 6 => (Subject::AccessedBy(device), device),
            _ => return Ok(()),
        };
        runtime.advice.add(subject, pages, if advice % 2 == 1 { device } else { NO_DEVICE });
        Ok(())
    }

    fn hipMemRangeGetAttribute(runtime, out: Out<c_int>, room: usize, attribute: c_int, address: u64, bytes: u64) {
        let pages = runtime.pages(address, bytes)?;
        let common = |subject| runtime.advice.common(subject, pages.clone());
        match (attribute, room) {
            (1, 4) => out.set((common(Subject::ReadMostly) != NO_DEVICE).into()),
            (2, 4) => out.set(common(Subject::PreferredLocation)),
            (3, 4..) => {
                let candidates = (0..runtime.device_count() as c_int).chain([HOST]);
                let mut users = candidates.filter(|&device| common(Subject::AccessedBy(device)) == device);
                (0..room / 4).try_for_each(|index| out.part(4 * index).set(users.next().unwrap_or(NO_DEVICE)))
            }
            (4, 4) => out.set(common(Subject::LastPrefetch)),
            _ => Err(Status::InvalidValue),
        }
    }
}
