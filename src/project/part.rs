//! The part of a project that a worker is given.

use super::{Build, File, Project, UnitFlags};
use crate::codec::{raw_path, raw_paths};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// What differs between two checkouts of a file. It is not in the cache's key, so no cached result may depend on it.
#[derive(Serialize, Deserialize)]
pub struct Whereabouts {
    pub name: String,
    #[serde(with = "raw_path")]
    path: PathBuf,
    flags: UnitFlags,
    #[serde(with = "raw_paths")]
    include_dirs: Vec<PathBuf>,
    #[serde(with = "raw_paths")]
    forced_includes: Vec<PathBuf>,
}

impl File {
    pub fn whereabouts(&self) -> Whereabouts {
        let Build { flags, include_dirs, quote_dirs, forced_includes, .. } = Build::clone(&self.build);
        let include_dirs = [quote_dirs, include_dirs].concat();
        Whereabouts { name: self.name.clone(), path: self.path.clone(), flags, include_dirs, forced_includes }
    }

    pub fn set_whereabouts(
        &mut self,
        Whereabouts { name, path, flags, include_dirs, forced_includes }: Whereabouts,
    ) {
        (self.name, self.path, self.build) =
            (name, path, Arc::new(Build { flags, include_dirs, forced_includes, ..Build::default() }));
    }
}

impl Project {
    /// `files` are indices, in order.
    pub fn part(&self, files: &[usize], forwarders: &[PathBuf]) -> Self {
        Self {
            files: files.iter().map(|&index| self.files[index].clone()).collect(),
            forwarders: forwarders.iter().map(|path| (path.clone(), self.forwarders[path].clone())).collect(),
            findings: Vec::new(),
            option_files: Vec::new(),
            inputs_key: None,
        }
    }
}
