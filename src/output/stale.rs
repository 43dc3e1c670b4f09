//! Removes the outputs of inputs that are gone.

use super::Output;
use crate::project::{INCLUDE_DIR, Project};
use crate::{Emit, Stage, files};
use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use waveport_ir::{FileRole, Finding, FindingId, Location, Severity};

impl Output<'_> {
    /// The input directories, of which this run knows every file.
    fn swept_directories(&self) -> Vec<PathBuf> {
        let directories = self.options.inputs.iter().filter(|input| !self.options.merge && input.is_dir());
        directories.map(|directory| files::normalise(directory)).collect()
    }

    /// Whether an output's source has left one of those.
    pub(super) fn is_stale(&self, name: &str, source: &str) -> bool {
        let directories = self.swept_directories();
        let (name, source) = (Path::new(name), Path::new(source));
        let place = name.parent().unwrap_or(name);
        // A source whose output would go elsewhere was named from another current folder.
        let is_from_here = folders_within(&directories, source)
            .any(|folder| place.ends_with(folder) || name.starts_with(INCLUDE_DIR));
        // Whoever ports in place deletes the original because the port has replaced it.
        let is_in_place = files::id(&self.options.output.join(place))
            == source.parent().and_then(|folder| files::id(&Path::new(".").join(folder)));
        is_from_here
            && !is_in_place
            && source.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound)
    }

    /// Call it once everything else is written. Only a run over a directory knows what has left that directory.
    pub fn remove_stale(&self, project: &Project) -> Vec<Finding> {
        let options = self.options;
        let directories = self.swept_directories();
        if directories.is_empty() || options.stage < Stage::CodegenAndJit {
            return Vec::new();
        }
        let is_in_scope = |source: &Path| folders_within(&directories, source).next().is_some();
        let produced: HashSet<_> = self.state().produced.keys().cloned().collect();
        // A port that was kept as it is may include what the new one would not.
        let is_all_written = self.state().produced.values().all(Option::is_some);
        let left = self.recorded.iter().filter(|(name, _)| !produced.contains(*name));
        let (mut stale, left): (Vec<_>, Vec<_>) = left.partition(|(name, entry)| {
            entry.source.as_deref().is_some_and(|source| self.is_stale(name, source))
        });

        // The ports that other runs left may need any header.
        let sources: HashSet<_> = project.files.iter().map(|file| file.name.as_str()).collect();
        let units = project.files.iter().filter(|file| file.role == FileRole::Device);
        let units: HashSet<_> = units.map(|file| file.name.as_str()).collect();
        // An input may have a folder `include` too, with excluded files or with units' code for other targets.
        let is_inputs_own = |source: &str| {
            units.contains(source) || is_in_scope(Path::new(source)) && !sources.contains(source)
        };
        let (headers, others): (Vec<_>, Vec<_>) = left.into_iter().partition(|(name, entry)| {
            Path::new(name).starts_with(INCLUDE_DIR) && !entry.source.as_deref().is_some_and(is_inputs_own)
        });
        let is_alone =
            others.iter().all(|(_, entry)| entry.source.as_deref().is_none_or(|it| sources.contains(it)));

        let mut findings = Vec::new();
        stale.retain(|(name, _)| !self.remove(Path::new(name)));
        for (name, _) in &stale {
            findings.push(Finding::new(
                FindingId::EditedOutput,
                Severity::Warning,
                Location::whole_file(files::display(&options.output.join(name))),
                "its source is gone, but it was edited by hand, so it is kept",
                "delete it when you no longer need it",
            ));
        }
        if is_alone && is_all_written && stale.is_empty() && options.emits(Emit::Hip) {
            for (name, _) in headers {
                self.remove(Path::new(name));
            }
        }
        findings
    }
}

/// The folder of `source`, from each of the directories that holds it.
fn folders_within<'a>(directories: &'a [PathBuf], source: &'a Path) -> impl Iterator<Item = &'a Path> {
    let inside = directories.iter().filter_map(move |directory| source.strip_prefix(directory).ok());
    inside.filter(|rest| rest.is_relative() && !rest.starts_with("..")).filter_map(Path::parent)
}
