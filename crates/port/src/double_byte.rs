//! Shift-JIS and GBK characters whose second byte is a backslash, which compilers on Linux take for one.
//!
//! The text changes only where that reading is surely not meant: it swallows a line, or leaves a string open.

use super::lexer::{Lexer, Token, TokenKind, ends_line, splice_length};
use encoding_rs::{GBK, SHIFT_JIS};
use waveport_ir::{Edit, EditSet, Finding, FindingId, Location, Severity};

/// Each costs a scan of the text, and the remedy is the same for all.
const MOST_FINDINGS: usize = 20;

/// The text that means to a compiler what `text` means to its author. Every line keeps its number.
pub fn disambiguate(name: &str, text: Vec<u8>) -> (Vec<u8>, Vec<Finding>) {
    let halves = second_halves(&text);
    if halves.is_empty() {
        return (text, Vec::new());
    }
    let mut masked = text.clone();
    halves.iter().for_each(|&at| masked[at] = b'_');
    let meant: Vec<_> = Lexer::new(&masked).collect();
    let (mut edits, mut findings, mut line) = (Vec::new(), Vec::new(), (0..0, false));
    for at in halves {
        let index = meant.partition_point(|token| token.end <= at);
        let (token, bytes) = (meant[index], &masked[meant[index].range()]);
        if !line.0.contains(&index) {
            let is_newline = |token: &Token| token.kind == TokenKind::Newline;
            let first = meant[..index].iter().rposition(is_newline).map_or(0, |it| it + 1);
            let end = meant[index..].iter().position(is_newline).map_or(meant.len(), |it| index + it);
            let range = meant[first].start..meant[end - 1].end;
            line = (first..end, is_broken(&text[range.clone()]) && !is_broken(&masked[range]));
        }
        let message = match token.kind {
            TokenKind::Comment
                if bytes.starts_with(b"//") && swallows_code(&text[at..], &masked, &meant[index + 1..]) =>
            {
                edits.push(Edit::insert(at + 1, " //"));
                "compilers on Linux take the next line for a part of this comment; the port keeps it as code"
            }
            TokenKind::Literal if is_raw(bytes) => continue,
            TokenKind::Literal if line.1 => {
                edits.push(Edit::replace(at - 1..at + 1, format!("\\{:o}\\134", text[at - 1])));
                continue;
            }
            // One letter of Latin-1 before `\n` looks the same, and a second backslash is the usual remedy.
            TokenKind::Literal
                if !text[at - 2].is_ascii() && text.get(at + 1) != Some(&b'\\')
                    || text.get(at + 1) > Some(&0x7f) =>
            {
                "half of this character starts an escape sequence, in the port as under nvcc on Linux"
            }
            _ => continue,
        };
        if findings.len() < MOST_FINDINGS {
            let (location, advice) =
                (Location::in_text(name, &text, at - 1..at + 1), "save the file as UTF-8");
            findings.push(Finding::new(
                FindingId::AmbiguousEncoding,
                Severity::Warning,
                location,
                message,
                advice,
            ));
        }
    }
    (EditSet::new(edits).and_then(|edits| edits.apply(&text)).unwrap_or(text), findings)
}

/// The offsets of the backslashes that complete a character.
fn second_halves(text: &[u8]) -> Vec<usize> {
    let follows_high_byte = |at: usize| at > 0 && !text[at - 1].is_ascii();
    if !memchr::memchr_iter(b'\\', text).any(follows_high_byte) || str::from_utf8(text).is_ok() {
        return Vec::new();
    }
    let is = |encoding: &'static encoding_rs::Encoding| {
        encoding.decode_without_bom_handling_and_without_replacement(text).is_some()
    };
    // Kana and the common kanji start with these bytes, which everyday GBK never has.
    let is_japanese = is(SHIFT_JIS) && text.iter().any(|byte| (0x81..0xa0).contains(byte));
    if !is_japanese && !is(GBK) {
        return Vec::new();
    }
    let (mut halves, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.get(at) {
        let is_first_half = byte > 0x80 && !(is_japanese && (0xa1..0xe0).contains(&byte));
        halves.extend((is_first_half && text.get(at + 1) == Some(&b'\\')).then_some(at + 1));
        at += 1 + usize::from(is_first_half);
    }
    halves
}

/// `rest` starts at the backslash, and `after` has the tokens after its comment.
fn swallows_code(rest: &[u8], masked: &[u8], after: &[Token]) -> bool {
    let mut next_line = after.iter().skip(1).take_while(|token| token.kind != TokenKind::Newline);
    let matters = |token: &Token| !token.is_trivia() || masked[token.range()].iter().any(ends_line);
    splice_length(rest) > 0 && next_line.any(matters)
}

fn is_raw(literal: &[u8]) -> bool {
    literal
        .split(|&byte| byte == b'"')
        .next()
        .is_some_and(|prefix| prefix.ends_with(b"R") && prefix.len() <= 3)
}

/// Whether a line has a literal that is not closed, or a backslash outside any.
fn is_broken(line: &[u8]) -> bool {
    let line = [line, b" "].concat();
    Lexer::new(&line).any(|token| match token.kind {
        TokenKind::Literal => token.end == line.len(),
        kind => kind == TokenKind::Punctuation && line[token.start] == b'\\',
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &[u8], expected: &[u8], findings: usize) {
        let (found, said) = disambiguate("a.cu", text.to_vec());
        assert_eq!(
            (found.escape_ascii().to_string(), said.len()),
            (expected.escape_ascii().to_string(), findings)
        );
        assert_eq!(disambiguate("a.cu", found.clone()).0, found);
    }

    #[test]
    fn a_comment_does_not_swallow_the_next_line() {
        check(b"// \x95\\\r\nint x;", b"// \x95\\ //\r\nint x;", 1);
        check(b"// \xd6\xd0\xd5\\\nint x;", b"// \xd6\xd0\xd5\\ //\nint x;", 1);
    }

    #[test]
    fn a_string_that_would_stay_open_is_escaped() {
        check(b"f(\"\x95\\\", \"\x83\\\");", b"f(\"\\225\\134\", \"\\203\\134\");", 0);
    }

    #[test]
    fn what_compiles_keeps_its_meaning() {
        let same = |text, findings| check(text, text, findings);
        same(b"f(\"\x95\\\x8e\xa6\");", 1);
        same(b"f(\"\x95\\\\\x8e\xa6\", \"\x95\\\\\");", 0);
        same(b"f(\"caf\xe9\\n\", \"\\\"caf\xe9\\\"\");", 0);
        same(b"f(\"\xd6\xd0\xce\xc4\\n\");", 0);
        same(b"// \x95\\\n// \x95\\\n\n/* \x95\\\n*/ f(R\"(\x95\\)\");", 0);
        same("// é\\\nstill the comment".as_bytes(), 0);
    }
}
