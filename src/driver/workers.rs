//! Runs one job for each unit as rayon tasks: each takes its product from the cache, or has a worker process make it.

use super::job::{Answer, Job, Product, Request, Work, placeholder};
use super::reach::{Part, Reach};
use super::{Pool, failures, order};
use crate::cache::{Counts, Key, Kind, Snapshots, Store, Usage};
use crate::process::{Limits, Milestone, Step};
use crate::project::File;
use crate::settings::{Settings, Vendor};
use crate::timings::Timings;
use crate::toolchain::{Identity, Toolchain};
use crate::{Error, Options};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use waveport_ir::{Finding, FindingId};

type Fault = Box<dyn std::error::Error>;

/// The jobs and the cache of one run.
pub struct Workers<'a> {
    options: &'a Options,
    pub toolchain: Toolchain,
    timings: &'a Timings,
    identity: Identity,
    began: SystemTime,
    cache: Option<Store>,
    snapshots: Snapshots,
    /// Those of all products so far. `None` once one could not be stored.
    relied_on: Mutex<Option<BTreeSet<Key>>>,
    pool: &'a Pool,
}

/// One kind of job for some of a project's units.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub work: Work,
    pub settings: &'a Settings,
    pub reach: &'a Reach<'a>,
    /// Indices into the project.
    pub units: &'a [usize],
    pub observe: &'a (dyn Fn(usize, &Milestone) + Sync),
}

impl<'a> Workers<'a> {
    pub fn new(
        pool: &'a Pool,
        options: &'a Options,
        toolchain: Toolchain,
        timings: &'a Timings,
    ) -> Result<Self, Error> {
        Ok(Self {
            options,
            identity: Identity::of(&toolchain)?,
            began: SystemTime::now(),
            toolchain,
            timings,
            cache: Store::open(&options.cache),
            snapshots: Snapshots::default(),
            relied_on: Mutex::new(Some(BTreeSet::new())),
            pool,
        })
    }

    /// Calls `finish` as each unit is done, and returns what it made of them, in the order of the units.
    pub fn run<R: Send>(&self, batch: Batch<'_>, finish: impl Fn(usize, Product) -> R + Sync) -> Vec<R> {
        let project = batch.reach.project;
        let files: Vec<_> = batch.units.iter().map(|&unit| &project.files[unit]).collect();
        let task = |position: usize| {
            let (unit, _core) = (batch.units[position], self.pool.cores.take());
            let product = self.product(batch, unit);
            match (product.as_ref().ok().and_then(|it| it.snapshots.as_ref()), &mut *self.relied_on()) {
                (Some(own), Some(all)) => all.extend(own),
                (_, all) => *all = None,
            }
            let failed =
                |fault| Product::with_findings(vec![Finding::internal(&files[position].name, fault)]);
            (position, finish(unit, product.unwrap_or_else(failed)))
        };
        let mut results: Vec<_> = order::slowest_first(&files).into_iter().par_bridge().map(task).collect();
        results.sort_by_key(|&(position, _)| position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    pub fn relied_on(&self) -> MutexGuard<'_, Option<BTreeSet<Key>>> {
        self.relied_on.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn product(&self, batch: Batch<'_>, unit: usize) -> Result<Product, Fault> {
        let project = batch.reach.project;
        let part = self.timings.time(Step::Cache, || batch.reach.part(unit));
        let mut product = self.unplaced_product(batch, unit, &part)?;
        product.place_in(project, &part.files)?;
        Ok(product)
    }

    fn unplaced_product(&self, batch: Batch<'_>, unit: usize, part: &Part) -> Result<Product, Fault> {
        let (Batch { work, settings, .. }, project) = (batch, batch.reach.project);
        let job = rmp_serde::to_vec_named(&Job {
            work,
            settings: settings.clone(),
            project: project.part(&part.files, &part.forwarders),
            unit: part.files.partition_point(|&file| file < unit),
        })?;
        // A worker writes dumps as it goes, and NVRTC reads the user's own folders.
        let writes_dumps = settings.dumps && work == Work::Compile;
        let needs_real_names = writes_dumps || settings.vendor == Vendor::Nvidia;
        let key = part.is_tracked.then(|| Key::of(&(self.identity, Key::of_bytes(&job))));
        let entry = self.cache.as_ref().zip(key).filter(|_| !needs_real_names);
        let kind = if work == Work::Summarise { Kind::Summaries } else { Kind::Results };
        let found = self.timings.time(Step::Cache, || self.look_up(kind, entry?));
        // A unit counts once, with the job that ends it.
        let count = |product: &Product, is_hit| {
            if product.summary.is_none() {
                self.timings.count(Usage { results: Counts::one(is_hit), ..Usage::default() });
            }
        };
        if let Some(product) = found {
            count(&product, true);
            product.milestones.iter().for_each(|milestone| (batch.observe)(unit, milestone));
            return Ok(product);
        }

        let whereabouts = part.files.iter().enumerate().map(|(position, &index)| {
            let mut whereabouts = project.files[index].whereabouts();
            if !needs_real_names {
                whereabouts.name = placeholder(position);
            }
            whereabouts
        });
        let request = rmp_serde::to_vec_named(&Request {
            job: job.into(),
            whereabouts: whereabouts.collect(),
            dump_dir: self.options.dump_dir.clone().filter(|_| writes_dumps).map(Into::into),
            cache: self.cache.clone(),
            identity: self.identity,
            began: self.began,
            system_names: entry.map(|_| part.system_names.clone()),
        })?;
        let product = self.ask_worker(batch, unit, &request)?;
        count(&product, false);
        if let Some((cache, key)) = entry.filter(|_| product.snapshots.is_some()) {
            // What a worker says of a file that has changed meanwhile must not outlast the run.
            let is_unchanged = || part.files.iter().all(|&file| project.files[file].original().is_ok());
            self.timings.time(Step::Cache, || is_unchanged().then(|| cache.put(kind, key, &product)));
        }
        Ok(product)
    }

    fn look_up(&self, kind: Kind, (cache, key): (&Store, Key)) -> Option<Product> {
        let product: Product = cache.get(kind, key)?;
        let is_current = product.snapshots.as_ref()?.iter().all(|&key| self.snapshots.is_current(cache, key));
        is_current.then_some(product)
    }

    fn ask_worker(&self, batch: Batch<'_>, unit: usize, request: &[u8]) -> Result<Product, Fault> {
        let File { name, .. } = &batch.reach.project.files[unit];
        let mut worker = match self.pool.take_worker() {
            Ok(worker) => worker,
            Err(cause) => return Ok(Product::with_findings(vec![failures::unstarted(name, cause)])),
        };
        let Options { time_limit, memory_limit, .. } = *self.options;
        let time = time_limit.saturating_mul(batch.settings.targets.len() as u32);
        let expansion_time = (time_limit / 40).max(Duration::from_secs(1));
        let limits = Limits { time, reading_time: time_limit / 4, expansion_time, memory: memory_limit };
        let mut milestones = Vec::new();
        // The passes run again when some of their edits are taken back.
        let observe = |milestone| {
            if !milestones.contains(&milestone) {
                (batch.observe)(unit, &milestone);
                milestones.push(milestone);
            }
        };
        let Answer { product, timings } = match worker.run(request, limits, observe) {
            Ok(answer) => rmp_serde::from_slice(&answer)?,
            Err(failure) => return Ok(Product::with_findings(vec![failures::finding(name, failure)])),
        };
        self.timings.add(&timings);
        // Neither a panic, a fatal error in LLVM nor a heap that has grown may trouble the next file.
        let is_fault =
            |finding: &Finding| matches!(finding.id, FindingId::CodegenError | FindingId::InternalError);
        if !product.outcome.findings.iter().any(is_fault) && worker.resident_bytes() < memory_limit / 4 {
            self.pool.keep_worker(worker);
        }
        Ok(Product { milestones, ..product })
    }
}

impl Drop for Workers<'_> {
    fn drop(&mut self) {
        if let Some(cache) = &self.cache {
            let usage = self.timings.cache_usage();
            let _ = self.timings.time(Step::Cache, || cache.settle(usage, self.options.cache_limit));
        }
    }
}
