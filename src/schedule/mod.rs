//! Runs a compilation: files, groups and targets are tasks on one work-stealing pool.
//!
//! Every result is stored by index, so the output never depends on the number of threads.

mod dumps;
mod findings;
mod output;
mod tries;
mod unit;
mod workspace;

pub use findings::merge;
pub use workspace::Workspace;

use crate::output::Output;
use crate::project::{File, Project};
use crate::timings::{Step, Timings};
use crate::toolchain::Toolchain;
use crate::{Error, Options, Progress, Report, files};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use unit::Outcome;
use waveport_ir::{FileRecord, FileRole, Finding, Manifest};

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
        let output = Output::open(options, &project)?;
        let outcomes = match &toolchain {
            Some(toolchain) => {
                compile_units(&Workspace::new(options, toolchain, &project, &timings)?, &output, observe)
            }
            None => project.files.iter().map(|_| Outcome::default()).collect(),
        };
        findings.extend(output::write_port(&output, &project, &timings));
        let mut records = Vec::new();
        for (file, outcome) in project.files.iter().zip(outcomes) {
            let mut record = FileRecord::new(file.name.clone(), files::display(&file.output), file.role);
            (record.code_objects, record.groups) = (outcome.code_objects, outcome.groups);
            record.apis.clone_from(&file.apis);
            records.push(record);
            findings.extend(outcome.findings);
        }
        let findings = merge(findings::without_allowed(findings, options, &project));
        let mut manifest = Manifest::new(options.stage, options.targets.clone(), records, findings);
        let unwritten = timings.time(Step::Write, || output.write_listings(&project, &manifest));
        manifest.findings.extend(unwritten);
        let depfile = output.write_depfile(&project);
        let changes = output.finish()?;
        depfile?;
        Ok(Report { manifest, changes, timings: timings.totals(), project })
    })
}

/// One outcome for each file of the project.
fn compile_units(workspace: &Workspace<'_>, output: &Output<'_>, observe: Observer<'_>) -> Vec<Outcome> {
    let files = &workspace.project.files;
    let only_checks = workspace.options.only_checks;
    let is_unit = |file: &File| {
        file.role == FileRole::Device || only_checks && file.role == FileRole::Host && file.has_edits()
    };
    let mut order: Vec<_> = (0..files.len()).filter(|&index| is_unit(&files[index])).collect();
    // The slow files go first, so that none of them is left to run alone at the end.
    order.sort_by_key(|&index| Reverse((uses_template_library(&files[index]), files[index].size)));
    let done = AtomicUsize::new(0);
    let compile = |&index: &usize| {
        let file = &files[index];
        let outcome = catch_unwind(AssertUnwindSafe(|| unit::compile(workspace, output, file)));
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
