//! The child process: waveport again, with the program loaded into it.
//!
//! A program can crash, exit or take over the terminal, and none of that must stop the report on it.

use super::{Program, RunOptions, build};
use crate::Error;
use crate::process::{restart_as, run_attached};
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use waveport_sim::Config;
use waveport_sim::host::{Job, Journal};

/// The child's `argv[0]`, which has [`host`] called in place of `main`.
pub const HOST_NAME: &str = "waveport-program";

/// How much of a recorded run's output is kept.
const OUTPUT_BYTES: u64 = 64 << 10;

/// How a program is connected, and whether what it gets from the device is recorded.
pub enum Streams {
    /// To waveport's own.
    Inherited,
    /// To files. A run that is compared with another needs its transfers too.
    Recorded { input: Option<File>, with_transfers: bool },
}

/// A run that has ended.
pub struct Run<'a> {
    pub program: &'a Program,
    pub status: ExitStatus,
    /// `None` if it died of a signal or left without running its exit handlers.
    pub journal: Option<Journal>,
}

impl Program {
    pub fn run(&self, config: Config, execution: &RunOptions, streams: Streams) -> Result<Run<'_>, Error> {
        let job = Job {
            config,
            shim: self.path(build::SHIM),
            program: self.path(build::PROGRAM),
            journal: self.path("journal.json"),
            long_run: self.path("long-run.json"),
            transfers: matches!(streams, Streams::Recorded { with_transfers: true, .. })
                .then(|| self.transfers()),
        };
        // It may be there from a run before.
        let _ = std::fs::remove_file(&job.journal);
        let described = serde_json::to_string(&job).map_err(|error| Error::Tool(error.to_string()))?;
        let mut child = restart_as(HOST_NAME);
        child.arg(described).arg(&self.name).args(&execution.arguments);
        // NVRTC's stand-in runs waveport. Another program that uses this library cannot serve, and leaves that to the PATH.
        let own_program = std::env::current_exe().ok().filter(|path| path.ends_with("waveport"));
        child.envs(own_program.map(|path| ("WAVEPORT_PROGRAM", path)));
        if let Streams::Recorded { input, .. } = streams {
            let log = File::create(self.log()).map_err(Error::io(&self.log()))?;
            child.stdin(input.map_or(Stdio::null(), Stdio::from));
            child.stderr(log.try_clone().map_err(Error::io(&self.log()))?).stdout(log);
        }
        let status = self.watching(&job, execution, || run_attached(&mut child));
        let status = status.map_err(Error::io(child.get_program().as_ref()))?;
        Ok(Run { program: self, status, journal: read_json(&job.journal) })
    }

    /// Passes on what the device says of long runs, until `wait` returns.
    fn watching<T>(&self, job: &Job, execution: &RunOptions, wait: impl FnOnce() -> T) -> T {
        let Some(report) = execution.on_long_run else { return wait() };
        std::thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                    if let Some(fault) = read_json(&job.long_run) {
                        let _ = std::fs::remove_file(&job.long_run);
                        report(&self.explain_fault(&fault, &[]));
                    }
                }
            });
            wait()
        })
    }

    pub(super) fn transfers(&self) -> PathBuf {
        self.path("transfers")
    }

    pub(super) fn log(&self) -> PathBuf {
        self.path("output")
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Run<'_> {
    /// The end of what a recorded run printed, on both streams.
    pub fn output(&self) -> String {
        let read = |mut log: File| {
            let (start, mut bytes) = (log.metadata()?.len().saturating_sub(OUTPUT_BYTES), Vec::new());
            log.seek(SeekFrom::Start(start))?;
            log.take(OUTPUT_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        };
        String::from_utf8_lossy(&File::open(self.program.log()).and_then(read).unwrap_or_default())
            .into_owned()
    }

    /// As a shell would report it.
    pub fn exit_code(&self) -> u8 {
        self.status.code().or(self.status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }
}

/// Runs in the child. `arguments` starts with the program's name.
#[allow(unsafe_code)]
pub fn host(job: &OsStr, arguments: Vec<OsString>) -> ! {
    let start = || -> Result<Infallible, Box<dyn std::error::Error>> {
        let job = serde_json::from_slice(job.as_encoded_bytes())?;
        // The program's initialisers may use the device while the loader is locked.
        crate::toolchain::initialise_llvm();
        // SAFETY: this process exists only to become the program that the user asked to run.
        unsafe { waveport_sim::host::run(job, arguments) }
    };
    let Err(error) = start();
    eprintln!("error: cannot start the program: {error}");
    std::process::exit(2)
}
