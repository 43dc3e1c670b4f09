//! Reads an `#include` as Windows does, where the case of a name does not matter.

use super::discover::Source;
use super::missing::{SYSTEM_INCLUDE, is_library_header};
use crate::files;
use crate::probes::{self, Question};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use waveport_ir::{Finding, FindingId, Location};
use waveport_port::{Include, cuda_headers, header_counterpart};

/// The folders that have been listed, since most includes that fail ask for the same few.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<PathBuf, Vec<OsString>>>);

impl Listings {
    /// The paths from `folder` that differ from `spelling` in case alone, sorted.
    pub fn matches(&self, folder: &Path, spelling: &Path) -> Vec<PathBuf> {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut paths = vec![PathBuf::new()];
        for part in spelling.components() {
            let longer = |path: &PathBuf| -> Vec<_> {
                let Component::Normal(wanted) = part else { return vec![path.join(part)] };
                let names =
                    listings.entry(Path::new(".").join(folder).join(path)).or_insert_with_key(|folder| {
                        probes::note(folder, Question::Contents);
                        folder
                            .read_dir()
                            .into_iter()
                            .flatten()
                            .flatten()
                            .map(|entry| entry.file_name())
                            .collect()
                    });
                names
                    .iter()
                    .filter(|name| name.eq_ignore_ascii_case(wanted))
                    .map(|name| path.join(name))
                    .collect()
            };
            paths = paths.iter().flat_map(longer).collect();
        }
        paths.sort();
        paths
    }
}

/// Gives each `#include` the case of the file that it names, so that the port builds on Linux.
pub fn respell(sources: &mut [Source]) {
    let listings = Listings::default();
    for index in 0..sources.len() {
        for (at, target) in sources[index].targets.clone().into_iter().enumerate() {
            let (source, include) = (&sources[index], &sources[index].port.includes[at]);
            if include.is_probe || include.is_frozen {
                continue;
            }
            let spelling = match target.map(|target| &sources[target.source].origin.shown) {
                Some(path) => Some(with_case_of(&include.spelling, path)),
                None => library_spelling(include, &listings),
            };
            let finding = target.filter(|target| target.is_ambiguous).map(|_| ambiguity(source, include));
            let port = &mut sources[index].port;
            port.findings.extend(finding);
            if let Some(spelling) = spelling.filter(|spelling| *spelling != port.includes[at].spelling) {
                (port.includes[at].spelling, port.includes[at].is_misspelled) = (spelling, true);
            }
        }
    }
}

/// `spelling`, with each part in the case of the part of `path` that stands as far from the end.
fn with_case_of(spelling: &str, path: &Path) -> String {
    let path = files::display(path);
    let mut parts: Vec<_> = spelling.split('/').collect();
    for (part, real) in parts.iter_mut().rev().zip(path.rsplit('/')) {
        if part.eq_ignore_ascii_case(real) {
            *part = real;
        }
    }
    parts.join("/")
}

/// The right name of one of CUDA's or the system's headers. `None` if it is right already, or is no such name.
fn library_spelling(include: &Include, listings: &Listings) -> Option<String> {
    if is_library_header(&include.spelling) {
        return None;
    }
    // In quotes, `Error.h` is more likely the user's own, and only off the include path.
    let of_system = || listings.matches(Path::new(SYSTEM_INCLUDE), Path::new(&include.spelling)).pop();
    let listed =
        cuda_headers().map(|(name, _)| name).filter(|name| name.eq_ignore_ascii_case(&include.spelling));
    // A row for a folder, such as Thrust's, does not list its headers, which are all in lower case.
    let of_cuda = listed.min().map_or(include.spelling.to_ascii_lowercase(), str::to_owned);
    let of_cuda = header_counterpart(&of_cuda).map(|_| of_cuda);
    of_cuda.or_else(|| Some(files::display(&include.is_angled.then(of_system)??)))
}

fn ambiguity(source: &Source, include: &Include) -> Finding {
    Finding::error(
        FindingId::MissingHeader,
        Location::in_text(&source.name, &source.text().unwrap_or_default(), include.range.clone()),
        format!("no file is named `{}`, and several have that name in another case", include.spelling),
        "spell it as the file that you mean is spelled",
    )
}
