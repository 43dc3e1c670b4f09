//! The file of times that `waveport-time` writes, and `waveport compile --gpu-times` reads.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

/// Fields may be added within a version.
pub(super) const VERSION: u32 = 1;

/// What was measured on one GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Times {
    /// The version of this format.
    pub version: u32,
    /// The product's name.
    pub gpu: String,
    /// As `--arch` spells it.
    pub architecture: String,
    /// How often each variant was timed.
    pub repeats: u32,
    /// In the order of the launch file.
    pub groups: Vec<Group>,
}

/// One launch, or a run of launches that some build has fused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The place of its first launch in the launch file, from 1.
    pub launch: usize,
    /// The kernel of each launch.
    pub kernels: Vec<String>,
    /// The size of the buffers that it is given, each counted once.
    pub bytes: u64,
    /// The first is what the others' results were compared with.
    pub variants: Vec<Variant>,
}

/// One way to do a group's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    /// The output folder that has its code.
    pub build: String,
    /// The passes that changed its kernels there, besides fusion.
    pub passes: Vec<String>,
    /// Whether one kernel does the work of several launches.
    pub is_fused: bool,
    /// `None` on the CPU device, whose speed says nothing about a GPU's.
    pub time: Option<Time>,
}

/// In microseconds, by the GPU's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Time {
    /// A quarter of the repeats were faster.
    pub lower_quartile: f64,
    /// Half of them were.
    pub median: f64,
    /// Three quarters of them were.
    pub upper_quartile: f64,
}

impl Time {
    pub(super) fn of(mut samples: Vec<f64>) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let last = samples.len().checked_sub(1)?;
        let [lower_quartile, median, upper_quartile] = [1, 2, 3].map(|quarters| {
            let (below, above) = (last * quarters / 4, (last * quarters).div_ceil(4));
            samples[below].midpoint(samples[above])
        });
        Some(Self { lower_quartile, median, upper_quartile })
    }
}

impl Times {
    /// Reads the JSON form.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = path.as_ref();
        let text = std::fs::read(path).map_err(|cause| Error::load(path, cause))?;
        let damaged = |cause| Error::load(path, format_args!("it is not a file of waveport-time's: {cause}"));
        match serde_json::from_slice::<Versioned>(&text).map_err(damaged)?.version {
            VERSION => serde_json::from_slice(&text).map_err(damaged),
            other => Err(Error::load(
                path,
                format_args!("it has version {other}, and this waveport reads version {VERSION}"),
            )),
        }
    }
}

impl Group {
    /// Its bytes over a time, in gigabytes a second.
    pub fn bandwidth(&self, time: Time) -> f64 {
        self.bytes as f64 / time.median / 1e3
    }
}

/// The passes, or that there are none.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes: Vec<_> = self
            .is_fused
            .then_some("fuse")
            .into_iter()
            .chain(self.passes.iter().map(String::as_str))
            .collect();
        if passes.is_empty() { f.write_str("no pass") } else { f.write_str(&passes.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::Time;

    #[test]
    fn one_slow_repeat_moves_no_quartile() {
        let time = Time::of(vec![4.0, 900.0, 1.0, 3.0, 2.0]);
        assert_eq!(time, Some(Time { lower_quartile: 2.0, median: 3.0, upper_quartile: 4.0 }));
        assert_eq!(Time::of(vec![1.0, 2.0]).map(|time| time.median), Some(1.5));
        assert_eq!(Time::of(Vec::new()), None);
    }
}
