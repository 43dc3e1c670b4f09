//! C++ tokens that can be moved about: out of macros, and into the translation.

use super::macros::Macro;
use crate::lexer::TokenKind;
use crate::tokens::{Lexed, Tokens, nesting};
use std::collections::HashSet;
use std::ops::Range;
use waveport_ir::Edit;

#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: TokenKind,
    /// As the user wrote it.
    pub word: String,
    /// With CUDA's names replaced.
    pub ported: String,
    /// Whether it is `asm`, or a macro for it.
    pub starts_asm: bool,
    /// The blanks and comments before it.
    pub gap: String,
    pub range: Range<usize>,
    /// Whether it came in as a macro's argument, which the preprocessor expands before it goes on.
    pub was_argument: bool,
    /// The macros whose expansion gave it, and which it therefore cannot invoke.
    pub hidden: Vec<usize>,
}

impl Piece {
    pub fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Identifier
    }

    pub fn is_string(&self) -> bool {
        self.kind == TokenKind::Literal && self.word.ends_with('"')
    }
}

pub fn is_asm(word: &[u8]) -> bool {
    matches!(word, b"asm" | b"__asm" | b"__asm__")
}

/// Whether the words are `asm` and its qualifiers.
fn is_keyword<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> bool {
    words.next().is_some_and(is_asm)
        && words.all(|word| matches!(word, b"volatile" | b"__volatile" | b"__volatile__"))
}

/// A file's text, and the edits that the other rules have made to it.
pub struct Source<'a> {
    pub text: &'a [u8],
    /// Sorted.
    edits: Vec<Edit>,
    /// The macros that stand for the keyword, as in `#define ASM asm volatile`.
    pub aliases: HashSet<Vec<u8>>,
}

impl<'a> Source<'a> {
    pub fn new(lexed: &Lexed<'a>, edits: &[Edit], included: &[Macro]) -> Self {
        let own = lexed
            .definitions()
            .filter(|tokens| is_keyword((2..tokens.len()).map(|index| tokens.word(index))));
        let included =
            included.iter().filter(|it| is_keyword(it.body.iter().map(|piece| piece.word.as_bytes())));
        let aliases = own
            .map(|tokens| tokens.word(1))
            .chain(included.map(|it| it.name.as_bytes()))
            .map(Vec::from)
            .collect();
        let mut edits = edits.to_vec();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        Self { text: lexed.text(), edits, aliases }
    }

    pub fn starts_asm(&self, word: &[u8]) -> bool {
        is_asm(word) || self.aliases.contains(word)
    }

    /// An edit goes with the range in which it starts.
    fn ported(&self, range: Range<usize>) -> String {
        let first = self.edits.partition_point(|edit| edit.range.start < range.start);
        let mut copied = self.edits[..first].last().map_or(0, |edit| edit.range.end).max(range.start);
        let mut text = Vec::new();
        for edit in self.edits[first..].iter().take_while(|edit| edit.range.start < range.end) {
            text.extend(self.text.get(copied..edit.range.start).unwrap_or_default());
            text.extend(&edit.replacement);
            copied = edit.range.end;
        }
        text.extend(self.text.get(copied..range.end).unwrap_or_default());
        String::from_utf8_lossy(&text).into_owned()
    }

    pub fn pieces(&self, tokens: Tokens<'_>, indices: Range<usize>) -> Vec<Piece> {
        let piece = |index: usize| {
            let range = tokens.range(index);
            let gap_start = if index == indices.start { range.start } else { tokens.range(index - 1).end };
            Piece {
                kind: tokens.list[index].kind,
                word: String::from_utf8_lossy(&tokens.spelling(index)).into_owned(),
                ported: self.ported(range.clone()),
                starts_asm: self.starts_asm(tokens.word(index)),
                gap: self.ported(gap_start..range.start),
                range,
                was_argument: false,
                hidden: Vec::new(),
            }
        };
        indices.clone().map(piece).collect()
    }
}

pub fn word_at(pieces: &[Piece], index: usize) -> &str {
    pieces.get(index).map_or("", |piece| &piece.word)
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(pieces: &[Piece], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..pieces.len()).find(|&index| {
        depth += nesting(pieces[index].word.as_bytes());
        depth <= 0
    })
}

/// The text on one line, without comments.
pub fn spell(pieces: &[Piece], text_of: impl Fn(&Piece) -> &str) -> String {
    let spaced =
        pieces.iter().flat_map(|piece| [if piece.gap.is_empty() { "" } else { " " }, text_of(piece)]);
    spaced.collect::<String>().trim_start().to_owned()
}
