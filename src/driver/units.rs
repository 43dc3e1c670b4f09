//! Takes all units of a project through their jobs, for one vendor's targets.

use super::Observer;
use super::headers::Readers;
use super::job::{Product, Work};
use super::merge::{self, Summaries};
use super::reach::Reach;
use super::workers::{Batch, Workers};
use crate::output::{Claim, Output, WrittenCode};
use crate::pipeline::Outcome;
use crate::process::{Milestone, Step};
use crate::project::{File, Project};
use crate::report::Progress;
use crate::settings::{Purpose, Settings, Vendor};
use crate::timings::Timings;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use waveport_ir::{FileRecord, FileRole, Finding};

#[derive(Clone, Copy)]
pub struct Units<'a> {
    pub settings: &'a Settings,
    pub workers: &'a Workers<'a>,
    pub output: &'a Output<'a>,
    pub timings: &'a Timings,
    pub observe: Observer<'a>,
}

/// What the first job of each unit has given.
#[derive(Default)]
pub struct Summarised {
    pub summaries: Summaries,
    /// The units that clang cannot read.
    failed: BTreeSet<usize>,
    pub findings: Vec<Finding>,
}

pub struct Finished {
    /// An index into the project.
    unit: usize,
    outcome: Outcome,
    /// `None` while the outcome still holds the code.
    written: Option<WrittenCode>,
}

impl Units<'_> {
    /// NVIDIA's GPUs and HIP that is taken as it is need no summary, since they need no fixes.
    pub fn summarise(&self, project: &Project) -> Summarised {
        let is_ported = |file: &File| {
            self.settings.vendor == Vendor::Amd && file.role == FileRole::Device && !file.is_verbatim
        };
        let (settings, reach) = (&self.settings.for_summary(), &Reach::new(project, &self.workers.toolchain));
        let batch = Batch {
            work: Work::Summarise,
            settings,
            reach,
            units: &project.indices(is_ported),
            observe: &|_, _| {},
        };
        let mut all = Summarised::default();
        for (unit, product) in self.workers.run(batch, |unit, product| (unit, product)) {
            self.note_accident(&project.files[unit], &product);
            let Product { summary, outcome, .. } = product;
            all.failed.extend(summary.is_none().then_some(unit));
            all.summaries.extend(summary.map(|summary| (unit, summary)));
            all.findings.extend(outcome.findings);
        }
        merge::settle_needs(project, &mut all.summaries, self.settings.is_whole_program);
        all.findings.extend(all.summaries.values_mut().flat_map(|summary| summary.needs.findings.drain(..)));
        all
    }

    /// Leaves each file of the project with its tuning. `claims` are by file.
    pub fn compile(&self, project: &mut Project, summarised: &Summarised, claims: &[Claim]) -> Vec<Finished> {
        let checks_host_code = self.settings.purpose == Purpose::Check && self.settings.vendor == Vendor::Amd;
        let units = project.indices(|file| {
            file.role == FileRole::Device
                || checks_host_code && file.role == FileRole::Host && file.has_edits()
        });
        let mut pending: Vec<_> =
            units.iter().copied().filter(|unit| !summarised.failed.contains(unit)).collect();
        let readers =
            self.timings.time(Step::Cache, || Readers::of(&Reach::new(project, &self.workers.toolchain)));
        let tunable = readers.tunable(project, &pending, claims, self.settings.merges);
        project.files.iter_mut().zip(tunable).for_each(|(file, is_tunable)| file.is_tunable = is_tunable);

        let progress = UnitProgress { observe: self.observe, total: units.len(), done: AtomicUsize::new(0) };
        let unread = |&unit: &usize| (unit, Finished { unit, outcome: Outcome::default(), written: None });
        let mut finished: BTreeMap<_, _> = summarised.failed.iter().map(unread).collect();
        // Units that disagree on a header are compiled again, and must then leave it as it is.
        while !pending.is_empty() {
            let is_first_try = !finished.contains_key(&pending[0]);
            let observe = |unit: usize, reached: &Milestone| {
                if is_first_try {
                    progress.announce(&project.files[unit], reached);
                }
            };
            // Code is written as soon as it is final, so that memory does not grow with the number of files.
            let finish = |unit: usize, product: Product| {
                self.note_accident(&project.files[unit], &product);
                let mut finished = Finished { unit, outcome: product.outcome, written: None };
                if !readers.needs_agreement(&finished.outcome.tuning) {
                    self.write_code(project, &mut finished, &progress);
                }
                (unit, finished)
            };
            let reach = &Reach::new(project, &self.workers.toolchain);
            let batch = Batch {
                work: Work::Compile,
                settings: self.settings,
                reach,
                units: &pending,
                observe: &observe,
            };
            finished.extend(self.workers.run(batch, finish));

            let proposals =
                finished.iter().map(|(&unit, finished)| (unit, &finished.outcome.tuning)).collect();
            let disputed = readers.disputed(&proposals);
            disputed.iter().for_each(|&file| project.files[file].is_tunable = false);
            let has_lost = |unit: &usize| proposals[unit].keys().any(|file| disputed.contains(file));
            pending = proposals.keys().copied().filter(has_lost).collect();
        }
        for unit in finished.values_mut() {
            if unit.written.is_none() {
                self.write_code(project, unit, &progress);
            }
            for (file, layer) in std::mem::take(&mut unit.outcome.tuning) {
                project.files[file].tuning = layer;
            }
        }
        finished.into_values().collect()
    }

    fn note_accident(&self, unit: &File, product: &Product) {
        if !product.is_repeatable() {
            self.output.interrupt(unit);
        }
    }

    fn write_code(&self, project: &Project, finished: &mut Finished, progress: &UnitProgress<'_>) {
        let (file, code) = (&project.files[finished.unit], std::mem::take(&mut finished.outcome.code));
        finished.written =
            Some(self.timings.time(Step::Write, || self.output.write_code(self.settings, file, &code)));
        progress.announce(file, &Milestone::End);
    }
}

struct UnitProgress<'a> {
    observe: Observer<'a>,
    total: usize,
    done: AtomicUsize,
}

impl UnitProgress<'_> {
    fn announce(&self, file: &File, reached: &Milestone) {
        let more = usize::from(*reached == Milestone::End);
        let done = self.done.fetch_add(more, Ordering::Relaxed) + more;
        (self.observe)(Progress { file: &file.name, reached, done, total: self.total });
    }
}

impl Finished {
    /// `records` are by file.
    pub fn add_to(self, records: &mut [FileRecord], findings: &mut Vec<Finding>) {
        let (record, written) = (&mut records[self.unit], self.written.unwrap_or_default());
        record.groups = self.outcome.groups;
        record.code_objects = written.code_objects;
        record.bundle = written.bundle;
        findings.extend(self.outcome.findings.into_iter().chain(written.findings));
    }

    /// Adds what a unit gave for NVIDIA to what it gave for AMD. The vendors' passes differ, and so may their groups.
    pub fn add_ptx_to(self, records: &mut [FileRecord], findings: &mut Vec<Finding>) {
        let (record, written) = (&mut records[self.unit], self.written.unwrap_or_default());
        let about_code = self.outcome.findings.into_iter().filter(|finding| !finding.id.can_be_allowed());
        findings.extend(about_code.chain(written.findings));
        record.code_objects.extend(written.code_objects);
        for mut group in self.outcome.groups {
            match record
                .groups
                .iter_mut()
                .find(|own| own.kernels == group.kernels && own.launches == group.launches)
            {
                Some(same) => same.instructions.extend(group.instructions),
                None => {
                    group.name += "-nvidia";
                    record.groups.push(group);
                }
            }
        }
    }
}
