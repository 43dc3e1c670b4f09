//! Runs a compilation: it ports the text, summarises each unit, merges the summaries, compiles each unit with what all
//! of them need, and writes the output. Units are rayon tasks whose work is done in worker processes.
//!
//! Every result is stored by index, so the output never depends on the number of threads.

mod failures;
mod findings;
mod instances;
mod job;
mod merge;
mod object;
mod order;
mod reach;
mod units;
mod work;
mod workers;

pub use findings::tidy;
pub use work::do_job;

use crate::output::Output;
use crate::process::Step;
use crate::project::{File, Project, text_path};
use crate::report::{Progress, Report};
use crate::settings::Vendor;
use crate::timings::Timings;
use crate::toolchain::{Nvrtc, Toolchain};
use crate::{Error, Options, files};
use job::{Product, Work};
use reach::Reach;
use units::Units;
use waveport_ir::{FileRecord, Finding, Manifest};
use workers::{Batch, Workers};

/// The lexer's rules recurse as deeply as the user's brackets and macros nest.
const STACK_BYTES: usize = 16 << 20;

pub type Observer<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// An object file for the CPU device, or what is wrong with its unit.
pub type Object = (Vec<u8>, Vec<Finding>);

pub fn compile(options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    let options = &options.checked()?;
    let (settings, second_vendor) = (options.settings(), options.second_vendor());
    let toolchain = settings.needs_clang().then(Toolchain::find).transpose()?;
    if second_vendor.as_ref().unwrap_or(&settings).needs_nvrtc() {
        Nvrtc::find()?;
    }
    in_pool(options, || {
        let timings = Timings::default();
        let mut project = Project::load(options, &timings)?;
        instances::add(&mut project, options)?;
        let mut findings = std::mem::take(&mut project.findings);
        let output = Output::open(options, &project)?;
        let is_cuda = settings.vendor == Vendor::Nvidia;
        let record = |file: &File| {
            let mut record =
                FileRecord::new(file.name.clone(), files::display(&text_path(file, is_cuda)), file.role);
            record.apis.clone_from(&file.apis);
            record
        };
        let mut records: Vec<_> = project.files.iter().map(record).collect();
        if let Some(toolchain) = toolchain {
            let workers = &Workers::new(options, toolchain, &timings)?;
            let units =
                |settings, observe| Units { settings, observe, workers, output: &output, timings: &timings };
            // NVIDIA's PTX is made from the user's own text, so its port is no part of the output.
            let second =
                second_vendor.as_ref().map(|settings| units(settings, &|_| {}).compile(&mut project.clone()));
            let finished = units(&settings, observe).compile(&mut project);
            finished.into_iter().for_each(|unit| unit.add_to(&mut records, &mut findings));
            second.into_iter().flatten().for_each(|unit| unit.add_ptx_to(&mut records, &mut findings));
        }
        findings.extend(output.write_port(&mut project, &timings));
        let findings = tidy(findings::without_allowed(findings, options, &project));
        let mut manifest = Manifest::new(options.stage, options.targets.clone(), records, findings);
        let unwritten = timings.time(Step::Write, || output.write_listings(&project, &manifest));
        manifest.findings.extend(unwritten);
        let depfile = output.write_depfile(&project);
        let changes = output.finish()?;
        depfile?;
        let (cache_usage, is_fixed) = (timings.cache_usage(), is_cuda || settings.needs_clang());
        Ok(Report { manifest, changes, timings: timings.totals(), cache_usage, project, is_cuda, is_fixed })
    })
}

/// For the given files of a project that has been compiled.
pub fn objects(
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    units: &[usize],
) -> Result<Vec<Object>, Error> {
    in_pool(options, || {
        let (timings, settings, reach) =
            (Timings::default(), &options.settings(), &Reach::new(project, toolchain));
        let workers = Workers::new(options, toolchain.clone(), &timings)?;
        let batch = Batch { work: Work::Object, settings, reach, units, observe: &|_, _| {} };
        Ok(workers.run(batch, |_, product: Product| (product.object.into_vec(), product.outcome.findings)))
    })
}

fn in_pool<T: Send>(options: &Options, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, usize::from));
    pool.stack_size(STACK_BYTES).build().map_err(|error| Error::Tool(error.to_string()))?.install(work)
}
