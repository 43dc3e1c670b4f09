//! Finds clang, lld and ROCm, and knows how to call them.

pub mod device_link;
pub mod diagnostics;
mod guard;
mod handover;
mod identity;
pub mod llvm;
mod nvrtc;
mod precompiled;
mod rocm;
mod search_path;
mod session;
mod setup;
mod wheels;
mod workspace;

pub use guard::{initialise_llvm, with_llvm};
pub use handover::Handed;
pub use identity::Identity;
pub use nvrtc::Nvrtc;
pub use precompiled::slow_headers;
pub use session::Session;
pub use setup::setup;
pub use wheels::setup_nvrtc;
pub use workspace::{LINE_TABLES, UNOPTIMISED_BITCODE, Workspace};

use crate::Error;
use crate::cache::inputs;
use crate::process::{ToolOutput, run_tool};
use crate::project::UnitFlags;
use diagnostics::leniency;
use rocm::Rocm;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_ir::Target;

/// clang's bitcode and precompiled headers must come from the LLVM that waveport links.
const LLVM_VERSION: u32 = 22;

#[derive(Clone, Debug)]
pub struct Toolchain {
    pub clang: PathBuf,
    pub lld: PathBuf,
    /// Whether the user has chosen that clang, which may then be a wrapper.
    pub is_clang_chosen: bool,
    /// Whether the user has chosen that lld, which then also links what the built-in one otherwise does.
    pub is_lld_chosen: bool,
    pub rocm: Rocm,
}

impl Toolchain {
    pub fn find() -> Result<Self, Error> {
        let (clang, lld) = Self::find_llvm()?;
        Ok(Self {
            clang,
            lld,
            is_clang_chosen: std::env::var_os("WAVEPORT_CLANG").is_some(),
            is_lld_chosen: std::env::var_os("WAVEPORT_LLD").is_some(),
            rocm: Rocm::find()?,
        })
    }

    fn find_llvm() -> Result<(PathBuf, PathBuf), Error> {
        Ok((
            find_program("clang++", "clang", "WAVEPORT_CLANG")?,
            find_program("ld.lld", "lld", "WAVEPORT_LLD")?,
        ))
    }

    /// clang would search ROCm last, and so prefer an older HIP in /usr/include.
    pub fn rocm_include_flag(&self) -> Option<OsString> {
        (self.rocm.root != Path::new("/usr")).then(|| joined("-isystem", &self.rocm.root.join("include")))
    }

    /// What clang needs to read HIP for a target, on the host and on the device.
    pub fn hip_flags(&self, target: Target, unit: &UnitFlags) -> Vec<OsString> {
        let mut flags: Vec<OsString> = vec![
            "-O3".into(),
            format!("--offload-arch={target}").into(),
            joined("--rocm-path=", &self.rocm.root),
            // Else clang takes HIP from wherever `HIP_PATH` points, which a build with hip-sys has to set.
            joined("--hip-path=", &self.rocm.root),
            joined("--rocm-device-lib-path=", &self.rocm.device_libraries),
        ];
        flags.extend(leniency::warning_flags().map(OsString::from));
        flags.push(inputs::CLOCK_WARNING.into());
        flags.extend(self.rocm_include_flag());
        flags.push(self.rocm.compatibility_flag().into());
        // HIP 6's headers do not tell this clang that an atomic may reach managed or pinned memory.
        flags.extend(["-fatomic-fine-grained-memory", "-fatomic-remote-memory"].map(OsString::from));
        // HIP 6 needs these, and clang no longer defines them.
        let width = target.wavefront_size();
        flags.extend(["", "__"].map(|end| format!("-D__AMDGCN_WAVEFRONT_SIZE{end}={width}").into()));
        flags.extend(unit.arguments_for_both_sides().into_iter().map(OsString::from));
        flags
    }

    /// The same for the device alone. A precompiled header loads only under the flags that built it.
    pub fn device_flags(&self, target: Target, unit: &UnitFlags) -> Vec<OsString> {
        let mut flags = self.hip_flags(target, unit);
        flags.extend(["--cuda-device-only", "--no-gpu-bundle-output", "-x", "hip"].map(OsString::from));
        flags
    }
}

/// Each part by name, wherever it was found, or why it was not.
pub fn parts() -> Vec<(&'static str, Result<PathBuf, Error>)> {
    vec![
        ("clang", find_program("clang++", "clang", "WAVEPORT_CLANG")),
        ("lld", find_program("ld.lld", "lld", "WAVEPORT_LLD")),
        ("ROCm", Rocm::find().map(|rocm| rocm.root)),
        ("device libraries", Rocm::find().map(|rocm| rocm.device_libraries)),
        ("NVRTC", Nvrtc::find().map(|nvrtc| nvrtc.library.clone())),
    ]
}

pub fn joined(flag: &str, path: &Path) -> OsString {
    let mut joined = OsString::from(flag);
    joined.push(path);
    joined
}

/// The error is what the tool said.
pub fn run(command: &mut Command) -> Result<ToolOutput, String> {
    run_tool(command).map_err(|failure| {
        // The caller may carry on after a failure, but what it then makes must not outlast an accident.
        if failure.is_accident {
            inputs::untracked();
        }
        failure.messages
    })
}

/// clang within this process, as if it were started in `folder`.
pub fn front_end<'a>(arguments: &'a [OsString], folder: &'a Path) -> waveport_clang::Command<'a> {
    initialise_llvm();
    waveport_clang::Command { arguments, folder }
}

fn find_program(name: &str, package: &str, variable: &str) -> Result<PathBuf, Error> {
    let (found, part) = match std::env::var_os(variable) {
        Some(path) => (which::which(&path).ok(), format!("{} (named by {variable})", path.display())),
        None => {
            let versioned = format!("{name}-{LLVM_VERSION}");
            let in_llvm_folder = || which::which(format!("/usr/lib/llvm-{LLVM_VERSION}/bin/{name}"));
            (which::which(&versioned).or_else(|_| in_llvm_folder()).ok(), versioned)
        }
    };
    let install = format!("sudo apt-get install {package}-{LLVM_VERSION}");
    found.and_then(|path| std::path::absolute(path).ok()).ok_or(Error::MissingTool { part, install })
}
