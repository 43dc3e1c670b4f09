//! The kinds of work that a stream or a graph holds.

use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use super::copy::{Fill, Transfer};
use super::ffi::Callback;
use super::launch::KernelCall;
use super::{Runtime, Status};
use crate::{Access, Error};

/// Its arguments have been checked.
#[derive(Clone)]
pub(super) enum Operation {
    Kernel(Arc<KernelCall>),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// A function of hipBLAS or hipFFT, with its name.
    Library(&'static str, Arc<waveport_libraries::Work>),
    /// A graph, by its handle. A node owns its graph.
    Graph(usize),
    Empty,
    WaitEvent(usize),
    RecordEvent(usize),
    WaitValue(Condition),
    /// Memory is allocated when the work is submitted, since the program needs its address at once.
    Allocate {
        address: u64,
        bytes: u64,
    },
    Free(u64),
}

impl Operation {
    /// As `hipGraphNodeType`.
    pub fn node_type(&self) -> c_int {
        match self {
            Self::Kernel(_) | Self::Library(..) => 0,
            Self::Copy(_) => 1,
            Self::Fill(_) => 2,
            Self::Host(_) => 3,
            Self::Graph(_) => 4,
            Self::Empty => 5,
            Self::WaitEvent(_) => 6,
            Self::RecordEvent(_) => 7,
            Self::Allocate { .. } => 10,
            Self::Free(_) => 11,
            Self::WaitValue(_) => 14,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Kernel(call) => call.kernel.name(),
            Self::Library(function, _) => function,
            Self::Copy(_) => "copy",
            Self::Fill(_) => "fill",
            Self::Host(_) => "host function",
            Self::Graph(_) => "graph",
            Self::Empty => "empty",
            Self::WaitEvent(_) => "wait for an event",
            Self::RecordEvent(_) => "record an event",
            Self::WaitValue(_) => "wait for a value",
            Self::Allocate { .. } => "allocate",
            Self::Free(_) => "free",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct HostCall {
    pub function: Callback,
    pub data: usize,
    /// For the older kind of callback, which is told its stream.
    pub stream: Option<usize>,
}

/// What `hipStreamWaitValue32` and `hipStreamWaitValue64` wait for.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub address: u64,
    pub bytes: usize,
    pub value: u64,
    pub mask: u64,
    /// One of the `hipStreamWaitValue` flags.
    pub relation: c_uint,
}

impl Condition {
    pub fn holds(&self, runtime: &Runtime) -> Result<bool, Status> {
        let (mut word, access) =
            ([0; 8], Access { address: self.address, bytes: self.bytes as u64, writes: false });
        let region = runtime.device.memory.check(access).map_err(Error::InvalidAccess)?;
        region.read(self.address, &mut word[..self.bytes]);
        let found = u64::from_le_bytes(word) & self.mask;
        match self.relation {
            0 => Ok(found >= self.value),
            1 => Ok(found == self.value),
            2 => Ok(found & self.value != 0),
            3 => Ok(!(found | self.value) & self.mask != 0),
            _ => Err(Status::InvalidValue),
        }
    }
}
