//! Takes each unit from the cache, or has a worker process compile it.

use super::job::{Answer, Identity, Job, Product, Request, Work, placeholder};
use super::reach::{Part, Reach};
use super::{failures, order};
use crate::cache::{Counts, Key, Kind, Snapshots, Store, Usage, identity};
use crate::project::{File, Project};
use crate::timings::{Step, Timings};
use crate::toolchain::Toolchain;
use crate::worker::{Limits, SpareCores, Worker};
use crate::{Error, Milestone, Options};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use tempfile::TempDir;
use waveport_ir::{Finding, FindingId};

pub struct Batch<'a> {
    options: &'a Options,
    project: &'a Project,
    /// This batch's own, so that the cache counts each hit once. They are added to `totals` at the end.
    timings: Timings,
    totals: &'a Timings,
    reach: Reach<'a>,
    identity: Identity,
    cache: Option<Store>,
    snapshots: Snapshots,
    spare_cores: SpareCores,
    /// Made when the first worker starts.
    scratch: OnceLock<std::io::Result<TempDir>>,
    observe: &'a (dyn Fn(&File, &Milestone) + Sync),
}

impl<'a> Batch<'a> {
    pub fn new(
        options: &'a Options,
        toolchain: &Toolchain,
        project: &'a Project,
        totals: &'a Timings,
    ) -> Result<Self, Error> {
        let identity = Identity {
            waveport: identity::waveport().map_err(Error::io(identity::OWN_PROGRAM.as_ref()))?,
            toolchain: identity::toolchain(toolchain).map_err(Error::io(&toolchain.clang))?,
        };
        Ok(Self {
            options,
            project,
            timings: Timings::default(),
            totals,
            reach: Reach::new(project, toolchain),
            identity,
            cache: Store::open(&options.cache),
            snapshots: Snapshots::default(),
            spare_cores: SpareCores::new(0),
            scratch: OnceLock::new(),
            observe: &|_, _| {},
        })
    }

    pub fn observed_by(self, observe: &'a (dyn Fn(&File, &Milestone) + Sync)) -> Self {
        Self { observe, ..self }
    }

    /// Calls `finish` as each unit is done, and returns what it made of them, in the order of `units`.
    ///
    /// There is one lane for each core. A lane takes one unit after another, and then lends out its core.
    pub fn run<R: Send + Sync>(
        self,
        work: Work,
        units: &[usize],
        finish: impl Fn(&File, Product) -> R + Sync,
    ) -> Vec<R> {
        let cores = self.options.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let files: Vec<_> = units.iter().map(|&index| &self.project.files[index]).collect();
        let results: Vec<_> = units.iter().map(|_| OnceLock::new()).collect();
        let (order, next) = (order::slowest_first(&files), AtomicUsize::new(0));
        let lane = || {
            let mut worker = None;
            while let Some(&at) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
                results[at].get_or_init(|| finish(files[at], self.product(work, files[at], &mut worker)));
            }
            self.spare_cores.add(1);
        };
        self.spare_cores.add(cores.saturating_sub(units.len()));
        std::thread::scope(|scope| {
            (1..cores.min(units.len()))
                .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, lane)));
            lane();
        });
        if let Some(cache) = &self.cache {
            let usage = self.timings.cache_usage();
            let _ = self.timings.time(Step::Cache, || cache.settle(usage, self.options.cache_limit));
        }
        self.totals.add(&self.timings);
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn product(&self, work: Work, file: &'a File, worker: &mut Option<Worker>) -> Product {
        let part = self.timings.time(Step::Cache, || self.reach.part(file));
        let names: Vec<_> = part.files.iter().map(|&index| &*self.project.files[index].name).collect();
        let product = self.unnamed_product(work, file, &part, worker).and_then(|mut product| {
            product.restore_names(&names)?;
            Ok(product)
        });
        product.unwrap_or_else(|fault| Product::failed(vec![Finding::internal(&file.name, fault)]))
    }

    fn unnamed_product(
        &self,
        work: Work,
        file: &File,
        part: &Part,
        worker: &mut Option<Worker>,
    ) -> Result<Product, Box<dyn std::error::Error>> {
        let project = self.project.part(&part.files, &part.forwarders);
        let unit = project.files.partition_point(|other| other.output < file.output);
        let job = rmp_serde::to_vec_named(&Job { work, options: self.options.clone(), project, unit })?;
        // A worker writes dumps as it goes, and NVRTC reads the user's own folders.
        let needs_real_names = self.options.dump_dir.is_some() || self.options.is_for_nvidia();
        let key = part.texts.as_ref().map(|texts| Key::of(&(self.identity, Key::of_bytes(&job), texts)));
        let entry = self.cache.as_ref().zip(key).filter(|_| !needs_real_names);
        if let Some(product) = self.look_up(entry) {
            product.milestones.iter().for_each(|milestone| (self.observe)(file, milestone));
            return Ok(product);
        }

        let whereabouts = part.files.iter().enumerate().map(|(at, &index)| {
            let mut whereabouts = self.project.files[index].whereabouts();
            if !needs_real_names {
                whereabouts.name = placeholder(at);
            }
            whereabouts
        });
        let request = rmp_serde::to_vec_named(&Request {
            job: job.into(),
            whereabouts: whereabouts.collect(),
            dump_dir: self.options.dump_dir.clone().map(Into::into),
            cache: self.cache.clone(),
            identity: self.identity,
            system_names: entry.map(|_| part.system_names.clone()),
        })?;
        let product = self.compile(file, request, worker)?;
        if let Some((cache, key)) = entry.filter(|_| product.snapshots.is_some()) {
            let keep = || self.reach.is_unchanged(part).then(|| cache.put(Kind::Results, key, &product));
            self.timings.time(Step::Cache, keep);
        }
        Ok(product)
    }

    fn look_up(&self, entry: Option<(&Store, Key)>) -> Option<Product> {
        let find = |(cache, key): (&Store, Key)| {
            let product: Product = cache.get(Kind::Results, key)?;
            product
                .snapshots
                .as_ref()?
                .iter()
                .all(|&it| self.snapshots.is_current(cache, it))
                .then_some(product)
        };
        let found = self.timings.time(Step::Cache, || entry.and_then(find));
        self.timings.count(Usage { results: Counts::one(found.is_some()), ..Usage::default() });
        found
    }

    fn compile(
        &self,
        file: &File,
        request: Vec<u8>,
        idle: &mut Option<Worker>,
    ) -> Result<Product, rmp_serde::decode::Error> {
        let start = || {
            let scratch = self.scratch.get_or_init(|| tempfile::Builder::new().prefix("waveport-").tempdir());
            Worker::start(scratch.as_ref().map_err(ToString::to_string)?.path()).map_err(|it| it.to_string())
        };
        let mut worker = match idle.take().map_or_else(start, Ok) {
            Ok(worker) => worker,
            Err(cause) => return Ok(Product::failed(vec![failures::unstarted(&file.name, cause)])),
        };
        let time = self.options.time_limit.saturating_mul(self.options.asked_targets().len() as u32);
        let limits =
            Limits { time, reading_time: self.options.time_limit / 4, memory: self.options.memory_limit };
        let mut milestones = Vec::new();
        // The passes run again when some of their edits are taken back.
        let observe = |milestone| {
            if !milestones.contains(&milestone) {
                (self.observe)(file, &milestone);
                milestones.push(milestone);
            }
        };
        let Answer { product, timings } = match worker.run(request, limits, &self.spare_cores, observe) {
            Ok(answer) => rmp_serde::from_slice(&answer)?,
            Err(failure) => return Ok(Product::failed(vec![failures::finding(&file.name, failure)])),
        };
        self.timings.add(&timings);
        // Neither a panic, a fatal error in LLVM nor a heap that has grown may trouble the next file.
        let is_fault = |it: &Finding| matches!(it.id, FindingId::CodegenError | FindingId::InternalError);
        if !product.outcome.findings.iter().any(is_fault) && worker.resident_bytes() < limits.memory / 4 {
            *idle = Some(worker);
        }
        Ok(Product { milestones, ..product })
    }
}
