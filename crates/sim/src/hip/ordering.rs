//! Finds work in two streams that touches the same memory with no wait between the two.
//!
//! Work runs when it is submitted, so such a program gives the intended result here and may not on a GPU.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::exec::sanitizer::{Footprint, Stretch};
use crate::memory::Memory;
use crate::{Allocation, SourceLine};

use serde::{Deserialize, Serialize};

/// Older work of a stream is not compared with new work.
const REMEMBERED: usize = 64;

/// For each stream, how many pieces of its work are known to have ended.
#[derive(Clone, Default)]
struct Clock(BTreeMap<usize, u64>);

impl Clock {
    fn count(&self, stream: usize) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    fn join(&mut self, other: &Clock) {
        for (&stream, &count) in &other.0 {
            self.0.insert(stream, count.max(self.count(stream)));
        }
    }
}

struct Work {
    /// Its place in its stream, from 1.
    number: u64,
    footprint: Footprint,
    call: Vec<u64>,
}

#[derive(Default)]
struct Queue {
    clock: Clock,
    /// Whether it and the null stream wait for each other.
    is_blocking: bool,
    /// What the host has not waited for.
    pending: VecDeque<Work>,
}

/// One side of a [`MissingWait`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Party {
    /// The host's calls that submitted the work, innermost first.
    pub call: Vec<u64>,
    /// The line of a kernel, and its callers. It is empty for a copy.
    pub trace: Vec<SourceLine>,
    /// Whether it changes the memory.
    pub writes: bool,
}

/// Two pieces of work that nothing orders.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MissingWait {
    pub allocation: Allocation,
    pub earlier: Party,
    pub later: Party,
}

#[derive(Default)]
pub(super) struct Ordering {
    queues: BTreeMap<usize, Queue>,
    events: HashMap<usize, Clock>,
    host: Clock,
    /// The stream that was entered last.
    current: usize,
    /// Whether the host waits for the work that is running, as for a copy to pageable memory.
    pub holds_host: bool,
}

impl Ordering {
    /// Puts the next work of a stream after what the host has seen, and what the null stream orders it with.
    pub fn enter(&mut self, stream: usize, is_blocking: bool) {
        let mut clock = self.host.clone();
        for (&other, queue) in &self.queues {
            if other == stream || is_blocking && queue.is_blocking && (stream == 0 || other == 0) {
                clock.join(&queue.clock);
            }
        }
        let queue = self.queues.entry(stream).or_default();
        (queue.clock, queue.is_blocking) = (clock, is_blocking);
        self.current = stream;
    }

    /// Adds work to the stream that was entered last.
    pub fn add(&mut self, mut footprint: Footprint, call: Vec<u64>, memory: &Memory) -> Option<MissingWait> {
        footprint.settle();
        let stream = self.current;
        let clock = &self.queues.get(&stream)?.clock;
        let party = |stretch: &Stretch, call: &[u64]| Party {
            call: call.to_vec(),
            trace: stretch.trace.clone(),
            writes: stretch.kind.writes(),
        };
        let mut unordered = self.queues.iter().flat_map(|(&other, queue)| {
            queue.pending.iter().rev().take_while(move |work| work.number > clock.count(other))
        });
        let missing = unordered.find_map(|work| {
            let [own, theirs] = footprint.clash(&work.footprint)?;
            let allocation = memory.region_at(own.bytes.start)?.allocation.clone();
            Some(MissingWait { allocation, earlier: party(theirs, &work.call), later: party(own, &call) })
        });
        let queue = self.queues.get_mut(&stream)?;
        let number = queue.clock.count(stream) + 1;
        queue.clock.0.insert(stream, number);
        queue.pending.drain(..queue.pending.len().saturating_sub(REMEMBERED - 1));
        queue.pending.push_back(Work { number, footprint, call });
        missing
    }

    pub fn record_event(&mut self, event: usize) {
        self.events.insert(event, self.clock(self.current));
    }

    pub fn stream_waits(&mut self, stream: usize, event: usize) {
        let seen = self.events.get(&event).cloned().unwrap_or_default();
        self.queues.entry(stream).or_default().clock.join(&seen);
    }

    pub fn host_waits_for_event(&mut self, event: usize) {
        self.host_sees(&self.events.get(&event).cloned().unwrap_or_default());
    }

    pub fn host_waits_for_stream(&mut self, stream: usize) {
        self.host_sees(&self.clock(stream));
    }

    pub fn host_waits_for_device(&mut self) {
        Vec::from_iter(self.queues.keys().copied())
            .into_iter()
            .for_each(|stream| self.host_waits_for_stream(stream));
    }

    fn clock(&self, stream: usize) -> Clock {
        self.queues.get(&stream).map(|queue| queue.clock.clone()).unwrap_or_default()
    }

    fn host_sees(&mut self, clock: &Clock) {
        self.host.join(clock);
        for (&stream, queue) in &mut self.queues {
            queue.pending.retain(|work| work.number > self.host.count(stream));
        }
    }
}
