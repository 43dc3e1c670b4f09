//! The machine's devices, as the runtime crate sees them.

mod server;

pub use server::serve;

use crate::{Error, Target, toolchain};
use serde::Serialize;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use strum::VariantArray;
use waveport_runtime::DeviceInfo;
use waveport_runtime::formats::fitness;

/// What `waveport devices` lists.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Machine {
    /// The CPU device, and then the GPUs.
    pub devices: Vec<DeviceInfo>,
    /// Why a vendor's GPUs could not be looked for.
    pub notes: Vec<String>,
    /// The programs and libraries that waveport uses.
    pub toolchain: Vec<ToolchainPart>,
}

/// A program or a library, such as `clang` or `ROCm`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolchainPart {
    /// What it is.
    pub name: &'static str,
    /// Where it was found.
    pub path: Option<String>,
    /// Why it was not, and how to install it.
    pub problem: Option<String>,
}

impl ToolchainPart {
    fn new((name, found): (&'static str, Result<PathBuf, Error>)) -> Self {
        let problem = found.as_ref().err().map(|error| error.to_string().replace("\n  ", "; "));
        Self { name, path: found.ok().map(|path| path.display().to_string()), problem }
    }
}

/// Looks for this machine's devices and toolchain.
pub fn machine() -> Machine {
    let mut config = waveport_sim::Config::new(Target::default());
    config.workers = Some(NonZeroUsize::MIN);
    let gpus = waveport_runtime::gpus();
    Machine {
        devices: [cpu_info(&waveport_sim::Device::new(config))].into_iter().chain(gpus.found).collect(),
        notes: gpus.notes,
        toolchain: toolchain::parts().into_iter().map(ToolchainPart::new).collect(),
    }
}

/// The limits are those that the device's HIP API reports.
fn cpu_info(device: &waveport_sim::Device) -> DeviceInfo {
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
