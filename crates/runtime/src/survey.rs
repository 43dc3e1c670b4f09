//! Finds the machine's GPUs.

use crate::{DeviceInfo, driver};

/// What [`gpus`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gpus {
    /// AMD's, then NVIDIA's.
    pub found: Vec<DeviceInfo>,
    /// For each vendor that has none, a statement of why.
    pub notes: Vec<String>,
}

/// Lists every AMD and NVIDIA GPU. A missing driver is a note, and no error.
///
/// Without the feature `rocm`, AMD's are listed from the Linux driver's files, and cannot be opened.
pub fn gpus() -> Gpus {
    let mut gpus = Gpus::default();
    for vendor in [driver::amd::list(), driver::nvidia::list()] {
        match vendor {
            Ok(found) => gpus.found.extend(found),
            Err(why) => gpus.notes.push(why.to_string()),
        }
    }
    gpus
}
