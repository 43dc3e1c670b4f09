//! `waveport serve`.

use super::args::CacheArgs;
use crate::serve::{self, Limits};
use bytesize::ByteSize;
use std::num::NonZeroU16;
use std::process::ExitCode;
use std::time::Duration;
use waveport::{Cache, Error};

#[derive(clap::Args)]
#[command(
    after_help = "The first line printed is the page's address. Its token lets anyone on this machine run code as you.

Examples:
  waveport serve
  waveport serve --port 0    # any free port"
)]
pub struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8642)]
    port: u16,
    /// Refuse a request with a larger body
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize::mib(2))]
    max_body: ByteSize,
    /// End a job that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    job_time_limit: NonZeroU16,
    /// Refuse a job while this many are running
    #[arg(long, value_name = "N", default_value = "4")]
    max_jobs: NonZeroU16,
    #[command(flatten)]
    cache: CacheArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let limits = Limits {
        body_bytes: args.max_body.0,
        job_time: Duration::from_secs(args.job_time_limit.get().into()),
        jobs: args.max_jobs.get().into(),
    };
    let folder = match args.cache.cache() {
        // A job has a working folder of its own.
        Cache::Folder(folder) => Some(std::path::absolute(&folder).map_err(Error::io(&folder))?),
        _ => None,
    };
    serve::serve(args.port, limits, serve::JobCache { folder, limit: args.cache.cache_limit.0 })?;
    Ok(ExitCode::SUCCESS)
}
