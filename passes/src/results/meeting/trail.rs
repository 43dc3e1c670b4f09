//! Follows an address or a value back to what it is made of, one call and one field at a time.
//!
//! A helper or a class may serve each lane's own memory in one place, and memory that lanes share in another.

use super::contents::{Contents, is_loop, is_within, local_variable, own_nodes};
use rustc_hash::FxHashMap;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, Syntax, TypeKind};

/// The innermost come first. The outermost are forgotten, so that recursion comes to an end.
type Stack = [Option<NodeId>; 4];

fn pushed([first, second, third, _]: Stack, node: NodeId) -> Stack {
    [Some(node), first, second, third]
}

fn popped([_, second, third, fourth]: Stack) -> Stack {
    [second, third, fourth, None]
}

/// What is asked of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub node: NodeId,
    wants_address: bool,
    /// The calls that have led to the node. Beyond them, any call may have.
    calls: Stack,
    /// The members that are to be selected of the node first.
    members: Stack,
}

impl Step {
    pub fn new(node: NodeId) -> Self {
        Self { node, wants_address: false, calls: Stack::default(), members: Stack::default() }
    }

    pub fn value(self, node: NodeId) -> Self {
        Self { node, wants_address: false, members: Stack::default(), ..self }
    }

    pub fn address(self, node: NodeId) -> Self {
        Self { wants_address: true, ..self.value(node) }
    }

    pub fn is_plain_value(self) -> bool {
        !self.wants_address && self.members[0].is_none()
    }

    /// The node, and then the calls that are known to lead to it.
    pub fn sites(self) -> impl Iterator<Item = NodeId> {
        std::iter::once(self.node).chain(self.calls.into_iter().flatten())
    }

    pub fn outermost_site(self) -> NodeId {
        self.sites().last().unwrap_or(self.node)
    }

    /// With one more call known, if there is room for it.
    pub fn called_from(mut self, call: NodeId) -> Option<Self> {
        *self.calls.iter_mut().find(|known| known.is_none())? = Some(call);
        Some(self)
    }

    fn at(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    /// At what a field is given.
    fn at_field(self, value: NodeId) -> Self {
        Self { node: value, members: popped(self.members), ..self }
    }

    fn entering(self, call: NodeId) -> Self {
        Self { calls: pushed(self.calls, call), ..self }
    }
}

pub struct Trail<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    /// These two are by function or lambda.
    calls: FxHashMap<NodeId, Vec<NodeId>>,
    results: FxHashMap<NodeId, Vec<NodeId>>,
    /// By name, the members that are changed in a method or through a reference.
    changed_members: FxHashMap<&'a str, Vec<NodeId>>,
}

impl<'a> Trail<'a> {
    pub fn of(contents: &'a Contents<'a>) -> Self {
        let (program, syntax) = (contents.program, contents.program.syntax);
        let (calls, results, changed_members) = Default::default();
        let mut trail = Self { program, syntax, contents, calls, results, changed_members };
        for &node in program.device_nodes() {
            for function in trail.callees(node) {
                trail.calls.entry(function).or_default().push(node);
            }
            match (&syntax[node].kind, &syntax[node].children[..]) {
                (Kind::Return, &[value]) => {
                    let function = syntax.function_around(node);
                    function.into_iter().for_each(|it| trail.results.entry(it).or_default().push(value));
                }
                (Kind::Member, _) if trail.is_field(node) && trail.given(node).is_some() => {
                    let base = program.base_of(node).map(|base| syntax.stripped(base));
                    if base.is_none_or(|base| matches!(syntax[base].kind, Kind::This | Kind::Name))
                        && local_variable(syntax, node).is_none()
                    {
                        trail.changed_members.entry(syntax.name(node)).or_default().push(node);
                    }
                }
                _ => {}
            }
        }
        trail
    }

    pub fn calls_of(&self, function: NodeId) -> &[NodeId] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn results_of(&self, function: NodeId) -> &[NodeId] {
        self.results.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Of the thread's own variable or parameter that a node names.
    pub fn definition(&self, name: NodeId) -> Option<NodeId> {
        let variable = &self.syntax[self.syntax[name].declaration?];
        let is_own = matches!(variable.kind, Kind::Variable | Kind::Parameter)
            && !variable.is_static
            && variable.space == Space::Host;
        variable.definition.filter(|_| is_own)
    }

    pub fn is_lent(&self, variable: DeclarationId) -> bool {
        let lends =
            |&name: &NodeId| matches!(self.program.access(name), Access::Addressed(_) | Access::Escapes);
        self.program.uses(variable).iter().any(lends)
    }

    /// The steps before one. `None` if it may be each lane's own. `operands` answers for a value that is made on the spot.
    pub fn before(&self, step: Step, operands: impl Fn(NodeId) -> Option<Vec<NodeId>>) -> Option<Vec<Step>> {
        let (syntax, node) = (self.syntax, step.node);
        match (&syntax[node].kind, &syntax[node].children[..], step.members[0]) {
            (_, _, Some(member)) => self.before_member(step.at(syntax.stripped(node)), syntax.name(member)),
            _ if step.wants_address => self.before_address(step.at(syntax.stripped(node))),
            (Kind::Name | Kind::Member | Kind::Subscript, ..)
                if matches!(syntax.type_of(node).kind, TypeKind::Array(..)) =>
            {
                Some(vec![step.address(node)])
            }
            (Kind::Unary(operator), &[object], _) if operator == "&" => Some(vec![step.address(object)]),
            (Kind::This, ..) => self.whole_receivers(step),
            (Kind::Member, ..) if self.is_field(node) => self.selecting(step),
            (Kind::Parameter, ..) => {
                let uses = self.program.uses(syntax[node].declaration?).iter();
                let written = uses.filter_map(|&name| self.given(name)).map(|value| step.value(value));
                Some(written.chain(self.arguments(step)?).collect())
            }
            (Kind::Call { .. }, ..) if self.callees(node).any(|it| !self.results_of(it).is_empty()) => {
                Some(self.results(step))
            }
            _ => Some(operands(node)?.into_iter().map(|operand| step.value(operand)).collect()),
        }
    }

    fn before_address(&self, step: Step) -> Option<Vec<Step>> {
        let (program, syntax, object) = (self.program, self.syntax, step.node);
        let declared = syntax[object].declaration.map(|named| &syntax[named]);
        let is_reference = declared.is_some_and(|it| matches!(syntax[it.ty].kind, TypeKind::Reference(_)));
        match (&syntax[object].kind, &syntax[object].children[..]) {
            (Kind::Subscript, &[base, index]) => Some(vec![self.whole(step, base), step.value(index)]),
            (Kind::Member, _) if is_reference => self.selecting(step),
            (Kind::Member, _) => match program.base_of(object) {
                Some(base) => Some(vec![self.whole(step, base)]),
                None => self.whole_receivers(step),
            },
            (Kind::Unary(operator), &[pointer]) if operator == "*" => Some(vec![step.value(pointer)]),
            (Kind::Cast, &[.., operand]) if program.is_reference_cast(object) => Some(vec![step.at(operand)]),
            (Kind::Call { .. }, _) if program.returns_reference(object) => match syntax.arguments(object) {
                _ if self.callees(object).next().is_some() => Some(self.results(step)),
                &[array, index] if syntax.name(object) == "operator[]" => {
                    Some(vec![self.whole(step, array), step.value(index)])
                }
                _ => None,
            },
            (Kind::Name, _) if matches!(declared?.space, Space::Shared | Space::Device) => Some(Vec::new()),
            (Kind::Name, _) if is_reference => self.first_values(step.at(self.definition(object)?)),
            _ => None,
        }
    }

    /// What the member of this name holds in an object, or in the one that a pointer leads to.
    fn before_member(&self, step: Step, name: &str) -> Option<Vec<Step>> {
        let (program, syntax, object) = (self.program, self.syntax, step.node);
        // Another class may have a field of this name. The instances of a template have theirs in one place.
        let written_at = |member: NodeId| syntax[syntax.definition(syntax[member].declaration?)?].spelled_at;
        let wanted = step.members[0].and_then(written_at);
        let is_wanted =
            |&member: &NodeId| written_at(member).zip(wanted).is_none_or(|(one, other)| one == other);
        let changed = self.changed_members.get(name).into_iter().flatten().copied().filter(is_wanted);
        match (&syntax[object].kind, &syntax[object].children[..]) {
            (Kind::Member, _) if self.is_field(object) => self.selecting(step),
            (Kind::This, _) => self.receivers(step),
            (Kind::Cast, &[.., operand]) => Some(vec![step.at(operand)]),
            (Kind::Unary(operator), &[operand]) if operator == "&" || operator == "*" => {
                Some(vec![step.at(operand)])
            }
            (Kind::List, values) => {
                let class = syntax.type_of(object).class.as_ref()?;
                let members = syntax[syntax.definition(class.declaration)?].children.iter();
                let mut fields = members.filter(|&&member| syntax[member].kind == Kind::Field);
                let index = fields.position(|&field| syntax.name(field) == name)?;
                Some(values.get(index).map(|&value| step.at_field(value)).into_iter().collect())
            }
            (Kind::Call { .. }, _) => match (self.callees(object).next(), syntax.arguments(object)) {
                (Some(constructor), _) if program.is_constructor(constructor) => {
                    let step = step.entering(object);
                    let pairs = syntax[constructor].children.windows(2);
                    let initialisers = pairs
                        .filter(|pair| {
                            syntax[pair[0]].kind == Kind::Reference && syntax.name(pair[0]) == name
                        })
                        .map(|pair| step.at_field(pair[1]));
                    let in_body = changed.filter(|&member| is_within(syntax, member, constructor));
                    Some(initialisers.chain(in_body.filter_map(|it| self.change(step, it))).collect())
                }
                (Some(_), _) => Some(self.results(step)),
                (None, []) => Some(Vec::new()),
                (None, &[copied]) => Some(vec![step.at(copied)]),
                (None, _) => Some(vec![step.value(object)]),
            },
            (Kind::Name | Kind::Variable, _) if self.definition(object).is_some() => {
                let variable = syntax[object].declaration?;
                let written =
                    program.uses(variable).iter().filter_map(|&other| match program.selection(other) {
                        Some((member, _)) => {
                            self.change(step, member).filter(|_| syntax.name(member) == name)
                        }
                        None => self.given(other).map(|value| step.at(value)),
                    });
                let is_lent = self.is_lent(variable);
                let elsewhere = changed
                    .filter(|&it| {
                        is_lent && program.method_around(it).is_none_or(|it| !program.is_constructor(it))
                    })
                    .filter_map(|member| self.change(Step { calls: Stack::default(), ..step }, member));
                let first = self.first_values(step.at(self.definition(object)?))?;
                Some(first.into_iter().chain(written).chain(elsewhere).collect())
            }
            _ => Some(vec![step.value(object)]),
        }
    }

    /// A call that is only handed a lambda does not count.
    fn callees(&self, call: NodeId) -> impl Iterator<Item = NodeId> + use<'a> {
        let syntax = self.syntax;
        let bodies = self.contents.bodies(call).iter().copied();
        bodies.filter(move |&body| syntax[body].kind != Kind::Lambda || syntax.name(call) == "operator()")
    }

    fn is_field(&self, member: NodeId) -> bool {
        self.syntax[member]
            .declaration
            .is_some_and(|it| self.syntax[it].kind == Kind::Field && self.syntax[it].is_users)
    }

    /// What an assignment or an update adds to an object, or to a part of it.
    fn given(&self, object: NodeId) -> Option<NodeId> {
        match self.program.access(object) {
            Access::Assigned(value) => Some(value),
            Access::Updated(update) => self.syntax[update].children.get(1).copied(),
            _ => None,
        }
    }

    fn change(&self, step: Step, member: NodeId) -> Option<Step> {
        let value = self.given(member)?;
        Some(if self.program.selection(member).is_some() { step.value(value) } else { step.at_field(value) })
    }

    /// From a member to its object.
    fn selecting(&self, step: Step) -> Option<Vec<Step>> {
        let step = Step { members: pushed(step.members, step.node), ..step };
        match self.program.base_of(step.node) {
            Some(base) => Some(vec![step.at(base)]),
            None => self.receivers(step),
        }
    }

    /// The object that a member or an element is selected of.
    fn whole(&self, step: Step, base: NodeId) -> Step {
        match self.syntax.type_of(self.syntax.stripped(base)).kind {
            TypeKind::Pointer(_) => step.value(base),
            _ => step.address(base),
        }
    }

    fn whole_receivers(&self, step: Step) -> Option<Vec<Step>> {
        Some(self.receivers(step)?.into_iter().map(|receiver| self.whole(receiver, receiver.node)).collect())
    }

    /// The objects or pointers that the method around a step is called on.
    fn receivers(&self, step: Step) -> Option<Vec<Step>> {
        let mut objects = Vec::new();
        waveport_facts::flood([step], |inner| {
            let Some(method) = self.program.method_around(inner.node) else { return Vec::new() };
            objects.extend(self.destroyed_by(method).map(|variable| inner.at(variable)));
            let mut on_this = self.callers(inner, method);
            on_this.retain(|call| {
                let object = self.program.receiver_and_arguments(call.node, method).0;
                objects.extend(object.map(|object| call.at(object)));
                object.is_none()
            });
            on_this
        });
        Some(objects).filter(|objects| !objects.is_empty())
    }

    /// The variables that a method is the destructor of. The tree has no call of it.
    fn destroyed_by(&self, method: NodeId) -> impl Iterator<Item = NodeId> + use<'a> {
        let (program, syntax) = (self.program, self.syntax);
        let class = syntax.name(method).starts_with('~').then(|| program.class_of(method)).flatten();
        let nodes = if class.is_some() { program.device_nodes() } else { &[] };
        nodes.iter().copied().filter(move |&node| {
            let own = syntax.type_of(node).class.as_ref().filter(|_| syntax[node].kind == Kind::Variable);
            own.is_some_and(|own| syntax.origins(own.declaration).any(|it| syntax[it].definition == class))
        })
    }

    /// The call of a function that has led to a step, or else all its calls.
    fn callers(&self, step: Step, function: NodeId) -> Vec<Step> {
        let mut calls = step.calls;
        while let Some(call) = calls[0] {
            calls = popped(calls);
            if self.contents.bodies(call).contains(&function) {
                return vec![Step { node: call, calls, ..step }];
            }
        }
        self.calls_of(function).iter().map(|&node| Step { node, calls, ..step }).collect()
    }

    /// Of the variable or the parameter that a step is at.
    fn first_values(&self, step: Step) -> Option<Vec<Step>> {
        match self.syntax[step.node].kind {
            Kind::Parameter => self.arguments(step),
            _ => Some(self.program.initialiser(step.node).map(|value| step.at(value)).into_iter().collect()),
        }
    }

    /// Of the parameter that a step is at. A kernel's is the same in all threads.
    fn arguments(&self, step: Step) -> Option<Vec<Step>> {
        let (program, syntax) = (self.program, self.syntax);
        let function = syntax[step.node].parent?;
        if syntax[function].declaration.is_some_and(|it| syntax[it].space == Space::Kernel) {
            return Some(Vec::new());
        }
        let index = program.parameters(function).iter().position(|&parameter| parameter == step.node)?;
        let argument =
            |call: Step| Some(call.at(*program.receiver_and_arguments(call.node, function).1.get(index)?));
        let arguments: Vec<_> = self.callers(step, function).into_iter().filter_map(argument).collect();
        Some(arguments).filter(|arguments| !arguments.is_empty())
    }

    /// What a call returns. Where its function has a choice, any argument may have made that.
    fn results(&self, step: Step) -> Vec<Step> {
        let (syntax, call, mut steps) = (self.syntax, step.node, Vec::new());
        for function in self.callees(call) {
            steps.extend(self.results_of(function).iter().map(|&value| step.entering(call).at(value)));
            let chooses =
                |node| is_loop(syntax, node) || matches!(syntax[node].kind, Kind::If | Kind::Switch);
            if own_nodes(syntax, function).any(chooses) {
                let arguments = self.program.receiver_and_arguments(call, function).1;
                steps.extend(arguments.iter().map(|&argument| step.value(argument)));
            }
        }
        steps
    }
}
