//! Runs a compilation. This process ports the text and writes the output; workers compile the units.
//!
//! Every result is stored by index, so the output never depends on the number of threads.

mod batch;
mod dumps;
mod failures;
mod findings;
mod job;
mod order;
mod output;
mod reach;
mod serve;
mod tries;
mod unit;
mod workspace;

pub use findings::merge;
pub use serve::serve;
pub use workspace::Workspace;

use crate::output::Output;
use crate::project::{File, Project};
use crate::timings::{Step, Timings};
use crate::toolchain::Toolchain;
use crate::{Error, Options, Progress, Report, files};
use batch::Batch;
use job::{Product, Work};
use std::sync::atomic::{AtomicUsize, Ordering};
use unit::Outcome;
use waveport_ir::{FileRecord, FileRole, Finding, Manifest};

/// The lexer's rules recurse as deeply as the user's brackets and macros nest.
const STACK_BYTES: usize = 16 << 20;

pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// An object file for the CPU device, or what is wrong with its unit.
pub type Object = (Vec<u8>, Vec<Finding>);

pub fn run(options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    let options = &options.checked()?;
    let toolchain = options.needs_clang().then(Toolchain::find).transpose()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
    let pool = pool.stack_size(STACK_BYTES).build().map_err(|error| Error::Tool(error.to_string()))?;
    pool.install(|| {
        let timings = Timings::default();
        let mut project = Project::load(options, &timings)?;
        let mut findings = std::mem::take(&mut project.findings);
        let output = Output::open(options, &project)?;
        let outcomes = match &toolchain {
            Some(toolchain) => compile_units(&output, toolchain, &mut project, &timings, observe)?,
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
        let mut manifest = Manifest::new(options.stage, options.asked_targets().to_vec(), records, findings);
        let unwritten = timings.time(Step::Write, || output.write_listings(&project, &manifest));
        manifest.findings.extend(unwritten);
        let depfile = output.write_depfile(&project);
        let changes = output.finish()?;
        depfile?;
        Ok(Report {
            manifest,
            changes,
            timings: timings.totals(),
            cache_usage: timings.cache_usage(),
            project,
        })
    })
}

/// One outcome for each file of the project, whose units then have their final ports.
fn compile_units(
    output: &Output<'_>,
    toolchain: &Toolchain,
    project: &mut Project,
    timings: &Timings,
    observe: Observer<'_>,
) -> Result<Vec<Outcome>, Error> {
    let options = output.options;
    let is_unit = |file: &File| {
        file.role == FileRole::Device
            || options.only_checks && file.role == FileRole::Host && file.has_edits()
    };
    let units: Vec<_> = (0..project.files.len()).filter(|&index| is_unit(&project.files[index])).collect();
    let done = AtomicUsize::new(0);
    let finish = |file: &File, Product { mut outcome, file: lowered, .. }| {
        timings.time(Step::Write, || write_code(output, file, &mut outcome));
        observe(Progress {
            file: &file.name,
            done: done.fetch_add(1, Ordering::Relaxed) + 1,
            total: units.len(),
        });
        (outcome, lowered)
    };
    let finished = Batch::new(options, toolchain, project, timings)?.run(Work::Compile, &units, finish);
    let mut outcomes: Vec<_> = project.files.iter().map(|_| Outcome::default()).collect();
    for (index, (outcome, lowered)) in units.into_iter().zip(finished) {
        outcomes[index] = outcome;
        if let Some(mut lowered) = lowered {
            lowered.set_whereabouts(project.files[index].whereabouts());
            project.files[index] = lowered;
        }
    }
    Ok(outcomes)
}

/// Code is written as each unit finishes, so that memory does not grow with the number of files.
fn write_code(output: &Output<'_>, file: &File, outcome: &mut Outcome) {
    let code = std::mem::take(&mut outcome.code);
    for compiled in &code {
        match output::write_code(output, file, compiled) {
            Ok(code_object) => outcome.code_objects.extend(code_object),
            Err(finding) => outcome.findings.push(*finding),
        }
    }
    if file.role == FileRole::Device {
        output::remove_stale_code(output, file, &code.iter().map(|it| it.target).collect::<Vec<_>>());
    }
}

/// For the given files of a project that has been compiled.
pub fn objects(
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    units: &[usize],
) -> Result<Vec<Object>, Error> {
    let finish = |_: &File, product: Product| (product.object.into_vec(), product.outcome.findings);
    Ok(Batch::new(options, toolchain, project, &Timings::default())?.run(Work::Object, units, finish))
}
