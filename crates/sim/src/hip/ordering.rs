//! Finds work that touches the same memory as another stream, or as the host, with no wait between the two.
//!
//! Work mostly runs when it is submitted, so such a program gives the intended result here and may not on a GPU.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use crate::exec::sanitizer::{Footprint, Stretch, Use};
use crate::memory::{Memory, PAGE, Protection, Region, protect};
use crate::{Allocation, MemoryKind, SourceLine};

use serde::{Deserialize, Serialize};

/// Older work of a lane is not compared with new work.
const REMEMBERED: usize = 64;

/// A stream, or a path through a graph. Its work runs in order.
pub(super) type Lane = usize;

/// For each lane, how many pieces of its work are known to have ended.
#[derive(Clone, Default)]
pub(super) struct Clock(BTreeMap<Lane, u64>);

impl Clock {
    fn count(&self, lane: Lane) -> u64 {
        self.0.get(&lane).copied().unwrap_or(0)
    }

    fn join(&mut self, other: &Clock) {
        for (&lane, &count) in &other.0 {
            self.0.insert(lane, count.max(self.count(lane)));
        }
    }
}

struct Work {
    /// Its place in its lane, from 1.
    number: u64,
    footprint: Footprint,
    call: Vec<u64>,
    guards: Vec<Guard>,
}

/// Pages that the host shares with the device, and of which one piece of work uses every byte. So any access that
/// faults there is a flaw.
struct Guard {
    pages: Range<u64>,
    protection: Protection,
    /// The index of the work's stretch that covers them.
    stretch: usize,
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

impl Party {
    fn of(stretch: &Stretch, call: &[u64]) -> Party {
        Party { call: call.to_vec(), trace: stretch.trace.clone(), writes: stretch.kind.writes() }
    }
}

/// Two uses of memory that nothing orders.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct MissingWait {
    pub allocation: Allocation,
    pub earlier: Party,
    pub later: Party,
    /// Whether the later is an access by host code, which is known to write only if the earlier reads.
    pub is_by_host: bool,
}

#[derive(Default)]
pub(super) struct Ordering {
    submitted: Clock,
    host: Clock,
    /// What the host has not waited for.
    unseen: BTreeMap<Lane, VecDeque<Work>>,
}

impl Ordering {
    /// The clock of a lane's next work, which comes after these and after what the host has seen.
    pub fn next<'c>(&mut self, lane: Lane, after: impl Iterator<Item = &'c Clock>) -> Clock {
        let (mut clock, number) = (self.host.clone(), self.submitted.count(lane) + 1);
        after.for_each(|earlier| clock.join(earlier));
        self.submitted.0.insert(lane, number);
        clock.0.insert(lane, number);
        clock
    }

    /// Takes note of work that has run.
    pub fn add(
        &mut self,
        (lane, clock): (Lane, &Clock),
        mut footprint: Footprint,
        call: Vec<u64>,
        memory: &Memory,
    ) -> Option<MissingWait> {
        footprint.stretches().first()?;
        footprint.settle();
        let mut unordered = self.unseen.iter().flat_map(|(&other, works)| {
            works.iter().rev().take_while(move |work| work.number > clock.count(other))
        });
        let missing = unordered.find_map(|work| {
            let [own, theirs] = footprint.clash(&work.footprint)?;
            let allocation = memory.region_at(own.bytes.start)?.allocation.clone();
            let (earlier, later) = (Party::of(theirs, &work.call), Party::of(own, &call));
            Some(MissingWait { allocation, earlier, later, is_by_host: false })
        });
        match guards(&footprint, memory) {
            Some(guards) => {
                let works = self.unseen.entry(lane).or_default();
                works.drain(..works.len().saturating_sub(REMEMBERED - 1));
                works.push_back(Work { number: clock.count(lane), footprint, call, guards });
            }
            None => self.host_sees(clock),
        }
        missing
    }

    pub fn host_sees(&mut self, clock: &Clock) {
        self.host.join(clock);
        self.unseen.retain(|&lane, works| {
            works.retain(|work| work.number > self.host.count(lane));
            !works.is_empty()
        });
    }

    pub fn host_sees_all(&mut self) {
        self.host_sees(&self.submitted.clone());
    }

    /// Makes host code fault where it touches what it has not waited for.
    pub fn raise_guards(&self) {
        for protection in [Protection::ReadOnly, Protection::Closed] {
            self.pages(Some(protection)).iter().for_each(|pages| protect(pages, protection));
        }
    }

    pub fn lower_guards(&self) {
        self.pages(None).iter().for_each(|pages| protect(pages, Protection::Open));
    }

    /// Host code has faulted at `address`. The guards there go, so that it can go on.
    pub fn host_touches(
        &mut self,
        address: u64,
        call: Vec<u64>,
        allocation: Allocation,
    ) -> Option<MissingWait> {
        let mut rivals = Vec::new();
        for work in self.unseen.values_mut().flatten() {
            let guards = work.guards.extract_if(.., |guard| guard.pages.contains(&address));
            rivals.extend(
                guards.map(|guard| Party::of(&work.footprint.stretches()[guard.stretch], &work.call)),
            );
        }
        let earlier = rivals.into_iter().max_by_key(|rival| rival.writes)?;
        let later = Party { call, trace: Vec::new(), writes: !earlier.writes };
        Some(MissingWait { allocation, earlier, later, is_by_host: true })
    }

    /// The guarded pages, or those that need one kind of protection.
    fn pages(&self, protection: Option<Protection>) -> Vec<Range<u64>> {
        let guards = self.unseen.values().flatten().flat_map(|work| &work.guards);
        let guards = guards.filter(|guard| protection.is_none_or(|wanted| guard.protection == wanted));
        let mut pages = Vec::from_iter(guards.map(|guard| guard.pages.clone()));
        pages.sort_by_key(|pages| (pages.start, pages.end));
        pages.dedup();
        pages
    }
}

/// `None` if the work stores to a flag that the host can read, and so may tell the host how far its stream has come.
fn guards(footprint: &Footprint, memory: &Memory) -> Option<Vec<Guard>> {
    let (mut guards, mut region) = (Vec::new(), None::<Arc<Region>>);
    for (stretch, Stretch { bytes, kind, .. }) in footprint.stretches().iter().enumerate() {
        region = region
            .filter(|it| it.allocation.contains(bytes.start, 1))
            .or_else(|| memory.region_at(bytes.start));
        let Some(allocation) =
            region.as_ref().map(|it| &it.allocation).filter(|it| it.kind.is_shared_with_host())
        else {
            continue;
        };
        let protection = match kind {
            Use::FlagWrite => return None,
            Use::FlagRead => continue,
            Use::Read => Protection::ReadOnly,
            Use::Write => Protection::Closed,
        };
        // Nothing else lies in the last page of a buffer that the device has allocated.
        let owns_the_rest =
            bytes.end == allocation.address + allocation.bytes && allocation.kind != MemoryKind::Registered;
        let end = if owns_the_rest { bytes.end.next_multiple_of(PAGE) } else { bytes.end / PAGE * PAGE };
        let pages = bytes.start.next_multiple_of(PAGE)..end;
        guards.extend((!pages.is_empty()).then_some(Guard { pages, protection, stretch }));
    }
    Some(guards)
}
