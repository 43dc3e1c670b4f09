//! Sorts a unit's memory into regions, so that two expressions in different regions never meet. This is
//! Steensgaard's analysis: all that one pointer may ever point to is one region.

use crate::Program;
use rustc_hash::FxHashMap;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeId, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(usize);

/// What holds an object or a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder<'p> {
    Variable(DeclarationId),
    /// By name, so that it covers every object, every copy and every instance of a template.
    Field(&'p str),
    Result(NodeId),
    This(NodeId),
    DynamicShared,
}

#[derive(Default)]
struct Entry {
    joined_to: Option<Region>,
    pointee: Option<Region>,
    is_reinterpreted: bool,
}

pub struct Regions<'p> {
    program: &'p Program<'p>,
    entries: Vec<Entry>,
    holders: FxHashMap<Holder<'p>, Region>,
    /// The class that each method is called on. The tree has no node for an implicit `this`.
    classes: FxHashMap<NodeId, TypeId>,
    /// By the declaration of their classes.
    lambdas: FxHashMap<DeclarationId, NodeId>,
}

impl<'p> Regions<'p> {
    pub fn of(program: &'p Program<'p>) -> Self {
        let syntax = program.syntax;
        let lambdas = syntax.ids().filter(|&node| syntax[node].kind == Kind::Lambda);
        let lambdas = lambdas
            .filter_map(|node| Some((syntax.type_of(node).class.as_ref()?.declaration, node)))
            .collect();
        let (entries, holders, classes) = Default::default();
        let mut regions = Self { program, entries, holders, classes, lambdas };
        for node in syntax.ids().filter(|&node| !program.is_superseded(node)) {
            regions.follow(node);
        }
        regions
    }

    /// The name that a region has now. A later query may join it to another, so ask last.
    pub fn settled(&self, region: Region) -> Region {
        std::iter::successors(Some(region), |it| self.entries[it.0].joined_to).last().unwrap_or(region)
    }

    /// Whether a cast, a union or a second declaration shows the region as another type.
    pub fn is_reinterpreted(&self, region: Region) -> bool {
        self.entries[self.settled(region).0].is_reinterpreted
    }

    /// Takes some parameters to point into one buffer.
    pub fn confound(&mut self, parameters: impl IntoIterator<Item = NodeId>) {
        let mut all = self.fresh();
        for parameter in parameters {
            let target = self.target(parameter);
            all = self.join(all, target);
        }
        self.reinterpreted(all);
    }

    /// The class of the `this` at a node.
    pub fn class_at(&self, node: NodeId) -> Option<TypeId> {
        self.classes.get(&self.program.method_around(node)?).copied()
    }

    fn fresh(&mut self) -> Region {
        self.entries.push(Entry::default());
        Region(self.entries.len() - 1)
    }

    fn held(&mut self, holder: Holder<'p>) -> Region {
        let region = self.holders.get(&holder).copied().unwrap_or_else(|| self.fresh());
        *self.holders.entry(holder).or_insert(region)
    }

    fn pointee(&mut self, region: Region) -> Region {
        let region = self.settled(region);
        let pointee = self.entries[region.0].pointee.unwrap_or_else(|| self.fresh());
        *self.entries[region.0].pointee.insert(pointee)
    }

    fn pointee_of(&mut self, holder: Holder<'p>) -> Region {
        let region = self.held(holder);
        self.pointee(region)
    }

    fn join(&mut self, a: Region, b: Region) -> Region {
        let (a, b) = (self.settled(a), self.settled(b));
        let (kept, gone) = (a.min(b), a.max(b));
        if kept != gone {
            let entry = std::mem::replace(
                &mut self.entries[gone.0],
                Entry { joined_to: Some(kept), ..Entry::default() },
            );
            self.entries[kept.0].is_reinterpreted |= entry.is_reinterpreted;
            if let Some(pointee) = entry.pointee {
                let own = self.pointee(kept);
                self.join(own, pointee);
            }
        }
        kept
    }

    fn reinterpreted(&mut self, region: Region) -> Region {
        let settled = self.settled(region);
        self.entries[settled.0].is_reinterpreted = true;
        settled
    }

    fn may_be_address(&self, ty: TypeId) -> bool {
        let ty = &self.program.syntax[ty];
        matches!(
            (ty.kind, ty.bytes),
            (TypeKind::Pointer(_) | TypeKind::Array(..), _) | (TypeKind::Integer { .. }, Some(8))
        )
    }

    /// The region of the object that an expression names.
    pub fn object(&mut self, node: NodeId) -> Region {
        let (program, syntax) = (self.program, self.program.syntax);
        let declared = syntax[node]
            .declaration
            .map(|it| (it, matches!(syntax[syntax[it].ty].kind, TypeKind::Reference(_))));
        let is_pointer = |part: NodeId| matches!(syntax.type_of(part).kind, TypeKind::Pointer(_));
        match (&syntax[node].kind, &syntax[node].children[..], declared) {
            (Kind::Implicit | Kind::Parentheses, &[inner], _) => self.object(inner),
            (Kind::Name | Kind::Variable | Kind::Parameter, _, Some((variable, is_reference))) => {
                if syntax[variable].space == Space::Shared
                    && matches!(syntax.type_of(node).kind, TypeKind::Array(_, None))
                {
                    let region = self.held(Holder::DynamicShared);
                    return self.reinterpreted(region);
                }
                if is_reference {
                    self.pointee_of(Holder::Variable(variable))
                } else {
                    self.held(Holder::Variable(variable))
                }
            }
            (Kind::Member, _, Some((_, true))) => self.pointee_of(Holder::Field(syntax.name(node))),
            (Kind::Member, ..) => {
                let region = match program.base_of(node) {
                    Some(base) if is_pointer(base) => self.target(base),
                    Some(base) => self.object(base),
                    None => self.this(node),
                };
                if program.is_of_union(node) { self.reinterpreted(region) } else { region }
            }
            (Kind::Subscript, &[left, right], _) => self.target(if is_pointer(right) { right } else { left }),
            (Kind::Unary(operator), &[pointer], _) if operator == "*" => self.target(pointer),
            (Kind::Cast, &[.., operand], _) => {
                let region = self.object(operand);
                if program.is_reference_cast(node) { self.reinterpreted(region) } else { region }
            }
            (Kind::Conditional, &[_, yes, no], _) => {
                let (yes, no) = (self.object(yes), self.object(no));
                self.join(yes, no)
            }
            (Kind::Call { .. }, ..) if program.returns_reference(node) => self.result(node),
            _ => self.fresh(),
        }
    }

    /// The region that a pointer points into.
    pub fn target(&mut self, node: NodeId) -> Region {
        let (program, syntax) = (self.program, self.program.syntax);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if matches!(syntax.type_of(node).kind, TypeKind::Array(..)) => self.object(node),
            _ if !self.may_be_address(syntax[node].ty) => self.fresh(),
            (Kind::Implicit | Kind::Parentheses, &[inner]) => self.target(inner),
            (Kind::Cast, &[.., operand]) => {
                let region = self.target(operand);
                if syntax[operand].ty == syntax[node].ty { region } else { self.reinterpreted(region) }
            }
            (Kind::Unary(operator), &[operand]) if operator == "&" => self.object(operand),
            (Kind::Unary(operator), &[operand]) if operator != "*" => self.target(operand),
            (Kind::Binary(_), &[left, right]) | (Kind::Conditional, &[_, left, right]) => {
                let is_pointer = |part: NodeId| matches!(syntax.type_of(part).kind, TypeKind::Pointer(_));
                match (is_pointer(node), is_pointer(left), is_pointer(right)) {
                    (false, true, true) => self.fresh(),
                    (_, true, false) => self.target(left),
                    (_, false, true) => self.target(right),
                    _ => {
                        let (left, right) = (self.target(left), self.target(right));
                        self.join(left, right)
                    }
                }
            }
            (Kind::This, _) => self.this(node),
            (Kind::Call { .. }, _) if !program.returns_reference(node) => self.result(node),
            _ => {
                let holder = self.holder(node);
                self.pointee(holder)
            }
        }
    }

    /// Like `object`, but a pointer in a field is the same in all objects.
    fn holder(&mut self, node: NodeId) -> Region {
        let syntax = self.program.syntax;
        let node = syntax.stripped(node);
        let is_array =
            |&base: &NodeId| matches!(syntax.type_of(syntax.stripped(base)).kind, TypeKind::Array(..));
        match (&syntax[node].kind, syntax[node].children.first().copied().filter(is_array)) {
            (Kind::Member, _) => self.held(Holder::Field(syntax.name(node))),
            (Kind::Subscript, Some(array)) => self.holder(array),
            _ => self.object(node),
        }
    }

    fn this(&mut self, node: NodeId) -> Region {
        match self.program.method_around(node) {
            Some(method) => self.pointee_of(Holder::This(method)),
            None => self.fresh(),
        }
    }

    /// A function whose body is not in the tree may return any address that it is given.
    fn result(&mut self, call: NodeId) -> Region {
        let (program, syntax) = (self.program, self.program.syntax);
        if let Some(function) = self.callee(call) {
            return self.pointee_of(Holder::Result(function));
        }
        let mut region = self.fresh();
        for argument in syntax.arguments(call).iter().copied().chain(program.receiver(call)) {
            let given = match syntax.type_of(argument).kind {
                TypeKind::Pointer(_) => self.target(argument),
                _ => self.object(argument),
            };
            region = self.join(region, given);
        }
        region
    }

    /// The function or the lambda that a call runs, if its body is in the tree.
    pub fn callee(&self, call: NodeId) -> Option<NodeId> {
        let syntax = self.program.syntax;
        let function =
            syntax.definition(syntax[call].declaration?).filter(|&it| syntax[it].kind == Kind::Function);
        let lambda = || {
            self.lambdas.get(&syntax.type_of(*syntax.arguments(call).first()?).class.as_ref()?.declaration)
        };
        function.or_else(|| lambda().copied().filter(|_| syntax.name(call) == "operator()"))
    }

    fn bind(&mut self, holder: Holder<'p>, ty: TypeId, value: NodeId) {
        let syntax = self.program.syntax;
        let given = match (syntax[ty].kind, &syntax[value].kind) {
            (TypeKind::Reference(_), _) => self.object(value),
            (TypeKind::Array(element, _), Kind::List) => {
                return syntax[value].children.iter().for_each(|&item| self.bind(holder, element, item));
            }
            _ if self.may_be_address(ty) => self.target(value),
            _ => return,
        };
        let pointee = self.pointee_of(holder);
        self.join(pointee, given);
    }

    /// Joins what a node copies an address from to what it copies it to.
    fn follow(&mut self, node: NodeId) -> Option<()> {
        let (program, syntax) = (self.program, self.program.syntax);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Variable, _) => self.bind(
                Holder::Variable(syntax[node].declaration?),
                syntax[node].ty,
                program.initialiser(node)?,
            ),
            (Kind::Binary(operator), _) if operator == "=" && self.may_be_address(syntax[node].ty) => {
                self.target(node);
            }
            (Kind::Return, &[value]) => {
                let function = syntax.function_around(node)?;
                let result = syntax[function].declaration.and_then(|it| syntax[it].result);
                self.bind(Holder::Result(function), result.unwrap_or(syntax[value].ty), value);
            }
            // A constructor's initialiser is a reference to the field, and then its value.
            (Kind::Function, children) => {
                for pair in children.windows(2).filter(|pair| syntax[pair[0]].kind == Kind::Reference) {
                    if let Some(field) =
                        syntax[pair[0]].declaration.filter(|&it| syntax[it].kind == Kind::Field)
                    {
                        self.bind(Holder::Field(&syntax[field].name), syntax[field].ty, pair[1]);
                    }
                }
            }
            (Kind::List, values) => {
                let class = syntax.type_of(node).class.as_ref()?;
                let members = &syntax[syntax.definition(class.declaration)?].children;
                let fields = members.iter().filter(|&&member| syntax[member].kind == Kind::Field);
                for ((&field, &ty), &value) in fields.zip(&class.parts).zip(values) {
                    self.bind(Holder::Field(syntax.name(field)), ty, value);
                }
            }
            (Kind::Call { .. } | Kind::Launch, _) => self.follow_call(node, self.callee(node)?),
            _ => {}
        }
        Some(())
    }

    fn follow_call(&mut self, call: NodeId, function: NodeId) {
        let (program, syntax) = (self.program, self.program.syntax);
        let parameters = program.parameters(function);
        let (receiver, arguments) = program.receiver_and_arguments(call, function);
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            if let Some(variable) = syntax[parameter].declaration {
                self.bind(Holder::Variable(variable), syntax[parameter].ty, argument);
            }
        }
        let (given, class) = match receiver.map(|object| (object, syntax.type_of(object).kind)) {
            Some((pointer, TypeKind::Pointer(class))) => (self.target(pointer), Some(class)),
            Some((object, _)) => (self.object(object), Some(syntax[object].ty)),
            None => (self.this(call), self.class_at(call)),
        };
        self.classes.extend(class.map(|class| (function, class)));
        let this = self.pointee_of(Holder::This(function));
        self.join(this, given);
    }
}

impl Program<'_> {
    /// The object or the pointer that a member is selected of. `None` is an implicit `this`.
    pub fn base_of(&self, member: NodeId) -> Option<NodeId> {
        let children = self.syntax[member].children.iter().copied();
        children
            .into_iter()
            .find(|&child| !matches!(self.syntax[child].kind, Kind::Reference | Kind::Candidate))
    }

    /// The object or the pointer that a method is called on.
    pub fn receiver(&self, call: NodeId) -> Option<NodeId> {
        let syntax = self.syntax;
        let callee = syntax[call].children.first().filter(|first| !syntax.arguments(call).contains(first))?;
        self.base_of(Some(syntax.stripped(*callee)).filter(|&member| syntax[member].kind == Kind::Member)?)
    }

    /// Of a call of `function`. The object of an operator is written as its first argument.
    pub fn receiver_and_arguments(&self, call: NodeId, function: NodeId) -> (Option<NodeId>, &[NodeId]) {
        match self.syntax.arguments(call) {
            [object, rest @ ..]
                if self.syntax.name(call).starts_with("operator")
                    && rest.len() == self.parameters(function).len() =>
            {
                (Some(*object), rest)
            }
            arguments => (self.receiver(call), arguments),
        }
    }

    /// Unlike a lambda, it has a `this` of its own.
    pub fn method_around(&self, node: NodeId) -> Option<NodeId> {
        self.syntax.ancestors(node).find(|&it| self.syntax[it].kind == Kind::Function)
    }

    pub fn returns_reference(&self, call: NodeId) -> bool {
        let result = self.syntax[call].declaration.and_then(|callee| self.syntax[callee].result);
        result.is_some_and(|ty| matches!(self.syntax[ty].kind, TypeKind::Reference(_)))
    }

    /// A cast to a reference takes an object as it is. Any other cast has a load or a constructor under it.
    pub fn is_reference_cast(&self, cast: NodeId) -> bool {
        let syntax = self.syntax;
        let mut operand = syntax[cast].children.last().copied().filter(|_| syntax[cast].kind == Kind::Cast);
        while let Some(inner) = operand.filter(|&it| syntax[it].kind == Kind::Parentheses) {
            operand = syntax[inner].children.last().copied();
        }
        let is_typed = !matches!(syntax.type_of(cast).kind, TypeKind::Void | TypeKind::Other);
        is_typed && operand.is_some_and(|operand| self.names_object(operand))
    }

    /// Whether an expression stands for an object in memory, and not for a value.
    pub fn names_object(&self, node: NodeId) -> bool {
        let syntax = self.syntax;
        let is_data =
            |it: DeclarationId| matches!(syntax[it].kind, Kind::Variable | Kind::Parameter | Kind::Field);
        match &syntax[node].kind {
            Kind::Name | Kind::Member => syntax[node].declaration.is_some_and(is_data),
            Kind::Subscript => true,
            Kind::Unary(operator) => operator == "*",
            Kind::Cast => self.is_reference_cast(node),
            Kind::Call { .. } => self.returns_reference(node),
            _ => false,
        }
    }

    /// Whether a member is one of a union's.
    pub fn is_of_union(&self, member: NodeId) -> bool {
        let syntax = self.syntax;
        let is_union = |ty: TypeId| syntax[ty].class.as_ref().is_some_and(|class| class.is_union);
        let declared_in =
            syntax[member].declaration.and_then(|field| syntax[syntax.definition(field)?].parent);
        declared_in.into_iter().chain(self.base_of(member)).any(|node| match syntax.type_of(node).kind {
            TypeKind::Pointer(class) => is_union(class),
            _ => is_union(syntax[node].ty),
        })
    }
}
