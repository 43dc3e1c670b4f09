//! Watches a launch for races, for overruns between shared arrays, and for unset values that reach a result or a
//! branch. It runs under CUDA's meaning, on one worker.

mod footprint;
mod order;
mod quiet_reads;
mod shadow;

pub(crate) use footprint::{Footprint, Stretch};
pub(crate) use order::FenceScope;
pub(crate) use shadow::Use;

use rustc_hash::{FxHashMap, FxHashSet};

use super::block::BlockState;
use super::launch::{LDS_APERTURE, Launch};
use super::{Machine, Trap};
use crate::code::{BarrierScope, LocationId, Op, Reg};
use crate::{Access, FaultKind, Rival, Sink, Spot};
use order::{BlockOrder, Moment, Order};
use quiet_reads::{Buffers, PutOff};
use shadow::{Bytes, Others, Shadow, Touch, words};

/// What is kept for a whole launch.
#[derive(Default)]
pub(crate) struct Sanitizer {
    order: Order,
    global: Shadow,
    pub(super) buffers: Buffers,
    /// The operation that is running, and the lanes in which an operand of it is unset.
    location: LocationId,
    unset_operands: u32,
    /// The lanes in which it has loaded an unset value.
    unset_loads: u32,
    /// The pairs of places that have been reported.
    reported: FxHashSet<[LocationId; 2]>,
    /// What the wavefront has yet to give a place and a thread.
    pub found: Vec<(Trap, LocationId)>,
}

/// What is kept for a block.
#[derive(Default)]
pub(crate) struct BlockWatch {
    number: u32,
    order: BlockOrder,
    shared: Shadow,
    put_off: PutOff,
    /// How many barriers the block had passed when an operation last ran.
    barriers: u64,
    is_at_grid_barrier: bool,
    /// For each thread that has read an unset value, where it last did.
    unset_reads: FxHashMap<u16, UnsetRead>,
    last_unset_read: Option<UnsetRead>,
    /// The words of the threads' own memory that an unset value has been stored to.
    unset_locals: FxHashSet<(u16, u64)>,
}

#[derive(Clone, Copy)]
struct UnsetRead {
    address: u64,
    location: LocationId,
}

impl BlockWatch {
    pub fn start(&mut self, number: u32, barriers: u64) {
        let mut shared = std::mem::take(&mut self.shared);
        shared.clear();
        *self = BlockWatch { number, shared, barriers, ..BlockWatch::default() };
    }
}

impl Sanitizer {
    pub fn footprint(&self, launch: &Launch) -> Footprint {
        let mut footprint = Footprint::of_launch(&self.global, &launch.program.locations);
        self.buffers.add_reads(&mut footprint, &launch.program.locations);
        footprint
    }

    /// A copy stores what the same operation has loaded.
    fn stores_unset(&self, lane: usize) -> bool {
        (self.unset_operands | self.unset_loads) >> lane & 1 == 1
    }

    /// Takes note of the barriers that the block has passed.
    pub fn resume(&mut self, block: &mut BlockState) {
        let watch = &mut block.watch;
        if std::mem::replace(&mut watch.barriers, block.progress.barriers) != block.progress.barriers {
            self.order.pass_barrier(&mut watch.order);
            watch.put_off.pass_barrier();
            if std::mem::take(&mut watch.is_at_grid_barrier) {
                Order::acquire(&mut watch.order, self.order.now());
            }
        }
    }

    pub fn arrive(&mut self, watch: &mut BlockWatch, scope: BarrierScope) {
        if scope == BarrierScope::Grid {
            self.order.fence(&mut watch.order, true);
            self.order.release(&mut watch.order, watch.number);
            watch.is_at_grid_barrier = true;
        }
    }

    /// `lanes` of a warp have had an unset value decide something, at `location`.
    pub fn use_unset(&mut self, sink: Sink, place: Place<'_>, lanes: u32) {
        let Place { launch, watch, warp, location } = place;
        let lane = lanes.trailing_zeros() as usize;
        // A value that came by a shuffle was read by another thread.
        let read = watch.unset_reads.get(&thread(warp, lane)).copied().or(watch.last_unset_read);
        let Some(read) = read.filter(|read| self.reported.insert([read.location; 2])) else { return };
        let read_at = launch.program.locations.trace(read.location).collect();
        let kind = FaultKind::UnsetUse { sink, spot: spot_at(launch, read.address), read_at };
        self.found.push((Trap { lane, kind }, location));
    }
}

/// Where a warp is.
pub(crate) struct Place<'p> {
    pub launch: &'p Launch<'p>,
    pub watch: &'p BlockWatch,
    pub warp: usize,
    pub location: LocationId,
}

fn thread(warp: usize, lane: usize) -> u16 {
    (32 * warp + lane) as u16
}

fn is_shared(address: u64) -> bool {
    address & !0xffff_ffff == LDS_APERTURE
}

fn spot_at(launch: &Launch, address: u64) -> Spot {
    match launch.memory.region_at(address) {
        Some(region) => Spot::Global {
            allocation: region.allocation.clone(),
            offset: address - region.allocation.address,
        },
        None => launch.nearest_shared_variable(address as u32),
    }
}

/// One lane's access.
#[derive(Clone, Copy, Default)]
pub(crate) struct Visit {
    pub lane: usize,
    pub address: u64,
    pub bytes: usize,
    pub kind: Use,
    /// Whether it stores what is there already.
    pub changes_nothing: bool,
    /// Whether what it stores depends on what was there.
    pub is_update: bool,
    /// Whether the device knows that nothing has written this global memory.
    pub is_fresh: bool,
}

impl Machine<'_> {
    /// Runs an operation, and marks its result as unset where an operand or what it loads is.
    pub fn run_watched(&mut self, op: &Op) -> Result<(), Box<Trap>> {
        let unset = op.args().iter().fold(0, |lanes, &operand| lanes | self.regs.unset_lanes(operand));
        if let Some(sanitizer) = &mut self.sanitizer {
            (sanitizer.location, sanitizer.unset_operands, sanitizer.unset_loads) = (op.location, unset, 0);
        }
        (op.run)(self, &op.operands)?;
        if let (Some(result), Some(sanitizer)) = (op.result(), &self.sanitizer) {
            self.regs.mark_unset(result, unset | sanitizer.unset_loads, self.exec as u32);
        }
        Ok(())
    }

    /// The result of a choice is unset only where the condition or the chosen value is.
    pub fn watch_choice(&mut self, [result, condition, yes, no]: [Reg; 4]) {
        let holds = self.regs.ballot(condition, self.exec) as u32;
        let [condition, yes, no] = [condition, yes, no].map(|operand| self.regs.unset_lanes(operand));
        self.regs.mark_unset(result, condition | yes & holds | no & !holds, self.exec as u32);
    }

    /// The running lanes have their answers from one of CUDA's warp operations.
    pub fn watch_meeting(&mut self) {
        let Some(sanitizer) = &mut self.sanitizer else { return };
        let (meetings, mut left) = (&self.wave.meetings, self.exec as u32);
        sanitizer.unset_loads = meetings.unset_answers;
        while left != 0 {
            let lane = left.trailing_zeros() as usize;
            let members = meetings.members_of(lane) | 1 << lane;
            sanitizer.order.meet(&mut self.block.watch.order, self.wave.index, members);
            left &= !members;
        }
    }

    pub fn watch_fence(&mut self, scope: FenceScope) {
        let (Some(sanitizer), order) = (&mut self.sanitizer, &mut self.block.watch.order) else { return };
        match scope {
            FenceScope::Warp => sanitizer.order.meet(order, self.wave.index, self.exec as u32),
            _ => sanitizer.order.fence(order, scope == FenceScope::Device),
        }
    }

    /// Follows unset values through a thread's own memory.
    pub fn watch_local(&mut self, Visit { lane, address, bytes, kind, .. }: Visit) {
        let (Some(sanitizer), unset) = (&mut self.sanitizer, &mut self.block.watch.unset_locals) else {
            return;
        };
        let mut places = words(address, bytes).map(|(word, _)| (thread(self.wave.index, lane), word));
        match kind.writes() {
            true if sanitizer.stores_unset(lane) => unset.extend(places),
            _ if unset.is_empty() => {}
            true => places.for_each(|place| _ = unset.remove(&place)),
            false => sanitizer.unset_loads |= u32::from(places.all(|place| unset.contains(&place))) << lane,
        }
    }

    /// For an access to shared or global memory.
    pub fn watch(&mut self, visit: Visit) {
        let (Some(sanitizer), launch) = (self.sanitizer.as_deref_mut(), self.launch) else { return };
        let (watch, Visit { lane, address, bytes, kind, .. }) = (&mut self.block.watch, visit);
        let (location, access) =
            (sanitizer.location, Access { address, bytes: bytes as u64, writes: kind.writes() });
        if is_shared(address) && !launch.is_in_shared_variable(address as u32, bytes) {
            if sanitizer.reported.insert([location; 2]) {
                let kind = FaultKind::Overrun { access, spot: spot_at(launch, address) };
                sanitizer.found.push((Trap { lane, kind }, location));
            }
            return;
        }

        let moment = Moment {
            block: watch.number,
            thread: thread(self.wave.index, lane),
            time: sanitizer.order.now(),
        };
        if kind == Use::FlagWrite {
            sanitizer.order.release(&mut watch.order, watch.number);
        }
        let has_unset_operand = sanitizer.stores_unset(lane);
        if kind.writes() && is_shared(address) {
            watch.before_shared_store(&sanitizer.order, has_unset_operand);
        }
        let mut is_fresh = visit.is_fresh || is_shared(address);
        for (number, bytes) in words(address, bytes) {
            let shadow = if is_shared(address) { &mut watch.shared } else { &mut sanitizer.global };
            let ((word, others), touch) =
                (shadow.word(number, kind), Touch { moment, location, bytes, kind });
            let is_set = word.set & bytes != 0 || !is_shared(address) && !visit.is_fresh;
            is_fresh &= !is_set;
            let rival = word.record(
                others,
                touch,
                visit.changes_nothing && is_set,
                &sanitizer.order,
                &mut watch.order,
            );
            if kind.writes() && has_unset_operand && is_shared(address) {
                word.set &= !bytes;
            }
            let is_new = |rival: &Touch| {
                sanitizer.reported.insert([location.min(rival.location), location.max(rival.location)])
            };
            if let Some(rival) = rival.filter(is_new) {
                let kind = FaultKind::Race {
                    access,
                    spot: spot_at(launch, address),
                    rival: describe(launch, rival),
                };
                sanitizer.found.push((Trap { lane, kind }, location));
            }
        }

        if is_fresh && (!kind.writes() || visit.is_update) {
            let read = UnsetRead { address, location };
            watch.unset_reads.insert(moment.thread, read);
            watch.last_unset_read = Some(read);
            sanitizer.unset_loads |= 1 << lane;
        }
        if is_fresh && visit.is_update || kind.writes() && has_unset_operand && !is_shared(address) {
            sanitizer.use_unset(
                Sink::Result,
                Place { launch, watch, warp: self.wave.index, location },
                1 << lane,
            );
        }
    }
}

impl shadow::Word {
    /// Remembers an access, and returns an earlier one that races with it.
    #[inline]
    fn record(
        &mut self,
        others: Option<&mut Others>,
        touch: Touch,
        changes_nothing: bool,
        order: &Order,
        block: &mut BlockOrder,
    ) -> Option<Touch> {
        let meets = |other: &Touch, bytes: Bytes| other.bytes & bytes != 0;
        if self.write.kind == Use::FlagWrite && touch.kind != Use::Write && meets(&self.write, touch.bytes) {
            Order::acquire(block, self.write.moment.time);
        }
        let is_unordered = |other: &Touch| !order.is_before(other.moment, touch.moment, block);
        let races = |other: &&Touch| {
            meets(other, touch.bytes) && touch.kind.races_with(other.kind) && is_unordered(other)
        };
        let earlier = others.as_deref().filter(|_| touch.kind.writes()).map_or(&[][..], |others| &others[..]);
        let rival = [&self.write].into_iter().chain(earlier).find(races).copied();
        if let Some([last, other]) = others {
            // The store that clears a counter must also come before the other threads' updates of it.
            if touch.kind == Use::FlagWrite && self.write.kind == Use::Write && self.write.bytes != 0 {
                *other = self.write;
            }
            if !touch.kind.writes() {
                if !last.moment.is_of_thread(touch.moment) && (other.bytes == 0 || !is_unordered(other)) {
                    *other = *last;
                }
                (*last, self.read) = (touch, self.read | touch.bytes);
                return rival;
            }
        }
        self.set |= touch.bytes;
        if touch.kind == Use::Write {
            self.plainly_written |= touch.bytes;
        }
        if touch.kind == Use::Write && changes_nothing {
            // Threads that all store one value leave the same in any order, and each of them may then read it.
            self.write.bytes &= if rival.is_some() { !touch.bytes } else { Bytes::MAX };
            return None;
        }
        self.write = touch;
        rival
    }
}

fn describe(launch: &Launch, touch: Touch) -> Box<Rival> {
    Box::new(Rival {
        block: launch.shape.grid.position(touch.moment.block.into()),
        thread: launch.shape.block.position(touch.moment.thread.into()),
        writes: touch.kind.writes(),
        trace: launch.program.locations.trace(touch.location).collect(),
    })
}
