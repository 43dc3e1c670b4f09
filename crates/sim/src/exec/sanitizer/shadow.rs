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
    /// The bytes that have been read, written with a set value, and written without an atomic operation.
    pub read: Bytes,
    pub set: Bytes,
    pub plainly_written: Bytes,
}

/// A word's last read, and an access by another thread that the last read or write has not taken the place of.
pub(super) type Others = [Touch; 2];

struct Page {
    words: Box<[Word]>,
    /// Empty while the page has had only plain stores, as most of a kernel's output has.
    others: Vec<Others>,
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
    pages: Vec<Page>,
    /// The page that was asked for last, and its place.
    recent: Option<(u64, usize)>,
}

impl Shadow {
    pub fn clear(&mut self) {
        for page in &mut self.pages[..self.places.len()] {
            page.words.fill(Word::default());
            page.others.clear();
        }
        self.places.clear();
        self.recent = None;
    }

    /// For an access of this kind. Only a plain store may find no others.
    #[inline]
    pub fn word(&mut self, number: u64, kind: Use) -> (&mut Word, Option<&mut Others>) {
        let page = number / PAGE_WORDS as u64;
        let place = match self.recent {
            Some((recent, place)) if recent == page => place,
            _ => self.find(page),
        };
        let (Page { words, others }, index) = (&mut self.pages[place], number as usize % PAGE_WORDS);
        if kind != Use::Write && others.is_empty() {
            others.resize(PAGE_WORDS, Others::default());
        }
        (&mut words[index], others.get_mut(index))
    }

    fn find(&mut self, page: u64) -> usize {
        let next = self.places.len();
        let place = *self.places.entry(page).or_insert(next);
        if place == self.pages.len() {
            self.pages.push(Page { words: vec![Word::default(); PAGE_WORDS].into(), others: Vec::new() });
        }
        self.recent = Some((page, place));
        place
    }

    /// Each word of each page, in the order of their addresses, with its last read.
    pub fn all(&self) -> impl Iterator<Item = (u64, &Word, Option<&Touch>)> {
        let mut pages = Vec::from_iter(&self.places);
        pages.sort();
        pages.into_iter().flat_map(|(page, &place)| {
            let (Page { words, others }, first) = (&self.pages[place], page * PAGE_WORDS as u64);
            words
                .iter()
                .enumerate()
                .map(move |(at, word)| (first + at as u64, word, others.get(at).map(|it| &it[0])))
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_access_is_split_at_the_ends_of_words() {
        assert_eq!(Vec::from_iter(super::words(6, 7)), [(1, 0b1100), (2, 0b1111), (3, 0b0001)]);
    }
}
