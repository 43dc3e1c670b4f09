//! The nesting of braces, with enough about each pair to look names up.

use super::tokens::{Lexed, Tokens};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// The file, or an `extern "C"` block.
    Global,
    Namespace,
    Class,
    Enum,
    /// A function body, a statement or an initialiser.
    Block,
}

pub struct Scope<'a> {
    pub kind: ScopeKind,
    /// Empty where the scope's names are also those of the scope around it.
    pub name: &'a [u8],
    pub parent: usize,
    /// The tokens that introduce it, up to its `{`.
    pub head: Range<usize>,
    /// The index of its `}`.
    pub close: usize,
    /// The scopes whose members it sees: base classes, or the class of an out-of-line method.
    pub imports: Vec<&'a [u8]>,
    depth: usize,
}

pub struct Scopes<'a> {
    /// The file comes first, then the others in the order of their `{`.
    pub list: Vec<Scope<'a>>,
    /// From each of these token indices on, the given scope is the innermost.
    changes: Vec<(usize, usize)>,
    current: usize,
    unclosed: Vec<usize>,
    statement_start: usize,
}

impl<'a> Scopes<'a> {
    /// Each branch of an `#if` starts in the same scope, since branches often open the same brace twice.
    pub fn of_code(lexed: &'a Lexed<'a>) -> Self {
        let code = lexed.code();
        let mut scopes = Self::outermost(ScopeKind::Global, code);
        let mut branches = Vec::new();
        let mut done = 0;
        for directive in &lexed.directives {
            scopes.read(code, done..directive.position);
            done = directive.position;
            let tokens = lexed.tokens_of(directive);
            let resumed = match tokens.word(0) {
                b"if" | b"ifdef" | b"ifndef" => {
                    branches.push((scopes.current, tokens.len() == 2 && tokens.word(1) == b"0"));
                    None
                }
                b"else" | b"elif" | b"elifdef" | b"elifndef" => {
                    branches.last_mut().map(|(scope, is_dead)| {
                        *is_dead = false;
                        *scope
                    })
                }
                b"endif" => branches.pop().and_then(|(scope, is_dead)| is_dead.then_some(scope)),
                _ => None,
            };
            if let Some(scope) = resumed {
                scopes.enter(scope, done);
            }
        }
        scopes.read(code, done..code.len());
        scopes
    }

    /// The body of a macro, which may be used anywhere.
    pub fn of_macro(body: Tokens<'a>) -> Self {
        let mut scopes = Self::outermost(ScopeKind::Block, body);
        scopes.read(body, 0..body.len());
        scopes
    }

    fn outermost(kind: ScopeKind, tokens: Tokens<'a>) -> Self {
        let root =
            Scope { kind, name: b"", parent: 0, head: 0..0, close: tokens.len(), imports: vec![], depth: 0 };
        Self { list: vec![root], changes: vec![(0, 0)], current: 0, unclosed: Vec::new(), statement_start: 0 }
    }

    /// The innermost scope around a token.
    pub fn at(&self, index: usize) -> &Scope<'a> {
        let change = self.changes.partition_point(|&(from, _)| from <= index) - 1;
        &self.list[self.changes[change].1]
    }

    /// The scope that the `{` at `index` opens.
    pub fn opened_at(&self, index: usize) -> Option<&Scope<'a>> {
        let inner = &self.list[1..];
        inner.binary_search_by_key(&index, |scope| scope.head.end).ok().map(|found| &inner[found])
    }

    /// Whether no brace at all surrounds a token.
    pub fn is_top_level(&self, index: usize) -> bool {
        self.at(index).depth == 0
    }

    fn enter(&mut self, scope: usize, from: usize) {
        self.current = scope;
        self.changes.push((from, scope));
    }

    fn read(&mut self, tokens: Tokens<'a>, range: Range<usize>) {
        for index in tokens.starting_with(range, |byte| matches!(byte, b'{' | b'}' | b';')) {
            match tokens.word(index) {
                b"{" => self.open(tokens, self.statement_start..index),
                b"}" if self.current != 0 => self.close(index),
                b";" => {}
                _ => continue,
            }
            self.statement_start = index + 1;
        }
    }

    fn open(&mut self, tokens: Tokens<'a>, head: Range<usize>) {
        let parent = &self.list[self.current];
        let (kind, name, imports) = classify(tokens, head.clone(), parent.kind);
        let (depth, from) = (parent.depth + 1, head.end + 1);
        self.list.push(Scope { kind, name, parent: self.current, head, close: tokens.len(), imports, depth });
        self.unclosed.push(self.list.len() - 1);
        self.enter(self.list.len() - 1, from);
    }

    /// Also closes the twins that earlier `#if` branches opened.
    fn close(&mut self, index: usize) {
        let Scope { depth, parent, .. } = self.list[self.current];
        self.list[self.current].close = index;
        while let Some(twin) = self.unclosed.pop_if(|&mut scope| self.list[scope].depth >= depth) {
            self.list[twin].close = index;
        }
        self.enter(parent, index + 1);
    }
}

fn classify<'a>(
    tokens: Tokens<'a>,
    head: Range<usize>,
    parent: ScopeKind,
) -> (ScopeKind, &'a [u8], Vec<&'a [u8]>) {
    let (mut angles, mut parentheses) = (0, 0);
    let outer: Vec<usize> = head
        .clone()
        .filter(|&index| {
            let was_outside = angles == 0 && parentheses == 0;
            match tokens.word(index) {
                b"(" => parentheses += 1,
                b")" if parentheses > 0 => parentheses -= 1,
                b"<" if parentheses == 0 && tokens.before(index) != b"operator" => angles += 1,
                b">" if parentheses == 0 && angles > 0 => angles -= 1,
                _ => {}
            }
            was_outside
        })
        .collect();
    let find = |words: &[&[u8]]| outer.iter().position(|&index| words.contains(&tokens.word(index)));
    let names = |part: &[usize]| -> Vec<&[u8]> {
        let named = part.iter().filter(|&&index| tokens.is_identifier(index));
        named.map(|&index| tokens.word(index)).filter(|&word| word != b"final").collect()
    };
    if let Some(keyword) = find(&[b"namespace"]) {
        return (ScopeKind::Namespace, names(&outer[keyword + 1..]).pop().unwrap_or_default(), Vec::new());
    }
    if tokens.word(head.end.wrapping_sub(2)) == b"extern" {
        return (parent, b"", Vec::new());
    }
    let is_function_or_value = matches!(tokens.before(head.end), b")" | b"const") || find(&[b"="]).is_some();
    if let (Some(keyword), false) = (find(&[b"enum", b"struct", b"class", b"union"]), is_function_or_value) {
        let colon = (keyword..outer.len()).find(|&at| tokens.word(outer[at]) == b":").unwrap_or(outer.len());
        let name = names(&outer[keyword + 1..colon]).pop().unwrap_or_default();
        let kind = if tokens.word(outer[keyword]) == b"enum" { ScopeKind::Enum } else { ScopeKind::Class };
        return (kind, name, names(&outer[colon..]));
    }
    let calls = outer.iter().filter(|&&index| parent != ScopeKind::Block && tokens.word(index) == b"(");
    (ScopeKind::Block, b"", calls.flat_map(|&open| qualifiers_of_function(tokens, open)).collect())
}

/// `A` and `B` in `A::B<T>::method(`, given the `(`.
fn qualifiers_of_function(tokens: Tokens<'_>, open: usize) -> Vec<&[u8]> {
    let operator = (open.saturating_sub(4)..open).find(|&index| tokens.word(index) == b"operator");
    let mut name = operator.unwrap_or(open.wrapping_sub(1));
    if tokens.before(name) == b"~" {
        name -= 1;
    }
    let mut qualifiers = Vec::new();
    while tokens.before(name) == b"::" {
        name = name.wrapping_sub(2);
        if tokens.word(name) == b">" {
            name = tokens.opening_angle(name).unwrap_or(0).wrapping_sub(1);
        }
        qualifiers.push(tokens.word(name));
    }
    qualifiers
}
