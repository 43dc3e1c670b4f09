//! Reads the inside of `asm(…)`: its text and its operands.

use super::macros::{Expander, Macro};
use super::pieces::{Piece, closing, spell, word_at};
use super::ptx::Type;
use super::refusal::Refusal;
use crate::lexer::splice_length;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constraint {
    Register(Type),
    /// `"n"`: a constant.
    Immediate,
    /// `"0"`: the first value of that output.
    Tied(usize),
}

#[derive(Debug)]
pub struct Operand {
    pub name: Option<String>,
    constraint: String,
    pub is_output: bool,
    /// The C++ expression, ported.
    pub text: String,
    /// Whether it can stand beside any operator without brackets.
    pub is_primary: bool,
    /// Whether evaluating it twice, or not at all, makes no difference.
    pub is_pure: bool,
}

impl Operand {
    fn new(
        name: Option<String>,
        constraint: String,
        is_output: bool,
        pieces: &[Piece],
        expander: &Expander<'_>,
    ) -> Self {
        let is_opaque = |piece: &Piece| expander.may_hide_anything(piece);
        let has_effect = |(index, piece): (usize, &Piece)| {
            let before = word_at(pieces, index.wrapping_sub(1));
            let follows_name = index > 0 && pieces[index - 1].is_identifier() && !is_plain_type(before);
            let is_cast = pieces[..index]
                .iter()
                .rev()
                .take_while(|piece| piece.word != "(")
                .any(|it| it.word.ends_with("_cast"));
            match piece.word.as_str() {
                "(" => follows_name || matches!(before, "]" | ")") || before == ">" && !is_cast,
                "+" => before == "+",
                "=" | "--" | "{" => true,
                _ => is_opaque(piece),
            }
        };
        let (mut index, mut is_primary) = (0, !pieces.iter().any(is_opaque) && word_at(pieces, 0) != "(");
        while let Some(piece) = pieces.get(index) {
            is_primary &= piece.word.starts_with(|c: char| c.is_alphanumeric() || "_.:([".contains(c))
                || piece.word == "->";
            index = closing(pieces, index).unwrap_or(index) + 1;
        }
        let text = spell(pieces, |piece| &piece.ported);
        Self {
            name,
            constraint,
            is_output,
            text,
            is_primary,
            is_pure: !pieces.iter().enumerate().any(has_effect),
        }
    }

    pub fn is_read(&self) -> bool {
        !self.constraint.contains('=')
    }

    pub fn has_constraint(&self, letters: &[&str]) -> bool {
        letters.contains(&self.constraint.trim_start_matches(['=', '+']))
    }

    pub fn constraint(&self) -> Result<Constraint, Refusal> {
        Ok(Constraint::Register(match self.constraint.trim_matches(['=', '+', '&', '%', ' ']) {
            "h" => Type::unsigned(16),
            "r" => Type::U32,
            "l" => Type::U64,
            "q" => Type::unsigned(128),
            "f" => Type::F32,
            "d" => Type::F64,
            "n" | "i" if !self.is_output => return Ok(Constraint::Immediate),
            other => {
                let unknown = || {
                    Refusal::untranslated(format!(
                        "the constraint \"{}\" has no translation",
                        self.constraint
                    ))
                };
                return other
                    .parse()
                    .ok()
                    .filter(|_| !self.is_output)
                    .map(Constraint::Tied)
                    .ok_or_else(unknown);
            }
        }))
    }
}

/// Whether `word(…)` is a conversion and not a call.
fn is_plain_type(word: &str) -> bool {
    let sized = word.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t"));
    matches!(word, "int" | "unsigned" | "short" | "long" | "float" | "double" | "size_t" | "sizeof")
        || matches!(sized, Some("8" | "16" | "32" | "64"))
}

#[derive(Debug, Default)]
pub struct Statement {
    pub text: String,
    /// The outputs, then the inputs.
    pub operands: Vec<Operand>,
}

impl Statement {
    /// Macros are expanded everywhere but inside the operands' own brackets.
    pub fn read(inside: &[Piece], expander: &Expander<'_>, within: Option<&Macro>) -> Result<Self, Refusal> {
        let mut rest = VecDeque::from(inside.to_vec());
        let (mut statement, mut section) = (Self::default(), 0);
        let (mut name, mut constraint) = (None, String::new());
        // The third section lists what is clobbered, which C++ works out for itself.
        while section < 3 {
            if expander.step(&mut rest)? {
                continue;
            }
            let Some(length) = closing(rest.make_contiguous(), 0) else { break };
            let group: Vec<_> = rest.drain(..=length).collect();
            match (group[0].word.as_str(), &group[..]) {
                (":" | "::", _) => section += group[0].word.len(),
                (",", _) if section > 0 => {}
                (_, [piece]) if piece.is_string() => {
                    *(if section == 0 { &mut statement.text } else { &mut constraint }) +=
                        &contents(&piece.word);
                }
                ("[", [_, word, _]) if section > 0 => name = Some(word.word.clone()),
                ("(", [_, expression @ .., _]) if section > 0 && !expression.is_empty() => {
                    let constraint = std::mem::take(&mut constraint);
                    statement.operands.push(Operand::new(
                        name.take(),
                        constraint,
                        section == 1,
                        expression,
                        expander,
                    ));
                }
                (word, _) if group[0].is_identifier() => {
                    return Err(Refusal::hidden(format!(
                        "this asm depends on `{word}`, which neither this file nor its headers define"
                    )));
                }
                ("#", _) if within.is_some() => {
                    return Err(Refusal::hidden(
                        "the text of this asm depends on its macro's arguments".to_owned(),
                    ));
                }
                (word, _) => {
                    return Err(Refusal::untranslated(format!(
                        "`{word}` is out of place in this asm statement"
                    )));
                }
            }
        }
        Ok(statement)
    }
}

/// The characters that a string literal stands for.
pub fn contents(literal: &str) -> String {
    let Some((prefix, quoted)) = literal.split_once('"') else { return String::new() };
    if prefix.ends_with('R') {
        let inside = quoted.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        return inside.unwrap_or_default().0.to_owned();
    }
    let (mut text, mut rest) = (String::new(), quoted.strip_suffix('"').unwrap_or(quoted));
    while let Some(at) = rest.find('\\') {
        text += &rest[..at];
        let splice = splice_length(&rest.as_bytes()[at..]);
        rest = &rest[at + splice.max(1)..];
        if splice > 0 {
            continue;
        }
        let (radix, skipped, most) = if rest.starts_with('x') { (16, 1, 2) } else { (8, 0, 3) };
        let digits = rest[skipped..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let (character, length) =
            match (u8::from_str_radix(&rest[skipped..skipped + digits], radix), rest.chars().next()) {
                (Ok(byte), _) => (char::from(byte), skipped + digits),
                (_, Some('n')) => ('\n', 1),
                (_, Some('t' | 'r' | 'v' | 'f')) => (' ', 1),
                (_, Some(other)) => (other, other.len_utf8()),
                (_, None) => break,
            };
        text.push(character);
        rest = &rest[length..];
    }
    text + rest
}

/// Whether the text can only be PTX. Other instruction sets share some opcodes, but not with these suffixes.
pub fn is_plainly_ptx(text: &str) -> bool {
    const SUFFIXES: [&str; 14] = [
        "reg",
        "sync",
        "async",
        "cta",
        "gl",
        "gpu",
        "sys",
        "global",
        "cluster",
        "arrive",
        "wait",
        "launch_dependents",
        "L1",
        "L2",
    ];
    let words =
        || text.split(|c: char| c.is_whitespace() || ";{}".contains(c)).filter(|word| !word.is_empty());
    let is_suffix = |part: &str| Type::named(part).is_some() || SUFFIXES.contains(&part);
    // 32-bit Arm has `vadd.f32`, where PTX's video instructions name at least two types.
    let is_typed = |word: &str| {
        word.split('.').skip(1).filter(|part| is_suffix(part)).count()
            > usize::from(word.starts_with('v') && !word.starts_with("vote"))
    };
    words().any(is_typed)
        || words().eq(["trap"]) && text.contains(';')
        || words().eq(["exit"])
        || words().eq(["brkpt"])
}

/// Whether the text is for an AMD GPU already.
pub fn is_amd(text: &str) -> bool {
    let prefixes = ["v_", "s_", "ds_", "buffer_", "global_", "flat_", "scratch_", "image_"];
    prefixes.iter().any(|prefix| text.trim_start().starts_with(prefix)) && !is_plainly_ptx(text)
}
