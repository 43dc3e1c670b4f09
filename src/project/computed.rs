//! Headers that a macro names. Only clang can tell which they are, by the error that it gives when it misses one.

use super::discover::Source;
use super::inputs::Origin;
use super::search::{Found, SearchPath};
use crate::files;
use crate::record::Written;
use std::collections::BTreeMap;
use std::path::Path;
use waveport_ir::{Finding, FindingId};
use waveport_port::Include;

#[derive(Clone, Debug, Default)]
pub struct ComputedIncludes {
    /// By the file's name and the line of its `#include`.
    spellings: BTreeMap<(String, usize), String>,
}

impl ComputedIncludes {
    /// Takes a header that clang has missed at a place, and returns whether that is news.
    pub fn learn(&mut self, missed: &Finding, header: &str) -> bool {
        let place = (missed.location.file.clone(), missed.location.line);
        let is_computed = !missed.location.source_line.contains(header);
        is_computed
            && !self.spellings.contains_key(&place)
            && self.spellings.insert(place, header.to_owned()).is_none()
    }

    fn spelling(&self, file: &str, include: &Include) -> Option<&String> {
        self.spellings.get(&(file.to_owned(), include.computed_on_line?))
    }

    /// The delimiters are not known. A header beside the file that the search path has too is found with either.
    pub(super) fn resolve(
        &self,
        search: &SearchPath,
        from: &Origin,
        include: &Include,
        written: &Written,
    ) -> Option<Found> {
        let spelling = Path::new(self.spelling(&files::display(&from.shown), include)?);
        let in_quotes = search.resolve(from, spelling, false, written)?;
        search
            .resolve(from, spelling, true, written)
            .filter(|angled| angled.path == in_quotes.path)
            .or(Some(in_quotes))
    }

    /// Gives the includes that were resolved their spellings, and drops the warning that they are not followed.
    pub(super) fn name(&self, sources: &mut [Source]) {
        for Source { name, port, targets, .. } in sources {
            for (include, target) in port.includes.iter_mut().zip(&*targets) {
                let Some((spelling, target)) = self.spelling(name, include).zip(*target) else { continue };
                (include.spelling, include.is_angled) = (spelling.clone(), !target.is_sibling);
                let is_about_it = |finding: &Finding| Some(finding.location.line) == include.computed_on_line;
                port.findings
                    .retain(|finding| finding.id != FindingId::HiddenByMacro || !is_about_it(finding));
            }
        }
    }
}
