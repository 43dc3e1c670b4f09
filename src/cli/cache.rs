//! `waveport cache`.

use super::args::{CacheArgs, Format};
use super::render::{self, counted};
use bytesize::ByteSize;
use serde::Serialize;
use std::process::ExitCode;
use waveport::Error;
use waveport::internal::{Counts, Kind, Size, Store};

/// Of the JSON report. Fields may be added within a version.
const REPORT_VERSION: u32 = 1;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport cache stats
  waveport cache stats --cache-dir build/cache --format json
  waveport cache clear")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    cache: CacheArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print what the cache holds, and how often it had what was asked for
    Stats {
        /// How to report
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Remove all that the cache has made, and nothing else in its folder
    Clear,
}

#[derive(Serialize)]
struct Stats {
    version: u32,
    folder: String,
    limit: u64,
    #[serde(flatten)]
    total: Size,
    results: Part,
    summaries: Part,
    kernels: Part,
    headers: Part,
}

#[derive(Serialize)]
struct Part {
    #[serde(flatten)]
    size: Size,
    #[serde(flatten)]
    counts: Option<Counts>,
}

impl Stats {
    fn of(store: &Store, limit: u64) -> Self {
        let (usage, part) = (store.usage(), |kind, counts| Part { size: store.size(kind), counts });
        Self {
            version: REPORT_VERSION,
            folder: store.folder.display().to_string(),
            limit,
            total: store.total_size(),
            results: part(Kind::Results, Some(usage.results)),
            summaries: part(Kind::Summaries, None),
            kernels: part(Kind::Kernels, Some(usage.kernels)),
            headers: part(Kind::Headers, None),
        }
    }

    fn text(&self) -> String {
        let line = |(title, Part { size, counts }): (&str, &Part)| {
            let counts =
                counts.map_or(String::new(), |it| format!("; hits: {}, misses: {}", it.hits, it.misses));
            format!("{title:<21}{} in {}{counts}\n", size.entries, ByteSize(size.bytes))
        };
        let parts = [
            ("results", &self.results),
            ("summaries", &self.summaries),
            ("kernels", &self.kernels),
            ("precompiled headers", &self.headers),
        ];
        let (size, limit) = (ByteSize(self.total.bytes), ByteSize(self.limit));
        format!(
            "{:<21}{}\n{:<21}{size} of {limit}\n{}",
            "folder",
            self.folder,
            "size",
            parts.map(line).concat()
        )
    }
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let no_folder = || Error::Usage("there is no cache folder for this user: give --cache-dir".to_owned());
    let store = Store::open(&args.cache.cache()).ok_or_else(no_folder)?;
    match args.action {
        Action::Stats { format } => {
            let stats = Stats::of(&store, args.cache.cache_limit.0);
            match format {
                Format::Text => render::print(stats.text())?,
                Format::Json => render::json(&stats)?,
            }
        }
        Action::Clear => {
            let Size { entries, bytes } = store.clear().map_err(Error::io(&store.folder))?;
            let (items, folder) = (counted(entries, "item"), store.folder.display());
            render::say(format_args!("removed {items} ({}) from {folder}", ByteSize(bytes)));
        }
    }
    Ok(ExitCode::SUCCESS)
}
