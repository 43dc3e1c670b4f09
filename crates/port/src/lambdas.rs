//! nvcc's extended lambdas, for a unit that asks about their types. clang's closure types do not show `__device__`.

use super::port::FilePort;
use super::tokens::{Lexed, Tokens};
use waveport_ir::Edit;

const HEADER: &str = "waveport/extended_lambdas.h";

pub fn asks_about_lambdas(port: &FilePort) -> bool {
    port.headers.contains(HEADER)
}

/// Puts a mark before each lambda that has words after its captures. They may be macros, so the header reads them.
pub fn mark_lambdas(port: &mut FilePort, text: &[u8]) {
    let lexed = Lexed::new(text);
    for tokens in lexed.definitions().map(Tokens::macro_body).chain([lexed.code()]) {
        for open in (0..tokens.len()).filter(|&index| may_start_lambda(tokens, index)) {
            let start = tokens.range(open).start;
            if let Some(mark) = mark(tokens, open).filter(|_| !port.frozen.touches(&tokens.range(open))) {
                port.edits.push(Edit::insert(start, mark));
                port.headers.insert(HEADER);
            }
        }
    }
}

fn may_start_lambda(tokens: Tokens<'_>, open: usize) -> bool {
    let follows_operand = tokens.is_identifier(open.wrapping_sub(1)) && tokens.before(open) != b"return"
        || matches!(tokens.before(open), b"]" | b"[" | b")" | b">" | b"*" | b"&");
    tokens.word(open) == b"[" && tokens.after(open) != b"[" && !follows_operand
}

fn mark(tokens: Tokens<'_>, open: usize) -> Option<String> {
    let (mut index, mut words) = (tokens.closing(open)? + 1, Vec::new());
    while tokens.is_identifier(index) && tokens.word(index) != b"mutable" {
        if tokens.word(index) == b"__attribute__" {
            index = tokens.closing(index + 1)?;
        } else {
            words.push(String::from_utf8_lossy(tokens.word(index)));
        }
        index += 1;
    }
    if words.is_empty() || !matches!(tokens.word(index), b"(" | b"{" | b"<" | b"mutable" | b"") {
        return None;
    }
    if tokens.word(index) == b"(" {
        index = tokens.closing(index)?;
    }
    let body = (index..tokens.len()).find(|&at| tokens.word(at) == b"{");
    // A lambda that is called on the spot never shows its type.
    if body.and_then(|body| tokens.closing(body)).is_some_and(|close| tokens.after(close) == b"(") {
        return None;
    }
    let head_has = |word: &[u8]| (index..body.unwrap_or(index)).any(|at| tokens.word(at) == word);
    let name = if body.is_none() || head_has(b"decltype") || head_has(b"sizeof") {
        "WP_UNREAD_LAMBDA"
    } else if head_has(b"->") {
        "WP_TYPED_LAMBDA"
    } else {
        "WP_LAMBDA"
    };
    let gap = if tokens.before(open) == b"return" && tokens.touches_next(open - 1) { " " } else { "" };
    Some(format!("{gap}{name}({}) ", words.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use waveport_ir::EditSet;

    #[test]
    fn only_lambdas_with_attributes_are_marked() {
        let marked = |text: &str| {
            let mut port = FilePort::default();
            mark_lambdas(&mut port, text.as_bytes());
            String::from_utf8(EditSet::new(port.edits).unwrap().apply(text.as_bytes()).unwrap()).unwrap()
        };
        assert_eq!(marked("return[=] HD () -> int {};"), "return WP_TYPED_LAMBDA(HD) [=] HD () -> int {};");
        assert_eq!(marked("#define L(c) [c] HD\n"), "#define L(c) WP_UNREAD_LAMBDA(HD) [c] HD\n");
        let others = "[[nodiscard]] int f(); a[i] and (b); delete[] p; g([] mutable {}, [] HD {}());";
        assert_eq!(marked(others), others);
    }
}
