//! Where the port belongs among the user's files, and the diff that puts it there.

use super::measure::compile_aside;
use super::patch;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use waveport::{Emit, Error, FileRole, Manifest, Options, PortedText};

/// Both paths are absolute, and pass through no link.
pub struct Layout {
    /// The folder that the diff is applied in.
    base: PathBuf,
    /// The folder, at or under that, which the port is laid over.
    top: PathBuf,
    /// The port under `--root top`, if the output has moved files that lie there.
    in_place: Option<Vec<PortedText>>,
}

/// Paths are from the base.
#[derive(Default)]
pub(super) struct Migration {
    pub diff: Vec<u8>,
    /// The files that the diff changes or renames, as they are now.
    pub touched: BTreeMap<PathBuf, Vec<u8>>,
    pub warnings: Vec<String>,
    pub include_folder: PathBuf,
}

impl Layout {
    /// git reads a diff's paths from the top of the repository. Without one, the user is where they ran waveport.
    pub fn of(options: &Options, manifest: &Manifest, texts: &[PortedText]) -> Result<Self, Error> {
        let here = std::env::current_dir().unwrap_or_default();
        let top = top_folder(options, manifest, texts).unwrap_or(here.clone());
        let repository = top.ancestors().find(|folder| folder.join(".git").exists());
        let base = repository.or(top.starts_with(&here).then_some(&here)).unwrap_or(&top).to_owned();
        // A header that stayed behind, unported, would be found ahead of its port.
        let has_moved = |text: &PortedText| {
            let folder = top.join(&text.output).parent().map(resolved);
            text.original
                .as_ref()
                .is_some_and(|it| it.path.starts_with(&top) && it.path.parent() != folder.as_deref())
        };
        let port_in_place = || {
            let mut rooted = options.clone();
            (rooted.root, rooted.emit) = (Some(top.clone()), vec![Emit::Hip]);
            compile_aside(rooted)?.texts()
        };
        let in_place = texts.iter().any(has_moved).then(port_in_place).transpose()?;
        Ok(Self { base, top, in_place })
    }

    /// For files that lie in one folder, and belong to nothing around it.
    pub fn flat(folder: &Path) -> Self {
        Self { base: folder.to_owned(), top: folder.to_owned(), in_place: None }
    }

    pub(super) fn within<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.base).ok()
    }

    /// The diff is against the files as they are saved, which may be in UTF-16, and may be an earlier port's.
    pub(super) fn migration(&self, texts: &[PortedText]) -> Migration {
        let texts = self.in_place.as_deref().unwrap_or(texts);
        let include_folder = self.within(&self.top).unwrap_or(Path::new("")).join("include");
        let (mut migration, mut placed) =
            (Migration { include_folder, ..Migration::default() }, BTreeMap::new());
        for text in texts {
            // git changes nothing through a link.
            let target = resolved(&self.top.join(&text.output));
            let outcome = match placed.insert(target.clone(), &text.text) {
                Some(other) if *other == text.text => Ok(()),
                Some(_) => {
                    Err("is left out of the diff: through a link, another file has its place".to_owned())
                }
                None => self.add(text, &target, &mut migration),
            };
            migration.warnings.extend(outcome.err().map(|it| format!("`{}` {it}", text.output.display())));
        }
        migration
    }

    /// The error is a warning about the file.
    fn add(&self, text: &PortedText, target: &Path, migration: &mut Migration) -> Result<(), String> {
        let path =
            self.within(target).ok_or("is left out of the diff: a link leads out of the diff's folder")?;
        let source = text.original.as_ref().map(|it| &*it.path);
        let is_taken = target.symlink_metadata().is_ok();
        let renamed = source.filter(|it| it.parent() == target.parent() && !it.is_symlink());
        let old = if is_taken { Some(target) } else { renamed };
        let saved =
            old.map(std::fs::read).transpose().map_err(|it| format!("is left out of the diff: {it}"))?;
        if is_taken && saved.as_ref() == Some(&text.text) {
            return Ok(());
        }
        let old = old.and_then(|it| self.within(it)).zip(saved);
        patch::add_file(&mut migration.diff, old.as_ref().map(|it| (it.0, &*it.1)), (path, &text.text));
        migration.touched.extend(old.map(|(path, saved)| (path.to_owned(), saved)));
        if is_taken && source.is_none_or(|it| resolved(it) != target) {
            return Err("is there already, with other text, and the diff replaces that".to_owned());
        }
        Ok(())
    }
}

/// `--root`, or else the folder that holds all inputs.
fn top_folder(options: &Options, manifest: &Manifest, texts: &[PortedText]) -> Option<PathBuf> {
    let paths: Vec<_> = match (&options.root, &options.inputs[..]) {
        (Some(root), _) => vec![root],
        (None, []) => {
            let units = manifest.files.iter().filter(|file| file.role != FileRole::Included);
            let units: HashSet<_> = units.map(|file| &file.source).collect();
            let originals = texts.iter().filter_map(|text| text.original.as_ref());
            originals.filter(|it| units.contains(&it.name)).map(|it| &it.path).collect()
        }
        (None, inputs) => inputs.iter().collect(),
    };
    let folder = |path: &PathBuf| {
        let path = std::path::absolute(path).ok()?;
        if path.is_dir() { &path } else { path.parent()? }.canonicalize().ok()
    };
    let folders: Vec<_> = paths.into_iter().filter_map(folder).collect();
    let holds_all = |folder: &&Path| folders.iter().all(|it| it.starts_with(folder));
    folders.first()?.ancestors().find(holds_all).map(Path::to_owned)
}

/// With the links followed in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let follow = |start: &Path| {
        Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect())
    };
    path.ancestors().find_map(follow).unwrap_or_else(|| path.to_owned())
}
