//! Takes a warp's read in one step where no store is near enough to race with it. Most reads are of that kind, and
//! looking at each lane's word would be most of the sanitizer's time.

use rustc_hash::FxHashMap;

use super::order::{Moment, Order, Time};
use super::shadow::{Touch, Use, WORD, words};
use super::{BlockWatch, Footprint, is_shared, thread};
use crate::Allocation;
use crate::code::{LocationId, Locations, Reg};
use crate::exec::access::Site;
use crate::exec::registers::HALF;
use crate::exec::{Machine, lanes};

/// After so many reads by warps and no store, a buffer is taken for one of the launch's inputs. A race between a later
/// store and the reads from then on is missed.
const READS_OF_AN_INPUT: u32 = 1024;
/// More reads of shared memory than this are not put off.
const MOST_PUT_OFF: usize = 4096;

/// What a launch has done with each buffer, by its address.
#[derive(Default)]
pub(crate) struct Buffers {
    uses: FxHashMap<u64, BufferUse>,
    last_written: u64,
}

#[derive(Default)]
struct BufferUse {
    is_written: bool,
    reads: u32,
    /// One bit for each word that has been read as an input, and one of the places that did.
    input_words: Vec<u64>,
    location: LocationId,
}

impl Buffers {
    #[inline]
    pub fn note_store(&mut self, buffer: u64) {
        if std::mem::replace(&mut self.last_written, buffer) != buffer {
            self.uses.entry(buffer).or_default().is_written = true;
        }
    }

    /// Returns whether the buffer is an input, so that nothing more needs to be remembered of the read.
    fn note_read(&mut self, buffer: &Allocation, read: &WarpRead) -> bool {
        let own = self.uses.entry(buffer.address).or_default();
        own.reads = own.reads.saturating_add(1);
        if own.is_written || own.reads < READS_OF_AN_INPUT || !buffer.address.is_multiple_of(WORD) {
            return false;
        }
        own.input_words.resize(buffer.bytes.div_ceil(64 * WORD) as usize, 0);
        own.location = read.location;
        for (_, address) in read.accesses() {
            // A part of a word is left out, which can only hide a missing wait.
            let offset = address - buffer.address;
            for word in offset.div_ceil(WORD)..(offset + read.bytes as u64) / WORD {
                own.input_words[word as usize / 64] |= 1 << (word % 64);
            }
        }
        true
    }

    pub(super) fn add_reads(&self, footprint: &mut Footprint, locations: &Locations) {
        for (&buffer, own) in &self.uses {
            for (group, &bits) in (0..).zip(&own.input_words) {
                let mut add = |first: u64, count: u64| {
                    let start = buffer + (64 * group + first) * WORD;
                    footprint.add(start..start + count * WORD, Use::Read, || {
                        locations.trace(own.location).collect()
                    });
                };
                if bits == u64::MAX { add(0, 64) } else { lanes(bits).for_each(|bit| add(bit as u64, 1)) }
            }
        }
    }
}

/// A load by the active lanes of a warp.
pub(crate) struct WarpRead {
    addresses: [u64; HALF],
    active: u64,
    bytes: usize,
    warp: usize,
    time: Time,
    location: LocationId,
}

impl WarpRead {
    /// Each lane with its address.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, u64)> {
        lanes(self.active).map(|lane| (lane, self.addresses[lane % HALF]))
    }

    /// The lowest address, and how far the read reaches from there.
    fn span(&self) -> (u64, u64) {
        let widen =
            |(low, high): (u64, u64), (_, address): (usize, u64)| (low.min(address), high.max(address));
        let (low, high) = self.accesses().fold((u64::MAX, 0), widen);
        (low, high - low + self.bytes as u64)
    }
}

/// The reads of shared memory since the last barrier, for as long as there has been no store to it.
#[derive(Default)]
pub(super) struct PutOff {
    reads: Vec<WarpRead>,
    has_had_store: bool,
    /// Until an unset value is stored, only a zero can be unset.
    holds_unset_values: bool,
}

impl PutOff {
    pub fn pass_barrier(&mut self) {
        self.reads.clear();
        self.has_had_store = false;
    }
}

impl BlockWatch {
    /// Remembers the reads that were put off, since the store may race with them.
    #[inline]
    pub(super) fn before_shared_store(&mut self, order: &Order, is_unset: bool) {
        self.put_off.holds_unset_values |= is_unset;
        if std::mem::replace(&mut self.put_off.has_had_store, true) {
            return;
        }
        for read in self.put_off.reads.drain(..) {
            for (lane, address) in read.accesses() {
                let moment = Moment { block: self.number, thread: thread(read.warp, lane), time: read.time };
                for (number, bytes) in words(address, read.bytes) {
                    let (word, others) = self.shared.word(number, Use::Read);
                    let touch = Touch { moment, location: read.location, bytes, kind: Use::Read };
                    word.record(others, touch, false, order, &mut self.order);
                }
            }
        }
    }
}

impl Machine<'_> {
    /// It has to be taken before the load, whose result may have the pointer's register.
    pub fn warp_read(&self, site: &Site, pointer: Reg) -> WarpRead {
        let (time, location) = self.sanitizer.as_ref().map_or((0, None), |it| (it.order.now(), it.location));
        let addresses = std::array::from_fn(|lane| site.address(self, pointer, lane));
        WarpRead { addresses, active: self.exec, bytes: site.bytes, warp: self.wave.index, time, location }
    }

    /// Takes note of a load that has left its values in `loaded`, unless it has to be watched lane by lane.
    pub fn watch_quietly(&mut self, site: &Site, read: WarpRead, loaded: Reg) -> Option<WarpRead> {
        let (Some(sanitizer), (start, bytes)) = (self.sanitizer.as_deref_mut(), read.span()) else {
            return None;
        };
        // Fresh memory holds zeros.
        let zeros = || read.accesses().filter(|&(lane, _)| self.regs.get(loaded, lane) == 0);
        if !is_shared(start) {
            let region = self.regions.last(site).filter(|region| region.allocation.contains(start, bytes));
            let is_quiet = region.is_some_and(|region| {
                sanitizer.buffers.note_read(&region.allocation, &read)
                    && !zeros().any(|(_, address)| region.is_unset(address, read.bytes))
            });
            return (!is_quiet).then_some(read);
        }
        let BlockWatch { put_off, shared, .. } = &mut self.block.watch;
        let is_quiet = !(put_off.has_had_store || put_off.holds_unset_values)
            && put_off.reads.len() < MOST_PUT_OFF
            && self.launch.is_in_shared_variable(start as u32, bytes as usize)
            && zeros().all(|(_, address)| {
                shared.word(address / WORD, Use::Write).0.set >> (address % WORD) & 1 == 1
            });
        if !is_quiet {
            return Some(read);
        }
        put_off.reads.push(read);
        None
    }
}
