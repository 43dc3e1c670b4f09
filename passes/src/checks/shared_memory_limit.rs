//! `shared-memory-limit`: a block asks for more shared memory than the target has.

use waveport_ir::{Finding, FindingId, KernelId, Location, Module, Target};

pub fn check(module: &Module, target: Target, static_lds: impl Fn(KernelId) -> u32) -> Vec<Finding> {
    let launches = module.launches.iter().filter_map(|launch| {
        Some((
            &launch.location,
            launch.shared_byte_count?.saturating_add(launch.kernel.map_or(0, &static_lds).into()),
        ))
    });
    let requests = module.shared_memory_requests.iter().map(|(location, bytes)| (location, *bytes));
    let finding = |(location, bytes): (&Location, u64)| {
        let message =
            format!("{bytes} bytes of shared memory for a block, but {target} has {}", target.lds_bytes());
        let advice = "use smaller tiles, or size them from the device's sharedMemPerBlock";
        Finding::error(FindingId::SharedMemoryLimit, location.clone(), message, advice)
    };
    launches.chain(requests).filter(|&(_, bytes)| bytes > target.lds_bytes().into()).map(finding).collect()
}
