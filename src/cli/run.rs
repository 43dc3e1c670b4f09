//! `waveport run`.

use super::args::SourceArgs;
use super::{FAILURE, render};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport::internal::{
    Built, Program, Streams, device_config, explain_flaws, explain_stop, reference_config, reference_options,
    refuse_foreign, refuse_source, write_file,
};
use waveport::{BlockOrder, Error, Explanation, Options, RunOptions};
use waveport_sim::Config;

/// What `run` and `verify` share.
#[derive(clap::Args)]
pub struct ProgramArgs {
    /// The program's source files: .cu, .cpp, .c, or .hip, which is taken as it is
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// The order in which blocks start: forward, reverse, or a number that seeds a shuffle
    #[arg(long, value_name = "ORDER", default_value = "forward", value_parser = block_order)]
    block_order: BlockOrder,
    /// How many GPUs the program finds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=Config::MOST_DEVICES.into()))]
    devices: u32,
    /// The program's own arguments
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
}

impl ProgramArgs {
    pub fn into_parts(self) -> (Options, RunOptions) {
        let mut execution = RunOptions::default();
        (execution.arguments, execution.block_order) = (self.arguments, self.block_order);
        execution.devices = self.devices;
        execution.on_long_run = Some(warn);
        (self.source.options(self.inputs, PathBuf::new()), execution)
    }
}

fn block_order(text: &str) -> Result<BlockOrder, &'static str> {
    match text {
        "forward" => Ok(BlockOrder::Forward),
        "reverse" => Ok(BlockOrder::Reverse),
        seed => seed.parse().map(BlockOrder::Shuffled).map_err(|_| "expected forward, reverse or a number"),
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport run main.cu
  waveport run main.cu kernels.cu util.cpp -I include -- 1024 10
  waveport run main.cu --arch gfx1100 --stats stats.json
  waveport run main.cu --sanitize
  waveport run main.cu -j 1 --block-order reverse    # one block at a time, the last first")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Write counts of launches, instructions and memory traffic here, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Run the reference of `verify`, which has CUDA's meaning, in place of the port
    #[arg(long)]
    reference: bool,
    /// Run the reference, and report races, uses of unset memory, overruns of shared arrays and missing waits
    #[arg(long)]
    sanitize: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    refuse_source("--stats", args.stats.as_deref())?;
    if let Some(path) = &args.stats {
        let is_stats = |bytes: &[u8]| {
            serde_json::from_slice::<serde_json::Value>(bytes)
                .is_ok_and(|json| json["wavefront_size"].is_u64())
        };
        refuse_foreign("--stats", path, is_stats, "choose another name, or remove the file")?;
    }
    let (options, execution) = args.program.into_parts();
    let is_reference = args.reference || args.sanitize;
    let Built { findings, program } =
        Program::build(&if is_reference { reference_options(&options) } else { options.clone() })?;
    render::errors_and_warnings(&findings);
    let Some(program) = program else { return Ok(ExitCode::from(FAILURE)) };
    let config = device_config(&options, &execution);
    let mut config = if is_reference { reference_config(&config) } else { config };
    config.sanitizes = args.sanitize;
    let run = program.run(config, &execution, Streams::Inherited)?;
    let flaws = explain_flaws(&run);
    flaws.iter().chain(&explain_stop(&run)).for_each(explain);
    match (&args.stats, &run.journal) {
        (Some(path), Some(journal)) => {
            let json = serde_json::to_string_pretty(&journal.stats)
                .map_err(|error| Error::io(path)(error.into()))?;
            write_file(path, format!("{json}\n").as_bytes()).map_err(Error::io(path))?;
        }
        (Some(path), None) => render::say(format_args!(
            "warning: {} was not written: the program did not exit normally",
            path.display()
        )),
        (None, _) => {}
    }
    Ok(ExitCode::from(if flaws.is_empty() { run.exit_code() } else { FAILURE }))
}

pub fn explain(explanation: &Explanation) {
    show(Level::ERROR, explanation);
}

pub fn warn(explanation: &Explanation) {
    show(Level::WARNING, explanation);
}

fn show(level: Level<'static>, Explanation { title, places, notes, .. }: &Explanation) {
    let kinds = std::iter::once(AnnotationKind::Primary).chain(std::iter::repeat(AnnotationKind::Context));
    let snippets = places
        .iter()
        .zip(kinds)
        .map(|(place, kind)| render::snippet(&place.location, kind, Some(&place.label)));
    let group = Group::with_title(level.primary_title(title)).elements(snippets);
    render::say(
        Renderer::styled().render(&[group.elements(notes.iter().map(|note| Level::NOTE.message(note)))]),
    );
}
