//! A file's significant tokens, split into code and preprocessor directives.

use super::lexer::{Lexer, Token, TokenKind, without_splices};
use super::vocabulary::Vocabulary;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

/// A run of tokens: a file's code across all its `#if` branches, or one directive.
///
/// An index past either end gives an empty word, so `i.wrapping_sub(1)` is always safe to look at.
#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    pub text: &'a [u8],
    pub list: &'a [Token],
}

impl<'a> Tokens<'a> {
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.list.len()
    }

    #[inline]
    pub fn word(self, index: usize) -> &'a [u8] {
        self.list.get(index).map_or(&[], |token| &self.text[token.range()])
    }

    #[inline]
    pub fn before(self, index: usize) -> &'a [u8] {
        self.word(index.wrapping_sub(1))
    }

    #[inline]
    pub fn after(self, index: usize) -> &'a [u8] {
        self.word(index.wrapping_add(1))
    }

    #[inline]
    pub fn is_identifier(self, index: usize) -> bool {
        self.list.get(index).is_some_and(|token| token.kind == TokenKind::Identifier)
    }

    /// The indices of the identifiers.
    pub fn identifiers(self) -> impl Iterator<Item = usize> + Clone + use<'a> {
        (0..self.len()).filter(move |&index| self.list[index].kind == TokenKind::Identifier)
    }

    /// The indices within a range of the tokens that start with a wanted byte.
    pub fn starting_with(
        self,
        range: Range<usize>,
        is_wanted: impl Fn(u8) -> bool,
    ) -> impl Iterator<Item = usize> {
        let tokens = range.clone().zip(&self.list[range]);
        tokens.filter(move |(_, token)| is_wanted(token.first_byte)).map(|(index, _)| index)
    }

    /// The word without line splices.
    pub fn spelling(self, index: usize) -> Cow<'a, [u8]> {
        let word = self.word(index);
        // A loop beats a search in so few bytes.
        let is_plain =
            word.ends_with(b"\"") || word.iter().fold(true, |is_plain, &byte| is_plain & (byte != b'\\'));
        if is_plain { word.into() } else { without_splices(word) }
    }

    pub fn range(self, index: usize) -> Range<usize> {
        self.list[index].range()
    }

    /// Whether nothing stands between a token and the next.
    pub fn touches_next(self, index: usize) -> bool {
        matches!(self.list.get(index..), Some([first, second, ..]) if first.end() == second.start())
    }

    pub fn skip(self, count: usize) -> Self {
        Self { text: self.text, list: self.list.get(count..).unwrap_or_default() }
    }

    /// Of the tokens of a `#define`.
    pub fn macro_body(self) -> Self {
        let has_parameters = self.word(2) == b"(" && self.touches_next(1);
        self.skip(if has_parameters { self.closing(2).map_or(self.len(), |close| close + 1) } else { 2 })
    }

    /// The bracket that closes the `(`, `[` or `{` at `open`.
    pub fn closing(self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open..self.len()).find(|&index| {
            depth += nesting(self.word(index));
            depth <= 0
        })
    }

    /// The bracket that opens the `)`, `]` or `}` at `close`.
    pub fn opening(self, close: usize) -> Option<usize> {
        let mut depth = 0;
        (0..=close).rev().find(|&index| {
            depth -= nesting(self.word(index));
            depth <= 0
        })
    }

    /// The `<` that opens the template arguments which end at `close`.
    pub fn opening_angle(self, close: usize) -> Option<usize> {
        let mut depth = 0;
        let statement =
            (0..=close).rev().take_while(|&index| !matches!(self.word(index), b";" | b"{" | b"}"));
        statement.into_iter().find(|&index| {
            depth += i32::from(self.word(index) == b">") - i32::from(self.word(index) == b"<");
            depth <= 0
        })
    }

    /// The tokens of each argument between the `(` at `open` and its `)`.
    pub fn arguments(self, open: usize) -> Option<Vec<Range<usize>>> {
        let close = (self.word(open) == b"(").then(|| self.closing(open))??;
        let (mut arguments, mut start, mut depth) = (Vec::new(), open + 1, 0);
        for index in open + 1..close {
            depth += nesting(self.word(index));
            if depth == 0 && self.word(index) == b"," {
                arguments.push(start..index);
                start = index + 1;
            }
        }
        arguments.push(start..close);
        Some(arguments)
    }
}

/// 1 for an opening bracket, -1 for a closing one. Angle brackets do not count.
pub fn nesting(word: &[u8]) -> i32 {
    match word {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" => -1,
        _ => 0,
    }
}

pub struct Directive {
    /// From its name on, without the `#`.
    tokens: Range<usize>,
    /// The offset after its line end.
    pub line_end: usize,
    /// The index of the first code token after it.
    pub position: usize,
    /// Whether an `#if` other than the include guard surrounds it.
    pub is_conditional: bool,
}

pub struct Lexed<'a> {
    text: &'a [u8],
    code: Vec<Token>,
    directive_tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    /// Whether the first two directives and the last form an include guard.
    pub has_guard: bool,
    /// The runs of code tokens that an `#if` other than the guard surrounds.
    conditional_code: Vec<Range<usize>>,
    /// The ranges of the names in `#define`s, sorted by name.
    macro_names: OnceLock<Vec<Range<usize>>>,
    vocabulary: OnceLock<Vocabulary>,
}

impl<'a> Lexed<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let (mut code, mut directive_tokens) = (Vec::with_capacity(text.len() / 4), Vec::new());
        let mut directives = Vec::new();
        let mut lexer = Lexer::new(text);
        let mut at_line_start = true;
        while let Some(token) = lexer.next_visible() {
            if token.kind == TokenKind::Newline {
                at_line_start = true;
            } else if at_line_start && token.first_byte == b'#' && token.range().len() == 1 {
                let (first, mut line_end) = (directive_tokens.len(), text.len());
                while let Some(token) = lexer.next_visible() {
                    if token.kind == TokenKind::Newline {
                        line_end = token.end();
                        break;
                    }
                    directive_tokens.push(token);
                }
                let tokens = first..directive_tokens.len();
                directives.push(Directive { tokens, line_end, position: code.len(), is_conditional: false });
            } else {
                at_line_start = false;
                code.push(token);
            }
        }
        let (conditional_code, macro_names, vocabulary) = Default::default();
        let mut lexed = Self {
            text,
            code,
            directive_tokens,
            directives,
            has_guard: false,
            conditional_code,
            macro_names,
            vocabulary,
        };
        lexed.mark_conditionals();
        lexed
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// Whether the text holds one of these, if only in a comment. This is far quicker than a walk over the tokens.
    pub fn may_mention(&self, words: &[&str]) -> bool {
        words.iter().any(|word| memchr::memmem::find(self.text, word.as_bytes()).is_some())
    }

    pub fn code(&self) -> Tokens<'_> {
        Tokens { text: self.text, list: &self.code }
    }

    /// The indices of the code's identifiers whose words are wanted.
    pub fn find(&self, is_wanted: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = usize> {
        self.vocabulary.get_or_init(|| Vocabulary::of(self.code())).find(self.text, is_wanted).into_iter()
    }

    /// Every identifier of the `#define`s, and then those of the code whose words may matter.
    pub fn candidates(
        &self,
        may_matter: impl Fn(&[u8]) -> bool,
    ) -> impl Iterator<Item = (Tokens<'_>, usize)> {
        let in_macros =
            self.definitions().flat_map(|tokens| tokens.identifiers().map(move |index| (tokens, index)));
        in_macros.chain(self.find(may_matter).map(|index| (self.code(), index)))
    }

    /// The directive's name is its first token.
    pub fn tokens_of(&self, directive: &Directive) -> Tokens<'_> {
        Tokens { text: self.text, list: &self.directive_tokens[directive.tokens.clone()] }
    }

    /// The tokens of each directive.
    pub fn directive_runs(&self) -> impl Iterator<Item = Tokens<'_>> + Clone {
        self.directives.iter().map(|directive| self.tokens_of(directive))
    }

    /// The tokens of each `#define`: `define`, the macro's name, and the rest.
    pub fn definitions(&self) -> impl Iterator<Item = Tokens<'_>> + Clone {
        self.directive_runs().filter(|tokens| tokens.word(0) == b"define")
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        let word = |range: &Range<usize>| &self.text[range.clone()];
        let names = self.macro_names.get_or_init(|| {
            let mut names: Vec<_> =
                self.definitions().filter(|it| it.len() > 1).map(|it| it.range(1)).collect();
            names.sort_by_key(word);
            names
        });
        names.binary_search_by_key(&name, word).is_ok()
    }

    pub fn is_conditional(&self, code_index: usize) -> bool {
        let next = self.conditional_code.partition_point(|run| run.end <= code_index);
        self.conditional_code.get(next).is_some_and(|run| run.contains(&code_index))
    }

    /// The macro whose being defined is all that decides whether this code is compiled.
    pub fn switch_of(&self, code_index: usize) -> Option<&[u8]> {
        let earlier = self.directives.partition_point(|directive| directive.position <= code_index);
        let open = self.directives[..earlier].iter().rposition(|directive| !directive.is_conditional)?;
        let opens_branch = |directive: &Directive| {
            matches!(self.tokens_of(directive).word(0), [b'i', b'f', ..] | [b'e', b'l', ..])
        };
        let test = self.tokens_of(&self.directives[open]);
        match Vec::from_iter((0..test.len()).map(|index| test.word(index)))[..] {
            _ if !self.is_conditional(code_index)
                || self.directives[open + 1..earlier].iter().any(opens_branch) =>
            {
                None
            }
            [b"ifdef", name] | [b"if", b"defined", name] | [b"if", b"defined", b"(", name, b")"] => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The index of the directive that ends the `#if` of the given one, or starts its next branch.
    fn end_of_branch(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        (open + 1..self.directives.len()).find(|&index| {
            match self.tokens_of(&self.directives[index]).word(0) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                name => return depth == 0 && (name == b"endif" || name.starts_with(b"el")),
            }
            false
        })
    }

    fn find_guard(&self) -> bool {
        let [first, second, .., last] = &self.directives[..] else { return false };
        let (test, definition) = (self.tokens_of(first), self.tokens_of(second));
        let words: Vec<_> = (0..test.len()).map(|index| test.word(index)).collect();
        let guard = match words[..] {
            [b"ifndef", name]
            | [b"if", b"!", b"defined", name]
            | [b"if", b"!", b"defined", b"(", name, b")"] => name,
            _ => return false,
        };
        (definition.word(0), definition.word(1)) == (b"define", guard)
            && second.position == 0
            && last.position == self.code.len()
            && self.end_of_branch(0) == Some(self.directives.len() - 1)
    }

    fn mark_conditionals(&mut self) {
        self.has_guard = self.find_guard();
        let guard = usize::from(self.has_guard);
        let mut depth = 0_usize;
        for index in guard..self.directives.len() - guard {
            let position = self.directives[index].position;
            self.directives[index].is_conditional = depth > 0;
            match self.tokens_of(&self.directives[index]).word(0) {
                b"if" | b"ifdef" | b"ifndef" => {
                    self.conditional_code.extend((depth == 0).then_some(position..usize::MAX));
                    depth += 1;
                }
                b"endif" if depth > 0 => {
                    depth -= 1;
                    if let (0, Some(run)) = (depth, self.conditional_code.last_mut()) {
                        run.end = position;
                    }
                }
                _ => {}
            }
        }
    }
}
