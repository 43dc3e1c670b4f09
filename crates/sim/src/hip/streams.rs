//! Streams, events, and graphs that are captured from streams.

use std::collections::HashMap;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;
use std::time::Instant;

use super::captures::Captures;
use super::ffi::{Callback, Out, hip_api};
use super::{Runtime, Status};
use crate::host::{Flaw, call_stack};

type Command = Arc<dyn Fn(&mut Runtime) -> Result<(), Status> + Send + Sync>;

/// The null stream, `hipStreamLegacy` and `hipStreamPerThread`.
const LAST_BUILT_IN_STREAM: usize = 2;
const EVENT_DISABLE_TIMING: c_uint = 2;

/// The built-in streams count as one, which can only hide a missing wait.
fn queue_of(stream: usize) -> usize {
    if stream <= LAST_BUILT_IN_STREAM { 0 } else { stream }
}

#[derive(Clone, Copy, Default)]
struct Stream {
    flags: c_uint,
    priority: c_int,
    /// The graph that its work goes to instead of running.
    capture: Option<usize>,
}

#[derive(Default)]
struct Event {
    flags: c_uint,
    time: Option<Instant>,
    capture: Option<usize>,
}

#[derive(Default)]
pub(super) struct Streams {
    streams: HashMap<usize, Stream>,
    events: HashMap<usize, Event>,
    /// Graphs and their executable forms alike: commands in the order of capture.
    graphs: HashMap<usize, Vec<Command>>,
    pub captures: Captures,
}

impl Streams {
    fn stream(&mut self, handle: usize) -> Result<&mut Stream, Status> {
        if handle <= LAST_BUILT_IN_STREAM {
            return Ok(self.streams.entry(handle).or_default());
        }
        self.streams.get_mut(&handle).ok_or(Status::ContextIsDestroyed)
    }

    fn event(&mut self, handle: usize) -> Result<&mut Event, Status> {
        self.events.get_mut(&handle).ok_or(Status::InvalidHandle)
    }

    fn graph(&self, handle: usize) -> Result<Vec<Command>, Status> {
        self.graphs.get(&handle).cloned().ok_or(Status::InvalidValue)
    }

    /// Also checks that the stream exists.
    pub fn is_capturing(&mut self, handle: usize) -> Result<bool, Status> {
        Ok(self.stream(handle)?.capture.is_some())
    }

    /// As `hipStreamCaptureStatus`: none, active or invalidated.
    fn capture_status(&mut self, handle: usize) -> Result<c_int, Status> {
        let graph = self.stream(handle)?.capture;
        Ok(graph.map_or(0, |graph| if self.captures.check_valid(graph).is_ok() { 1 } else { 2 }))
    }
}

impl Runtime {
    /// Runs `command` in a stream's order, or with no stream after waiting for the device.
    pub(super) fn submit(
        &mut self,
        stream: Option<usize>,
        command: impl Fn(&mut Runtime) -> Result<(), Status> + Send + Sync + 'static,
    ) -> Result<(), Status> {
        match stream {
            None => {
                self.streams.captures.allow_call_without_stream()?;
                self.synchronise();
            }
            Some(stream) => {
                if let Some(graph) = self.streams.stream(stream)?.capture {
                    self.streams.captures.check_valid(graph)?;
                    self.streams.graphs.entry(graph).or_default().push(Arc::new(command));
                    return Ok(());
                }
            }
        }
        if !self.device.config.sanitizes {
            return command(self);
        }
        let queue = stream.map_or(0, queue_of);
        self.enter_queue(queue)?;
        let result = command(self);
        let (footprint, call) = (std::mem::take(&mut self.device.footprint), call_stack());
        let missing = self.ordering.add(footprint, call.clone(), &self.device.memory);
        let in_kernels =
            self.device.flaws.drain(..).map(|fault| Flaw::Kernel { fault, launch: call.clone() });
        self.supervisor.report(in_kernels.chain(missing.map(Flaw::MissingWait)));
        if std::mem::take(&mut self.ordering.holds_host) || stream.is_none() {
            self.ordering.host_waits_for_stream(queue);
        }
        result
    }

    fn enter_queue(&mut self, queue: usize) -> Result<(), Status> {
        let is_blocking = self.streams.stream(queue)?.flags == 0;
        self.ordering.enter(queue, is_blocking);
        Ok(())
    }

    /// Waits for all streams.
    pub(super) fn wait_for_device(&mut self) {
        self.synchronise();
        self.ordering.host_waits_for_device();
    }

    pub(super) fn wait_for_stream(&mut self, stream: usize) -> Result<(), Status> {
        let captured_into = self.streams.stream(stream)?.capture;
        self.streams.captures.allow_wait_for_stream(captured_into)?;
        self.synchronise();
        self.enter_queue(queue_of(stream))?;
        self.ordering.host_waits_for_stream(queue_of(stream));
        Ok(())
    }

    pub(super) fn record_event(&mut self, event: usize, stream: usize) -> Result<(), Status> {
        self.streams.event(event)?.capture = self.streams.stream(stream)?.capture;
        self.submit(Some(stream), move |runtime| {
            runtime.ordering.record_event(event);
            // A graph can outlive an event that was captured in it.
            runtime.streams.event(event).into_iter().for_each(|event| event.time = Some(Instant::now()));
            Ok(())
        })
    }

    fn create_stream(&mut self, out: Out<usize>, flags: c_uint, priority: c_int) -> Result<(), Status> {
        if flags > 1 {
            return Err(Status::InvalidValue);
        }
        let handle = self.new_handle();
        out.set(handle)?;
        self.streams.streams.insert(handle, Stream { flags, priority: priority.clamp(-1, 1), capture: None });
        Ok(())
    }

    fn create_event(&mut self, out: Out<usize>, flags: c_uint) -> Result<(), Status> {
        let handle = self.new_handle();
        out.set(handle)?;
        self.streams.events.insert(handle, Event { flags, ..Event::default() });
        Ok(())
    }

    fn call_back(
        &mut self,
        stream: usize,
        callback: impl Fn() + Send + Sync + 'static,
    ) -> Result<(), Status> {
        self.submit(Some(stream), move |runtime| {
            runtime.synchronise();
            // The callback may tell the host that the stream has come this far.
            runtime.ordering.holds_host = true;
            callback();
            Ok(())
        })
    }
}

hip_api! {
    fn hipDeviceSynchronize(runtime) {
        runtime.streams.captures.allow_wait_for_device()?;
        runtime.wait_for_device();
        Ok(())
    }

    fn hipStreamCreate(runtime, out: Out<usize>) {
        runtime.create_stream(out, 0, 0)
    }

    fn hipStreamCreateWithFlags(runtime, out: Out<usize>, flags: c_uint) {
        runtime.create_stream(out, flags, 0)
    }

    fn hipStreamCreateWithPriority(runtime, out: Out<usize>, flags: c_uint, priority: c_int) {
        runtime.create_stream(out, flags, priority)
    }

    fn hipDeviceGetStreamPriorityRange(_, least: Out<c_int>, greatest: Out<c_int>) {
        least.set_if_wanted(1);
        greatest.set_if_wanted(-1);
        Ok(())
    }

    fn hipStreamGetFlags(runtime, stream: usize, flags: Out<c_uint>) {
        flags.set(runtime.streams.stream(stream)?.flags)
    }

    fn hipStreamGetPriority(runtime, stream: usize, priority: Out<c_int>) {
        priority.set(runtime.streams.stream(stream)?.priority)
    }

    fn hipStreamGetDevice(runtime, stream: usize, device: Out<c_int>) {
        runtime.streams.stream(stream)?;
        device.set(0)
    }

    // It returns the device's number, and the only device's is the code for success.
    fn hipGetStreamDeviceId(_) {
        Ok(())
    }

    fn hipStreamDestroy(runtime, stream: usize) {
        if stream <= LAST_BUILT_IN_STREAM {
            return Err(Status::InvalidHandle);
        }
        runtime.streams.streams.remove(&stream).map(drop).ok_or(Status::ContextIsDestroyed)
    }

    fn hipStreamSynchronize | hipStreamQuery(runtime, stream: usize) {
        runtime.wait_for_stream(stream)
    }

    fn hipStreamWaitEvent(runtime, stream: usize, event: usize) {
        let joined = runtime.streams.event(event)?.capture;
        runtime.ordering.stream_waits(queue_of(stream), event);
        let stream = runtime.streams.stream(stream)?;
        stream.capture = stream.capture.or(joined);
        Ok(())
    }

    fn hipLaunchHostFunc(runtime, stream: usize, function: Callback, data: usize) {
        runtime.call_back(stream, function.with_data(data)?)
    }

    fn hipStreamAddCallback(runtime, stream: usize, function: Callback, data: usize) {
        runtime.call_back(stream, function.with_stream(stream, data)?)
    }

    fn hipEventCreate(runtime, out: Out<usize>) {
        runtime.create_event(out, 0)
    }

    fn hipEventCreateWithFlags(runtime, out: Out<usize>, flags: c_uint) {
        runtime.create_event(out, flags)
    }

    fn hipEventDestroy(runtime, event: usize) {
        runtime.streams.events.remove(&event).map(drop).ok_or(Status::InvalidHandle)
    }

    fn hipEventRecord | hipEventRecordWithFlags(runtime, event: usize, stream: usize) {
        runtime.record_event(event, stream)
    }

    fn hipEventSynchronize | hipEventQuery(runtime, event: usize) {
        runtime.streams.event(event)?;
        runtime.synchronise();
        runtime.ordering.host_waits_for_event(event);
        Ok(())
    }

    fn hipEventElapsedTime(runtime, milliseconds: Out<f32>, start: usize, stop: usize) {
        let mut time = |handle| {
            let event = runtime.streams.event(handle)?;
            event.time.filter(|_| event.flags & EVENT_DISABLE_TIMING == 0).ok_or(Status::InvalidHandle)
        };
        let (start, stop) = (time(start)?, time(stop)?);
        milliseconds.set(1e3 * ((stop - start).as_secs_f32() - (start - stop).as_secs_f32()))
    }

    fn hipStreamBeginCapture(runtime, stream: usize, mode: c_int) {
        if stream == 0 {
            return Err(Status::StreamCaptureUnsupported);
        }
        if runtime.streams.is_capturing(stream)? {
            return Err(Status::IllegalState);
        }
        let graph = runtime.new_handle();
        runtime.streams.captures.begin(graph, mode)?;
        runtime.streams.graphs.insert(graph, Vec::new());
        runtime.streams.stream(stream)?.capture = Some(graph);
        Ok(())
    }

    fn hipStreamIsCapturing(runtime, stream: usize, status: Out<c_int>) {
        status.set(runtime.streams.capture_status(stream)?)
    }

    fn hipStreamGetCaptureInfo_v2(
        runtime,
        stream: usize,
        status: Out<c_int>,
        id: Out<usize>,
        graph: Out<usize>,
        last_nodes: usize,
    ) {
        if let Some(capture) = runtime.streams.stream(stream)?.capture {
            if last_nodes != 0 {
                runtime.unimplemented("the nodes of a graph that is being captured".into());
            }
            id.set_if_wanted(capture);
            graph.set_if_wanted(capture);
        }
        status.set(runtime.streams.capture_status(stream)?)
    }

    fn hipStreamEndCapture(runtime, stream: usize, out: Out<usize>) {
        let graph = runtime.streams.stream(stream)?.capture.ok_or(Status::IllegalState)?;
        let Streams { streams, events, .. } = &mut runtime.streams;
        let captures = streams
            .values_mut()
            .map(|stream| &mut stream.capture)
            .chain(events.values_mut().map(|event| &mut event.capture));
        captures.filter(|capture| **capture == Some(graph)).for_each(|capture| *capture = None);
        if let Err(status) = runtime.streams.captures.end(graph) {
            runtime.streams.graphs.remove(&graph);
            return out.set(0).and(Err(status));
        }
        out.set(graph)
    }

    fn hipGraphInstantiate | hipGraphInstantiateWithFlags | hipGraphClone(
        runtime,
        out: Out<usize>,
        graph: usize,
    ) {
        let (handle, commands) = (runtime.new_handle(), runtime.streams.graph(graph)?);
        runtime.streams.graphs.insert(handle, commands);
        out.set(handle)
    }

    // A captured graph is a list here, so its length is all of its shape that can differ.
    fn hipGraphExecUpdate(runtime, executable: usize, graph: usize, node: Out<usize>, result: Out<c_int>) {
        const TOPOLOGY_CHANGED: c_int = 2;
        let commands = runtime.streams.graph(graph)?;
        node.set(0)?;
        if commands.len() != runtime.streams.graph(executable)?.len() {
            result.set(TOPOLOGY_CHANGED)?;
            return Err(Status::GraphExecUpdateFailure);
        }
        runtime.streams.graphs.insert(executable, commands);
        result.set(0)
    }

    fn hipGraphLaunch(runtime, graph: usize, stream: usize) {
        let commands = runtime.streams.graph(graph)?;
        runtime.submit(Some(stream), move |runtime| commands.iter().try_for_each(|command| command(runtime)))
    }

    fn hipGraphDestroy | hipGraphExecDestroy(runtime, graph: usize) {
        runtime.streams.graphs.remove(&graph).map(drop).ok_or(Status::InvalidValue)
    }
}
