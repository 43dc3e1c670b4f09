//! What a unit's own names have to do with vectors.
//!
//! Names are matched by spelling, whatever their scope. That can only find too much, which costs a rename.

use super::Vectors;
use crate::tokens::{Tokens, nesting};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

type Meanings<'a> = FxHashMap<&'a [u8], Vectors>;

#[derive(Default)]
pub struct Names<'a> {
    aliases: Meanings<'a>,
    /// Classes with a vector among their members.
    pub holders: Meanings<'a>,
    /// Classes that a vector converts to, and whose operators therefore apply to it.
    pub wrappers: Meanings<'a>,
    /// Variables, and functions by their result.
    pub values: Meanings<'a>,
    /// Type parameters of templates, and parameters of macros.
    pub parameters: FxHashSet<&'a [u8]>,
    pub classes: FxHashSet<&'a [u8]>,
}

pub fn meaning(meanings: &Meanings<'_>, name: &[u8]) -> Vectors {
    meanings.get(name).copied().unwrap_or_default()
}

/// A token, in its run.
pub type Site<'a> = (Tokens<'a>, usize);

/// What a declaration says about vectors.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Lesson {
    #[default]
    Nothing,
    Known,
    New,
}

fn add<'a>(meanings: &mut Meanings<'a>, name: &'a [u8], vectors: Vectors) -> Lesson {
    if vectors.is_empty() {
        return Lesson::Nothing;
    }
    let known = meanings.entry(name).or_default();
    let is_new = !vectors.without(*known).is_empty();
    *known |= vectors;
    if is_new { Lesson::New } else { Lesson::Known }
}

/// The identifiers of some runs.
fn words<'a>(runs: &[Tokens<'a>]) -> impl Iterator<Item = Site<'a>> + Clone {
    runs.iter().flat_map(|&tokens| tokens.identifiers().map(move |index| (tokens, index)))
}

/// Whether a word may start the declaration of a type or of a parameter.
pub fn is_keyword(word: &[u8]) -> bool {
    matches!(word, b"define" | b"typedef" | b"using" | b"typename" | b"struct" | b"class" | b"union")
}

/// The end of the statement or the list that `from` is in.
pub fn end_of_declaration(tokens: Tokens<'_>, from: usize) -> usize {
    // Keeps a file of one endless statement from taking quadratic time.
    const LONGEST: usize = 2000;
    let (mut depth, limit) = (0, tokens.len().min(from + LONGEST));
    let ends = |&index: &usize| {
        depth += nesting(tokens.word(index));
        let opens_body = depth == 1 && tokens.word(index) == b"{" && tokens.before(index) == b")";
        depth < 0 || opens_body || depth == 0 && tokens.word(index) == b";"
    };
    (from..limit).find(ends).unwrap_or(limit)
}

impl<'a> Names<'a> {
    pub fn of(runs: &[Tokens<'a>]) -> Self {
        let mut names = Self::default();
        names.learn_all(words(runs));
        names
    }

    pub fn learn_all(&mut self, sites: impl Iterator<Item = Site<'a>> + Clone) {
        // Each round follows one more step of a chain of aliases.
        while sites.clone().map(|site| self.learn(site)).max() == Some(Lesson::New) {}
    }

    /// Whether a token declares something that has to do with vectors, as far as is known.
    pub fn is_taught_by(&mut self, site: Site<'a>) -> bool {
        self.learn(site) != Lesson::Nothing
    }

    pub fn vector(&self, word: &[u8]) -> Vectors {
        Vectors::of_type(word) | meaning(&self.aliases, word)
    }

    pub fn within(&self, tokens: Tokens<'_>, range: Range<usize>) -> Vectors {
        range.fold(Vectors::default(), |found, index| found | self.vector(tokens.word(index)))
    }

    fn learn(&mut self, (tokens, index): Site<'a>) -> Lesson {
        match tokens.word(index) {
            b"define" if index == 0 => self.learn_macro(tokens),
            b"typedef" | b"using" => self.learn_alias(tokens, index),
            b"typename" | b"class" if matches!(tokens.before(index), b"<" | b",") => {
                if matches!(tokens.word(index + 2), b"," | b">" | b"=") {
                    self.parameters.insert(tokens.after(index));
                }
                Lesson::Nothing
            }
            b"struct" | b"class" | b"union" => self.learn_class(tokens, index),
            _ => self.learn_values(tokens, index),
        }
    }

    fn learn_macro(&mut self, tokens: Tokens<'a>) -> Lesson {
        if tokens.len() == 3 {
            let vectors = self.vector(tokens.word(2));
            return add(&mut self.aliases, tokens.word(1), vectors);
        }
        let list = tokens.touches_next(1).then(|| tokens.arguments(2)).flatten();
        self.parameters.extend(list.into_iter().flatten().map(|parameter| tokens.word(parameter.start)));
        Lesson::Nothing
    }

    fn learn_alias(&mut self, tokens: Tokens<'a>, keyword: usize) -> Lesson {
        let end = end_of_declaration(tokens, keyword);
        let is_last = |&index: &usize| tokens.is_identifier(index);
        let name = match tokens.word(keyword) {
            b"using" if tokens.word(keyword + 2) == b"=" => keyword + 1,
            b"using" => return Lesson::Nothing,
            _ => (keyword..end).rfind(is_last).unwrap_or(keyword),
        };
        let vectors = self.within(tokens, keyword..name) | self.within(tokens, name + 1..end);
        if (keyword..end).any(|index| tokens.word(index) == b"{") {
            self.classes.insert(tokens.word(name));
            return add(&mut self.holders, tokens.word(name), vectors);
        }
        // One typedef may declare several names.
        let others = (keyword..name)
            .filter(|&index| tokens.is_identifier(index) && matches!(tokens.after(index), b"," | b"["));
        let others = others.filter(|&index| !matches!(tokens.before(index), b"<" | b"("));
        others
            .chain([name])
            .map(|name| add(&mut self.aliases, tokens.word(name), vectors))
            .max()
            .unwrap_or_default()
    }

    fn learn_class(&mut self, tokens: Tokens<'a>, keyword: usize) -> Lesson {
        let mut name = keyword + 1;
        if tokens.after(name) == b"(" {
            name = tokens.closing(name + 1).unwrap_or(name) + 1;
        }
        let open = name + 1;
        let Some(close) = (tokens.word(open) == b"{").then(|| tokens.closing(open)).flatten() else {
            return Lesson::Nothing;
        };
        self.classes.insert(tokens.word(name));
        let (mut held, mut converted, mut depth) = (Vectors::default(), Vectors::default(), 0);
        for index in open + 1..close {
            let word = tokens.word(index);
            if depth == 0 && word == tokens.word(name) && tokens.after(index) == b"(" {
                converted |= self.within(tokens, index..tokens.closing(index + 1).unwrap_or(index));
            } else if depth == 0 && tokens.is_identifier(index + 1) && tokens.word(index + 2) != b"(" {
                held |= self.vector(word) | meaning(&self.holders, word);
            }
            depth += nesting(word);
        }
        add(&mut self.holders, tokens.word(name), held).max(add(
            &mut self.wrappers,
            tokens.word(name),
            converted,
        ))
    }

    fn learn_values(&mut self, tokens: Tokens<'a>, type_name: usize) -> Lesson {
        let vectors = self.vector(tokens.word(type_name));
        if vectors.is_empty() {
            return Lesson::Nothing;
        }
        let names = declarators(tokens, type_name).into_iter();
        names.map(|name| add(&mut self.values, tokens.word(name), vectors)).max().unwrap_or_default()
    }
}

/// The names that a declaration introduces after its type.
fn declarators(tokens: Tokens<'_>, type_name: usize) -> Vec<usize> {
    let is_decoration =
        |at| matches!(tokens.word(at), b"*" | b"&" | b"const" | b"__restrict__" | b"__restrict");
    let name_after =
        |at: usize| (at + 1..).find(|&at| !is_decoration(at)).filter(|&at| tokens.is_identifier(at));
    let Some(first) = name_after(type_name) else { return Vec::new() };
    let mut depth = 0;
    let commas = (first..end_of_declaration(tokens, first)).filter(|&index| {
        depth += nesting(tokens.word(index));
        depth == 0 && tokens.word(index) == b","
    });
    let others = commas.filter_map(name_after).filter(|&name| !tokens.is_identifier(name + 1));
    std::iter::once(first).chain(others).collect()
}
