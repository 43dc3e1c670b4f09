//! Counts of the work that kernels did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Everything that a device has executed. Serialises to the JSON of `waveport run --stats`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// The version of this format.
    pub version: u32,
    /// The target.
    pub arch: crate::Target,
    /// Lanes in a wavefront.
    pub wavefront_size: u32,
    /// Launches that were executed; refused ones do not count.
    pub launches: u64,
    /// By demangled name.
    pub kernels: BTreeMap<String, KernelStats>,
}

/// Totals over all launches of one kernel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelStats {
    /// Launches that were executed.
    pub launches: u64,
    /// LLVM instructions, counted once for each time that a wavefront executed them.
    pub wavefront_instructions: u64,
    /// The same, counted once for each active lane.
    pub lane_instructions: u64,
    /// The share of lanes that were active, from 0 to 1.
    pub lane_utilisation: f64,
    /// Bytes that active lanes read from global and constant memory.
    pub global_bytes_read: u64,
    /// Bytes that active lanes wrote to global memory.
    pub global_bytes_written: u64,
    /// Wavefront instructions that move data between lanes.
    pub cross_lane_operations: u64,
}

impl Stats {
    pub(crate) fn new(config: &crate::Config) -> Stats {
        let (arch, wavefront_size) = (config.target, config.target.wavefront_size());
        Stats { version: 1, arch, wavefront_size, launches: 0, kernels: BTreeMap::new() }
    }

    /// The total over all kernels.
    pub fn wavefront_instructions(&self) -> u64 {
        self.kernels.values().map(|kernel| kernel.wavefront_instructions).sum()
    }

    pub(crate) fn add_launch(&mut self, kernel: &str, workers: &[KernelStats]) {
        self.launches += 1;
        let total = self.kernels.entry(kernel.to_owned()).or_default();
        total.launches += 1;
        for work in workers {
            total.wavefront_instructions += work.wavefront_instructions;
            total.lane_instructions += work.lane_instructions;
            total.global_bytes_read += work.global_bytes_read;
            total.global_bytes_written += work.global_bytes_written;
            total.cross_lane_operations += work.cross_lane_operations;
        }
        let lane_slots = total.wavefront_instructions.max(1) as f64 * f64::from(self.wavefront_size);
        total.lane_utilisation = total.lane_instructions as f64 / lane_slots;
    }
}
