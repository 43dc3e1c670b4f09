//! Finds the vector types whose HIP form a unit could tell from CUDA's.

use super::names::{Names, Site, end_of_declaration, is_keyword, meaning};
use super::{Vectors, is_index, is_whole_index, runs};
use crate::tokens::{Lexed, Tokens, nesting};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The few places in a file that can matter to a unit, so that a header is not read whole for each of its units.
#[derive(Default)]
struct Outline<'a> {
    parameters: FxHashSet<&'a [u8]>,
    classes: FxHashSet<&'a [u8]>,
    declarations: Vec<Site<'a>>,
    uses: Vec<Site<'a>>,
    has_whole_index: bool,
    redefined: Vectors,
}

impl<'a> Outline<'a> {
    /// Of what the file declares. `all` has what every file does, so it finds too much, whichever files a unit has.
    fn declared(sites: Vec<Site<'a>>, all: &mut Names<'a>) -> Self {
        let of_all = std::mem::take(&mut all.parameters);
        let declarations = sites.into_iter().filter(|&site| all.is_taught_by(site)).collect();
        let (parameters, classes) =
            (std::mem::replace(&mut all.parameters, of_all), std::mem::take(&mut all.classes));
        Self { parameters, classes, declarations, ..Self::default() }
    }

    /// `all` knows no class.
    fn add_uses(&mut self, file: &'a Lexed<'_>, all: &Names<'a>) {
        for tokens in runs(file) {
            // Any other punctuation needs nothing.
            for index in tokens.starting_with(0..tokens.len(), |byte| {
                !byte.is_ascii_punctuation() || b"_{[$".contains(&byte)
            }) {
                if tokens.word(index) == b"operator" || !all.needed_for(tokens, index).is_empty() {
                    self.uses.push((tokens, index));
                }
            }
        }
        self.has_whole_index = file.candidates(is_index).any(|(tokens, index)| is_whole_index(tokens, index));
        self.redefined = redefined(file);
    }
}

/// For each unit, which is a list of the indices of its files in `texts`.
pub fn needed_plain(texts: &[Vec<u8>], units: &[Vec<usize>]) -> Vec<Vectors> {
    let files: Vec<_> = texts.par_iter().map(|text| Lexed::new(text)).collect();
    let sites = |is_wanted: &(dyn Fn(&[u8]) -> bool + Sync)| -> Vec<Vec<_>> {
        let of_file = |file| {
            let candidates = Lexed::candidates(file, is_wanted);
            candidates.filter(|&(tokens, index)| is_wanted(tokens.word(index))).collect()
        };
        files.par_iter().map(of_file).collect()
    };
    // The types come first, since only a type's name can declare a variable.
    let mut all = Names::default();
    all.learn_all(sites(&is_keyword).into_iter().flatten());
    all.classes.clear();
    let declarations = sites(&|word| is_keyword(word) || !all.vector(word).is_empty());
    let mut outlines: Vec<_> =
        declarations.into_iter().map(|sites| Outline::declared(sites, &mut all)).collect();
    outlines.par_iter_mut().zip(&files).for_each(|(outline, file)| outline.add_uses(file, &all));
    units.par_iter().map(|unit| needed_by(unit.iter().map(|&file| &outlines[file]))).collect()
}

fn needed_by<'a>(files: impl Iterator<Item = &'a Outline<'a>> + Clone) -> Vectors {
    let mut names = Names::default();
    if files.clone().any(|file| !file.uses.is_empty()) {
        for file in files.clone() {
            names.parameters.extend(&file.parameters);
            names.classes.extend(&file.classes);
        }
        names.learn_all(files.clone().flat_map(|file| file.declarations.iter().copied()));
    }
    let mut needed = Vectors::WIDE;
    for &(tokens, index) in files.clone().flat_map(|file| &file.uses) {
        if needed != Vectors::ALL {
            needed |= names.needed_for(tokens, index);
        }
    }
    if files.clone().any(|file| file.has_whole_index) {
        needed |= Vectors::spelled(b"uint3");
    }
    files.fold(needed, |needed, file| needed.without(file.redefined))
}

/// A program that never sees CUDA's headers may have a global `float3` of its own.
fn redefined(file: &Lexed<'_>) -> Vectors {
    let code = file.code();
    let is_defined = |&name: &usize| {
        let is_typedef = code.before(name) == b"}" && code.after(name) == b";";
        (is_typedef || code.before(name) == b"struct" && code.after(name) == b"{")
            && !file.is_conditional(name)
            && enclosing_braces(code, name).next().is_none()
    };
    file.find(|word| !Vectors::spelled(word).is_empty())
        .filter(is_defined)
        .fold(Vectors::default(), |all, name| all | Vectors::spelled(code.word(name)))
}

impl Names<'_> {
    fn needed_for(&self, tokens: Tokens<'_>, index: usize) -> Vectors {
        if self.may_broadcast(tokens, index) { Vectors::ALL } else { self.needed_at(tokens, index) }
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
            (b"constexpr" | b"public", _) => self.vector(word),
            (b"struct", _) if tokens.after(index) != b"{" => self.vector(word),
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
        let types: Vec<_> =
            parameters.iter().filter_map(|parameter| outer_type(tokens, parameter.clone())).collect();
        let is_generic = |&name: &usize| self.parameters.contains(tokens.word(name));
        let is_class = |name: &usize| {
            !is_generic(name)
                && (self.classes.contains(tokens.word(*name)) || matches!(tokens.after(*name), b"<" | b"::"))
        };
        // With one operand it is nearly always a member, whose left operand is no vector.
        let is_free =
            types.len() == 2 || matches!(symbol[..], [b'-' | b'~']) && !is_in_class(tokens, keyword);
        if is_free && types.iter().any(is_generic) && !types.iter().any(is_class) {
            return Vectors::ALL;
        }
        let converted =
            types.iter().filter(|_| is_free).map(|&name| meaning(&self.wrappers, tokens.word(name)));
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

/// The first token of each element of the list at `open`.
pub fn elements(tokens: Tokens<'_>, open: usize) -> Vec<usize> {
    let mut depth = 0;
    let starts = |&index: &usize| {
        let is_start = depth == 0 && (index == open + 1 || tokens.before(index) == b",");
        depth += nesting(tokens.word(index));
        is_start
    };
    (open + 1..tokens.closing(open).unwrap_or(open)).filter(starts).collect()
}

/// The name of a parameter's type, without its qualifiers and template arguments.
fn outer_type(tokens: Tokens<'_>, mut parameter: Range<usize>) -> Option<usize> {
    let is_name = |&index: &usize| !matches!(tokens.word(index), b"const" | b"volatile" | b"typename");
    parameter.find(is_name)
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
