//! Which text a build reads, and in what order: the branches of each `#if`, and the `#include` lines.

use super::{Directive, Place, Text, is_word};
use std::ops::Range;
use waveport_ir::FileId;

/// One branch of an `#if`.
pub struct Branch<'a> {
    /// From the end of the line that opens it to the start of the line that closes it.
    pub range: Range<usize>,
    /// The words of its own test and of those before it.
    pub tested: Vec<&'a str>,
}

impl Branch<'_> {
    /// The end counts too, since text that is inserted there stays in the branch.
    pub fn holds(&self, at: usize) -> bool {
        (self.range.start..=self.range.end).contains(&at)
    }
}

/// An inner branch comes before those around it.
pub fn find<'a>(directives: &[Directive<'a>]) -> Vec<Branch<'a>> {
    let (mut open, mut closed) = (Vec::<Branch<'a>>::new(), Vec::new());
    for directive in directives {
        let mut tested: Vec<_> = directive.operands.iter().copied().filter(|token| is_word(token)).collect();
        let is_alternative = directive.name.starts_with("el");
        if (is_alternative || directive.name == "endif")
            && let Some(mut branch) = open.pop()
        {
            branch.range.end = directive.range.start;
            tested.extend(&branch.tested);
            closed.push(branch);
        }
        if is_alternative || directive.name.starts_with("if") {
            open.push(Branch { range: directive.line_end..usize::MAX, tested });
        }
    }
    closed.into_iter().chain(open.into_iter().rev()).collect()
}

fn last_name(path: &str) -> Option<&str> {
    path.trim_matches(['"', '<', '>']).rsplit(['/', '\\']).next()
}

impl<'a> Text<'a> {
    /// Whether `#if` or `-D` could make another build of the unit differ from this one.
    pub fn is_configurable(&self) -> bool {
        !self.given.is_empty() || self.all_branches().next().is_some()
    }

    pub(super) fn all_branches(&self) -> impl Iterator<Item = &Branch<'a>> {
        self.files.iter().flat_map(|file| &file.branches)
    }

    /// Whether a directive is an `#include` that may name a file. A file is known by its last name.
    pub(super) fn may_include(&self, directive: &Directive<'_>, file: FileId) -> bool {
        matches!((directive.name, &directive.operands[..]), ("include", [path]) if last_name(path) == last_name(&self.module[file].path))
    }

    /// The `#include` lines of one file that may name another.
    pub fn includes_of(&self, file: FileId, header: FileId) -> impl Iterator<Item = &Directive<'a>> {
        self.directives(file).iter().filter(move |directive| self.may_include(directive, header))
    }

    /// Notes where each header is first read. Two that share their last name get no place in the order.
    pub(super) fn follow_includes(&mut self, file: FileId) {
        for index in 0..self.directives(file).len() {
            let directive = &self.directives(file)[index];
            let named: Vec<_> =
                self.file_ids().skip(1).filter(|&other| self.may_include(directive, other)).collect();
            if let [header] = named[..]
                && self.file(header).included_at.is_none()
            {
                self.files[header.0 as usize].included_at = Some((file, directive.range.start));
                self.follow_includes(header);
            }
        }
    }

    /// The place, then the `#include` lines that lead to it. `None` if they are not known.
    fn path_to(&self, place: Place) -> Option<Vec<Place>> {
        let path: Vec<_> =
            std::iter::successors(Some(place), |&(file, _)| self.file(file).included_at).collect();
        (path.last()?.0 == FileId(0)).then_some(path)
    }

    pub fn is_before(&self, first: Place, second: Place) -> bool {
        if first.0 == second.0 {
            return first.1 < second.1;
        }
        let order = |place| Some(self.path_to(place)?.iter().rev().map(|&(_, at)| at).collect::<Vec<_>>());
        order(first).zip(order(second)).is_some_and(|(first, second)| first < second)
    }

    /// The innermost branch around a place, within the place's own file.
    pub fn branch_around(&self, (file, at): Place) -> Option<&Range<usize>> {
        self.file(file).branches.iter().find(|branch| branch.holds(at)).map(|branch| &branch.range)
    }

    /// All the branches that a build takes to read a place. `None` if they are not known.
    fn branches_to(&self, place: Place) -> Option<Vec<&Branch<'a>>> {
        let around =
            |(file, at): Place| self.file(file).branches.iter().filter(move |branch| branch.holds(at));
        Some(self.path_to(place)?.into_iter().flat_map(around).collect())
    }

    pub fn is_conditional(&self, place: Place) -> bool {
        self.branches_to(place).is_none_or(|branches| !branches.is_empty())
    }

    /// Whether every build that reads `other` reads `place` too.
    pub fn is_read_with(&self, place: Place, other: Place) -> bool {
        let others = self.branches_to(other).unwrap_or_default();
        let is_shared = |branch: &Branch<'a>| others.iter().any(|&other| std::ptr::eq(branch, other));
        self.branches_to(place).is_some_and(|branches| branches.into_iter().all(is_shared))
    }

    /// The words that decide whether a place is read.
    pub fn tested_for(&self, place: Place) -> Option<Vec<&'a str>> {
        Some(self.branches_to(place)?.iter().flat_map(|branch| branch.tested.iter().copied()).collect())
    }
}
