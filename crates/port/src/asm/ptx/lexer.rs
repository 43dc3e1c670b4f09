//! The tokens of an asm statement's text.

use super::Constant;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Word(String),
    /// A directive, modifier or selector, without its dot.
    Dotted(String),
    Operand(usize),
    Constant(Constant),
    Symbol(&'static str),
    Quoted,
}

const SYMBOLS: [&str; 32] = [
    "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "{", "}", "[", "]", "(", ")", ",", ";", ":", "@", "!",
    "~", "+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "?", "=",
];

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '$').unwrap_or(text.len())
}

/// A name may hold `%=`, which makes it unique among the copies of a statement. C++ scopes do that here.
fn name(text: &str, start: usize) -> (Token, usize) {
    let mut end = start + word_length(&text[start..]);
    while text[end..].starts_with("%=") {
        end += 2 + word_length(&text[end + 2..]);
    }
    (Token::Word(text[..end].replace("%=", "").replace("%%", "%")), end)
}

fn number(text: &str) -> Option<(Token, usize)> {
    let mut end = word_length(text);
    let is_decimal = !text[..end].contains(['x', 'X', 'b', 'B', 'f', 'F', 'd', 'D']);
    if is_decimal && text[end..].starts_with('.') {
        end += 1 + word_length(&text[end + 1..]);
    }
    if is_decimal && text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        end += 1 + word_length(&text[end + 1..]);
    }
    let literal = text[..end].to_ascii_lowercase();
    let integer = |digits: &str, radix| {
        let value = u64::from_str_radix(digits.trim_end_matches('u'), radix).ok()?;
        Some(Constant::integer(value.into(), digits.ends_with('u') || i64::try_from(value).is_err()))
    };
    let constant = match literal.split_at_checked(2).unwrap_or_default() {
        ("0x", digits) => integer(digits, 16)?,
        ("0b", digits) => integer(digits, 2)?,
        ("0f", digits) if digits.len() == 8 => Constant::Single(u32::from_str_radix(digits, 16).ok()?),
        ("0d", digits) if digits.len() == 16 => {
            Constant::Double(f64::from_bits(u64::from_str_radix(digits, 16).ok()?))
        }
        _ if literal.contains(['.', 'e']) => Constant::Double(literal.parse().ok()?),
        _ => integer(&literal, if literal.starts_with('0') { 8 } else { 10 })?,
    };
    Some((Token::Constant(constant), end))
}

fn token(text: &str, operand_names: &[Option<&str>]) -> Option<(Token, usize)> {
    let starts_name = |byte: &u8| byte.is_ascii_alphabetic() || b"_$".contains(byte);
    match text.as_bytes() {
        [b'%', b'0'..=b'9', ..] => {
            let end = 1 + text[1..].bytes().take_while(u8::is_ascii_digit).count();
            Some((Token::Operand(text[1..end].parse().ok()?), end))
        }
        [b'%', b'[', ..] => {
            let end = text.find(']')?;
            Some((
                Token::Operand(operand_names.iter().position(|name| *name == Some(&text[2..end]))?),
                end + 1,
            ))
        }
        [b'%', b'%', next, ..] if next.is_ascii_alphanumeric() || starts_name(next) => Some(name(text, 2)),
        [b'%', b'%', ..] => Some((Token::Symbol("%"), 2)),
        [b'%', next, ..] if starts_name(next) => Some(name(text, 1)),
        [b'0'..=b'9', ..] => number(text),
        [b'.', ..] => {
            let mut end = 1 + word_length(&text[1..]);
            while text[end..].starts_with("::") {
                end += 2 + word_length(&text[end + 2..]);
            }
            Some((Token::Dotted(text[1..end].to_owned()), end))
        }
        [b'"', ..] => Some((Token::Quoted, text[1..].find('"')? + 2)),
        [first, ..] if starts_name(first) => Some(name(text, 0)),
        _ => SYMBOLS
            .iter()
            .find(|symbol| text.starts_with(**symbol))
            .map(|symbol| (Token::Symbol(symbol), symbol.len())),
    }
}

pub fn tokens(text: &str, operand_names: &[Option<&str>]) -> Result<Vec<(Token, Range<usize>)>, String> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        rest = if rest.starts_with("//") {
            rest.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").ok_or("a comment is not closed")?.1
        } else {
            let unreadable =
                || format!("`{}` is not a PTX token", rest.split_whitespace().next().unwrap_or(rest));
            let (token, length) = token(rest, operand_names).ok_or_else(unreadable)?;
            let start = text.len() - rest.len();
            tokens.push((token, start..start + length));
            &rest[length..]
        }
        .trim_start();
    }
    Ok(tokens)
}
