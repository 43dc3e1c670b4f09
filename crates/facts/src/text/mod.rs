//! The unit's text in every `#if` branch: its words, its macros, and the order in which they are read.

mod builds;
mod dependencies;
mod source;

pub use dependencies::{Dependencies, Side};
pub use source::{FileText, Input, Piece, Source, contains, words_in};

use crate::flood;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use waveport_ir::{FileId, Module, Span};

/// A file, and an offset in it.
pub type Place = (FileId, usize);

/// A `#define`, or an `#undef`, which has no body.
pub struct Definition<'a> {
    pub place: Place,
    pub parameters: Option<Vec<&'a str>>,
    pub body: Vec<(&'a str, usize)>,
}

impl<'a> Definition<'a> {
    /// The words of its body that are not its parameters.
    pub fn free_words(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let is_parameter = |word| self.parameters.as_ref().is_some_and(|all| all.contains(&word));
        self.body.iter().copied().filter(move |&(word, _)| is_word(word) && !is_parameter(word))
    }

    /// Whether `##` could make this name.
    fn may_paste(&self, name: &str) -> bool {
        let fits = |piece: &str| {
            name.contains(piece) || self.parameters.iter().flatten().any(|&parameter| parameter == piece)
        };
        self.body.windows(3).any(|it| it[1].0 == "##" && fits(it[0].0) && fits(it[2].0))
    }
}

/// One branch of an `#if`.
struct Branch<'a> {
    range: Range<usize>,
    /// The words of its own test and of those before it.
    tested: Vec<&'a str>,
}

pub struct Text<'a> {
    module: &'a Module,
    /// Each word of the code, with the file and index of each of its tokens.
    words: FxHashMap<&'a str, Vec<(FileId, usize)>>,
    macros: FxHashMap<&'a str, Vec<Definition<'a>>>,
    /// For each word, the macros whose bodies have it. Those that paste are under `##`.
    macros_with: FxHashMap<&'a str, Vec<&'a str>>,
    /// Macros of the command line, and words in capitals that an `#if` tests.
    switches: FxHashSet<&'a str>,
    /// By file.
    branches: Vec<Vec<Branch<'a>>>,
    /// By file, the `#include` that first reads it.
    included_at: Vec<Option<Place>>,
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$'))
        && !token.ends_with(['"', '\''])
}

pub fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

impl<'a> Text<'a> {
    pub fn of(module: &'a Module) -> Self {
        let (words, macros, macros_with, branches) = Default::default();
        let included_at = vec![None; module.files.len()];
        let switches = module.tokens.outside_macros.iter().map(String::as_str).collect();
        let mut text = Self { module, switches, words, macros, macros_with, branches, included_at };
        for (file, tokens) in (0..).map(FileId).zip(&module.tokens.files) {
            for index in 0..tokens.code.len() {
                let token = text.token(file, index);
                if is_word(token) {
                    text.words.entry(token).or_default().push((file, index));
                }
            }
            text.read_directives(file, &tokens.directives);
        }
        text.follow_includes(FileId(0));
        text
    }

    fn read_directives(&mut self, file: FileId, directives: &[Vec<Range<usize>>]) {
        let (mut open, mut closed) = (Vec::<Branch<'a>>::new(), Vec::new());
        for directive in directives {
            let tokens: Vec<_> = directive.iter().map(|it| (self.slice(file, it), it.start)).collect();
            let Some((&(name, at), rest)) = tokens.split_first() else { continue };
            let mut tested: Vec<_> = rest.iter().map(|it| it.0).filter(|it| is_word(it)).collect();
            if let ("define" | "undef", [(defined, start), rest @ ..]) = (name, rest) {
                let (mut parameters, mut body) = (None, rest);
                if rest.first() == Some(&("(", start + defined.len())) {
                    let end = rest.iter().position(|it| it.0 == ")").map_or(rest.len(), |it| it + 1);
                    parameters = Some(rest[..end].iter().map(|it| it.0).filter(|it| is_word(it)).collect());
                    body = &rest[end..];
                }
                let definition = Definition { place: (file, at), parameters, body: body.to_vec() };
                for (word, _) in definition.free_words().chain(body.iter().copied().find(|it| it.0 == "##")) {
                    self.macros_with.entry(word).or_default().push(defined);
                }
                self.macros.entry(defined).or_default().push(definition);
            }
            if (name == "endif" || name.starts_with("el"))
                && let Some(mut branch) = open.pop()
            {
                branch.range.end = at;
                tested.extend(&branch.tested);
                closed.push(branch);
            }
            if name.starts_with("if") || name.starts_with("el") {
                self.switches.extend(
                    tested.iter().filter(|it| it.starts_with(|first: char| first.is_ascii_uppercase())),
                );
                open.push(Branch { range: at..usize::MAX, tested });
            }
        }
        self.branches.push(closed.into_iter().chain(open).collect());
    }

    /// A file is known by its last name. If two share it, neither has a place in the order.
    fn follow_includes(&mut self, file: FileId) {
        let module = self.module;
        let last_name = |path: &'a str| path.trim_matches(['"', '<', '>']).rsplit(['/', '\\']).next();
        for directive in module.tokens.files.get(file.0 as usize).into_iter().flat_map(|it| &it.directives) {
            let [name, path] = &directive[..] else { continue };
            if self.slice(file, name) != "include" {
                continue;
            }
            let wanted = last_name(self.slice(file, path));
            let mut found = (1..module.files.len()).filter(|&it| last_name(&module.files[it].path) == wanted);
            if let (Some(index), None) = (found.next(), found.next())
                && self.included_at[index].is_none()
            {
                self.included_at[index] = Some((file, name.start));
                self.follow_includes(FileId(index as u32));
            }
        }
    }

    pub fn slice(&self, file: FileId, range: &Range<usize>) -> &'a str {
        self.module[file].text.get(range.clone()).and_then(|it| str::from_utf8(it).ok()).unwrap_or("?")
    }

    fn code(&self, file: FileId) -> &'a [Range<usize>] {
        self.module.tokens.files.get(file.0 as usize).map_or(&[], |it| &it.code)
    }

    /// Empty outside the file.
    pub fn token(&self, file: FileId, index: usize) -> &'a str {
        self.code(file).get(index).map_or("", |range| self.slice(file, range))
    }

    pub fn start(&self, file: FileId, index: usize) -> usize {
        self.code(file).get(index).map_or(usize::MAX, |range| range.start)
    }

    /// The first token of the code at or after a place.
    pub fn index_at(&self, (file, at): Place) -> usize {
        self.code(file).partition_point(|token| token.start < at)
    }

    /// The token of the code that starts exactly there.
    pub fn token_at(&self, place: Place) -> Option<usize> {
        Some(self.index_at(place)).filter(|&index| self.start(place.0, index) == place.1)
    }

    pub fn tokens(&self, span: &Span) -> impl Iterator<Item = &'a str> + Clone {
        let (file, Range { start, end }) = (span.file, span.range.clone());
        (self.index_at((file, start))..self.index_at((file, end))).map(move |index| self.token(file, index))
    }

    pub fn mentions(&self, word: &str) -> &[(FileId, usize)] {
        self.words.get(word).map_or(&[], Vec::as_slice)
    }

    /// Whether the word is anywhere in the code or in a macro.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains_key(word) || self.macros_with.contains_key(word)
    }

    pub fn definitions(&self, name: &str) -> &[Definition<'a>] {
        self.macros.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the command line defines it, or an `#if` expects that it may.
    pub fn is_from_outside(&self, name: &str) -> bool {
        self.switches.contains(name)
    }

    /// Of the user's, as opposed to a library's.
    pub fn is_macro(&self, name: &str) -> bool {
        self.macros.contains_key(name) || self.is_from_outside(name)
    }

    /// The words themselves, and all that their macros may expand to.
    pub fn expanded(&self, words: impl IntoIterator<Item = &'a str>) -> FxHashSet<&'a str> {
        flood(words, |word| self.definitions(word).iter().flat_map(|it| it.free_words().map(|it| it.0)))
    }

    /// The macros whose expansions may have this name.
    pub fn macros_yielding(&self, name: &str) -> FxHashSet<&'a str> {
        let with = |word: &str| self.macros_with.get(word).into_iter().flatten().copied();
        let pasting = with("##").filter(|it| self.definitions(it).iter().any(|it| it.may_paste(name)));
        flood(with(name).chain(pasting), with)
    }

    /// The place, then the `#include` lines that lead to it. `None` if they are not known.
    fn path_to(&self, place: Place) -> Option<Vec<Place>> {
        let path: Vec<_> =
            std::iter::successors(Some(place), |it| self.included_at[it.0.0 as usize]).collect();
        (path.last()?.0 == FileId(0)).then_some(path)
    }

    pub fn is_before(&self, first: Place, second: Place) -> bool {
        let order = |place| Some(self.path_to(place)?.iter().rev().map(|it| it.1).collect::<Vec<_>>());
        if first.0 == second.0 {
            return first.1 < second.1;
        }
        matches!((order(first), order(second)), (Some(first), Some(second)) if first < second)
    }

    fn branches_around(&self, place: Place) -> Option<Vec<(FileId, &Branch<'a>)>> {
        let around = |(file, at): Place| {
            let all = self.branches.get(file.0 as usize).into_iter().flatten();
            all.filter(move |branch| branch.range.contains(&at)).map(move |branch| (file, branch))
        };
        Some(self.path_to(place)?.into_iter().flat_map(around).collect())
    }

    pub fn is_conditional(&self, place: Place) -> bool {
        self.branches_around(place).is_none_or(|branches| !branches.is_empty())
    }

    /// Whether every build that reads `other` reads `place` too.
    pub fn is_read_with(&self, place: Place, other: Place) -> bool {
        let others = self.branches_around(other).unwrap_or_default();
        let is_shared = |it: &(FileId, &Branch<'_>)| others.iter().any(|other| std::ptr::eq(it.1, other.1));
        self.branches_around(place).is_some_and(|branches| branches.iter().all(is_shared))
    }

    /// The words that decide whether a place is read.
    pub fn tested_for(&self, place: Place) -> Option<Vec<&'a str>> {
        Some(self.branches_around(place)?.iter().flat_map(|it| it.1.tested.iter().copied()).collect())
    }

    /// The names of the directives inside a span.
    pub fn directives_in(&self, span: &Span) -> impl Iterator<Item = &'a str> {
        let all =
            self.module.tokens.files.get(span.file.0 as usize).into_iter().flat_map(|it| &it.directives);
        let inside = all.filter_map(|it| it.first()).filter(|name| span.range.contains(&name.start));
        inside.map(|name| self.slice(span.file, name))
    }

    /// The round brackets that are open at a token, innermost first.
    pub fn brackets_around(&self, file: FileId, index: usize) -> impl Iterator<Item = usize> {
        // A macro's argument that is longer than this is not expected.
        const FARTHEST: usize = 1000;
        let (mut depth, text, code) = (0, &self.module[file].text, self.code(file));
        (index.saturating_sub(FARTHEST)..index.min(code.len())).rev().filter(move |&index| {
            let first = text[code[index].start];
            depth += i32::from(first == b')') - i32::from(first == b'(');
            let is_open = depth < 0;
            depth = depth.max(0);
            is_open
        })
    }

    /// The tokens before those brackets.
    pub fn calls_around(&self, file: FileId, index: usize) -> impl Iterator<Item = &'a str> {
        self.brackets_around(file, index).map(move |open| self.token(file, open.wrapping_sub(1)))
    }
}
