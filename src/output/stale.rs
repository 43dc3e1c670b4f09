//! Removes the outputs of inputs that are gone, and those that an edit has outdated.

use super::Output;
use crate::project::{File, INCLUDE_DIR, Project};
use crate::record::Entry;
use crate::{Emit, files};
use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::Path;
use waveport_ir::{FileRole, Finding, FindingId, Location, Severity};

impl Output<'_> {
    /// Whether an output's source has left an input directory. Only a run over a directory knows all its files.
    pub(super) fn is_stale(&self, name: &str, entry: &Entry) -> bool {
        let Some(source) = self.origins.source_of(entry) else { return false };
        // Whoever ports in place deletes the original because the port has replaced it.
        let is_in_place = || {
            let [port, original] =
                [&self.options.output.join(name), &source].map(|path| files::id(path.parent()?));
            port == original
        };
        !self.options.merge
            && self.origins.is_in_directory(&source)
            && source.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
            && !is_in_place()
    }

    /// Call it once everything else is written. The findings are about files that stay because they were edited.
    pub(super) fn remove_stale(&self, project: &Project) -> Vec<Finding> {
        if self.options.merge {
            return Vec::new();
        }
        let produced: HashSet<_> = self.state().produced.keys().cloned().collect();
        let current: HashMap<_, _> = self.origins.all().map(|origin| (&origin.path, origin)).collect();
        let is_outdated = |name: &str, entry: &Entry| {
            let Some(origin) = entry.origin.as_ref().and_then(|origin| current.get(origin)) else {
                return false;
            };
            // Version 1 does not say what a file was made from. Its ports may have been committed, so they stay.
            if entry.inputs.is_none() { super::code::is_code(name) } else { !origin.accounts_for(entry) }
        };
        let (mut findings, mut left) = (Vec::new(), Vec::new());
        for (name, entry) in self.recorded.iter().filter(|(name, _)| !produced.contains(*name)) {
            let fate = if self.is_stale(name, entry) {
                "is gone"
            } else if is_outdated(name, entry) {
                "has changed"
            } else {
                left.push((Path::new(name), entry));
                continue;
            };
            if !self.remove(Path::new(name)) {
                findings.push(Finding::new(
                    FindingId::EditedOutput,
                    Severity::Warning,
                    Location::whole_file(files::display(&self.options.output.join(name))),
                    format!("its source {fate}, but it was edited by hand, so it is kept"),
                    "delete it when you no longer need it",
                ));
            }
        }
        // A port that was kept as it is may include what the new one would not.
        let is_all_written = findings.is_empty() && self.state().produced.values().all(Option::is_some);
        let has_directory = self.options.inputs.iter().any(|input| input.is_dir());
        if is_all_written && has_directory && self.options.emits(Emit::Hip) {
            self.remove_unused_headers(project, left);
        }
        findings
    }

    /// `left` are the recorded files that this run has neither written nor removed.
    fn remove_unused_headers(&self, project: &Project, left: Vec<(&Path, &Entry)>) {
        let with_role = |file: &File| Some((&self.origins.named(&file.name)?.path, file.role));
        let roles: HashMap<_, _> = project.files.iter().filter_map(with_role).collect();
        let role = |entry: &Entry| roles.get(entry.origin.as_ref()?).copied();
        // An input may have a folder `include` too, with excluded files or with units' code for other targets.
        let is_inputs_own = |entry: &Entry| match (role(entry), self.origins.source_of(entry)) {
            (Some(role), _) => role == FileRole::Device,
            (None, Some(source)) => self.origins.is_in_directory(&source),
            (None, None) => entry.has_source(),
        };
        let (headers, others): (Vec<_>, Vec<_>) = left
            .into_iter()
            .partition(|(name, entry)| name.starts_with(INCLUDE_DIR) && !is_inputs_own(entry));
        // The ports that other runs left may need any header.
        if others.iter().all(|(_, entry)| !entry.has_source() || role(entry).is_some()) {
            for (name, _) in headers {
                self.remove(name);
            }
        }
    }
}
