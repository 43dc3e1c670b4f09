//! `waveport compile`.

use super::args::{SourceArgs, by_name};
use super::{FAILURE, render};
use crate::{Emit, Error, Severity, Stage};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Findings on standard error
    Text,
    /// The manifest on standard output
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport compile kernels -o out
  waveport compile kernels -o out --arch gfx942,gfx1100 -I include -D NDEBUG
  waveport compile kernels -o out --passes none --emit hip    # the exact port alone; needs no clang
  waveport compile main.cu -o out --stage graph --dump-dir dumps")]
pub struct Args {
    /// CUDA files, or directories to search for them
    #[arg(value_name = "PATH", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_delimiter = ',', default_value = "hip,object", value_parser = by_name::<Emit>())]
    emit: Vec<Emit>,
    /// Stop after this stage
    #[arg(long, value_name = "NAME", value_parser = by_name::<Stage>())]
    stage: Option<Stage>,
    /// Write each stage's dump here [default: `dumps` in the output, for a stage that has no other output]
    #[arg(long, value_name = "DIR")]
    dump_dir: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print where the time went
    #[arg(long)]
    timings: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let start = Instant::now();
    let mut options = args.source.options(args.inputs, args.output);
    (options.emit, options.stage) = (args.emit, args.stage.unwrap_or_default());
    let fallback = (options.stage < Stage::CodegenAndJit).then(|| options.output.join("dumps"));
    options.dump_dir = args.dump_dir.or(fallback);
    let report = render::with_progress_bar(&options)?;
    match args.format {
        // Notes are for `check` and the manifest.
        Format::Text => {
            render::findings(report.manifest().findings.iter().filter(|it| it.severity != Severity::Note))
        }
        Format::Json => render::json(report.manifest()),
    }
    if args.timings {
        render::timings(report.timings(), start.elapsed());
    }
    render::summary(report.manifest(), &options, start.elapsed());
    Ok(if report.has_errors() { ExitCode::from(FAILURE) } else { ExitCode::SUCCESS })
}
