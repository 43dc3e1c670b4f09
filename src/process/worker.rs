//! The parent's side: starts a worker, hands it a job, and stops it at a limit.

use super::watch::{Limits, TICK, Watch, resident_bytes};
use super::wire::{self, Inbox, ToParent};
use super::{Cores, Milestone, Step, WORKER_NAME, restart_as};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_bytes::Bytes;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

pub struct Worker {
    /// `None` once it has been waited for, after which its number may be another's.
    child: Option<Child>,
    /// Its own number, and so that of its process group.
    id: Pid,
    cores: Cores,
    socket: UnixStream,
    inbox: Inbox,
    /// Its standard error.
    log: File,
}

pub struct Failure {
    pub cause: Cause,
    /// What the worker was doing.
    pub step: Option<Step>,
}

pub enum Cause {
    Time(Duration),
    ReadingTime(Duration),
    ExpansionTime(Duration),
    Memory(u64),
    /// With the end of what it printed.
    Died(Option<ExitStatus>, String),
}

impl Worker {
    /// The worker removes `scratch` if this process dies.
    pub fn start(scratch: &Path, cores: &Cores) -> io::Result<Self> {
        let ((socket, theirs), log) = (UnixStream::pair()?, tempfile::tempfile_in(scratch)?);
        socket.set_read_timeout(Some(TICK))?;
        let mut command = restart_as(WORKER_NAME);
        cores.share_with(command.arg(scratch).process_group(0));
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(log.try_clone()?);
        // What a killed clang leaves behind then goes with the rest.
        command.env("TMPDIR", scratch);
        let child = command.spawn()?;
        Ok(Self {
            id: Pid::from_child(&child),
            child: Some(child),
            cores: cores.clone(),
            socket,
            inbox: Inbox::default(),
            log,
        })
    }

    /// After a failure the worker is dead.
    pub fn run(
        &mut self,
        job: &[u8],
        limits: Limits,
        mut observe: impl FnMut(Milestone),
    ) -> Result<Vec<u8>, Failure> {
        let mut watch = Watch::new(self.id, limits);
        let _ = self.socket.set_write_timeout(Some(limits.time));
        // A worker that cannot be written to has died or hangs, and reading shows which.
        let _ = wire::send(&self.socket, &Bytes::new(job));
        let result = loop {
            match self.inbox.receive(&self.socket) {
                Ok(ToParent::Done(answer)) => break Ok(answer.into_vec()),
                Ok(ToParent::Event(event)) => watch.note(event),
                Ok(ToParent::Reached(milestone)) => observe(milestone),
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                Err(_) => break Err(None),
            }
            if let Some(cause) = watch.check() {
                break Err(Some(cause));
            }
        };
        result.map_err(|cause| {
            let status = self.stop();
            self.cores.restore(watch.borrowed_cores);
            Failure {
                cause: cause.unwrap_or_else(|| Cause::Died(status, self.printed())),
                step: watch.latest_step(),
            }
        })
    }

    pub fn resident_bytes(&self) -> u64 {
        let stat = procfs::process::Process::new(self.id.as_raw_pid()).and_then(|process| process.stat());
        stat.map_or(0, |stat| resident_bytes(&stat))
    }

    fn stop(&mut self) -> Option<ExitStatus> {
        let mut child = self.child.take()?;
        let _ = kill_process_group(self.id, Signal::KILL);
        child.wait().ok()
    }

    fn printed(&mut self) -> String {
        let mut bytes = Vec::new();
        let start = self.log.metadata().map_or(0, |it| it.len().saturating_sub(1 << 16));
        let _ = self.log.seek(io::SeekFrom::Start(start)).and_then(|_| self.log.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
        // For whoever is debugging a pass.
        if cfg!(debug_assertions) && std::env::var_os("WAVEPORT_WORKER_LOG").is_some() {
            eprint!("{}", self.printed());
        }
    }
}
