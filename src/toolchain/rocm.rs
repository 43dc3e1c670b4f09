//! Finds ROCm's headers and device libraries.

use crate::Error;
use std::fs;
use std::path::{Path, PathBuf};

const OLDEST_HIP: u32 = 6;

#[derive(Clone, Debug)]
pub struct Rocm {
    /// The folder that holds `include/hip`.
    pub root: PathBuf,
    pub device_libraries: PathBuf,
    pub hip_major: u32,
}

impl Rocm {
    /// `ROCM_PATH` is taken at its word. Without it, an installation comes before the per-user copy.
    pub fn find() -> Result<Self, Error> {
        let missing = |part, install: &str| Error::MissingTool { part, install: install.to_owned() };
        if let Some(root) = std::env::var_os("ROCM_PATH").filter(|root| !root.is_empty()) {
            let root = std::path::absolute(&root).map_err(Error::io(root.as_ref()))?;
            let in_root = |part| format!("{part} in ROCM_PATH ({})", root.display());
            return Self::at(&root)
                .map_err(|part| missing(in_root(part), "unset ROCM_PATH && waveport setup"));
        }
        let mut roots = [Some("/opt/rocm".into()), user_folder(), Some("/usr".into())].into_iter().flatten();
        let part = "ROCm 6 or 7 (HIP's headers and device libraries)".to_owned();
        roots.find_map(|root: PathBuf| Self::at(&root).ok()).ok_or_else(|| missing(part, "waveport setup"))
    }

    /// The error names what the folder lacks.
    pub fn at(root: &Path) -> Result<Self, &'static str> {
        let version = fs::read_to_string(root.join("include/hip/hip_version.h")).unwrap_or_default();
        let major = version
            .lines()
            .find_map(|line| line.strip_prefix("#define HIP_VERSION_MAJOR")?.trim().parse().ok());
        let hip_major = major.filter(|&major| major >= OLDEST_HIP).ok_or("include/hip of ROCm 6 or 7")?;
        let places = ["amdgcn", "lib/llvm/lib/clang/*/lib/amdgcn", "lib/llvm-*/lib/clang/*/amdgcn"];
        let escaped = glob::Pattern::escape(&root.to_string_lossy());
        let find = |place| glob::glob(&format!("{escaped}/{place}/bitcode/ocml.bc")).ok()?.flatten().last();
        let library = places.into_iter().find_map(find).ok_or("the device library ocml.bc")?;
        Ok(Self {
            root: root.to_owned(),
            device_libraries: library.parent().unwrap_or(root).to_owned(),
            hip_major,
        })
    }

    /// What this clang needs beyond the flags that the release's own compiler would.
    pub fn compatibility_flag(&self) -> &'static str {
        if self.hip_major == OLDEST_HIP {
            // ROCm 6.0 and 6.1 cannot load version 6, which is this clang's default.
            "-mcode-object-version=5"
        } else {
            // From 7.15 the headers ask for built-ins in a way that only AMD's clang knows.
            "-D__builtin_amdgcn_is_invocable=__has_builtin"
        }
    }
}

/// Where `waveport setup` puts its copy.
pub fn user_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("waveport/rocm"))
}
