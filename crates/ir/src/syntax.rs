//! The user's code as clang understood it, copied into plain data. Only the active `#if` branches are here.
//!
//! A template is here as it is written. Its instances are too, with the same spans, only if some template of the unit
//! launches a kernel.

use crate::{FileId, Span};
use serde::{Deserialize, Serialize};
use std::ops::Index;

macro_rules! handle {
    ($name:ident, $table:ident: $item:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl Index<$name> for Syntax {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    };
}

handle!(NodeId, nodes: Node);
handle!(DeclarationId, declarations: Declaration);
handle!(TypeId, types: Type);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Syntax {
    /// Each node stands directly before its descendants, and siblings are in source order.
    pub nodes: Vec<Node>,
    pub declarations: Vec<Declaration>,
    pub types: Vec<Type>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
    /// `None` for what the user's files do not spell, such as a default argument.
    pub span: Option<Span>,
    /// Where its first token comes from.
    pub origin: Origin,
    /// Where its name, or else its first token, is written, if in a user's file. That may be in a `#define`.
    pub spelled_at: Option<(FileId, usize)>,
    /// Where its first token is written, if in a user's file.
    pub starts_at: Option<(FileId, usize)>,
    /// What it declares, names or calls. A repair's helper, such as `wp_shl`, has the kind of its operation and is named here.
    pub declaration: Option<DeclarationId>,
    pub ty: TypeId,
    /// Of an integer expression that the compiler can fold. Side effects are not ruled out.
    pub value: Option<i64>,
    /// The same for a floating-point literal or name.
    pub float_value: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Plain,
    /// The span is within the brackets of a macro's use, which may repeat it or make a string of it.
    MacroArgument,
    /// The span starts at the macro's use.
    MacroBody,
}

/// Children are as libclang gives them: an absent part, as in `for (;;)`, leaves no gap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Also a method, a constructor or a function template.
    Function,
    Parameter,
    /// Its initialiser, if it has one, is its last child. Array bounds come before that.
    Variable,
    Field,
    /// A class, a union or a class template.
    Record,
    /// Also `extern "C"`.
    Namespace,
    TemplateParameter,
    OtherDeclaration,

    Block,
    Declarations,
    If,
    For,
    RangeFor,
    While,
    Do,
    Switch,
    /// Also `default`.
    Case,
    Label,
    Goto,
    Break,
    Continue,
    Return,
    Empty,
    Assembly,
    OtherStatement,

    /// The children are the callee, the configuration and the arguments.
    Launch,
    /// Also of a constructor or an overloaded operator. The arguments are the last children.
    Call {
        arguments: usize,
    },
    Name,
    /// One candidate is a child for each meaning of a name that a template leaves unresolved.
    Candidate,
    /// The child, if there is one, is the object. `threadIdx.x` is an `Implicit` with one of these first inside it.
    Member,
    Subscript,
    /// By its spelling, which is the same before and after the operand.
    Unary(String),
    /// By its spelling. Assignments are among them.
    Binary(String),
    Conditional,
    /// One that is written. The operand is the last child.
    Cast,
    /// Mostly a conversion or a load, with one child. Otherwise, an expression that libclang does not name.
    Implicit,
    Parentheses,
    Literal,
    /// `sizeof` or `alignof`.
    SizeOf,
    /// A long list of literals has no children.
    List,
    Lambda,
    This,
    OtherExpression,

    /// The name of a type, a template or a namespace, or a lambda's capture.
    Reference,
}

/// What a name stands for. All declarations of one thing share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub kind: Kind,
    pub ty: TypeId,
    /// The node that defines it, if the user's files do.
    pub definition: Option<NodeId>,
    /// The template that it is an instance of.
    pub template: Option<DeclarationId>,
    /// The mangled name of a function or a global variable of the user's, unless it is in a template.
    pub symbol: Option<String>,
    pub is_users: bool,
    /// Whether no other unit can name it.
    pub is_internal: bool,
    /// Whether it is a variable that lasts as long as the program.
    pub is_static: bool,
    pub space: Space,
    /// What a function returns.
    pub result: Option<TypeId>,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}

/// As the attributes of a function or a variable say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// Also an ordinary variable in device code.
    #[default]
    Host,
    Device,
    HostAndDevice,
    Kernel,
    Shared,
    Constant,
}

/// With every alias resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    pub kind: TypeKind,
    pub is_const: bool,
    pub is_volatile: bool,
    /// `None` if it is incomplete, or depends on a template's parameter.
    pub bytes: Option<u64>,
    pub class: Option<Class>,
}

/// Also a union.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub declaration: DeclarationId,
    pub is_union: bool,
    /// The types of its bases and fields.
    pub parts: Vec<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeKind {
    Void,
    Bool,
    Integer { signed: bool },
    Float,
    Enum,
    Pointer(TypeId),
    Reference(TypeId),
    Array(TypeId, Option<u64>),
    Record { is_plain_data: bool },
    Other,
}

impl Syntax {
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The node itself, then all that is inside it.
    pub fn descendants(&self, id: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        let last = std::iter::successors(Some(id), |&it| self[it].children.last().copied()).last();
        (id.0..=last.unwrap_or(id).0).map(NodeId)
    }

    /// Innermost first, without the node itself.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self[id].parent, |&it| self[it].parent)
    }

    /// Looks through parentheses and implicit conversions.
    pub fn stripped(&self, mut id: NodeId) -> NodeId {
        while let (Kind::Implicit | Kind::Parentheses, &[inner]) = (&self[id].kind, &self[id].children[..]) {
            id = inner;
        }
        id
    }

    /// The name of what the node declares, names or calls. Empty if there is none.
    pub fn name(&self, id: NodeId) -> &str {
        self[id].declaration.map_or("", |it| &self[it].name)
    }

    pub fn type_of(&self, id: NodeId) -> &Type {
        &self[self[id].ty]
    }

    /// Of a call or a launch.
    pub fn arguments(&self, id: NodeId) -> &[NodeId] {
        let children = &self[id].children;
        match self[id].kind {
            Kind::Call { arguments } => &children[children.len().saturating_sub(arguments)..],
            Kind::Launch => children.get(2..).unwrap_or_default(),
            _ => &[],
        }
    }

    /// Of a function or a lambda.
    pub fn body(&self, id: NodeId) -> Option<NodeId> {
        self[id].children.iter().copied().rfind(|&child| self[child].kind == Kind::Block)
    }

    /// The function or lambda that a node is in.
    pub fn function_around(&self, id: NodeId) -> Option<NodeId> {
        self.ancestors(id).find(|&it| matches!(self[it].kind, Kind::Function | Kind::Lambda))
    }

    /// A declaration, then the template that it is an instance of, and so on.
    pub fn origins(&self, declaration: DeclarationId) -> impl Iterator<Item = DeclarationId> {
        std::iter::successors(Some(declaration), |&it| self[it].template)
    }

    /// The nodes that name a declaration. A call counts through its callee.
    pub fn uses(&self, declaration: DeclarationId) -> impl Iterator<Item = NodeId> {
        self.ids().filter(move |&id| {
            self[id].declaration == Some(declaration)
                && matches!(self[id].kind, Kind::Name | Kind::Member | Kind::Candidate | Kind::Reference)
        })
    }

    /// The definition of a function, or of the template that it is an instance of if it has no body of its own.
    pub fn definition(&self, declaration: DeclarationId) -> Option<NodeId> {
        let mut written = self.origins(declaration);
        written.find_map(|it| self[it].definition)
    }
}
