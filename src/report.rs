//! What a compilation returns.

use crate::Error;
use crate::cache::{Key, Usage};
use crate::output::{Changes, Difference};
use crate::process::Milestone;
use crate::project::Project;
use crate::project::text_path;
use crate::timings::Timings;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use waveport_ir::{Finding, Manifest, Severity};

/// The result of [`compile`](crate::compile).
#[derive(Debug)]
pub struct Report {
    pub(crate) manifest: Manifest,
    pub(crate) changes: Changes,
    pub(crate) timings: Vec<(&'static str, Duration)>,
    pub(crate) cache_usage: Usage,
    /// Of the system's files that the units have read. `None` if a result depends on more than files.
    pub(crate) snapshots: Option<BTreeSet<Key>>,
    /// Maps places in the output back to the user's files.
    pub(crate) project: Project,
    /// Whether the targets are NVIDIA's, so that a port is the user's own text, fused.
    pub(crate) is_cuda: bool,
    /// False if clang did not run, so that the port lacks the fixes that need types.
    pub(crate) is_fixed: bool,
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

    /// Every text file of the port, sorted by path, whether or not it was written. The sources are read again, and
    /// it is an error if one has changed.
    pub fn texts(&self) -> Result<Vec<PortedText>, Error> {
        let texts = Mutex::new(BTreeMap::new());
        let keep = |output: &Path, text: &[u8], _: Option<&str>| {
            let text = PortedText { output: output.to_owned(), text: text.to_owned(), original: None };
            texts.lock().unwrap_or_else(PoisonError::into_inner).insert(output.to_owned(), text);
            Ok(())
        };
        if let Some(failure) = self.project.put_tree(&Timings::default(), self.is_cuda, keep).first() {
            return Err(Error::io(failure.location.file.as_ref())(io::Error::other(&*failure.message)));
        }
        let mut texts = texts.into_inner().unwrap_or_else(PoisonError::into_inner);
        for file in &self.project.files {
            let text = file.original().map_err(Error::io(file.name.as_ref()))?;
            let original = SourceText { name: file.name.clone(), path: file.path.clone(), text };
            texts.entry(text_path(file, self.is_cuda)).and_modify(|it| it.original = Some(original));
        }
        Ok(texts.into_values().collect())
    }
}

/// What the program tells its user of a run.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    /// The errors and the warnings.
    pub findings: Vec<Finding>,
    /// How many were ported.
    pub files: usize,
    /// How many were built.
    pub code_objects: usize,
    /// How many stale outputs were removed.
    pub removed: usize,
    /// How many outputs are not up to date.
    pub differences: usize,
    /// How much of the work the cache spared.
    pub cache_usage: Usage,
    /// Whether the port has the fixes that keep CUDA's results, which take clang.
    pub is_fixed: bool,
}

impl Tally {
    /// Leaves out the notes, which are about speed.
    pub fn of(report: &Report) -> Self {
        let Manifest { files, findings, .. } = &report.manifest;
        Self {
            findings: findings.iter().filter(|finding| finding.severity != Severity::Note).cloned().collect(),
            files: files.len(),
            code_objects: files.iter().map(|file| file.code_objects.len()).sum(),
            removed: report.changes.removed,
            differences: report.changes.differences.len(),
            cache_usage: report.cache_usage,
            is_fixed: report.is_fixed,
        }
    }
}

/// One text file of a port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PortedText {
    /// Its path within the output folder.
    pub output: PathBuf,
    /// Its bytes.
    pub text: Vec<u8>,
    /// `None` for a header that waveport adds.
    pub original: Option<SourceText>,
}

/// One of the user's files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceText {
    /// The path by which the user named it, as in the manifest.
    pub name: String,
    /// Where it is, from the root of the file system.
    pub path: PathBuf,
    /// As waveport reads it: a file in UTF-16 is given in UTF-8.
    pub text: Vec<u8>,
}

/// Says how far a translation unit has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Its name.
    pub file: &'a str,
    /// What it has just got through.
    pub reached: &'a Milestone,
    /// How many units have reached their end.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}
