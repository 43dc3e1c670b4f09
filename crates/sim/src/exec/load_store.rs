//! Loads and stores for a whole wavefront.
//!
//! Lanes mostly touch neighbouring elements or the same one, at least within a row of a block. Groups that
//! do are checked and moved at once; the others one lane after another.
#![allow(unsafe_code)]

use multiversion::multiversion;

use super::access::{Site, Window};
use super::registers::{HALF, Word, halves, vectorised};
use super::{Machine, Trap, lanes};
use crate::Meaning;
use crate::code::{Operands, Reg};

/// The lanes of a host vector, and no more than a row of most 2-D blocks.
const GROUP: usize = 8;
const GROUPS: usize = HALF / GROUP;

/// An integer as it lies in memory, and the register word that holds it.
pub(crate) trait Stored: Copy + 'static {
    type Word: Word + From<Self>;
    fn narrow(word: Self::Word) -> Self;
}

macro_rules! stored {
    ($($memory:ty: $word:ty),*) => {$(
        impl Stored for $memory {
            type Word = $word;
            #[inline(always)]
            fn narrow(word: $word) -> Self {
                word as $memory
            }
        }
    )*};
}
stored!(u8: u32, u16: u32, u32: u32, u64: u64);

/// A pointer as it lies in a register.
pub(crate) trait Pointer: Word + Into<u64> + std::ops::BitOr<Output = Self> {
    /// By stride in bytes, the distance of each lane of a group from its first.
    const RAMPS: &'static [[Self; GROUP]; 9];
    fn minus(self, other: Self) -> Self;
}

macro_rules! pointers {
    ($($word:ty),*) => {$(
        impl Pointer for $word {
            const RAMPS: &'static [[Self; GROUP]; 9] = &{
                let (mut ramps, mut index) = ([[0; GROUP]; 9], 0);
                while index < 9 * GROUP {
                    ramps[index / GROUP][index % GROUP] = (index / GROUP * (index % GROUP)) as $word;
                    index += 1;
                }
                ramps
            };

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}
pointers!(u32, u64);

/// Turns the pointers of one half into offsets within a window.
struct Bounds<P> {
    /// The pointer that has offset 0.
    origin: P,
    bytes: u64,
}

impl<P: Pointer> Bounds<P> {
    /// The window that `lane` of `pointers` points into.
    #[inline(always)]
    fn around(
        m: &mut Machine,
        pointers: Reg,
        site: &Site,
        lane: usize,
        writes: bool,
    ) -> Result<(Window, Self), Box<Trap>> {
        let pointer = m.regs.half::<P>(pointers, lane / HALF)[lane % HALF];
        let address = site.flat(pointer.into());
        let window = m.resolve(site, lane, address, site.bytes, writes)?;
        let origin = pointer.minus(P::truncate((address - window.start).into()));
        Ok((window, Bounds { origin, bytes: window.bytes }))
    }

    /// The offset of `pointer`, if `bytes` from there on are inside the window.
    #[inline(always)]
    fn offset(&self, pointer: P, bytes: usize) -> Option<usize> {
        let offset: u64 = pointer.minus(self.origin).into();
        (offset <= self.bytes.checked_sub(bytes as u64)?).then_some(offset as usize)
    }

    /// The offset of each group, if the pointers in every group rise by `stride` and `bytes` from its first
    /// are inside the window.
    #[inline(always)]
    fn groups(&self, pointers: &[P; HALF], stride: usize, bytes: usize) -> Option<[usize; GROUPS]> {
        // Knowing that the ramp starts at 0, the compiler would set lane 0 apart and vectorise badly.
        let ramp = std::hint::black_box(&P::RAMPS[stride]);
        let (mut offsets, mut strays) = ([0; GROUPS], [P::default(); GROUP]);
        for (offset, group) in offsets.iter_mut().zip(pointers.as_chunks::<GROUP>().0) {
            *offset = self.offset(group[0], bytes)?;
            for lane in 0..GROUP {
                strays[lane] = strays[lane] | group[lane].minus(ramp[lane]).minus(group[0]);
            }
        }
        (strays == [P::default(); GROUP]).then_some(offsets)
    }
}

/// The stride of the first two lanes, if all are active and share their memory.
#[inline(always)]
fn stride<P: Pointer>(pointers: &[P; HALF], active: u32, window: &Window) -> Option<u64> {
    (active == u32::MAX && window.lane_stride == 0).then(|| pointers[1].minus(pointers[0]).into())
}

/// The order in which lanes make a store: in passes from the lowest lanes up, and within a pass from the highest down.
#[derive(Clone, Copy)]
struct StoreOrder {
    lanes_in_pass: u32,
}

impl StoreOrder {
    /// A pass of NVIDIA's has 128 bytes. AMD gives no order, and the highest lane is taken to win.
    #[inline(always)]
    fn of(m: &Machine, bytes: usize) -> Self {
        let is_cuda = m.launch.config.meaning == Meaning::Cuda;
        Self { lanes_in_pass: if is_cuda { 128 / bytes.clamp(4, 16).next_power_of_two() as u32 } else { 1 } }
    }

    #[inline(always)]
    fn next(self, waiting: u64) -> usize {
        let lowest = waiting.trailing_zeros();
        if self.lanes_in_pass == 1 {
            return lowest as usize;
        }
        let last_of_pass = lowest | (self.lanes_in_pass - 1);
        (waiting & (u64::MAX >> (63 - last_of_pass))).ilog2() as usize
    }

    fn lanes(self, mut waiting: u64) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lane = (waiting != 0).then(|| self.next(waiting))?;
            waiting &= !(1 << lane);
            Some(lane)
        })
    }
}

vectorised! {
    /// Loads a `T` in every active lane from the pointer in the first operand.
    pub(crate) fn load<P: Pointer, T: Stored>(
        m: &mut Machine,
        o: &Operands,
        site: &Site,
    ) -> Result<(), Box<Trap>> {
        let size = size_of::<T>();
        for half in halves(m.exec) {
            let mut waiting = (m.exec >> (half * HALF)) as u32;
            // Each turn serves the lanes that point into the same window as the first one that waits.
            while waiting != 0 {
                let leader = half * HALF + waiting.trailing_zeros() as usize;
                let (window, bounds) = Bounds::around(m, o.args[0], site, leader, false)?;
                let pointers = m.regs.half::<P>(o.args[0], half);
                let (stride, before) = (stride(pointers, waiting, &window), waiting);

                if stride == Some(size as u64)
                    && let Some(offsets) = bounds.groups(pointers, size, GROUP * size)
                {
                    let groups = m.regs.half_mut::<T::Word>(o.result, half).as_chunks_mut::<GROUP>().0;
                    for (group, offset) in groups.iter_mut().zip(offsets) {
                        // SAFETY: the whole group is inside the window.
                        let values = unsafe { window.base.add(offset).cast::<[T; GROUP]>().read_unaligned() };
                        *group = values.map(Into::into);
                    }
                    waiting = 0;
                } else if stride == Some(0)
                    && let Some(offsets) = bounds.groups(pointers, 0, size)
                {
                    let groups = m.regs.half_mut::<T::Word>(o.result, half).as_chunks_mut::<GROUP>().0;
                    for (group, offset) in groups.iter_mut().zip(offsets) {
                        // SAFETY: the element is inside the window.
                        *group =
                            [unsafe { window.base.add(offset).cast::<T>().read_unaligned() }.into(); GROUP];
                    }
                    waiting = 0;
                } else {
                    let pointers = *pointers;
                    let result = m.regs.half_mut::<T::Word>(o.result, half);
                    while waiting != 0 {
                        let lane = waiting.trailing_zeros() as usize;
                        let Some(offset) = bounds.offset(pointers[lane], size) else { break };
                        // SAFETY: the element is inside the window.
                        result[lane] =
                            unsafe { window.at(offset, half * HALF + lane).cast::<T>().read_unaligned() }
                                .into();
                        waiting &= waiting - 1;
                    }
                }
                m.note_read(&window, (before ^ waiting).count_ones() as usize * size);
            }
        }
        Ok(())
    }

    /// Stores the second operand through the first. Where lanes collide, the last in [`StoreOrder`] wins.
    pub(crate) fn store<P: Pointer, T: Stored>(
        m: &mut Machine,
        o: &Operands,
        site: &Site,
    ) -> Result<(), Box<Trap>> {
        if m.wave.spin.is_suspicious() {
            return store_bytes(m, o, site);
        }
        let (size, order) = (size_of::<T>(), StoreOrder::of(m, size_of::<T>()));
        for half in halves(m.exec) {
            let mut waiting = (m.exec >> (half * HALF)) as u32;
            while waiting != 0 {
                let leader = half * HALF + order.next(waiting.into());
                let (window, bounds) = Bounds::around(m, o.args[0], site, leader, true)?;
                let pointers = m.regs.half::<P>(o.args[0], half);
                let (values, before) = (m.regs.half::<T::Word>(o.args[1], half), waiting);

                if stride(pointers, waiting, &window) == Some(size as u64)
                    && let Some(offsets) = bounds.groups(pointers, size, GROUP * size)
                {
                    for (group, offset) in values.as_chunks::<GROUP>().0.iter().zip(offsets) {
                        // SAFETY: the whole group is inside the window.
                        unsafe {
                            window.base.add(offset).cast::<[T; GROUP]>().write_unaligned(group.map(T::narrow))
                        };
                    }
                    waiting = 0;
                }
                while waiting != 0 {
                    let lane = order.next(waiting.into());
                    let Some(offset) = bounds.offset(pointers[lane], size) else { break };
                    // SAFETY: the element is inside the window.
                    unsafe {
                        window
                            .at(offset, half * HALF + lane)
                            .cast::<T>()
                            .write_unaligned(T::narrow(values[lane]))
                    };
                    waiting &= !(1 << lane);
                }

                m.note_write(&window, (before ^ waiting).count_ones() as usize * size, true);
                if m.launch.memory.tracks_writers {
                    for lane in lanes((before ^ waiting).into()) {
                        m.note_writer(site, &window, site.address(m, o.args[0], half * HALF + lane), size);
                    }
                }
            }
        }
        Ok(())
    }
}

/// [`load`] for any size up to 16 bytes.
pub(crate) fn load_bytes(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    for lane in lanes(m.exec) {
        let mut value = [0; 16];
        m.read_bytes(site, lane, site.address(m, o.args[0], lane), &mut value[..site.bytes])?;
        m.regs.set(o.result, lane, u128::from_le_bytes(value));
    }
    Ok(())
}

/// [`store`] for any size up to 16 bytes.
pub(crate) fn store_bytes(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    for lane in StoreOrder::of(m, site.bytes).lanes(m.exec) {
        let value = m.regs.get(o.args[1], lane).to_le_bytes();
        m.write_bytes(site, lane, site.address(m, o.args[0], lane), &value[..site.bytes])?;
    }
    Ok(())
}

/// A volatile or atomic load: another worker's store is seen whole or not at all, if it is aligned.
pub(crate) fn load_whole(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    if !is_aligned(m, o, site) {
        return load_bytes(m, o, site);
    }
    for lane in lanes(m.exec) {
        let value = m.atomic(site, lane, site.address(m, o.args[0], lane), None)?;
        m.regs.set(o.result, lane, value);
    }
    Ok(())
}

/// The store to go with [`load_whole`].
pub(crate) fn store_whole(m: &mut Machine, o: &Operands, site: &Site) -> Result<(), Box<Trap>> {
    if !is_aligned(m, o, site) {
        return store_bytes(m, o, site);
    }
    let bytes_read = m.counts.global_bytes_read;
    for lane in StoreOrder::of(m, site.bytes).lanes(m.exec) {
        let value = m.regs.get(o.args[1], lane);
        m.atomic(site, lane, site.address(m, o.args[0], lane), Some(&|_, _| Some(value)))?;
    }
    m.counts.global_bytes_read = bytes_read;
    Ok(())
}

fn is_aligned(m: &Machine, o: &Operands, site: &Site) -> bool {
    lanes(m.exec).all(|lane| site.address(m, o.args[0], lane).is_multiple_of(site.bytes as u64))
}
