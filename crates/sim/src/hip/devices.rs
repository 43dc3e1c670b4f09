//! The choice among several devices, and their access to one another's memory.
//!
//! They are alike, and share the host's memory and cores. Each has its own buffers, variables and streams.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};

use super::ffi::{Out, hip_api};
use super::{Runtime, Status};
use crate::Config;

/// HIP keeps contexts only for CUDA's sake. Here a device has one, whose handle is this plus its number.
const FIRST_CONTEXT: usize = 0x100;

thread_local! {
    static CURRENT: Cell<u32> = const { Cell::new(0) };
}

/// The calling thread's device.
pub(super) fn current() -> u32 {
    CURRENT.get()
}

/// For each device, one bit for each other whose buffers its kernels may touch.
#[derive(Default)]
pub(super) struct Peers([u64; Config::MOST_DEVICES as usize]);

impl Peers {
    pub fn reachable_from(&self, device: u32) -> u64 {
        self.0[device as usize] | 1 << device
    }

    pub fn reset(&mut self, device: u32) {
        self.0[device as usize] = 0;
    }
}

impl Runtime {
    pub(super) fn device_count(&self) -> u32 {
        self.device.config.devices.clamp(1, Config::MOST_DEVICES)
    }

    pub(super) fn check_device(&self, device: c_int) -> Result<u32, Status> {
        u32::try_from(device).ok().filter(|&device| device < self.device_count()).ok_or(Status::InvalidDevice)
    }

    fn device_of(&self, context: usize) -> Result<u32, Status> {
        let device = c_int::try_from(context.wrapping_sub(FIRST_CONTEXT)).ok();
        device.and_then(|device| self.check_device(device).ok()).ok_or(Status::InvalidContext)
    }

    fn set_peer_access(&mut self, peer: u32, is_enabled: bool) -> Result<(), Status> {
        let peers = &mut self.peers.0[current() as usize];
        if peer == current() {
            return Err(Status::InvalidDevice);
        }
        if (*peers >> peer & 1 == 1) == is_enabled {
            return Err(if is_enabled {
                Status::PeerAccessAlreadyEnabled
            } else {
                Status::PeerAccessNotEnabled
            });
        }
        *peers ^= 1 << peer;
        Ok(())
    }
}

hip_api! {
    fn hipGetDeviceCount(runtime, count: Out<c_uint>) {
        count.set(runtime.device_count())
    }

    fn hipGetDevice | hipCtxGetDevice | hipChooseDeviceR0600(_, device: Out<c_uint>) {
        device.set(current())
    }

    fn hipSetDevice(runtime, device: c_int) {
        runtime.check_device(device).map(|device| CURRENT.set(device))
    }

    fn hipDeviceGet(runtime, device: Out<c_uint>, ordinal: c_int) {
        device.set(runtime.check_device(ordinal)?)
    }

    // As in ROCm, the device does not become the current one.
    fn hipCtxCreate(runtime, context: Out<usize>, _flags: c_uint, device: c_int) {
        context.set(FIRST_CONTEXT + runtime.check_device(device)? as usize)
    }

    fn hipDevicePrimaryCtxRetain(runtime, context: Out<usize>, device: c_int) {
        context.set(FIRST_CONTEXT + runtime.check_device(device)? as usize)
    }

    fn hipDevicePrimaryCtxGetState(runtime, device: c_int, flags: Out<c_uint>, is_active: Out<c_int>) {
        runtime.check_device(device)?;
        flags.set_if_wanted(0);
        is_active.set_if_wanted(1);
        Ok(())
    }

    fn hipDevicePrimaryCtxRelease | hipDevicePrimaryCtxReset(runtime, device: c_int) {
        runtime.check_device(device).map(drop)
    }

    fn hipCtxSetCurrent | hipCtxPushCurrent(runtime, context: usize) {
        if context == 0 { Ok(()) } else { runtime.device_of(context).map(|device| CURRENT.set(device)) }
    }

    fn hipCtxGetCurrent(_, context: Out<usize>) {
        context.set(FIRST_CONTEXT + current() as usize)
    }

    // As in ROCm, the device stays the current one.
    fn hipCtxPopCurrent(_, context: Out<usize>) {
        context.set_if_wanted(FIRST_CONTEXT + current() as usize);
        Ok(())
    }

    fn hipDeviceCanAccessPeer(runtime, can: Out<c_int>, device: c_int, peer: c_int) {
        can.set((runtime.check_device(device)? != runtime.check_device(peer)?).into())
    }

    // The link's rank, and whether it supports access, atomics and arrays.
    fn hipDeviceGetP2PAttribute(runtime, value: Out<c_int>, attribute: c_int, device: c_int, peer: c_int) {
        if runtime.check_device(device)? == runtime.check_device(peer)? {
            return Err(Status::InvalidDevice);
        }
        value.set(*[0, 1, 1, 1].get(attribute as usize).ok_or(Status::InvalidValue)?)
    }

    fn hipDeviceEnablePeerAccess(runtime, peer: c_int) {
        runtime.set_peer_access(runtime.check_device(peer)?, true)
    }

    fn hipDeviceDisablePeerAccess(runtime, peer: c_int) {
        runtime.set_peer_access(runtime.check_device(peer)?, false)
    }

    fn hipCtxEnablePeerAccess(runtime, peer: usize) {
        runtime.set_peer_access(runtime.device_of(peer)?, true)
    }

    fn hipCtxDisablePeerAccess(runtime, peer: usize) {
        runtime.set_peer_access(runtime.device_of(peer)?, false)
    }
}
