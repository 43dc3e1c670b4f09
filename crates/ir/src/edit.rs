//! Rewrites as data. Text is bytes, so that comments and strings survive in any encoding.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Replaces a byte range. An empty range inserts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub range: Range<usize>,
    pub replacement: Vec<u8>,
}

impl Edit {
    pub fn replace(range: Range<usize>, replacement: impl Into<Vec<u8>>) -> Self {
        Self { range, replacement: replacement.into() }
    }

    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Self {
        Self::replace(at..at, text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the edits of bytes {0:?} and {1:?} overlap")]
    Overlap(Range<usize>, Range<usize>),
    #[error("the edit of bytes {0:?} lies outside the text")]
    OutOfBounds(Range<usize>),
}

/// Sorted edits that are known not to overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EditSet {
    edits: Vec<Edit>,
}

impl EditSet {
    /// Equal edits count once. Insertions at one place keep their order.
    pub fn new(mut edits: Vec<Edit>) -> Result<Self, EditError> {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        match edits.windows(2).find(|pair| pair[0].range.end > pair[1].range.start) {
            Some(pair) => Err(EditError::Overlap(pair[0].range.clone(), pair[1].range.clone())),
            None => Ok(Self { edits }),
        }
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn apply(&self, text: &[u8]) -> Result<Vec<u8>, EditError> {
        let mut result = Vec::with_capacity(text.len() + 128);
        let mut copied = 0;
        for edit in &self.edits {
            if text.get(edit.range.clone()).is_none() {
                return Err(EditError::OutOfBounds(edit.range.clone()));
            }
            result.extend_from_slice(&text[copied..edit.range.start]);
            result.extend_from_slice(&edit.replacement);
            copied = edit.range.end;
        }
        result.extend_from_slice(&text[copied..]);
        Ok(result)
    }

    /// The one set that does what this one and then `later` do. `text` is the result of this one.
    pub fn then(&self, later: &Self, text: &[u8]) -> Result<Self, EditError> {
        /// One edit of either set, by its bytes in `text`.
        struct Piece<'a> {
            range: Range<usize>,
            edit: &'a Edit,
            is_later: bool,
        }
        let mut pieces: Vec<_> = later
            .edits
            .iter()
            .map(|edit| Piece { range: edit.range.clone(), edit, is_later: true })
            .collect();
        let (mut old_end, mut new_end) = (0, 0);
        for edit in &self.edits {
            let start = new_end + (edit.range.start - old_end);
            (old_end, new_end) = (edit.range.end, start + edit.replacement.len());
            pieces.push(Piece { range: start..new_end, edit, is_later: false });
        }
        pieces.sort_by_key(|piece| (piece.range.start, piece.range.end));

        let (mut edits, mut growth, mut pieces) = (Vec::new(), 0isize, pieces.into_iter().peekable());
        while let Some(first) = pieces.next() {
            // Pieces that overlap become one edit.
            let (start, mut end, mut inner) = (first.range.start, first.range.end, Vec::new());
            let old_start = start.wrapping_add_signed(-growth);
            let mut next = Some(first);
            while let Some(Piece { range, edit, is_later }) = next {
                end = end.max(range.end);
                match is_later {
                    true => {
                        inner.push(Edit::replace(range.start - start..range.end - start, &*edit.replacement))
                    }
                    false => growth += range.len() as isize - edit.range.len() as isize,
                }
                next = pieces.next_if(|piece| piece.range.start < end);
            }
            let covered = text.get(start..end).ok_or(EditError::OutOfBounds(start..end))?;
            edits.push(Edit::replace(
                old_start..end.wrapping_add_signed(-growth),
                Self { edits: inner }.apply(covered)?,
            ));
        }
        Ok(Self { edits })
    }

    /// Where a byte of the edited text came from. New text maps to the start of what it replaced.
    pub fn original_offset(&self, edited: usize) -> usize {
        let (mut old_end, mut new_end) = (0, 0);
        for edit in &self.edits {
            let new_start = new_end + (edit.range.start - old_end);
            if edited < new_start {
                break;
            }
            (old_end, new_end) = (edit.range.end, new_start + edit.replacement.len());
            if edited < new_end {
                return edit.range.start;
            }
        }
        old_end + (edited - new_end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_map_back_across_edits() {
        let edits = EditSet::new(vec![Edit::replace(2..6, "hip"), Edit::insert(0, "#i\n")]).unwrap();
        assert_eq!(edits.apply(b"a cudaFree b").unwrap(), b"#i\na hipFree b");
        let originals: Vec<_> = (0..10).map(|offset| edits.original_offset(offset)).collect();
        assert_eq!(originals, [0, 0, 0, 0, 1, 2, 2, 2, 6, 7]);
    }

    #[test]
    fn two_sets_in_one_give_the_same_text() {
        let (original, ranges) =
            (b"abcdef", || (0..=8).flat_map(|start| (start..=8).map(move |end| start..end)));
        let first = [Edit::replace(1..2, "XYZ"), Edit::replace(3..4, ""), Edit::insert(5, "Q")];
        let first = EditSet::new(first.into()).unwrap();
        let middle = first.apply(original).unwrap();
        for (one, other) in ranges().flat_map(|one| ranges().map(move |other| (one.clone(), other))) {
            let Ok(later) = EditSet::new(vec![Edit::replace(one, "("), Edit::replace(other, ")")]) else {
                continue;
            };
            assert_eq!(
                first.then(&later, &middle).unwrap().apply(original),
                later.apply(&middle),
                "{later:?}"
            );
        }
    }

    #[test]
    fn equal_edits_count_once_and_others_may_not_overlap() {
        let same = EditSet::new(vec![Edit::replace(0..2, "x"); 2]).unwrap();
        assert_eq!(same.apply(b"abc").unwrap(), b"xc");
        let clash = EditSet::new(vec![Edit::replace(0..2, "x"), Edit::insert(1, "y")]);
        assert_eq!(clash, Err(EditError::Overlap(0..2, 1..1)));
    }

    #[test]
    fn an_edit_past_the_end_is_refused() {
        let edits = EditSet::new(vec![Edit::replace(2..9, "")]).unwrap();
        assert_eq!(edits.apply(b"abc"), Err(EditError::OutOfBounds(2..9)));
    }
}
