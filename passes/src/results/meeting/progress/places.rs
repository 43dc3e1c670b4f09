//! Names the memory that an expression stands for, closely enough to pair a lock's release with its taking.

use waveport_facts::Program;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

/// All elements of an array are one place, and so is one field of all objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The innermost field, or else the variable.
    pub name: DeclarationId,
    /// The variable that the expression starts from. `None` stands for `this`.
    root: Option<DeclarationId>,
}

impl Place {
    /// `expression` is the object, or a pointer to it.
    pub fn of(program: &Program<'_>, expression: NodeId) -> Option<Self> {
        let syntax = program.syntax;
        let node = syntax.stripped(expression);
        let children = &syntax[node].children;
        match &syntax[node].kind {
            Kind::Unary(_) | Kind::Subscript | Kind::Binary(_) => Self::of(program, *children.first()?),
            Kind::Cast | Kind::List => Self::of(program, *children.last()?),
            // A constructor such as `atomic_ref`'s, or an accessor.
            Kind::Call { .. } => Self::of(program, *syntax.arguments(node).first().or(children.first())?),
            Kind::Member => {
                let object = children.first().and_then(|&object| Self::of(program, object));
                match syntax[node].declaration.filter(|&member| syntax[member].kind != Kind::Function) {
                    Some(name) => Some(Self { name, root: object.and_then(|object| object.root) }),
                    None => object,
                }
            }
            Kind::Name => {
                let name = syntax[node].declaration?;
                let ty = &syntax[syntax[name].ty];
                let refers = matches!(ty.kind, TypeKind::Pointer(_) | TypeKind::Reference(_))
                    || ty.name.contains("atomic_ref<");
                let definition =
                    syntax[name].definition.filter(|&at| refers && syntax[at].kind == Kind::Variable);
                // An initialiser that names its own variable leads nowhere.
                let value = definition
                    .and_then(|definition| program.initialiser(definition))
                    .filter(|&value| syntax.descendants(value).all(|part| part < node));
                value.and_then(|value| Self::of(program, value)).or(Some(Self { name, root: Some(name) }))
            }
            _ => None,
        }
    }

    /// The same memory, as the caller of `callee` names it.
    pub fn at_call(self, program: &Program<'_>, call: NodeId, callee: NodeId) -> Self {
        let syntax = program.syntax;
        let parameters = program.parameters(callee);
        let mut pairs = parameters.iter().rev().zip(syntax.arguments(call).iter().rev());
        let given = match self.root {
            None => syntax[call].children.first(),
            root => pairs
                .find(|&(&parameter, _)| syntax[parameter].declaration == root)
                .map(|(_, argument)| argument),
        };
        match given.and_then(|&given| Self::of(program, given)) {
            Some(outer) if self.root == Some(self.name) => outer,
            Some(outer) => Self { root: outer.root, ..self },
            None => self,
        }
    }

    pub fn is_shared(self, program: &Program<'_>) -> bool {
        self.root.is_some_and(|root| program.syntax[root].space == Space::Shared)
    }
}
