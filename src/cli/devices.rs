//! `waveport devices`.

use super::args::Format;
use super::render;
use crate::smi::{self, Card};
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
    cards: Vec<Card>,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let mut machine = waveport::machine();
    let cards = smi::cards().map_err(|note| machine.notes.push(note)).unwrap_or_default();
    match args.format {
        Format::Json => render::json(&Report { version: REPORT_VERSION, machine, cards })?,
        Format::Text => render::print(text(&machine, &cards))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn text(machine: &Machine, cards: &[Card]) -> String {
    let head =
        ["device", "name", "arch", "wavefront", "compute units", "memory", "threads/block", "shared/block"];
    let row = |device: &DeviceInfo| {
        [
            device.id.clone(),
            device.name.clone(),
            device.architecture.clone(),
            device.wavefront_size.to_string(),
            device.compute_units.to_string(),
            gibibytes(device.memory_bytes),
            device.max_block_threads.to_string(),
            format!("{} KiB", device.max_shared_bytes / 1024),
        ]
    };
    let part = |part: &ToolchainPart| {
        [part.name.to_owned(), part.path.clone().or(part.problem.clone()).unwrap_or_default()]
    };
    let sections = [
        table([head.map(String::from)].into_iter().chain(machine.devices.iter().map(row)).collect()),
        if cards.is_empty() { String::new() } else { card_table(cards) },
        table(machine.notes.iter().map(|note| [note.clone()]).collect()),
        table(machine.toolchain.iter().map(part).collect()),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn card_table(cards: &[Card]) -> String {
    let head = ["card", "memory in use", "graphics clock", "memory clock", "power", "metrics"];
    let row = |card: &Card| {
        let memory = card.used_bytes.zip(card.memory_bytes);
        let cells = [
            card.address.clone(),
            memory.map(|(used, all)| format!("{} of {}", gibibytes(used), gibibytes(all))),
            card.graphics_mhz.map(|clock| format!("{clock} MHz")),
            card.memory_mhz.map(|clock| format!("{clock} MHz")),
            card.watts.map(|power| format!("{power} W")),
            (!card.metrics.is_empty()).then(|| card.metrics.join(", ")),
        ];
        cells.map(|cell| cell.unwrap_or("-".to_owned()))
    };
    table([head.map(String::from)].into_iter().chain(cards.iter().map(row)).collect())
}

fn gibibytes(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

fn table<const COLUMNS: usize>(rows: Vec<[String; COLUMNS]>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count() + 2).max().unwrap_or(0);
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
