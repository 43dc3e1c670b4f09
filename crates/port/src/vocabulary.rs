//! The identifiers of a file's code. Most occur many times and concern no rule, so a rule looks at each word once.

use super::tokens::Tokens;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;

pub struct Vocabulary {
    /// Where each word is first written.
    words: Vec<Range<usize>>,
    /// The index of each identifier among the tokens, and that of its word.
    uses: Vec<(u32, u32)>,
}

impl Vocabulary {
    pub fn of(code: Tokens<'_>) -> Self {
        let mut numbers = FxHashMap::with_capacity_and_hasher((code.len() / 16).min(4096), FxBuildHasher);
        let mut words = Vec::new();
        let number = |index: usize| {
            let new = || {
                words.push(code.range(index));
                words.len() as u32 - 1
            };
            (index as u32, *numbers.entry(code.word(index)).or_insert_with(new))
        };
        let uses = code.identifiers().map(number).collect();
        Self { words, uses }
    }

    /// The indices of the identifiers whose words are wanted, in order.
    pub fn find(&self, text: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Vec<usize> {
        let wanted: Vec<_> = self.words.iter().map(|word| is_wanted(&text[word.clone()])).collect();
        let uses = if wanted.contains(&true) { &self.uses[..] } else { &[] };
        uses.iter().filter(|&&(_, word)| wanted[word as usize]).map(|&(index, _)| index as usize).collect()
    }
}
