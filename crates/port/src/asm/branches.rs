//! The `#if` branches of a file, and whether a build for sm_90 takes them.

use super::ptx;
use crate::tokens::{Lexed, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taken {
    Never,
    Perhaps,
    Always,
}

impl Taken {
    fn opposite(self) -> Self {
        [Self::Always, Self::Perhaps, Self::Never][self as usize]
    }
}

/// Where some text stands among the `#if`s.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The index of the directive that opens each branch around it, outermost first.
    pub path: Vec<usize>,
    pub taken: Taken,
}

pub struct Branches {
    /// The offset from which each holds.
    changes: Vec<(usize, Branch)>,
}

impl Branches {
    pub fn of(lexed: &Lexed<'_>) -> Self {
        let mut changes = vec![(0, Branch { path: Vec::new(), taken: Taken::Always })];
        // For each open `#if`: its current branch, whether that is taken, and whether any so far is.
        let mut open: Vec<(usize, Taken, Taken)> = Vec::new();
        for (index, directive) in lexed.directives.iter().enumerate().skip(usize::from(lexed.has_guard)) {
            let tokens = lexed.tokens_of(directive);
            let test = || condition(tokens);
            match (tokens.word(0), open.last_mut()) {
                (b"if" | b"ifdef" | b"ifndef", _) => open.push((index, test(), test())),
                (b"else" | b"elif" | b"elifdef" | b"elifndef", Some(last)) => {
                    *last = (index, test().min(last.2.opposite()), test().max(last.2));
                }
                (b"endif", Some(_)) => drop(open.pop()),
                _ => continue,
            }
            let taken = open.iter().map(|branch| branch.1).min().unwrap_or(Taken::Always);
            changes.push((
                directive.line_end,
                Branch { path: open.iter().map(|branch| branch.0).collect(), taken },
            ));
        }
        Self { changes }
    }

    pub fn at(&self, offset: usize) -> &Branch {
        &self.changes[self.changes.partition_point(|(from, _)| *from <= offset) - 1].1
    }
}

fn known_value(name: &[u8]) -> Option<&'static str> {
    match name {
        b"__CUDA_ARCH__" => Some("900"),
        b"__CUDACC__" | b"__NVCC__" | b"__cplusplus" => Some("1"),
        _ => None,
    }
}

fn condition(directive: Tokens<'_>) -> Taken {
    let (keyword, mut text) = (directive.word(0), String::new());
    let is_defined = if known_value(directive.word(1)).is_some() { Taken::Always } else { Taken::Perhaps };
    match keyword {
        b"else" => return Taken::Always,
        b"ifdef" | b"elifdef" => return is_defined,
        b"ifndef" | b"elifndef" => return is_defined.opposite(),
        _ => {}
    }
    for index in 1..directive.len() {
        match directive.word(index) {
            b"defined" => text += "!!",
            b"__cplusplus" if !text.trim_end_matches('(').ends_with("!!") => return Taken::Perhaps,
            word => text += &known_value(word).map_or(String::from_utf8_lossy(word), Into::into),
        }
    }
    ptx::evaluate(&text).map_or(Taken::Perhaps, |value| if value == 0 { Taken::Never } else { Taken::Always })
}
