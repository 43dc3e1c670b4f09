//! The kernels that a file declares or launches, judged by its tokens in every branch and macro.

use super::tokens::{Lexed, Tokens};
use std::collections::BTreeSet;

pub fn find(lexed: &Lexed<'_>) -> BTreeSet<String> {
    let parts = lexed.definitions().chain([lexed.code()]);
    parts.flat_map(|tokens| (0..tokens.len()).filter_map(move |index| name_near(tokens, index))).collect()
}

fn name_near(tokens: Tokens<'_>, index: usize) -> Option<String> {
    /// A declaration's name comes within this many tokens of `__global__`.
    const FARTHEST: usize = 64;
    let is_name = |&it: &usize| {
        let is_attribute = tokens.word(it).starts_with(b"__") && tokens.word(it).ends_with(b"__");
        tokens.is_identifier(it) && tokens.after(it) == b"(" && !is_attribute
    };
    let name = match tokens.word(index) {
        b"__global__" => (index..index + FARTHEST).find(is_name)?,
        b"<" if tokens.after(index) == b"<" && tokens.after(index + 1) == b"<" => {
            match tokens.before(index) {
                b">" => tokens.opening_angle(index - 1)?.checked_sub(1)?,
                _ => index.checked_sub(1)?,
            }
        }
        _ => return None,
    };
    Some(String::from_utf8_lossy(tokens.word(name)).into_owned())
}
