//! What the integration tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod review;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

pub const TARGETS: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The program, with a cache that all tests share and that is not the user's.
pub fn waveport() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_waveport"));
    command
        .current_dir(repository())
        .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env("NO_COLOR", "1");
    command
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }
}

/// Runs a subcommand in `tests/programs/device`. `arguments` is split at spaces.
pub fn on_device_programs(subcommand: &str, arguments: &str) -> Outcome {
    let folder = repository().join("tests/programs/device");
    Outcome::of(waveport().current_dir(folder).arg(subcommand).args(arguments.split(' ')))
}

/// A temporary folder to run waveport in.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `arguments` is split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = waveport();
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }
}

/// Every file under a folder, by its path from there.
pub fn tree(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    let files = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    files
        .map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read(&path).unwrap()))
        .collect()
}

/// A part of the toolchain, as `waveport setup` lists it.
pub fn tool(part: &str) -> &'static str {
    static LISTING: LazyLock<String> =
        LazyLock::new(|| Outcome::of(waveport().arg("setup")).expect(0).stderr);
    LISTING.lines().find_map(|line| line.strip_prefix(part)?.strip_prefix(": ")).unwrap()
}

/// clang as hipcc calls it, with nothing of waveport's: no precompiled header and no extra flag.
pub fn stock_clang(target: &str) -> Command {
    let width = if target.starts_with("gfx9") { 64 } else { 32 };
    let mut command = Command::new(tool("clang"));
    command.args(["-std=c++17", "-w", &format!("--offload-arch={target}")]);
    command.arg(format!("--rocm-path={}", tool("ROCm"))).arg(format!("-isystem{}/include", tool("ROCm")));
    command.arg(format!("--rocm-device-lib-path={}", tool("device libraries")));
    // HIP 6 expects these of the compiler, and clang 22 no longer defines them.
    command.args(["", "__"].map(|end| format!("-D__AMDGCN_WAVEFRONT_SIZE{end}={width}")));
    command.args(["-x", "hip"]);
    command
}

/// Compares with `snapshots/FOLDER/NAME.snap`.
#[track_caller]
pub fn assert_snapshot(folder: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(repository().join("snapshots").join(folder));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
