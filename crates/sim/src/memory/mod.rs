//! Global memory: the table of allocations that every access is checked against.
//!
//! The address of managed and pinned memory is the host's own, so it needs no copying. That of a device buffer is not.

mod arena;
mod region;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use arena::{Arena, BUFFERS, INTERNAL};
pub(crate) use arena::{PAGE, Protection, backing, is_hidden, protect};
pub(crate) use region::Region;
pub use region::{Allocation, MemoryKind};
pub use writer::ElementType;
pub(crate) use writer::WriterId;

use crate::{Access, Config, Error, FaultKind};

/// A NaN as half, bf16, float and double, and no plausible count or index.
pub(crate) const POISON: u128 = 0x7ffb_7ffb_7ffb_7ffb_7ffb_7ffb_7ffb_7ffb;

pub(crate) fn poison(bytes: &mut [u8]) {
    let pattern = POISON.to_le_bytes();
    let (whole, rest) = bytes.as_chunks_mut();
    whole.fill(pattern);
    rest.copy_from_slice(&pattern[..rest.len()]);
}

/// A pointer into an older allocation still faults, but as an access outside any allocation.
const REMEMBERED_FREES: usize = 4096;

pub(crate) struct Memory {
    table: RwLock<Table>,
    /// Tells workers that the regions they remember may be gone.
    frees: AtomicU64,
    pub tracks_writers: bool,
    zeroes_fresh: bool,
    /// The sanitizer watches the host by the page.
    keeps_host_pages_apart: bool,
    pub capacity: u64,
}

struct Table {
    live: BTreeMap<u64, Arc<Region>>,
    freed: VecDeque<Allocation>,
    used: u64,
    buffers: Arena,
    internal: Arena,
}

impl Memory {
    pub fn new(config: &Config, tracks_writers: bool) -> Memory {
        let (buffers, internal) = (Arena::new(&BUFFERS), Arena::new(&INTERNAL));
        let table = Table { live: BTreeMap::new(), freed: VecDeque::new(), used: 0, buffers, internal };
        Memory {
            table: table.into(),
            frees: 0.into(),
            tracks_writers: tracks_writers || config.sanitizes,
            zeroes_fresh: config.zeroes_fresh_memory,
            keeps_host_pages_apart: config.sanitizes,
            capacity: arena::physical_memory(),
        }
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `allocation` an address, unless it is registered host memory, which has one. What only the
    /// device reaches starts as poison unless zeros were asked for, apart from variables.
    pub fn allocate(
        &self,
        mut allocation: Allocation,
        kernels_may_write: bool,
    ) -> Result<Arc<Region>, Error> {
        let bytes = allocation.bytes;
        let mut table = self.table_mut();
        if bytes > self.capacity.saturating_sub(table.used) {
            return Err(Error::OutOfMemory(bytes));
        }
        let arena = match allocation.kind {
            MemoryKind::Registered => None,
            MemoryKind::Heap | MemoryKind::Variable => Some(&mut table.internal),
            _ => Some(&mut table.buffers),
        };
        let mut pages = None;
        if let Some(arena) = arena {
            let needs_own_pages = self.keeps_host_pages_apart && allocation.kind.is_shared_with_host();
            let (address, taken) = arena.take(bytes, needs_own_pages).ok_or(Error::OutOfMemory(bytes))?;
            let address =
                if allocation.kind == MemoryKind::Device { arena::hidden(address) } else { address };
            (allocation.address, pages) = (address, Some(taken));
        }
        // The device does not see what host code writes to memory that it can reach.
        let is_private = matches!(allocation.kind, MemoryKind::Device | MemoryKind::Heap);
        let first = if is_private { WriterId::UNSET } else { WriterId::HOST };
        let writers = self.tracks_writers.then(|| (0..bytes).map(|_| AtomicU16::new(first.0)).collect());
        let mut region = Region { allocation, kernels_may_write, writers, _pages: pages };
        // Managed and pinned pages come cleared from the operating system, but a checked run is to notice their use.
        let kind = &region.allocation.kind;
        let is_checked = self.tracks_writers && matches!(kind, MemoryKind::Managed | MemoryKind::Pinned);
        if !self.zeroes_fresh && (is_private || is_checked) {
            region.poison();
        }
        let region = Arc::new(region);
        table.used += bytes;
        table.live.insert(region.allocation.address, region.clone());
        Ok(region)
    }

    /// Frees the allocation that starts at `address`, if `may_free` accepts it.
    pub fn free(
        &self,
        address: u64,
        by: Vec<u64>,
        may_free: impl Fn(&Allocation) -> bool,
    ) -> Result<(), Error> {
        let mut table = self.table_mut();
        let found = table.live.get(&address).filter(|region| may_free(&region.allocation));
        let allocation = found.ok_or(Error::InvalidPointer(address))?.allocation.clone();
        table.live.remove(&address);
        table.used -= allocation.bytes;
        // Unregistered memory is still the host's to use.
        if allocation.kind != MemoryKind::Registered {
            table.freed.truncate(REMEMBERED_FREES - 1);
            table.freed.push_front(Allocation { freed_by: by, ..allocation });
        }
        self.frees.fetch_add(1, Ordering::Release);
        Ok(())
    }

    pub fn free_count(&self) -> u64 {
        self.frees.load(Ordering::Acquire)
    }

    pub fn used(&self) -> u64 {
        self.table().used
    }

    pub fn regions(&self) -> Vec<Arc<Region>> {
        self.table().live.values().cloned().collect()
    }

    /// The region that holds the byte at `address`.
    pub fn region_at(&self, address: u64) -> Option<Arc<Region>> {
        let table = self.table();
        let (_, region) = table.live.range(..=address).next_back()?;
        region.allocation.contains(address, 1).then(|| region.clone())
    }

    /// Whether `address` is one that only this device hands out, live or not.
    pub fn owns(&self, address: u64) -> bool {
        BUFFERS.contains(backing(address) as u64) || INTERNAL.contains(address)
    }

    /// The region that holds all of `access`, or what is wrong with it.
    pub fn check(&self, access: Access) -> Result<Arc<Region>, Box<FaultKind>> {
        let region = self.region_at(access.address);
        region
            .filter(|r| r.allocation.contains(access.address, access.bytes))
            .ok_or_else(|| self.explain(access))
    }

    #[cold]
    fn explain(&self, access: Access) -> Box<FaultKind> {
        let table = self.table();
        if let Some(freed) = table.freed.iter().find(|freed| freed.contains(access.address, 1)) {
            return Box::new(FaultKind::UseAfterFree { access, allocation: freed.clone() });
        }
        let below = table.live.range(..=access.address).next_back();
        let above = table.live.range(access.address..).next();
        let distance = |a: &Allocation| {
            a.address.saturating_sub(access.address).max(access.address.saturating_sub(a.address + a.bytes))
        };
        let neighbours = below.into_iter().chain(above).map(|(_, region)| &region.allocation);
        let nearest = neighbours.min_by_key(|a| distance(a)).filter(|a| distance(a) <= a.bytes.max(1 << 20));
        Box::new(FaultKind::OutOfBounds { access, nearest: nearest.cloned() })
    }
}
