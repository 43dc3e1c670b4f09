//! Finds the file that an `#include` names.

use super::flags::Build;
use super::inputs::{Origin, identity};
use crate::files;
use crate::record::Written;
use std::path::{Path, PathBuf};

/// The folders in which a unit looks for the user's headers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SearchPath {
    for_quotes: Vec<PathBuf>,
    for_all: Vec<PathBuf>,
}

pub struct Found {
    pub shown: PathBuf,
    pub path: PathBuf,
    /// Whether it is beside the including file, and not on the search path.
    pub is_sibling: bool,
}

impl SearchPath {
    pub fn of(build: &Build) -> Self {
        Self { for_quotes: build.quote_dirs.clone(), for_all: build.include_dirs.clone() }
    }

    /// The toolkit's headers are replaced and the system's are found by clang, so neither is ported.
    pub fn without_libraries(mut self) -> Self {
        let is_toolkit =
            |folder: &Path| folder.join("cuda_runtime_api.h").exists() && folder.join("crt").exists();
        self.for_all.retain(|folder| {
            // CUDA 13 keeps CUB and Thrust in a folder of their own.
            let is_cccl = folder.ends_with("cccl") && folder.parent().is_some_and(is_toolkit);
            !is_toolkit(folder) && !is_cccl && folder != Path::new("/usr/include")
        });
        self
    }

    pub fn resolve(
        &self,
        from: &Origin,
        spelling: &Path,
        is_angled: bool,
        written: &Written,
    ) -> Option<Found> {
        let find = |shown: &Path, folder: &Path, is_sibling| {
            let path = folder.join(spelling);
            let path = path.is_file().then(|| identity(&path).ok())??;
            let is_users = from.is_verbatim || !written.contains(&path);
            is_users.then(|| Found { shown: files::normalise(&shown.join(spelling)), path, is_sibling })
        };
        let among = |folders: &[PathBuf]| folders.iter().find_map(|folder| find(folder, folder, false));
        let quoted =
            || find(from.shown.parent()?, from.path.parent()?, true).or_else(|| among(&self.for_quotes));
        (!is_angled).then(quoted).flatten().or_else(|| among(&self.for_all))
    }
}
