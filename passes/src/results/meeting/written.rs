//! Where the parts of a statement are written: in the code, or in the body of a `#define`.

use std::ops::Range;
use waveport_facts::Program;
use waveport_facts::text::{Definition, nesting};
use waveport_ir::syntax::{Kind, NodeId, Origin};
use waveport_ir::{FileId, Span};

/// A token of a file's code, or of a macro's body.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    program: &'a Program<'a>,
    pub file: FileId,
    definition: Option<&'a Definition<'a>>,
    index: usize,
}

impl<'a> Written<'a> {
    /// The first token of a node.
    pub fn start_of(program: &'a Program<'a>, node: NodeId) -> Option<Self> {
        let (text, place) = (&program.text, program.syntax[node].starts_at?);
        if let Some(index) = text.token_at(place) {
            return Some(Self { program, file: place.0, definition: None, index });
        }
        let line = text.directives(place.0).iter().find(|line| line.range.contains(&place.1))?;
        text.definitions(line.operands.first()?).iter().find_map(|definition| {
            let index = definition.placed_body().position(|(_, at)| at == place)?;
            Some(Self { program, file: place.0, definition: Some(definition), index })
        })
    }

    pub fn ahead(self, count: usize) -> Self {
        Self { index: self.index + count, ..self }
    }

    /// Empty beyond the last token.
    pub fn text(self) -> &'a str {
        match self.definition {
            Some(definition) => definition.body.get(self.index).copied().unwrap_or_default(),
            None => self.program.text.token(self.file, self.index),
        }
    }

    pub fn start(self) -> Option<usize> {
        match self.definition {
            Some(definition) => definition.placed_body().nth(self.index).map(|(_, place)| place.1),
            None => (!self.text().is_empty()).then(|| self.program.text.start(self.file, self.index)),
        }
    }

    /// The bytes of this token, if it has this text.
    pub fn expect(self, text: &str) -> Option<Range<usize>> {
        self.start().filter(|_| self.text() == text).map(|start| start..start + text.len())
    }

    fn end_of_previous(self) -> Option<usize> {
        let previous = Self { index: self.index.checked_sub(1)?, ..self };
        Some(previous.start()? + previous.text().len())
    }

    /// Whether the two are both in a file's code, or both in one macro.
    pub fn is_beside(self, other: Self) -> bool {
        self.file == other.file
            && self.definition.map(Definition::place) == other.definition.map(Definition::place)
    }

    pub fn is_in_macro(self) -> bool {
        self.definition.is_some()
    }

    /// The first token from here on that has this text and is in no bracket that opens on the way.
    pub fn find(self, text: &str) -> Option<Self> {
        let mut depth = 0;
        for token in (0..).map(|count| self.ahead(count)).take_while(|token| !token.text().is_empty()) {
            if depth == 0 && token.text() == text {
                return Some(token);
            }
            depth += nesting(token.text());
            if depth < 0 {
                break;
            }
        }
        None
    }

    /// The token after a statement, if all of the statement is written beside this token.
    pub fn after(self, statement: NodeId) -> Option<Self> {
        if self.is_in_macro() {
            return Self::start_of(self.program, statement)
                .filter(|start| start.is_beside(self))?
                .after_statement();
        }
        let span = self.program.syntax[statement].span.as_ref().filter(|span| span.file == self.file)?;
        let next = Self { index: self.program.text.tokens_in(span).end, ..self };
        self.is_whole(statement).then(|| next.ahead(usize::from(next.text() == ";")))
    }

    /// The bytes of such a statement. They take in a `#pragma` before it, which has to stay next to its loop.
    pub fn extent(self, statement: NodeId) -> Option<Range<usize>> {
        let (text, node) = (&self.program.text, &self.program.syntax[statement]);
        let end = self.after(statement)?.end_of_previous()?;
        if self.is_in_macro() {
            return Some(node.starts_at?.1..end);
        }
        let first = Self { index: text.tokens_in(node.span.as_ref()?).start, ..self };
        if node.kind != Kind::OtherStatement {
            return Some(first.start()?..end);
        }
        let gap = Span { file: self.file, range: first.end_of_previous()?..first.start()? };
        let count =
            |start: &str| text.directives_in(&gap).filter(|line| line.name.starts_with(start)).count();
        let is_balanced = count("if") == count("endif") && (count("if") > 0 || count("el") == 0);
        is_balanced.then_some(gap.range.start..end)
    }

    /// Whether a statement shares no use of a macro with the code around it.
    fn is_whole(self, statement: NodeId) -> bool {
        let syntax = self.program.syntax;
        let (Some(parent), Some(own)) = (syntax[statement].parent, &syntax[statement].span) else {
            return false;
        };
        let overlaps = |&other: &NodeId| {
            let span = syntax[other].span.as_ref().filter(|span| span.file == own.file);
            other != statement
                && span
                    .is_some_and(|span| span.range.start < own.range.end && own.range.start < span.range.end)
        };
        let starts_with_parent = self.program.place(parent) == self.program.place(statement);
        (!starts_with_parent || syntax[statement].origin == Origin::Plain)
            && !syntax[parent].children.iter().any(overlaps)
    }

    /// Inside a macro, the tree has no ends of statements, so they are read from the tokens.
    fn after_statement(self) -> Option<Self> {
        let after_brackets =
            |open: Self| open.expect("(").and(open.ahead(1).find(")")).map(|close| close.ahead(1));
        match self.text() {
            "{" => Some(self.ahead(1).find("}")?.ahead(1)),
            "for" | "while" | "switch" | "_Pragma" => after_brackets(self.ahead(1))?.after_statement(),
            "do" => self.ahead(1).after_statement()?.find(";").map(|end| end.ahead(1)),
            "if" => {
                let next = after_brackets(self.ahead(1))?.after_statement()?;
                if next.text() == "else" { next.ahead(1).after_statement() } else { Some(next) }
            }
            _ => self.find(";").map(|end| end.ahead(1)),
        }
    }
}
