//! `waveport devices`.

use super::render;
use crate::{Error, Target, devices, toolchain};
use serde::Serialize;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport_runtime::DeviceInfo;
use waveport_sim::{Config, Device};

/// Of the JSON report. Fields may be added within a version.
const REPORT_VERSION: u32 = 1;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A table on standard output
    #[value(alias = "table")]
    Text,
    /// On standard output
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    devices: Vec<DeviceInfo>,
    notes: Vec<String>,
    toolchain: Vec<Part>,
}

#[derive(Serialize)]
struct Part {
    name: &'static str,
    path: Option<String>,
    problem: Option<String>,
}

impl Part {
    fn new((name, found): (&'static str, Result<PathBuf, Error>)) -> Self {
        let problem = found.as_ref().err().map(|error| error.to_string().replace("\n  ", "; "));
        Self { name, path: found.ok().map(|path| path.display().to_string()), problem }
    }
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let mut config = Config::new(Target::default());
    config.workers = Some(NonZeroUsize::MIN);
    let gpus = waveport_runtime::gpus();
    let report = Report {
        version: REPORT_VERSION,
        devices: [devices::cpu_info(&Device::new(config))].into_iter().chain(gpus.found).collect(),
        notes: gpus.notes,
        toolchain: toolchain::parts().into_iter().map(Part::new).collect(),
    };
    match args.format {
        Format::Json => render::json(&report),
        Format::Text => drop(std::io::stdout().write_all(text(&report).as_bytes())),
    }
    Ok(ExitCode::SUCCESS)
}

fn text(report: &Report) -> String {
    let head =
        ["device", "name", "arch", "wavefront", "compute units", "memory", "threads/block", "shared/block"];
    let row = |device: &DeviceInfo| {
        [
            device.id.clone(),
            device.name.clone(),
            device.architecture.clone(),
            device.wavefront_size.to_string(),
            device.compute_units.to_string(),
            format!("{:.1} GiB", device.memory_bytes as f64 / f64::from(1 << 30)),
            device.max_block_threads.to_string(),
            format!("{} KiB", device.max_shared_bytes / 1024),
        ]
    };
    let part =
        |part: &Part| [part.name.to_owned(), part.path.clone().or(part.problem.clone()).unwrap_or_default()];
    let sections = [
        table([head.map(String::from)].into_iter().chain(report.devices.iter().map(row)).collect()),
        table(report.notes.iter().map(|note| [note.clone()]).collect()),
        table(report.toolchain.iter().map(part).collect()),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn table<const COLUMNS: usize>(rows: Vec<[String; COLUMNS]>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count() + 2).max().unwrap_or(0);
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
