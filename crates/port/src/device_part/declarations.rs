//! Splits a file into its declarations, and tells of each only what it declares and where it can run.

use super::macros::{Macros, Marks};
use crate::lexer::TokenKind;
use crate::scopes::{ScopeKind, Scopes};
use crate::tokens::Tokens;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Variable,
    /// Also an alias, a using-declaration and a concept.
    Type,
    UsingNamespace,
    /// The use of a macro that stands for whole declarations.
    Macro,
}

pub struct Declaration<'a> {
    pub tokens: Range<usize>,
    pub kind: Kind,
    /// Of its words outside brackets.
    pub marks: Marks,
    /// Every name that it may declare. A function's own comes first, then its class's.
    pub names: Vec<&'a [u8]>,
    /// A function's `(`.
    pub parameters: Option<usize>,
    /// A function's `{`, or the `:` of its initialisers.
    pub body: Option<usize>,
    /// Those of the class that it defines.
    pub members: Vec<Declaration<'a>>,
}

pub struct Splitter<'a, 'b> {
    pub code: Tokens<'a>,
    pub scopes: &'b Scopes<'a>,
    pub macros: &'b Macros<'a>,
    /// The names of the namespaces and their aliases that have been met.
    pub namespaces: &'b mut Vec<&'a [u8]>,
}

impl<'a> Splitter<'a, '_> {
    /// The braces of a namespace or an `extern "C"` block are in no declaration.
    pub fn split(&mut self, range: Range<usize>) -> Vec<Declaration<'a>> {
        let (code, mut found, mut next) = (self.code, Vec::new(), range.start);
        while next < range.end {
            let opening = if code.word(next) == b"inline" { next + 1 } else { next };
            next = match (code.word(opening), code.after(opening)) {
                (b";" | b"}", _) => opening + 1,
                (b"public" | b"protected" | b"private", b":") => opening + 2,
                (b"extern", _) if code.word(opening + 2) == b"{" => opening + 3,
                (b"namespace", _) if code.word(opening + 2) != b"=" => {
                    let open = (opening..range.end).find(|&at| code.word(at) == b"{").unwrap_or(range.end);
                    self.namespaces.extend((opening + 1..open).map(|at| code.word(at)));
                    open + 1
                }
                _ => {
                    let declaration =
                        self.macro_use(next).unwrap_or_else(|| self.declaration(next..range.end));
                    let end = declaration.tokens.end.max(next + 1);
                    found.push(declaration);
                    end
                }
            };
        }
        found
    }

    fn empty(tokens: Range<usize>, kind: Kind, marks: Marks) -> Declaration<'a> {
        Declaration {
            tokens,
            kind,
            marks,
            names: Vec::new(),
            parameters: None,
            body: None,
            members: Vec::new(),
        }
    }

    fn macro_use(&self, start: usize) -> Option<Declaration<'a>> {
        let (code, used) = (self.code, self.macros.get(self.code.word(start))?);
        let has_arguments = used.takes_arguments && code.after(start) == b"(";
        let end = 1 + if has_arguments { code.closing(start + 1)? } else { start };
        let is_whole = code.word(end) == b";" || used.marks.statement && code.word(end) != b"{";
        let marks = (start..end).fold(Marks::default(), |all, at| all.with(self.macros.marks(code.word(at))));
        is_whole.then(|| Self::empty(start..end, Kind::Macro, marks))
    }

    /// Reads one from the start of `range`.
    fn declaration(&mut self, range: Range<usize>) -> Declaration<'a> {
        let (code, mut it) = (self.code, Self::empty(range.clone(), Kind::Variable, Marks::default()));
        let (mut at, mut angles, mut has_value, mut has_braces) = (range.start, 0, false, false);
        // The identifiers outside all brackets and values.
        let mut outer = Vec::new();
        while at < range.end {
            let is_head = it.parameters.is_none() && !has_value;
            match code.word(at) {
                b";" => break,
                b"operator" if is_head => {
                    at = (at + 2..range.end).find(|&open| code.word(open) == b"(").unwrap_or(range.end);
                    (it.parameters, it.names) = (Some(at), vec![&b"operator"[..]]);
                    continue;
                }
                b"<" if is_head => angles += 1,
                b">" if angles > 0 => angles -= 1,
                b"=" if angles == 0 => has_value = true,
                b"," if angles == 0 => has_value = false,
                b":" if it.parameters.is_some() && !has_value => it.body = it.body.or(Some(at)),
                b"(" | b"[" => {
                    let close = code.closing(at).unwrap_or(at);
                    if is_head && angles == 0 && code.word(at) == b"(" {
                        self.read_parentheses(at, close, &mut it);
                    }
                    at = close;
                }
                b"{" => {
                    let Some(scope) = self.scopes.opened_at(at) else { break };
                    let (open, close) = (at, scope.close.min(range.end));
                    (at, has_braces) = (close, true);
                    let is_initialiser =
                        it.body.is_some() && !matches!(code.before(open), b")" | b"}" | b"...");
                    if it.parameters.is_some() && !has_value && !is_initialiser {
                        it.body = it.body.or(Some(open));
                        // A later `#if` branch may give the body another head.
                        let is_kernel = (open..close).any(|at| code.word(at) == b"__global__");
                        it.marks =
                            it.marks.with(self.macros.marks(if is_kernel { b"__global__" } else { b"" }));
                        break;
                    } else if scope.kind == ScopeKind::Class {
                        it.members.extend(self.split(open + 1..close));
                    } else if scope.kind == ScopeKind::Enum {
                        it.names.extend(
                            (open..close).filter(|&at| code.is_identifier(at)).map(|at| code.word(at)),
                        );
                    }
                }
                word if code.is_identifier(at) && angles == 0 && !has_value => {
                    it.marks = it.marks.with(self.macros.marks(word));
                    outer.push(at);
                }
                _ => {}
            }
            at += 1;
        }
        it.tokens.end = (at + 1).min(range.end);
        self.classify(it, &outer, has_braces)
    }

    /// They are an attribute's, a declarator's, a variable's initialiser, or a function's parameters.
    fn read_parentheses(&self, open: usize, close: usize, it: &mut Declaration<'a>) {
        let (code, before) = (self.code, self.code.before(open));
        let is_macro = self.macros.get(before).is_some_and(|it| it.takes_arguments);
        let is_attribute = before.starts_with(b"__") && before.ends_with(b"__")
            || matches!(before, b"alignas" | b"decltype" | b"__declspec" | b"requires")
            || is_macro && (code.is_identifier(close + 1) || code.after(close) == b"(");
        let is_number = code.list.get(open + 1).is_some_and(|token| token.kind == TokenKind::Number);
        if matches!(code.after(open), b"*" | b"&") {
            it.names.extend((open..close).filter(|&at| code.is_identifier(at)).map(|at| code.word(at)));
        } else if !is_attribute && !is_number && before != b")" && code.word(it.tokens.start) != b"typedef" {
            let skip_arguments = |end: usize| match code.before(end) {
                b">" => code.opening_angle(end - 1).unwrap_or(end).wrapping_sub(1),
                _ => end.wrapping_sub(1),
            };
            let name = skip_arguments(open);
            let class = (code.before(name) == b"::").then(|| code.word(skip_arguments(name - 1)));
            (it.parameters, it.names) = (Some(open), [code.word(name)].into_iter().chain(class).collect());
        }
    }

    fn classify(&mut self, mut it: Declaration<'a>, outer: &[usize], has_braces: bool) -> Declaration<'a> {
        let code = self.code;
        let has = |wanted: &[&[u8]]| outer.iter().any(|&at| wanted.contains(&code.word(at)));
        let is_template = has(&[b"template"]);
        let is_class = has(&[b"struct", b"class", b"union", b"enum"]);
        it.kind = match (has(&[b"using"]), has(&[b"namespace"])) {
            (true, true) => Kind::UsingNamespace,
            _ if it.parameters.is_some() => return Declaration { kind: Kind::Function, ..it },
            (true, _) | (_, true) => Kind::Type,
            _ if has(&[b"typedef", b"concept"]) => Kind::Type,
            // `struct timeval start;` is a variable.
            _ if is_class && (has_braces || is_template || outer.len() == 2 || has(&[b"enum"])) => Kind::Type,
            _ => Kind::Variable,
        };
        // A class's bases, or the type under an enum.
        let head =
            it.tokens.start..it.tokens.clone().find(|&at| code.word(at) == b"{").unwrap_or(it.tokens.end);
        let bases = head.clone().find(|&at| is_class && code.word(at) == b":").unwrap_or(head.end)..head.end;
        let is_declared = |&&at: &&usize| match code.after(at) {
            _ if bases.contains(&at) => false,
            b";" | b"," | b"=" | b"[" | b"{" | b":" | b"final" | b"__attribute__" => true,
            b"(" => !matches!(code.word(at + 2), b"*" | b"&"),
            b"<" => is_template && code.word(at) != b"template",
            _ => false,
        };
        let is_keyword =
            |word: &&[u8]| matches!(*word, b"struct" | b"union" | b"enum" | b"__attribute__" | b"__align__");
        it.names
            .extend(outer.iter().filter(is_declared).map(|&at| code.word(at)).filter(|it| !is_keyword(it)));
        if it.kind == Kind::Type && has(&[b"namespace"]) {
            self.namespaces.extend(&it.names);
        }
        it
    }
}
