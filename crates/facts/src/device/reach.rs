//! The code that a kernel may run. Where a template leaves a name open, every meaning counts.

use crate::text::{Place, is_word};
use crate::{Family, Program, flood};
use waveport_ir::syntax::{Declaration, DeclarationId, Kind, NodeId, Space, TypeId, TypeKind};

pub struct Reach {
    /// The nodes of the kernel and of all that it may call, in the order of the tree.
    pub nodes: Vec<NodeId>,
    /// The first call that may run code which is not among them, or inline assembly.
    pub opaque: Option<NodeId>,
    /// Whether another build may have other statements there.
    pub varies: bool,
}

/// One of `threadIdx.x` and its relatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

impl Program<'_> {
    pub fn reach(&self, family: &Family) -> Reach {
        let (syntax, mut opaque) = (self.syntax, None);
        let all =
            || (0..syntax.declarations.len() as u32).map(DeclarationId).filter(|&id| syntax[id].is_users);
        let (members, mut operators): (Vec<_>, Vec<_>) = all()
            .filter(|&function| self.may_run_unnamed(function))
            .partition(|&function| self.is_member(function));
        let fields = all().filter(|&field| self.is_initialised_on_device(field));
        let functions = flood(members.into_iter().chain(fields).chain([family.root]), |function| {
            let mut next = self.relatives(self.root(function)).to_vec();
            for node in self.declaring(function).iter().flat_map(|&node| syntax.descendants(node)) {
                // An operator on a type that a template leaves open is no call in the tree.
                if syntax.type_of(node).name == "<dependent type>" {
                    next.append(&mut operators);
                }
                next.extend(self.called_indirectly(node));
                if !matches!(syntax[node].kind, Kind::Call { .. } | Kind::Assembly)
                    || self.is_superseded(node)
                {
                    continue;
                }
                let mut callees = self.callees(node);
                if !self.are_known(node, &callees) {
                    opaque = Some(opaque.map_or(node, |first| node.min(first)));
                }
                // The arguments' types may find an overload that is declared later.
                if syntax[node].declaration.is_none() {
                    callees.extend(self.named(self.callee_name(node)));
                }
                next.extend(
                    callees
                        .into_iter()
                        .filter(|&callee| syntax[callee].is_users && syntax[callee].kind == Kind::Function),
                );
            }
            next
        });
        let roots: Vec<_> =
            functions.iter().flat_map(|&function| self.declaring(function)).copied().collect();
        let kernel = self.place(family.definition);
        let varies = roots.iter().any(|&root| {
            let is_always_there = self
                .place(root)
                .zip(kernel)
                .is_some_and(|(declared, kernel)| self.text.is_read_with(declared, kernel));
            !is_always_there || self.statements_vary(root)
        });
        let mut nodes: Vec<_> = roots
            .into_iter()
            .flat_map(|root| syntax.descendants(root))
            .filter(|&node| !self.is_superseded(node))
            .collect();
        nodes.sort();
        nodes.dedup();
        Reach { nodes, opaque, varies }
    }

    /// Whether a function is a constructor, a destructor or an operator of the device's, which run without being named.
    fn may_run_unnamed(&self, function: DeclarationId) -> bool {
        let Declaration { name, kind, space, .. } = &self.syntax[function];
        let is_constructor =
            || self.named(name).iter().any(|&namesake| self.syntax[namesake].kind == Kind::Record);
        *kind == Kind::Function
            && matches!(space, Space::Device | Space::HostAndDevice)
            && (name.starts_with('~') || name.starts_with("operator") || is_constructor())
    }

    /// Whether a field's initialiser is device code. The tree does not show the constructors that run it.
    fn is_initialised_on_device(&self, field: DeclarationId) -> bool {
        let syntax = self.syntax;
        let is_devices = |node: NodeId| match (&syntax[node].kind, syntax[node].declaration) {
            (Kind::Call { .. }, None) => !self.is_construction(node),
            (Kind::Name | Kind::Call { .. }, Some(it)) => {
                syntax[it].space != Space::Host || self.builtin(node).is_some()
            }
            _ => false,
        };
        syntax[field].kind == Kind::Field
            && syntax[field]
                .definition
                .is_some_and(|definition| syntax.descendants(definition).any(is_devices))
    }

    /// The user's functions that a node may run with no call in the tree: those of a range, of a structured binding,
    /// and one that is handed to the library.
    fn called_indirectly(&self, node: NodeId) -> Vec<DeclarationId> {
        let syntax = self.syntax;
        let mut functions = match syntax[node].kind {
            Kind::RangeFor => [self.named("begin"), self.named("end")].concat(),
            Kind::Name | Kind::Candidate => Vec::from_iter(syntax[node].declaration),
            _ if self.text.has_word("tuple_size") => self.named("get").to_vec(),
            _ => Vec::new(),
        };
        functions.retain(|&function| {
            let Declaration { is_users, kind, space, .. } = &syntax[function];
            *is_users && *kind == Kind::Function && matches!(space, Space::Device | Space::HostAndDevice)
        });
        functions
    }

    pub(crate) fn is_member(&self, function: DeclarationId) -> bool {
        let is_in_class = |&node: &NodeId| {
            self.syntax[node].parent.is_some_and(|parent| self.syntax[parent].kind == Kind::Record)
        };
        self.declaring(self.root(function)).iter().any(is_in_class)
    }

    /// Whether a call runs only the library's code, or code that the tree has.
    fn are_known(&self, call: NodeId, callees: &[DeclarationId]) -> bool {
        let syntax = self.syntax;
        let is_known = |&declaration: &DeclarationId| match syntax[declaration].kind {
            _ if !syntax[declaration].is_users => true,
            Kind::Function if self.text.has_word("virtual") && self.is_member(declaration) => false,
            // One that the compiler declares has no node. A lambda's body is where it is written.
            Kind::Function if self.declaring(self.root(declaration)).is_empty() => {
                syntax[declaration].name != "operator()" || self.is_local_lambda(call)
            }
            Kind::Function => syntax.definition(declaration).is_some(),
            _ => false,
        };
        syntax[call].kind != Kind::Assembly
            && (!callees.is_empty() || self.is_construction(call))
            && callees.iter().all(is_known)
    }

    /// Whether a call is `T(x)` in a template.
    fn is_construction(&self, call: NodeId) -> bool {
        self.syntax[call].children.first().is_some_and(|&child| self.syntax[child].kind == Kind::Reference)
    }

    fn is_local_lambda(&self, call: NodeId) -> bool {
        let syntax = self.syntax;
        let object = syntax.arguments(call).first().map(|&argument| syntax.stripped(argument));
        let value = object.map(|object| {
            syntax[object]
                .declaration
                .and_then(|declaration| self.initialiser(syntax[declaration].definition?))
                .unwrap_or(object)
        });
        value.is_some_and(|lambda| syntax[syntax.stripped(lambda)].kind == Kind::Lambda)
    }

    /// Whether another build may have other statements in a function. A macro for a number or its type changes none.
    pub fn statements_vary(&self, function: NodeId) -> bool {
        const HARMLESS: &[&str] = &[
            "float",
            "double",
            "int",
            "unsigned",
            "long",
            "sizeof",
            "true",
            "false",
            "inline",
            "__forceinline__",
            "__restrict__",
            "__host__",
            "__device__",
        ];
        let Some(span) = &self.syntax[function].span else { return true };
        let is_plain = |word: &str| {
            let is_object =
                || self.text.definitions(word).iter().all(|definition| definition.parameters.is_none());
            if self.text.is_macro(word) { is_object() } else { HARMLESS.contains(&word) }
        };
        let words = self.text.expanded(self.text.tokens(span).filter(|token| is_word(token)));
        let is_wild =
            |word| self.is_redefinable(word) && !self.text.expanded([word]).into_iter().all(is_plain);
        self.has_branches(span) || words.into_iter().any(is_wild)
    }

    /// For the name in `threadIdx.x`: which variable, which axis if one is selected, and the whole expression.
    pub fn builtin(&self, name: NodeId) -> Option<(Builtin, Option<usize>, NodeId)> {
        let syntax = self.syntax;
        let declaration = syntax[name]
            .declaration
            .filter(|&declaration| syntax[name].kind == Kind::Name && !syntax[declaration].is_users)?;
        let builtin = match syntax[declaration].name.as_str() {
            "threadIdx" => Builtin::ThreadIdx,
            "blockIdx" => Builtin::BlockIdx,
            "blockDim" => Builtin::BlockDim,
            "gridDim" => Builtin::GridDim,
            _ => return None,
        };
        let axis = self.axis_after(name).map(|selected| selected.0);
        let whole = syntax[name].parent.filter(|&parent| syntax[parent].kind == Kind::Member);
        Some(match (axis, whole) {
            (Some(axis), Some(whole)) => (builtin, Some(axis), whole),
            _ => (builtin, None, name),
        })
    }

    /// The `x`, `y` or `z` that is selected of a name, and its place. The tree has neither for a built-in variable.
    pub(crate) fn axis_after(&self, name: NodeId) -> Option<(usize, Place)> {
        let (file, at) = self.syntax[name].spelled_at.filter(|_| self.syntax[name].kind == Kind::Name)?;
        let text = &self.module[file].text;
        let after = text.get(at..)?.strip_prefix(self.syntax.name(name).as_bytes())?;
        match after.trim_ascii_start().strip_prefix(b".")?.trim_ascii_start() {
            rest @ [axis @ b'x'..=b'z', next, ..] if !next.is_ascii_alphanumeric() && *next != b'_' => {
                Some((usize::from(axis - b'x'), (file, text.len() - rest.len())))
            }
            _ => None,
        }
    }

    /// The variable and the axis, if the node is `threadIdx.x` or one of its relatives.
    pub fn builtin_axis(&self, node: NodeId) -> Option<(Builtin, usize)> {
        let name = self.builtin(*self.syntax[node].children.first()?)?;
        (name.2 == node).then_some((name.0, name.1?))
    }

    /// Whether nothing uses an expression's value.
    pub fn is_discarded(&self, value: NodeId) -> bool {
        let syntax = self.syntax;
        let (value, Some(user)) = self.context(value) else { return true };
        let children = &syntax[user].children;
        let is_head = |&part: &NodeId| matches!(syntax[part].kind, Kind::Declarations | Kind::Variable);
        let is_first = children.iter().find(|part| !is_head(part)) == Some(&value);
        match &syntax[user].kind {
            Kind::Block | Kind::Case | Kind::Label => true,
            Kind::If | Kind::While | Kind::Switch => !is_first,
            Kind::For | Kind::RangeFor => children.last() == Some(&value),
            Kind::Do => is_first,
            Kind::Cast => syntax.type_of(user).kind == TypeKind::Void,
            Kind::Binary(operator) if operator == "," => is_first || self.is_discarded(user),
            Kind::Conditional => !is_first && self.is_discarded(user),
            _ => false,
        }
    }

    /// Whether an expression stands by itself, in a place where a block could stand too.
    pub fn is_statement(&self, expression: NodeId) -> bool {
        let (syntax, (outer, parent)) = (self.syntax, self.context(expression));
        parent.is_some_and(|parent| {
            let (children, before) = (
                &syntax[parent].children,
                self.place(outer)
                    .map(|place| self.text.token(place.0, self.text.index_at(place).wrapping_sub(1))),
            );
            match syntax[parent].kind {
                Kind::Block => true,
                Kind::If => matches!(before, Some(")" | "else")),
                Kind::For | Kind::RangeFor | Kind::While | Kind::Case | Kind::Label => {
                    children.last() == Some(&outer)
                }
                _ => false,
            }
        })
    }

    /// Whether a value of this type may carry an address.
    pub fn holds_pointer(&self, ty: TypeId) -> bool {
        let (syntax, ty) = (self.syntax, &self.syntax[ty]);
        let name = ty.name.trim_start_matches("const ").trim_start_matches("volatile ");
        match ty.kind {
            TypeKind::Void | TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float | TypeKind::Enum => {
                false
            }
            TypeKind::Array(element, _) => self.holds_pointer(element),
            TypeKind::Record { .. }
                if ["HIP_vector_type<", "__half", "__hip_bfloat16", "dim3"]
                    .iter()
                    .any(|start| name.starts_with(start)) =>
            {
                false
            }
            TypeKind::Record { .. } => {
                let is_it =
                    |&&node: &&NodeId| syntax.type_of(node).name == name && !syntax[node].children.is_empty();
                let mut records = ty.class.iter().flat_map(|class| self.declaring(class.declaration));
                // A base class is a reference among the children.
                let is_plain = |&member: &NodeId| match syntax[member].kind {
                    Kind::Field => !self.holds_pointer(syntax[member].ty),
                    Kind::Reference | Kind::Record | Kind::OtherStatement => false,
                    _ => true,
                };
                !records.find(is_it).is_some_and(|&record| {
                    syntax[record].children.iter().all(is_plain)
                        && syntax[record].span.as_ref().is_some_and(|span| !self.has_branches(span))
                })
            }
            _ => true,
        }
    }
}
