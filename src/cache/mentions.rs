//! Finds what, besides its own bytes, a text can make the preprocessor depend on.
//!
//! It errs towards finding too much: every `#if` branch counts, and so do comments.

use memchr::memmem;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// What changes with the clock, or reads a file without naming it as a header.
const UNTRACKABLE: [&str; 6] =
    ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_embed", ".incbin", ".include \\\""];

#[derive(Debug, Default, PartialEq)]
pub struct Mentions {
    /// The names in `#include` and `__has_include`.
    pub headers: BTreeSet<Vec<u8>>,
    /// Whether a macro names a header, which may then be any.
    pub has_computed_include: bool,
    /// Whether the result may change while no file that is known to matter does.
    pub is_untrackable: bool,
}

impl Mentions {
    pub fn in_text(text: &[u8]) -> Self {
        let text = &*without_splices(text);
        let is_embed =
            |at: usize| starts_directive(&text[..at]) && text.get(at + 5).is_some_and(|it| !is_word(it));
        let is_untrackable = UNTRACKABLE.iter().any(|word| memmem::find(text, word.as_bytes()).is_some())
            || memmem::find_iter(text, "embed").any(is_embed);
        let mut found = Self { is_untrackable, ..Self::default() };
        for word in ["include", "import"] {
            memmem::find_iter(text, word).for_each(|at| found.add(&text[..at], &text[at + word.len()..]));
        }
        found
    }

    /// The names that a library's header asks for with `__has_include`. What it does include, clang lists.
    pub fn probes_in(text: &[u8]) -> BTreeSet<Vec<u8>> {
        let mut found = Self::default();
        for end in memmem::find_iter(text, "__has_include").map(|at| at + "__has_include".len()) {
            found.add(b"__has_", &text[end..]);
        }
        found.headers
    }

    fn add(&mut self, before: &[u8], after: &[u8]) {
        let is_probe = before.ends_with(b"__has_");
        let after = without_blanks(after.strip_prefix(b"_next").unwrap_or(after));
        let operand = match after.strip_prefix(b"(") {
            Some(inside) if is_probe => without_blanks(inside),
            None if starts_directive(before) => after,
            _ => return,
        };
        let name = |end: u8| {
            let mut bytes =
                operand[1..].iter().take_while(|&&byte| byte != b'\n').take(libc::PATH_MAX as usize);
            bytes.position(|&byte| byte == end).map(|length| operand[1..][..length].to_vec())
        };
        match operand.first() {
            Some(b'<') => self.headers.extend(name(b'>')),
            Some(b'"') => self.headers.extend(name(b'"')),
            _ if is_probe => (self.has_computed_include, self.is_untrackable) = (true, true),
            first => self.has_computed_include |= first.is_some_and(is_word),
        }
    }
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c)
}

/// Whether the word after `before` may be the name of a directive.
fn starts_directive(before: &[u8]) -> bool {
    let before = &before[..before.len() - before.iter().rev().take_while(|it| is_blank(it)).count()];
    [&b"#"[..], b"%:", b"*/"].iter().any(|end| before.ends_with(end))
}

fn without_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = &text[text.iter().take_while(|it| is_blank(it)).count()..];
        // The bound keeps a file of comments that never end from taking quadratic time.
        let comment = text.strip_prefix(b"/*").map(|inside| &inside[..inside.len().min(1024)]);
        match comment.and_then(|inside| memmem::find(inside, b"*/")) {
            Some(length) => text = &text[length + 4..],
            None => return text,
        }
    }
}

fn without_splices(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut joined, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'\\', text) {
        let blanks = text[at + 1..].iter().take_while(|it| is_blank(it)).count();
        let line_end = match text[at + 1 + blanks..] {
            [b'\r', b'\n', ..] => 2,
            [b'\n' | b'\r', ..] => 1,
            _ => continue,
        };
        joined.extend_from_slice(&text[copied..at]);
        copied = at + 1 + blanks + line_end;
    }
    if copied == 0 { text.into() } else { [&joined, &text[copied..]].concat().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_found_however_its_line_is_written() {
        let text = "#include <a>\n # /**/ include /* x */ \"b\"\n#inc\\\r\nlude_next<c>\n%:import <d>\n\
                    #if defined(__has_include) && __has_include ( \"e\" )\n#ifdef __has_include\n\
                    // we include \"no\", and embed it\nint included = include(x);";
        let headers = ["a", "b", "c", "d", "e"].map(Vec::from).into();
        assert_eq!(Mentions::in_text(text.as_bytes()), Mentions { headers, ..Mentions::default() });
        assert_eq!(Mentions::probes_in(text.as_bytes()), [b"e".to_vec()].into());
    }

    #[test]
    fn macros_and_the_clock_are_noticed() {
        let flags = |text: &str| {
            let found = Mentions::in_text(text.as_bytes());
            (found.has_computed_include, found.is_untrackable)
        };
        assert_eq!(flags("#include HEADER"), (true, false));
        assert_eq!(flags("#define HAS(x) __has_include(x)"), (true, true));
        for text in ["__DA\\\nTE__", "__TIME__", "# embed \"data\"", "asm(\".incbin \\\"x\\\"\");"] {
            assert_eq!(flags(text), (false, true), "{text}");
        }
    }
}
