//! Ports the inputs and, level by level, the user's headers that they include.

use super::flags::Build;
use super::inputs::{Inputs, Language, Origin, Reason, identity};
use super::unreadable;
use crate::parse::{FilePort, Include};
use crate::timings::{Step, Timings};
use crate::{Options, files};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use waveport_ir::Finding;

pub struct Source {
    pub origin: Origin,
    pub name: String,
    pub build: Arc<Build>,
    /// `None` if the file could not be read.
    pub size: Option<usize>,
    pub port: FilePort,
    /// For each of the port's includes, the user's file that it names.
    pub targets: Vec<Option<Target>>,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub source: usize,
    /// Whether it was found beside the including file, and not on the include path.
    pub is_sibling: bool,
}

impl Source {
    /// `None` if the file has changed or gone.
    fn text(&self) -> Option<Vec<u8>> {
        files::read_source(&self.origin.path).ok().filter(|text| Some(text.len()) == self.size)
    }

    pub fn language(&self) -> Language {
        Language::of(&self.origin.path)
    }
}

/// A file and everything that it includes.
pub fn closure(sources: &[Source], root: usize, follows: impl Fn(&Include) -> bool) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
    while let Some(index) = pending.pop() {
        if found.insert(index) {
            let edges = sources[index].port.includes.iter().zip(&sources[index].targets);
            pending.extend(
                edges.filter(|(include, _)| follows(include)).filter_map(|(_, to)| Some((*to)?.source)),
            );
        }
    }
    found
}

struct Found {
    shown: PathBuf,
    path: PathBuf,
    is_sibling: bool,
}

pub fn follow_includes(
    inputs: Inputs,
    options: &Options,
    timings: &Timings,
    findings: &mut Vec<Finding>,
) -> Vec<Source> {
    // The toolkit's own headers are replaced, never ported.
    let is_toolkit =
        |folder: &&PathBuf| folder.join("cuda_runtime_api.h").exists() && folder.join("crt").exists();
    let include_dirs: Vec<_> = options.include_dirs.iter().filter(|folder| !is_toolkit(folder)).collect();
    let build = Arc::new(Build::of(options));
    let mut known = HashMap::new();
    let mut level = inputs.files;
    level.retain(|origin| {
        let count = known.len();
        *known.entry(origin.path.clone()).or_insert(count) == count
    });
    let mut sources: Vec<Source> = Vec::new();
    while !level.is_empty() {
        let scan = |origin: &Origin| timings.time(Step::Lex, || scan(origin, &include_dirs));
        let scanned: Vec<_> = level.par_iter().map(scan).collect();
        for (origin, scanned) in std::mem::take(&mut level).into_iter().zip(scanned) {
            let name = files::display(&origin.shown);
            let (size, port, found) = scanned.unwrap_or_else(|error| {
                findings.push(unreadable(&name, error));
                Default::default()
            });
            let mut register = |include, Found { shown, path, is_sibling }| {
                let count = known.len();
                let source = *known.entry(path.clone()).or_insert(count);
                if source == count {
                    let relative = inputs
                        .directories
                        .iter()
                        .find_map(|(root, place)| Some(place.join(path.strip_prefix(root).ok()?)));
                    let reason = Reason::Included(sources.len(), include);
                    level.push(Origin { shown, path, relative, reason, is_verbatim: origin.is_verbatim });
                }
                Target { source, is_sibling }
            };
            let targets =
                found.into_iter().enumerate().map(|(at, found)| Some(register(at, found?))).collect();
            sources.push(Source { origin, name, build: build.clone(), size, port, targets });
        }
    }
    share_members(&mut sources);
    share_macros(&mut sources);
    super::vectors::choose_types(&mut sources);
    sources
}

fn scan(
    origin: &Origin,
    include_dirs: &[&PathBuf],
) -> io::Result<(Option<usize>, FilePort, Vec<Option<Found>>)> {
    let text = files::read_source(&origin.path)?;
    let port = FilePort::find(&files::display(&origin.shown), &text, &BTreeSet::new());
    let port = if origin.is_verbatim { port.verbatim() } else { port };
    let found = port.includes.iter().map(|include| resolve(origin, include, include_dirs)).collect();
    Ok(((!port.is_refused).then_some(text.len()), port, found))
}

fn resolve(from: &Origin, include: &Include, include_dirs: &[&PathBuf]) -> Option<Found> {
    let find = |shown: &Path, folder: &Path, is_sibling| {
        let path = folder.join(&include.spelling);
        let path = path.is_file().then(|| identity(&path).ok())??;
        Some(Found { shown: files::normalise(&shown.join(&include.spelling)), path, is_sibling })
    };
    let sibling = || find(from.shown.parent()?, from.path.parent()?, true);
    let on_path = || include_dirs.iter().find_map(|folder| find(folder, folder, false));
    if include.is_angled { on_path() } else { sibling().or_else(on_path) }
}

/// Ports again the few files whose headers declare a name from the tables, such as a member `warpSize`.
fn share_members(sources: &mut [Source]) {
    let mut changed = sources.iter().any(|source| !source.port.members.is_empty());
    while changed {
        let again = |index: usize| {
            let source = &sources[index];
            let headers = closure(sources, index, |_| true).into_iter().filter(|&other| other != index);
            let included: BTreeSet<_> =
                headers.flat_map(|other| sources[other].port.members.clone()).collect();
            if source.origin.is_verbatim || included.is_subset(&source.port.included_members) {
                return None;
            }
            let text = source.text()?;
            let known = included.union(&source.port.included_members).cloned().collect();
            Some((index, FilePort::find(&source.name, &text, &known)))
        };
        let ports: Vec<_> = (0..sources.len()).into_par_iter().filter_map(again).collect();
        changed = !ports.is_empty();
        ports.into_iter().for_each(|(index, port)| sources[index].port = port);
    }
}

/// Ports again the few files whose inline PTX is built from the macros of their headers.
fn share_macros(sources: &mut [Source]) {
    if !sources.iter().any(|source| source.port.asm.lacks_macros || source.port.asm.has_templates) {
        return;
    }
    let exported: Vec<_> = sources.iter().map(|_| OnceLock::new()).collect();
    let again = |index: usize| {
        let source = &sources[index];
        let headers: Vec<_> =
            closure(sources, index, |_| true).into_iter().filter(|&other| other != index).collect();
        let is_needed = source.port.asm.lacks_macros
            || headers.iter().any(|&other| sources[other].port.asm.has_templates);
        if source.origin.is_verbatim || headers.is_empty() || !is_needed {
            return None;
        }
        let macros_of = |header: &Source| header.port.macros(&header.text().unwrap_or_default());
        let macros: Vec<_> = headers
            .iter()
            .flat_map(|&other| exported[other].get_or_init(|| macros_of(&sources[other])))
            .cloned()
            .collect();
        Some((
            index,
            FilePort::find_with_macros(&source.name, &source.text()?, &source.port.included_members, &macros),
        ))
    };
    let ports: Vec<_> = (0..sources.len()).into_par_iter().filter_map(again).collect();
    ports.into_iter().for_each(|(index, port)| sources[index].port = port);
}
