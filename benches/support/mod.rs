//! Runs waveport and its peer, hipify-perl followed by clang, on a directory of CUDA.
#![allow(dead_code, reason = "each benchmark uses a part")]

#[path = "../../tests/common/mod.rs"]
pub mod common;
pub mod makefile;

use common::{stock_clang, tool};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;
use waveport::Manifest;

pub const JOBS: usize = 2;

/// The arguments of a benchmark that counts what is compiled of some programs.
#[derive(clap::Args)]
pub struct Corpus {
    /// One directory for each program. A Makefile in it gives its -I, -D and -std flags
    pub programs: Vec<PathBuf>,
    /// For every program
    #[arg(short = 'I')]
    pub include: Vec<PathBuf>,
    #[arg(long, default_value = "gfx942")]
    pub arch: String,
    #[arg(long, hide = true)]
    bench: bool,
}

pub struct Measured {
    pub succeeded: bool,
    pub seconds: f64,
    /// Of the process and its children.
    pub cpu_seconds: f64,
    /// Of the largest process.
    pub peak_mib: f64,
}

pub fn measure(command: &mut Command) -> Measured {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the program starts");
    let usage = child.wait4().unwrap();
    Measured {
        succeeded: usage.status.success(),
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
        peak_mib: usage.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

pub fn hipify() -> Command {
    let mut command = Command::new("perl");
    command.arg(Path::new(tool("ROCm")).join("bin/hipify-perl")).arg("-quiet-warnings");
    command
}

/// Compiles a file that hipify has ported to a code object.
pub fn peer_clang(file: &Path) -> Command {
    let mut command = stock_clang("gfx942");
    command.args(["-O3", "--cuda-device-only", "--no-gpu-bundle-output", "-c", "-o"]);
    command.arg(file.with_extension("hsaco")).arg(file);
    command
}

pub fn manifest(output: &Path) -> Manifest {
    serde_json::from_slice(&fs::read(output.join("manifest.json")).expect("waveport wrote a manifest"))
        .unwrap()
}

/// Copies the sources of a tree, and returns their new paths.
pub fn copy_sources(from: &Path, to: &Path) -> Vec<PathBuf> {
    let endings = ["cu", "cuh", "h", "hh", "hpp", "hxx", "inl", "inc", "c", "cc", "cpp", "cxx"];
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|it| endings.iter().any(|ending| it == *ending));
    let files = ignore::WalkBuilder::new(from).standard_filters(false).follow_links(true).build();
    let files =
        files.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).filter(is_source);
    let copy = |path: PathBuf| {
        let copy = to.join(path.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(&copy, fs::read(path).unwrap()).unwrap();
        copy
    };
    files.map(copy).collect()
}

pub fn pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(JOBS).build().unwrap()
}
