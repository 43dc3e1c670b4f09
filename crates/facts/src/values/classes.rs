//! What constructing an object of one of the user's classes sets.

use crate::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, TypeId, TypeKind};

impl Program<'_> {
    /// The class that a method is a member of, as it is written.
    pub fn class_of(&self, method: NodeId) -> Option<NodeId> {
        let declaring = self.declaring(self.root(self.syntax[method].declaration?));
        let mut scopes = declaring.iter().filter_map(|&declared| self.syntax[declared].parent);
        scopes.find(|&scope| self.syntax[scope].kind == Kind::Record)
    }

    pub fn is_constructor(&self, node: NodeId) -> bool {
        let syntax = self.syntax;
        syntax[node].kind == Kind::Function
            && self
                .class_of(node)
                .is_some_and(|class| syntax.name(node).split('<').next() == Some(syntax.name(class)))
    }

    /// Whether it has no parameter, no initialiser and no statement.
    pub fn is_empty_constructor(&self, constructor: NodeId) -> bool {
        let tokens = self.syntax[constructor].span.iter().flat_map(|span| self.text.tokens(span));
        let tokens: Vec<_> = tokens.filter(|&token| !matches!(token, "void" | "noexcept")).collect();
        tokens.ends_with(&["(", ")", "{", "}"]) && !tokens.contains(&":")
    }

    /// A type, and those of all the bases, fields and elements that lie within an object of it.
    pub fn types_within(&self, ty: TypeId) -> Vec<TypeId> {
        let parts = |ty: TypeId| match self.syntax[ty].kind {
            TypeKind::Array(element, _) => vec![element],
            _ => self.syntax[ty].class.iter().flat_map(|class| class.parts.iter().copied()).collect(),
        };
        flood([ty], parts).into_iter().collect()
    }

    /// Whether a field is given a value where it is declared.
    pub fn has_default(&self, field: NodeId) -> bool {
        let Some((file, name)) = self.plain_token(field) else { return true };
        let after = (name + 1..).map(|index| self.text.token(file, index));
        after.take_while(|&token| !matches!(token, ";" | "," | "")).any(|token| matches!(token, "=" | "{"))
    }

    /// Whether a variable of this type that has no initialiser starts with nothing set.
    pub fn starts_blank(&self, ty: TypeId) -> bool {
        let syntax = self.syntax;
        match (syntax[ty].kind, &syntax[ty].class) {
            (TypeKind::Array(element, _), _) => self.starts_blank(element),
            (TypeKind::Record { is_plain_data: false }, Some(class)) => {
                let sets_nothing = |&member: &NodeId| match syntax[member].kind {
                    Kind::Field => !self.has_default(member),
                    _ if self.is_constructor(member) => {
                        let needs_argument = |&parameter: &NodeId| self.initialiser(parameter).is_none();
                        self.parameters(member).iter().any(needs_argument)
                            || self.is_empty_constructor(member)
                    }
                    _ => true,
                };
                let is_blank = |definition: NodeId| {
                    let is_virtual = |span| self.text.may_have_token(span, &["virtual"]);
                    syntax[definition].children.iter().all(sets_nothing)
                        && !syntax[definition].span.as_ref().is_none_or(is_virtual)
                };
                // An instance of a template has the members of what it was made from.
                let origins = syntax.origins(class.declaration);
                let has_fields = |&definition: &NodeId| {
                    syntax[definition].children.iter().any(|&member| syntax[member].kind == Kind::Field)
                };
                origins.filter_map(|named| syntax[named].definition).find(has_fields).is_some_and(is_blank)
                    && class.parts.iter().all(|&part| self.starts_blank(part))
            }
            (TypeKind::Reference(_) | TypeKind::Other | TypeKind::Record { is_plain_data: false }, _) => {
                false
            }
            _ => true,
        }
    }
}
