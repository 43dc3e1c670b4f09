//! The limit on nesting, which bounds every search for a matching bracket or `#endif`.

use super::tokens::{Lexed, Tokens, nesting};
use std::ops::Range;

/// clang itself stops at a few hundred brackets.
const DEEPEST: usize = 1000;

/// The token at which the file goes too deep, and the reason to refuse it.
pub fn too_deep(lexed: &Lexed<'_>) -> Option<(Range<usize>, String)> {
    let refusal = |at, what| Some((at, format!("{what} nest more than {DEEPEST} deep")));
    let code = lexed.code();
    let (mut depth, mut done, mut conditions) = (0, 0, Vec::new());
    for directive in &lexed.directives {
        let tokens = lexed.tokens_of(directive);
        let in_code = descend(code, done..directive.position, &mut depth);
        if let Some(bracket) = in_code.or_else(|| descend(tokens, 0..tokens.len(), &mut 0)) {
            return refusal(bracket, "brackets");
        }
        done = directive.position;
        match tokens.word(0) {
            b"if" | b"ifdef" | b"ifndef" if conditions.len() == DEEPEST => {
                return refusal(tokens.range(0), "`#if` directives");
            }
            b"if" | b"ifdef" | b"ifndef" => conditions.push(depth),
            b"endif" => drop(conditions.pop()),
            // Branches often open the same brace.
            name if name.starts_with(b"el") => depth = conditions.last().copied().unwrap_or(depth),
            _ => {}
        }
    }
    refusal(descend(code, done..code.len(), &mut depth)?, "brackets")
}

fn descend(tokens: Tokens<'_>, indices: Range<usize>, depth: &mut usize) -> Option<Range<usize>> {
    let too_deep = tokens.starting_with(indices, |byte| nesting(&[byte]) != 0).find(|&index| {
        *depth = depth.saturating_add_signed(nesting(tokens.word(index)) as isize);
        *depth > DEEPEST
    });
    too_deep.map(|index| tokens.range(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_counts_within_one_branch_or_macro() {
        let place = |text: String| too_deep(&Lexed::new(text.as_bytes())).map(|(range, _)| range.start);
        assert_eq!(place("(".repeat(200_000)), Some(DEEPEST));
        assert_eq!(place(format!("#define A {}", "[".repeat(2000))), Some(10 + DEEPEST));
        assert_eq!(place("#if A\n".repeat(2000)), Some(6 * DEEPEST + 1));
        assert_eq!(place("#if A\nf() {\n#else\ng() {\n#endif\n}\n#define B {\n".repeat(2000)), None);
    }
}
