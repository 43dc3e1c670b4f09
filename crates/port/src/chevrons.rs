//! Launch brackets. HIP has them too, but unlike nvcc, clang wants no space inside them.

use super::port::Port;
use super::tokens::{Tokens, nesting};

/// Closes up `<< <` and `>> >`. Returns whether the tokens hold a launch.
pub fn close_up(tokens: Tokens<'_>, port: &mut Port<'_>) -> bool {
    let mut has_launch = false;
    let mut index = 0;
    while index < tokens.len() {
        // `operator<< <T>` names a template.
        if is_triple(tokens, index, b"<") && tokens.before(index) != b"operator" {
            if let Some(close) = closing(tokens, index + 3) {
                join(tokens, index, port);
                join(tokens, close, port);
                has_launch = true;
                index = close;
            }
            index += 2;
        }
        index += 1;
    }
    has_launch
}

fn is_triple(tokens: Tokens<'_>, index: usize, bracket: &[u8]) -> bool {
    (index..index + 3).all(|index| tokens.word(index) == bracket)
}

/// The last three of a run of `>`, since template arguments may end just before them.
fn closing(tokens: Tokens<'_>, from: usize) -> Option<usize> {
    let mut depth = 0;
    for index in from..tokens.len() {
        depth += nesting(tokens.word(index));
        match depth {
            0 if is_triple(tokens, index, b">") && !matches!(tokens.word(index + 3), b">" | b"::") => {
                return Some(index);
            }
            0 if tokens.word(index) == b";" || is_triple(tokens, index, b"<") => break,
            ..0 => break,
            _ => {}
        }
    }
    None
}

/// Comments and line ends from between the brackets move behind them, so that every line keeps its number.
fn join(tokens: Tokens<'_>, first: usize, port: &mut Port<'_>) {
    if tokens.touches_next(first) && tokens.touches_next(first + 1) {
        return;
    }
    let mut joined = tokens.word(first).repeat(3);
    for index in [first, first + 1] {
        let gap = &tokens.text[tokens.range(index).end..tokens.range(index + 1).start];
        if !gap.iter().all(|byte| matches!(byte, b' ' | b'\t')) {
            joined.extend_from_slice(gap);
        }
    }
    port.replace(tokens.range(first).start..tokens.range(first + 2).end, joined);
}
