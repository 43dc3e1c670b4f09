//! Where clang looks for the system's headers.

use super::{Toolchain, joined, run};
use crate::cache::{Key, Kind, Snapshot, Store};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

#[derive(Serialize, Deserialize)]
pub struct SearchPath {
    /// With those that do not exist, since they may come to.
    pub folders: Vec<OsString>,
    /// Of what decides the folders, and of the device libraries.
    pub snapshot: Key,
}

impl SearchPath {
    /// `identity` is the toolchain's.
    pub fn find(store: &Store, toolchain: &Toolchain, identity: Key) -> Option<Self> {
        let is_current =
            |it: &Self| store.get(Kind::System, it.snapshot).is_some_and(|it: Snapshot| it.is_current());
        store.get(Kind::System, identity).filter(is_current).or_else(|| {
            let found = Self::ask_clang(store, toolchain)?;
            store.put(Kind::System, identity, &found).ok().map(|()| found)
        })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.folders.iter().map(PathBuf::from).collect()
    }

    fn ask_clang(store: &Store, toolchain: &Toolchain) -> Option<Self> {
        let began = SystemTime::now();
        let mut clang = Command::new(&toolchain.clang);
        clang.arg(joined("--rocm-path=", &toolchain.rocm.root)).args(toolchain.rocm_include_flag());
        // Reading HIP's own headers would take most of a second.
        clang.args(["--cuda-device-only", "--offload-arch=gfx942", "-nogpulib", "--no-offload-inc"]);
        let said = run(clang.args(["-fsyntax-only", "-v", "-x", "hip", "/dev/null"])).ok()?.messages;
        let after = |start: &'static str| said.lines().filter_map(move |line| line.strip_prefix(start));
        let listed =
            said.split_once("search starts here:")?.1.lines().filter_map(|line| line.strip_prefix(' '));
        let missing = after("ignoring nonexistent directory ").map(|folder| folder.trim_matches('"'));
        let mut folders: BTreeSet<_> = listed.chain(missing).map(PathBuf::from).collect();
        folders.extend(std::env::var_os("C_INCLUDE_PATH").iter().flat_map(std::env::split_paths));
        // clang runs in the staged port, so a relative folder is a part of that.
        folders.retain(|folder| folder.is_absolute());

        // A newer GCC brings another C++ library.
        let compilers = after("Found candidate GCC installation: ").filter_map(|it| Path::new(it).parent());
        let libraries = toolchain.rocm.device_libraries.read_dir().ok()?.flatten().map(|it| it.path());
        let mut deciding: BTreeSet<_> = after("Configuration file: ").map(PathBuf::from).collect();
        deciding.extend(compilers.map(Path::to_owned).chain(libraries));
        deciding.insert(toolchain.rocm.device_libraries.clone());
        let snapshot = Snapshot::take(&deciding, BTreeSet::new(), &[], began)?.store(store)?;
        Some(Self { folders: folders.into_iter().map(OsString::from).collect(), snapshot })
    }
}
