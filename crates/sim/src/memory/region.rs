//! One allocation: what it is, its bytes, and who last wrote them.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::arena::Pages;
use super::{WriterId, backing, poison};

/// How memory came to be reachable from kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MemoryKind {
    /// `hipMalloc` and its relatives.
    Device,
    /// `hipMallocManaged`, or a `__managed__` variable.
    Managed,
    /// `hipHostMalloc`.
    Pinned,
    /// `hipHostRegister`.
    Registered,
    /// `malloc` or `new` in a kernel.
    Heap,
    /// A `__device__` or `__constant__` variable, or a literal.
    Variable,
}

impl MemoryKind {
    /// Whether host code may touch it too.
    pub(crate) fn is_shared_with_host(&self) -> bool {
        matches!(self, Self::Managed | Self::Pinned | Self::Registered)
    }
}

/// A range of memory that kernels may touch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allocation {
    /// The first byte.
    pub address: u64,
    /// The size that was asked for.
    pub bytes: u64,
    /// Where it came from.
    pub kind: MemoryKind,
    /// The number of the device that was current when the host allocated it.
    pub device: u32,
    /// A variable's name.
    pub name: Option<String>,
    /// The host calls that made it, innermost first, as offsets into the hosted program.
    pub allocated_by: Vec<u64>,
    /// The same for the call that freed it.
    pub freed_by: Vec<u64>,
}

impl Allocation {
    pub(crate) fn new(kind: MemoryKind, bytes: u64) -> Allocation {
        Allocation {
            address: 0,
            bytes,
            kind,
            device: 0,
            name: None,
            allocated_by: Vec::new(),
            freed_by: Vec::new(),
        }
    }

    /// `devices` has one bit for each.
    pub(crate) fn is_reachable_from(&self, devices: u64) -> bool {
        self.kind != MemoryKind::Device || devices >> self.device & 1 == 1
    }

    pub(crate) fn contains(&self, address: u64, bytes: u64) -> bool {
        address
            .checked_sub(self.address)
            .is_some_and(|offset| offset <= self.bytes && bytes <= self.bytes - offset)
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            MemoryKind::Device => "device buffer",
            MemoryKind::Managed => "managed buffer",
            MemoryKind::Pinned => "pinned buffer",
            MemoryKind::Registered => "registered host buffer",
            MemoryKind::Heap => "device heap block",
            MemoryKind::Variable => "device variable",
        };
        match &self.name {
            Some(name) => write!(f, "the {}-byte {kind} `{}`", self.bytes, waveport_ir::demangled(name)),
            None => write!(f, "the {}-byte {kind} at {:#x}", self.bytes, self.address),
        }
    }
}

/// Holding a region keeps its bytes mapped.
pub(crate) struct Region {
    pub allocation: Allocation,
    pub kernels_may_write: bool,
    /// One entry per byte, if the device keeps track.
    pub(super) writers: Option<Box<[AtomicU16]>>,
    /// `None` for registered memory, which the host keeps alive.
    pub(super) _pages: Option<Arc<Pages>>,
}

impl Region {
    /// Panics if the range is not inside the region: callers have checked it.
    fn offsets(&self, address: u64, bytes: usize) -> Range<usize> {
        assert!(self.allocation.contains(address, bytes as u64));
        let start = (address - self.allocation.address) as usize;
        start..start + bytes
    }

    pub fn read(&self, address: u64, into: &mut [u8]) {
        self.offsets(address, into.len());
        // SAFETY: the source is inside this region, which is mapped.
        unsafe { std::ptr::copy(backing(address), into.as_mut_ptr(), into.len()) }
    }

    pub fn write(&self, address: u64, from: &[u8]) {
        self.offsets(address, from.len());
        // SAFETY: the destination is inside this region, which is mapped.
        unsafe { std::ptr::copy(from.as_ptr(), backing(address), from.len()) }
    }

    /// Taking `&mut self` shows that nobody else has been given the address yet.
    pub(super) fn poison(&mut self) {
        let Allocation { address, bytes, .. } = self.allocation;
        // SAFETY: the region is mapped and not yet shared.
        poison(unsafe { std::slice::from_raw_parts_mut(backing(address), bytes as usize) });
    }

    pub fn set_writer(&self, address: u64, bytes: usize, writer: WriterId) {
        if let Some(writers) = &self.writers {
            writers[self.offsets(address, bytes)].iter().for_each(|entry| entry.store(writer.0, Relaxed));
        }
    }

    /// Whether the device keeps track, and nothing has written any of these bytes.
    pub fn is_unset(&self, address: u64, bytes: usize) -> bool {
        let is_unset = |entry: &AtomicU16| entry.load(Relaxed) == WriterId::UNSET.0;
        self.writers
            .as_ref()
            .is_some_and(|writers| writers[self.offsets(address, bytes)].iter().all(is_unset))
    }

    /// The writers of a range, as runs of equal ones. Empty if the device does not keep track.
    pub fn writers(&self, address: u64, bytes: usize) -> Vec<(usize, WriterId)> {
        let Some(writers) = &self.writers else { return Vec::new() };
        let runs = writers[self.offsets(address, bytes)].chunk_by(|a, b| a.load(Relaxed) == b.load(Relaxed));
        runs.map(|run| (run.len(), WriterId(run[0].load(Relaxed)))).collect()
    }
}
