//! Runs a compilation: it ports the text, summarises each unit, merges the summaries, compiles each unit with what all
//! of them need, and writes the output. Units are rayon tasks whose work is done in worker processes.
//!
//! Every result is stored by index, so the output never depends on the number of threads.

mod failures;
mod findings;
mod headers;
mod instances;
mod job;
mod mending;
mod merge;
mod object;
mod order;
mod pool;
mod reach;
mod start_up;
mod symbols;
mod unchanged;
mod units;
mod work;
mod workers;

pub use findings::tidy;
pub use pool::Pool;
pub use symbols::RENAMED_STRUCTS;
pub use unchanged::{compile_and_note, repeat};
pub use work::do_job;

use crate::output::{Claim, Output, StagedDumps};
use crate::process::Step;
use crate::project::{ComputedIncludes, File, Project, text_path};
use crate::report::{Progress, Report};
use crate::settings::{ObjectSettings, Settings, SourceNames, Vendor};
use crate::timings::Timings;
use crate::toolchain::diagnostics::missing_header;
use crate::toolchain::{Nvrtc, Toolchain};
use crate::{Emit, Error, Options, files};
use job::{Product, Work};
use reach::Reach;
use std::collections::BTreeSet;
use units::{Summarised, Units};
use waveport_ir::{FileRecord, Finding, Manifest, Repair};
use workers::{Batch, Workers};

pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// An object file, or what is wrong with its unit.
pub type Object = (Vec<u8>, Vec<Finding>);

pub fn compile(options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    compile_in(&Pool::new(options)?, options, observe)
}

/// Leaves the pool's workers ready for [`objects`].
pub fn compile_in(pool: &Pool, options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    let (options, mut computed) = (&options.checked()?, ComputedIncludes::default());
    loop {
        if let Some(report) = attempt(pool, options, observe, &mut computed)? {
            return Ok(report);
        }
    }
}

/// `None` if it has found out which further headers macros name, before it has written anything.
fn attempt(
    pool: &Pool,
    options: &Options,
    observe: Observer<'_>,
    computed: &mut ComputedIncludes,
) -> Result<Option<Report>, Error> {
    let (settings, second_vendor) = (options.settings(), options.second_vendor());
    let toolchain = settings.needs_clang().then(Toolchain::find).transpose()?;
    if second_vendor.as_ref().unwrap_or(&settings).needs_nvrtc() {
        Nvrtc::find()?;
    }
    pool.threads.install(|| {
        let timings = Timings::default();
        let mut project = timings.time(Step::Lex, || Project::load_knowing(options, computed, &timings))?;
        instances::add(&mut project, options)?;
        let (settings, mut findings) =
            (settings_of(options, &project), std::mem::take(&mut project.findings));
        let output = Output::open(options, &project)?;
        let is_cuda = settings.vendor == Vendor::Nvidia;
        let record = |file: &File| {
            let mut record =
                FileRecord::new(file.name.clone(), files::display(&text_path(file, is_cuda)), file.role);
            record.apis.clone_from(&file.apis);
            record
        };
        let mut records: Vec<_> = project.files.iter().map(record).collect();
        let dumps = StagedDumps::new(options)?;
        let for_workers = dumps.as_ref().map_or(options, |dumps| &dumps.for_workers);
        let workers =
            toolchain.map(|toolchain| Workers::new(pool, for_workers, toolchain, &timings)).transpose()?;
        let units = workers.as_ref().map(|workers| Units {
            settings: &settings,
            observe,
            workers,
            output: &output,
            timings: &timings,
        });

        let mut summarised = units.map_or_else(Summarised::default, |units| units.summarise(&project));
        failures::refuse_to_go_on(&summarised.findings)?;
        let missed = summarised
            .findings
            .iter()
            .filter_map(|finding| Some((finding, missing_header(&finding.message)?)));
        if missed.fold(false, |is_news, (finding, header)| computed.learn(finding, header) | is_news) {
            return Ok(None);
        }
        findings.append(&mut summarised.findings);
        merge::note_headers(&mut project, &summarised.summaries);
        let (lexed, own_repairs) = (project.clone(), merge::repairs(&project, &summarised.summaries));
        let claims = output.shared_files(&lexed)?.claims;
        let repairs = with_claims(&own_repairs, &claims);
        if repairs.iter().any(|repairs| !repairs.is_empty()) {
            findings.extend(
                (0..lexed.files.len())
                    .filter_map(|file| Some(*merge::repair(&mut project, file, &repairs).err()?)),
            );
        }
        if options.whole_program {
            merge::close(&mut project, &summarised.summaries);
        }

        if let Some(units) = units {
            for unit in units.compile(&mut project, &summarised, &claims) {
                unit.add_to(&mut records, &mut findings);
            }
            // NVIDIA's PTX is made from the user's own text, so its port is no part of the output.
            if let Some(settings) = &second_vendor {
                let (units, claims) =
                    (Units { settings, observe: &|_| {}, ..units }, vec![Claim::default(); claims.len()]);
                for unit in units.compile(&mut lexed.clone(), &Summarised::default(), &claims) {
                    unit.add_ptx_to(&mut records, &mut findings);
                }
            }
        }
        let snapshots = workers.and_then(|workers| workers.relied_on().take());
        findings.extend(dumps.map(|dumps| dumps.publish(&project)).transpose()?.unwrap_or_default());

        // Other runs may have claimed files meanwhile. They must wait until the ports are written.
        let mut shared = output.shared_files(&lexed)?;
        let repairs = with_claims(&own_repairs, &shared.claims);
        for file in (0..claims.len()).filter(|&file| shared.claims[file] != claims[file]) {
            project.files[file] = lexed.files[file].clone();
            findings.extend(merge::repair(&mut project, file, &repairs).err().map(|finding| *finding));
        }
        let kept = if options.emits(Emit::Hip) {
            output.remember(&mut shared, [&lexed, &project], &repairs)?
        } else {
            Default::default()
        };
        findings.extend(output.write_port(&project, shared, &kept, &timings));

        let findings = tidy(findings::without_allowed(findings, options, &project));
        let mut manifest = Manifest::new(options.stage, options.targets.clone(), records, findings);
        let unwritten = timings.time(Step::Write, || output.write_listings(&project, &manifest));
        manifest.findings.extend(unwritten);
        let depfile = output.write_depfile(&project);
        let changes = output.finish()?;
        depfile?;
        let (cache_usage, is_fixed) = (timings.cache_usage(), is_cuda || settings.needs_clang());
        Ok(Some(Report {
            manifest,
            changes,
            timings: timings.totals(),
            cache_usage,
            snapshots,
            project,
            is_cuda,
            is_fixed,
        }))
    })
}

/// Also has those that depend on the files.
fn settings_of(options: &Options, project: &Project) -> Settings {
    let source_names = if options.names_sources { project.source_names() } else { SourceNames::new() };
    Settings { source_names, ..options.settings() }
}

/// Both are by file.
fn with_claims(own: &[BTreeSet<Repair>], claims: &[Claim]) -> Vec<BTreeSet<Repair>> {
    own.iter().zip(claims).map(|(own, claim)| own | &claim.repairs).collect()
}

/// For the given files of a project that has been compiled.
pub fn objects(
    pool: &Pool,
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    units: &[usize],
    object: ObjectSettings,
) -> Result<Vec<Object>, Error> {
    let (settings, mut project) = (&Settings { object, ..settings_of(options, project) }, project.clone());
    project.files.iter_mut().for_each(|file| file.flags.prepare_for_device_link());
    pool.threads.install(|| {
        let (timings, reach) = (Timings::default(), &Reach::new(&project, toolchain));
        let workers = Workers::new(pool, options, toolchain.clone(), &timings)?;
        let batch = Batch { work: Work::Object, settings, reach, units, observe: &|_, _| {} };
        Ok(workers.run(batch, |_, product: Product| (product.object.into_vec(), product.outcome.findings)))
    })
}
