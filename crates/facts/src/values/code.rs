//! The part of a unit that runs on the device, whichever kernel or unit reaches it.

use crate::host::{Access, is_assignment};
use crate::{Program, flood};
use rustc_hash::FxHashSet;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeId, TypeKind};

impl Program<'_> {
    /// The functions and lambdas that are marked for the device. A template stands only for what its instances lack.
    pub fn device_entries(&self) -> Vec<NodeId> {
        let syntax = self.syntax;
        let is_marked = |&node: &NodeId| match syntax[node].kind {
            Kind::Function => syntax[node].declaration.is_some_and(|function| {
                matches!(syntax[function].space, Space::Device | Space::HostAndDevice | Space::Kernel)
                    && syntax.body(node).is_some()
            }),
            Kind::Lambda => self.lambda_is_marked(node),
            _ => false,
        };
        syntax.ids().filter(is_marked).collect()
    }

    /// Whether a value is read from an array or through a pointer, or counted up from zero. A size that a kernel
    /// gets as an argument is not.
    pub fn comes_from_data(&self, value: NodeId) -> bool {
        let syntax = self.syntax;
        let is_data = |node: NodeId| match &syntax[node].kind {
            _ if syntax[node].value.is_some() => false,
            Kind::Subscript => true,
            Kind::Unary(operator) => operator == "*",
            Kind::Name => {
                let values = self.values_of(node);
                values.len() > 1 && values.iter().any(|&value| syntax[value].value == Some(0))
            }
            _ => false,
        };
        self.inputs_of(value).any(is_data)
    }

    /// The nodes of an expression, and of all that gives its variables their values, in no order.
    pub fn inputs_of(&self, value: NodeId) -> impl Iterator<Item = NodeId> {
        let syntax = self.syntax;
        let sources =
            flood([value], |source| syntax.descendants(source).flat_map(|name| self.values_of(name)));
        sources.into_iter().flat_map(|source| syntax.descendants(source))
    }

    /// The one value of the local variable that a node names, if it has an initialiser and never changes.
    pub fn sole_value(&self, name: NodeId) -> Option<NodeId> {
        let syntax = self.syntax;
        let variable = syntax[name].declaration.filter(|_| syntax[name].kind == Kind::Name)?;
        let definition = syntax[variable].definition.filter(|&node| syntax[node].kind == Kind::Variable)?;
        let is_constant = self.uses(variable).iter().all(|&other| self.access(other) == Access::Read);
        self.initialiser(definition).filter(|_| is_constant && !syntax[variable].is_static)
    }

    /// Whether a number goes into the index of an array, directly or by way of variables and arguments.
    pub fn becomes_index(&self, number: NodeId) -> bool {
        let syntax = self.syntax;
        let uses = |variable: NodeId| {
            syntax[syntax.stripped(variable)].declaration.map(|named| self.uses(named).to_vec())
        };
        let onward = |value: NodeId| {
            let user = syntax[value].parent?;
            match (&syntax[user].kind, &syntax[user].children[..]) {
                (Kind::Variable, _) => uses(user),
                (Kind::Binary(operator), &[target, _]) if is_assignment(operator) => {
                    uses(target).filter(|_| syntax[syntax.stripped(target)].kind == Kind::Name)
                }
                (Kind::Binary(operator), _) => {
                    matches!(operator.as_str(), "+" | "-" | "*" | "/" | "%").then(|| vec![user])
                }
                (Kind::Implicit | Kind::Parentheses | Kind::Cast, _) => Some(vec![user]),
                (Kind::Call { .. }, _) => {
                    let index = syntax.arguments(user).iter().position(|&argument| argument == value)?;
                    uses(*self.parameters(syntax.definition(syntax[user].declaration?)?).get(index)?)
                }
                (Kind::Return, _) => {
                    let names = uses(syntax.function_around(user)?)?;
                    Some(names.into_iter().filter_map(|name| self.context(name).1).collect())
                }
                _ => None,
            }
        };
        let is_index = |value: NodeId| {
            matches!(syntax.type_of(value).kind, TypeKind::Pointer(_))
                || syntax[value].parent.is_some_and(|user| syntax[user].kind == Kind::Subscript)
        };
        flood([number], |value| onward(value).unwrap_or_default()).into_iter().any(is_index)
    }

    /// What this unit's device code gives the local variable or the parameter that a node names.
    pub fn values_of(&self, name: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        let variable =
            syntax[name].declaration.filter(|&it| syntax[name].kind == Kind::Name && !syntax[it].is_static);
        let Some((variable, definition)) = variable.and_then(|it| Some((it, syntax[it].definition?))) else {
            return Vec::new();
        };
        let written = self.uses(variable).iter().filter_map(|&other| match self.access(other) {
            Access::Assigned(value) | Access::Updated(value) => Some(value),
            _ => None,
        });
        let passed = || {
            let function = syntax[definition].parent?;
            let index = self.parameters(function).iter().position(|&parameter| parameter == definition)?;
            let calls =
                self.uses(syntax[function].declaration?).iter().filter_map(|&callee| self.context(callee).1);
            let calls = calls.filter(|&call| syntax[call].kind != Kind::Launch);
            let argument = |call| self.receiver_and_arguments(call, function).1.get(index).copied();
            Some(calls.filter_map(argument).collect())
        };
        let first: Vec<_> = match syntax[definition].kind {
            Kind::Variable => self.initialiser(definition).into_iter().collect(),
            Kind::Parameter => passed().unwrap_or_default(),
            _ => return Vec::new(),
        };
        written.chain(first).collect()
    }

    /// The tree has no attributes of a lambda, so this looks for the word before its body.
    fn lambda_is_marked(&self, lambda: NodeId) -> bool {
        let header = self.header(lambda).filter(|header| !header.range.is_empty());
        let span = header.or_else(|| self.syntax[lambda].span.clone());
        span.is_some_and(|span| self.text.expanded(self.text.tokens(&span)).contains("__device__"))
    }

    /// The definitions of the user's functions that a function names.
    pub fn functions_named_in(&self, function: NodeId) -> impl Iterator<Item = NodeId> {
        let syntax = self.syntax;
        let named = syntax.descendants(function).skip(1).filter_map(|node| syntax[node].declaration);
        let functions = named.filter(|&callee| syntax[callee].kind == Kind::Function);
        functions.filter_map(|callee| syntax.definition(callee))
    }

    /// The nodes of all that may run on the device, in the order of the tree. That includes unmarked `constexpr`
    /// functions which device code calls, and the initialisers of fields.
    pub fn device_nodes(&self) -> &[NodeId] {
        self.device_nodes.get_or_init(|| self.find_device_nodes())
    }

    fn find_device_nodes(&self) -> Vec<NodeId> {
        let syntax = self.syntax;
        let onward = |root: NodeId| {
            let types: FxHashSet<_> = syntax.descendants(root).map(|node| syntax[node].ty).collect();
            let scope = syntax[root].parent.filter(|&scope| syntax[scope].kind == Kind::Record);
            let classes = types.into_iter().flat_map(|ty| self.classes_in(ty)).chain(scope);
            let members = classes.flat_map(|class| syntax[class].children.iter().copied());
            let fields: Vec<_> = members.filter(|&member| syntax[member].kind == Kind::Field).collect();
            self.functions_named_in(root).chain(fields)
        };
        let roots = flood(self.device_entries(), onward);
        let mut nodes: Vec<_> = roots.into_iter().flat_map(|root| syntax.descendants(root)).collect();
        nodes.sort();
        nodes.dedup();
        nodes.retain(|&node| !self.is_superseded(node));
        nodes
    }

    /// The definitions of the user's classes that an object of a type is made of, and of their templates.
    fn classes_in(&self, ty: TypeId) -> impl Iterator<Item = NodeId> {
        let syntax = self.syntax;
        let classes = self.types_within(ty).into_iter().filter_map(|part| syntax[part].class.as_ref());
        let origins = classes.flat_map(|class| syntax.origins(class.declaration));
        origins.filter_map(|named| syntax[named].definition)
    }
}
