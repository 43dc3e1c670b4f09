//! `waveport run`.

use super::args::SourceArgs;
use super::{FAILURE, render};
use crate::run::{Built, Explanation, Program, Streams, explain_stop};
use crate::{Error, Options, Severity, files};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport_sim::{BlockOrder, Config};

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
    /// The program's own arguments
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
}

impl ProgramArgs {
    pub fn into_parts(self) -> (Options, Config, Vec<OsString>) {
        let options = self.source.options(self.inputs, PathBuf::new());
        let mut config = Config::new(options.targets[0]);
        (config.workers, config.block_order) = (options.jobs, self.block_order);
        (options, config, self.arguments)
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
  waveport run main.cu -j 1 --block-order reverse    # one block at a time, the last first")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Write counts of launches, instructions and memory traffic here, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    crate::project::refuse_source("--stats", args.stats.as_deref())?;
    let (options, config, arguments) = args.program.into_parts();
    let Some(program) = report(Program::build(&options)?) else { return Ok(ExitCode::from(FAILURE)) };
    let run = program.run(config, &arguments, Streams::Inherited)?;
    if let Some(explanation) = explain_stop(&run) {
        explain(&explanation);
    }
    match (&args.stats, &run.journal) {
        (Some(path), Some(journal)) => {
            let json = serde_json::to_string_pretty(&journal.stats)
                .map_err(|error| Error::io(path)(error.into()))?;
            files::write(path, format!("{json}\n").as_bytes()).map_err(Error::io(path))?;
        }
        (Some(path), None) => render::say(format_args!(
            "warning: {} was not written: the program did not exit normally",
            path.display()
        )),
        (None, _) => {}
    }
    Ok(ExitCode::from(run.exit_code()))
}

/// Prints the errors and warnings of a build. Notes are about speed, which is not what a run is for.
pub fn report(Built { mut findings, program }: Built) -> Option<Program> {
    findings.retain(|finding| finding.severity != Severity::Note);
    render::findings(&findings);
    program
}

pub fn explain(Explanation { title, places, notes }: &Explanation) {
    let kinds = std::iter::once(AnnotationKind::Primary).chain(std::iter::repeat(AnnotationKind::Context));
    let snippets =
        places.iter().zip(kinds).map(|((place, label), kind)| render::snippet(place, kind, Some(label)));
    let group = Group::with_title(Level::ERROR.primary_title(title)).elements(snippets);
    render::say(
        Renderer::styled().render(&[group.elements(notes.iter().map(|note| Level::NOTE.message(note)))]),
    );
}
