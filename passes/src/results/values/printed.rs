//! Calls of `printf` in device code whose result is used. It counts arguments under CUDA, and characters under HIP.

use super::Fixed;
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::Kind;
use waveport_ir::{FindingId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    for &call in program.device_nodes() {
        if !matches!(syntax[call].kind, Kind::Call { .. })
            || program.library_callee(call) != Some("printf")
            || program.is_discarded(call)
        {
            continue;
        }
        let name = syntax[call]
            .children
            .first()
            .and_then(|&callee| Token::name_of(program, syntax.stripped(callee)));
        let Some((name, range)) = name.and_then(|name| Some((name, name.expect("printf")?))) else {
            let (message, advice) = ("HIP's `printf` returns another number", "do not use its result");
            fixed.refuse(program, call, FindingId::UndefinedValue, message, advice);
            continue;
        };
        // A macro cannot be qualified.
        let is_qualifier = |token: &Token<'_>| matches!(token.word(), "::" | "std");
        let qualifiers = name.previous().backwards().take_while(is_qualifier);
        fixed.repairs.extend(qualifiers.map(|it| (name.file, Repair::replace(it.start()..it.end(), ""))));
        fixed.repairs.push((name.file, Repair::replace(range, "WP_PRINTF").needing("waveport/printf.h")));
    }
}
