//! The driver's questions about a pointer. The answers have the widths that HIP's have, which are not always CUDA's.

use std::ffi::{c_int, c_uint};

use super::ffi::{In, Out, hip_api};
use super::{Runtime, Status};
use crate::memory::MemoryKind;

// These are of `hipPointer_attribute`.
const MEMORY_TYPE: c_int = 2;
const DEVICE_POINTER: c_int = 3;
const HOST_POINTER: c_int = 4;
const IS_MANAGED: c_int = 8;
const DEVICE_ORDINAL: c_int = 9;
const RANGE_START: c_int = 11;
const RANGE_SIZE: c_int = 12;
const MAPPED: c_int = 13;

fn answer(runtime: &mut Runtime, out: Out<u8>, attribute: c_int, address: u64) -> Result<(), Status> {
    let allocation = runtime.allocation_at(address)?;
    let is_on_host =
        matches!(allocation.kind, MemoryKind::Pinned | MemoryKind::Registered | MemoryKind::Managed);
    match attribute {
        MEMORY_TYPE => out.cast().set(if is_on_host { 1_u32 } else { 2 }),
        HOST_POINTER if !is_on_host => out.cast().set(0_u64).and(Err(Status::InvalidValue)),
        DEVICE_POINTER | HOST_POINTER => out.cast().set(address),
        IS_MANAGED => out.set((allocation.kind == MemoryKind::Managed).into()),
        DEVICE_ORDINAL => out.cast().set(allocation.device),
        RANGE_START => out.cast().set(allocation.address),
        RANGE_SIZE => out.cast().set(allocation.bytes as u32),
        MAPPED => out.set(1),
        _ => runtime.unimplemented(format!("attribute {attribute} of a pointer")),
    }
}

hip_api! {
    fn hipPointerGetAttribute(runtime, out: Out<u8>, attribute: c_int, address: u64) {
        answer(runtime, out, attribute, address)
    }

    // It succeeds even where it has no answer.
    fn hipDrvPointerGetAttributes(runtime, count: c_uint, attributes: In<c_int>, outs: In<*mut u8>, address: u64) {
        for index in 0..count as usize {
            let _ = answer(runtime, outs.out_at(index)?, attributes.at(index)?, address);
        }
        Ok(())
    }
}
