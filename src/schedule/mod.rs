//! Runs a compilation: files, groups and targets are tasks on one work-stealing pool.
//!
//! Every result is stored by index, so the output never depends on the number of threads.

mod dumps;
mod output;
mod unit;
mod workspace;

pub use workspace::Workspace;

use crate::project::{File, Project};
use crate::timings::Timings;
use crate::toolchain::Toolchain;
use crate::{Error, Options, Progress, Report, files};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use unit::Outcome;
use waveport_ir::{FileRecord, FileRole, Finding, FindingId, Manifest, Severity};

/// The walk over libclang's tree recurses as deeply as the user's expressions nest.
const STACK_BYTES: usize = 256 << 20;

pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

pub fn run(options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    let options = &options.checked()?;
    let toolchain = options.needs_clang().then(Toolchain::find).transpose()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
    let pool = pool.stack_size(STACK_BYTES).build().map_err(|error| Error::Tool(error.to_string()))?;
    pool.install(|| {
        let timings = Arc::new(Timings::default());
        let mut project = Project::load(options, &timings)?;
        let mut findings = std::mem::take(&mut project.findings);
        output::create_folders(options)?;
        let outcomes = match &toolchain {
            Some(toolchain) => {
                compile_units(&Workspace::new(options, toolchain, &project, &timings)?, observe)
            }
            None => project.files.iter().map(|_| Outcome::default()).collect(),
        };
        findings.extend(output::write_port(options, &project, &timings));
        let mut records = Vec::new();
        for (file, outcome) in project.files.iter().zip(outcomes) {
            let mut record = FileRecord::new(file.name.clone(), files::display(&file.output), file.role);
            (record.code_objects, record.groups) = (outcome.code_objects, outcome.groups);
            records.push(record);
            findings.extend(outcome.findings);
        }
        let manifest = Manifest::new(options.stage, options.targets.clone(), records, merge(findings));
        output::write_records(options, &project, &manifest, &timings)?;
        Ok(Report { manifest, timings: timings.totals(), project })
    })
}

/// One outcome for each file of the project.
fn compile_units(workspace: &Workspace<'_>, observe: Observer<'_>) -> Vec<Outcome> {
    let files = &workspace.project.files;
    let mut order: Vec<_> = (0..files.len()).filter(|&index| files[index].role == FileRole::Device).collect();
    // The slow files go first, so that none of them is left to run alone at the end.
    order.sort_by_key(|&index| Reverse((uses_template_library(&files[index]), files[index].size)));
    let done = AtomicUsize::new(0);
    let compile = |&index: &usize| {
        let file = &files[index];
        let outcome = catch_unwind(AssertUnwindSafe(|| unit::compile(workspace, file)));
        observe(Progress {
            file: &file.name,
            done: done.fetch_add(1, Ordering::Relaxed) + 1,
            total: order.len(),
        });
        let crashed = || vec![Finding::internal(&file.name, "waveport panicked on this file")];
        (index, outcome.unwrap_or_else(|_| Outcome { findings: crashed(), ..Outcome::default() }))
    };
    let mut outcomes: Vec<_> = files.iter().map(|_| Outcome::default()).collect();
    for (index, outcome) in order.iter().par_bridge().map(compile).collect::<Vec<_>>() {
        outcomes[index] = outcome;
    }
    outcomes
}

fn uses_template_library(file: &File) -> bool {
    let mut headers = file.unit.fixed_headers.iter().flatten();
    headers.any(|header| header.starts_with("hipcub/") || header.starts_with("thrust/"))
}

/// Sorts the findings and drops repeats. Where the port has named the cause, clang's error only confirms it.
pub fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort();
    findings.dedup();
    let is_from_clang = |it: &Finding| matches!(it.id, FindingId::CompileError | FindingId::MissingHeader);
    let is_cause = |it: &Finding| matches!(it.id, FindingId::UnsupportedApi | FindingId::UnsupportedHeader);
    let same_line =
        |a: &Finding, b: &Finding| (&a.location.file, a.location.line) == (&b.location.file, b.location.line);
    let mut merged = Vec::new();
    for line in findings.chunk_by(same_line) {
        let is_confirmed = line.iter().any(is_cause) && line.iter().any(is_from_clang);
        for mut finding in line.iter().filter(|it| !is_confirmed || !is_from_clang(it)).cloned() {
            if is_confirmed && is_cause(&finding) {
                finding.severity = Severity::Error;
            }
            merged.push(finding);
        }
    }
    merged
}
