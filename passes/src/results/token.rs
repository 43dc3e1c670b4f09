//! Steps through the text that the fixes edit.

use std::ops::Range;
use waveport_facts::Program;
use waveport_facts::text::{Definition, Place, is_word, nesting};
use waveport_ir::syntax::NodeId;
use waveport_ir::{FileId, Repair};

/// A token of a file's code, or of a macro's body.
#[derive(Clone, Copy)]
pub struct Token<'p> {
    pub program: &'p Program<'p>,
    pub file: FileId,
    pub definition: Option<&'p Definition<'p>>,
    index: usize,
}

impl<'p> Token<'p> {
    /// The first token of the code at or after a place.
    pub fn in_code(program: &'p Program<'p>, file: FileId, at: usize) -> Self {
        Self { program, file, definition: None, index: program.text.index_at((file, at)) }
    }

    /// The token that starts exactly at a place, in the code or in a `#define`.
    pub fn at(program: &'p Program<'p>, (file, at): Place) -> Option<Self> {
        let text = &program.text;
        if let Some(index) = text.token_at((file, at)) {
            return Some(Self { program, file, definition: None, index });
        }
        let line = text.directives(file).iter().find(|line| line.range.contains(&at))?;
        text.definitions(line.operands.first()?).iter().find_map(|definition| {
            let index = definition.placed_body().position(|(_, place)| place == (file, at))?;
            Some(Self { program, file, definition: Some(definition), index })
        })
    }

    /// The first token of a node.
    pub fn first_of(program: &'p Program<'p>, node: NodeId) -> Option<Self> {
        Self::at(program, program.syntax[node].starts_at?)
    }

    /// The name that a node declares or uses.
    pub fn name_of(program: &'p Program<'p>, node: NodeId) -> Option<Self> {
        Self::at(program, program.syntax[node].spelled_at?)
    }

    /// The first token of a macro's body.
    pub fn in_body(program: &'p Program<'p>, definition: &'p Definition<'p>) -> Self {
        Self { program, file: definition.span.file, definition: Some(definition), index: 0 }
    }

    /// Empty beyond either end of the code or the macro.
    pub fn word(self) -> &'p str {
        match self.definition {
            Some(definition) => definition.body.get(self.index).copied().unwrap_or_default(),
            None => self.program.text.token(self.file, self.index),
        }
    }

    pub fn start(self) -> usize {
        match self.definition {
            Some(definition) => {
                definition.placed_body().nth(self.index).map_or(usize::MAX, |(_, (_, start))| start)
            }
            None => self.program.text.start(self.file, self.index),
        }
    }

    /// Its start, unless it is beyond either end.
    pub fn offset(self) -> Option<usize> {
        (!self.word().is_empty()).then(|| self.start())
    }

    /// Its bytes, if it is this word.
    pub fn expect(self, word: &str) -> Option<Range<usize>> {
        self.offset().filter(|_| self.word() == word).map(|start| start..self.end())
    }

    pub fn end(self) -> usize {
        self.start().saturating_add(self.word().len())
    }

    pub fn ahead(self, count: usize) -> Self {
        Self { index: self.index.wrapping_add(count), ..self }
    }

    pub fn next(self) -> Self {
        self.ahead(1)
    }

    pub fn previous(self) -> Self {
        Self { index: self.index.wrapping_sub(1), ..self }
    }

    pub fn onwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |token| Some(token.next()))
            .take_while(|token| !token.word().is_empty())
    }

    pub fn backwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |token| Some(token.previous()))
            .take_while(|token| !token.word().is_empty())
    }

    /// The bracket that closes this one.
    pub fn closing(self) -> Option<Self> {
        let mut depth = 0;
        self.onwards().find(|token| {
            depth += nesting(token.word());
            depth <= 0
        })
    }

    /// Whether the two are both in a file's code, or both in one macro.
    pub fn is_beside(self, other: Self) -> bool {
        self.file == other.file
            && self.definition.map(Definition::place) == other.definition.map(Definition::place)
    }

    pub fn is_in_macro(self) -> bool {
        self.definition.is_some()
    }

    /// The first token from here on that is this word and is in no bracket that opens on the way.
    pub fn find(self, word: &str) -> Option<Self> {
        let mut depth = 0;
        for token in self.onwards() {
            if depth == 0 && token.word() == word {
                return Some(token);
            }
            depth += nesting(token.word());
            if depth < 0 {
                break;
            }
        }
        None
    }

    /// The innermost bracket that is open here, and how many commas of its own come before this token.
    pub fn enclosing(self) -> Option<(Self, usize)> {
        let (mut depth, mut commas) = (0, 0);
        let open = self.previous().backwards().find(|token| {
            depth += nesting(token.word());
            commas += usize::from(depth == 0 && token.word() == ",");
            depth > 0
        });
        Some((open?, commas))
    }

    /// The bytes of an operator that stands directly before this token. The lexer splits `<<=` into three tokens.
    pub fn operator_before(self, operator: &str) -> Option<Range<usize>> {
        let end = self.previous().end();
        let range = end.checked_sub(operator.len())?..end;
        let longer = self.program.text.slice(self.file, &(range.start.saturating_sub(1)..end));
        let is_whole = !longer.starts_with(|first| "<>=!+-*/%&|^".contains(first)) && self.word() != "=";
        (is_whole && self.program.text.slice(self.file, &range) == operator).then_some(range)
    }

    pub fn is_parameter(self) -> bool {
        let parameters = self.definition.and_then(|definition| definition.parameters.as_ref());
        parameters.is_some_and(|all| all.contains(&self.word()) || self.word() == "__VA_ARGS__")
    }

    pub fn is_macro(self) -> bool {
        self.program.text.is_macro(self.word())
    }

    /// Puts text before it, apart from a word that it touches.
    pub fn prefixed(self, text: &str) -> Repair {
        let touches = self.previous().end() == self.start() && is_word(self.previous().word());
        Repair::wrap(self.start()..self.end(), format!("{}{text}", if touches { " " } else { "" }), "")
    }
}
