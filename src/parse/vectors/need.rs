//! Finds the vector types whose HIP form a unit could tell from CUDA's.
//!
//! Names are matched by spelling, whatever their scope. That can only find too much, which costs a rename.

use super::{Vectors, is_whole_index, runs};
use crate::parse::tokens::{Lexed, Tokens, nesting};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// `texts` are a unit and everything that it includes.
pub fn needed_plain(texts: &[Vec<u8>]) -> Vectors {
    let files: Vec<_> = texts.iter().map(|text| Lexed::new(text)).collect();
    let runs: Vec<_> = files.iter().flat_map(runs).collect();
    let mut names = Names::default();
    // Each round follows one more step of a chain of aliases.
    while runs.iter().fold(false, |grew, &tokens| names.learn(tokens) | grew) {}
    let mut needed = Vectors::WIDE;
    for &tokens in &runs {
        (0..tokens.len()).for_each(|index| needed |= names.needed_at(tokens, index));
    }
    if runs.iter().any(|&tokens| (0..tokens.len()).any(|index| is_whole_index(tokens, index))) {
        needed |= Vectors::spelled(b"uint3");
    }
    needed.without(names.redefined)
}

type Meanings<'a> = FxHashMap<&'a [u8], Vectors>;

/// What the unit's own names have to do with vectors.
#[derive(Default)]
struct Names<'a> {
    aliases: Meanings<'a>,
    /// Classes with a vector among their members.
    holders: Meanings<'a>,
    /// Classes that a vector converts to, and whose operators therefore apply to it.
    wrappers: Meanings<'a>,
    /// Variables, and functions by their result.
    values: Meanings<'a>,
    /// Type parameters of templates, and parameters of macros.
    parameters: FxHashSet<&'a [u8]>,
    /// A program that never sees CUDA's headers may have a `float3` of its own.
    redefined: Vectors,
}

fn meaning(meanings: &Meanings<'_>, name: &[u8]) -> Vectors {
    meanings.get(name).copied().unwrap_or_default()
}

fn add<'a>(meanings: &mut Meanings<'a>, name: &'a [u8], vectors: Vectors) -> bool {
    let is_new = !vectors.without(meaning(meanings, name)).is_empty();
    if is_new {
        *meanings.entry(name).or_default() |= vectors;
    }
    is_new
}

/// The end of the statement or the list that `from` is in.
fn end_of_declaration(tokens: Tokens<'_>, from: usize) -> usize {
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
    fn vector(&self, word: &[u8]) -> Vectors {
        Vectors::of_type(word) | meaning(&self.aliases, word)
    }

    fn within(&self, tokens: Tokens<'_>, range: Range<usize>) -> Vectors {
        range.fold(Vectors::default(), |found, index| found | self.vector(tokens.word(index)))
    }

    /// Whether anything new was learnt.
    fn learn(&mut self, tokens: Tokens<'a>) -> bool {
        let mut grew = false;
        if tokens.word(0) == b"define" && tokens.len() == 3 {
            let vectors = self.vector(tokens.word(2));
            grew |= add(&mut self.aliases, tokens.word(1), vectors);
        } else if let (b"define", true, Some(list)) =
            (tokens.word(0), tokens.touches_next(1), tokens.arguments(2))
        {
            self.parameters.extend(list.into_iter().map(|parameter| tokens.word(parameter.start)));
        }
        for index in (0..tokens.len()).filter(|&index| tokens.is_identifier(index)) {
            grew |= match tokens.word(index) {
                b"typedef" | b"using" => self.learn_alias(tokens, index),
                b"typename" | b"class" if matches!(tokens.before(index), b"<" | b",") => {
                    if matches!(tokens.word(index + 2), b"," | b">" | b"=") {
                        self.parameters.insert(tokens.after(index));
                    }
                    false
                }
                b"struct" | b"class" | b"union" => self.learn_class(tokens, index),
                _ => self.learn_values(tokens, index),
            };
        }
        grew
    }

    fn learn_alias(&mut self, tokens: Tokens<'a>, keyword: usize) -> bool {
        let end = end_of_declaration(tokens, keyword);
        let is_last = |&index: &usize| tokens.is_identifier(index);
        let name = match tokens.word(keyword) {
            b"using" if tokens.word(keyword + 2) == b"=" => keyword + 1,
            b"using" => return false,
            _ => (keyword..end).rfind(is_last).unwrap_or(keyword),
        };
        let vectors = self.within(tokens, keyword..name) | self.within(tokens, name + 1..end);
        if (keyword..end).any(|index| tokens.word(index) == b"{") {
            self.redefined |= Vectors::spelled(tokens.word(name));
            return add(&mut self.holders, tokens.word(name), vectors);
        }
        add(&mut self.aliases, tokens.word(name), vectors)
    }

    fn learn_class(&mut self, tokens: Tokens<'a>, keyword: usize) -> bool {
        let mut name = keyword + 1;
        if tokens.after(name) == b"(" {
            name = tokens.closing(name + 1).unwrap_or(name) + 1;
        }
        let open = name + 1;
        let Some(close) = (tokens.word(open) == b"{").then(|| tokens.closing(open)).flatten() else {
            return false;
        };
        self.redefined |= Vectors::spelled(tokens.word(name));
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
        add(&mut self.holders, tokens.word(name), held)
            | add(&mut self.wrappers, tokens.word(name), converted)
    }

    fn learn_values(&mut self, tokens: Tokens<'a>, type_name: usize) -> bool {
        let vectors = self.vector(tokens.word(type_name));
        let mut grew = false;
        if !vectors.is_empty() {
            for name in declarators(tokens, type_name) {
                grew |= add(&mut self.values, tokens.word(name), vectors);
            }
        }
        grew
    }

    fn needed_at(&self, tokens: Tokens<'_>, index: usize) -> Vectors {
        let word = tokens.word(index);
        match (tokens.before(index), word) {
            (_, b"operator") => self.operands(tokens, index),
            (_, b"{") => self.initialised(tokens, index),
            // HIP's elements are members of a union, which can be neither bound nor read as constants.
            (b"auto" | b"&", b"[") if tokens.is_identifier(index + 1) && tokens.word(index + 2) == b"," => {
                let bound = index..end_of_declaration(tokens, index);
                bound.fold(Vectors::default(), |found, at| found | meaning(&self.values, tokens.word(at)))
            }
            (b"constexpr" | b"struct" | b"public", _) => self.vector(word),
            (b":", _) if tokens.word(index.wrapping_sub(3)) == b"struct" => self.vector(word),
            _ => Vectors::default(),
        }
    }

    /// The vectors that an operator may apply to, if HIP has one of the same symbol.
    fn operands(&self, tokens: Tokens<'_>, keyword: usize) -> Vectors {
        let open = (keyword + 2..keyword + 5).find(|&index| tokens.word(index) == b"(");
        let Some((open, parameters)) = open.and_then(|open| Some((open, tokens.arguments(open)?))) else {
            return Vectors::default();
        };
        let symbol: Vec<u8> = (keyword + 1..open).flat_map(|index| tokens.word(index)).copied().collect();
        let is_shared = matches!(symbol[..], [b'=' | b'!', b'='] | [b'<', b'<', ..] | [b'>', b'>', ..])
            || b"+-*/%^|&~".contains(&symbol[0]) && symbol != b"->"
            || self.parameters.contains(tokens.after(keyword)) && tokens.word(0) == b"define";
        let is_stream = parameters[0].clone().any(|index| tokens.word(index).ends_with(b"stream"));
        if !is_shared || is_stream {
            return Vectors::default();
        }
        let types = parameters.iter().map(|parameter| outer_type(tokens, parameter.clone()));
        let types: Vec<_> = types.collect();
        let is_generic = |name: &&[u8]| self.parameters.contains(name);
        let is_scalar = |name: &&[u8]| matches!(*name, b"float" | b"double" | b"int" | b"unsigned");
        // With one operand it is nearly always a member, whose left operand is no vector.
        let is_free =
            types.len() == 2 || matches!(symbol[..], [b'-' | b'~']) && !is_in_class(tokens, keyword);
        if is_free && types.iter().any(is_generic) && types.iter().all(|it| is_generic(it) || is_scalar(it)) {
            return Vectors::ALL;
        }
        let converted = types.iter().filter(|_| is_free).map(|name| meaning(&self.wrappers, name));
        converted.fold(self.within(tokens, open..parameters[parameters.len() - 1].end), |a, b| a | b)
    }

    /// The vectors that the list at `open` may fill otherwise than with one value for each element.
    fn initialised(&self, tokens: Tokens<'_>, open: usize) -> Vectors {
        let mut name = open.wrapping_sub(if tokens.before(open) == b"=" { 2 } else { 1 });
        let mut is_array = false;
        while let Some(bracket) = (tokens.word(name) == b"]").then(|| tokens.opening(name)).flatten() {
            (name, is_array) = (bracket.wrapping_sub(1), true);
        }
        if !tokens.is_identifier(name) || tokens.after(open) == b"}" {
            return Vectors::default();
        }
        let type_name = if tokens.is_identifier(name.wrapping_sub(1)) { name - 1 } else { name };
        let is_definition = |at| matches!(tokens.before(at), b"struct" | b"class" | b"union" | b"->");
        if is_definition(name) {
            return Vectors::default();
        }
        let mut vectors = self.vector(tokens.word(name)) | self.vector(tokens.word(type_name));
        let is_declared = type_name != name && !matches!(tokens.word(type_name), b"return" | b"else");
        if tokens.word(name) == b"return" {
            vectors = meaning(&self.values, enclosing_function(tokens, name));
        } else if !is_declared {
            vectors |= meaning(&self.values, tokens.word(name));
        }
        let held = meaning(&self.holders, tokens.word(name)) | meaning(&self.holders, tokens.word(type_name));
        // `T{1}` sets the first element in CUDA, and every element in HIP.
        let is_generic = [name, type_name].iter().any(|&at| self.parameters.contains(tokens.word(at)));
        if is_generic && tokens.word(open + 2) == b"}" && !is_zero(tokens.after(open)) {
            return Vectors::ALL;
        }
        if (vectors | held).is_empty() {
            return Vectors::default();
        }
        let lists = if is_array && is_declared { elements(tokens, open) } else { vec![open] };
        let is_whole = |list| tokens.word(list).starts_with(b"make_");
        lists.into_iter().filter(|&list| !is_whole(list)).fold(Vectors::default(), |found, list| {
            let values = if tokens.word(list) == b"{" { elements(tokens, list) } else { Vec::new() };
            let is_designated = values.iter().any(|&value| tokens.word(value) == b".");
            found | held | vectors.without(Vectors::of_length(if is_designated { 0 } else { values.len() }))
        })
    }
}

fn is_zero(word: &[u8]) -> bool {
    word.iter().all(|byte| b"0.fFuUlL".contains(byte)) && matches!(word.first(), Some(b'0' | b'.'))
}

/// The first token of each element of the list at `open`.
fn elements(tokens: Tokens<'_>, open: usize) -> Vec<usize> {
    let mut depth = 0;
    let starts = |&index: &usize| {
        let is_start = depth == 0 && (index == open + 1 || tokens.before(index) == b",");
        depth += nesting(tokens.word(index));
        is_start
    };
    (open + 1..tokens.closing(open).unwrap_or(open)).filter(starts).collect()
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

/// The name of a parameter's type, without its qualifiers and template arguments.
fn outer_type(tokens: Tokens<'_>, mut parameter: Range<usize>) -> &[u8] {
    let is_name = |&index: &usize| !matches!(tokens.word(index), b"const" | b"volatile" | b"typename");
    parameter.find(is_name).map_or(&[], |index| tokens.word(index))
}

/// The `{` of each block around a token, innermost first.
fn enclosing_braces(tokens: Tokens<'_>, index: usize) -> impl Iterator<Item = usize> {
    const FARTHEST: usize = 5000;
    let mut depth = 0;
    (index.saturating_sub(FARTHEST)..index).rev().filter(move |&at| {
        depth += i32::from(tokens.word(at) == b"}") - i32::from(tokens.word(at) == b"{");
        let is_enclosing = depth < 0;
        depth = depth.max(0);
        is_enclosing
    })
}

fn is_in_class(tokens: Tokens<'_>, index: usize) -> bool {
    let is_namespace = |open: usize| (1..=2).any(|back| tokens.word(open.wrapping_sub(back)) == b"namespace");
    tokens.before(index) == b"::"
        || enclosing_braces(tokens, index).next().is_some_and(|open| !is_namespace(open))
}

fn enclosing_function(tokens: Tokens<'_>, index: usize) -> &[u8] {
    let name = |open: usize| {
        let close = open.checked_sub(if tokens.before(open) == b"const" { 2 } else { 1 })?;
        let parenthesis = (tokens.word(close) == b")").then(|| tokens.opening(close))??;
        Some(tokens.before(parenthesis))
            .filter(|name| !matches!(*name, b"if" | b"for" | b"while" | b"switch"))
    };
    enclosing_braces(tokens, index).find_map(name).unwrap_or_default()
}
