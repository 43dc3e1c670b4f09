//! Searches a directory for source files.

use super::inputs::Language;
use super::unreadable;
use crate::record::Written;
use crate::{Error, Options, files};
use ignore::gitignore::GitignoreBuilder;
use ignore::{DirEntry, WalkBuilder};
use std::path::{Path, PathBuf};
use waveport_ir::Finding;

/// Whether `--exclude` names a path under `top`, given whether it is a directory.
pub fn exclusions(top: &Path, options: &Options) -> Result<impl Fn(&Path, bool) -> bool + use<>, Error> {
    let bad_pattern = |error| Error::Usage(format!("--exclude: {error}"));
    let mut patterns = GitignoreBuilder::new(".");
    patterns.allow_unclosed_class(false);
    for pattern in &options.exclude {
        patterns.add_line(None, pattern.strip_prefix("./").unwrap_or(pattern)).map_err(bad_pattern)?;
    }
    let patterns = patterns.build().map_err(bad_pattern)?;
    let (top, here) = (top.to_owned(), std::env::current_dir().unwrap_or_default());
    Ok(move |path: &Path, is_dir| {
        if patterns.is_empty() {
            return false;
        }
        // A pattern may start in `top`, where the user's path does, in the current folder, or at `/`.
        let whole = files::normalise(&here.join(path));
        let spellings =
            [path.strip_prefix(&top), Ok(path), whole.strip_prefix(&here), whole.strip_prefix("/")];
        spellings.into_iter().flatten().any(|it| patterns.matched(it, is_dir).is_ignore())
    })
}

/// Each file as the user would name it, and resolved. `resolved` is the same for `root`.
pub fn sources(
    root: &Path,
    resolved: &Path,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
    let ours = [Some(&options.output), options.dump_dir.as_ref()].into_iter().flatten();
    // A link may lead to an output folder, or back to the top or above it.
    let astray: Vec<_> =
        ours.map(PathBuf::as_path).chain(resolved.ancestors()).filter_map(files::id).collect();
    let is_excluded = exclusions(root, options)?;
    let is_wanted = move |entry: &DirEntry| {
        let (path, is_dir) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        !(is_excluded(path, is_dir) || is_dir && files::id(path).is_some_and(|id| astray.contains(&id)))
    };
    // As for git, the ignore files further up count as far as the top of the repository.
    let is_in_repository = resolved.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).git_ignore(true).git_exclude(true);
    walk.parents(is_in_repository).require_git(is_in_repository);
    walk.follow_links(true).sort_by_file_name(Ord::cmp).filter_entry(is_wanted);

    let is_source = |path: &Path| !matches!(Language::of(path), Language::Hip | Language::Other);
    let (mut found, mut other_outputs) = (Vec::new(), Vec::new());
    // The resolved folder at each depth. Resolving each file's anew would take cubic time in a deep tree.
    let mut folders = vec![resolved.to_owned()];
    for entry in walk.build() {
        match entry {
            Ok(entry) if is_source(entry.path()) && entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                let path = folders[entry.depth().saturating_sub(1)].join(entry.file_name());
                found.push((entry.into_path(), path));
            }
            Ok(entry) if entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                folders.truncate(entry.depth());
                let folder = folders[entry.depth() - 1].join(entry.file_name());
                folders.push(if entry.path_is_symlink() {
                    folder.canonicalize().map_err(Error::io(entry.path()))?
                } else {
                    folder
                });
                other_outputs.extend(Written::if_any(entry.path()));
            }
            // A loop of links leads to nothing new, and a dead link matters only if it names a source file.
            Err(ignore::Error::WithPath { path, err }) if is_source(&path) || path.is_dir() => {
                findings.push(unreadable(&files::display(&path), err));
            }
            _ => {}
        }
    }
    found.retain(|(_, path)| !other_outputs.iter().any(|written| written.contains(path)));
    // A folder that a link leads to as well keeps its own name.
    found.sort_by_key(|(shown, path)| shown.strip_prefix(root).ok() != path.strip_prefix(resolved).ok());
    Ok(found)
}
