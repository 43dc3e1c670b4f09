//! Finds the templates that nvcc does not read until they are instantiated.

use super::scopes::{Scope, ScopeKind, Scopes};
use super::tokens::Lexed;
use std::ops::Range;

/// The body around an offset, with its braces, if it is that of a function template or of a class template's member.
pub fn template_body_around(text: &[u8], offset: usize) -> Option<Range<usize>> {
    let lexed = Lexed::new(text);
    let (code, scopes) = (lexed.code(), Scopes::of_code(&lexed));
    let at = code.list.binary_search_by_key(&offset, |token| token.start()).ok()?;
    let parent = |scope: &&Scope<'_>| {
        (!scope.head.is_empty() || scope.kind != ScopeKind::Global).then(|| &scopes.list[scope.parent])
    };
    let around: Vec<_> = std::iter::successors(Some(scopes.at(at)), parent).collect();
    let body = around.iter().rposition(|scope| scope.kind == ScopeKind::Block)?;
    let has_parameters =
        |index| (code.word(index), code.after(index)) == (b"template", b"<") && code.word(index + 2) != b">";
    let is_generic = around[body..].iter().any(|scope| scope.head.clone().any(has_parameters));
    let (open, close) = (around[body].head.end, around[body].close);
    (is_generic && close < code.len()).then(|| code.range(open).start..code.range(close).end)
}

/// Whether a file has anything but directives.
pub fn has_code(text: &[u8]) -> bool {
    !Lexed::new(text).code().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_body_is_the_outermost_block_of_a_template() {
        let body = |text: &'static str| Some(&text[template_body_around(text.as_bytes(), text.find('X')?)?]);
        assert_eq!(
            body("namespace n { template <int N> void f() { if (N) { X; } } }"),
            Some("{ if (N) { X; } }")
        );
        assert_eq!(body("template <class T> struct S { void f() { X; } };"), Some("{ X; }"));
        assert_eq!(body("template <class T> struct S { X member; };"), None);
        assert_eq!(body("template <> void f<1>() { X; }"), None);
    }
}
