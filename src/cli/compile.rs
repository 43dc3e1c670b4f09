//! `waveport compile`.

use super::args::{Format, SourceArgs, by_name};
use super::review::ReviewArgs;
use super::{FAILURE, render};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use waveport::internal::{self, Tally};
use waveport::{Difference, Emit, Error, Finding, Stage};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport compile kernels -o out
  waveport compile kernels -o out --arch gfx942,gfx1100 -I include -D NDEBUG
  waveport compile kernels -o out --passes none --emit hip    # only the edits that need no clang
  waveport compile kernels -o out -p build/compile_commands.json --exclude 'tests/'
  waveport compile kernels -o out --emit hip --check          # fails, with a diff, if out is stale
  waveport compile src/a/b.cu -o out --root src --merge --depfile b.d    # one rule of a build system
  waveport compile kernels -o out --report port.html --export port.zip   # for people to review
  waveport compile main.cu -o out --stage graph --dump-dir dumps")]
pub struct Args {
    /// CUDA files, or directories to search for them [default with -p: the files that it lists]
    #[arg(value_name = "PATH", required_unless_present = "compile_commands")]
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
    /// Keep this folder's layout in the output [default: each PATH goes to the top]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Overwrite outputs that were edited by hand, and other files that are in the way
    #[arg(long)]
    force: bool,
    /// Write nothing; print a diff and exit with 1 if the output is not up to date
    #[arg(long, conflicts_with_all = ["force", "stage", "dump_dir", "depfile"])]
    check: bool,
    /// Share the output folder with runs that compile other files, and keep those in the manifest
    #[arg(long)]
    merge: bool,
    /// Write the files that each output depends on here, for Make or Ninja
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// Name this as the depfile's one target, in place of the outputs
    #[arg(long, value_name = "NAME", requires = "depfile")]
    depfile_target: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewArgs,
    /// How to report: the findings on standard error, or the manifest
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print what each pass did, or why it could not
    #[arg(long)]
    remarks: bool,
    /// Print where the time went
    #[arg(long)]
    timings: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let start = Instant::now();
    let mut options = args.source.options(args.inputs, args.output);
    (options.emit, options.stage) = (args.emit, args.stage.unwrap_or_default());
    (options.root, options.force, options.compare, options.merge) =
        (args.root, args.force, args.check, args.merge);
    (options.depfile, options.depfile_target) = (args.depfile, args.depfile_target);
    let fallback = (options.stage < Stage::CodegenAndJit).then(|| options.output.join("dumps"));
    options.dump_dir = args.dump_dir.or(fallback);
    args.review.check(options.force)?;
    let needs_report =
        args.remarks || args.timings || args.review.is_wanted() || matches!(args.format, Format::Json);
    if let Some(tally) = (!needs_report).then(|| internal::repeat(&options)).flatten() {
        render::findings(&tally.findings);
        render::summary(&tally, &options, start.elapsed());
        return Ok(status(&tally));
    }
    let report = render::with_progress_bar(&options)?;
    let tally = Tally::of(&report);
    match args.format {
        Format::Text => render::findings(&tally.findings),
        Format::Json => render::json(report.manifest())?,
    }
    if args.remarks {
        render::remarks(report.manifest());
    }
    if args.timings {
        render::timings(report.timings(), start.elapsed());
    }
    for Difference { diff, .. } in report.differences() {
        // Standard output is the manifest's, if that was asked for.
        match args.format {
            Format::Text => render::print(diff)?,
            Format::Json => render::say(diff.strip_suffix('\n').unwrap_or(diff)),
        }
    }
    render::summary(&tally, &options, start.elapsed());
    args.review.write(&options, &report)?;
    Ok(status(&tally))
}

fn status(tally: &Tally) -> ExitCode {
    let has_failed = tally.findings.iter().any(Finding::is_error) || tally.differences > 0;
    if has_failed { ExitCode::from(FAILURE) } else { ExitCode::SUCCESS }
}
