//! Fetches NVRTC and the toolkit's headers, from NVIDIA's packages on PyPI into a per-user folder.

use super::nvrtc::{Nvrtc, user_folder};
use super::run;
use crate::Error;
use std::fs;
use std::process::Command;

/// CUDA 13.0. Its PTX needs a driver of release 580 or later.
const WHEELS: [&str; 4] = [
    "nvidia-cuda-nvrtc==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-cccl==13.0.85",
];

/// Does nothing if there is an NVRTC already.
pub fn setup_nvrtc(mut say: impl FnMut(&str)) -> Result<&'static Nvrtc, Error> {
    if let Ok(found) = Nvrtc::find() {
        return Ok(found);
    }
    let folder = user_folder().ok_or(Error::Usage("set HOME or XDG_DATA_HOME".to_owned()))?;
    say(&format!("fetching NVRTC and CUDA's headers, under NVIDIA's licence, into {}", folder.display()));
    let parent = folder.parent().unwrap_or(&folder);
    let work =
        fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(Error::io(parent))?;
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
        "--target",
    ]);
    run(pip.arg(work.path().join("cuda")).args(WHEELS))
        .map_err(|message| Error::Tool(format!("pip, from the package python3-pip, failed: {message}")))?;
    if folder.exists() {
        fs::remove_dir_all(&folder).map_err(Error::io(&folder))?;
    }
    fs::rename(work.path().join("cuda"), &folder).map_err(Error::io(&folder))?;
    Nvrtc::find()
}
