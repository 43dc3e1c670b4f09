//! Work that could not be done when it was submitted: a kernel or a callback that waits for the host or for another
//! stream, and all that comes after it.
//!
//! Each call that waits takes it further. So does a thread of the device's own, for a host that only watches memory.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::operation::{HostCall, Operation};
use super::ordering::{Clock, Lane};
use super::{IS_INSIDE, Runtime, Status, with_runtime};
use crate::device::{Advance, Running};
use crate::exec::Stall;
use crate::host::{Flaw, Stop, call_stack};

/// How long a thread that waits leaves the runtime to the others.
pub(super) const PAUSE: Duration = Duration::from_micros(200);
/// Work that keeps busy may be waiting all the same. It holds up the call that submits it for this long, and any later
/// call for a turn.
const FIRST_TURN: Duration = Duration::from_secs(1);
const TURN: Duration = Duration::from_millis(20);
/// As much as a program's own threads get.
const CALLBACK_STACK_BYTES: usize = 8 << 20;

/// The end of a piece of work. The default is in the past.
#[derive(Clone, Default)]
pub(super) struct Mark {
    pub ticket: u64,
    pub lane: Lane,
    /// It stays empty unless the device sanitizes.
    clock: Clock,
}

struct Task {
    mark: Mark,
    /// The tickets that have to end first.
    needs: Vec<u64>,
    state: State,
    /// The host's calls that submitted it, once they are needed.
    call: Option<Vec<u64>>,
    /// Whether it has waited for a write from outside, which then orders it with the writer.
    has_stalled: bool,
}

enum State {
    Unstarted(Operation),
    /// With the reason why it last stopped, if that was to wait.
    Kernel(Box<Running>, Option<Stall>),
    /// The sender is dropped when the callback returns.
    Callback(Receiver<()>),
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Done,
    Moved,
    Stood,
}

#[derive(Default)]
pub(super) struct Queue {
    tickets: u64,
    tasks: BTreeMap<u64, Task>,
    /// What submitted the task that is running, if that was an earlier call.
    running_call: Option<Vec<u64>>,
    /// Whether the host is held up by the task that is running, as by a copy to pageable memory.
    pub holds_host: bool,
    /// The error of a task, for the next call that waits.
    failure: Option<Status>,
    /// Since when the host has waited with nothing moving.
    idle_since: Option<Instant>,
    has_thread: bool,
}

impl Queue {
    pub fn is_pending(&self, mark: &Mark) -> bool {
        self.tasks.contains_key(&mark.ticket)
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}

impl Runtime {
    /// Runs an operation once the marks are reached, which is mostly at once.
    pub(super) fn enqueue(
        &mut self,
        lane: Lane,
        after: &[Mark],
        operation: Operation,
    ) -> Result<Mark, Status> {
        let mut after = after.to_vec();
        match operation {
            Operation::Graph(graph) => return self.enqueue_graph(graph, lane, &after),
            Operation::WaitEvent(event) => {
                after.extend(self.streams.event(event).map(|event| event.mark.clone()))
            }
            _ => {}
        }
        self.queue.tickets += 1;
        self.queue.idle_since = None;
        let mut mark = Mark { ticket: self.queue.tickets, lane, clock: Clock::default() };
        if self.device.config.sanitizes {
            mark.clock = self.ordering.next(lane, after.iter().map(|earlier| &earlier.clock));
        }
        // A graph can outlive an event of its own.
        if let Operation::RecordEvent(event) = operation
            && let Ok(event) = self.streams.event(event)
        {
            event.mark = mark.clone();
        }
        let needs = after.iter().filter(|mark| self.queue.is_pending(mark)).map(|mark| mark.ticket).collect();
        let mut task = Task {
            mark: mark.clone(),
            needs,
            state: State::Unstarted(operation),
            call: None,
            has_stalled: false,
        };
        if !task.needs.is_empty() || self.step(&mut task, FIRST_TURN)? != Step::Done {
            task.call = Some(call_stack());
            self.queue.tasks.insert(mark.ticket, task);
            self.start_thread();
        }
        Ok(mark)
    }

    /// The host's calls that submitted the work which is running.
    pub(super) fn submission(&self) -> Vec<u64> {
        self.queue.running_call.clone().unwrap_or_else(call_stack)
    }

    /// Blocks the call until the marks are reached.
    pub(super) fn reach(&mut self, marks: &[Mark]) -> Result<(), Status> {
        self.block_while(|queue| marks.iter().any(|mark| queue.is_pending(mark)))
    }

    /// Blocks the call until all work has ended.
    pub(super) fn drain(&mut self) -> Result<(), Status> {
        self.block_while(|queue| !queue.is_empty())
    }

    /// A wait that the program has asked for, after which it may look at the results.
    pub(super) fn wait_for(&mut self, marks: &[Mark]) -> Result<(), Status> {
        self.reach(marks)?;
        self.synchronise();
        marks.iter().for_each(|mark| self.ordering.host_sees(&mark.clock));
        self.queue.failure.take().map_or(Ok(()), Err)
    }

    pub(super) fn wait_for_device(&mut self) -> Result<(), Status> {
        self.drain()?;
        self.ordering.host_sees_all();
        self.wait_for(&[])
    }

    pub(super) fn query(&mut self, marks: &[Mark]) -> Result<(), Status> {
        self.run_tasks();
        if marks.iter().any(|mark| self.queue.is_pending(mark)) {
            Err(Status::NotReady)
        } else {
            self.wait_for(marks)
        }
    }

    fn block_while(&mut self, is_early: impl Fn(&Queue) -> bool) -> Result<(), Status> {
        let has_moved = is_early(&self.queue) && self.run_tasks();
        if !is_early(&self.queue) {
            return Ok(());
        }
        if !has_moved {
            self.stop_if_deadlocked();
        }
        Err(Status::Blocked)
    }

    /// Gives a turn to each task that needs no other. Returns whether any got further.
    fn run_tasks(&mut self) -> bool {
        let mut has_moved = false;
        for ticket in Vec::from_iter(self.queue.tasks.keys().copied()) {
            let tasks = &mut self.queue.tasks;
            let is_free = !tasks[&ticket].needs.iter().any(|needed| tasks.contains_key(needed));
            let Some(mut task) = is_free.then(|| tasks.remove(&ticket)).flatten() else { continue };
            let step = self.step(&mut task, TURN).unwrap_or_else(|status| {
                self.queue.failure = Some(status);
                Step::Done
            });
            has_moved |= step != Step::Stood;
            if step != Step::Done {
                self.queue.tasks.insert(ticket, task);
            }
        }
        self.queue.idle_since.take_if(|_| has_moved);
        has_moved
    }

    fn step(&mut self, task: &mut Task, turn: Duration) -> Result<Step, Status> {
        self.queue.running_call.clone_from(&task.call);
        let step = self.take_turn(task, turn);
        if self.device.config.sanitizes {
            self.sanitize(task);
        }
        self.queue.running_call = None;
        step
    }

    fn take_turn(&mut self, task: &mut Task, turn: Duration) -> Result<Step, Status> {
        match &mut task.state {
            State::Unstarted(Operation::WaitValue(condition)) if !condition.holds(self)? => Ok(Step::Stood),
            State::Unstarted(operation) => {
                let Some(started) = self.start(operation)? else { return Ok(Step::Done) };
                task.state = started;
                self.take_turn(task, turn).map(|step| if step == Step::Stood { Step::Moved } else { step })
            }
            State::Kernel(running, last_stall) => {
                let deadline = (!self.supervisor.is_compared()).then(|| Instant::now() + turn);
                let advance = self.device.advance(running, deadline);
                *last_stall = None;
                Ok(match self.check(advance)? {
                    Advance::Done => Step::Done,
                    Advance::Unfinished => Step::Moved,
                    Advance::Stalled(stall) => {
                        task.has_stalled = true;
                        if last_stall.insert(stall).has_progressed { Step::Moved } else { Step::Stood }
                    }
                })
            }
            State::Callback(end) => Ok(if end.recv_timeout(turn) == Err(RecvTimeoutError::Timeout) {
                Step::Moved
            } else {
                Step::Done
            }),
        }
    }

    /// `None` if that is all there is to it.
    fn start(&mut self, operation: &Operation) -> Result<Option<State>, Status> {
        match operation {
            Operation::Kernel(call) => {
                return Ok(Some(State::Kernel(Box::new(self.start_kernel(call)?), None)));
            }
            Operation::Host(call) => return self.start_callback(*call).map(Some),
            Operation::Copy(transfer) => self.run_copy(transfer)?,
            Operation::Fill(fill) => self.run_fill(fill)?,
            Operation::Library(function, work) => self.run_library_call(function, work),
            Operation::RecordEvent(event) => {
                self.streams.event(*event).into_iter().for_each(|event| event.time = Some(Instant::now()));
            }
            Operation::Free(address) => self.free(*address)?,
            // The work of another stream may be what wrote the value.
            Operation::WaitValue(_) => self.ordering.host_sees_all(),
            Operation::Graph(_) | Operation::Empty | Operation::WaitEvent(_) | Operation::Allocate { .. } => {
            }
        }
        Ok(None)
    }

    /// A callback has a thread of its own, as in HIP, since it may wait for the one that submits it.
    fn start_callback(&mut self, HostCall { function, data, stream }: HostCall) -> Result<State, Status> {
        self.synchronise();
        // The callback may tell the host that the stream has come this far.
        self.queue.holds_host = true;
        let (running, end) = mpsc::channel();
        let spawned = thread::Builder::new().stack_size(CALLBACK_STACK_BYTES).spawn(move || {
            IS_INSIDE.set(true);
            function.call(stream, data);
            drop(running);
        });
        spawned.map(|_| State::Callback(end)).map_err(|_| Status::OutOfMemory)
    }

    fn sanitize(&mut self, task: &Task) {
        let (footprint, flaws) = (mem::take(&mut self.device.footprint), mem::take(&mut self.device.flaws));
        if !(flaws.is_empty() && footprint.stretches().is_empty()) {
            let (call, place) = (self.submission(), (task.mark.lane, &task.mark.clock));
            let missing = match task.has_stalled {
                true => None,
                false => self.ordering.add(place, footprint, call.clone(), &self.device.memory),
            };
            let in_kernels = flaws.into_iter().map(|fault| Flaw::Kernel { fault, launch: call.clone() });
            self.supervisor.report(in_kernels.chain(missing.map(Flaw::MissingWait)));
        }
        if mem::take(&mut self.queue.holds_host) {
            self.ordering.host_sees(&task.mark.clock);
        }
    }

    /// The host waits, and nothing has moved. Only time or another thread can help.
    fn stop_if_deadlocked(&mut self) {
        let may_end =
            |task: &Task| matches!(&task.state, State::Kernel(_, Some(stall)) if stall.may_end_by_itself);
        let has_hope = self.queue.tasks.values().any(may_end) || self.has_other_threads();
        if has_hope && self.queue.idle_since.get_or_insert_with(Instant::now).elapsed() < Stall::PATIENCE {
            return;
        }
        let Some((_, task)) = self.queue.tasks.pop_first() else { return };
        self.queue.running_call = task.call;
        if let State::Kernel(mut running, Some(stall)) = task.state {
            let fault = self.device.abandon(&mut running, stall);
            let _ = self.check(fault);
        }
        let message = "this stream waits for ever: nothing that can still run writes the value".to_owned();
        self.stop(Stop::Other { message, stack: self.submission() })
    }

    fn has_other_threads(&self) -> bool {
        let own = 1 + usize::from(self.queue.has_thread) + self.device.helper_threads();
        std::fs::read_dir("/proc/self/task").map_or(true, |threads| threads.count() > own)
    }

    /// Without the thread, the calls that wait still run the tasks.
    fn start_thread(&mut self) {
        let has_work = |runtime: &mut Runtime| {
            runtime.run_tasks();
            runtime.queue.has_thread = !runtime.queue.is_empty();
            Ok(runtime.queue.has_thread)
        };
        let work = move || {
            while with_runtime(has_work) == Ok(true) {
                thread::sleep(5 * PAUSE);
            }
        };
        self.queue.has_thread = self.queue.has_thread || thread::Builder::new().spawn(work).is_ok();
    }
}
