//! Host pages behind device allocations.
//!
//! Addresses only ever grow, with a gap after each allocation: a stale or overrunning pointer does not
//! land in another buffer. They also start at a fixed place, so two runs of a program get the same
//! pointers and buffers that hold pointers can be compared.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Small allocations share pages of this size: a process can have only some 65,000 mappings.
const CHUNK: u64 = 2 << 20;
const SMALL: u64 = 64 << 10;
const ALIGNMENT: u64 = 256;
pub(crate) const PAGE: u64 = 4096;

/// Anonymous pages, unmapped with the last allocation in them.
pub(super) struct Pages(Range<u64>);

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the range came from `mmap`, and every region in it holds a reference to `self`.
        unsafe { libc::munmap(self.0.start as *mut _, (self.0.end - self.0.start) as usize) };
    }
}

/// A part of the address space, shared by all devices of the process.
pub(super) struct Zone {
    start: u64,
    used: AtomicU64,
}

/// What the host allocates. Kept apart so that its addresses do not depend on the device code.
pub(super) static BUFFERS: Zone = Zone { start: 0x1000_0000_0000, used: AtomicU64::new(0) };
/// Module variables and the device heap.
pub(super) static INTERNAL: Zone = Zone { start: 0x3000_0000_0000, used: AtomicU64::new(0) };

/// The address by which a program knows the device buffer in these pages. Nothing is mapped there, so host code
/// that uses it faults.
pub(super) fn hidden(address: u64) -> u64 {
    if BUFFERS.contains(address) { address + Zone::SIZE } else { address }
}

pub(crate) fn is_hidden(address: u64) -> bool {
    address.wrapping_sub(BUFFERS.start + Zone::SIZE) < Zone::SIZE
}

/// Where the byte at any address of the program's really lies.
pub(crate) fn backing(address: u64) -> *mut u8 {
    (if is_hidden(address) { address - Zone::SIZE } else { address }) as *mut u8
}

impl Zone {
    const SIZE: u64 = 0x1000_0000_0000;

    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.used.load(Ordering::Relaxed).min(Zone::SIZE)
    }

    fn map(&self, bytes: u64) -> Option<Arc<Pages>> {
        let gap = bytes.next_multiple_of(CHUNK);
        let hint = self.start + (self.used.fetch_add(2 * gap, Ordering::Relaxed) + gap) % Zone::SIZE;
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: without MAP_FIXED the address is a hint, and no existing mapping is replaced.
        let start = unsafe { libc::mmap(hint as *mut _, bytes as usize, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Arc::new(Pages(start as u64..start as u64 + bytes)))
    }
}

pub(super) struct Arena {
    zone: &'static Zone,
    /// The chunk being filled, and its first free address.
    open: Option<(Arc<Pages>, u64)>,
}

impl Arena {
    pub fn new(zone: &'static Zone) -> Arena {
        Arena { zone, open: None }
    }

    /// Zeroed memory. It stays mapped while the returned pages are held.
    pub fn take(&mut self, bytes: u64, needs_own_pages: bool) -> Option<(u64, Arc<Pages>)> {
        if bytes > SMALL {
            return self.zone.map(bytes).map(|pages| (pages.0.start, pages));
        }
        let step = if needs_own_pages { PAGE } else { 4 * ALIGNMENT };
        let with_gap = (2 * bytes).max(1).next_multiple_of(step);
        let (pages, address) =
            match self.open.take().map(|(pages, next)| (pages, next.next_multiple_of(step))) {
                Some((pages, next)) if next + with_gap <= pages.0.end => (pages, next),
                _ => self.zone.map(CHUNK).map(|pages| (pages.clone(), pages.0.start))?,
            };
        self.open = Some((pages.clone(), address + with_gap));
        Some((address, pages))
    }
}

/// What host code may do with a page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protection {
    Open,
    ReadOnly,
    Closed,
}

/// The pages must hold nothing but an allocation, and the device must open them again before it touches that.
pub(crate) fn protect(pages: &Range<u64>, protection: Protection) {
    let access = match protection {
        Protection::Open => libc::PROT_READ | libc::PROT_WRITE,
        Protection::ReadOnly => libc::PROT_READ,
        Protection::Closed => libc::PROT_NONE,
    };
    // SAFETY: no Rust value lives in an allocation's pages. A failure leaves them as they were.
    unsafe { libc::mprotect(pages.start as *mut _, (pages.end - pages.start) as usize, access) };
}

/// The host's memory, which is all that the device can hand out.
pub(super) fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let (pages, page_size) =
        unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    pages.max(0) as u64 * page_size.max(0) as u64
}
