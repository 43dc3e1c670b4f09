//! The calls that HIP refuses while a stream is being captured. Each also spoils the capture.

use std::collections::HashMap;
use std::ffi::c_int;
use std::thread::{self, ThreadId};

use super::Status;

/// Whose allocations a capture forbids.
enum Mode {
    Global,
    ThreadLocal(ThreadId),
    Relaxed,
}

struct Capture {
    mode: Mode,
    is_invalidated: bool,
}

/// The captures that are under way, by their graphs.
#[derive(Default)]
pub(super) struct Captures(HashMap<usize, Capture>);

impl Captures {
    pub fn begin(&mut self, graph: usize, mode: c_int) -> Result<(), Status> {
        let mode = match mode {
            0 => Mode::Global,
            1 => Mode::ThreadLocal(thread::current().id()),
            2 => Mode::Relaxed,
            _ => return Err(Status::InvalidValue),
        };
        self.0.insert(graph, Capture { mode, is_invalidated: false });
        Ok(())
    }

    pub fn check_valid(&self, graph: usize) -> Result<(), Status> {
        let is_invalidated = self.0.get(&graph).is_some_and(|capture| capture.is_invalidated);
        if is_invalidated { Err(Status::StreamCaptureInvalidated) } else { Ok(()) }
    }

    pub fn end(&mut self, graph: usize) -> Result<(), Status> {
        let outcome = self.check_valid(graph);
        self.0.remove(&graph);
        outcome
    }

    /// For a call that allocates, frees, registers or moves memory.
    pub fn allow_allocation(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |_, capture| match capture.mode {
            Mode::Global => true,
            Mode::ThreadLocal(owner) => owner == thread::current().id(),
            Mode::Relaxed => false,
        })
    }

    /// For a copy or a fill that names no stream.
    pub fn allow_call_without_stream(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureImplicit, |_, _| true)
    }

    pub fn allow_wait_for_device(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |_, _| true)
    }

    /// `captured_into` is the graph that the stream's work goes to, if any.
    pub fn allow_wait_for_stream(&mut self, captured_into: Option<usize>) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |graph, _| Some(graph) == captured_into)
    }

    fn refuse(&mut self, status: Status, objects: impl Fn(usize, &Capture) -> bool) -> Result<(), Status> {
        let mut outcome = Ok(());
        for (_, capture) in self.0.iter_mut().filter(|(graph, capture)| objects(**graph, capture)) {
            capture.is_invalidated = true;
            outcome = Err(status);
        }
        outcome
    }
}
