//! The types `texture<…>` and `surface<…>` of CUDA 11 and before. The words are common, so no table has them.

use crate::declarators::enclosing_bracket;
use crate::port::Port;
use crate::scopes::{ScopeKind, Scopes};
use crate::tokens::{Lexed, Tokens};

pub fn port(lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    let code = lexed.code();
    let is_outside_code = |index| matches!(scopes.at(index).kind, ScopeKind::Global | ScopeKind::Namespace);
    for name in ["texture", "surface"].into_iter().filter(|&name| lexed.may_mention(&[name])) {
        let is_declared = |index| matches!(code.before(index), b"struct" | b"class" | b"using");
        if lexed
            .find(|word| word == name.as_bytes())
            .any(|index| is_declared(index) && code.after(index) != b"<")
        {
            continue;
        }
        port_run(code, name, is_outside_code, port);
        // What a macro declares with such a type can only be a reference.
        lexed.definitions().for_each(|definition| port_run(definition.skip(2), name, |_| true, port));
    }
}

fn port_run(tokens: Tokens<'_>, name: &str, is_outside_code: impl Fn(usize) -> bool, port: &mut Port<'_>) {
    for index in (0..tokens.len()).filter(|&index| tokens.word(index) == name.as_bytes()) {
        let Some(close) = end_of_type(tokens, index) else { continue };
        let is_variable = is_outside_code(index)
            && tokens.is_identifier(close + 1)
            && matches!(tokens.after(close + 1), b";" | b"," | b"[" | b"##" | b"")
            && enclosing_bracket(tokens, index).is_none_or(|open| tokens.word(open) != b"(")
            && !matches!(tokens.before(index), b"typedef" | b"__device__" | b"__constant__");
        let space = if is_variable { "__constant__ " } else { "" };
        port.replace(tokens.range(index), format!("{space}wp_{name}"));
        port.require("waveport/texture_references.h");
    }
}

/// The `>` that ends the type, if the word starts one. In `texture < count` it does not, since no declarator follows.
fn end_of_type(tokens: Tokens<'_>, name: usize) -> Option<usize> {
    if tokens.after(name) != b"<" || matches!(tokens.before(name), b"." | b"->" | b"::") {
        return None;
    }
    let mut arguments = name + 2..tokens.len();
    let close = arguments.find(|&index| !is_in_arguments(tokens, index))?;
    let is_declaration = tokens.is_identifier(close + 1)
        || matches!(tokens.after(close), b"&" | b"*" | b";" | b"" | b")" | b",");
    let has_texel = tokens.is_identifier(name + 2)
        && (tokens.word(name) == b"texture" || tokens.word(name + 2) == b"void");
    (tokens.word(close) == b">" && has_texel && is_declaration).then_some(close)
}

fn is_in_arguments(tokens: Tokens<'_>, index: usize) -> bool {
    let word = tokens.word(index);
    tokens.is_identifier(index) || matches!(word, b"," | b"::" | b"##" | [b'0'..=b'9', ..])
}
