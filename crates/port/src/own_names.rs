//! Where a name from the tables means something of the user's own, and so keeps its spelling.

use super::declarators::{Declared, declared_at, enclosing_bracket, is_template_parameter};
use super::scopes::{Scope, ScopeKind, Scopes};
use super::std_names::{BESIDE_STD, GLOBAL, UNSURE};
use super::tokens::Tokens;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// A name that the user declares in a class or a namespace. The owner of a global name is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub(super) owner: Vec<u8>,
    pub(super) name: Vec<u8>,
}

impl Member {
    pub fn new(owner: &[u8], name: &[u8]) -> Self {
        Self { owner: owner.to_vec(), name: name.to_vec() }
    }

    /// Whether knowing of it can change a file's port, or what the file passes on to those that include it.
    pub fn may_matter_to(&self, text: &[u8]) -> bool {
        let has = |word: &[u8]| memchr::memmem::find(text, word).is_some();
        let is_inherited = || !matches!(&self.owner[..], b"" | BESIDE_STD | UNSURE) && has(&self.owner);
        self.owner == GLOBAL || has(&self.name) || is_inherited()
    }
}

#[derive(Default)]
pub struct OwnNames {
    visible: HashMap<Vec<u8>, Vec<Range<usize>>>,
    /// What this file and the files that it includes declare.
    pub members: BTreeSet<Member>,
}

impl OwnNames {
    /// `candidates` are the indices of the tokens that the tables know.
    pub fn find(
        tokens: Tokens<'_>,
        scopes: &Scopes<'_>,
        candidates: impl Iterator<Item = usize>,
        is_conditional: impl Fn(usize) -> bool,
        included: &BTreeSet<Member>,
    ) -> Self {
        let mut names = Self { members: included.clone(), ..Self::default() };
        for index in candidates {
            if let Some(declared) = declared_at(tokens, index, scopes.at(index).kind) {
                names.declare(tokens, scopes, index, declared, &is_conditional);
            }
        }
        if !names.members.is_empty() {
            names.import_members(tokens, scopes);
        }
        names
    }

    pub fn is_own(&self, name: &[u8], index: usize) -> bool {
        self.visible.get(name).is_some_and(|ranges| ranges.iter().any(|range| range.contains(&index)))
    }

    pub fn declares(&self, name: &[u8]) -> bool {
        self.visible.contains_key(name)
    }

    pub fn is_member(&self, name: &[u8]) -> bool {
        self.members.iter().any(|member| member.name == name)
    }

    pub fn is_global(&self, name: &[u8]) -> bool {
        self.members.iter().any(|member| member.owner.is_empty() && member.name == name)
    }

    pub fn add(&mut self, name: &[u8], range: Range<usize>) {
        self.visible.entry(name.to_vec()).or_default().push(range);
    }

    pub fn add_parameter(&mut self, tokens: Tokens<'_>, scopes: &Scopes<'_>, index: usize) {
        self.add(tokens.word(index), index..end_of_statement(tokens, scopes, index));
    }

    fn declare(
        &mut self,
        tokens: Tokens<'_>,
        scopes: &Scopes<'_>,
        index: usize,
        what: Declared,
        is_conditional: impl Fn(usize) -> bool,
    ) {
        let name = tokens.word(index);
        if let Some(open) = enclosing_bracket(tokens, index) {
            let close = tokens.closing(open).unwrap_or(index);
            return self.add(name, index..end_of_statement(tokens, scopes, close + 1));
        }
        if is_template_parameter(tokens, index) {
            return self.add_parameter(tokens, scopes, index);
        }
        let mut scope = scopes.at(index);
        while is_transparent(tokens, scope) {
            scope = &scopes.list[scope.parent];
        }
        let is_overload =
            what == Declared::Function && (name.starts_with(b"cuda") || name.starts_with(b"__"));
        let is_prototype = what == Declared::Function && {
            tokens.closing(index + 1).is_some_and(|close| tokens.after(close) == b";")
        };
        let visible = match scope.kind {
            ScopeKind::Block => return self.add(name, index..scope.close),
            // Beside CUDA's own, a global name can only be an overload or a stand-in for builds without CUDA.
            // Renaming it along with its uses keeps both builds right.
            ScopeKind::Global if is_conditional(index) || is_overload || is_prototype => return,
            ScopeKind::Namespace
                if what == Declared::Function && is_conditional(index) && !is_conditional(scope.head.end) =>
            {
                return;
            }
            ScopeKind::Class => scope.head.end..scope.close,
            _ => index..scope.close,
        };
        self.add(name, visible);
        if scope.kind == ScopeKind::Global || !scope.name.is_empty() {
            self.members.insert(Member::new(scope.name, name));
        }
    }

    /// Makes members visible in derived classes, out-of-line methods, reopened namespaces and after `using`.
    fn import_members(&mut self, tokens: Tokens<'_>, scopes: &Scopes<'_>) {
        self.import(b"", 0..tokens.len());
        for scope in &scopes.list {
            let reopened = (scope.kind == ScopeKind::Namespace).then_some(&scope.name);
            for owner in scope.imports.iter().chain(reopened).filter(|owner| !owner.is_empty()) {
                let imported = self.import(owner, scope.head.start..scope.close);
                if scope.kind == ScopeKind::Class && !scope.name.is_empty() {
                    self.members
                        .extend(imported.into_iter().map(|name| Member { owner: scope.name.to_vec(), name }));
                }
            }
        }
        for using in tokens
            .starting_with(0..tokens.len(), |byte| byte == b'u')
            .filter(|&index| tokens.word(index) == b"using")
        {
            let Some(end) = (using..tokens.len()).find(|&index| tokens.word(index) == b";") else { break };
            let (last, rest_of_scope) = (tokens.before(end), end..scopes.at(using).close);
            if tokens.after(using) == b"namespace" {
                self.import(last, rest_of_scope);
            } else if tokens.before(end - 1) == b"::" {
                let owner = tokens.word(end.wrapping_sub(3)).to_vec();
                // In a class, the name can only come from a base, whatever that is called.
                let is_in_class = scopes.at(using).kind == ScopeKind::Class && self.is_member(last);
                if is_in_class || self.members.contains(&Member { owner, name: last.to_vec() }) {
                    self.add(last, rest_of_scope);
                }
            }
        }
    }

    fn import(&mut self, owner: &[u8], range: Range<usize>) -> Vec<Vec<u8>> {
        let members =
            self.members.range(Member::new(owner, b"")..).take_while(|member| member.owner == owner);
        let names: Vec<_> = members.map(|member| member.name.clone()).collect();
        names.iter().for_each(|name| self.add(name, range.clone()));
        names
    }
}

/// Whether a scope's names belong to the scope around it.
fn is_transparent(tokens: Tokens<'_>, scope: &Scope<'_>) -> bool {
    match scope.kind {
        ScopeKind::Enum => {
            !scope.head.clone().any(|index| matches!(tokens.word(index), b"class" | b"struct"))
        }
        ScopeKind::Global => !scope.head.is_empty(),
        ScopeKind::Namespace => scope.name.is_empty() || tokens.word(scope.head.start) == b"inline",
        ScopeKind::Class => scope.name.is_empty() && tokens.after(scope.close) == b";",
        ScopeKind::Block => false,
    }
}

/// The end of the body or statement that follows a list of parameters.
fn end_of_statement(tokens: Tokens<'_>, scopes: &Scopes<'_>, from: usize) -> usize {
    let mut index = from;
    while index < tokens.len() {
        match (tokens.word(index), scopes.opened_at(index)) {
            // Braces that something follows are a member initialiser, or the first half of an `if`.
            (_, Some(body)) if matches!(tokens.after(body.close), b"{" | b"else") => index = body.close,
            (_, Some(body))
                if tokens.after(body.close) == b"," && tokens.is_identifier(index.wrapping_sub(1)) =>
            {
                index = body.close;
            }
            (_, Some(body)) => return body.close,
            (b";" | b"}", None) => return index,
            (b"(", None) => index = tokens.closing(index).unwrap_or(index),
            _ => {}
        }
        index += 1;
    }
    index
}
