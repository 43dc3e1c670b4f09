//! A job's own process. It reads one line, the job, and writes a line for each event.

use super::refusal::Refusal;
use super::request::Source;
use super::verdict::Summary;
use super::work::Bench;
use rustix::process::{
    Resource, Rlimit, Signal, getpgrp, getpid, getrlimit, kill_current_process_group, set_child_subreaper,
    setrlimit,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::io::Write;
use std::path::PathBuf;
use waveport::{Error, Stage, Target};

/// The hidden subcommand that runs [`do_job`].
pub const JOB_COMMAND: &str = "serve-job";

/// A program that prints for ever must not fill the disk before its time is up.
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    pub cache: JobCache,
    /// Empty, and removed afterwards.
    pub folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobCache {
    /// `None` is the user's.
    pub folder: Option<PathBuf>,
    pub limit: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Port(Source),
    Recompile(Source),
    /// With the last verdict on that source.
    Export(Source, Option<Summary>),
    Examples {
        names: Vec<String>,
        target: Target,
    },
}

/// As the client of `/port` gets it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Event {
    Stage { stage: Stage },
    Pass { pass: String },
    Result(Map<String, Value>),
    Error(Refusal),
}

impl Event {
    pub fn send(&self) {
        let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(self));
    }
}

pub fn do_job() -> Result<(), Error> {
    let mut line = String::new();
    let job = std::io::stdin().read_line(&mut line).and_then(|_| Ok(serde_json::from_str::<Job>(&line)?));
    let job =
        job.map_err(|error| Error::Usage(format!("`{JOB_COMMAND}` is for the server alone: {error}")))?;
    let _ = set_child_subreaper(Some(getpid()));
    let watcher = std::thread::spawn(end_with_the_server);
    let allowed = getrlimit(Resource::Fsize).current.map_or(LARGEST_FILE, |it| it.min(LARGEST_FILE));
    for (resource, most) in [(Resource::Fsize, allowed), (Resource::Core, 0)] {
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
    let done = Bench::enter(&job.folder, job.cache).and_then(|bench| match job.task {
        Task::Port(source) => bench.port(&source),
        Task::Recompile(source) => bench.recompile(&source),
        Task::Export(source, verdict) => bench.export(&source, verdict),
        Task::Examples { names, target } => bench.measure_examples(&names, target),
    });
    done.map_or_else(Event::Error, Event::Result).send();
    // What the program has left running can be found only while this process lives.
    let _ = watcher.join();
    Ok(())
}

/// A server that is killed cannot end its jobs, but its end closes their input.
fn end_with_the_server() {
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    super::descendants::end(getpid());
    if getpgrp() == getpid() {
        let _ = kill_current_process_group(Signal::KILL);
    }
}
