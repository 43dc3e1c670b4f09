//! Renames CUDA's names in code, macros and conditions, and leaves the user's own alone.

use super::declarators::{enclosing_bracket, is_leading_keyword};
use super::lexer::without_splices;
use super::own_names::{Member, OwnNames};
use super::port::Port;
use super::scopes::Scopes;
use super::tables::{self, Counterpart};
use super::tokens::{Lexed, Tokens};
use super::{conditions, signatures};
use std::collections::BTreeSet;
use waveport_ir::{FindingId, Severity};

/// A run of tokens, with what is known about the names in it.
struct Run<'a> {
    tokens: Tokens<'a>,
    scopes: &'a Scopes<'a>,
    candidates: Vec<(usize, &'static Counterpart)>,
    own: OwnNames,
}

impl<'a> Run<'a> {
    fn new(
        tokens: Tokens<'a>,
        scopes: &'a Scopes<'a>,
        identifiers: impl Iterator<Item = usize>,
        is_conditional: impl Fn(usize) -> bool,
        included: &BTreeSet<Member>,
    ) -> Self {
        let candidates: Vec<_> =
            identifiers.filter_map(|index| Some((index, tables::name(&tokens.spelling(index))?))).collect();
        let indices = candidates.iter().map(|&(index, _)| index);
        let own = OwnNames::find(tokens, scopes, indices, is_conditional, included);
        Self { tokens, scopes, candidates, own }
    }

    fn cuda_names(&self) -> impl Iterator<Item = (usize, &'static Counterpart)> {
        self.candidates.iter().copied().filter(|&(index, _)| self.means_cuda(index))
    }

    fn means_cuda(&self, index: usize) -> bool {
        let tokens = self.tokens;
        let (name, qualifier) = (tokens.word(index), index.wrapping_sub(2));
        match tokens.before(index) {
            b"." => false,
            b"," if is_member_of_offsetof(tokens, index) => false,
            b"->" => self.is_return_type(index),
            b"::"
                if tokens.word(qualifier) == b">"
                    && (tokens.touches_next(qualifier) || tokens.touches_next(index.wrapping_sub(3))) =>
            {
                false
            }
            // An enumerator may be qualified by its enumeration.
            b"::" if tokens.is_identifier(qualifier) && !is_leading_keyword(tokens.word(qualifier)) => {
                !tokens.touches_next(qualifier) && tokens.touches_next(index - 1)
                    || tables::name(tokens.word(qualifier)).is_some()
                        && tokens.word(qualifier).starts_with(b"cu")
                    || tokens.word(qualifier).starts_with(b"CU") && name.starts_with(b"CU")
            }
            b"::" => !self.own.is_global(name),
            _ => !self.own.is_own(name, index),
        }
    }

    fn is_return_type(&self, index: usize) -> bool {
        let (name, next) = (self.tokens.word(index), self.tokens.after(index));
        let may_be_member = name == b"warpSize" || self.own.is_member(name) || next == b"(";
        matches!(self.tokens.before(index - 1), b")" | b"const" | b"noexcept" | b"mutable" | b"__device__")
            && (next == b"{" || !may_be_member)
    }

    /// A name with no counterpart is an error only where it is certain to be compiled.
    fn rename(&self, port: &mut Port<'_>, may_be_unused: impl Fn(usize) -> bool) {
        for (index, counterpart) in self.cuda_names() {
            let range = self.tokens.range(index);
            if self.tokens.after(index) == b"(" {
                port.note_call(range.clone());
            } else if may_be_function(self.tokens.word(index)) && is_value(self.tokens, index) {
                port.note_value(range.clone());
            }
            if let Some(plain) = signatures::plain_call(self.tokens, self.scopes, index) {
                port.replace(range, plain);
            } else if counterpart.replacement.is_some() {
                port.rename(range, counterpart);
            } else if self.tokens.after(index) != b"##" {
                let name = String::from_utf8_lossy(self.tokens.word(index));
                let severity = if may_be_unused(index) { Severity::Warning } else { Severity::Error };
                let advice = counterpart.advice.unwrap_or("rewrite this code without it");
                port.report(
                    counterpart.finding,
                    severity,
                    range,
                    format!("`{name}` has no HIP counterpart"),
                    advice,
                );
            }
        }
    }
}

fn may_be_function(name: &[u8]) -> bool {
    name.starts_with(b"cuda") || super::statuses::is_driver_function(name)
}

/// A macro's argument does not count, since the macro may call it with any of its overloads.
fn is_value(tokens: Tokens<'_>, index: usize) -> bool {
    let is_in_macro = || {
        let callee = enclosing_bracket(tokens, index).map_or(&[][..], |open| tokens.before(open));
        callee.iter().any(u8::is_ascii_uppercase) && !callee.iter().any(u8::is_ascii_lowercase)
    };
    let start = index - usize::from(tokens.before(index) == b"::");
    matches!(tokens.after(index), b";" | b"," | b")" | b"}" | b">" | b":")
        && match tokens.before(start) {
            b"&" | b"=" | b"?" | b":" | b"{" | b"<" | b")" | b"return" => true,
            b"(" | b"," => !is_in_macro(),
            _ => false,
        }
}

fn is_member_of_offsetof(tokens: Tokens<'_>, index: usize) -> bool {
    tokens.after(index) != b","
        && enclosing_bracket(tokens, index).is_some_and(|open| tokens.before(open).ends_with(b"offsetof"))
}

/// Returns the members that this file and the ones it includes declare.
pub fn rename(
    lexed: &Lexed<'_>,
    scopes: &Scopes<'_>,
    included: &BTreeSet<Member>,
    port: &mut Port<'_>,
) -> BTreeSet<Member> {
    let listed = lexed.find(|word| tables::name(&without_splices(word)).is_some());
    let code = Run::new(lexed.code(), scopes, listed, |index| lexed.is_conditional(index), included);
    code.rename(port, |index| lexed.is_conditional(index));
    for directive in &lexed.directives {
        let tokens = lexed.tokens_of(directive);
        match (tokens.word(0), tokens.word(1)) {
            (b"define", _) => rename_in_macro(tokens, &code, port),
            (b"pragma", b"unroll") => {
                let count = tokens.skip(2);
                let is_own = |index| code.own.is_own(count.word(index), directive.position);
                for index in (0..count.len()).filter(|&index| !is_own(index)) {
                    conditions::rename_known(count, index, port);
                }
            }
            _ => conditions::rename(lexed, tokens, port),
        }
    }
    code.own.members
}

fn rename_in_macro(definition: Tokens<'_>, code: &Run<'_>, port: &mut Port<'_>) {
    // A macro that takes a CUDA name is renamed with its uses, which is right whether or not it is defined.
    conditions::rename_known(definition, 1, port);
    let tokens = definition.macro_body();
    if !tokens.identifiers().any(|index| tables::name(&tokens.spelling(index)).is_some()) {
        return report_pasted_names(tokens, port);
    }
    let scopes = Scopes::of_macro(tokens);
    let mut body = Run::new(tokens, &scopes, tokens.identifiers(), |_| true, &code.own.members);
    for parameter in (3..definition.len() - tokens.len()).filter(|&index| definition.is_identifier(index)) {
        body.own.add(definition.word(parameter), 0..tokens.len());
    }
    keep_names_of_call_sites(definition.word(1), &mut body, code, port);
    body.rename(port, |_| true);
    report_pasted_names(tokens, port);
}

/// A name in a macro means what it means where the macro is used, which may be the user's own variable.
fn keep_names_of_call_sites(macro_name: &[u8], body: &mut Run<'_>, code: &Run<'_>, port: &mut Port<'_>) {
    let tokens = body.tokens;
    let shadowed =
        body.cuda_names().map(|(index, _)| index).filter(|&index| code.own.declares(tokens.word(index)));
    for index in shadowed.collect::<Vec<_>>() {
        let name = tokens.word(index);
        let uses = (0..code.tokens.len()).filter(|&at| code.tokens.word(at) == macro_name);
        let (own, cuda): (Vec<_>, Vec<_>) = uses.partition(|&at| code.own.is_own(name, at));
        match (own.is_empty(), cuda.is_empty()) {
            (true, _) => {}
            (false, true) => body.own.add(name, index..index + 1),
            (false, false) => {
                let name = String::from_utf8_lossy(name);
                let message =
                    format!("`{name}` is CUDA's in some uses of this macro and the program's own in others");
                let advice = format!("rename the program's own `{name}`");
                port.report(FindingId::AmbiguousName, Severity::Error, tokens.range(index), message, &advice);
            }
        }
    }
}

fn report_pasted_names(body: Tokens<'_>, port: &mut Port<'_>) {
    for index in (0..body.len()).filter(|&index| body.after(index) == b"##" && body.before(index) != b"##") {
        let prefix = body.word(index);
        let is_telling = prefix.starts_with(b"cuda")
            || prefix.starts_with(b"CU")
            || prefix.len() > 3 && prefix.starts_with(b"__");
        if is_telling
            && tables::name(prefix).is_none_or(|row| row.replacement.is_none())
            && tables::is_name_prefix(prefix)
        {
            let message = format!("names pasted onto `{}` are not ported", String::from_utf8_lossy(prefix));
            let advice = "if they are CUDA's, pass the whole name to the macro";
            port.report(FindingId::HiddenByMacro, Severity::Warning, body.range(index), message, advice);
        }
    }
}
