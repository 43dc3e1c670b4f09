//! The table of the user's macros, with the definitions of every branch and of the command line.

use super::{Directive, Place, Text, is_word, words_in};
use crate::flood;
use rustc_hash::FxHashSet;
use std::ops::Range;
use waveport_ir::{FileId, Span};

/// A `#define`, or an `#undef`.
pub struct Definition<'a> {
    pub is_undef: bool,
    /// All that follows the name, the parameters included.
    pub span: Span,
    /// `None` for a macro without brackets.
    pub parameters: Option<Vec<&'a str>>,
    pub body: Vec<&'a str>,
    /// Where each token of the body starts.
    starts: Vec<usize>,
}

impl<'a> Definition<'a> {
    pub fn place(&self) -> Place {
        (self.span.file, self.span.range.start)
    }

    /// The tokens of the body, each with its place.
    pub fn placed_body(&self) -> impl Iterator<Item = (&'a str, Place)> {
        self.body.iter().zip(&self.starts).map(|(&token, &start)| (token, (self.span.file, start)))
    }

    pub fn has_parameter(&self, word: &str) -> bool {
        self.parameters.iter().flatten().any(|&parameter| parameter == word)
    }

    /// The words of the body that are not parameters.
    pub fn free_words(&self) -> impl Iterator<Item = &'a str> {
        self.body.iter().copied().filter(|word| is_word(word) && !self.has_parameter(word))
    }

    /// Whether `##` could make this name.
    fn may_paste(&self, name: &str) -> bool {
        let fits = |piece: &str| name.contains(piece) || self.has_parameter(piece);
        self.body.windows(3).any(|run| run[1] == "##" && fits(run[0]) && fits(run[2]))
    }
}

/// Splits what follows `-D`.
pub fn name_and_value(define: &str) -> (&str, &str) {
    let (head, value) = define.split_once('=').unwrap_or((define, "1"));
    (head.split('(').next().unwrap_or(head), value)
}

impl<'a> Text<'a> {
    /// Enters a directive in the table if it is a `#define` or an `#undef`. `ranges` are those of its operands.
    pub(super) fn add_definition(
        &mut self,
        file: FileId,
        directive: &Directive<'a>,
        ranges: &[Range<usize>],
    ) {
        let ("define" | "undef", [name, rest @ ..]) = (directive.name, &directive.operands[..]) else {
            return;
        };
        let has_brackets = rest.first() == Some(&"(") && ranges[1].start == ranges[0].end;
        let close = rest.iter().position(|&token| token == ")").map_or(rest.len(), |index| index + 1);
        let (brackets, body) = rest.split_at(if has_brackets { close } else { 0 });
        let definition = Definition {
            is_undef: directive.name == "undef",
            span: Span { file, range: ranges[0].end..directive.range.end },
            parameters: has_brackets
                .then(|| brackets.iter().copied().filter(|token| is_word(token)).collect()),
            body: body.to_vec(),
            starts: ranges[1 + brackets.len()..].iter().map(|range| range.start).collect(),
        };
        for word in definition.free_words().chain(body.contains(&"##").then_some("##")) {
            self.macros_with.entry(word).or_default().push(name);
        }
        self.macros.entry(name).or_default().push(definition);
    }

    /// Each `#define` and `#undef` of a name, in any branch.
    pub fn definitions(&self, name: &str) -> &[Definition<'a>] {
        self.macros.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names that the unit's files define, in no order.
    pub fn macro_names(&self) -> impl Iterator<Item = &'a str> {
        self.macros.keys().copied()
    }

    /// Each `#define` of a name, in any branch.
    pub fn defines(&self, name: &str) -> impl Iterator<Item = &Definition<'a>> + Clone + use<'a, '_> {
        self.definitions(name).iter().filter(|definition| !definition.is_undef)
    }

    /// Whether two `#define`s give a name different texts.
    pub fn definitions_differ(&self, name: &str) -> bool {
        let mut texts = self.defines(name).map(|definition| self.bytes(&definition.span));
        texts.next().is_some_and(|first| texts.any(|other| other != first))
    }

    /// The value that the command line gives a macro.
    pub fn given(&self, name: &str) -> Option<&'a str> {
        self.given.get(name).copied()
    }

    /// The macros that the command line defines, in alphabetical order.
    pub fn given_names(&self) -> impl Iterator<Item = &'a str> {
        self.given.keys().copied()
    }

    /// Whether the command line defines a name, or an `#if` expects that it may.
    pub fn is_from_outside(&self, name: &str) -> bool {
        self.given.contains_key(name) || self.switches.contains(name)
    }

    /// Whether a name is a macro of the user's, as opposed to a library's.
    pub fn is_macro(&self, name: &str) -> bool {
        self.macros.contains_key(name) || self.is_from_outside(name)
    }

    /// The tokens themselves, and all the words that their macros may expand to.
    pub fn expanded(&self, tokens: impl IntoIterator<Item = &'a str>) -> FxHashSet<&'a str> {
        flood(tokens, |token| {
            let given = self.given(token).into_iter().flat_map(|value| words_in(value.as_bytes()));
            self.definitions(token).iter().flat_map(Definition::free_words).chain(given)
        })
    }

    /// The tokens of a span, and all the words that their macros may expand to.
    pub fn expansion(&self, span: &Span) -> FxHashSet<&'a str> {
        self.expanded(self.tokens(span))
    }

    /// Whether a span has one of these tokens, or uses a macro that may expand to one.
    pub fn may_have_token(&self, span: &Span, wanted: &[&str]) -> bool {
        let bodies = |word: &str| self.defines(word).flat_map(|definition| definition.body.iter().copied());
        self.expansion(span)
            .into_iter()
            .any(|word| bodies(word).chain([word]).any(|token| wanted.contains(&token)))
    }

    /// Whether a macro is arithmetic on numbers and other such macros, in every definition.
    pub fn is_numeric(&self, name: &'a str) -> bool {
        self.expanded([name]).into_iter().all(|word| self.is_macro(word))
    }

    /// The macros whose expansions may have this name.
    pub fn macros_yielding(&self, name: &str) -> FxHashSet<&'a str> {
        let with = |word: &str| self.macros_with.get(word).into_iter().flatten().copied();
        let pasting = with("##").filter(|paster| self.defines(paster).any(|body| body.may_paste(name)));
        flood(with(name).chain(pasting), with)
    }
}
