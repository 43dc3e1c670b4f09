//! Loads, stores and atomics, each checked against the memory that it falls in.
//!
//! Device memory is shared with native host code and among workers, so it is reached through raw
//! pointers. Every pointer here comes from [`Window::host`] after [`Window::holds`]. Blocks that race in
//! the program race here too, on plain integers.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use multiversion::multiversion;

use super::launch::{DISPATCH_PACKET, LDS_APERTURE, PRIVATE_APERTURE};
use super::registers::{HALF, Word, halves, vectorised};
use super::{Machine, Trap, lanes};
use crate::code::{Operands, Reg};
use crate::memory::{ElementType, Memory, Region, WriterId};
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
    /// Picks the entry of the [`RegionCache`].
    pub number: u8,
}

impl Site {
    #[inline(always)]
    fn flat(&self, pointer: u64) -> u64 {
        let address = pointer.wrapping_add(self.offset);
        if self.aperture == 0 { address } else { self.aperture | address & 0xffff_ffff }
    }

    pub fn address(&self, machine: &Machine, pointer: Reg, lane: usize) -> u64 {
        self.flat(machine.regs.get(pointer, lane) as u64)
    }
}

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

    fn entry(&mut self, site: &Site) -> &mut Option<Arc<Region>> {
        &mut self.entries[usize::from(site.number) % CACHED_REGIONS]
    }
}

/// A range of flat addresses and the host memory behind it. Valid until its site is resolved again.
#[derive(Clone, Copy)]
struct Window {
    start: u64,
    bytes: u64,
    base: *mut u8,
    /// Private memory gives each lane its own bytes at the same addresses.
    lane_stride: usize,
    is_global: bool,
}

impl Window {
    #[inline(always)]
    fn holds(&self, address: u64, bytes: usize) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset <= self.bytes && bytes as u64 <= self.bytes - offset
    }

    #[inline(always)]
    fn host(&self, address: u64, lane: usize) -> *mut u8 {
        self.base.wrapping_add(address.wrapping_sub(self.start) as usize + lane * self.lane_stride)
    }
}

impl Machine<'_> {
    /// The window that holds `bytes` at `address`.
    #[inline(always)]
    fn resolve(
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
                Ok(region) => return Ok(global_window(self.regions.entry(site).insert(region))),
                Err(kind) => *kind,
            }
        };
        Err(Trap::new(lane, kind))
    }

    #[inline(always)]
    fn note_read(&mut self, window: &Window, bytes: usize) {
        self.counts.global_bytes_read += if window.is_global { bytes as u64 } else { 0 };
    }

    fn note_write(&mut self, site: &Site, window: &Window, address: u64, bytes: usize, changed: bool) {
        self.block.progress.changes += u64::from(changed);
        if window.is_global {
            self.counts.global_bytes_written += bytes as u64;
            if let Some(region) = self.regions.entry(site) {
                region.set_writer(address, bytes, WriterId::new(self.launch.kernel_number, site.element));
            }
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
        let same = self.wave.spin.is_suspicious()
            && from.iter().enumerate().all(|(i, &byte)| unsafe { *host.add(i) } == byte);
        // SAFETY: the window holds the destination, and `from` is not device memory.
        unsafe { std::ptr::copy_nonoverlapping(from.as_ptr(), host, from.len()) };
        self.note_write(site, &window, address, from.len(), !same);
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
        update: Option<&dyn Fn(u128) -> Option<u128>>,
    ) -> Result<u128, Box<Trap>> {
        let window = self.resolve(site, lane, address, site.bytes, update.is_some())?;
        let host = window.host(address, lane);
        if !address.is_multiple_of(site.bytes as u64) {
            let access = Access { address, bytes: site.bytes as u64, writes: update.is_some() };
            return Err(Trap::new(lane, FaultKind::MisalignedAtomic { access }));
        }
        let mut stored = None;
        let mut step = |old: u128| {
            stored = update.and_then(|update| update(old));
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
        self.note_read(&window, site.bytes);
        if let Some(new) = stored {
            self.note_write(site, &window, address, site.bytes, new != old);
        }
        Ok(old)
    }
}

#[inline(always)]
fn global_window(region: &Region) -> Window {
    let (start, bytes) = (region.allocation.address, region.allocation.bytes);
    Window { start, bytes, base: start as *mut u8, lane_stride: 0, is_global: true }
}

/// An integer as it lies in memory, and the register word that holds it.
pub(crate) trait Stored: Copy + 'static {
    type Word: Word + From<Self>;
    fn narrow(word: Self::Word) -> Self;
}

/// A pointer as it lies in a register.
pub(crate) trait Pointer: Word + Into<u64> + std::ops::BitOr<Output = Self> {
    fn minus(self, other: Self) -> Self;
}

macro_rules! stored {
    ($($memory:ty: $word:ty),*) => {$(
        impl Stored for $memory {
            type Word = $word;
            #[inline(always)]
            fn narrow(word: $word) -> Self {
                word as $memory
            }
        }
    )*};
}
stored!(u8: u32, u16: u32, u32: u32, u64: u64);

macro_rules! pointers {
    ($($word:ty),*) => {$(
        impl Pointer for $word {
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
pointers!(u32, u64);

/// Where the 32 lanes of a half point, when all of them point into one window.
enum Pattern<P> {
    /// Neighbouring elements, from the first lane's address up.
    Consecutive,
    /// Offsets from the start of the window.
    Scattered([P; HALF]),
}

#[inline(always)]
fn pattern<P: Pointer, T>(pointers: &[P; HALF], first: u64, window: &Window) -> Option<Pattern<P>> {
    let word = |value: u64| P::truncate(value.into());
    // Lanes 0 and 31 rule out most other patterns before all lanes are looked at.
    if window.lane_stride == 0
        && pointers[HALF - 1].minus(pointers[0]) == word(((HALF - 1) * size_of::<T>()) as u64)
    {
        let mut strays = P::default();
        for (lane, pointer) in pointers.iter().enumerate() {
            strays = strays | pointer.minus(pointers[0]).minus(word((lane * size_of::<T>()) as u64));
        }
        if strays == P::default() {
            return window.holds(first, HALF * size_of::<T>()).then_some(Pattern::Consecutive);
        }
    }
    // An offset is in range if neither it nor its distance to the last valid one has the sign bit set.
    let origin = pointers[0].minus(word(first - window.start));
    let last = word(window.bytes - size_of::<T>() as u64);
    let mut offsets = [P::default(); HALF];
    let mut signs = P::default();
    for lane in 0..HALF {
        offsets[lane] = pointers[lane].minus(origin);
        signs = signs | offsets[lane] | last.minus(offsets[lane]);
    }
    (Into::<u64>::into(signs) >> (8 * size_of::<P>() - 1) == 0).then_some(Pattern::Scattered(offsets))
}

/// The lanes of a host vector, and no more than a row of most 2-D blocks.
const GROUP: usize = 8;

/// Whether, within each group, the offsets rise by `step` from lane to lane.
#[inline(always)]
fn in_groups<P: Pointer>(offsets: &[P; HALF], step: usize) -> bool {
    let expected = |lane: usize| P::truncate((lane * step) as u128);
    if offsets[1].minus(offsets[0]) != expected(1) {
        return false;
    }
    let mut strays = [P::default(); GROUP];
    for group in offsets.chunks_exact(GROUP) {
        for lane in 0..GROUP {
            strays[lane] = strays[lane] | group[lane].minus(group[0]).minus(expected(lane));
        }
    }
    strays == [P::default(); GROUP]
}

vectorised! {
    /// Loads a `T` in every active lane from the pointer in the first operand.
    pub(crate) fn load<P: Pointer, T: Stored>(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
        for half in halves(m.exec) {
            let (active, lane0) = ((m.exec >> (half * HALF)) as u32, half * HALF);
            let leader = active.trailing_zeros() as usize % HALF;
            let first = site.flat(m.regs.half::<P>(o.args[0], half)[leader].into());
            let mut window = m.resolve(site, lane0 + leader, first, size_of::<T>(), false)?;
            let whole = if active == u32::MAX { pattern::<P, T>(m.regs.half(o.args[0], half), first, &window) } else { None };
            if let Some(pattern) = whole {
                let result = m.regs.half_mut::<T::Word>(o.result, half);
                match pattern {
                    Pattern::Consecutive => {
                        // SAFETY: `pattern` found all 32 elements inside the window.
                        let values = unsafe { window.host(first, 0).cast::<[T; HALF]>().read_unaligned() };
                        for lane in 0..HALF {
                            result[lane] = values[lane].into();
                        }
                    }
                    Pattern::Scattered(offsets) if window.lane_stride == 0 && in_groups(&offsets, 0) => {
                        for (values, offsets) in result.chunks_exact_mut(GROUP).zip(offsets.chunks_exact(GROUP)) {
                            let offset: u64 = offsets[0].into();
                            // SAFETY: `pattern` found every offset inside the window.
                            values.fill(unsafe { window.base.add(offset as usize).cast::<T>().read_unaligned() }.into());
                        }
                    }
                    Pattern::Scattered(offsets) if window.lane_stride == 0 && in_groups(&offsets, size_of::<T>()) => {
                        for (values, offsets) in result.chunks_exact_mut(GROUP).zip(offsets.chunks_exact(GROUP)) {
                            let offset: u64 = offsets[0].into();
                            // SAFETY: these are the group's eight offsets, all inside the window.
                            let group = unsafe { window.base.add(offset as usize).cast::<[T; GROUP]>().read_unaligned() };
                            for lane in 0..GROUP {
                                values[lane] = group[lane].into();
                            }
                        }
                    }
                    Pattern::Scattered(offsets) => {
                        let mut base = window.host(window.start, lane0);
                        for lane in 0..HALF {
                            let offset: u64 = offsets[lane].into();
                            // SAFETY: `pattern` found every offset inside the window.
                            result[lane] = unsafe { base.add(offset as usize).cast::<T>().read_unaligned() }.into();
                            base = base.wrapping_add(window.lane_stride);
                        }
                    }
                }
                m.note_read(&window, HALF * size_of::<T>());
                continue;
            }
            for lane in lanes(active.into()) {
                let address = site.flat(m.regs.half::<P>(o.args[0], half)[lane % HALF].into());
                if !window.holds(address, size_of::<T>()) {
                    window = m.resolve(site, lane0 + lane, address, size_of::<T>(), false)?;
                }
                // SAFETY: the window holds the element.
                let value = unsafe { window.host(address, lane0 + lane).cast::<T>().read_unaligned() };
                m.regs.half_mut::<T::Word>(o.result, half)[lane % HALF] = value.into();
                m.note_read(&window, size_of::<T>());
            }
        }
        Ok(())
    }

    /// Stores the second operand through the first. Where lanes collide, the highest wins.
    pub(crate) fn store<P: Pointer, T: Stored>(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
        if m.wave.spin.is_suspicious() {
            return store_bytes(m, o, site);
        }
        for half in halves(m.exec) {
            let (active, lane0) = ((m.exec >> (half * HALF)) as u32, half * HALF);
            let leader = active.trailing_zeros() as usize % HALF;
            let first = site.flat(m.regs.half::<P>(o.args[0], half)[leader].into());
            let mut window = m.resolve(site, lane0 + leader, first, size_of::<T>(), true)?;
            let whole = if active == u32::MAX { pattern::<P, T>(m.regs.half(o.args[0], half), first, &window) } else { None };
            let values = m.regs.half::<T::Word>(o.args[1], half);
            match whole {
                Some(Pattern::Consecutive) => {
                    let mut narrowed = [T::narrow(values[0]); HALF];
                    for lane in 0..HALF {
                        narrowed[lane] = T::narrow(values[lane]);
                    }
                    // SAFETY: `pattern` found all 32 elements inside the window.
                    unsafe { window.host(first, 0).cast::<[T; HALF]>().write_unaligned(narrowed) };
                    m.note_write(site, &window, first, HALF * size_of::<T>(), true);
                }
                Some(Pattern::Scattered(offsets)) if !(window.is_global && m.launch.memory.tracks_writers) => {
                    let mut base = window.host(window.start, lane0);
                    for lane in 0..HALF {
                        let offset: u64 = offsets[lane].into();
                        // SAFETY: `pattern` found every offset inside the window.
                        unsafe { base.add(offset as usize).cast::<T>().write_unaligned(T::narrow(values[lane])) };
                        base = base.wrapping_add(window.lane_stride);
                    }
                    m.note_write(site, &window, first, HALF * size_of::<T>(), true);
                }
                _ => {
                    for lane in lanes(active.into()) {
                        let address = site.flat(m.regs.half::<P>(o.args[0], half)[lane % HALF].into());
                        if !window.holds(address, size_of::<T>()) {
                            window = m.resolve(site, lane0 + lane, address, size_of::<T>(), true)?;
                        }
                        let value = T::narrow(m.regs.half::<T::Word>(o.args[1], half)[lane % HALF]);
                        // SAFETY: the window holds the element.
                        unsafe { window.host(address, lane0 + lane).cast::<T>().write_unaligned(value) };
                        m.note_write(site, &window, address, size_of::<T>(), true);
                    }
                }
            }
        }
        Ok(())
    }
}

/// [`load`] for any size up to 16 bytes.
pub(crate) fn load_bytes(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    for lane in lanes(m.exec) {
        let mut value = [0; 16];
        m.read_bytes(site, lane, site.address(m, o.args[0], lane), &mut value[..site.bytes])?;
        m.regs.set(o.result, lane, u128::from_le_bytes(value));
    }
    Ok(())
}

/// [`store`] for any size up to 16 bytes.
pub(crate) fn store_bytes(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    for lane in lanes(m.exec) {
        let value = m.regs.get(o.args[1], lane).to_le_bytes();
        m.write_bytes(site, lane, site.address(m, o.args[0], lane), &value[..site.bytes])?;
    }
    Ok(())
}

/// A volatile or atomic load: another worker's store is seen whole or not at all, if it is aligned.
pub(crate) fn load_whole(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    if !is_aligned(m, o, site) {
        return load_bytes(m, o, site);
    }
    for lane in lanes(m.exec) {
        let value = m.atomic(site, lane, site.address(m, o.args[0], lane), None)?;
        m.regs.set(o.result, lane, value);
    }
    Ok(())
}

/// The store to go with [`load_whole`].
pub(crate) fn store_whole(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    if !is_aligned(m, o, site) {
        return store_bytes(m, o, site);
    }
    let bytes_read = m.counts.global_bytes_read;
    for lane in lanes(m.exec) {
        let value = m.regs.get(o.args[1], lane);
        m.atomic(site, lane, site.address(m, o.args[0], lane), Some(&|_| Some(value)))?;
    }
    m.counts.global_bytes_read = bytes_read;
    Ok(())
}

fn is_aligned(m: &Machine, o: &Operands, site: &Site) -> bool {
    lanes(m.exec).all(|lane| site.address(m, o.args[0], lane).is_multiple_of(site.bytes as u64))
}
