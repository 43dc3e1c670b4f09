//! `waveport serve`: the local page, and the routes behind it.
//!
//! The server compiles nothing itself. Each job is a child process, so that it can be ended at any moment.

mod descendants;
mod examples;
mod guard;
mod job;
mod refusal;
mod request;
mod routes;
mod supervisor;
mod verdict;
mod verdicts;
mod work;

pub use job::{JOB_COMMAND, JobCache, do_job};

use guard::Guard;
use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;
use supervisor::Supervisor;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use waveport::Error;

/// Of the JSON in the replies. Fields may be added within a version.
const API_VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub struct Limits {
    pub body_bytes: u64,
    pub job_time: Duration,
    pub jobs: usize,
}

/// Returns when the process is told to stop.
pub fn serve(port: u16, limits: Limits, cache: JobCache) -> Result<(), Error> {
    let failed = |error: std::io::Error| Error::Tool(format!("cannot serve on 127.0.0.1:{port}: {error}"));
    let scratch = tempfile::Builder::new().prefix("waveport-serve-").tempdir().map_err(failed)?;
    let supervisor = Supervisor::new(scratch.path().canonicalize().map_err(failed)?, limits, cache);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(listen(port, supervisor));
    // This ends the jobs that are left.
    drop(runtime);
    supervisor::remove(scratch);
    served.map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => {
            Error::Usage(format!("port {port} is in use; --port 0 picks a free one"))
        }
        _ => failed(error),
    })
}

async fn listen(port: u16, supervisor: Supervisor) -> std::io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let guard = Guard::new(listener.local_addr()?.port())?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    // Standard output may be a pipe that nobody reads any longer.
    let _ = writeln!(std::io::stdout(), "{}", guard.address());
    let _ = writeln!(std::io::stderr(), "open that address in a browser; Ctrl-C stops the server");
    tokio::select! {
        served = axum::serve(listener, routes::router(Arc::new(supervisor), guard)) => served,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}
