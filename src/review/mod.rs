//! A port as people judge it. The report, the export and the local page all show one [`Review`].

mod comparison;
mod definitions;
mod export;
mod figures;
mod graph;
mod kernels;
mod layout;
mod markdown;
mod measure;
mod patch;
pub mod text;
mod times;
mod totals;

pub use export::{export, is_export};
pub use layout::Layout;
pub use measure::Measurements;

use comparison::Row;
use figures::{Figures, METRICS, Metric};
use graph::Graph;
use kernels::KernelReview;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use times::TimeRow;
use totals::Totals;
use waveport::{FileRecord, Finding, Manifest, PortedText, Remark, RunOutcome, Severity, Target};

#[derive(Serialize)]
pub struct Review {
    targets: Vec<Target>,
    /// What the names in each set of figures mean.
    metrics: &'static [Metric],
    totals: Totals,
    /// From `--gpu-times`.
    times: Vec<TimeRow>,
    /// Why figures are missing, and the like.
    notes: Vec<String>,
    /// Those that are about none of the files.
    findings: Vec<Finding>,
    files: Vec<FileReview>,
    /// What running the port has shown, for the export.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
}

pub struct Verdict {
    /// A sentence.
    pub words: String,
    pub has_failed: bool,
}

#[derive(Serialize)]
struct FileReview {
    source: String,
    output: String,
    #[serde(flatten)]
    tally: Tally,
    kernels: Vec<KernelReview>,
    /// Of the whole program, if it was run.
    run: Option<Figures>,
    /// A report keeps this apart, so that a browser reads it only for the file on show.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Detail>,
}

#[derive(Serialize)]
pub struct Detail {
    rows: Vec<Row>,
    findings: Vec<Finding>,
    graph: Graph,
    remarks: Vec<Remark>,
}

/// What is counted for each file, and adds up over files.
#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    /// The original's.
    lines: usize,
    /// Those of them that are edited or gone.
    changed_lines: usize,
    added_lines: usize,
    errors: usize,
    warnings: usize,
    launches: usize,
    fused_launches: usize,
    fused_kernels: usize,
}

impl Tally {
    fn of_findings(findings: &[Finding]) -> Self {
        let graded = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        Self { errors: graded(Severity::Error), warnings: graded(Severity::Warning), ..Self::default() }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            lines: self.lines + other.lines,
            changed_lines: self.changed_lines + other.changed_lines,
            added_lines: self.added_lines + other.added_lines,
            errors: self.errors + other.errors,
            warnings: self.warnings + other.warnings,
            launches: self.launches + other.launches,
            fused_launches: self.fused_launches + other.fused_launches,
            fused_kernels: self.fused_kernels + other.fused_kernels,
        }
    }
}

impl Review {
    /// `port` says what waveport did. `texts` and `measurements` are of that port, or of an edit of it.
    pub fn new(port: &Manifest, texts: &[PortedText], measurements: &Measurements) -> Self {
        let after = measurements.after.as_ref().unwrap_or(port);
        let still_holds = |finding: &&Finding| !measurements.supersedes(finding.id);
        let mut findings: Vec<_> =
            port.findings.iter().filter(still_holds).chain(&after.findings).cloned().collect();
        findings.sort();
        findings.dedup();
        let mut by_file: HashMap<String, Vec<Finding>> = HashMap::new();
        findings.into_iter().for_each(|it| by_file.entry(it.location.file.clone()).or_default().push(it));

        let (planned, measured) = (by_output(port), by_output(after));
        let baseline = measurements.before.as_ref().map(by_output).unwrap_or_default();
        let sources: HashMap<_, _> = port.files.iter().map(|file| (file.source.as_str(), file)).collect();
        let mut work = Vec::new();
        for text in texts {
            let Some(original) = &text.original else { continue };
            let record = planned.get(&*text.output).or(sources.get(&*original.name));
            let Some(&record) = record else { continue };
            // A finding about an edited port names the port.
            let names = [&record.source, &record.output].into_iter();
            let names = names.take(if measurements.rechecked.is_some() { 2 } else { 1 });
            let findings = names.filter_map(|name| by_file.remove(name)).flatten().collect();
            work.push((record, original, text, findings));
        }
        let files = work.into_par_iter().map(|(record, original, text, findings)| {
            let output = Path::new(&record.output);
            let detail = Detail::new(record, comparison::rows(&original.text, &text.text), findings);
            FileReview {
                source: record.source.clone(),
                output: text.output.display().to_string(),
                tally: detail.tally(record),
                kernels: kernels::review(
                    record,
                    measured.get(output).copied(),
                    baseline.get(output).copied(),
                ),
                run: None,
                detail: Some(detail),
            }
        });
        let mut files: Vec<_> = files.collect();
        definitions::place_kernels(&mut files);
        let mut findings: Vec<_> = by_file.into_values().flatten().collect();
        findings.sort();
        Self {
            targets: port.targets.clone(),
            metrics: METRICS,
            totals: Totals::of(&files, &findings, &port.targets),
            times: measurements.times.clone(),
            notes: measurements.notes.clone(),
            findings,
            files,
            verdict: None,
        }
    }

    /// Adds what the program in `source` did on the CPU device. A run that was stopped has counted only a part.
    pub fn add_runs(&mut self, source: &str, before: Option<&RunOutcome>, after: &RunOutcome) {
        let is_whole = |ran: &&RunOutcome| ran.fault.is_none() && !ran.kernels.is_empty();
        if let Some(file) = self.files.iter_mut().find(|file| file.source == source) {
            file.run =
                Some(after).filter(is_whole).map(|after| Figures::of_runs(before.filter(is_whole), after));
        }
        self.totals = Totals::of(&self.files, &self.findings, &self.targets);
    }

    pub fn has_fused_kernel(&self) -> bool {
        self.totals.tally.fused_kernels > 0
    }

    /// One for each file, in order.
    pub fn take_details(&mut self) -> Vec<Detail> {
        self.files.iter_mut().filter_map(|file| file.detail.take()).collect()
    }

    fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        let details = self.files.iter().filter_map(|file| file.detail.as_ref());
        self.findings.iter().chain(details.flat_map(|detail| &detail.findings))
    }
}

impl Detail {
    fn new(record: &FileRecord, rows: Vec<Row>, findings: Vec<Finding>) -> Self {
        // Groups that share a kernel repeat what is said of it.
        let (remarks, mut said) = (record.groups.iter().flat_map(|group| &group.remarks), HashSet::new());
        let remarks = remarks.filter(|it| said.insert((&it.pass, &it.message))).cloned().collect();
        Self { rows, findings, graph: Graph::of(&record.groups), remarks }
    }

    fn tally(&self, record: &FileRecord) -> Tally {
        let added_lines = self.rows.iter().filter(|row| matches!(row, Row::Changed(None, _))).count();
        let fused = || record.groups.iter().filter(|group| group.fused_kernel.is_some());
        Tally {
            lines: self.rows.len() - added_lines,
            changed_lines: self.rows.iter().filter(|row| matches!(row, Row::Changed(Some(_), _))).count(),
            added_lines,
            launches: record.groups.iter().map(|group| group.launches.len()).sum(),
            fused_launches: fused().map(|group| group.launches.len()).sum(),
            fused_kernels: fused().count(),
            ..Tally::of_findings(&self.findings)
        }
    }
}

fn by_output(manifest: &Manifest) -> HashMap<&Path, &FileRecord> {
    manifest.files.iter().map(|file| (Path::new(&file.output), file)).collect()
}
