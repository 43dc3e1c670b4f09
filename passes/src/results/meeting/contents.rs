//! Which meetings and stores each statement holds, the functions that it calls included.

use super::progress::signals::{PhaseCall, phase_call};
use crate::results::token::Token;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::BitOr;
use waveport_facts::host::is_assignment;
use waveport_facts::library::Effect;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax, TypeKind};

/// A call of the library at which threads meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    /// It orders the memory accesses of a block.
    Barrier,
    /// It orders those of some lanes of a warp.
    WarpBarrier,
    /// Lanes of a warp pass values in registers.
    Exchange,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holds {
    pub barrier: bool,
    pub warp_barrier: bool,
    /// Of any kind. A call of device code that the unit does not show counts as one.
    pub meeting: bool,
    /// To memory that other threads may see.
    pub store: bool,
}

impl BitOr for Holds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            barrier: self.barrier || other.barrier,
            warp_barrier: self.warp_barrier || other.warp_barrier,
            meeting: self.meeting || other.meeting,
            store: self.store || other.store,
        }
    }
}

pub struct Contents<'a> {
    pub program: &'a Program<'a>,
    /// By node.
    holds: Vec<Holds>,
    /// The user's functions and lambdas that each call may run.
    bodies: FxHashMap<NodeId, Vec<NodeId>>,
}

impl<'a> Contents<'a> {
    pub fn of(program: &'a Program<'a>) -> Self {
        let syntax = program.syntax;
        let mut holds: Vec<_> = syntax.ids().map(|node| own_contents(program, node)).collect();
        let bodies = called_bodies(program);
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for node in (0..holds.len() as u32).rev().map(NodeId) {
                // A lambda runs where it is called, not where it is written.
                let children =
                    syntax[node].children.iter().filter(|&&child| syntax[child].kind != Kind::Lambda);
                let parts = children.chain(bodies.get(&node).into_iter().flatten());
                let before = holds[node.0 as usize];
                let all = parts.fold(before, |all, part| all | holds[part.0 as usize]);
                holds[node.0 as usize] = all;
                grew |= all != before;
            }
        }
        Self { program, holds, bodies }
    }

    pub fn holds(&self, node: NodeId) -> Holds {
        self.holds[node.0 as usize]
    }

    pub fn bodies(&self, call: NodeId) -> &[NodeId] {
        self.bodies.get(&call).map_or(&[], Vec::as_slice)
    }

    /// Some functions, and all that they call.
    pub fn reached_from(&self, functions: impl IntoIterator<Item = NodeId>) -> FxHashSet<NodeId> {
        let syntax = self.program.syntax;
        flood(functions, |function| {
            syntax.descendants(function).flat_map(|call| self.bodies(call).iter().copied())
        })
    }

    /// The functions and lambdas in which threads meet. A template stands only for what its instances lack.
    pub fn functions(&self) -> impl Iterator<Item = NodeId> {
        let syntax = self.program.syntax;
        syntax.ids().filter(move |&node| {
            is_function(syntax, node)
                && self.holds(node).meeting
                && syntax.body(node).is_some_and(|body| !self.program.is_superseded(body))
        })
    }
}

pub fn is_function(syntax: &Syntax, node: NodeId) -> bool {
    matches!(syntax[node].kind, Kind::Function | Kind::Lambda)
}

pub fn is_loop(syntax: &Syntax, node: NodeId) -> bool {
    matches!(syntax[node].kind, Kind::For | Kind::RangeFor | Kind::While | Kind::Do)
}

/// `do { … } while (0)` is a loop only in its spelling.
pub fn repeats(syntax: &Syntax, node: NodeId) -> bool {
    let is_once = syntax[node].kind == Kind::Do
        && syntax[node].children.last().is_some_and(|&test| syntax[test].value == Some(0));
    is_loop(syntax, node) && !is_once
}

pub fn is_within(syntax: &Syntax, node: NodeId, outer: NodeId) -> bool {
    node == outer || syntax.ancestors(node).any(|ancestor| ancestor == outer)
}

/// The nodes of a function, without those of the lambdas and local classes in it.
pub fn own_nodes(syntax: &Syntax, function: NodeId) -> impl Iterator<Item = NodeId> {
    syntax.descendants(function).filter(move |&node| syntax.function_around(node) == Some(function))
}

/// The statement that a loop repeats.
pub fn loop_body(syntax: &Syntax, cycle: NodeId) -> Option<NodeId> {
    let children = &syntax[cycle].children;
    if syntax[cycle].kind == Kind::Do { children.first() } else { children.last() }.copied()
}

/// The loop or `switch` that a `break` or a `continue` belongs to.
pub fn jump_target(syntax: &Syntax, jump: NodeId) -> Option<NodeId> {
    let leaves_switch = |node: NodeId| syntax[jump].kind == Kind::Break && syntax[node].kind == Kind::Switch;
    syntax.ancestors(jump).find(|&node| is_loop(syntax, node) || leaves_switch(node))
}

/// The label that a `goto` names.
pub fn goto_label(program: &Program<'_>, jump: NodeId) -> Option<NodeId> {
    let syntax = program.syntax;
    let name = Token::first_of(program, jump)?.ahead(1).word();
    let is_named = |&label: &NodeId| {
        syntax[label].kind == Kind::Label
            && Token::first_of(program, label).is_some_and(|start| start.word() == name)
    };
    own_nodes(syntax, syntax.function_around(jump)?).find(is_named)
}

/// The names of the types of a call's object and arguments.
pub fn operand_types(syntax: &Syntax, call: NodeId) -> impl Iterator<Item = &str> {
    let callee = syntax[call].children.first().map(|&callee| syntax.stripped(callee));
    let object =
        callee.filter(|&callee| syntax[callee].kind == Kind::Member).map(|member| &syntax[member].children);
    let operands = object.into_iter().flatten().chain(syntax.arguments(call));
    operands.map(|&operand| syntax.type_of(syntax.stripped(operand)).name.as_str())
}

pub const VOTES: [&str; 4] = ["ballot", "any", "all", "uni"];

pub fn meeting(program: &Program<'_>, call: NodeId) -> Option<Meeting> {
    const EXCHANGES: [&str; 5] = ["shfl", "match_", "reduce", "inclusive_scan", "exclusive_scan"];
    const PARTITIONS: [&str; 3] = ["labeled_partition", "binary_partition", "invoke_one_broadcast"];
    let (name, effect) = (program.library_callee(call)?, program.effect(call));
    let has_type = |part: &str| operand_types(program.syntax, call).any(|ty| ty.contains(part));
    let is_exchange = |name: &str| {
        VOTES.contains(&name.trim_end_matches("_sync"))
            || EXCHANGES.iter().any(|start| name.starts_with(start))
    };
    let is_method =
        name.starts_with(char::is_uppercase) && !name.starts_with("Block") && !name.starts_with("Warp");
    match name {
        _ if effect == Some(Effect::Barrier) => Some(Meeting::Barrier),
        "wp_barrier_sync" | "CTA_SYNC" => Some(Meeting::Barrier),
        "wp_syncwarp" | "WARP_SYNC" => Some(Meeting::WarpBarrier),
        // Other warps can run meanwhile, but the caller's own lanes cannot.
        _ if phase_call(program, call) == Some(PhaseCall::Waits) => Some(Meeting::WarpBarrier),
        _ if effect == Some(Effect::CrossesLanes) || name == "coalesced_threads" => Some(Meeting::Exchange),
        _ if name.strip_prefix("wp_").is_some_and(is_exchange) => Some(Meeting::Exchange),
        _ if ["shfl", "Shuffle", "WARP_"].iter().any(|start| name.starts_with(start)) => {
            Some(Meeting::Exchange)
        }
        "sync" | "barrier_wait" | "wait" | "wait_prior" if has_type("cooperative_groups::") => {
            let is_in_warp = has_type("thread_block_tile<") || has_type("coalesced_group");
            Some(if is_in_warp { Meeting::WarpBarrier } else { Meeting::Barrier })
        }
        _ if (is_exchange(name) || PARTITIONS.contains(&name)) && has_type("cooperative_groups::") => {
            Some(Meeting::Exchange)
        }
        _ if is_method && has_type("cub") && has_type("::Block") => Some(Meeting::Barrier),
        _ if is_method && has_type("cub") && has_type("::Warp") => Some(Meeting::Exchange),
        _ => None,
    }
}

fn own_contents(program: &Program<'_>, node: NodeId) -> Holds {
    let syntax = program.syntax;
    let changes =
        |target: Option<&NodeId>| target.is_some_and(|&target| local_variable(syntax, target).is_none());
    let store = match &syntax[node].kind {
        Kind::Binary(operator) => is_assignment(operator) && changes(syntax[node].children.first()),
        Kind::Unary(operator) => {
            matches!(operator.as_str(), "++" | "--") && changes(syntax[node].children.first())
        }
        Kind::Call { .. } => match (meeting(program, node), program.library_callee(node)) {
            (Some(kind), _) => {
                let (barrier, warp_barrier) = (kind == Meeting::Barrier, kind == Meeting::WarpBarrier);
                return Holds { barrier, warp_barrier, meeting: true, store: false };
            }
            (None, _) if is_unseen_device_call(program, node) => {
                return Holds { meeting: true, store: true, ..Holds::default() };
            }
            _ if program.callee_name(node).strip_prefix("operator").is_some_and(is_assignment) => {
                changes(syntax.arguments(node).first())
            }
            (None, None) => false,
            _ if matches!(program.effect(node), Some(Effect::Prints | Effect::Aborts | Effect::Computes)) => {
                false
            }
            (None, Some(name)) => {
                name.contains("tomic")
                    || phase_call(program, node).is_some()
                    || name.contains("fetch_")
                    || name == "store"
                    || takes_address(syntax, node)
            }
        },
        _ => false,
    };
    Holds { store, ..Holds::default() }
}

fn takes_address(syntax: &Syntax, call: NodeId) -> bool {
    syntax.arguments(call).iter().any(|&argument| {
        matches!(syntax.type_of(argument).kind, TypeKind::Pointer(target) if !syntax[target].is_const)
    })
}

/// The name of the thread's own variable that an expression is, or is an element or a member of.
pub fn local_variable(syntax: &Syntax, expression: NodeId) -> Option<NodeId> {
    let node = syntax.stripped(expression);
    match syntax[node].kind {
        Kind::Name => {
            let variable = &syntax[syntax[node].declaration?];
            let is_reference = matches!(syntax[variable.ty].kind, TypeKind::Reference(_));
            (!variable.is_static && variable.space == Space::Host && !is_reference).then_some(node)
        }
        Kind::Member | Kind::Subscript => {
            let whole = syntax.stripped(*syntax[node].children.first()?);
            let is_inside =
                matches!(syntax.type_of(whole).kind, TypeKind::Record { .. } | TypeKind::Array(..));
            local_variable(syntax, whole).filter(|_| is_inside)
        }
        _ => None,
    }
}

/// A call of another unit's function, or one through a pointer.
fn is_unseen_device_call(program: &Program<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    let caller = program.outermost_function(call).and_then(|function| syntax[function].declaration);
    let Some(callee) = syntax[call].declaration.filter(|&callee| syntax[callee].is_users) else {
        return false;
    };
    let is_declared_only = syntax.definition(callee).is_none() && !program.declaring(callee).is_empty();
    caller.is_some_and(|caller| matches!(syntax[caller].space, Space::Device | Space::Kernel))
        && (syntax[callee].kind != Kind::Function || is_declared_only)
}

fn called_bodies(program: &Program<'_>) -> FxHashMap<NodeId, Vec<NodeId>> {
    let syntax = program.syntax;
    let mut lambdas: FxHashMap<&str, Vec<NodeId>> = FxHashMap::default();
    for lambda in syntax.ids().filter(|&node| syntax[node].kind == Kind::Lambda) {
        lambdas.entry(&syntax.type_of(lambda).name).or_default().push(lambda);
    }
    let bodies = |call: NodeId| {
        let callees =
            program.callees(call).into_iter().filter(|&callee| syntax[callee].kind == Kind::Function);
        let mut bodies: Vec<_> = callees.filter_map(|callee| syntax.definition(callee)).collect();
        // The tree does not lead from a call to a lambda, but the lambda's type does.
        if bodies.is_empty() && !matches!(syntax.type_of(call).name.as_str(), ty if lambdas.contains_key(ty))
        {
            let handed =
                operand_types(syntax, call).filter_map(|ty| lambdas.get(ty.trim_start_matches("const ")));
            bodies.extend(handed.flatten());
        }
        (!bodies.is_empty()).then_some((call, bodies))
    };
    syntax.ids().filter(|&node| matches!(syntax[node].kind, Kind::Call { .. })).filter_map(bodies).collect()
}
