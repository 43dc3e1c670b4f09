//! What a device says of itself.

use std::ffi::{c_int, c_uint};

use super::ffi::{Out, hip_api};
use super::{Runtime, Status};
use crate::config::{COMPUTE_UNITS, MAX_THREADS_PER_BLOCK, THREADS_PER_COMPUTE_UNIT};

/// `hipDeviceProp_t` as ROCm 6 and 7 lay it out.
const PROPERTIES_BYTES: usize = 1472;
const ARCH_NAME_OFFSET: usize = 1160;
const FEATURES_OFFSET: usize = 1428;
/// Every bit of `hipDeviceArch_t` but surfaces and dynamic parallelism.
const FEATURES: u32 = 0xbfff;
/// HIP 6.4, whose interface this is.
const VERSION: c_int = 60_400_000;

/// Each property that is not zero: its `hipDeviceAttribute_t`, its offset and size in `hipDeviceProp_t`,
/// and its value.
#[rustfmt::skip]
fn properties(runtime: &Runtime, device: c_int) -> Vec<(c_int, usize, usize, u64)> {
    let config = &runtime.device.config;
    let memory = runtime.device.memory.capacity;
    let (lds, threads) = (config.lds_bytes.into(), MAX_THREADS_PER_BLOCK.into());
    let version = u64::from_str_radix(config.target.to_string().trim_start_matches("gfx"), 16).unwrap_or(0);
    let (major, minor) = ((version >> 12) * 10 + (version >> 8 & 15), version >> 4 & 15);
    vec![
        (84, 288, 8, memory), // totalGlobalMem
        (74, 296, 8, lds), // sharedMemPerBlock
        (71, 304, 4, 65536), // regsPerBlock
        (87, 308, 4, config.target.wavefront_size().into()), // warpSize
        (58, 312, 8, i32::MAX as u64), // memPitch
        (56, 320, 4, threads), // maxThreadsPerBlock
        (26, 324, 4, threads), // maxThreadsDim[0]
        (27, 328, 4, threads), // maxThreadsDim[1]
        (28, 332, 4, threads), // maxThreadsDim[2]
        (29, 336, 4, i32::MAX as u64), // maxGridSize[0]
        (30, 340, 4, 65536), // maxGridSize[1]
        (31, 344, 4, 65536), // maxGridSize[2]
        (5, 348, 4, 1_000_000), // clockRate
        (83, 352, 8, i32::MAX as u64), // totalConstMem
        (23, 360, 4, major), // major
        (61, 364, 4, minor), // minor
        (81, 368, 8, 256), // textureAlignment
        (82, 376, 8, 256), // texturePitchAlignment
        (12, 384, 4, 1), // deviceOverlap
        (63, 388, 4, COMPUTE_UNITS.into()), // multiProcessorCount
        (3, 400, 4, 1), // canMapHostMemory
        (8, 576, 4, 1), // concurrentKernels
        (67, 584, 4, device as u64), // pciBusID
        (2, 600, 4, 1), // asyncEngineCount
        (85, 604, 4, 1), // unifiedAddressing
        (60, 608, 4, 1_000_000), // memoryClockRate
        (59, 612, 4, 64), // memoryBusWidth
        (19, 616, 4, 4 << 20), // l2CacheSize
        (57, 624, 4, THREADS_PER_COMPUTE_UNIT.into()), // maxThreadsPerMultiProcessor
        (78, 628, 4, 1), // streamPrioritiesSupported
        (14, 632, 4, 1), // globalL1CacheSupported
        (20, 636, 4, 1), // localL1CacheSupported
        (76, 640, 8, lds), // sharedMemPerMultiprocessor
        (72, 648, 4, 65536), // regsPerMultiprocessor
        (24, 652, 4, 1), // managedMemory
        (15, 664, 4, 1), // hostNativeAtomicSupported
        (9, 676, 4, 1), // concurrentManagedAccess
        (4, 684, 4, 1), // canUseHostPointerForRegisteredMem
        (10, 688, 4, 1), // cooperativeLaunch
        (75, 696, 8, lds), // sharedMemPerBlockOptin
        (25, 712, 4, config.blocks_per_compute_unit(1, 0).into()), // maxBlocksPerMultiProcessor
        (90, 728, 4, 1), // hostRegisterSupported
        (88, 744, 4, 1), // memoryPoolsSupported
        (10002, 1416, 8, lds), // maxSharedMemoryPerMultiProcessor
        (10000, 1424, 4, 1_000_000), // clockInstructionRate
    ]
}

fn attribute(runtime: &Runtime, wanted: c_int, device: c_int) -> Result<c_int, Status> {
    const PHYSICAL_MULTIPROCESSOR_COUNT: c_int = 10015;
    const WALL_CLOCK_RATE: c_int = 10017;
    /// Limits of layered and cubemap images, the ratio of single to double precision, and `TccDriver`.
    const ONLY_PROPERTIES: [c_int; 7] = [33, 37, 38, 40, 54, 77, 80];
    match properties(runtime, device).into_iter().find(|&(attribute, ..)| attribute == wanted) {
        _ if ONLY_PROPERTIES.contains(&wanted) => Err(Status::InvalidValue),
        Some((.., value)) => Ok(value.try_into().unwrap_or(c_int::MAX)),
        None if wanted == PHYSICAL_MULTIPROCESSOR_COUNT => Ok(COMPUTE_UNITS as c_int),
        None if wanted == WALL_CLOCK_RATE => Ok(100_000),
        None if matches!(wanted, 0..100 | 10000..10100) => Ok(0),
        None => Err(Status::InvalidValue),
    }
}

/// HIP has no limit for the buffer of `printf`.
fn limit_of(runtime: &mut Runtime, limit: c_uint) -> Result<&mut usize, Status> {
    const STACK: c_uint = 0;
    const HEAP: c_uint = 2;
    match limit {
        STACK => Ok(&mut runtime.stack_limit),
        HEAP => Ok(&mut runtime.heap_limit),
        _ => Err(Status::UnsupportedLimit),
    }
}

fn name(runtime: &Runtime) -> String {
    format!("waveport CPU device ({})", runtime.device.config.target)
}

hip_api! {
    fn hipInit(_, flags: c_uint) {
        if flags == 0 { Ok(()) } else { Err(Status::InvalidValue) }
    }

    fn hipDriverGetVersion | hipRuntimeGetVersion(_, version: Out<c_int>) {
        version.set(VERSION)
    }

    // Settings that steer only the hardware's speed, and contexts, which HIP keeps only for CUDA's sake.
    fn hipDeviceSetCacheConfig
        | hipDeviceSetSharedMemConfig
        | hipCtxDestroy(
        _,
    ) {
        Ok(())
    }

    // HIP declares these, and only returns an error.
    fn hipProfilerStart
        | hipProfilerStop
        | hipCtxSynchronize
        | hipCtxGetApiVersion
        | hipCtxGetCacheConfig
        | hipCtxSetCacheConfig
        | hipCtxSetSharedMemConfig
        | hipDevicePrimaryCtxSetFlags
        | hipCtxGetFlags(
        _,
    ) {
        Err(Status::NotSupported)
    }

    // No preference, and the default bank size.
    fn hipDeviceGetCacheConfig | hipDeviceGetSharedMemConfig(_, setting: Out<c_int>) {
        setting.set(0)
    }

    fn hipSetDeviceFlags(runtime, flags: c_uint) {
        const SCHEDULE: c_uint = 7;
        runtime.device_flags = flags & SCHEDULE;
        Ok(())
    }

    fn hipGetDeviceFlags(runtime, flags: Out<c_uint>) {
        flags.set(runtime.device_flags)
    }

    fn hipDeviceSetLimit(runtime, limit: c_uint, value: usize) {
        *limit_of(runtime, limit)? = value;
        Ok(())
    }

    fn hipDeviceGetLimit(runtime, value: Out<usize>, limit: c_uint) {
        value.set(*limit_of(runtime, limit)?)
    }

    fn hipGetDevicePropertiesR0600(runtime, out: Out<[u8; PROPERTIES_BYTES]>, device: c_int) {
        runtime.check_device(device)?;
        let mut bytes = [0; PROPERTIES_BYTES];
        let mut put = |offset: usize, value: &[u8]| bytes[offset..][..value.len()].copy_from_slice(value);
        put(0, name(runtime).as_bytes());
        put(ARCH_NAME_OFFSET, runtime.device.config.target.to_string().as_bytes());
        put(FEATURES_OFFSET, &FEATURES.to_le_bytes());
        properties(runtime, device)
            .into_iter()
            .for_each(|(_, offset, size, value)| put(offset, &value.to_le_bytes()[..size]));
        out.set(bytes)
    }

    fn hipDeviceGetAttribute(runtime, value: Out<c_int>, wanted: c_int, device: c_int) {
        runtime.check_device(device)?;
        value.set(attribute(runtime, wanted, device)?)
    }

    fn hipDeviceComputeCapability(runtime, major: Out<c_int>, minor: Out<c_int>, device: c_int) {
        const MAJOR: c_int = 23;
        const MINOR: c_int = 61;
        runtime.check_device(device)?;
        major.set(attribute(runtime, MAJOR, device)?)?;
        minor.set(attribute(runtime, MINOR, device)?)
    }

    fn hipDeviceGetName(runtime, out: Out<u8>, capacity: c_int, device: c_int) {
        runtime.check_device(device)?;
        out.set_text(&name(runtime), capacity)
    }

    fn hipDeviceGetPCIBusId(runtime, out: Out<u8>, capacity: c_int, device: c_int) {
        runtime.check_device(device)?;
        out.set_text(&format!("0000:{device:02x}:00.0"), capacity)
    }

    fn hipDeviceTotalMem(runtime, bytes: Out<u64>, device: c_int) {
        runtime.check_device(device)?;
        bytes.set(runtime.device.memory.capacity)
    }
}
