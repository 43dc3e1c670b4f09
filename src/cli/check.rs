//! `waveport check`.

use super::args::SourceArgs;
use super::render::{self, counted};
use super::{FAILURE, sarif};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport::{Emit, Error, FileRecord, FileRole, Finding, Severity};

/// Of the JSON report. Fields may be added within a version.
const REPORT_VERSION: u32 = 1;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// On standard error
    Text,
    /// On standard output
    Json,
    /// SARIF 2.1.0 on standard output
    Sarif,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport check kernels
  waveport check kernels --arch gfx90a --allow small-block
  waveport check kernels --format sarif > findings.sarif")]
pub struct Args {
    /// CUDA files, or directories to search for them [default with -p: the files that it lists]
    #[arg(value_name = "PATH", required_unless_present = "compile_commands")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    findings: &'a [Finding],
    files: &'a [FileSummary<'a>],
}

#[derive(Serialize)]
struct FileSummary<'a> {
    file: &'a str,
    kernels: BTreeSet<&'a str>,
    apis: &'a [String],
    errors: usize,
    warnings: usize,
    notes: usize,
}

impl<'a> FileSummary<'a> {
    fn of(file: &'a FileRecord, findings: &[Finding]) -> Self {
        let graded = |grade| {
            findings.iter().filter(|it| it.location.file == file.source && it.severity == grade).count()
        };
        Self {
            file: &file.source,
            kernels: file.groups.iter().flat_map(|group| &group.kernels).map(String::as_str).collect(),
            apis: &file.apis,
            errors: graded(Severity::Error),
            warnings: graded(Severity::Warning),
            notes: graded(Severity::Note),
        }
    }

    fn print(&self) {
        let counts = [
            (self.kernels.len(), "kernel"),
            (self.errors, "error"),
            (self.warnings, "warning"),
            (self.notes, "note"),
        ];
        render::say(format_args!(
            "{}: {}",
            self.file,
            counts.map(|(count, noun)| counted(count, noun)).join(", ")
        ));
        if !self.apis.is_empty() {
            render::say(format_args!("  uses {}", self.apis.join(", ")));
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    // Some causes show only in the back end or the linker, so everything is built, and then thrown away.
    let scratch = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
    let mut options = args.source.options(args.inputs, scratch.path().to_owned());
    options.emit = vec![Emit::Object];
    waveport::internal::only_check(&mut options);
    let report = render::with_progress_bar(&options)?;
    let (records, findings) = (&report.manifest().files, &report.manifest().findings);
    let is_of_interest = |file: &&FileRecord| {
        file.role == FileRole::Device
            || !file.apis.is_empty()
            || findings.iter().any(|it| it.location.file == file.source)
    };
    let mut files: Vec<_> =
        records.iter().filter(is_of_interest).map(|file| FileSummary::of(file, findings)).collect();
    files.sort_by_key(|summary| summary.file);
    match args.format {
        Format::Text => {
            render::findings(findings);
            files.iter().for_each(FileSummary::print);
        }
        Format::Json => render::json(&Report { version: REPORT_VERSION, findings, files: &files })?,
        Format::Sarif => render::json(&sarif::log(findings))?,
    }
    Ok(if report.has_errors() { ExitCode::from(FAILURE) } else { ExitCode::SUCCESS })
}
