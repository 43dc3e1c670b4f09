//! Where a statement starts and ends: in the code, or in the body of a `#define`.

use crate::results::token::Token;
use std::ops::Range;
use waveport_ir::Span;
use waveport_ir::syntax::{Kind, NodeId, Origin};

impl Token<'_> {
    /// The token after a statement, if all of the statement is written beside this token.
    pub fn after(self, statement: NodeId) -> Option<Self> {
        if self.is_in_macro() {
            return Self::first_of(self.program, statement)
                .filter(|start| start.is_beside(self))?
                .after_statement();
        }
        let span = self.program.syntax[statement].span.as_ref().filter(|span| span.file == self.file)?;
        let next = Self::in_code(self.program, span.file, span.range.end);
        self.is_whole(statement).then(|| next.ahead(usize::from(next.word() == ";")))
    }

    /// The bytes of such a statement. They take in a `#pragma` before it, which has to stay next to its loop.
    pub fn extent(self, statement: NodeId) -> Option<Range<usize>> {
        let node = &self.program.syntax[statement];
        let end = self.after(statement)?.previous().end();
        if self.is_in_macro() {
            return Some(node.starts_at?.1..end);
        }
        let first = Self::in_code(self.program, self.file, node.span.as_ref()?.range.start);
        if node.kind != Kind::OtherStatement {
            return Some(first.offset()?..end);
        }
        let gap = first.previous().end()..first.offset()?;
        self.has_whole_conditions(gap.clone()).then_some(gap.start..end)
    }

    /// Whether each `#if` that starts in some bytes of this file ends there, and no other does.
    pub fn has_whole_conditions(self, range: Range<usize>) -> bool {
        let span = Span { file: self.file, range };
        let depth = self.program.text.directives_in(&span).try_fold(0_usize, |depth, line| match line.name {
            "endif" => depth.checked_sub(1),
            name if name.starts_with("if") => Some(depth + 1),
            name if name.starts_with("el") => (depth > 0).then_some(depth),
            _ => Some(depth),
        });
        depth == Some(0)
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
        match self.word() {
            "{" => Some(self.ahead(1).find("}")?.ahead(1)),
            "for" | "while" | "switch" | "_Pragma" => after_brackets(self.ahead(1))?.after_statement(),
            "do" => self.ahead(1).after_statement()?.find(";").map(|end| end.ahead(1)),
            "if" => {
                let next = after_brackets(self.ahead(1))?.after_statement()?;
                if next.word() == "else" { next.ahead(1).after_statement() } else { Some(next) }
            }
            _ => self.find(";").map(|end| end.ahead(1)),
        }
    }
}
