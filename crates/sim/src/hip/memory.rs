//! Allocation of every kind, and questions about pointers.

use std::ffi::{c_int, c_uint};

use super::ffi::{Out, hip_api};
use super::properties::check_device;
use super::{Runtime, Status};
use crate::host::call_stack;
use crate::memory::{Allocation, MemoryKind};

const PITCH_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct PitchedPointer {
    pub pointer: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// `hipExtent` and `hipPos`. The first is in bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Extent(pub u64, pub u64, pub u64);

#[repr(C)]
#[derive(Default)]
struct PointerAttributes {
    memory_type: c_int,
    device: c_int,
    device_pointer: u64,
    host_pointer: u64,
    is_managed: c_int,
    flags: c_uint,
}

impl Runtime {
    fn allocate(
        &mut self,
        out: &Out<u64>,
        kind: MemoryKind,
        bytes: u64,
        flags: c_uint,
    ) -> Result<u64, Status> {
        self.streams.captures.allow_allocation()?;
        self.allocate_in_stream(out, kind, bytes, flags)
    }

    /// No bytes give a null pointer, as in HIP.
    fn allocate_in_stream(
        &mut self,
        out: &Out<u64>,
        kind: MemoryKind,
        bytes: u64,
        flags: c_uint,
    ) -> Result<u64, Status> {
        out.set(0)?;
        if bytes == 0 {
            return Ok(0);
        }
        let allocation = Allocation { allocated_by: call_stack(), ..Allocation::new(kind, bytes) };
        let address = self.device.memory.allocate(allocation, true)?.allocation.address;
        if flags != 0 {
            self.allocation_flags.insert(address, flags);
        }
        out.set(address).map(|()| address)
    }

    fn free(&mut self, address: u64, kinds: &[MemoryKind]) -> Result<(), Status> {
        self.wait_for_device();
        if address != 0 {
            self.device
                .memory
                .free(address, call_stack(), |found| kinds.contains(&found.kind) && found.name.is_none())?;
            self.allocation_flags.remove(&address);
        }
        Ok(())
    }

    fn allocation_at(&self, address: u64) -> Result<Allocation, Status> {
        Ok(self.device.memory.region_at(address).ok_or(Status::InvalidValue)?.allocation.clone())
    }

    fn flags_of(&self, allocation: &Allocation) -> c_uint {
        self.allocation_flags.get(&allocation.address).copied().unwrap_or(0)
    }
}

fn pitch_and_size(Extent(width, height, depth): Extent) -> Result<(u64, u64), Status> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Status::OutOfMemory)?;
    Ok((pitch, pitch.saturating_mul(height).saturating_mul(depth)))
}

/// HIP's two functions for freeing each take what the other one is meant for.
const FREEABLE: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Managed, MemoryKind::Pinned];

hip_api! {
    fn hipMalloc | hipExtMallocWithFlags(runtime, out: Out<u64>, bytes: u64) {
        runtime.allocate(&out, MemoryKind::Device, bytes, 0).map(drop)
    }

    fn hipMallocAsync | hipMallocFromPoolAsync(runtime, out: Out<u64>, bytes: u64) {
        runtime.allocate_in_stream(&out, MemoryKind::Device, bytes, 0).map(drop)
    }

    fn hipMallocManaged(runtime, out: Out<u64>, bytes: u64, flags: c_uint) {
        if bytes == 0 || !matches!(flags, 1 | 2) {
            return Err(Status::InvalidValue);
        }
        runtime.allocate(&out, MemoryKind::Managed, bytes, flags).map(drop)
    }

    fn hipHostMalloc | hipHostAlloc(runtime, out: Out<u64>, bytes: u64, flags: c_uint) {
        runtime.allocate(&out, MemoryKind::Pinned, bytes, flags).map(drop)
    }

    fn hipMallocHost | hipMemAllocHost(runtime, out: Out<u64>, bytes: u64) {
        runtime.allocate(&out, MemoryKind::Pinned, bytes, 0).map(drop)
    }

    fn hipMallocPitch | hipMemAllocPitch(
        runtime,
        out: Out<u64>,
        pitch_out: Out<u64>,
        width: u64,
        height: u64,
    ) {
        let (pitch, bytes) = pitch_and_size(Extent(width, height, 1))?;
        pitch_out.set(pitch)?;
        runtime.allocate(&out, MemoryKind::Device, bytes, 0).map(drop)
    }

    fn hipMalloc3D(runtime, out: Out<PitchedPointer>, extent: Extent) {
        let (pitch, bytes) = pitch_and_size(extent)?;
        let pointer = runtime.allocate(&out.first_field(), MemoryKind::Device, bytes, 0)?;
        out.set(PitchedPointer { pointer, pitch, width: extent.0, height: extent.1 })
    }

    fn hipFree | hipHostFree | hipFreeHost(runtime, address: u64) {
        runtime.streams.captures.allow_allocation()?;
        runtime.free(address, &FREEABLE)
    }

    fn hipFreeAsync(runtime, address: u64, stream: usize) {
        if runtime.streams.is_capturing(stream)? {
            runtime.unimplemented("`hipFreeAsync` in a graph".into());
        }
        runtime.free(address, &FREEABLE)
    }

    // Allocations are not pooled, so a pool's thresholds have nothing to act on.
    fn hipDeviceGetDefaultMemPool | hipDeviceGetMemPool(runtime, pool: Out<usize>, device: c_int) {
        check_device(device)?;
        pool.set(runtime.new_handle())
    }

    fn hipMemPoolSetAttribute | hipMemPoolTrimTo(_) {
        Ok(())
    }

    fn hipHostRegister(runtime, address: u64, bytes: u64, flags: c_uint) {
        runtime.streams.captures.allow_allocation()?;
        let end =
            address.checked_add(bytes).filter(|_| address != 0 && bytes != 0).ok_or(Status::InvalidValue)?;
        let overlaps = |other: &Allocation| other.address < end && address < other.address + other.bytes;
        if runtime.device.memory.regions().iter().any(|region| overlaps(&region.allocation)) {
            return Err(Status::HostMemoryAlreadyRegistered);
        }
        let allocation = Allocation {
            address,
            allocated_by: call_stack(),
            ..Allocation::new(MemoryKind::Registered, bytes)
        };
        runtime.device.memory.allocate(allocation, true)?;
        runtime.allocation_flags.insert(address, flags);
        Ok(())
    }

    fn hipHostUnregister(runtime, address: u64) {
        runtime.streams.captures.allow_allocation()?;
        runtime.free(address, &[MemoryKind::Registered]).map_err(|_| Status::HostMemoryNotRegistered)
    }

    fn hipHostGetDevicePointer(runtime, out: Out<u64>, address: u64) {
        runtime.allocation_at(address)?;
        out.set(address)
    }

    fn hipHostGetFlags(runtime, flags: Out<c_uint>, address: u64) {
        flags.set(runtime.flags_of(&runtime.allocation_at(address)?))
    }

    // Managed memory is in one place, which both sides reach.
    fn hipMemPrefetchAsync | hipMemAdvise(runtime, address: u64, bytes: u64) {
        if runtime.allocation_at(address)?.contains(address, bytes) {
            Ok(())
        } else {
            Err(Status::InvalidValue)
        }
    }

    fn hipStreamAttachMemAsync(runtime, stream: usize, address: u64) {
        runtime.streams.is_capturing(stream)?;
        runtime.allocation_at(address).map(drop)
    }

    fn hipMemGetInfo(runtime, free: Out<u64>, total: Out<u64>) {
        let memory = &runtime.device.memory;
        free.set_if_wanted(memory.capacity - memory.used());
        total.set_if_wanted(memory.capacity);
        Ok(())
    }

    fn hipMemGetAddressRange(runtime, base: Out<u64>, bytes: Out<u64>, address: u64) {
        let allocation = runtime.allocation_at(address).map_err(|_| Status::NotFound)?;
        base.set_if_wanted(allocation.address);
        bytes.set_if_wanted(allocation.bytes);
        Ok(())
    }

    fn hipPointerGetAttributes(runtime, out: Out<PointerAttributes>, address: u64) {
        let Ok(allocation) = runtime.allocation_at(address) else {
            return out.set(PointerAttributes { device: -2, ..PointerAttributes::default() });
        };
        let (memory_type, host_pointer) = match allocation.kind {
            MemoryKind::Pinned | MemoryKind::Registered => (1, address),
            MemoryKind::Managed => (3, address),
            _ => (2, 0),
        };
        let (is_managed, flags) =
            ((allocation.kind == MemoryKind::Managed).into(), runtime.flags_of(&allocation));
        out.set(PointerAttributes {
            memory_type,
            device: 0,
            device_pointer: address,
            host_pointer,
            is_managed,
            flags,
        })
    }

    fn hipDeviceReset(runtime) {
        runtime.wait_for_device();
        for region in runtime.device.memory.regions() {
            // What is refused here, such as a variable, outlives a reset.
            let _ =
                runtime.free(region.allocation.address, &[&FREEABLE[..], &[MemoryKind::Registered]].concat());
        }
        runtime.streams = Default::default();
        Ok(())
    }
}
