//! Allocation of every kind, and questions about pointers.

use std::ffi::{c_int, c_uint};

use super::ffi::{Out, hip_api};
use super::operation::Operation;
use super::{Runtime, Status, devices};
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
        out.set(0)?;
        let address = self.allocate_at_once(kind, bytes)?;
        if flags != 0 {
            self.allocation_flags.insert(address, flags);
        }
        out.set(address).map(|()| address)
    }

    /// No bytes give a null pointer, as in HIP.
    fn allocate_at_once(&mut self, kind: MemoryKind, bytes: u64) -> Result<u64, Status> {
        if bytes == 0 {
            return Ok(0);
        }
        let allocation = Allocation {
            allocated_by: call_stack(),
            device: devices::current(),
            ..Allocation::new(kind, bytes)
        };
        Ok(self.device.memory.allocate(allocation, true)?.allocation.address)
    }

    pub(super) fn allocate_for_stream(&mut self, bytes: u64) -> Result<u64, Status> {
        self.allocate_at_once(MemoryKind::Device, bytes)
    }

    fn allocate_in_stream(
        &mut self,
        out: Out<u64>,
        bytes: u64,
        pool: usize,
        stream: usize,
    ) -> Result<(), Status> {
        self.streams.stream(stream)?;
        out.set(0)?;
        let address = self.allocate_for_stream(bytes)?;
        self.pools.note_allocation(pool, address, bytes);
        self.submit(stream, Operation::Allocate { address, bytes }).and(out.set(address))
    }

    pub(super) fn free(&mut self, address: u64) -> Result<(), Status> {
        match self.graphs.buffers.get_mut(&address) {
            Some(is_freed) => *is_freed = true,
            None => self.release(address, &FREEABLE)?,
        }
        Ok(())
    }

    fn release(&mut self, address: u64, kinds: &[MemoryKind]) -> Result<(), Status> {
        if address != 0 {
            let may_free = |found: &Allocation| kinds.contains(&found.kind) && found.name.is_none();
            let bytes = self.allocation_at(address).map_or(0, |allocation| allocation.bytes);
            self.device.memory.free(address, self.submission(), may_free)?;
            self.pools.note_release(address);
            self.advice.forget(address, bytes);
            self.allocation_flags.remove(&address);
        }
        Ok(())
    }

    pub(super) fn allocation_at(&self, address: u64) -> Result<Allocation, Status> {
        Ok(self.device.memory.region_at(address).ok_or(Status::InvalidValue)?.allocation.clone())
    }

    /// HIP's frees take an address anywhere in a buffer.
    fn start_of_buffer(&self, address: u64) -> u64 {
        self.device.memory.region_at(address).map_or(address, |region| region.allocation.address)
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

    fn hipMallocAsync(runtime, out: Out<u64>, bytes: u64, stream: usize) {
        runtime.allocate_in_stream(out, bytes, runtime.pools.of_device(devices::current()), stream)
    }

    fn hipMallocFromPoolAsync(runtime, out: Out<u64>, bytes: u64, pool: usize, stream: usize) {
        runtime.allocate_in_stream(out, bytes, pool, stream)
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
        let pointer = runtime.allocate(&out.part(0), MemoryKind::Device, bytes, 0)?;
        out.set(PitchedPointer { pointer, pitch, width: extent.0, height: extent.1 })
    }

    fn hipFree | hipHostFree | hipFreeHost(runtime, address: u64) {
        runtime.streams.captures.allow_allocation()?;
        runtime.wait_for_device()?;
        runtime.free(runtime.start_of_buffer(address))?;
        runtime.release_graph_buffers()
    }

    fn hipFreeAsync(runtime, address: u64, stream: usize) {
        let start = runtime.start_of_buffer(address);
        if start == 0 { Err(Status::InvalidValue) } else { runtime.submit(stream, Operation::Free(start)) }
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
        runtime.wait_for_device()?;
        runtime.release(address, &[MemoryKind::Registered]).map_err(|_| Status::HostMemoryNotRegistered)
    }

    fn hipHostGetDevicePointer(runtime, out: Out<u64>, address: u64) {
        runtime.allocation_at(address)?;
        out.set(address)
    }

    fn hipHostGetFlags(runtime, flags: Out<c_uint>, address: u64) {
        flags.set(runtime.flags_of(&runtime.allocation_at(address)?))
    }

    fn hipStreamAttachMemAsync(runtime, stream: usize, address: u64) {
        runtime.streams.stream(stream)?;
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
        if address == 0 {
            return Err(Status::InvalidValue);
        }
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
            device: allocation.device as c_int,
            device_pointer: address,
            host_pointer,
            is_managed,
            flags,
        })
    }

    fn hipDeviceReset(runtime) {
        runtime.wait_for_device()?;
        let (device, kinds) = (devices::current(), [&FREEABLE[..], &[MemoryKind::Registered]].concat());
        for region in runtime.device.memory.regions().iter().filter(|region| region.allocation.device == device) {
            runtime.graphs.buffers.remove(&region.allocation.address);
            // What is refused here, such as a variable, outlives a reset.
            let _ = runtime.release(region.allocation.address, &kinds);
        }
        runtime.streams.reset(device);
        runtime.peers.reset(device);
        Ok(())
    }
}
