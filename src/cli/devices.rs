//! `waveport devices`.

use super::args::Format;
use super::render;
use serde::Serialize;
use std::process::ExitCode;
use waveport::{DeviceInfo, Error, Machine, ToolchainPart};

/// Of the JSON report. Fields may be added within a version.
const REPORT_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    #[serde(flatten)]
    machine: Machine,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let machine = waveport::machine();
    match args.format {
        Format::Json => render::json(&Report { version: REPORT_VERSION, machine })?,
        Format::Text => render::print(text(&machine))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn text(machine: &Machine) -> String {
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
    let part = |part: &ToolchainPart| {
        [part.name.to_owned(), part.path.clone().or(part.problem.clone()).unwrap_or_default()]
    };
    let sections = [
        table([head.map(String::from)].into_iter().chain(machine.devices.iter().map(row)).collect()),
        table(machine.notes.iter().map(|note| [note.clone()]).collect()),
        table(machine.toolchain.iter().map(part).collect()),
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
