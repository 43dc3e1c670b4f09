//! Takes all units of a project through their jobs, for one vendor's targets.

use super::job::{Product, Work};
use super::reach::Reach;
use super::workers::{Batch, Workers};
use super::{Observer, merge};
use crate::output::{Output, WrittenCode};
use crate::pipeline::Outcome;
use crate::process::{Milestone, Step};
use crate::project::{File, Project};
use crate::report::Progress;
use crate::settings::{Purpose, Settings, Vendor};
use crate::timings::Timings;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use waveport_ir::{FileRecord, FileRole, Finding};

pub struct Units<'a> {
    pub settings: &'a Settings,
    pub workers: &'a Workers<'a>,
    pub output: &'a Output<'a>,
    pub timings: &'a Timings,
    pub observe: Observer<'a>,
}

pub struct Finished {
    /// An index into the project.
    unit: usize,
    /// Without its code.
    outcome: Outcome,
    written: WrittenCode,
}

impl Units<'_> {
    /// Leaves each file of the project with its final port.
    pub fn compile(&self, project: &mut Project) -> Vec<Finished> {
        let checks_host_code = self.settings.purpose == Purpose::Check && self.settings.vendor == Vendor::Amd;
        let is_unit = |file: &File| {
            file.role == FileRole::Device
                || checks_host_code && file.role == FileRole::Host && file.has_edits()
        };
        let units: Vec<_> =
            (0..project.files.len()).filter(|&index| is_unit(&project.files[index])).collect();
        let mut summarised = self.summarise(project, &units);
        let summaries = summarised.values().filter_map(|product| product.summary.as_ref());
        let unmerged = merge::repairs(project, summaries);
        for file in &mut project.files {
            file.is_tunable = file.role == FileRole::Device && !file.is_included && !file.is_verbatim;
        }

        let done = AtomicUsize::new(0);
        let observe = |unit: usize, reached: &Milestone| {
            let more = usize::from(*reached == Milestone::End);
            let done = done.fetch_add(more, Ordering::Relaxed) + more;
            (self.observe)(Progress { file: &project.files[unit].name, reached, done, total: units.len() });
        };
        // Code is written as each unit finishes, so that memory does not grow with the number of files.
        let finish = |unit: usize, Product { mut outcome, .. }| {
            let code = std::mem::take(&mut outcome.code);
            let written = self
                .timings
                .time(Step::Write, || self.output.write_code(self.settings, &project.files[unit], &code));
            observe(unit, &Milestone::End);
            Finished { unit, outcome, written }
        };
        let has_failed = |unit: &usize| summarised.get(unit).is_some_and(|product| product.summary.is_none());
        let (failed, readable): (Vec<_>, Vec<_>) = units.iter().copied().partition(has_failed);
        let reach = &Reach::new(project, &self.workers.toolchain);
        let batch = Batch {
            work: Work::Compile,
            settings: self.settings,
            reach,
            units: &readable,
            observe: &observe,
        };
        let mut finished = self.workers.run(batch, finish);
        finished.extend(failed.into_iter().map(|unit| finish(unit, Product::default())));

        for Finished { unit, outcome, .. } in &mut finished {
            outcome
                .findings
                .extend(summarised.remove(unit).into_iter().flat_map(|product| product.outcome.findings));
            for (file, layer) in std::mem::take(&mut outcome.tuning) {
                project.files[file].tuning = layer;
            }
        }
        finished.iter_mut().take(1).for_each(|first| first.outcome.findings.extend_from_slice(&unmerged));
        finished
    }

    /// NVIDIA's GPUs and HIP that is taken as it is need no fixes.
    fn summarise(&self, project: &Project, units: &[usize]) -> BTreeMap<usize, Product> {
        let is_ported =
            |&unit: &usize| project.files[unit].role == FileRole::Device && !project.files[unit].is_verbatim;
        let units: Vec<_> =
            units.iter().copied().filter(|_| self.settings.vendor == Vendor::Amd).filter(is_ported).collect();
        let (settings, reach) = (&self.settings.for_summary(), &Reach::new(project, &self.workers.toolchain));
        let batch = Batch { work: Work::Summarise, settings, reach, units: &units, observe: &|_, _| {} };
        self.workers.run(batch, |unit, product| (unit, product)).into_iter().collect()
    }
}

impl Finished {
    /// `records` are by file.
    pub fn add_to(self, records: &mut [FileRecord], findings: &mut Vec<Finding>) {
        let record = &mut records[self.unit];
        record.groups = self.outcome.groups;
        record.code_objects = self.written.code_objects;
        record.bundle = self.written.bundle;
        findings.extend(self.outcome.findings.into_iter().chain(self.written.findings));
    }

    /// Adds what a unit gave for NVIDIA to what it gave for AMD. The vendors' passes differ, and so may their groups.
    pub fn add_ptx_to(self, records: &mut [FileRecord], findings: &mut Vec<Finding>) {
        let record = &mut records[self.unit];
        let about_code = self.outcome.findings.into_iter().filter(|finding| !finding.id.can_be_allowed());
        findings.extend(about_code.chain(self.written.findings));
        record.code_objects.extend(self.written.code_objects);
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
