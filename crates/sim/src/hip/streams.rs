//! Streams and events, and the order that they give to work.

use std::collections::HashMap;
use std::ffi::{c_int, c_uint, c_void};
use std::time::Instant;

use super::captures::{Captures, Frontier};
use super::ffi::{Callback, Out, hip_api};
use super::operation::{Condition, HostCall, Operation};
use super::queue::Mark;
use super::{Runtime, Status, devices, with_runtime};

/// The null stream, `hipStreamLegacy` and `hipStreamPerThread`.
const BUILT_IN_STREAMS: usize = 3;
const EVENT_DISABLE_TIMING: c_uint = 2;
/// With this flag, a capture makes a node of the event's record or of the wait for it.
const EVENT_EXTERNAL: c_uint = 1;

#[derive(Default)]
pub(super) struct Stream {
    device: u32,
    flags: c_uint,
    priority: c_int,
    last: Mark,
    /// Where in a graph its work goes, instead of running.
    pub capture: Option<Frontier>,
}

#[derive(Default)]
pub(super) struct Event {
    device: u32,
    flags: c_uint,
    pub mark: Mark,
    pub time: Option<Instant>,
    capture: Option<Frontier>,
}

#[derive(Default)]
pub(super) struct Streams {
    streams: HashMap<usize, Stream>,
    events: HashMap<usize, Event>,
    pub captures: Captures,
}

/// Each device has built-in streams of its own, which lie below all handles.
fn built_in(handle: usize) -> usize {
    handle + BUILT_IN_STREAMS * devices::current() as usize
}

impl Streams {
    pub fn stream(&mut self, handle: usize) -> Result<&mut Stream, Status> {
        if handle < BUILT_IN_STREAMS {
            let new = || Stream { device: devices::current(), ..Stream::default() };
            return Ok(self.streams.entry(built_in(handle)).or_insert_with(new));
        }
        self.streams.get_mut(&handle).ok_or(Status::ContextIsDestroyed)
    }

    pub fn event(&mut self, handle: usize) -> Result<&mut Event, Status> {
        self.events.get_mut(&handle).ok_or(Status::InvalidHandle)
    }

    /// Also checks that the stream exists.
    pub fn captured_into(&mut self, handle: usize) -> Result<Option<usize>, Status> {
        Ok(self.stream(handle)?.capture.as_ref().map(|frontier| frontier.graph))
    }

    pub fn captures_blocking_stream(&self) -> bool {
        self.streams.values().any(|stream| stream.capture.is_some() && stream.flags == 0)
    }

    pub fn frontiers(&self) -> impl Iterator<Item = &Frontier> {
        self.streams.values().filter_map(|stream| stream.capture.as_ref())
    }

    /// The work that the host waits for, or asks about, through an event.
    fn awaited(&mut self, event: usize) -> Result<Mark, Status> {
        let Event { mark, capture, .. } = self.event(event)?;
        let (mark, captured_into) = (mark.clone(), capture.as_ref().map(|frontier| frontier.graph));
        self.captures.allow_wait_for_event(captured_into).map(|()| mark)
    }

    pub fn end_capture(&mut self, graph: usize) {
        let of_streams = self.streams.values_mut().map(|stream| &mut stream.capture);
        for capture in of_streams.chain(self.events.values_mut().map(|event| &mut event.capture)) {
            capture.take_if(|frontier| frontier.graph == graph);
        }
    }

    /// A kernel runs only in a stream of the current device.
    pub fn check_device(&mut self, handle: usize) -> Result<(), Status> {
        if self.stream(handle)?.device == devices::current() { Ok(()) } else { Err(Status::InvalidHandle) }
    }

    pub fn reset(&mut self, device: u32) {
        self.streams.retain(|_, stream| stream.device != device);
        self.events.retain(|_, event| event.device != device);
        self.captures = Captures::default();
    }

    /// What the next work of a stream comes after. The null stream and the blocking streams wait for each other, and
    /// the other built-in streams count as the null stream.
    pub fn predecessors(&mut self, handle: usize) -> Result<Vec<Mark>, Status> {
        let Stream { device, flags, ref last, .. } = *self.stream(handle)?;
        let mut marks = vec![last.clone()];
        if handle < BUILT_IN_STREAMS {
            let blocking = self.streams.values().filter(|other| (other.device, other.flags) == (device, 0));
            marks.extend(blocking.map(|other| other.last.clone()));
        } else if flags == 0 {
            marks.extend(
                self.streams.get(&(BUILT_IN_STREAMS * device as usize)).map(|null| null.last.clone()),
            );
        }
        Ok(marks)
    }
}

impl Runtime {
    /// Runs an operation in a stream's order, or adds it to the graph that the stream is captured into.
    pub(super) fn submit(&mut self, stream: usize, operation: Operation) -> Result<(), Status> {
        if self.streams.captured_into(stream)?.is_some() {
            return self.capture(stream, operation);
        }
        let (stream, lane) = if stream < BUILT_IN_STREAMS { (0, built_in(0)) } else { (stream, stream) };
        let after = self.streams.predecessors(stream)?;
        let mark = self.enqueue(lane, &after, operation)?;
        self.streams.stream(stream)?.last = mark;
        Ok(())
    }

    /// For a copy or a fill that names no stream, and is done when the call returns.
    pub(super) fn submit_and_wait(&mut self, operation: Operation) -> Result<(), Status> {
        self.streams.captures.allow_call_without_stream()?;
        self.wait_for_stream(0)?;
        self.queue.holds_host = true;
        self.submit(0, operation)
    }

    pub(super) fn wait_for_stream(&mut self, stream: usize) -> Result<(), Status> {
        let marks = self.end_of(stream)?;
        self.wait_for(&marks)
    }

    fn end_of(&mut self, stream: usize) -> Result<Vec<Mark>, Status> {
        let captured_into = self.streams.captured_into(stream)?;
        self.streams.captures.allow_wait_for_stream(stream, captured_into)?;
        self.streams.predecessors(stream)
    }

    pub(super) fn record_event(&mut self, event: usize, stream: usize, flags: c_uint) -> Result<(), Status> {
        let capture = self.streams.stream(stream)?.capture.clone().filter(|_| flags != EVENT_EXTERNAL);
        let is_an_edge = capture.is_some();
        self.streams.event(event)?.capture = capture;
        if is_an_edge { Ok(()) } else { self.submit(stream, Operation::RecordEvent(event)) }
    }

    fn create_stream(&mut self, out: Out<usize>, flags: c_uint, priority: c_int) -> Result<(), Status> {
        if flags > 1 {
            return Err(Status::InvalidValue);
        }
        let (handle, device) = (self.new_handle(), devices::current());
        out.set(handle)?;
        let stream = Stream { device, flags, priority: priority.clamp(-1, 1), ..Stream::default() };
        self.streams.streams.insert(handle, stream);
        Ok(())
    }

    fn create_event(&mut self, out: Out<usize>, flags: c_uint) -> Result<(), Status> {
        let handle = self.new_handle();
        out.set(handle)?;
        self.streams.events.insert(handle, Event { device: devices::current(), flags, ..Event::default() });
        Ok(())
    }

    fn wait_for_value(&mut self, stream: usize, condition: Condition) -> Result<(), Status> {
        condition.holds(self)?;
        self.submit(stream, Operation::WaitValue(condition))
    }
}

/// The one entry point here that returns a device's number rather than an error code.
pub(super) fn device_entry_point(name: &str) -> Option<*const c_void> {
    extern "C" fn device_of(stream: usize) -> c_int {
        with_runtime(|runtime| Ok(runtime.streams.stream(stream)?.device as c_int)).unwrap_or(-1)
    }
    (name == "hipGetStreamDeviceId").then_some(device_of as _)
}

hip_api! {
    fn hipDeviceSynchronize(runtime) {
        runtime.streams.captures.allow_wait_for_device()?;
        let own = runtime.streams.streams.values().filter(|stream| stream.device == devices::current());
        let marks = Vec::from_iter(own.map(|stream| stream.last.clone()));
        runtime.wait_for(&marks)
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

    fn hipStreamGetDevice(runtime, stream: usize, device: Out<c_uint>) {
        device.set(runtime.streams.stream(stream)?.device)
    }

    // HIP waits for the stream's work.
    fn hipStreamDestroy(runtime, stream: usize) {
        if stream < BUILT_IN_STREAMS {
            return Err(Status::InvalidHandle);
        }
        let last = runtime.streams.stream(stream)?.last.clone();
        runtime.wait_for(&[last])?;
        runtime.streams.streams.remove(&stream);
        Ok(())
    }

    fn hipStreamSynchronize(runtime, stream: usize) {
        runtime.wait_for_stream(stream)
    }

    fn hipStreamQuery(runtime, stream: usize) {
        let marks = runtime.end_of(stream)?;
        runtime.query(&marks)
    }

    fn hipStreamWaitEvent(runtime, stream: usize, event: usize, flags: c_uint) {
        let joined = runtime.streams.event(event)?.capture.clone();
        match (joined, &mut runtime.streams.stream(stream)?.capture) {
            (Some(joined), Some(own)) => own.join(&joined.nodes),
            (Some(joined), own) => *own = Some(joined),
            (None, Some(_)) if flags != EVENT_EXTERNAL => {}
            (None, _) => runtime.submit(stream, Operation::WaitEvent(event))?,
        }
        Ok(())
    }

    fn hipStreamWaitValue32(runtime, stream: usize, address: u64, value: u32, relation: c_uint, mask: u32) {
        let (value, mask) = (value.into(), mask.into());
        runtime.wait_for_value(stream, Condition { address, bytes: 4, value, mask, relation })
    }

    fn hipStreamWaitValue64(runtime, stream: usize, address: u64, value: u64, relation: c_uint, mask: u64) {
        runtime.wait_for_value(stream, Condition { address, bytes: 8, value, mask, relation })
    }

    fn hipLaunchHostFunc(runtime, stream: usize, function: Callback, data: usize) {
        runtime.submit(stream, Operation::Host(HostCall { function: function.checked()?, data, stream: None }))
    }

    fn hipStreamAddCallback(runtime, stream: usize, function: Callback, data: usize) {
        let call = HostCall { function: function.checked()?, data, stream: Some(stream) };
        runtime.submit(stream, Operation::Host(call))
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

    fn hipEventRecord(runtime, event: usize, stream: usize) {
        runtime.record_event(event, stream, 0)
    }

    fn hipEventRecordWithFlags(runtime, event: usize, stream: usize, flags: c_uint) {
        runtime.record_event(event, stream, flags)
    }

    fn hipEventSynchronize(runtime, event: usize) {
        let mark = runtime.streams.awaited(event)?;
        runtime.wait_for(&[mark])
    }

    fn hipEventQuery(runtime, event: usize) {
        let mark = runtime.streams.awaited(event)?;
        runtime.query(&[mark])
    }

    fn hipEventElapsedTime(runtime, milliseconds: Out<f32>, start: usize, stop: usize) {
        let mut time = |handle| {
            let event = runtime.streams.event(handle)?;
            if runtime.queue.is_pending(&event.mark) {
                return Err(Status::NotReady);
            }
            event.time.filter(|_| event.flags & EVENT_DISABLE_TIMING == 0).ok_or(Status::InvalidHandle)
        };
        let (start, stop) = (time(start)?, time(stop)?);
        milliseconds.set(1e3 * ((stop - start).as_secs_f32() - (start - stop).as_secs_f32()))
    }
}
