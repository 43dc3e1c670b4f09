//! A folder shaped like CUDA's, with which a project builds by its own Makefile or CMake.

mod device;
mod headers;
mod libraries;
pub mod nvcc;
pub mod nvrtc;
mod wrappers;

use crate::cuda_release::DEFAULT_CAPABILITY;
use crate::settings::Device;
use crate::toolchain::Toolchain;
use crate::{CudaRelease, Error, FindingId, Passes, Target, files, process};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const CONFIG: &str = "waveport-toolkit.json";
const VERSION: u32 = 1;
/// A copy of waveport, so that the compiler, the headers and the CPU device are always of one release.
const NVCC: &str = "bin/nvcc";

/// What a toolkit builds for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolkitConfig {
    pub targets: Vec<Target>,
    pub device: Device,
    pub cuda_arch: Option<u32>,
    pub cuda_release: CudaRelease,
    #[serde(default)]
    pub passes: Passes,
    pub allowed: Vec<FindingId>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    config: ToolkitConfig,
}

pub struct Toolkit {
    /// Absolute, with no link in it.
    pub root: PathBuf,
    config: ToolkitConfig,
}

impl Toolkit {
    /// Makes a toolkit in an empty folder, or brings the one that is there up to date.
    pub fn create(folder: &Path, mut config: ToolkitConfig) -> Result<Self, Error> {
        config.targets.sort();
        config.targets.dedup();
        config.check()?;
        let toolchain = Toolchain::find()?;
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let toolkit = Self { root: folder.canonicalize().map_err(Error::io(folder))?, config };
        let is_empty = folder.read_dir().map_err(Error::io(folder))?.next().is_none();
        if !is_empty && !folder.join(CONFIG).exists() {
            return Err(Error::Usage(format!(
                "{} holds other files; choose an empty folder",
                folder.display()
            )));
        }
        if toolkit.root.to_str().is_none_or(|path| path.contains(['"', '\\', '\n'])) {
            return Err(Error::Usage(
                "the linker cannot take a path with a quote, a backslash or other than UTF-8".to_owned(),
            ));
        }
        let stored = Stored { version: VERSION, config: toolkit.config.clone() };
        toolkit.write(CONFIG, files::json(&stored).map_err(Error::io(folder))?)?;
        toolkit.install_program()?;
        toolkit.write("version.txt", format!("CUDA Version {}.0\n", toolkit.config.cuda_release))?;
        // CMake takes a folder for a toolkit only if it has this one.
        toolkit.write("nvvm/libdevice/README", "The device libraries are ROCm's.\n")?;
        let query = format!("#!/bin/sh\nprintf {}\n", toolkit.config.cuda_arch.unwrap_or(DEFAULT_CAPABILITY));
        for (name, text) in [("bin/bin2c", include_str!("files/bin2c")), ("bin/__nvcc_device_query", &query)]
        {
            toolkit.replace(name, |script| {
                fs::write(script, text)?;
                fs::set_permissions(script, fs::Permissions::from_mode(0o755))
            })?;
        }
        headers::write(&toolkit, &toolchain)?;
        libraries::write(&toolkit, &toolchain)?;
        Ok(toolkit)
    }

    /// The folder that the linker has to search, if some of ROCm's libraries are only stubs.
    pub fn stubs(&self) -> Option<PathBuf> {
        Some(self.path(libraries::STUBS))
            .filter(|folder| self.config.device == Device::Amd && folder.exists())
    }

    /// The one whose nvcc is running, or else the one that `CUDA_HOME` names, or else the user's own for gfx942.
    fn find() -> Result<Self, Error> {
        let around_program =
            std::env::current_exe().ok().and_then(|path| Some(path.parent()?.parent()?.to_owned()));
        let mut candidates =
            around_program.into_iter().chain(std::env::var_os("CUDA_HOME").map(PathBuf::from));
        candidates
            .find(|root| root.join(CONFIG).exists())
            .map_or_else(Self::of_user, |root| Self::open(&root))
    }

    fn of_user() -> Result<Self, Error> {
        let parent =
            dirs::data_dir().ok_or(Error::Usage("set HOME or XDG_DATA_HOME".to_owned()))?.join("waveport");
        // Make may start many of these at once.
        let lock = fs::create_dir_all(&parent).and_then(|()| fs::File::create(parent.join("toolkit.lock")));
        let _alone = lock.and_then(|file| file.lock().map(|()| file)).map_err(Error::io(&parent))?;
        let config = ToolkitConfig {
            targets: vec![Target::default()],
            device: Device::Amd,
            ..ToolkitConfig::default()
        };
        Self::create(&parent.join("toolkit"), config)
    }

    fn open(root: &Path) -> Result<Self, Error> {
        let path = root.join(CONFIG);
        match serde_json::from_slice(&fs::read(&path).map_err(Error::io(&path))?) {
            Ok(Stored { version: VERSION, config }) => {
                config.check()?;
                Ok(Self { root: root.canonicalize().map_err(Error::io(root))?, config })
            }
            _ => {
                Err(Error::Usage(format!("{} cannot be read; run `waveport toolkit` again", path.display())))
            }
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        let path = self.path(name);
        files::write(&path, bytes.as_ref()).map_err(Error::io(&path))
    }

    /// Has `make` create a file beside its place, and then moves it there, so that a build in progress sees no gap.
    fn replace(&self, name: &str, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let path = self.path(name);
        let partial = files::partial_path(&path, &files::token());
        let made = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| make(&partial));
        let moved = made.and_then(|()| fs::rename(&partial, &path));
        // Renaming one link of a file to another leaves both.
        let _ = fs::remove_file(&partial);
        moved.map_err(Error::io(&path))
    }

    fn link(&self, name: &str, target: &Path) -> Result<(), Error> {
        self.replace(name, |link| std::os::unix::fs::symlink(target, link))
    }

    fn install_program(&self) -> Result<(), Error> {
        let program = process::own_code();
        self.replace(NVCC, |copy| {
            let linked = program.canonicalize().and_then(|program| fs::hard_link(program, copy));
            linked.or_else(|_| fs::copy(program, copy).map(drop))
        })
    }
}

impl ToolkitConfig {
    fn check(&self) -> Result<(), Error> {
        let fault = if self.targets.is_empty() || self.targets.iter().any(|target| target.is_nvidia()) {
            "a toolkit builds for AMD's GPUs: give --arch a gfx target".to_owned()
        } else if self.device == Device::Cpu && self.targets.len() > 1 {
            "the CPU device is one GPU: give --arch a single target".to_owned()
        } else if let Some(id) = self.allowed.iter().find(|id| !id.can_be_allowed()) {
            format!("`{id}` cannot be allowed, since it says why an output is missing")
        } else {
            return self.passes.check(&[]);
        };
        Err(Error::Usage(fault))
    }
}
