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
mod vendors;
mod workspace;

pub use findings::merge;
pub use output::put_tree;
pub use serve::serve;
pub use workspace::Workspace;

use crate::output::Output;
use crate::project::{File, Project};
use crate::timings::{Step, Timings};
use crate::toolchain::{Nvrtc, Toolchain};
use crate::{Error, Milestone, Options, Progress, Report, files};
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
    let nvidia = options.nvidia_part();
    if nvidia.as_ref().unwrap_or(options).needs_nvrtc() {
        Nvrtc::find()?;
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
    let pool = pool.stack_size(STACK_BYTES).build().map_err(|error| Error::Tool(error.to_string()))?;
    pool.install(|| {
        let timings = Timings::default();
        let mut project = Project::load(options, &timings)?;
        let mut findings = std::mem::take(&mut project.findings);
        let output = Output::open(options, &project)?;
        let outcomes = match &toolchain {
            Some(toolchain) => {
                // These go first, while each file still has its exact port.
                let for_nvidia =
                    nvidia.map(|it| compile_units(&output, &it, toolchain, &project, &timings, &|_| {}));
                let for_nvidia = for_nvidia.transpose()?.into_iter().flatten();
                let finished = compile_units(&output, options, toolchain, &project, &timings, observe)?;
                let mut outcomes = adopt(&mut project, finished);
                for_nvidia.for_each(|(index, (outcome, _))| vendors::add(&mut outcomes[index], outcome));
                outcomes
            }
            None => project.files.iter().map(|_| Outcome::default()).collect(),
        };
        findings.extend(output::write_port(&output, &project, &timings));
        let mut records = Vec::new();
        for (file, outcome) in project.files.iter().zip(outcomes) {
            let mut record = FileRecord::new(
                file.name.clone(),
                files::display(&crate::project::text_path(file, options.is_for_nvidia())),
                file.role,
            );
            (record.code_objects, record.groups) = (outcome.code_objects, outcome.groups);
            record.bundle = outcome.bundle;
            record.apis.clone_from(&file.apis);
            records.push(record);
            findings.extend(outcome.findings);
        }
        let findings = merge(findings::without_allowed(findings, options, &project));
        let mut manifest = Manifest::new(
            options.stage,
            [options.asked_targets(), &options.other_targets].concat(),
            records,
            findings,
        );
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
            is_cuda: options.is_for_nvidia(),
        })
    })
}

/// A unit's index, its outcome, and its file with the edits that the stages added.
type Finished = (usize, (Outcome, Option<File>));

/// `options` are one vendor's.
fn compile_units(
    output: &Output<'_>,
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    timings: &Timings,
    observe: Observer<'_>,
) -> Result<Vec<Finished>, Error> {
    let is_unit = |file: &File| {
        file.role == FileRole::Device
            || options.only_checks && file.role == FileRole::Host && file.has_edits()
    };
    let units: Vec<_> = (0..project.files.len()).filter(|&index| is_unit(&project.files[index])).collect();
    let done = AtomicUsize::new(0);
    let announce = |file: &File, reached: &Milestone| {
        let more = usize::from(*reached == Milestone::End);
        let done = done.fetch_add(more, Ordering::Relaxed) + more;
        observe(Progress { file: &file.name, reached, done, total: units.len() });
    };
    let finish = |file: &File, Product { mut outcome, file: lowered, .. }| {
        timings.time(Step::Write, || write_code(output, options, file, &mut outcome));
        announce(file, &Milestone::End);
        (outcome, lowered)
    };
    let batch = Batch::new(options, toolchain, project, timings)?.observed_by(&announce);
    let finished = batch.run(Work::Compile, &units, finish);
    Ok(units.into_iter().zip(finished).collect())
}

/// One outcome for each file of the project, whose units then have their final ports.
fn adopt(project: &mut Project, finished: Vec<Finished>) -> Vec<Outcome> {
    let mut outcomes: Vec<_> = project.files.iter().map(|_| Outcome::default()).collect();
    for (index, (outcome, lowered)) in finished {
        outcomes[index] = outcome;
        if let Some(mut lowered) = lowered {
            lowered.set_whereabouts(project.files[index].whereabouts());
            project.files[index] = lowered;
        }
    }
    outcomes
}

/// Code is written as each unit finishes, so that memory does not grow with the number of files.
fn write_code(output: &Output<'_>, options: &Options, file: &File, outcome: &mut Outcome) {
    let code = std::mem::take(&mut outcome.code);
    for compiled in &code {
        match output::write_code(output, options, file, compiled) {
            Ok(code_object) => outcome.code_objects.extend(code_object),
            Err(finding) => outcome.findings.push(*finding),
        }
    }
    if file.role == FileRole::Device && !options.is_for_nvidia() {
        match output::write_bundle(output, file, &code) {
            Ok(bundle) => outcome.bundle = bundle,
            Err(finding) => outcome.findings.push(*finding),
        }
    }
    if file.role == FileRole::Device {
        output::remove_stale_code(
            output,
            options,
            file,
            &code.iter().map(|it| it.target).collect::<Vec<_>>(),
        );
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
