//! Finds the memory that an access falls in, or faults.
//!
//! Device memory is shared with native host code and among workers, so it is reached through raw
//! pointers. Every one of them is into a [`Window`] that holds the access. Blocks that race in
//! the program race here too, on plain integers.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use super::launch::{DISPATCH_PACKET, LDS_APERTURE, PRIVATE_APERTURE};
use super::sanitizer::{Use, Visit};
use super::sums::ExactSums;
use super::{Machine, Trap};
use crate::code::{Operands, Reg};
use crate::memory::{ElementType, Memory, Region, WriterId, backing};
use crate::{Access, FaultKind};

/// How the pointers of one instruction become flat addresses.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// The aperture of a 32-bit pointer; 0 for a 64-bit one.
    pub aperture: u64,
    /// Added to the pointer, wrapping at its width.
    pub offset: u64,
    pub bytes: usize,
    pub element: ElementType,
    /// Whether what it stores depends on what was there.
    pub is_update: bool,
    /// Picks the entry of the [`RegionCache`].
    pub number: u8,
}

impl Site {
    #[inline(always)]
    pub(super) fn flat(&self, pointer: u64) -> u64 {
        let address = pointer.wrapping_add(self.offset);
        if self.aperture == 0 { address } else { self.aperture | address & 0xffff_ffff }
    }

    #[inline]
    pub fn address(&self, machine: &Machine, pointer: Reg, lane: usize) -> u64 {
        self.flat(machine.regs.get(pointer, lane) as u64)
    }
}

/// What an atomic operation stores in place of the old value, if anything.
pub(crate) type Update<'u> = dyn Fn(u128, &mut ExactSums) -> Option<u128> + 'u;

const CACHED_REGIONS: usize = 64;

/// The region that each instruction touched last, which is nearly always the one it touches next.
pub(crate) struct RegionCache {
    entries: [Option<Arc<Region>>; CACHED_REGIONS],
    frees_seen: u64,
}

impl Default for RegionCache {
    fn default() -> Self {
        RegionCache { entries: [const { None }; CACHED_REGIONS], frees_seen: 0 }
    }
}

impl RegionCache {
    pub fn forget_freed(&mut self, memory: &Memory) {
        let frees_seen = memory.free_count();
        if frees_seen != self.frees_seen {
            *self = RegionCache { frees_seen, ..RegionCache::default() };
        }
    }

    /// The region that a site has touched last.
    pub fn last(&self, site: &Site) -> Option<&Region> {
        self.entries[usize::from(site.number) % CACHED_REGIONS].as_deref()
    }

    fn entry(&mut self, site: &Site) -> &mut Option<Arc<Region>> {
        &mut self.entries[usize::from(site.number) % CACHED_REGIONS]
    }
}

/// A range of flat addresses and the host memory behind it. Valid until its site is resolved again.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub start: u64,
    pub bytes: u64,
    pub base: *mut u8,
    /// Private memory gives each lane its own bytes at the same addresses.
    pub lane_stride: usize,
    is_global: bool,
}

impl Window {
    #[inline(always)]
    fn holds(&self, address: u64, bytes: usize) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset <= self.bytes && bytes as u64 <= self.bytes - offset
    }

    #[inline(always)]
    pub fn at(&self, offset: usize, lane: usize) -> *mut u8 {
        self.base.wrapping_add(offset + lane * self.lane_stride)
    }

    fn host(&self, address: u64, lane: usize) -> *mut u8 {
        self.at((address - self.start) as usize, lane)
    }
}

impl Machine<'_> {
    /// The window that holds `bytes` at `address`.
    #[inline(always)]
    pub(super) fn resolve(
        &mut self,
        site: &Site,
        lane: usize,
        address: u64,
        bytes: usize,
        writes: bool,
    ) -> Result<Window, Box<Trap>> {
        let local = |start, memory: *mut u8, size: usize, lane_stride| Window {
            start,
            bytes: size as u64,
            base: memory,
            lane_stride,
            is_global: false,
        };
        let window = match address & !0xffff_ffff {
            LDS_APERTURE => Some(local(LDS_APERTURE, self.block.lds.as_mut_ptr(), self.block.lds.len(), 0)),
            PRIVATE_APERTURE => {
                let stack = &mut self.wave.stack;
                Some(local(PRIVATE_APERTURE, stack.bytes.as_mut_ptr(), stack.top, stack.stride))
            }
            DISPATCH_PACKET if !writes => {
                let constants = &self.launch.constants;
                Some(local(DISPATCH_PACKET, constants.as_ptr().cast_mut(), constants.len(), 0))
            }
            _ => self
                .regions
                .entry(site)
                .as_deref()
                .filter(|r| r.kernels_may_write || !writes)
                .map(global_window),
        };
        match window {
            Some(window) if window.holds(address, bytes) => Ok(window),
            _ => self.look_up(site, lane, Access { address, bytes: bytes as u64, writes }),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, site: &Site, lane: usize, access: Access) -> Result<Window, Box<Trap>> {
        // A negative index borrows from the aperture's upper half.
        let near = |aperture: u64| access.address.abs_diff(aperture) <= u64::from(u32::MAX);
        let kind = if near(LDS_APERTURE) {
            FaultKind::OutsideLds { access, size: self.block.lds.len() as u64 }
        } else if near(PRIVATE_APERTURE) {
            FaultKind::OutsideStack { access, size: self.wave.stack.top as u64 }
        } else {
            match self.launch.memory.check(access) {
                Ok(region) if access.writes && !region.kernels_may_write => {
                    FaultKind::ReadOnly { access, allocation: region.allocation.clone() }
                }
                Ok(region) if !region.allocation.is_reachable_from(self.launch.reachable_devices) => {
                    FaultKind::OtherDevice { access, allocation: region.allocation.clone() }
                }
                Ok(region) => return Ok(global_window(self.regions.entry(site).insert(region))),
                Err(kind) => *kind,
            }
        };
        Err(Trap::new(lane, kind))
    }

    #[inline(always)]
    pub(super) fn note_read(&mut self, window: &Window, bytes: usize) {
        self.counts.global_bytes_read += if window.is_global { bytes as u64 } else { 0 };
    }

    #[inline(always)]
    pub(super) fn note_write(&mut self, window: &Window, bytes: usize, changed: bool) {
        self.block.progress.changes += u64::from(changed);
        self.counts.global_bytes_written += if window.is_global { bytes as u64 } else { 0 };
    }

    pub(super) fn note_writer(&mut self, site: &Site, window: &Window, address: u64, bytes: usize) {
        if let Some(region) = self.regions.entry(site).as_ref().filter(|_| window.is_global) {
            region.set_writer(address, bytes, WriterId::new(self.launch.kernel_number, site.element));
        }
    }

    /// Shows an access to the sanitizer, unless it is to memory that never changes.
    #[inline]
    fn note_visit(&mut self, site: &Site, window: &Window, visit: Visit) {
        let Some(sanitizer) = &mut self.sanitizer else { return };
        let region =
            self.regions.entry(site).as_ref().filter(|region| window.is_global && region.kernels_may_write);
        if region.is_some() || window.start == LDS_APERTURE {
            if region.is_some() && visit.kind.writes() {
                sanitizer.buffers.note_store(window.start);
            }
            let is_fresh = region.is_some_and(|region| region.is_unset(visit.address, visit.bytes));
            self.watch(Visit { is_fresh, ..visit });
        } else if window.start == PRIVATE_APERTURE {
            self.watch_local(visit);
        }
    }

    /// Makes a load for the whole warp, and shows it to the sanitizer.
    pub fn load_watched(
        &mut self,
        site: &Site,
        operands: &Operands,
        load: fn(&mut Machine, &Operands, &Site) -> Result<(), Box<Trap>>,
    ) -> Result<(), Box<Trap>> {
        let read = self.warp_read(site, operands.args[0]);
        load(self, operands, site)?;
        let Some(read) = self.watch_quietly(site, read, operands.result) else { return Ok(()) };
        for (lane, address) in read.accesses() {
            let window = self.resolve(site, lane, address, site.bytes, false)?;
            self.note_visit(site, &window, Visit { lane, address, bytes: site.bytes, ..Visit::default() });
        }
        Ok(())
    }

    /// Reports it if a lane reads global memory that nothing has set.
    pub fn check_is_set(&mut self, site: &Site, pointer: Reg, lane: usize) -> Result<(), Box<Trap>> {
        let address = site.address(self, pointer, lane);
        let is_global =
            self.resolve(site, lane, address, site.bytes, false).is_ok_and(|window| window.is_global);
        match self.regions.entry(site) {
            Some(region) if is_global && region.is_unset(address, site.bytes) => {
                let access = Access { address, bytes: site.bytes as u64, writes: false };
                Err(Trap::new(lane, FaultKind::UnsetRead { access, allocation: region.allocation.clone() }))
            }
            _ => Ok(()),
        }
    }

    pub fn read_bytes(
        &mut self,
        site: &Site,
        lane: usize,
        address: u64,
        into: &mut [u8],
    ) -> Result<(), Box<Trap>> {
        let window = self.resolve(site, lane, address, into.len(), false)?;
        // SAFETY: the window holds the source.
        unsafe { std::ptr::copy_nonoverlapping(window.host(address, lane), into.as_mut_ptr(), into.len()) };
        self.note_visit(site, &window, Visit { lane, address, bytes: into.len(), ..Visit::default() });
        self.note_read(&window, into.len());
        Ok(())
    }

    pub fn write_bytes(
        &mut self,
        site: &Site,
        lane: usize,
        address: u64,
        from: &[u8],
    ) -> Result<(), Box<Trap>> {
        let window = self.resolve(site, lane, address, from.len(), true)?;
        let host = window.host(address, lane);
        // SAFETY: the window holds the destination.
        let same = (self.wave.spin.is_suspicious() || self.sanitizer.is_some())
            && from.iter().enumerate().all(|(i, &byte)| unsafe { *host.add(i) } == byte);
        // SAFETY: the window holds the destination, and `from` is not device memory.
        unsafe { std::ptr::copy_nonoverlapping(from.as_ptr(), host, from.len()) };
        let (bytes, kind) = (from.len(), Use::Write);
        self.note_visit(
            site,
            &window,
            Visit { lane, address, bytes, kind, changes_nothing: same, ..Visit::default() },
        );
        self.note_write(&window, from.len(), !same);
        self.note_writer(site, &window, address, from.len());
        Ok(())
    }

    /// Faults unless `bytes` at `address` are accessible.
    pub fn probe(
        &mut self,
        site: &Site,
        lane: usize,
        address: u64,
        bytes: usize,
        writes: bool,
    ) -> Result<(), Box<Trap>> {
        self.resolve(site, lane, address, bytes, writes).map(drop)
    }

    /// Atomically replaces the value at `address` with what `update` makes of it, and returns the old one.
    /// With no `update` it is an atomic load.
    pub fn atomic(
        &mut self,
        site: &Site,
        lane: usize,
        address: u64,
        update: Option<&Update>,
    ) -> Result<u128, Box<Trap>> {
        let window = self.resolve(site, lane, address, site.bytes, update.is_some())?;
        let host = window.host(address, lane);
        if !address.is_multiple_of(site.bytes as u64) {
            let access = Access { address, bytes: site.bytes as u64, writes: update.is_some() };
            return Err(Trap::new(lane, FaultKind::MisalignedAtomic { access }));
        }
        let mut stored = None;
        let mut step = |old: u128| {
            stored = update.and_then(|update| update(old, self.sums));
            stored
        };
        macro_rules! shared {
            ($atomic:ty, $int:ty) => {{
                // SAFETY: the window holds the value, and a global address is the host's, so it is aligned.
                let cell = unsafe { <$atomic>::from_ptr(host.cast()) };
                let (Ok(old) | Err(old)) =
                    cell.fetch_update(SeqCst, SeqCst, |old| step(old.into()).map(|new| new as $int));
                old.into()
            }};
        }
        let old: u128 = match (window.is_global, site.bytes) {
            (true, 1) => shared!(AtomicU8, u8),
            (true, 2) => shared!(AtomicU16, u16),
            (true, 4) => shared!(AtomicU32, u32),
            (true, 8) => shared!(AtomicU64, u64),
            (is_global, bytes) => {
                // LDS and private memory belong to this worker. Wider global values take a lock.
                static WIDE: std::sync::Mutex<()> = std::sync::Mutex::new(());
                let _guard = is_global.then(|| WIDE.lock());
                let mut value = [0; 16];
                let bytes = bytes.min(value.len());
                // SAFETY: the window holds the value.
                unsafe { std::ptr::copy_nonoverlapping(host, value.as_mut_ptr(), bytes) };
                if let Some(new) = step(u128::from_le_bytes(value)) {
                    // SAFETY: the window holds the value, and was resolved for writing as there is an update.
                    unsafe { std::ptr::copy_nonoverlapping(new.to_le_bytes().as_ptr(), host, bytes) };
                }
                u128::from_le_bytes(value)
            }
        };
        let (bytes, kind) = (site.bytes, if stored.is_some() { Use::FlagWrite } else { Use::FlagRead });
        self.note_visit(
            site,
            &window,
            Visit { lane, address, bytes, kind, is_update: site.is_update, ..Visit::default() },
        );
        self.note_read(&window, site.bytes);
        if let Some(new) = stored {
            self.note_write(&window, site.bytes, new != old);
            self.note_writer(site, &window, address, site.bytes);
        }
        Ok(old)
    }
}

#[inline(always)]
fn global_window(region: &Region) -> Window {
    let (start, bytes) = (region.allocation.address, region.allocation.bytes);
    Window { start, bytes, base: backing(start), lane_stride: 0, is_global: true }
}
