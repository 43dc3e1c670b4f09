//! Finds the part of a project that clang could read for a unit.
//!
//! A worker stages that part alone, so a file that is not in a unit's key cannot affect its result.

use crate::cache::Mentions;
use crate::files::normalise;
use crate::probes;
use crate::project::{INCLUDE_DIR, Project};
use crate::toolchain::Toolchain;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

pub struct Reach<'a> {
    pub project: &'a Project,
    /// The outputs that the system's own headers would find in place of one of theirs.
    hiding: Vec<&'a PathBuf>,
    /// For each file, once a unit reaches it. `None` if it cannot be read.
    scans: Vec<OnceLock<Option<Mentions>>>,
}

pub struct Part {
    /// Indices into the project, in order.
    pub files: Vec<usize>,
    pub forwarders: Vec<PathBuf>,
    /// False if the result may depend on more than files.
    pub is_tracked: bool,
    /// The headers that are named and that the project lacks.
    pub system_names: BTreeSet<OsString>,
}

impl<'a> Reach<'a> {
    pub fn new(project: &'a Project, toolchain: &Toolchain) -> Self {
        let is_systems = |name: &Path| {
            name.extension().is_none()
                || ["asm", "bits", "gnu", "sys"].iter().any(|folder| name.starts_with(folder))
                || [Path::new("/usr"), &toolchain.rocm.root]
                    .iter()
                    .any(|it| probes::exists(&it.join("include").join(name)))
        };
        let hiding =
            project.outputs().filter(|it| it.strip_prefix(INCLUDE_DIR).is_ok_and(is_systems)).collect();
        Self { project, hiding, scans: project.files.iter().map(|_| OnceLock::new()).collect() }
    }

    pub fn part(&self, unit: usize) -> Part {
        let (project, unit) = (self.project, &self.project.files[unit]);
        let mut pending: Vec<_> = project.files_of(unit).into_iter().map(|file| &file.output).collect();
        pending.extend(&self.hiding);
        let (mut found, mut system_names) = (BTreeSet::new(), BTreeSet::new());
        let (mut is_tracked, mut has_all) = (true, false);
        let mut follow = |from: &Path, mentions: &Mentions, pending: &mut Vec<&'a PathBuf>| {
            is_tracked &= !mentions.is_untrackable;
            let names = || mentions.headers.iter().map(|name| Path::new(OsStr::from_bytes(name)));
            for name in names() {
                let places = [from.parent().unwrap_or(from), Path::new(INCLUDE_DIR)];
                let count = pending.len();
                pending
                    .extend(places.iter().filter_map(|folder| self.output(&normalise(&folder.join(name)))));
                system_names.extend((pending.len() == count).then(|| name.into()));
            }
            if (mentions.has_computed_include || names().any(turns_back))
                && !std::mem::replace(&mut has_all, true)
            {
                pending.extend(project.outputs());
            }
        };
        follow(&unit.output, &Mentions::in_text(unit.flags.defines.join("\n").as_bytes()), &mut pending);
        while let Some(output) = pending.pop() {
            if !found.insert(output) {
                continue;
            }
            if let Some(text) = project.forwarders.get(output) {
                follow(output, &Mentions::in_text(text.as_bytes()), &mut pending);
            } else if let Some(mentions) = project.index_of(output).and_then(|index| self.scan(index)) {
                follow(output, mentions, &mut pending);
            }
        }
        let files: Vec<_> = found.iter().filter_map(|output| project.index_of(output)).collect();
        let is_tracked = is_tracked && files.iter().all(|&index| self.scan(index).is_some());
        let forwarders =
            found.into_iter().filter(|it| project.forwarders.contains_key(*it)).cloned().collect();
        Part { files, forwarders, is_tracked, system_names }
    }

    fn output(&self, path: &Path) -> Option<&'a PathBuf> {
        let forwarder = || self.project.forwarders.get_key_value(path).map(|(output, _)| output);
        self.project.file_at(path).map(|file| &file.output).or_else(forwarder)
    }

    fn scan(&self, index: usize) -> Option<&Mentions> {
        let file = &self.project.files[index];
        let scan = || Some(Mentions::in_text(&file.port().ok()?));
        self.scans[index].get_or_init(scan).as_ref()
    }
}

/// `a/../b.h` needs the folder `a`, which some other file brings about.
fn turns_back(name: &Path) -> bool {
    name.components()
        .skip_while(|it| !matches!(it, Component::Normal(_)))
        .any(|it| it == Component::ParentDir)
}
