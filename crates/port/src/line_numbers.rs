//! The port's lines are not the source's, so a `__LINE__` that is used as a number keeps the value that it had.

use super::port::Port;
use super::tokens::Lexed;
use waveport_ir::Location;

/// Beside `__FILE__` it names a place in the file that is compiled, which is the port.
pub fn keep(lexed: &Lexed<'_>, port: &mut Port<'_>) {
    if !lexed.may_mention(&["__LINE__"]) {
        return;
    }
    let code = lexed.code();
    let mut uses = lexed.find(|word| word == b"__LINE__").peekable();
    if uses.peek().is_none() || lexed.directive_runs().any(|directive| directive.word(0) == b"line") {
        return;
    }
    let line_starts: Vec<_> = Location::line_starts(lexed.text()).collect();
    let ends_statement = |index: usize| matches!(code.word(index), b";" | b"{" | b"}");
    for index in uses {
        let before = (0..index).rev().take_while(|&other| !ends_statement(other));
        let mut statement = before.chain((index..code.len()).take_while(|&other| !ends_statement(other)));
        if !statement.any(|other| code.word(other) == b"__FILE__") {
            let line = line_starts.partition_point(|&start| start <= code.range(index).start);
            port.replace(code.range(index), line.to_string());
        }
    }
}
