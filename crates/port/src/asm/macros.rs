//! As much of the preprocessor as asm statements need: the expansion of the user's macros.

use super::branches::{Branches, Taken};
use super::layout::indent_of_last_line;
use super::pieces::{Piece, Source, spell, word_at};
use super::refusal::Refusal;
use crate::lexer::{Lexer, TokenKind};
use crate::tokens::Lexed;
use std::cell::Cell;
use std::collections::{HashMap, VecDeque};

/// Limits on what one use of a macro may grow to.
const MOST_PIECES: usize = 1 << 20;
const DEEPEST: usize = 64;
/// The same for all the uses in a file.
const MOST_PIECES_IN_FILE: usize = 1 << 22;

#[derive(Clone)]
pub struct Macro {
    pub name: String,
    /// `None` for a macro without brackets.
    pub parameters: Option<Vec<String>>,
    is_variadic: bool,
    pub body: Vec<Piece>,
    /// `None` for a macro from another file.
    pub offset: Option<usize>,
    pub taken: Taken,
    /// Whether it stands under `#ifndef` of its own name, so that the command line may replace it.
    is_default: bool,
}

impl Macro {
    pub fn has_parameter(&self, word: &str) -> bool {
        self.parameters.iter().flatten().any(|parameter| parameter == word)
    }

    pub fn quotes_or_pastes(&self) -> bool {
        self.body.iter().any(|piece| piece.word.starts_with('#'))
    }
}

/// A `#define` or `#undef`.
struct Change {
    offset: Option<usize>,
    /// An index into the list.
    definition: Option<usize>,
}

pub struct Macros<'a> {
    pub list: Vec<Macro>,
    history: HashMap<String, Vec<Change>>,
    branches: &'a Branches,
    produced: Cell<usize>,
}

impl<'a> Macros<'a> {
    pub fn of(lexed: &Lexed<'_>, source: &Source<'_>, branches: &'a Branches, included: &[Macro]) -> Self {
        let mut macros =
            Self { list: included.to_vec(), history: HashMap::new(), branches, produced: Cell::new(0) };
        for (index, definition) in included.iter().enumerate() {
            let change = Change { offset: None, definition: Some(index) };
            macros.history.entry(definition.name.clone()).or_default().push(change);
        }
        for directive in &lexed.directives {
            let tokens = lexed.tokens_of(directive);
            if !matches!(tokens.word(0), b"define" | b"undef") || !tokens.is_identifier(1) {
                continue;
            }
            let text = |index| String::from_utf8_lossy(tokens.word(index)).into_owned();
            let (name, offset) = (text(1), tokens.range(1).start);
            let is_definition = tokens.word(0) == b"define";
            let change =
                Change { offset: Some(offset), definition: is_definition.then_some(macros.list.len()) };
            macros.history.entry(name.clone()).or_default().push(change);
            let close =
                (tokens.word(2) == b"(" && tokens.touches_next(1)).then(|| tokens.closing(2)).flatten();
            let parameter = |index| match tokens.word(index) {
                b"..." if !tokens.is_identifier(index - 1) => Some("__VA_ARGS__".to_owned()),
                _ => tokens.is_identifier(index).then(|| text(index)),
            };
            let branch = branches.at(offset);
            let test = branch.path.last().map(|&index| lexed.tokens_of(&lexed.directives[index]));
            macros.list.extend(is_definition.then(|| Macro {
                name,
                parameters: close.map(|close| (3..close).filter_map(parameter).collect()),
                is_variadic: close.is_some_and(|close| tokens.before(close) == b"..."),
                body: dedented(
                    source.pieces(tokens, close.map_or(2, |close| close + 1)..tokens.len()),
                    source.text,
                ),
                offset: Some(offset),
                is_default:
                    test.is_some_and(|test| (1..test.len()).any(|index| test.word(index) == tokens.word(1))),
                taken: branch.taken,
            }));
        }
        macros
    }

    /// The definitions that may be in force at an offset, or anywhere if none is given.
    pub fn definitions(&self, name: &str, at: Option<usize>) -> Vec<usize> {
        let history = self.history.get(name).map_or(&[][..], Vec::as_slice);
        let mut found = Vec::new();
        for change in history.iter().rev().filter(|change| at.is_none() || change.offset < at) {
            found.extend(change.definition);
            if self.always_precedes(change.offset, at) {
                break;
            }
        }
        found
    }

    /// Whether every build that reads `later` has read `earlier`.
    fn always_precedes(&self, earlier: Option<usize>, later: Option<usize>) -> bool {
        let path = |offset| &self.branches.at(offset).path;
        earlier.zip(later).is_some_and(|(earlier, later)| path(later).starts_with(path(earlier)))
    }

    /// The macros that may be in force at the end of the file, for the files that include it.
    pub fn exported(&self) -> Vec<Macro> {
        let is_lasting =
            |index: &usize| self.definitions(&self.list[*index].name, Some(usize::MAX)).contains(index);
        (0..self.list.len())
            .filter(is_lasting)
            .map(|index| Macro { offset: None, ..self.list[index].clone() })
            .collect()
    }
}

/// Expands macros as they are defined at one place.
pub struct Expander<'a> {
    macros: &'a Macros<'a>,
    at: Option<usize>,
    /// The macro in whose body the text stands.
    within: Option<&'a Macro>,
    /// Which definition to take of a macro that has several.
    choice: usize,
    is_for_device: bool,
    /// The macro met so far that has the most definitions, and how many.
    pub most_ambiguous: Cell<(usize, &'a str)>,
    produced: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Expander<'a> {
    /// For the inside of an asm statement, which only the device compiles.
    pub fn for_asm(
        macros: &'a Macros<'a>,
        at: Option<usize>,
        within: Option<&'a Macro>,
        choice: usize,
    ) -> Self {
        let (most_ambiguous, produced, depth) = (Cell::new((1, "")), Cell::new(0), Cell::new(0));
        Self { macros, at, within, choice, is_for_device: true, most_ambiguous, produced, depth }
    }

    pub fn for_code(macros: &'a Macros<'a>, at: usize) -> Self {
        Self { is_for_device: false, ..Self::for_asm(macros, Some(at), None, 0) }
    }

    /// The macro that `name` invokes when `next` follows it.
    pub fn invoked(&self, name: &Piece, next: &str) -> Option<&'a Macro> {
        let index = *self.candidates(name).first()?;
        Some(&self.macros.list[index]).filter(|definition| definition.parameters.is_none() || next == "(")
    }

    fn candidates(&self, name: &Piece) -> Vec<usize> {
        let mut candidates = self.macros.definitions(&name.word, self.at);
        candidates.retain(|index| !name.hidden.contains(index));
        let is_live = |index: &usize| self.macros.list[*index].taken != Taken::Never;
        if self.is_for_device && candidates.iter().any(is_live) {
            candidates.retain(is_live);
        }
        candidates
    }

    /// Replaces the invocation at the front of `rest` by its macro's body. Returns whether there was one.
    pub fn step(&self, rest: &mut VecDeque<Piece>) -> Result<bool, Refusal> {
        let Some(name) = rest.front().filter(|name| name.is_identifier()).cloned() else { return Ok(false) };
        self.reject_parameter(&name)?;
        let candidates = self.candidates(&name);
        let Some(&index) = candidates.get(self.choice).or(candidates.last()) else { return Ok(false) };
        let definition = &self.macros.list[index];
        if definition.parameters.is_some() && rest.get(1).is_none_or(|next| next.word != "(") {
            return Ok(false);
        }
        if definition.is_default && !self.macros.always_precedes(definition.offset, self.at) {
            return Err(Refusal::hidden(format!(
                "this asm depends on `{}`, which the command line may define",
                name.word
            )));
        }
        self.most_ambiguous.set(self.most_ambiguous.get().max((candidates.len(), &definition.name)));
        rest.pop_front();
        let arguments =
            if definition.parameters.is_some() { take_arguments(rest, definition)? } else { Vec::new() };
        let mut body = self.substitute(definition, &arguments, &[&name.hidden[..], &[index]].concat())?;
        self.produced.set(self.produced.get() + body.len() + 1);
        self.macros.produced.set(self.macros.produced.get() + body.len() + 1);
        if self.produced.get() > MOST_PIECES
            || self.macros.produced.get() > MOST_PIECES_IN_FILE
            || name.hidden.len() > DEEPEST
        {
            return Err(too_large(&name));
        }
        if let Some(first) = body.first_mut() {
            first.gap = name.gap;
        }
        body.into_iter().rev().for_each(|piece| rest.push_front(piece));
        Ok(true)
    }

    /// Whether a word in an operand may stand for any expression, operators and side effects included.
    pub fn may_hide_anything(&self, piece: &Piece) -> bool {
        let is_compound =
            |index: usize| !matches!(&self.macros.list[index].body[..], [only] if !only.is_identifier());
        self.within.is_some_and(|definition| definition.has_parameter(&piece.word))
            || self.candidates(piece).into_iter().any(is_compound)
    }

    fn reject_parameter(&self, piece: &Piece) -> Result<(), Refusal> {
        match self.within {
            Some(definition) if piece.word.starts_with('#') || definition.has_parameter(&piece.word) => {
                Err(Refusal::hidden(format!(
                    "the text of this asm depends on the arguments of `{}`",
                    definition.name
                )))
            }
            _ => Ok(()),
        }
    }

    /// The operand of `#` or `##`. What an outer macro was given is expanded here, as it would have been there.
    fn prescanned(&self, argument: &[Piece]) -> Result<Vec<Piece>, Refusal> {
        let (mut rest, mut done) = (VecDeque::from(argument.to_vec()), Vec::new());
        self.depth.set(self.depth.get() + 1);
        while let Some(first) = rest.front() {
            self.reject_parameter(first)?;
            if self.depth.get() > DEEPEST {
                return Err(too_large(first));
            }
            let (before, was_argument) = (rest.len(), first.was_argument);
            let behind = rest.iter().rev().take_while(|piece| !piece.was_argument).count();
            if was_argument && self.step(&mut rest)? {
                let fresh = rest.len().saturating_sub(behind.min(before));
                rest.iter_mut().take(fresh).for_each(|piece| piece.was_argument = true);
            } else {
                done.extend(rest.pop_front());
            }
        }
        self.depth.set(self.depth.get() - 1);
        Ok(done)
    }

    fn substitute(
        &self,
        definition: &Macro,
        arguments: &[Vec<Piece>],
        hidden: &[usize],
    ) -> Result<Vec<Piece>, Refusal> {
        let argument_for = |word: &str| {
            let position = definition.parameters.iter().flatten().position(|parameter| parameter == word)?;
            Some(arguments.get(position).map_or(&[][..], Vec::as_slice))
        };
        let (body, mut result) = (&definition.body, Vec::<Piece>::new());
        let mut left_is_empty = true;
        for (index, piece) in body.iter().enumerate().filter(|(_, piece)| !piece.word.starts_with('#')) {
            let (before, after) = (word_at(body, index.wrapping_sub(1)), word_at(body, index + 1));
            let own = Piece { hidden: hidden.to_vec(), ..piece.clone() };
            let is_after_comma = before == "##" && result.last().is_some_and(|left| left.word == ",");
            let mut pieces = match argument_for(&piece.word) {
                None => vec![own.clone()],
                Some(argument) if before == "#" => {
                    let text = spell(&self.prescanned(argument)?, |piece| &piece.word);
                    vec![respelled(&own, format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))]
                }
                Some(argument) if (before == "##" || after == "##") && !is_after_comma => {
                    self.prescanned(argument)?
                }
                Some(argument) => {
                    argument.iter().map(|piece| Piece { was_argument: true, ..piece.clone() }).collect()
                }
            };
            let is_empty = pieces.is_empty();
            match (pieces.first_mut(), result.last_mut()) {
                // `, ##__VA_ARGS__` drops the comma when there are no arguments.
                (None, Some(_)) if is_after_comma => drop(result.pop()),
                (Some(right), Some(left)) if before == "##" && !left_is_empty && !is_after_comma => {
                    *left = Piece {
                        gap: left.gap.clone(),
                        ..respelled(&own, format!("{}{}", left.word, right.word))
                    };
                    pieces.remove(0);
                }
                (Some(first), _) => first.gap.clone_from(&body[index - usize::from(before == "#")].gap),
                (None, _) => {}
            }
            left_is_empty = is_empty && (left_is_empty || before != "##");
            result.append(&mut pieces);
        }
        Ok(result)
    }
}

/// A body without the indentation that sets it off from its `#define`.
fn dedented(mut body: Vec<Piece>, text: &[u8]) -> Vec<Piece> {
    let indent =
        body.first().map(|first| indent_of_last_line(&text[..first.range.start])).unwrap_or_default();
    body.iter_mut().for_each(|piece| piece.gap = piece.gap.replace(&format!("\n{indent}"), "\n"));
    body
}

fn too_large(name: &Piece) -> Refusal {
    Refusal::hidden(format!("the expansion of `{}` is too large to follow", name.word))
}

fn respelled(model: &Piece, word: String) -> Piece {
    let kind = Lexer::new(word.as_bytes()).next().map_or(TokenKind::Punctuation, |token| token.kind);
    Piece { kind, starts_asm: false, ported: word.clone(), word, ..model.clone() }
}

fn take_arguments(rest: &mut VecDeque<Piece>, definition: &Macro) -> Result<Vec<Vec<Piece>>, Refusal> {
    let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
    let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
    rest.pop_front();
    while let Some(piece) = rest.pop_front() {
        match piece.word.as_str() {
            ")" if depth == 0 => {
                arguments.push(current);
                if arguments.len() == wanted.max(1) || definition.is_variadic && arguments.len() + 1 == wanted
                {
                    return Ok(arguments);
                }
                break;
            }
            "," if depth == 0 && !(definition.is_variadic && arguments.len() + 1 == wanted) => {
                arguments.push(std::mem::take(&mut current));
            }
            word => {
                depth += i32::from(word == "(") - i32::from(word == ")");
                current.push(piece);
            }
        }
    }
    Err(Refusal::hidden(format!("the arguments of `{}` do not match its parameters", definition.name)))
}
