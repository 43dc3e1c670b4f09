//! The edits that keep CUDA's results. Those of every unit that reads a file are joined, so they have to nest.

use crate::{Edit, EditError, EditSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

/// One change to the lexer's port of a file. Equal repairs count once, whichever unit or instance asks for them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Repair {
    start: usize,
    /// Reversed, so that the outer of two repairs that start together sorts first.
    end: Reverse<usize>,
    /// Among repairs of the same bytes, a wrap sorts before the replacement that it goes around.
    replacement: Option<String>,
    before: String,
    after: String,
    /// The support header that the new text needs, as in `waveport/operators.h`.
    pub header: Option<String>,
}

impl Repair {
    /// Puts text around some bytes, and around the other repairs within them.
    pub fn wrap(range: Range<usize>, before: impl Into<String>, after: impl Into<String>) -> Self {
        let (before, after) = (before.into(), after.into());
        Self { start: range.start, end: Reverse(range.end), replacement: None, before, after, header: None }
    }

    /// The text goes after the wraps that end there, and before those that start there.
    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::wrap(at..at, text, "")
    }

    /// No other repair may lie within these bytes, so replace single tokens.
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { replacement: Some(text.into()), ..Self::wrap(range, "", "") }
    }

    pub fn needing(self, header: &str) -> Self {
        Self { header: Some(header.to_owned()), ..self }
    }

    /// The same change to other bytes.
    pub fn moved(self, range: Range<usize>) -> Self {
        Self { start: range.start, end: Reverse(range.end), ..self }
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end.0
    }

    /// The edits that make all of one file's repairs.
    pub fn edits(repairs: &BTreeSet<Self>) -> Result<EditSet, EditError> {
        let mut ordered: Vec<_> = repairs.iter().collect();
        ordered.sort_by_key(|repair| (repair.start, !repair.range().is_empty()));
        let mut edits = Vec::new();
        let mut open: Vec<&Self> = Vec::new();
        let close = |repair: &Self| Edit::insert(repair.end.0, &*repair.after);
        for repair in ordered {
            while let Some(ended) = open.pop_if(|outer| outer.end.0 <= repair.start) {
                edits.push(close(ended));
            }
            if let Some(outer) = open.last().filter(|outer| outer.end.0 < repair.end.0) {
                return Err(EditError::Overlap(outer.range(), repair.range()));
            }
            edits.push(Edit::insert(repair.start, &*repair.before));
            edits.extend(repair.replacement.as_deref().map(|text| Edit::replace(repair.range(), text)));
            open.push(repair);
        }
        edits.extend(open.into_iter().rev().map(close));
        edits.retain(|edit| !edit.range.is_empty() || !edit.replacement.is_empty());
        // An edit set counts equal edits once, which would lose one of two closing brackets.
        edits.dedup_by(|later, earlier| {
            let is_same_place = later.range.is_empty() && later.range == earlier.range;
            if is_same_place {
                earlier.replacement.append(&mut later.replacement);
            }
            is_same_place
        });
        EditSet::new(edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired<const N: usize>(text: &str, repairs: [Repair; N]) -> Result<String, EditError> {
        Ok(String::from_utf8(Repair::edits(&repairs.into())?.apply(text.as_bytes())?).unwrap())
    }

    #[test]
    fn repairs_nest_and_count_once() {
        let repairs = [
            Repair::wrap(5..6, "g(", ")"),
            Repair::wrap(0..6, "f(", ")"),
            Repair::wrap(0..6, "f(", ")"),
            Repair::replace(0..1, "z"),
            Repair::wrap(0..1, "[", "]"),
            Repair::insert(6, " + 1"),
            Repair::insert(0, "x = "),
        ];
        assert_eq!(repaired("a << b;", repairs).unwrap(), "x = f([z] << g(b)) + 1;");
    }

    #[test]
    fn repairs_that_cross_are_refused() {
        let crossing = [Repair::wrap(0..2, "(", ")"), Repair::wrap(1..3, "[", "]")];
        assert_eq!(repaired("abc", crossing), Err(EditError::Overlap(0..2, 1..3)));
    }
}
