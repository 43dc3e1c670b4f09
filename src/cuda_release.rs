//! The release of CUDA that a source is told it is built with.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A release of CUDA, such as 12.8, which is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CudaRelease {
    pub(crate) major: u32,
    pub(crate) minor: u32,
}

impl Default for CudaRelease {
    fn default() -> Self {
        Self { major: 12, minor: 8 }
    }
}

impl CudaRelease {
    /// The macros that have `waveport/arch.h` report it, as `NAME=VALUE`.
    pub(crate) fn macros(self) -> [String; 3] {
        let Self { major, minor } = self;
        let number = 1000 * major + 10 * minor;
        [
            format!("WP_CUDA_MAJOR={major}"),
            format!("WP_CUDA_MINOR={minor}"),
            format!("WP_CUDA_VERSION={number}"),
        ]
    }
}

impl FromStr for CudaRelease {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        match (major.parse(), minor.parse()) {
            (Ok(major @ 9..=13), Ok(minor @ 0..=9)) => Ok(Self { major, minor }),
            _ => Err("expected a release from 9.0 to 13.9"),
        }
    }
}

impl fmt::Display for CudaRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The compute capability, times ten, that a source is told of unless its build names another.
pub const DEFAULT_CAPABILITY: u32 = 90;

/// 86 for `86`, `sm_86` or `compute_86`. A letter may follow, as in `sm_90a`.
pub fn capability(name: &str) -> Result<u32, &'static str> {
    let number =
        ["sm_", "compute_", "lto_"].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name);
    let number = number.strip_suffix(['a', 'f']).unwrap_or(number).parse().ok();
    number.filter(|number| (10..200).contains(number)).ok_or("expected an architecture such as sm_80")
}
