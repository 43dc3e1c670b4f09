//! Translates inline PTX into C++. `docs/ptx.md` says what is covered.
//!
//! A statement is translated where it stands, in code or in a macro's body. When its text depends on the
//! macro's arguments, the macro's uses are expanded instead, and translated there.

mod branches;
mod emit;
mod expansion;
mod layout;
mod macros;
mod pieces;
mod ptx;
mod refusal;
mod site;
mod statement;
#[cfg(test)]
mod tests;
mod variants;

use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Lexed, Tokens};
use branches::{Branches, Taken};
use emit::Shared;
pub use macros::Macro;
use macros::Macros;
use pieces::{Source, is_asm};
use refusal::Refusal;
use site::{Outcome, Site, Surroundings};
use std::collections::BTreeSet;
use std::ops::Range;
use waveport_ir::{Edit, Severity};

/// Between `asm` and its bracket.
const MOST_QUALIFIERS: usize = 8;

/// What tells whether a file has to be ported again with the macros of its headers.
#[derive(Clone, Copy, Debug, Default)]
pub struct MacroFacts {
    /// Some asm statement's text could not be put together.
    pub lacks_macros: bool,
    /// Some macro builds or starts asm where it is used, which may be in another file.
    pub has_templates: bool,
}

/// What one pass over a file yields.
#[derive(Default)]
struct Results {
    rewrites: Vec<(Range<usize>, String)>,
    findings: Vec<(Range<usize>, Taken, Refusal)>,
    headers: BTreeSet<&'static str>,
    facts: MacroFacts,
}

struct Translator<'a> {
    lexed: &'a Lexed<'a>,
    scopes: &'a Scopes<'a>,
    source: &'a Source<'a>,
    branches: &'a Branches,
    macros: &'a Macros<'a>,
    shared: Shared,
    results: Results,
}

/// Runs after the rules whose edits the operands need, and takes over those edits.
pub fn translate(
    lexed: &Lexed<'_>,
    scopes: &Scopes<'_>,
    included: &[Macro],
    port: &mut Port<'_>,
) -> MacroFacts {
    let has_asm = |tokens: Tokens<'_>| (0..tokens.len()).any(|index| is_asm(tokens.word(index)));
    if included.is_empty()
        && !(lexed.may_mention(&["asm"])
            && (lexed.find(is_asm).next().is_some() || lexed.directive_runs().any(has_asm)))
    {
        return MacroFacts::default();
    }
    let (source, branches) = (&Source::new(lexed, port.edits(), included), &Branches::of(lexed));
    let macros = &Macros::of(lexed, source, branches, included);
    let (shared, results) = Default::default();
    let mut translator = Translator { lexed, scopes, source, branches, macros, shared, results };
    let mut results = translator.pass();
    if translator.shared.restart() {
        results = translator.pass();
    }
    port.supersede(results.rewrites);
    results.headers.into_iter().for_each(|header| port.require(header));
    for (range, taken, Refusal { id, message, advice }) in results.findings {
        match taken {
            Taken::Never => {}
            Taken::Perhaps => port.report(id, Severity::Warning, range, message, advice),
            Taken::Always => port.report(id, Severity::Error, range, message, advice),
        }
    }
    results.facts
}

/// The macros that a header gives to the files that include it. `edits` are its renames.
pub fn exported_macros(lexed: &Lexed<'_>, edits: &[Edit]) -> Vec<Macro> {
    Macros::of(lexed, &Source::new(lexed, edits, &[]), &Branches::of(lexed), &[]).exported()
}

/// Whether the text is PTX, given one operand that is named `a`.
#[cfg(any(test, feature = "laws"))]
pub fn parses(text: &str) -> bool {
    ptx::parse(text, &[Some("a")]).is_ok()
}

/// Whether a code token stands in a function that only a GPU runs.
pub fn is_device_only(code: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> bool {
    Surroundings::of_code(code, scopes, index).is_device_only
}

impl Translator<'_> {
    fn pass(&mut self) -> Results {
        let mut templates = self.translate_macros();
        let (code, mut index) = (self.lexed.code(), 0);
        while index < code.len() {
            let end = if self.source.starts_asm(code.word(index)) {
                self.translate_code(index)
            } else {
                self.expand(index, &mut templates)
            };
            index = end.unwrap_or(index + 1);
        }
        self.retire(templates);
        std::mem::take(&mut self.results)
    }

    /// Returns the index after the statement.
    fn translate_code(&mut self, start: usize) -> Option<usize> {
        let code = self.lexed.code();
        let open = (start + 1..=start + 1 + MOST_QUALIFIERS).find(|&index| !code.is_identifier(index))?;
        let close = (code.word(open) == b"(").then(|| code.closing(open))??;
        let pieces = self.source.pieces(code, start..(close + 2).min(code.len()));
        let site = Site::at(&pieces, 0)?;
        let surroundings = Surroundings::of_code(code, self.scopes, start);
        let end = start + site.pieces.len();
        let text = if self.directives_among(start..end).is_empty() {
            let outcome = self.translate_site(&site, &surroundings, Some(site.range().start));
            let taken = self.branches.at(site.range().start).taken;
            self.accept(outcome, site.keyword(), taken, &site.setting(self.source.text, false))
        } else {
            self.translate_variants(&site, start, &surroundings)
        };
        self.results.rewrites.extend(text.map(|text| (site.range(), text)));
        Some(end)
    }

    /// The indices of the directives that stand between the first and last of some code tokens.
    fn directives_among(&self, tokens: Range<usize>) -> Range<usize> {
        let directives = &self.lexed.directives;
        directives.partition_point(|it| it.position <= tokens.start)
            ..directives.partition_point(|it| it.position < tokens.end)
    }

    /// Records what goes with an outcome, and returns the text that replaces the statement.
    fn accept(
        &mut self,
        outcome: Outcome,
        place: Range<usize>,
        taken: Taken,
        setting: &layout::Setting,
    ) -> Option<String> {
        match outcome {
            Outcome::Foreign | Outcome::Unreadable { is_ptx: false, .. } => None,
            Outcome::Refused(refusal) | Outcome::Unreadable { refusal, .. } => {
                self.results.findings.push((place, taken, refusal));
                None
            }
            Outcome::Translated(translation) => {
                let warnings = translation.warnings.iter().cloned();
                self.results
                    .findings
                    .extend(warnings.map(|warning| (place.clone(), taken.min(Taken::Perhaps), warning)));
                self.results.headers.extend(&translation.headers);
                Some(setting.render(&translation))
            }
        }
    }
}
