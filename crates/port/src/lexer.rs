//! A lossless lexer for C++: every byte belongs to exactly one token, whatever the input.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Blanks, line splices and a byte-order mark.
    Space,
    Newline,
    Comment,
    Identifier,
    Number,
    /// A string or character literal, with its prefix. One that is not closed ends with its line.
    Literal,
    /// The `<…>` or `"…"` of an `#include`.
    HeaderName,
    /// One character, or one of `::`, `->`, `##`, `--` and `...`. Angle brackets always stand alone.
    Punctuation,
}

/// It is kept small, since a file's tokens take several times the memory of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// It tells a bracket or a semicolon without a look at the text.
    pub first_byte: u8,
    start: u32,
    end: u32,
}

impl Token {
    /// A source is far smaller than 4 GiB.
    #[inline]
    fn new(kind: TokenKind, text: &[u8], range: Range<usize>) -> Self {
        Self { kind, first_byte: text[range.start], start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub fn end(self) -> usize {
        self.end as usize
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn is_trivia(self) -> bool {
        matches!(self.kind, TokenKind::Space | TokenKind::Newline | TokenKind::Comment)
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// How much of `# include` the current line has shown.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Start,
    Hash,
    Include,
    Other,
}

pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    line: Line,
}

fn continues_identifier(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The length of the backslash and line end at the start of `text`, or 0. Compilers allow blanks between.
pub fn splice_length(text: &[u8]) -> usize {
    let Some(rest) = text.strip_prefix(b"\\") else { return 0 };
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest[blanks..] {
        [b'\r', b'\n', ..] => blanks + 3,
        [b'\n' | b'\r', ..] => blanks + 2,
        _ => 0,
    }
}

pub fn without_splices(mut text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut clean = Vec::new();
    while let [first, ..] = text {
        let splice = splice_length(text);
        clean.extend((splice == 0).then_some(first));
        text = &text[splice.max(1)..];
    }
    clean.into()
}

/// The text from its first byte that is in no line splice.
fn after_splices(mut text: &[u8]) -> &[u8] {
    while let length @ 1.. = splice_length(text) {
        text = &text[length..];
    }
    text
}

/// How the first line of `text` ends, which is how the lines that the port adds do.
pub fn line_end(text: &[u8]) -> &'static str {
    match memchr::memchr2(b'\n', b'\r', text).map(|at| &text[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

pub fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, line: Line::Start }
    }

    /// The next token that is no space or comment. It takes the commonest ones by a shorter way than `next`.
    #[inline(always)]
    pub fn next_visible(&mut self) -> Option<Token> {
        use TokenKind::*;
        let text = self.text;
        loop {
            let mut start = self.at;
            while matches!(text.get(start), Some(b' ' | b'\t')) {
                start += 1;
            }
            let (kind, end, line) = match (*text.get(start)?, self.line) {
                (b'\n', _) => (Newline, start + 1, Line::Start),
                (
                    b'(' | b')' | b',' | b';' | b'[' | b']' | b'{' | b'}' | b'=' | b'*' | b'+' | b'&' | b'>',
                    _,
                ) => (Punctuation, start + 1, Line::Other),
                (b'a'..=b'z' | b'A'..=b'Z' | b'_', Line::Start | Line::Other) => {
                    let length = text[start..].iter().take_while(|&&byte| continues_identifier(byte)).count();
                    let may_go_on = matches!(text.get(start + length), Some(b'\\' | b'"' | b'\''));
                    if may_go_on {
                        (Space, start, self.line)
                    } else {
                        (Identifier, start + length, Line::Other)
                    }
                }
                (b'0'..=b'9', _) => {
                    self.at = start;
                    self.number();
                    (Number, self.at, Line::Other)
                }
                _ => (Space, start, self.line),
            };
            (self.at, self.line) = (end, line);
            if kind != Space {
                return Some(Token::new(kind, text, start..end));
            }
            match self.next()? {
                Token { kind: Space | Comment, .. } => {}
                token => return Some(token),
            }
        }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.at += memchr::memmem::find(self.rest(), end).map_or(self.rest().len(), |at| at + end.len());
    }

    fn at_line_end(&self) -> bool {
        matches!(self.rest(), [] | [b'\n' | b'\r', ..])
    }

    fn line_comment(&mut self) {
        loop {
            self.at += memchr::memchr3(b'\n', b'\r', b'\\', self.rest()).unwrap_or(self.rest().len());
            if self.at_line_end() {
                return;
            }
            self.at += splice_length(self.rest()).max(1);
        }
    }

    fn block_comment(&mut self, body: &[u8]) {
        let mut after_stars = memchr::memchr_iter(b'*', body).map(|star| after_splices(&body[star + 1..]));
        let rest = after_stars.find_map(|rest| rest.strip_prefix(b"/")).unwrap_or_default();
        self.at = self.text.len() - rest.len();
    }

    fn quoted(&mut self, close: u8, has_escapes: bool) {
        self.at += 1;
        while !self.at_line_end() {
            let rest = self.rest();
            self.at += match splice_length(rest) {
                0 if has_escapes && rest[0] == b'\\' => rest.len().min(2),
                splice => splice.max(1),
            };
            if rest[0] == close {
                return;
            }
        }
    }

    fn raw_string(&mut self) {
        const LONGEST_DELIMITER: usize = 16;
        let rest = &self.rest()[1..];
        match rest.iter().take(LONGEST_DELIMITER + 1).position(|byte| b"(\" \\\n\r".contains(byte)) {
            Some(length) if rest[length] == b'(' => {
                self.at += length + 2;
                self.skip_past(&[b")", &rest[..length], b"\""].concat());
            }
            _ => self.quoted(b'"', true),
        }
    }

    fn word(&mut self) -> TokenKind {
        let start = self.at;
        loop {
            self.skip_while(continues_identifier);
            match splice_length(self.rest()) {
                splice @ 1.. if self.rest().get(splice).is_some_and(|&next| continues_identifier(next)) => {
                    self.at += splice;
                }
                _ => break,
            }
        }
        match (self.rest().first(), &self.text[start..self.at]) {
            (Some(b'"'), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => self.raw_string(),
            (Some(&quote @ (b'"' | b'\'')), b"L" | b"u" | b"U" | b"u8") => self.quoted(quote, true),
            _ => return TokenKind::Identifier,
        }
        TokenKind::Literal
    }

    fn number(&mut self) {
        loop {
            self.at += match self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
                [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
                [byte, ..] if continues_identifier(*byte) || *byte == b'.' => 1,
                _ => return,
            };
        }
    }

    fn scan(&mut self) -> TokenKind {
        use TokenKind::*;
        let start = self.at;
        let (kind, length) = match self.rest() {
            [b'\r', b'\n', ..] => (Newline, 2),
            [b'\n' | b'\r', ..] => (Newline, 1),
            [b' ' | b'\t' | 0x0b | 0x0c, ..] => {
                self.skip_while(|byte| matches!(byte, b' ' | b'\t' | 0x0b | 0x0c));
                return Space;
            }
            [b'/', rest @ ..] if after_splices(rest).starts_with(b"/") => {
                self.line_comment();
                return Comment;
            }
            [b'/', rest @ ..] if after_splices(rest).starts_with(b"*") => {
                self.block_comment(&after_splices(rest)[1..]);
                return Comment;
            }
            [open @ (b'<' | b'"'), ..] if self.line == Line::Include => {
                self.quoted(if *open == b'<' { b'>' } else { b'"' }, false);
                return HeaderName;
            }
            [quote @ (b'"' | b'\''), ..] => {
                self.quoted(*quote, true);
                return Literal;
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                self.number();
                return Number;
            }
            rest if start == 0 && rest.starts_with(BYTE_ORDER_MARK) => (Space, BYTE_ORDER_MARK.len()),
            [byte, ..] if continues_identifier(*byte) => return self.word(),
            [b'.', b'.', b'.', ..] => (Punctuation, 3),
            [b':', b':', ..] | [b'-', b'>' | b'-', ..] | [b'#', b'#', ..] => (Punctuation, 2),
            rest => match splice_length(rest) {
                0 => (Punctuation, 1),
                splice => (Space, splice),
            },
        };
        self.at += length;
        kind
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let start = self.at;
        if start == self.text.len() {
            return None;
        }
        let kind = self.scan();
        self.line = match (kind, self.line) {
            (TokenKind::Newline, _) => Line::Start,
            (TokenKind::Space | TokenKind::Comment, line) | (_, line @ Line::Other) => line,
            (_, line) => match (line, &self.text[start..self.at]) {
                (Line::Start, b"#") => Line::Hash,
                (Line::Hash, b"include" | b"include_next") => Line::Include,
                _ => Line::Other,
            },
        };
        Some(Token::new(kind, self.text, start..self.at))
    }
}

/// The first place where an identifier stands outside comments and literals.
pub fn find_word(text: &[u8], word: &str) -> Option<Range<usize>> {
    memchr::memmem::find(text, word.as_bytes())?;
    Lexer::new(text).map(Token::range).find(|range| &text[range.clone()] == word.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn significant(text: &str) -> Vec<&str> {
        Lexer::new(text.as_bytes())
            .filter(|token| !token.is_trivia())
            .map(|token| &text[token.range()])
            .collect()
    }

    #[test]
    fn literals_hide_their_contents() {
        assert_eq!(
            significant(r#"a R"x(b )" c)x" '\'' u8"\\" d"#),
            ["a", r#"R"x(b )" c)x""#, r"'\''", r#"u8"\\""#, "d"]
        );
        assert_eq!(significant("1'000'000 x 1e-3f"), ["1'000'000", "x", "1e-3f"]);
    }

    #[test]
    fn an_open_quote_ends_with_its_line() {
        assert_eq!(significant("don't\nnext"), ["don", "'t", "next"]);
    }

    #[test]
    fn splices_continue_comments_and_names() {
        assert_eq!(significant("// a \\\r\n b\ncuda\\\nFree \\\n x"), ["cuda\\\nFree", "x"]);
        assert_eq!(significant("/\\\n* a *\\\r/ b /\\\n/ c"), ["b"]);
    }

    #[test]
    fn a_header_name_is_one_token() {
        assert_eq!(
            significant("# include <a//b.h>\n#include \"c\\\"\nx<y"),
            ["#", "include", "<a//b.h>", "#", "include", "\"c\\\"", "x", "<", "y"]
        );
    }
}
