//! asm statements in macros.

use super::Translator;
use super::branches::Taken;
use super::layout::{block_comment, indent_of_last_line};
use super::macros::{Expander, Macro};
use super::pieces::{Piece, closing, spell, word_at};
use super::refusal::Refusal;
use super::site::{Outcome, Site, Surroundings, ends_statement, line_end};
use crate::lexer::TokenKind;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// A statement in one of this file's macros whose text is known only where the macro is used.
struct Template {
    range: Range<usize>,
    /// What takes its place if it is PTX.
    remains: String,
    is_ptx: bool,
}

#[derive(Default)]
pub struct Templates<'a> {
    /// By the offset of their `asm`.
    statements: BTreeMap<usize, Template>,
    /// The macros whose expansion may reach a template, in this file or another.
    leading: BTreeSet<&'a str>,
    /// Whether any of those templates is plainly PTX.
    has_ptx: bool,
}

impl Templates<'_> {
    fn is_reached_by(&self, definition: &Macro) -> bool {
        definition.body.iter().enumerate().any(|(index, piece)| {
            let is_pasted =
                word_at(&definition.body, index + 1) == "##" && !definition.has_parameter(&piece.word);
            self.leading.contains(piece.word.as_str())
                || is_pasted && self.leading.iter().any(|name| name.starts_with(&piece.word))
        })
    }

    /// Other macros stay as they are, so that the output keeps the user's names and follows `-D`.
    fn must_expand(&self, expander: &Expander<'_>, pieces: &[Piece]) -> bool {
        let Some(definition) = expander.invoked(&pieces[0], word_at(pieces, 1)) else { return false };
        let end = definition.parameters.as_ref().and_then(|_| closing(pieces, 1)).unwrap_or(0);
        self.leading.contains(definition.name.as_str())
            || (2..end).any(|index| {
                let (piece, next) = (&pieces[index], word_at(pieces, index + 1));
                self.leading.contains(piece.word.as_str()) && next != "("
                    || piece.was_argument
                        && definition.quotes_or_pastes()
                        && expander.invoked(piece, next).is_some()
            })
    }
}

impl<'a> Translator<'a> {
    /// Translates what can be in the macros' bodies, and returns the rest.
    pub(super) fn translate_macros(&mut self) -> Templates<'a> {
        let mut templates = Templates::default();
        for definition in &self.macros.list {
            let mut index = 0;
            while index < definition.body.len() {
                let site = Site::at(&definition.body, index);
                if let Some(site) = &site {
                    self.translate_in_macro(site, definition, &definition.body[..index], &mut templates);
                }
                index += site.map_or(1, |site| site.pieces.len());
            }
        }
        let is_new = |templates: &Templates<'_>, it: &Macro| {
            !templates.leading.contains(it.name.as_str()) && templates.is_reached_by(it)
        };
        while let Some(definition) = self.macros.list.iter().find(|definition| is_new(&templates, definition))
        {
            templates.leading.insert(&definition.name);
        }
        templates
    }

    fn translate_in_macro(
        &mut self,
        site: &Site<'_>,
        definition: &'a Macro,
        before: &[Piece],
        templates: &mut Templates<'a>,
    ) {
        let Some(offset) = definition.offset else {
            // Its own file has translated it if it could. Expanding it is right either way.
            if !site.is_literal() {
                templates.leading.insert(&definition.name);
                templates.has_ptx |= site.looks_like_ptx();
            }
            return;
        };
        let mut surroundings = Surroundings { within: Some(definition), ..Surroundings::default() };
        surroundings.is_device_only = declares_device_code(before);
        surroundings.context.scope = starts_statement(before).then_some(usize::MAX - offset);
        let setting = site.setting(self.source.text, true);
        match self.translate_site(site, &surroundings, None) {
            Outcome::Unreadable { is_ptx, .. } => {
                let remains = remains(site, definition, setting.has_semicolon);
                templates
                    .statements
                    .insert(site.range().start, Template { range: site.range(), remains, is_ptx });
                templates.leading.insert(&definition.name);
                templates.has_ptx |= is_ptx;
            }
            outcome => {
                let surest = if matches!(outcome, Outcome::Refused(_)) {
                    self.surest_use(definition)
                } else {
                    Taken::Always
                };
                let text = self.accept(outcome, site.keyword(), definition.taken.min(surest), &setting);
                self.results.rewrites.extend(text.map(|text| (site.range(), text)));
            }
        }
    }

    /// Another file may use a macro that this one does not.
    fn surest_use(&self, definition: &Macro) -> Taken {
        let code = self.lexed.code();
        let uses = (0..code.len()).filter(|&index| code.word(index) == definition.name.as_bytes());
        uses.map(|index| self.branches.at(code.range(index).start).taken).fold(Taken::Perhaps, Taken::max)
    }

    /// If the code token at `start` invokes a macro that leads to a template, returns the index after the use.
    pub(super) fn expand(&mut self, start: usize, templates: &mut Templates<'_>) -> Option<usize> {
        let code = self.lexed.code();
        let offset = code.range(start).start;
        if templates.leading.is_empty()
            || self.macros.definitions(str::from_utf8(code.word(start)).ok()?, Some(offset)).is_empty()
        {
            return None;
        }
        let mut end = start + 1;
        while code.word(end) == b"(" {
            end = code.closing(end)? + 1;
        }
        end += usize::from(code.word(end) == b";" && self.directives_among(start..end + 1).is_empty());
        let (pieces, expander) =
            (self.source.pieces(code, start..end), Expander::for_code(self.macros, offset));
        templates.must_expand(&expander, &pieces).then_some(())?;

        let (place, taken) = (code.range(start), self.branches.at(offset).taken);
        let mut surroundings = Surroundings::of_code(code, self.scopes, start);
        surroundings.context.is_in_kernel = false;
        let expanded = if self.directives_among(start..end).is_empty() {
            expand_leading(&pieces, &expander, templates)
        } else {
            Err(Refusal::hidden(
                "a directive stands among the arguments of this macro, which builds asm".to_owned(),
            ))
        };
        match expanded {
            Ok(expanded) => {
                let text = self.translate_expansion(&expanded, surroundings, &place, templates);
                let comment = block_comment(&spell(&pieces, |piece| &piece.word));
                let range = offset..code.range(end - 1).end;
                self.results.rewrites.extend(text.map(|text| (range, comment + &text)));
            }
            Err(refusal) if surroundings.is_device_only || templates.has_ptx => {
                self.results.findings.push((place, taken, refusal));
            }
            Err(_) => {}
        }
        Some(end)
    }

    /// The text of an expansion, if it holds PTX.
    fn translate_expansion(
        &mut self,
        pieces: &[Piece],
        outer: Surroundings<'_>,
        place: &Range<usize>,
        templates: &mut Templates<'_>,
    ) -> Option<String> {
        let (indent, line_end) =
            (indent_of_last_line(&self.source.text[..place.start]), line_end(self.source.text, false));
        let (mut text, mut index, mut is_changed) = (indent.clone(), 0, false);
        while let Some(piece) = pieces.get(index) {
            text += &gap_before(pieces, index, &format!("{line_end}{indent}"));
            let Some(site) = Site::at(pieces, index) else {
                text += &piece.ported;
                index += 1;
                continue;
            };
            let mut surroundings = outer;
            surroundings.is_device_only |= declares_device_code(&pieces[..index]);
            if pieces[..index].iter().any(|piece| piece.word == "{") || !starts_statement(&pieces[..index]) {
                surroundings.context.scope =
                    starts_statement(&pieces[..index]).then_some(usize::MAX / 2 + place.start + index);
            }
            let outcome = self.translate_site(&site, &surroundings, Some(place.start));
            let is_ptx = !matches!(outcome, Outcome::Foreign | Outcome::Unreadable { is_ptx: false, .. });
            let setting = site.bare_setting(indent_of_last_line(text.as_bytes()), line_end);
            let translation =
                self.accept(outcome, place.clone(), self.branches.at(place.start).taken, &setting);
            if let Some(template) = templates.statements.get_mut(&piece.range.start) {
                template.is_ptx |=
                    is_ptx && self.source.text.get(piece.range.clone()) == Some(piece.word.as_bytes());
            }
            is_changed |= is_ptx;
            text += &translation.unwrap_or_else(|| spell(site.pieces, |piece| &piece.ported));
            index += site.pieces.len();
        }
        is_changed.then(|| {
            if text.contains('\n') { format!("{line_end}{text}") } else { format!(" {}", text.trim_start()) }
        })
    }

    pub(super) fn retire(&mut self, templates: Templates<'_>) {
        self.results.facts.has_templates =
            !templates.statements.is_empty() || !self.source.aliases.is_empty();
        let ptx = templates.statements.into_values().filter(|template| template.is_ptx);
        self.results.rewrites.extend(ptx.map(|template| (template.range, template.remains)));
    }
}

/// Stops a use that was not expanded, such as one in a file that does not include this one, with a message that says why.
fn remains(site: &Site<'_>, definition: &Macro, has_semicolon: bool) -> String {
    let original = block_comment(&spell(site.pieces, |piece| &piece.word));
    let message = format!("waveport expands each use of {} that it can see", definition.name);
    format!("static_assert(false, \"{message}\"){} {original}", if has_semicolon { ";" } else { "" })
}

fn expand_leading(
    pieces: &[Piece],
    expander: &Expander<'_>,
    templates: &Templates<'_>,
) -> Result<Vec<Piece>, Refusal> {
    let (mut rest, mut done) = (VecDeque::from(pieces.to_vec()), Vec::new());
    while let Some(first) = rest.front() {
        if !(first.is_identifier()
            && templates.must_expand(expander, rest.make_contiguous())
            && expander.step(&mut rest)?)
        {
            done.extend(rest.pop_front());
        }
    }
    match expander.most_ambiguous.get() {
        (1, _) => Ok(done),
        (_, name) => Err(Refusal::hidden(format!(
            "the asm that this builds depends on which definition of `{name}` is in force"
        ))),
    }
}

/// A macro's line splices become line ends, and tokens from different places are kept from running together.
fn gap_before(pieces: &[Piece], index: usize, new_line: &str) -> String {
    let (piece, Some(previous)) = (&pieces[index], pieces.get(index.wrapping_sub(1))) else {
        return String::new();
    };
    let is_word = |piece: &Piece| piece.kind != TokenKind::Punctuation;
    let is_operator =
        |piece: &Piece| !is_word(piece) && !piece.word.contains(['(', ')', '[', ']', '{', '}', ',', ';']);
    let starts_another =
        previous.word == "}" && piece.is_identifier() && piece.range.start < previous.range.start;
    if starts_another && !piece.gap.contains('\n') {
        return new_line.to_owned();
    }
    if piece.gap.is_empty() {
        let is_moved = previous.range.end != piece.range.start;
        let would_join =
            is_word(previous) && is_word(piece) || is_moved && is_operator(previous) && is_operator(piece);
        return if would_join { " " } else { "" }.to_owned();
    }
    let lines: Vec<_> = piece.gap.split('\n').collect();
    let (last, ended) = lines.split_last().unwrap_or((&"", &[]));
    ended
        .iter()
        .map(|line| format!("{}{new_line}", line.trim_end().trim_end_matches('\\').trim_end()))
        .collect::<String>()
        + last
}

fn starts_statement(before: &[Piece]) -> bool {
    ends_statement(before.last().map_or(&[], |piece| piece.word.as_bytes()))
}

fn declares_device_code(before: &[Piece]) -> bool {
    let has = |word: &str| before.iter().any(|piece| piece.word == word);
    (has("__device__") || has("__global__")) && !has("__host__")
}
