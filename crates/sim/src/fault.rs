//! What stops a program, and where it happened.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Dim3;
use crate::memory::Allocation;

/// A place in the source that the device code was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// The file as the compiler saw it.
    pub file: PathBuf,
    /// From 1; 0 where the optimiser merged several lines.
    pub line: u32,
    /// From 1; 0 if unknown.
    pub column: u32,
}

/// An error in a running kernel.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{kind} (kernel `{kernel}`, block {block}, thread {thread})")]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The kernel's demangled name.
    pub kernel: String,
    /// `blockIdx`.
    pub block: Dim3,
    /// `threadIdx`.
    pub thread: Dim3,
    /// The line, then its callers. Empty if the code has no line tables.
    pub trace: Vec<SourceLine>,
}

/// A read or write of memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Access {
    /// The first byte.
    pub address: u64,
    /// How many bytes.
    pub bytes: u64,
    /// Whether it changes memory.
    pub writes: bool,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.writes { "write" } else { "read" };
        write!(f, "{verb} of {} byte{}", self.bytes, if self.bytes == 1 { "" } else { "s" })
    }
}

/// The kinds of [`Fault`].
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum FaultKind {
    #[error("{access} outside any allocation: {}", whereabouts(access, nearest.as_ref()))]
    OutOfBounds { access: Access, nearest: Option<Allocation> },
    #[error("use after free: {access} at offset {} of {allocation}", access.address - allocation.address)]
    UseAfterFree { access: Access, allocation: Allocation },
    #[error("{access} to {allocation}, which kernels can only read")]
    ReadOnly { access: Access, allocation: Allocation },
    #[error("{access} in {allocation}, which is on device {}, and peer access to that is not enabled",
        allocation.device)]
    OtherDevice { access: Access, allocation: Allocation },
    #[error("{access} outside LDS: offset {} of the block's {size} bytes of shared memory",
        access.address as i32)]
    OutsideLds { access: Access, size: u64 },
    #[error("{access} outside the thread's local variables: offset {} of {size} bytes",
        access.address as i32)]
    OutsideStack { access: Access, size: u64 },
    #[error("host code touches device memory: {}", allocation.as_ref().map_or(format!("address {address:#x}"),
        |allocation| format!("offset {} of {allocation}", address - allocation.address)))]
    HostAccess { address: u64, allocation: Option<Allocation> },
    #[error("misaligned atomic {access} at address {:#x}", access.address)]
    MisalignedAtomic { access: Access },
    #[error("`free` of address {address:#x}, which is not a live result of `malloc`")]
    InvalidFree { address: u64 },
    #[error("call through {address:#x}, which is no device function of this type")]
    InvalidCall { address: u64 },
    #[error("stack overflow")]
    StackOverflow,
    #[error("assertion `{condition}` failed")]
    Assertion { condition: String },
    #[error("the kernel trapped")]
    Trap,
    #[error("the kernel reached code that the compiler took to be unreachable")]
    Unreachable,
    #[error("{what} is not implemented by the CPU device")]
    Unimplemented { what: String },
    #[error("this wavefront spins for ever: nothing that can still run changes the memory it waits on{}",
        if *holds_back_lanes { ", and its other lanes cannot go on until the loop ends" } else { "" })]
    Spin { holds_back_lanes: bool },
    /// It is only reported, and stops nothing.
    #[error("a block has been running for {seconds} seconds, and may never end")]
    StillRunning { seconds: u64 },
    /// It is only reported, and stops nothing.
    #[error("{access} that nothing has set, at offset {} of {allocation}", access.address - allocation.address)]
    UnsetRead { access: Access, allocation: Allocation },
    /// This and the next two are the sanitizer's, and stop nothing.
    #[error("data race: {access} at {spot}, which another thread {} with nothing to order the two",
        if rival.writes { "writes" } else { "reads" })]
    Race { access: Access, spot: Spot, rival: Box<Rival> },
    #[error("{access} outside a shared array, at {spot}")]
    Overrun { access: Access, spot: Spot },
    #[error("a value that nothing has set {sink}: it was read at {spot}")]
    UnsetUse { sink: Sink, spot: Spot, read_at: Vec<SourceLine> },
    #[error("this kernel seems never to end: the program has reached its limit of instructions")]
    TooManyInstructions,
    #[error("this barrier cannot complete: thread {thread} of block {block} {reason}")]
    BarrierCannotComplete { block: Dim3, thread: Dim3, reason: Absence, trace: Vec<SourceLine> },
    #[error("the grid synchronises, but the launch is not cooperative")]
    NotCooperative,
    #[error(
        "a matrix instruction runs without some lanes of its wavefront, but would read and overwrite their registers"
    )]
    MatrixWithoutAllLanes,
    #[error("the two halves of the wavefront give a matrix instruction different operands")]
    MatrixHalvesDiffer,
}

/// A byte of memory, by what it is a part of.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Spot {
    #[error("offset {offset} of {allocation}")]
    Global { allocation: Allocation, offset: u64 },
    /// The byte may be outside the variable, which is then the nearest.
    #[error("offset {offset} of the {bytes}-byte shared variable `{name}`")]
    Shared { name: String, bytes: u64, offset: i64 },
}

/// The earlier access of a race.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Rival {
    pub block: Dim3,
    pub thread: Dim3,
    pub writes: bool,
    pub trace: Vec<SourceLine>,
}

/// Where an unset value starts to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Sink {
    /// It is stored to global memory, or an atomic operation builds on it.
    #[error("reaches a result")]
    Result,
    /// A branch depends on it.
    #[error("decides a branch")]
    Branch,
}

/// Why a thread never takes part in a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Absence {
    /// It is in a loop that never ends.
    #[error("spins for ever")]
    Spins,
    /// A wavefront arrives at a barrier as a whole, whichever of its lanes are active.
    #[error("is in the same wavefront but took another branch, and waits at a later barrier")]
    Diverged,
    /// Its block ended before a barrier of the whole grid.
    #[error("has exited")]
    Exited,
}

impl FaultKind {
    /// The allocation that the fault concerns, if any.
    pub fn allocation(&self) -> Option<&Allocation> {
        match self {
            FaultKind::OutOfBounds { nearest, .. } => nearest.as_ref(),
            FaultKind::HostAccess { allocation, .. } => allocation.as_ref(),
            FaultKind::UseAfterFree { allocation, .. }
            | FaultKind::ReadOnly { allocation, .. }
            | FaultKind::OtherDevice { allocation, .. }
            | FaultKind::UnsetRead { allocation, .. }
            | FaultKind::Race { spot: Spot::Global { allocation, .. }, .. }
            | FaultKind::UnsetUse { spot: Spot::Global { allocation, .. }, .. } => Some(allocation),
            _ => None,
        }
    }
}

fn whereabouts(access: &Access, nearest: Option<&Allocation>) -> String {
    const NULL_PAGES: u64 = 1 << 20;
    match nearest {
        Some(allocation) => {
            format!("offset {} of {allocation}", access.address.wrapping_sub(allocation.address) as i64)
        }
        None if access.address < NULL_PAGES => format!("address {:#x}, a null pointer", access.address),
        None => format!("address {:#x} is not device, managed or pinned memory", access.address),
    }
}
