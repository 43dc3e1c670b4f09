//! The threads and the worker processes that serve one command.

use crate::process::{Cores, Worker};
use crate::{Error, Options, files};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::{Mutex, OnceLock, PoisonError};
use tempfile::TempDir;

/// The lexer's rules recurse as deeply as the user's brackets and macros nest.
const STACK_BYTES: usize = 16 << 20;

/// A worker keeps the cache and the toolchain of its first job, so a pool serves only runs that agree on those.
pub struct Pool {
    pub(super) threads: ThreadPool,
    pub(super) cores: Cores,
    /// Loading LLVM takes tens of milliseconds, so a worker is kept for the next job.
    idle: Mutex<Vec<Worker>>,
    /// Made when the first worker starts. It stands last, so that it outlives them.
    scratch: OnceLock<Result<TempDir, Error>>,
}

impl Pool {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let threads = ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
        let threads =
            threads.stack_size(STACK_BYTES).build().map_err(|error| Error::Tool(error.to_string()))?;
        let cores =
            Cores::new(threads.current_num_threads()).map_err(|error| Error::Tool(error.to_string()))?;
        Ok(Self { threads, cores, idle: Mutex::default(), scratch: OnceLock::new() })
    }

    pub(super) fn take_worker(&self) -> Result<Worker, String> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let start = || {
            let scratch =
                self.scratch.get_or_init(files::scratch_folder).as_ref().map_err(ToString::to_string)?;
            Worker::start(scratch.path(), &self.cores).map_err(|error| error.to_string())
        };
        idle.map_or_else(start, Ok)
    }

    pub(super) fn keep_worker(&self, worker: Worker) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(worker);
    }
}
