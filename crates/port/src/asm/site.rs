//! One asm statement among C++ tokens: its extent, its surroundings, and whether it is PTX at all.

use super::Translator;
use super::emit::{self, Context, Translation};
use super::layout::{LONGEST_LINE, Setting, indent_of_last_line};
use super::macros::{Expander, Macro};
use super::pieces::{Piece, closing, word_at};
use super::refusal::Refusal;
use super::statement::{Statement, contents, is_amd, is_plainly_ptx};
use crate::lexer;
use crate::lexer::{Lexer, TokenKind};
use crate::scopes::{ScopeKind, Scopes};
use crate::tokens::Tokens;
use std::ops::Range;

pub struct Site<'a> {
    /// From `asm` to the closing bracket, or to the `;` after it.
    pub pieces: &'a [Piece],
    open: usize,
    close: usize,
}

impl<'a> Site<'a> {
    pub fn at(pieces: &'a [Piece], start: usize) -> Option<Self> {
        let pieces = pieces.get(start..).filter(|rest| rest.first().is_some_and(|piece| piece.starts_asm))?;
        let open = pieces.iter().position(|piece| !piece.is_identifier())?;
        let close = (pieces[open].word == "(").then(|| closing(pieces, open))??;
        Some(Self { pieces: &pieces[..=close + usize::from(word_at(pieces, close + 1) == ";")], open, close })
    }

    pub fn keyword(&self) -> Range<usize> {
        self.pieces[0].range.clone()
    }

    pub fn range(&self) -> Range<usize> {
        self.pieces[0].range.start..self.pieces[self.pieces.len() - 1].range.end
    }

    fn inside(&self) -> &'a [Piece] {
        &self.pieces[self.open + 1..self.close]
    }

    /// For a statement that is not followed by anything in particular.
    pub fn bare_setting(&self, indent: String, line_end: &'static str) -> Setting {
        let comments_in = |gap: &'a String| {
            let comments = Lexer::new(gap.as_bytes()).filter(|token| token.kind == TokenKind::Comment);
            comments.map(|token| {
                gap[token.range()]
                    .trim_matches(['/', '*', ' '])
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
            })
        };
        let comments = self.pieces[1..].iter().flat_map(|piece| comments_in(&piece.gap)).collect();
        Setting {
            indent,
            line_end,
            has_semicolon: self.pieces.len() > self.close + 1,
            ends_line: false,
            comments,
        }
    }

    /// For a statement that stays where it is in `text`.
    pub fn setting(&self, text: &[u8], is_in_macro: bool) -> Setting {
        let rest = &text[self.range().end..];
        let ends_line =
            rest.iter().find(|byte| !matches!(byte, b' ' | b'\t')).is_none_or(u8::is_ascii_whitespace);
        let indent = indent_of_last_line(&text[..self.range().start]);
        Setting { ends_line, ..self.bare_setting(indent, line_end(text, is_in_macro)) }
    }

    /// Whether macros have no part in its text and constraints.
    pub fn is_literal(&self) -> bool {
        let (inside, mut index) = (self.inside(), 0);
        while inside.get(index).is_some_and(|piece| !piece.is_identifier()) {
            index = closing(inside, index).unwrap_or(index) + 1;
        }
        index >= inside.len()
    }

    /// Whether the strings that can be seen give it away.
    pub fn looks_like_ptx(&self) -> bool {
        let strings =
            || self.inside().iter().filter(|piece| piece.is_string()).map(|piece| contents(&piece.word));
        strings()
            .any(|text| is_plainly_ptx(&text) || matches!(text.trim_start_matches(['=', '+']), "l" | "h"))
    }
}

pub fn line_end(text: &[u8], is_in_macro: bool) -> &'static str {
    match (lexer::line_end(&text[..text.len().min(LONGEST_LINE)]), is_in_macro) {
        (plain, false) => plain,
        ("\r\n", true) => " \\\r\n",
        ("\r", true) => " \\\r",
        (_, true) => " \\\n",
    }
}

#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// Whether only a GPU runs it, so that any asm in it must be PTX.
    pub is_device_only: bool,
    pub context: Context,
    pub within: Option<&'a Macro>,
}

/// Whether a declaration could follow this word.
pub fn ends_statement(word: &[u8]) -> bool {
    matches!(word, b"" | b";" | b"{" | b"}")
}

impl Surroundings<'_> {
    pub fn of_code(code: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> Self {
        let mut scope = scopes.at(index);
        let mut found = Self::default();
        found.context.scope = ends_statement(code.before(index)).then_some(scope.head.end);
        let mut is_nested = false;
        while scope.kind == ScopeKind::Block {
            let has = |word: &[u8]| scope.head.clone().any(|at| code.word(at) == word);
            if has(b"__global__") || has(b"__device__") || has(b"__host__") {
                found.is_device_only = !has(b"__host__");
                found.context.is_in_kernel = has(b"__global__") && !is_nested;
                break;
            }
            // A lambda's captures end in `]`, before its parameters or its body.
            is_nested |= scope
                .head
                .clone()
                .any(|at| code.word(at) == b"]" && matches!(code.after(at), b"(" | b"{" | b"<"));
            scope = &scopes.list[scope.parent];
        }
        found
    }
}

pub enum Outcome {
    Translated(Translation),
    Refused(Refusal),
    /// Macros hide its text.
    Unreadable {
        refusal: Refusal,
        is_ptx: bool,
    },
    /// For the host's processor, or for an AMD GPU.
    Foreign,
}

impl Translator<'_> {
    /// `at` is the offset whose macros are in force, if that is known. Where a macro has several definitions,
    /// all must lead to the same C++.
    pub(super) fn translate_site(
        &mut self,
        site: &Site<'_>,
        surroundings: &Surroundings<'_>,
        at: Option<usize>,
    ) -> Outcome {
        let unreadable = |refusal| Outcome::Unreadable {
            refusal,
            is_ptx: surroundings.is_device_only || site.looks_like_ptx(),
        };
        let branch = at.and_then(|at| self.branches.at(at).path.last().copied());
        let (mut choice, mut first) = (0, None::<Translation>);
        loop {
            let expander = Expander::for_asm(self.macros, at, surroundings.within, choice);
            let statement = match Statement::read(site.inside(), &expander, surroundings.within) {
                Ok(statement) if is_ptx(&statement, surroundings) => statement,
                Ok(_) if first.is_none() => return Outcome::Foreign,
                Ok(_) => Statement::default(),
                Err(refusal) => {
                    self.results.facts.lacks_macros = true;
                    return unreadable(refusal);
                }
            };
            let is_volatile = site.pieces[1..site.open].iter().any(|piece| piece.word != "inline")
                || self.source.aliases.contains(site.pieces[0].word.as_bytes())
                || !statement.operands.iter().any(|operand| operand.is_output);
            let context = Context { is_volatile, branch, ..surroundings.context };
            let translation = match emit::translate(&statement, context, &mut self.shared) {
                Ok(translation) => translation,
                Err(refusal) => return Outcome::Refused(refusal),
            };
            let (definitions, name) = expander.most_ambiguous.get();
            if first.as_ref().is_some_and(|first| !first.has_same_code(&translation)) {
                return unreadable(Refusal::hidden(format!(
                    "this asm depends on which definition of `{name}` is in force"
                )));
            }
            choice += 1;
            if choice >= definitions {
                return Outcome::Translated(first.unwrap_or(translation));
            }
            first.get_or_insert(translation);
        }
    }
}

fn is_ptx(statement: &Statement, surroundings: &Surroundings<'_>) -> bool {
    match statement.text.trim() {
        // An empty statement suits any processor, but its constraints may not.
        "" => statement.operands.iter().any(|operand| {
            operand.constraint().is_ok() && surroundings.is_device_only
                || operand.has_constraint(&["l", "h", "f"])
        }),
        "{" | "}" => true,
        text => !is_amd(text) && (surroundings.is_device_only || is_plainly_ptx(text)),
    }
}
