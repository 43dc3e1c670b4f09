//! Turns the paths that the user gave into a list of files.

use super::unreadable;
use crate::{Error, Options, files};
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use std::io;
use std::path::{Path, PathBuf};
use waveport_ir::Finding;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Hip,
    /// C or C++.
    Host,
    Header,
    Other,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str().unwrap_or_default() {
            "cu" => Self::Cuda,
            "hip" => Self::Hip,
            "c" | "cc" | "cpp" | "cxx" | "c++" => Self::Host,
            "cuh" | "h" | "hh" | "hpp" | "hxx" | "inl" | "ipp" | "tpp" | "tcc" => Self::Header,
            _ => Self::Other,
        }
    }
}

/// A file to read.
pub struct Origin {
    /// As the user would name it.
    pub shown: PathBuf,
    /// With its folder resolved, which makes it the file's identity.
    pub path: PathBuf,
    /// Its place under the input that holds it. `None` for a header outside the inputs.
    pub relative: Option<PathBuf>,
    pub reason: Reason,
    pub is_verbatim: bool,
}

pub enum Reason {
    Named,
    InDirectory,
    /// The index of the first file to include it, and of that `#include`.
    Included(usize, usize),
}

pub struct Inputs {
    pub files: Vec<Origin>,
    /// Each resolved, with its place in the output.
    pub directories: Vec<(PathBuf, PathBuf)>,
}

pub fn identity(path: &Path) -> io::Result<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()))
}

pub fn collect(options: &Options) -> Result<(Inputs, Vec<Finding>), Error> {
    let mut inputs = Inputs { files: Vec::new(), directories: Vec::new() };
    let mut findings = Vec::new();
    for (index, input) in options.inputs.iter().enumerate() {
        let place = PathBuf::from(if options.only_checks { index.to_string() } else { String::new() });
        if input.is_dir() {
            walk(input, &place, options, &mut inputs.files, &mut findings)?;
            inputs.directories.push((input.canonicalize().map_err(Error::io(input))?, place));
        } else if Language::of(input) == Language::Other && input.exists() {
            findings.push(unreadable(&files::display(input), "its ending is not one of CUDA, HIP, C or C++"));
        } else {
            match origin(input, &place.join(input.file_name().unwrap_or_default()), Reason::Named) {
                Ok(origin) => inputs.files.push(origin),
                Err(error) => findings.push(unreadable(&files::display(input), error)),
            }
        }
    }
    if inputs.files.is_empty() && findings.is_empty() {
        let names: Vec<_> = options.inputs.iter().map(|input| files::display(input)).collect();
        return Err(Error::Usage(format!("there is no CUDA, C or C++ file in {}", names.join(", "))));
    }
    Ok((inputs, findings))
}

fn origin(path: &Path, relative: &Path, reason: Reason) -> io::Result<Origin> {
    let (shown, is_verbatim) = (files::normalise(path), Language::of(path) == Language::Hip);
    Ok(Origin { shown, path: identity(path)?, relative: Some(relative.to_owned()), reason, is_verbatim })
}

fn walk(
    root: &Path,
    place: &Path,
    options: &Options,
    found: &mut Vec<Origin>,
    findings: &mut Vec<Finding>,
) -> Result<(), Error> {
    let bad_pattern = |error| Error::Usage(format!("--exclude: {error}"));
    let mut excluded = OverrideBuilder::new(root);
    for pattern in &options.exclude {
        excluded.add(&format!("!{pattern}")).map_err(bad_pattern)?;
    }
    let ours = [Some(&options.output), options.dump_dir.as_ref()].into_iter().flatten();
    let ours: Vec<_> = ours.filter_map(|folder| folder.canonicalize().ok()).collect();
    let is_ours = move |path: &Path| path.canonicalize().is_ok_and(|path| ours.contains(&path));
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).git_ignore(true).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.overrides(excluded.build().map_err(bad_pattern)?);
    walk.filter_entry(move |entry| {
        !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_ours(entry.path()))
    });
    let is_source = |path: &Path| !matches!(Language::of(path), Language::Hip | Language::Other);
    for entry in walk.build() {
        match entry {
            Ok(entry) if is_source(entry.path()) && entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                let relative = &place.join(entry.path().strip_prefix(root).unwrap_or(entry.path()));
                found.push(
                    origin(entry.path(), relative, Reason::InDirectory).map_err(Error::io(entry.path()))?,
                );
            }
            // A loop of links leads to nothing new, and a dead link matters only if it names a source file.
            Err(ignore::Error::WithPath { path, err }) if is_source(&path) || path.is_dir() => {
                findings.push(unreadable(&files::display(&path), err));
            }
            _ => {}
        }
    }
    Ok(())
}
