//! What the sanitizer remembers of each word of memory.

use rustc_hash::FxHashMap;

use super::order::Moment;
use crate::code::LocationId;

pub(super) const WORD: u64 = 4;
const PAGE_WORDS: usize = 256;

/// A set of the bytes of a word.
pub(super) type Bytes = u8;

/// What an access does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Use {
    #[default]
    Read,
    Write,
    /// An atomic or volatile load.
    FlagRead,
    /// An atomic or volatile store, or an atomic update.
    FlagWrite,
}

impl Use {
    pub fn writes(self) -> bool {
        matches!(self, Use::Write | Use::FlagWrite)
    }

    /// A plain read beside an atomic update is let pass, since every loop around `atomicCAS` starts with one.
    pub fn races_with(self, other: Use) -> bool {
        self == Use::Write || other == Use::Write
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Touch {
    pub moment: Moment,
    pub location: LocationId,
    /// Empty if there has been no such access.
    pub bytes: Bytes,
    pub kind: Use,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub write: Touch,
    /// The last, and one by another thread.
    pub reads: [Touch; 2],
    /// The bytes that have been read, written with a set value, and written without an atomic operation.
    pub read: Bytes,
    pub set: Bytes,
    pub plainly_written: Bytes,
}

/// The words that some bytes lie in, each by its number and with its share of them.
pub(super) fn words(address: u64, bytes: usize) -> impl Iterator<Item = (u64, Bytes)> {
    let end = address + bytes as u64;
    (address / WORD..end.div_ceil(WORD)).map(move |word| {
        let (first, last) = (address.saturating_sub(word * WORD), (end - word * WORD).min(WORD));
        (word, (1 << last) - (1 << first))
    })
}

/// Words by their numbers, made when they are first touched.
#[derive(Default)]
pub(super) struct Shadow {
    places: FxHashMap<u64, usize>,
    /// Only the first are in use, as many as have places.
    pages: Vec<Box<[Word]>>,
    /// The page that was asked for last, and its place.
    recent: Option<(u64, usize)>,
}

impl Shadow {
    pub fn clear(&mut self) {
        self.pages[..self.places.len()].iter_mut().for_each(|page| page.fill(Word::default()));
        self.places.clear();
        self.recent = None;
    }

    #[inline]
    pub fn word(&mut self, number: u64) -> &mut Word {
        let page = number / PAGE_WORDS as u64;
        let place = match self.recent {
            Some((recent, place)) if recent == page => place,
            _ => self.find(page),
        };
        &mut self.pages[place][number as usize % PAGE_WORDS]
    }

    fn find(&mut self, page: u64) -> usize {
        let next = self.places.len();
        let place = *self.places.entry(page).or_insert(next);
        if place == self.pages.len() {
            self.pages.push(vec![Word::default(); PAGE_WORDS].into());
        }
        self.recent = Some((page, place));
        place
    }

    /// Each word of each page, in the order of their addresses.
    pub fn all(&self) -> impl Iterator<Item = (u64, &Word)> {
        let mut pages = Vec::from_iter(&self.places);
        pages.sort();
        pages.into_iter().flat_map(|(page, &place)| (page * PAGE_WORDS as u64..).zip(&self.pages[place]))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_access_is_split_at_the_ends_of_words() {
        assert_eq!(Vec::from_iter(super::words(6, 7)), [(1, 0b1100), (2, 0b1111), (3, 0b0001)]);
    }
}
