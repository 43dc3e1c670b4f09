//! The unit's text in every `#if` branch, which clang's tree does not show: its tokens, macros and branches.

mod branches;
mod builds;
mod dependencies;
mod macros;
mod switches;

pub use dependencies::{Dependencies, Side};
pub use macros::Definition;
pub use switches::{Setting, Switch, is_toolchain_macro};

use branches::Branch;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;
use waveport_ir::{FileId, Module, Span};
use waveport_port::tokens::Lexed;
use waveport_port::{BYTE_ORDER_MARK, Lexer, TokenKind};

/// A file, and an offset in it.
pub type Place = (FileId, usize);

/// A line of the preprocessor's. Those of an include guard are left out.
pub struct Directive<'a> {
    /// Such as `include`.
    pub name: &'a str,
    pub operands: Vec<&'a str>,
    /// From the `#` to the end of the last token.
    pub range: Range<usize>,
    /// The offset after its line end.
    pub line_end: usize,
}

#[derive(Default)]
struct File<'a> {
    /// The tokens outside directives, without blanks and comments.
    code: Vec<Range<usize>>,
    directives: Vec<Directive<'a>>,
    /// An inner branch comes before those around it.
    branches: Vec<Branch<'a>>,
    /// The `#include` that first reads this file.
    included_at: Option<Place>,
}

pub struct Text<'a> {
    module: &'a Module,
    files: Vec<File<'a>>,
    /// Each word of the code, with the file and index of each of its tokens.
    words: FxHashMap<&'a str, Vec<(FileId, usize)>>,
    macros: FxHashMap<&'a str, Vec<Definition<'a>>>,
    /// For each word, the macros whose bodies have it. Those that paste are under `##`.
    macros_with: FxHashMap<&'a str, Vec<&'a str>>,
    /// The macros that the command line defines, with their values.
    given: BTreeMap<&'a str, &'a str>,
    /// The words in capitals that an `#if` tests, and that another command line may therefore define.
    switches: FxHashSet<&'a str>,
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
        && !token.ends_with(['"', '\''])
}

pub fn nesting(token: &str) -> i32 {
    waveport_port::tokens::nesting(token.as_bytes())
}

/// The identifiers in some code.
pub fn words_in(code: &[u8]) -> impl Iterator<Item = &str> {
    let words = Lexer::new(code).filter(|token| token.kind == TokenKind::Identifier);
    words.filter_map(|token| str::from_utf8(&code[token.range()]).ok())
}

impl<'a> Text<'a> {
    pub fn of(module: &'a Module) -> Self {
        let (words, macros, macros_with, switches) = Default::default();
        let files = module.files.iter().map(|_| File::default()).collect();
        let given = module.tokens.defines.iter().map(|define| macros::name_and_value(define)).collect();
        let mut text = Self { module, files, words, macros, macros_with, given, switches };
        // Without a syntax tree nobody asks, so the files need not be lexed.
        if !module.syntax.nodes.is_empty() {
            text.file_ids().for_each(|file| text.read(file));
            text.follow_includes(FileId(0));
        }
        text
    }

    fn read(&mut self, file: FileId) {
        let lexed = Lexed::new(&self.module[file].text);
        let code: Vec<_> = lexed.code().list.iter().map(|token| token.range()).collect();
        for (index, range) in code.iter().enumerate() {
            let token = self.slice(file, range);
            if is_word(token) {
                self.words.entry(token).or_default().push((file, index));
            }
        }
        let (guard, mut directives) = (usize::from(lexed.has_guard), Vec::new());
        for directive in &lexed.directives[2 * guard..lexed.directives.len() - guard] {
            let tokens: Vec<_> = lexed.tokens_of(directive).list.iter().map(|token| token.range()).collect();
            let Some((name, operands)) = tokens.split_first() else { continue };
            let start = memchr::memrchr(b'#', &lexed.text()[..name.start]).unwrap_or(name.start);
            let directive = Directive {
                name: self.slice(file, name),
                operands: operands.iter().map(|range| self.slice(file, range)).collect(),
                range: start..operands.last().unwrap_or(name).end,
                line_end: directive.line_end,
            };
            self.add_definition(file, &directive, operands);
            directives.push(directive);
        }
        let branches = branches::find(&directives);
        let tested = branches.iter().flat_map(|branch| &branch.tested);
        self.switches
            .extend(tested.filter(|word| word.starts_with(|first: char| first.is_ascii_uppercase())));
        self.files[file.0 as usize] = File { code, directives, branches, included_at: None };
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    fn file(&self, file: FileId) -> &File<'a> {
        &self.files[file.0 as usize]
    }

    /// The start of the unit's own file, after any byte-order mark.
    pub fn top(&self) -> usize {
        if self.module[FileId(0)].text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    /// The end of the unit's own file.
    pub fn bottom(&self) -> usize {
        self.module[FileId(0)].text.len()
    }

    pub fn bytes(&self, span: &Span) -> &'a [u8] {
        self.module[span.file].text.get(span.range.clone()).unwrap_or_default()
    }

    pub fn slice(&self, file: FileId, range: &Range<usize>) -> &'a str {
        self.module[file].text.get(range.clone()).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or("?")
    }

    /// A token of the code. It is empty outside the file, so a neighbour is always safe to look at.
    pub fn token(&self, file: FileId, index: usize) -> &'a str {
        self.file(file).code.get(index).map_or("", |range| self.slice(file, range))
    }

    pub fn start(&self, file: FileId, index: usize) -> usize {
        self.file(file).code.get(index).map_or(usize::MAX, |range| range.start)
    }

    pub fn end(&self, file: FileId, index: usize) -> usize {
        self.file(file).code.get(index).map_or(usize::MAX, |range| range.end)
    }

    /// The first token of the code at or after a place.
    pub fn index_at(&self, (file, at): Place) -> usize {
        self.file(file).code.partition_point(|token| token.start < at)
    }

    /// The token of the code that starts exactly there.
    pub fn token_at(&self, place: Place) -> Option<usize> {
        Some(self.index_at(place)).filter(|&index| self.start(place.0, index) == place.1)
    }

    /// The indices of the tokens that start in a span.
    pub fn tokens_in(&self, span: &Span) -> Range<usize> {
        self.index_at((span.file, span.range.start))..self.index_at((span.file, span.range.end))
    }

    pub fn tokens(&self, span: &Span) -> impl Iterator<Item = &'a str> + Clone + use<'a, '_> {
        let file = span.file;
        self.tokens_in(span).map(move |index| self.token(file, index))
    }

    pub fn mentions(&self, word: &str) -> &[(FileId, usize)] {
        self.words.get(word).map_or(&[], Vec::as_slice)
    }

    /// Whether the word is anywhere in the code or in a macro.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains_key(word) || self.macros_with.contains_key(word)
    }

    /// Every word of the code and of the macros, in no order.
    pub fn all_words(&self) -> impl Iterator<Item = &'a str> {
        self.words.keys().chain(self.macros_with.keys()).copied()
    }

    pub fn directives(&self, file: FileId) -> &[Directive<'a>] {
        &self.file(file).directives
    }

    pub fn directives_in(&self, span: &Span) -> impl Iterator<Item = &Directive<'a>> + use<'a, '_> {
        let range = span.range.clone();
        self.directives(span.file).iter().filter(move |directive| range.contains(&directive.range.start))
    }

    /// The bracket that pairs with the round one at `index`.
    pub fn partner(&self, file: FileId, index: usize) -> Option<usize> {
        let mut depth = 0;
        let mut balances = |&other: &usize| {
            depth += i32::from(self.token(file, other) == "(") - i32::from(self.token(file, other) == ")");
            depth == 0
        };
        match self.token(file, index) {
            "(" => (index..self.file(file).code.len()).find(&mut balances),
            ")" => (0..=index).rfind(&mut balances),
            _ => None,
        }
    }

    /// The round brackets that are open at a token, innermost first.
    pub fn brackets_around(&self, file: FileId, index: usize) -> impl Iterator<Item = usize> {
        // A macro's argument that is longer than this is not expected.
        const FARTHEST: usize = 1000;
        let (mut depth, text, code) = (0, &self.module[file].text, &self.file(file).code);
        (index.saturating_sub(FARTHEST)..index.min(code.len())).rev().filter(move |&index| {
            let first = text[code[index].start];
            depth += i32::from(first == b')') - i32::from(first == b'(');
            let is_open = depth < 0;
            depth = depth.max(0);
            is_open
        })
    }

    /// The token before each bracket that is open at a token: mostly the name of a function or a macro.
    pub fn calls_around(&self, file: FileId, index: usize) -> impl Iterator<Item = &'a str> {
        self.brackets_around(file, index).map(move |open| self.token(file, open.wrapping_sub(1)))
    }

    /// Whether a place is inside the brackets of a macro's use, which may repeat it or make a string of it.
    pub fn is_macro_argument(&self, place: Place) -> bool {
        self.calls_around(place.0, self.index_at(place)).any(|word| self.is_macro(word))
    }
}
