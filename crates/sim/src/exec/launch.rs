//! What all wavefronts of a launch share.

use std::ops::Range;

use super::Watchdog;
use super::registers::{HALF, Lanes};
use crate::code::{KernelInfo, Program, SharedVariable};
use crate::memory::Memory;
use crate::{Config, LaunchShape, Spot};

/// Flat addresses of LDS and of private memory have these upper halves, which no host address has.
pub(crate) const LDS_APERTURE: u64 = 1 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

/// The launch's read-only memory: the dispatch packet, the implicit arguments, then the kernel's own.
pub(crate) const DISPATCH_PACKET: u64 = 4 << 48;
pub(crate) const IMPLICIT_ARGUMENTS: u64 = DISPATCH_PACKET + 256;
pub(crate) const KERNEL_ARGUMENTS: u64 = IMPLICIT_ARGUMENTS + 256;

pub(crate) struct Launch<'d> {
    pub config: &'d Config,
    pub memory: &'d Memory,
    pub watchdog: Option<&'d Watchdog>,
    pub program: &'d Program,
    pub kernel: &'d KernelInfo,
    pub kernel_name: &'d str,
    /// The kernel's number among those that the device has run.
    pub kernel_number: usize,
    pub shape: LaunchShape,
    /// How many wavefront instructions each worker may still run.
    pub instructions_left: u64,
    pub wavefront_size: usize,
    /// The bytes at [`DISPATCH_PACKET`].
    pub constants: &'d [u8],
    /// `threadIdx` along each axis, for each wavefront of a block.
    pub thread_ids: &'d [[Lanes<u32>; 3]],
    /// The devices whose buffers it may touch, one bit for each.
    pub reachable_devices: u64,
}

impl Launch<'_> {
    pub fn lds_bytes(&self) -> u64 {
        u64::from(self.kernel.static_lds_bytes) + self.shape.dynamic_lds_bytes
    }

    /// The LDS that each shared variable takes up. A dynamic one has all that the launch asks for.
    fn shared_variables(&self) -> impl Iterator<Item = (&str, Range<u64>)> {
        self.kernel.shared_variables.iter().map(|SharedVariable { name, address, bytes }| {
            let (start, bytes) = (u64::from(*address), bytes.unwrap_or(self.shape.dynamic_lds_bytes));
            (name.as_str(), start..start + bytes)
        })
    }

    pub fn is_in_shared_variable(&self, address: u32, bytes: usize) -> bool {
        let (start, end) = (u64::from(address), u64::from(address) + bytes as u64);
        self.shared_variables().any(|(_, place)| place.start <= start && end <= place.end)
    }

    pub fn nearest_shared_variable(&self, address: u32) -> Spot {
        let address = u64::from(address);
        let distance = |place: &Range<u64>| {
            place.start.saturating_sub(address).max((address + 1).saturating_sub(place.end))
        };
        let (name, place) =
            self.shared_variables().min_by_key(|(_, place)| distance(place)).unwrap_or_default();
        Spot::Shared {
            name: name.to_owned(),
            bytes: place.end - place.start,
            offset: address as i64 - place.start as i64,
        }
    }

    /// The lanes of wavefront `index` of a block that hold a thread.
    pub fn lanes_of_wave(&self, index: usize) -> u64 {
        let threads =
            (self.shape.block.count() as usize - index * self.wavefront_size).min(self.wavefront_size);
        u64::MAX >> (64 - threads)
    }
}

pub(crate) fn thread_ids(shape: &LaunchShape, wavefront_size: usize) -> Vec<[Lanes<u32>; 3]> {
    let threads = shape.block.count() as usize;
    let mut waves = vec![[Lanes([[0; HALF]; 2]); 3]; threads.div_ceil(wavefront_size)];
    for thread in 0..threads {
        let lane = thread % wavefront_size;
        for (ids, id) in
            waves[thread / wavefront_size].iter_mut().zip(shape.block.position(thread as u64).axes())
        {
            ids.0[lane / HALF][lane % HALF] = id;
        }
    }
    waves
}

/// Lays out an HSA kernel dispatch packet and the implicit arguments of code object version 5 and later.
pub(crate) fn constants(kernel: &KernelInfo, shape: &LaunchShape, arguments: &[&[u8]]) -> Vec<u8> {
    let explicit_bytes = kernel.parameters.last().map_or(0, |last| last.end);
    // The optimiser may widen a load of the last argument up to its alignment.
    let mut bytes =
        vec![0; (KERNEL_ARGUMENTS - DISPATCH_PACKET) as usize + explicit_bytes.next_multiple_of(16)];
    let mut put = |base: u64, offset: usize, value: &[u8]| {
        bytes[(base - DISPATCH_PACKET) as usize + offset..][..value.len()].copy_from_slice(value);
    };

    for (axis, (blocks, threads)) in shape.grid.axes().into_iter().zip(shape.block.axes()).enumerate() {
        put(DISPATCH_PACKET, 4 + 2 * axis, &(threads as u16).to_le_bytes());
        put(DISPATCH_PACKET, 12 + 4 * axis, &(blocks * threads).to_le_bytes());
        put(IMPLICIT_ARGUMENTS, 4 * axis, &blocks.to_le_bytes());
        put(IMPLICIT_ARGUMENTS, 12 + 2 * axis, &(threads as u16).to_le_bytes());
    }
    let (dimensions, dynamic_lds) = (3u16.to_le_bytes(), shape.dynamic_lds_bytes as u32);
    put(DISPATCH_PACKET, 2, &dimensions);
    put(DISPATCH_PACKET, 28, &(kernel.static_lds_bytes + dynamic_lds).to_le_bytes());
    put(DISPATCH_PACKET, 40, &KERNEL_ARGUMENTS.to_le_bytes());
    put(IMPLICIT_ARGUMENTS, 64, &dimensions);
    // The device library takes a grid for cooperative when this pointer is not null.
    put(IMPLICIT_ARGUMENTS, 88, &u64::from(shape.cooperative).to_le_bytes());
    put(IMPLICIT_ARGUMENTS, 120, &dynamic_lds.to_le_bytes());

    for (Range { start, .. }, argument) in kernel.parameters.iter().zip(arguments) {
        put(KERNEL_ARGUMENTS, *start, argument);
    }
    bytes
}
