//! The user's files as tokens, for what clang's tree does not show: macros, `#if`, and where things are written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{EditSet, Module, Span};
use waveport_port::{Lexer, Token, TokenKind};

/// One of the user's files.
pub struct Input<'a> {
    /// Its path within the output folder.
    pub path: String,
    pub original: Vec<u8>,
    pub exact_port: &'a EditSet,
}

pub struct FileText<'a> {
    pub input: Input<'a>,
    pub port: Vec<u8>,
    /// Without blanks and comments.
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    /// The branches of each `#if` that is not an include guard.
    pub branches: Vec<Branch>,
}

pub struct Directive {
    /// From the `#`.
    pub tokens: Range<usize>,
    /// With its line end.
    pub bytes: Range<usize>,
}

pub struct Branch {
    pub bytes: Range<usize>,
}

/// Bytes of the text with this index.
pub type Piece = (usize, Range<usize>);

pub struct Macro {
    pub body: Piece,
    pub takes_arguments: bool,
}

pub struct Source<'a> {
    pub module: &'a Module,
    /// The unit's own first.
    pub texts: Vec<FileText<'a>>,
    /// The index in `texts` of each of the module's files.
    by_file: Vec<usize>,
    /// Every `#define`, in every branch.
    pub macros: BTreeMap<String, Vec<Macro>>,
    pub undefined: BTreeSet<String>,
    /// The values that `-D` gives.
    pub defines: BTreeMap<String, String>,
    /// What is declared outside functions and classes, by name.
    pub declarations: BTreeMap<&'a str, Vec<NodeId>>,
    pub words: BTreeSet<String>,
}

pub fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The identifiers in some code.
pub fn words_in(code: &[u8]) -> impl Iterator<Item = &str> {
    let words = Lexer::new(code).filter(|token| token.kind == TokenKind::Identifier);
    words.filter_map(|token| str::from_utf8(&code[token.range()]).ok())
}

impl<'a> FileText<'a> {
    fn new(input: Input<'a>) -> Option<Self> {
        let port = input.exact_port.apply(&input.original).ok()?;
        let (mut tokens, mut directives) = (Vec::<Token>::new(), Vec::new());
        let (mut starts_line, mut open) = (true, None);
        let last = Token { kind: TokenKind::Newline, start: port.len(), end: port.len() };
        for token in Lexer::new(&port).chain([last]) {
            if token.kind == TokenKind::Newline {
                let directive =
                    |first| Directive { tokens: first..tokens.len(), bytes: tokens[first].start..token.end };
                directives.extend(open.take().map(directive));
                starts_line = true;
            } else if !token.is_trivia() {
                if std::mem::take(&mut starts_line) && port[token.range()] == *b"#" {
                    open = Some(tokens.len());
                }
                tokens.push(token);
            }
        }
        let mut text = Self { input, port, tokens, directives, branches: Vec::new() };
        text.branches = text.find_branches();
        Some(text)
    }

    fn find_branches(&self) -> Vec<Branch> {
        let (mut branches, mut open) = (Vec::new(), Vec::<(usize, usize)>::new());
        for (index, directive) in self.directives.iter().enumerate() {
            let keyword = self.keyword(directive);
            if keyword.starts_with("el") || keyword == "endif" {
                let Some((first, start)) = open.pop() else { continue };
                let is_guard =
                    first == 0 && directive.tokens.end == self.tokens.len() && self.starts_with_guard();
                branches.extend((!is_guard).then_some(Branch { bytes: start..directive.bytes.start }));
            }
            if keyword.starts_with("if") || keyword.starts_with("el") {
                open.push((index, directive.bytes.end));
            }
        }
        branches
    }

    fn starts_with_guard(&self) -> bool {
        let [test, definition, ..] = &self.directives[..] else { return false };
        let name = self.word(definition.tokens.start + 2);
        self.keyword(definition) == "define" && test.tokens.clone().any(|index| self.word(index) == name)
    }

    /// Empty past the end.
    pub fn word(&self, index: usize) -> &str {
        self.tokens
            .get(index)
            .and_then(|token| str::from_utf8(&self.port[token.range()]).ok())
            .unwrap_or_default()
    }

    pub fn keyword(&self, directive: &Directive) -> &str {
        if directive.tokens.len() > 1 { self.word(directive.tokens.start + 1) } else { "" }
    }

    /// The indices of the tokens that start in some bytes.
    pub fn tokens_in(&self, bytes: &Range<usize>) -> Range<usize> {
        let index = |at| self.tokens.partition_point(|token| token.start < at);
        index(bytes.start)..index(bytes.end)
    }

    pub fn directives_in(&self, bytes: Range<usize>) -> impl Iterator<Item = &Directive> {
        self.directives.iter().filter(move |it| bytes.contains(&it.bytes.start))
    }

    /// The innermost branch of an `#if` around some bytes.
    pub fn branch_around(&self, bytes: &Range<usize>) -> Option<&Branch> {
        self.branches.iter().find(|branch| contains(&branch.bytes, bytes))
    }

    /// The bracket that pairs with the round one at `index`.
    pub fn partner(&self, index: usize) -> Option<usize> {
        let mut depth = 0;
        let mut balances = |&index: &usize| {
            depth += i32::from(self.word(index) == "(") - i32::from(self.word(index) == ")");
            depth == 0
        };
        match self.word(index) {
            "(" => (index..self.tokens.len()).find(&mut balances),
            ")" => (0..=index).rfind(&mut balances),
            _ => None,
        }
    }

    /// What the user wrote where the port has these bytes.
    pub fn original(&self, bytes: &Range<usize>) -> &[u8] {
        let [start, end] = [bytes.start, bytes.end].map(|at| self.input.exact_port.original_offset(at));
        self.input.original.get(start..end).unwrap_or_default()
    }

    /// The `#include` lines that may name another of the user's files.
    pub fn includes_of(&self, other: &FileText<'_>) -> impl Iterator<Item = &Directive> {
        let name =
            |path: &str| path.rsplit(['/', '"', '<', '>']).find(|it| !it.is_empty()).map(str::to_owned);
        let wanted = name(&other.input.path);
        let is_wanted = move |it: &&Directive| {
            self.keyword(it) == "include" && name(self.word(it.tokens.start + 2)) == wanted
        };
        self.directives.iter().filter(is_wanted)
    }
}

impl<'a> Source<'a> {
    /// `defines` are as `NAME` or `NAME=VALUE`.
    pub fn new(module: &'a Module, inputs: Vec<Input<'a>>, defines: &[String]) -> Option<Self> {
        let texts: Vec<_> = inputs.into_iter().map(FileText::new).collect::<Option<_>>()?;
        let by_file = module.files.iter().map(|file| texts.iter().position(|it| it.input.path == file.path));
        let by_file = by_file.collect::<Option<_>>()?;
        let (mut macros, mut undefined, mut words) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new(), BTreeSet::new());
        for (index, text) in texts.iter().enumerate() {
            let identifiers =
                (0..text.tokens.len()).filter(|&it| text.tokens[it].kind == TokenKind::Identifier);
            words.extend(identifiers.map(|it| text.word(it)));
            for directive in text.directives.iter().filter(|it| it.tokens.len() > 2) {
                let name = directive.tokens.start + 2;
                match text.keyword(directive) {
                    "define" => {
                        let body = text.tokens[name].end..text.tokens[directive.tokens.end - 1].end;
                        let takes_arguments = text.port.get(body.start) == Some(&b'(');
                        let definition = Macro { body: (index, body), takes_arguments };
                        macros.entry(text.word(name).to_owned()).or_default().push(definition);
                    }
                    "undef" => drop(undefined.insert(text.word(name).to_owned())),
                    _ => {}
                }
            }
        }
        let words = words.into_iter().map(str::to_owned).collect();
        let defines = defines.iter().map(|it| it.split_once('=').unwrap_or((it, "1")));
        let defines = defines
            .map(|(name, value)| (name.split('(').next().unwrap_or(name).to_owned(), value.to_owned()));
        let (defines, declarations) = (defines.collect(), outer_declarations(module));
        Some(Self { module, texts, by_file, macros, undefined, defines, declarations, words })
    }

    pub fn piece(&self, span: &Span) -> Piece {
        (self.by_file[span.file.0 as usize], span.range.clone())
    }

    pub fn piece_of(&self, node: NodeId) -> Option<Piece> {
        self.module.syntax[node].span.as_ref().map(|span| self.piece(span))
    }

    pub fn bytes(&self, (text, bytes): &Piece) -> &[u8] {
        self.texts[*text].port.get(bytes.clone()).unwrap_or_default()
    }

    /// The token that a literal is written as, which may be in a `#define`.
    pub fn spelling_of(&self, node: NodeId) -> Option<&str> {
        let (file, at) = self.module.syntax[node].spelled_at?;
        let text = &self.texts[self.by_file[file.0 as usize]];
        Some(text.word(text.tokens_in(&(at..at)).start))
    }

    pub fn is_macro(&self, word: &str) -> bool {
        self.macros.contains_key(word) || self.defines.contains_key(word)
    }

    /// A node as the user wrote it, on one line, and cut short if it is long.
    pub fn quote(&self, node: NodeId) -> String {
        const LONGEST: usize = 60;
        let written = self.piece_of(node).map_or(&[][..], |(text, bytes)| self.texts[text].original(&bytes));
        let line = String::from_utf8_lossy(written).split_whitespace().collect::<Vec<_>>().join(" ");
        line.char_indices().nth(LONGEST).map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
    }
}

fn outer_declarations(module: &Module) -> BTreeMap<&str, Vec<NodeId>> {
    let syntax = &module.syntax;
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for id in
        syntax.ids().filter(|&id| syntax[id].kind != Kind::Namespace && syntax[id].declaration.is_some())
    {
        let is_outer = |node: NodeId| syntax[node].parent.is_none_or(|it| syntax[it].kind == Kind::Namespace);
        let is_enumerator = |enumeration: &NodeId| {
            [id, *enumeration].iter().all(|&it| syntax[it].kind == Kind::OtherDeclaration)
                && is_outer(*enumeration)
        };
        // An enumerator's value depends on those before it.
        if let Some(node) = is_outer(id).then_some(id).or(syntax[id].parent.filter(is_enumerator)) {
            found.entry(syntax.name(id)).or_default().push(node);
        }
    }
    found
}
