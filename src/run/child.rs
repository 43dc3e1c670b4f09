//! The child process: waveport again, with the program loaded into it.
//!
//! A program can crash, exit or take over the terminal, and none of that must stop the report on it.

use super::{Program, build};
use crate::Error;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use waveport_sim::Config;
use waveport_sim::host::{Job, Journal};

/// The hidden subcommand that calls [`host`].
pub const HOST_COMMAND: &str = "host-program";

/// How a program is connected, and whether what it gets from the device is recorded.
pub enum Streams {
    /// To waveport's own.
    Inherited,
    /// To files, for a run that is compared with another.
    Recorded { input: Option<File> },
}

/// A run that has ended.
pub struct Run<'a> {
    pub program: &'a Program,
    pub status: ExitStatus,
    /// `None` if it died of a signal or left without running its exit handlers.
    pub journal: Option<Journal>,
}

impl Program {
    pub fn run(&self, config: Config, arguments: &[OsString], streams: Streams) -> Result<Run<'_>, Error> {
        let job = Job {
            config,
            shim: self.path(build::SHIM),
            program: self.path(build::PROGRAM),
            journal: self.path("journal.json"),
            transfers: matches!(streams, Streams::Recorded { .. }).then(|| self.transfers()),
        };
        let described = serde_json::to_string(&job).map_err(|error| Error::Tool(error.to_string()))?;
        // Unlike its path, this is still the same program after an upgrade during the build.
        let waveport = Path::new("/proc/self/exe");
        let mut child = Command::new(waveport);
        child.arg0("waveport");
        child.args([HOST_COMMAND, &described, "--"]).arg(&self.name).args(arguments);
        if let Streams::Recorded { input } = streams {
            let log = File::create(self.log()).map_err(Error::io(&self.log()))?;
            child.stdin(input.map_or(Stdio::null(), Stdio::from));
            child.stderr(log.try_clone().map_err(Error::io(&self.log()))?).stdout(log);
        }
        die_with_parent(&mut child);
        let status = child.status().map_err(Error::io(waveport))?;
        let journal = std::fs::read(&job.journal).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Run { program: self, status, journal })
    }

    pub(super) fn transfers(&self) -> PathBuf {
        self.path("transfers")
    }

    fn log(&self) -> PathBuf {
        self.path("output")
    }
}

impl Run<'_> {
    /// The last line that a recorded run printed.
    pub fn last_line(&self) -> Option<String> {
        let printed = std::fs::read(self.program.log()).ok()?;
        String::from_utf8_lossy(&printed)
            .lines()
            .map(str::trim)
            .rfind(|line| !line.is_empty())
            .map(str::to_owned)
    }

    /// As a shell would report it.
    pub fn exit_code(&self) -> u8 {
        self.status.code().or(self.status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }
}

/// Otherwise a program that is cut short by killing waveport would keep the cores busy.
#[allow(unsafe_code)]
fn die_with_parent(child: &mut Command) {
    // SAFETY: the closure makes one system call, which is allowed between fork and exec.
    unsafe {
        child.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

/// Runs in the child. `arguments` starts with the program's name.
#[allow(unsafe_code)]
pub fn host(job: &str, arguments: Vec<OsString>) -> Result<Infallible, Error> {
    let job = serde_json::from_str(job)
        .map_err(|_| Error::Usage(format!("`{HOST_COMMAND}` is for waveport's own use")))?;
    // SAFETY: this process exists only to become the program that the user asked to run.
    unsafe { waveport_sim::host::run(job, arguments) }
        .map_err(|error| Error::Tool(format!("cannot start the program: {error}")))
}
