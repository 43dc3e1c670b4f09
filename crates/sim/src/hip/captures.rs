//! Captures of a stream's work into a graph, and the calls that HIP refuses meanwhile. Each of those spoils the capture.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_int, c_uint};
use std::thread::{self, ThreadId};

use super::ffi::{In, Out, hip_api};
use super::operation::Operation;
use super::{Runtime, Status};

const GLOBAL: c_int = 0;
const THREAD_LOCAL: c_int = 1;
const RELAXED: c_int = 2;
const LEGACY_STREAM: usize = 1;

thread_local! {
    /// Which captures this thread heeds.
    static THREAD_MODE: Cell<c_int> = const { Cell::new(GLOBAL) };
}

/// The nodes of a graph that the next work of a captured stream comes after.
#[derive(Clone)]
pub(super) struct Frontier {
    pub graph: usize,
    pub nodes: Vec<usize>,
}

impl Frontier {
    pub fn join(&mut self, nodes: &[usize]) {
        for node in nodes {
            if !self.nodes.contains(node) {
                self.nodes.push(*node);
            }
        }
    }
}

struct Capture {
    /// It says whose allocations are forbidden.
    mode: c_int,
    owner: ThreadId,
    /// The stream in which it began.
    origin: usize,
    is_invalidated: bool,
}

impl Capture {
    /// Whether the calling thread must keep from calls that could depend on the captured work.
    fn is_heeded(&self) -> bool {
        match self.mode.max(THREAD_MODE.get()) {
            GLOBAL => true,
            THREAD_LOCAL => self.owner == thread::current().id(),
            _ => false,
        }
    }
}

/// The captures that are under way, by their graphs.
#[derive(Default)]
pub(super) struct Captures(HashMap<usize, Capture>);

impl Captures {
    fn check_valid(&self, graph: usize) -> Result<(), Status> {
        let is_invalidated = self.0.get(&graph).is_some_and(|capture| capture.is_invalidated);
        if is_invalidated { Err(Status::StreamCaptureInvalidated) } else { Ok(()) }
    }

    /// For a call that allocates, frees, registers or moves memory.
    pub fn allow_allocation(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |_, capture| capture.is_heeded())
    }

    /// For a copy or a fill that names no stream.
    pub fn allow_call_without_stream(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureImplicit, |_, _| true)
    }

    pub fn allow_wait_for_device(&mut self) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |_, _| true)
    }

    /// `captured_into` is the graph that the stream's work goes to, if any.
    pub fn allow_wait_for_stream(
        &mut self,
        stream: usize,
        captured_into: Option<usize>,
    ) -> Result<(), Status> {
        self.refuse(Status::StreamCaptureUnsupported, |graph, capture| match captured_into {
            Some(own) => graph == own,
            None => stream > LEGACY_STREAM && capture.is_heeded(),
        })
    }

    /// `captured_into` is the graph whose capture has recorded the event, if any.
    pub fn allow_wait_for_event(&mut self, captured_into: Option<usize>) -> Result<(), Status> {
        self.refuse(Status::CapturedEvent, |graph, _| Some(graph) == captured_into)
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

impl Runtime {
    /// Adds an operation to the graph that the stream is captured into.
    pub(super) fn capture(&mut self, stream: usize, mut operation: Operation) -> Result<(), Status> {
        let Frontier { graph, nodes } = self.frontier(stream)?.clone();
        self.streams.captures.check_valid(graph)?;
        if let Operation::Graph(launched) = &mut operation {
            *launched = self.clone_graph(*launched)?;
        }
        let node = self.add_node(graph, nodes, operation)?;
        self.frontier(stream)?.nodes = vec![node];
        Ok(())
    }

    fn frontier(&mut self, stream: usize) -> Result<&mut Frontier, Status> {
        self.streams.stream(stream)?.capture.as_mut().ok_or(Status::IllegalState)
    }

    /// Without a frontier, the capture goes to a new graph.
    fn begin_capture(
        &mut self,
        stream: usize,
        mode: c_int,
        frontier: Option<Frontier>,
    ) -> Result<(), Status> {
        if stream == 0 {
            return Err(Status::StreamCaptureUnsupported);
        }
        if self.streams.captured_into(stream)?.is_some() {
            return Err(Status::IllegalState);
        }
        if !(GLOBAL..=RELAXED).contains(&mode) {
            return Err(Status::InvalidValue);
        }
        let frontier = frontier.unwrap_or_else(|| Frontier { graph: self.create_graph(), nodes: Vec::new() });
        let capture = Capture { mode, owner: thread::current().id(), origin: stream, is_invalidated: false };
        self.streams.captures.0.insert(frontier.graph, capture);
        self.streams.stream(stream)?.capture = Some(frontier);
        Ok(())
    }

    /// The last work of each stream in a capture must come before the end of the stream in which it began.
    fn check_joined(&mut self, origin: usize) -> Result<(), Status> {
        let Frontier { graph, nodes } = self.frontier(origin)?.clone();
        let is_loose = |node: &usize| !nodes.contains(node) && !self.graphs.has_dependents(graph, *node);
        let mut frontiers = self.streams.frontiers().filter(|frontier| frontier.graph == graph);
        if frontiers.any(|frontier| frontier.nodes.iter().any(is_loose)) {
            Err(Status::StreamCaptureUnjoined)
        } else {
            Ok(())
        }
    }

    /// As `hipStreamCaptureStatus`: none, active or invalidated.
    fn capture_status(&mut self, stream: usize) -> Result<c_int, Status> {
        if stream <= LEGACY_STREAM && self.streams.captures_blocking_stream() {
            return Err(Status::StreamCaptureImplicit);
        }
        let graph = self.streams.captured_into(stream)?;
        Ok(graph.map_or(0, |graph| if self.streams.captures.check_valid(graph).is_ok() { 1 } else { 2 }))
    }
}

hip_api! {
    fn hipStreamBeginCapture(runtime, stream: usize, mode: c_int) {
        runtime.begin_capture(stream, mode, None)
    }

    fn hipStreamBeginCaptureToGraph(
        runtime,
        stream: usize,
        graph: usize,
        nodes: In<usize>,
        _edge_data: usize,
        count: usize,
        mode: c_int,
    ) {
        let nodes = nodes.list(count)?;
        runtime.graphs.check_nodes(graph, &nodes)?;
        runtime.begin_capture(stream, mode, Some(Frontier { graph, nodes }))
    }

    fn hipStreamEndCapture(runtime, stream: usize, out: Out<usize>) {
        let graph = runtime.frontier(stream)?.graph;
        if runtime.streams.captures.0.get(&graph).is_some_and(|capture| capture.origin != stream) {
            return Err(Status::StreamCaptureUnmatched);
        }
        let outcome = runtime.streams.captures.check_valid(graph).and(runtime.check_joined(stream));
        runtime.streams.captures.0.remove(&graph);
        runtime.streams.end_capture(graph);
        out.set_if_wanted(if outcome.is_ok() { graph } else { 0 });
        outcome.or_else(|status| runtime.destroy_graph(graph).and(Err(status)))
    }

    fn hipStreamIsCapturing(runtime, stream: usize, status: Out<c_int>) {
        status.set(runtime.capture_status(stream)?)
    }

    fn hipStreamGetCaptureInfo(runtime, stream: usize, status: Out<c_int>, id: Out<usize>) {
        runtime.streams.captured_into(stream)?.into_iter().for_each(|graph| id.set_if_wanted(graph));
        status.set(runtime.capture_status(stream)?)
    }

    fn hipStreamGetCaptureInfo_v2(
        runtime,
        stream: usize,
        status: Out<c_int>,
        id: Out<usize>,
        graph: Out<usize>,
        nodes: Out<*const usize>,
        count: Out<usize>,
    ) {
        if let Some(frontier) = &runtime.streams.stream(stream)?.capture {
            id.set_if_wanted(frontier.graph);
            graph.set_if_wanted(frontier.graph);
            nodes.set_if_wanted(frontier.nodes.as_ptr());
            count.set_if_wanted(frontier.nodes.len());
        }
        status.set(runtime.capture_status(stream)?)
    }

    fn hipStreamUpdateCaptureDependencies(runtime, stream: usize, nodes: In<usize>, count: usize, replaces: c_uint) {
        let (nodes, graph) = (nodes.list(count)?, runtime.frontier(stream)?.graph);
        runtime.graphs.check_nodes(graph, &nodes)?;
        let frontier = runtime.frontier(stream)?;
        if replaces != 0 {
            frontier.nodes.clear();
        }
        frontier.join(&nodes);
        Ok(())
    }

    fn hipThreadExchangeStreamCaptureMode(_, mode: Out<c_int>) {
        match mode.as_input().at(0)? {
            wanted @ GLOBAL..=RELAXED => mode.set(THREAD_MODE.replace(wanted)),
            _ => Err(Status::InvalidValue),
        }
    }
}
