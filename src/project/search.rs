//! Finds the file that an `#include` names.

use super::flags::Build;
use super::inputs::{Origin, identity};
use super::letter_case::Listings;
use super::missing::is_library_header;
use crate::files;
use crate::probes::{self, Question};
use crate::record::Written;
use std::path::{Path, PathBuf};
use waveport_port::Include;

/// The folders in which a unit looks for the user's headers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SearchPath {
    for_quotes: Vec<PathBuf>,
    for_all: Vec<PathBuf>,
}

pub struct Found {
    pub shown: PathBuf,
    pub path: PathBuf,
    /// Whether it is beside the including file, and not on the search path.
    pub is_sibling: bool,
    /// Whether no file has the very name, and several have it in another case.
    pub is_ambiguous: bool,
}

impl SearchPath {
    pub fn of(build: &Build) -> Self {
        Self { for_quotes: build.quote_dirs.clone(), for_all: build.include_dirs.clone() }
    }

    /// The toolkit's headers are replaced and the system's and PyTorch's are found by clang, so none is ported.
    pub fn without_libraries(mut self) -> Self {
        let is_toolkit = |folder: &Path| {
            ["cuda_runtime_api.h", "crt"].iter().all(|name| probes::exists(&folder.join(name)))
        };
        let of_torch = super::torch::folders(&self.for_all);
        self.for_all.retain(|folder| {
            // CUDA 13 keeps CUB and Thrust in a folder of their own.
            let is_cccl = folder.ends_with("cccl") && folder.parent().is_some_and(is_toolkit);
            !is_toolkit(folder)
                && !is_cccl
                && folder != Path::new("/usr/include")
                && !of_torch.contains(folder)
        });
        self
    }

    /// As on Windows, the name may be in another case than the file's, if nothing has the very name.
    pub fn include(
        &self,
        from: &Origin,
        include: &Include,
        written: &Written,
        listings: &Listings,
    ) -> Option<Found> {
        let spelling = Path::new(&include.spelling);
        let in_any_case = || {
            self.places(from, include.is_angled).find_map(|place| {
                let names = listings.matches(place.folder, spelling);
                let mut found = names.iter().filter_map(|name| place.find(from, name, written));
                let first = found.next()?;
                Some(Found { is_ambiguous: found.next().is_some(), ..first })
            })
        };
        // `__has_include` keeps the answer that it has here.
        let may_differ = || !include.is_probe && !include.is_frozen && !is_library_header(&include.spelling);
        self.resolve(from, spelling, include.is_angled, written).or_else(|| may_differ().then(in_any_case)?)
    }

    pub fn resolve(
        &self,
        from: &Origin,
        spelling: &Path,
        is_angled: bool,
        written: &Written,
    ) -> Option<Found> {
        self.places(from, is_angled).find_map(|place| place.find(from, spelling, written))
    }

    /// In the order in which they are searched.
    fn places<'a>(&'a self, from: &'a Origin, is_angled: bool) -> impl Iterator<Item = Place<'a>> {
        let on_path = |folder: &'a PathBuf| Place { shown: folder, folder, is_sibling: false };
        let beside = from.shown.parent().zip(from.path.parent());
        let beside = beside.map(|(shown, folder)| Place { shown, folder, is_sibling: true });
        let for_quotes = beside.into_iter().chain(self.for_quotes.iter().map(on_path));
        for_quotes.filter(move |_| !is_angled).chain(self.for_all.iter().map(on_path))
    }
}

/// A folder that is searched.
struct Place<'a> {
    /// As the user would name it.
    shown: &'a Path,
    folder: &'a Path,
    is_sibling: bool,
}

impl Place<'_> {
    fn find(&self, from: &Origin, spelling: &Path, written: &Written) -> Option<Found> {
        let path = self.folder.join(spelling);
        let folder = path.parent().filter(|_| probes::is_file(&path))?;
        probes::note(folder, Question::Place);
        let path = identity(&path).ok()?;
        let (shown, is_users) = (self.shown.join(spelling), from.is_verbatim || !written.contains(&path));
        is_users.then(|| Found {
            shown: files::normalise(&shown),
            path,
            is_sibling: self.is_sibling,
            is_ambiguous: false,
        })
    }
}
