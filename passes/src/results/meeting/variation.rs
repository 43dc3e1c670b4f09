//! Among which threads each expression of the syntax tree may differ.
//!
//! The fixes run before any code is compiled, so they cannot ask a kernel's flow.

use super::contents::{
    Contents, Meeting, is_function, is_loop, is_within, jump_target, loop_body, meeting, operand_types,
};
use super::implicit::telling_types;
use rustc_hash::{FxHashMap, FxHashSet};
use waveport_facts::device::Builtin;
use waveport_facts::flood;
use waveport_facts::host::Access;
use waveport_ir::KernelId;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, Syntax, TypeId, TypeKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    /// All threads of a block agree.
    #[default]
    None,
    /// The lanes of each warp agree.
    Warps,
    /// A thread's number, plus something that is taken to be a multiple of the warp's size.
    ThreadNumber,
    Lanes,
}

pub struct Variations<'a> {
    contents: &'a Contents<'a>,
    /// By node. That of a statement covers all that is in it.
    nodes: Vec<Variation>,
    variables: FxHashMap<DeclarationId, Variation>,
    /// The functions that can tell threads apart by more than their arguments.
    telling: FxHashSet<NodeId>,
    telling_types: FxHashSet<TypeId>,
    /// The functions that may run in a block whose rows are not made of whole warps.
    in_ragged_rows: FxHashSet<NodeId>,
}

/// The children that decide which parts of a statement or an expression run.
pub fn tests(syntax: &Syntax, node: NodeId) -> Vec<NodeId> {
    let children = &syntax[node].children;
    match &syntax[node].kind {
        _ if is_loop(syntax, node) => {
            children.iter().copied().filter(|&part| Some(part) != loop_body(syntax, node)).collect()
        }
        Kind::Switch => children[..children.len().saturating_sub(1)].to_vec(),
        Kind::If => {
            let is_declaration =
                |&&part: &&NodeId| matches!(syntax[part].kind, Kind::Declarations | Kind::Variable);
            children.iter().copied().take(children.iter().take_while(is_declaration).count() + 1).collect()
        }
        Kind::Conditional => children.iter().copied().take(1).collect(),
        Kind::Binary(operator) if operator == "&&" || operator == "||" => {
            children.iter().copied().take(1).collect()
        }
        _ => Vec::new(),
    }
}

fn is_mutable_reference(syntax: &Syntax, variable: NodeId) -> bool {
    matches!(syntax.type_of(variable).kind, TypeKind::Reference(referred) if !syntax[referred].is_const)
}

fn telling_functions(
    contents: &Contents<'_>,
    functions: &FxHashSet<NodeId>,
    types: &FxHashSet<TypeId>,
) -> FxHashSet<NodeId> {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let tells = |node: NodeId| match syntax[node].kind {
        _ if types.contains(&syntax[node].ty) => true,
        Kind::Lambda | Kind::This => true,
        Kind::Member => syntax[node].children.is_empty(),
        Kind::Name => matches!(program.builtin(node), Some((Builtin::ThreadIdx, ..))),
        Kind::Call { .. } => contents.holds(node).meeting || !program.is_solitary(node),
        _ => false,
    };
    let own = functions.iter().copied().filter(|&function| syntax.descendants(function).any(tells));
    let mut callers: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
    for &function in functions {
        for &callee in syntax.descendants(function).flat_map(|node| contents.bodies(node)) {
            callers.entry(callee).or_default().push(function);
        }
    }
    flood(own, |callee| callers.remove(&callee).unwrap_or_default())
}

/// A block of unknown shape has rows only if its kernel asks for one.
pub fn in_ragged_rows(contents: &Contents<'_>) -> FxHashSet<NodeId> {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let module = program.module;
    let reached_by = |kernel: KernelId| {
        let code = contents.reached_from(module[kernel].declaration.and_then(|it| syntax.definition(it)));
        let blocks = module.launches.iter().filter(|launch| launch.kernel == Some(kernel));
        let blocks: Vec<_> = blocks.map(|launch| launch.block.value).collect();
        let asks_for_row = || {
            let mut nodes = code.iter().flat_map(|&function| syntax.descendants(function));
            nodes.any(|node| matches!(program.builtin(node), Some((Builtin::ThreadIdx, Some(1 | 2), _))))
        };
        let is_ragged = blocks.iter().flatten().any(|&[x, y, z]| x % 32 != 0 && y.max(z) > 1)
            || (blocks.is_empty() || blocks.contains(&None)) && asks_for_row();
        is_ragged.then_some(code)
    };
    module.kernel_ids().filter_map(reached_by).flatten().collect()
}

impl<'a> Variations<'a> {
    /// For these functions and what they call.
    pub fn starting_at(contents: &'a Contents<'a>, starts: impl IntoIterator<Item = NodeId>) -> Self {
        let syntax = contents.program.syntax;
        let functions = contents.reached_from(starts);
        let mut nodes: Vec<_> = functions.iter().flat_map(|&function| syntax.descendants(function)).collect();
        nodes.sort_by_key(|&node| std::cmp::Reverse(node));
        nodes.dedup();
        let telling_types = telling_types(contents);
        let mut known = Self {
            contents,
            nodes: vec![Variation::None; syntax.nodes.len()],
            variables: FxHashMap::default(),
            telling: telling_functions(contents, &functions, &telling_types),
            telling_types,
            in_ragged_rows: in_ragged_rows(contents),
        };
        let callees: FxHashSet<_> = nodes.iter().flat_map(|&node| contents.bodies(node)).collect();
        for &function in &functions {
            let is_kernel =
                syntax[function].declaration.is_some_and(|name| syntax[name].space == Space::Kernel);
            if !is_kernel && (syntax[function].kind == Kind::Lambda || !callees.contains(&function)) {
                for parameter in contents.program.parameters(function) {
                    known.raise(parameter, Variation::Lanes);
                }
            }
        }
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &node in &nodes {
                let variation = known.compute(node);
                grew |= variation > known.nodes[node.0 as usize];
                known.nodes[node.0 as usize] = variation.max(known.nodes[node.0 as usize]);
                grew |= known.propagate(node);
            }
        }
        known
    }

    pub fn of_node(&self, node: NodeId) -> Variation {
        self.nodes[node.0 as usize]
    }

    fn widest(&self, nodes: &[NodeId]) -> Variation {
        nodes.iter().map(|&node| self.of_node(node)).max().unwrap_or_default()
    }

    /// Among which threads a statement or an expression may choose differently what to run.
    pub fn of_choice(&self, node: NodeId) -> Variation {
        self.widest(&tests(self.contents.program.syntax, node))
    }

    /// The widest of the choices between a node and one of its ancestors, that one included.
    pub fn of_choices_up_to(&self, node: NodeId, outer: NodeId) -> Variation {
        let ancestors =
            self.contents.program.syntax.ancestors(node).take_while(|&ancestor| ancestor >= outer);
        ancestors.map(|ancestor| self.of_choice(ancestor)).max().unwrap_or_default()
    }

    fn compute(&self, node: NodeId) -> Variation {
        let (program, syntax) = (self.contents.program, self.contents.program.syntax);
        let children = &syntax[node].children;
        let inner = self.widest(children);
        let scattered = if inner > Variation::Warps { Variation::Lanes } else { inner };
        let is_whole_warps = |operand: NodeId| syntax[operand].value.is_some_and(|value| value % 32 == 0);
        match (&syntax[node].kind, &children[..]) {
            (Kind::SizeOf, _) => Variation::None,
            (Kind::This, _) => Variation::Lanes,
            (Kind::Variable | Kind::Name | Kind::Call { .. } | Kind::List | Kind::Cast, _)
                if self.telling_types.contains(&syntax[node].ty) && syntax[node].value.is_none() =>
            {
                Variation::Lanes
            }
            (Kind::Name, _) => match program.builtin(node) {
                Some((Builtin::ThreadIdx, Some(0), _))
                    if program
                        .outermost_function(node)
                        .is_none_or(|it| !self.in_ragged_rows.contains(&it)) =>
                {
                    Variation::ThreadNumber
                }
                Some((Builtin::ThreadIdx, ..)) => Variation::Lanes,
                _ => syntax[node]
                    .declaration
                    .and_then(|name| self.variables.get(&name).copied())
                    .unwrap_or_default(),
            },
            (Kind::Member, []) if syntax[node].value.is_none() => Variation::Lanes,
            (Kind::Call { .. }, _) => self.of_call(node, inner),
            (Kind::Binary(operator), &[left, right]) if self.of_node(left) == Variation::ThreadNumber => {
                match operator.as_str() {
                    "/" | "<" | ">=" if is_whole_warps(right) => Variation::Warps,
                    ">>" if syntax[right].value.is_some_and(|bits| bits >= 5) => Variation::Warps,
                    "+" | "=" | "+="
                        if self.of_node(right) <= Variation::Warps && syntax[right].value.is_none() =>
                    {
                        inner
                    }
                    _ => Variation::Lanes,
                }
            }
            (Kind::Binary(operator), &[left, _]) if operator == "+" && syntax[left].value.is_none() => {
                if self.of_node(left) <= Variation::Warps { inner } else { Variation::Lanes }
            }
            (
                Kind::Implicit
                | Kind::Parentheses
                | Kind::Cast
                | Kind::Member
                | Kind::Variable
                | Kind::Declarations,
                _,
            ) => inner,
            _ => scattered,
        }
    }

    fn of_call(&self, call: NodeId, operands: Variation) -> Variation {
        let (program, syntax) = (self.contents.program, self.contents.program.syntax);
        let (name, arguments) = (program.callee_name(call), syntax.arguments(call));
        let is_whole_warp = arguments.first().is_some_and(|&mask| self.of_node(mask) <= Variation::Warps);
        let bodies = self.contents.bodies(call);
        match meeting(program, call) {
            // A fix has put these into a loop's head, and they change no value.
            _ if matches!(name, "wp_converge" | "wp_converged") => operands,
            Some(Meeting::Barrier) if name.contains("syncthreads") => Variation::None,
            Some(_) if name == "wp_shfl_sync" => match arguments {
                [_, _, source, width] if syntax[*width].value.is_none_or(|width| width == 32) => {
                    if self.of_node(*source) <= Variation::Warps {
                        Variation::Warps
                    } else {
                        Variation::Lanes
                    }
                }
                _ => Variation::Lanes,
            },
            Some(_)
                if name.ends_with("_sync")
                    && !name.contains("shfl")
                    && !name.contains("match")
                    && is_whole_warp =>
            {
                Variation::Warps
            }
            Some(_) => Variation::Lanes,
            // The getters of `threadIdx` and its relatives take no operand but the variable.
            None if name.starts_with("__get_") => operands,
            None if bodies.iter().any(|body| self.telling.contains(body)) => {
                self.widest(bodies).max(operands)
            }
            None if program.is_solitary(call) && !self.contents.holds(call).meeting => {
                if operands > Variation::Warps { Variation::Lanes } else { operands }
            }
            None if name == "this_thread_block" => Variation::None,
            None if matches!(name, "size" | "num_threads")
                && operand_types(syntax, call).all(|ty| !ty.contains("coalesced")) =>
            {
                Variation::None
            }
            None => Variation::Lanes,
        }
    }

    /// Passes on what a node gives to variables and parameters. Returns whether any of them now varies more.
    fn propagate(&mut self, node: NodeId) -> bool {
        let (contents, program, syntax) =
            (self.contents, self.contents.program, self.contents.program.syntax);
        match syntax[node].kind {
            Kind::Variable => self.raise(node, self.of_node(node)),
            // The names of a structured binding vary as the whole does.
            Kind::OtherDeclaration => {
                let whole = syntax[node].parent.filter(|&whole| syntax[whole].kind == Kind::OtherDeclaration);
                whole.is_some_and(|whole| self.raise(node, self.of_node(whole)))
            }
            Kind::Call { .. } => {
                let mut grew = false;
                for &body in contents.bodies(node) {
                    // An operator's object comes before the arguments that have parameters.
                    for (parameter, &argument) in
                        program.parameters(body).into_iter().rev().zip(syntax.arguments(node).iter().rev())
                    {
                        grew |= self.raise(parameter, self.of_node(argument));
                    }
                }
                grew
            }
            Kind::Name => {
                let variable = syntax[node].declaration.map(|name| &syntax[name]);
                let own = variable.filter(|variable| !variable.is_static && variable.space == Space::Host);
                let Some(definition) =
                    own.and_then(|variable| variable.definition).filter(|&at| !is_function(syntax, at))
                else {
                    return false;
                };
                let value = match program.access(node) {
                    Access::Read => return false,
                    _ if syntax.type_of(definition).is_const => return false,
                    Access::Escapes if matches!(syntax.type_of(definition).kind, TypeKind::Record { .. }) => {
                        self.of_enclosing_call(node)
                    }
                    Access::Assigned(_) | Access::Updated(_) => self.of_enclosing_change(node),
                    Access::Addressed(_) | Access::Escapes => Variation::Lanes,
                };
                self.raise(node, value.max(self.of_control(node, definition)))
            }
            _ => false,
        }
    }

    /// What a call may put into an object that it is handed, then or through a reference that it returns.
    fn of_enclosing_call(&self, name: NodeId) -> Variation {
        let (program, syntax) = (self.contents.program, self.contents.program.syntax);
        let call = syntax.ancestors(name).find(|&outer| matches!(syntax[outer].kind, Kind::Call { .. }));
        let may_change = !syntax.type_of(program.context(program.selected(name)).0).is_const;
        // Such are the library's views and tuples of references.
        let passes_address_on = |call: NodeId| {
            let result = syntax[call].declaration.and_then(|callee| syntax[callee].result);
            match result.map(|result| syntax[result].kind) {
                Some(TypeKind::Reference(_)) => program.access(call) == Access::Escapes,
                _ => program.holds_pointer(syntax[call].ty),
            }
        };
        let lends_object = |&call: &NodeId| {
            let is_bound = program.context(call).1.is_some_and(|user| {
                syntax[user].kind == Kind::Variable && is_mutable_reference(syntax, user)
            });
            is_bound
                || matches!(
                    program.access(call),
                    Access::Assigned(_) | Access::Updated(_) | Access::Addressed(_)
                )
                || program.holds_pointer(syntax[call].ty) && program.library_callee(call).is_none()
                || may_change && !program.is_discarded(call) && passes_address_on(call)
        };
        // A helper may keep the object's address, and then its parameter counts as varying.
        let in_helpers = |call: NodeId| {
            let helpers = self.contents.bodies(call).iter().flat_map(|&helper| {
                program.parameters(helper).into_iter().rev().zip(syntax.arguments(call).iter().rev())
            });
            let receivers = helpers.filter(|&(parameter, &argument)| {
                is_mutable_reference(syntax, parameter) && is_within(syntax, name, argument)
            });
            let variations =
                receivers.filter_map(|(parameter, _)| self.variables.get(&syntax[parameter].declaration?));
            variations.copied().fold(self.of_node(call), Variation::max)
        };
        call.filter(|call| !lends_object(call)).map_or(Variation::Lanes, in_helpers)
    }

    fn of_enclosing_change(&self, name: NodeId) -> Variation {
        let syntax = self.contents.program.syntax;
        let is_change = |&outer: &NodeId| {
            matches!(syntax[outer].kind, Kind::Binary(_) | Kind::Unary(_) | Kind::Call { .. })
        };
        syntax.ancestors(name).find(is_change).map_or(Variation::Lanes, |change| self.of_node(change))
    }

    /// Among which of the threads that have a variable only some may run a node, or run it more often.
    fn of_control(&self, node: NodeId, definition: NodeId) -> Variation {
        let syntax = self.contents.program.syntax;
        let mut widest = Variation::None;
        for outer in syntax.ancestors(node).take_while(|&outer| !is_within(syntax, definition, outer)) {
            // A lambda that changes what it has captured may be called anywhere.
            if syntax[outer].kind == Kind::Lambda {
                return Variation::Lanes;
            }
            widest = widest.max(self.of_choice(outer));
            if is_loop(syntax, outer) {
                let jumps = syntax.descendants(outer).filter(|&jump| {
                    matches!(syntax[jump].kind, Kind::Break | Kind::Continue)
                        && jump_target(syntax, jump) == Some(outer)
                });
                widest = jumps.map(|jump| self.of_choices_up_to(jump, outer)).fold(widest, Variation::max);
            }
        }
        if widest > Variation::Warps { Variation::Lanes } else { widest }
    }

    /// `node` declares or names the variable.
    fn raise(&mut self, node: NodeId, variation: Variation) -> bool {
        let Some(variable) = self.contents.program.syntax[node].declaration else { return false };
        let known = self.variables.entry(variable).or_default();
        let grew = variation > *known;
        *known = variation.max(*known);
        grew
    }
}
