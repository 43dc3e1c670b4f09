//! The address of a `__managed__` variable in an initialiser.
//!
//! The host learns that address when the program starts. clang takes it for a constant all the same, and crashes.

use crate::declarators::declared_at;
use crate::port::Port;
use crate::scopes::{ScopeKind, Scopes};
use crate::tokens::{Lexed, Tokens};
use std::collections::BTreeSet;
use waveport_ir::{FindingId, Severity};

pub fn hide_addresses(lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    if !lexed.may_mention(&["__managed__"]) {
        return;
    }
    let code = lexed.code();
    let names = managed_names(code, scopes);
    if names.is_empty() {
        return;
    }
    for equals in (0..code.len()).filter(|&index| code.word(index) == b"=") {
        let start = statement_start(code, equals);
        let is_static = (start..equals).any(|index| code.word(index) == b"static");
        let is_local = scopes.at(equals).kind == ScopeKind::Block;
        let is_on_device = (start..equals)
            .any(|index| matches!(code.word(index), b"__device__" | b"__constant__" | b"__managed__"));
        // clang fills even a local table from a constant one.
        if is_on_device || is_local && !is_static && code.after(equals) != b"{" {
            continue;
        }
        let initialiser = (equals + 1..code.len()).take_while(|&index| code.word(index) != b";");
        let is_use = |&index: &usize| {
            names.contains(code.word(index))
                && !matches!(code.before(index), b"." | b"->" | b"::")
                && declared_at(code, index, ScopeKind::Block).is_none()
        };
        for index in initialiser.filter(is_use) {
            let (name, is_measured) = (
                String::from_utf8_lossy(code.word(index)),
                code.before(index) == b"sizeof" || code.word(index - 2) == b"sizeof",
            );
            if is_measured || code.word(index - 2) == b"wp_at_run_time" {
                continue;
            } else if is_local {
                port.replace(code.range(index), format!("wp_at_run_time({name})"));
                port.require("waveport/managed.h");
            } else if code.before(index) == b"&" {
                let message =
                    format!("HIP gives `{name}` its address only after the file's globals are initialised");
                port.report(
                    FindingId::UnsupportedApi,
                    Severity::Error,
                    code.range(index),
                    message,
                    "take the address in a function",
                );
            }
        }
    }
}

fn statement_start(code: Tokens<'_>, index: usize) -> usize {
    (0..index).rfind(|&other| matches!(code.word(other), b";" | b"{" | b"}")).map_or(0, |end| end + 1)
}

fn managed_names<'a>(code: Tokens<'a>, scopes: &Scopes<'_>) -> BTreeSet<&'a [u8]> {
    let keywords = (0..code.len()).filter(|&index| code.word(index) == b"__managed__");
    let declarations = keywords
        .flat_map(|keyword| (keyword + 1..code.len()).take_while(move |&index| code.word(index) != b";"));
    let is_declared = |&index: &usize| {
        code.is_identifier(index) && declared_at(code, index, scopes.at(index).kind).is_some()
    };
    declarations.filter(is_declared).map(|index| code.word(index)).collect()
}

#[cfg(test)]
mod tests {
    use crate::tests::{findings, ported};

    #[test]
    fn only_an_initialiser_that_clang_would_make_constant_changes() {
        let text = "__managed__ int a = 1, b[2];\nvoid f() { int *p = &a; static int *q = @b; int *t[] = {&@a, s.a}; }";
        let expected = text.replace("@a", "wp_at_run_time(a)").replace("@b", "wp_at_run_time(b)");
        assert_eq!(ported(&text.replace('@', "")), expected);
        assert_eq!(findings("__managed__ int a;\nint *p = &a;").len(), 1);
    }
}
