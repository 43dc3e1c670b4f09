//! A recorded run of a whole program, for the library's callers.

use super::{Built, Explanation, Program, Run, Streams, explain_stop};
use crate::{BlockOrder, Error, Finding, KernelStats, Options};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use waveport_sim::Config;

/// How a program is started on the CPU device. Start from the default, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// Its arguments, without its name.
    pub arguments: Vec<OsString>,
    /// The file that is its standard input. Without one, that is empty.
    pub stdin: Option<PathBuf>,
    /// The order in which blocks start.
    pub block_order: BlockOrder,
    /// How many GPUs the program finds, up to 16.
    pub devices: u32,
    /// Is told where a block is when it has run for 10 seconds, and again each time that the time has doubled.
    pub on_long_run: Option<fn(&Explanation)>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            arguments: Vec::new(),
            stdin: None,
            block_order: BlockOrder::Forward,
            devices: 1,
            on_long_run: None,
        }
    }
}

/// `options` are those of a program that was built, and so have one target.
pub fn device_config(options: &Options, execution: &RunOptions) -> Config {
    let mut config = Config::new(options.targets[0]);
    (config.workers, config.block_order) = (options.jobs, execution.block_order);
    config.devices = execution.devices;
    config
}

impl RunOptions {
    pub(super) fn streams(&self, with_transfers: bool) -> Result<Streams, Error> {
        let input =
            self.stdin.as_deref().map(|path| File::open(path).map_err(Error::io(path))).transpose()?;
        Ok(Streams::Recorded { input, with_transfers })
    }
}

/// The result of [`run`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunReport {
    /// What porting and building found.
    pub findings: Vec<Finding>,
    /// `None` if the findings left no program.
    pub outcome: Option<RunOutcome>,
}

/// What a program did on the CPU device.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunOutcome {
    /// As a shell would report it.
    pub exit_code: u8,
    /// The last 64 KiB of its standard output and standard error, together.
    pub output: String,
    /// Why it was stopped, if it was.
    pub fault: Option<Explanation>,
    /// By demangled name. Empty if it died of a signal.
    pub kernels: BTreeMap<String, KernelStats>,
}

impl RunOutcome {
    pub(super) fn of(run: &Run<'_>) -> Self {
        let kernels = run.journal.as_ref().map(|journal| journal.stats.kernels.clone()).unwrap_or_default();
        Self { exit_code: run.exit_code(), output: run.output(), fault: explain_stop(run), kernels }
    }
}

/// Does what `waveport run` does, but keeps what the program prints.
///
/// The inputs are the files of one program, there is one AMD target, and nothing is written to the output folder.
/// The host code runs natively, in a child process, with the caller's rights and with no limit on its time.
pub fn run(options: &Options, execution: &RunOptions) -> Result<RunReport, Error> {
    let streams = execution.streams(false)?;
    let Built { findings, program } = Program::build(options)?;
    let start = |program: Program| {
        program.run(device_config(options, execution), execution, streams).map(|run| RunOutcome::of(&run))
    };
    Ok(RunReport { findings, outcome: program.map(start).transpose()? })
}
