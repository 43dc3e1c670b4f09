//! Launches. HIP has their brackets too, but clang wants no space inside them, and AMD has other limits.

use super::asm::is_device_only;
use super::device_launches;
use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Tokens, nesting};
use std::ops::Range;

/// Closes up `<< <` and `>> >`, and has the launches checked. Returns whether the tokens hold one.
/// A macro's body has no `scopes`.
pub fn port(tokens: Tokens<'_>, scopes: Option<&Scopes<'_>>, port: &mut Port<'_>) -> bool {
    let mut launches = 0;
    let mut index = 0;
    while let Some(angle) =
        tokens.starting_with(index.min(tokens.len())..tokens.len(), |byte| byte == b'<').next()
    {
        index = angle;
        // `operator<< <T>` names a template.
        if is_triple(tokens, index, b"<") && tokens.before(index) != b"operator" {
            if let Some(close) = closing(tokens, index + 3) {
                let is_on_device = scopes.is_some_and(|scopes| is_device_only(tokens, scopes, index));
                if !(is_on_device && device_launches::queue(tokens, index..close, launches, port)) {
                    join(tokens, index, port);
                    join(tokens, close, port);
                }
                if !is_plainly_valid(tokens, index + 3..close) {
                    port.require("waveport/launch.h");
                }
                launches += 1;
                index = close;
            }
            index += 2;
        }
        index += 1;
    }
    launches > 0
}

/// Whether a configuration is two numbers that both vendors take.
fn is_plainly_valid(tokens: Tokens<'_>, configuration: Range<usize>) -> bool {
    const MOST_THREADS: u64 = 1024;
    let number = |index| str::from_utf8(tokens.word(index)).ok()?.parse::<u32>().ok().map(u64::from);
    let (Some(blocks), Some(threads)) = (number(configuration.start), number(configuration.start + 2)) else {
        return false;
    };
    configuration.len() == 3 && threads <= MOST_THREADS && blocks * threads <= i32::MAX as u64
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
