//! What a compilation returns.

use crate::output::{Changes, Difference};
use crate::project::Project;
use std::time::Duration;
use waveport_ir::{Finding, Manifest};

/// The result of [`compile`](crate::compile).
#[derive(Debug)]
pub struct Report {
    pub(crate) manifest: Manifest,
    pub(crate) changes: Changes,
    pub(crate) timings: Vec<(&'static str, Duration)>,
    pub(crate) cache_usage: crate::cache::Usage,
    /// Maps places in the output back to the user's files.
    pub(crate) project: Project,
}

impl Report {
    /// The files, groups, instructions and findings, as `manifest.json` has them.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Whether some input has an error. The other inputs were compiled all the same.
    pub fn has_errors(&self) -> bool {
        self.manifest.findings.iter().any(Finding::is_error)
    }

    /// Under [`Options::compare`](crate::Options::compare), the files that are not up to date, sorted by path.
    pub fn differences(&self) -> &[Difference] {
        &self.changes.differences
    }

    /// The time in each step, summed over the threads. The names are for people, and may change.
    pub fn timings(&self) -> &[(&'static str, Duration)] {
        &self.timings
    }
}

/// Says that a translation unit is finished.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Its name.
    pub file: &'a str,
    /// How many are finished, with this one.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}
