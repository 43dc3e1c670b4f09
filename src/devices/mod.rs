//! The machine's devices, as the runtime crate sees them.

mod server;

pub use server::serve;

use crate::Target;
use strum::VariantArray;
use waveport_runtime::DeviceInfo;
use waveport_runtime::formats::fitness;

/// The limits are those that the device's HIP API reports.
pub fn cpu_info(device: &waveport_sim::Device) -> DeviceInfo {
    let (config, mut info) = (device.config(), DeviceInfo::default());
    (info.id, info.name) = ("cpu".to_owned(), "waveport CPU device".to_owned());
    (info.architecture, info.wavefront_size) = (config.target.to_string(), config.target.wavefront_size());
    (info.compute_units, info.memory_bytes) = (device.compute_units(), device.memory_bytes());
    (info.max_block_threads, info.max_block) = (1024, [1024; 3]);
    (info.max_grid, info.max_shared_bytes) = ([i32::MAX as u32, 65_536, 65_536], config.lds_bytes);
    info
}

/// What `--arch native` stands for.
pub fn native_targets() -> Result<Vec<Target>, String> {
    let gpus = waveport_runtime::gpus();
    targets_for(gpus.found.iter().map(|gpu| gpu.architecture.as_str()), &gpus.notes)
}

/// A GPU that waveport has no target for, such as a processor's own graphics, is passed over if there is another.
fn targets_for<'a>(
    architectures: impl Iterator<Item = &'a str>,
    notes: &[String],
) -> Result<Vec<Target>, String> {
    let (mut targets, mut reasons) = (Vec::new(), notes.to_vec());
    for architecture in architectures {
        let portable = Target::VARIANTS.iter().filter(|it| !it.is_nvidia() || !it.to_string().ends_with('a'));
        match portable.filter_map(|&it| Some((fitness(&it.to_string(), architecture)?, it))).max() {
            Some((_, target)) => targets.push(target),
            None => reasons.push(format!("waveport has no target for {architecture}")),
        }
    }
    match targets.is_empty() {
        true => Err(format!("there is no GPU to compile for, so name a target\n  {}", reasons.join("\n  "))),
        false => Ok(targets),
    }
}

#[cfg(test)]
mod tests {
    use super::targets_for;
    use crate::Target::*;

    #[test]
    fn each_gpu_gets_the_newest_target_that_it_runs() {
        let gpus = ["gfx90a", "gfx1036", "sm_90", "sm_88"];
        assert_eq!(targets_for(gpus.into_iter(), &[]), Ok(vec![Gfx90a, Sm90, Sm87]));
        assert!(targets_for(["gfx1036"].into_iter(), &[]).unwrap_err().ends_with("no target for gfx1036"));
    }
}
