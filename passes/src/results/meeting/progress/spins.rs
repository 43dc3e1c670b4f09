//! Tells a loop that waits for another thread from one that makes progress by itself.

use super::places::Place;
use super::signals::{Signal, signal};
use super::waits::{Awaited, Waits};
use crate::results::meeting::contents::{is_within, loop_body, repeats};
use crate::results::meeting::variation::tests;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_facts::host::is_assignment;
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax};

pub fn awaited_by(waits: &Waits<'_>, cycle: NodeId) -> Option<Awaited> {
    if waits.program.syntax[cycle].kind == Kind::RangeFor || waits.contents.holds(cycle).barrier {
        return None;
    }
    awaited_in_place(waits, cycle).or_else(|| awaited_on_the_way(waits, cycle).map(Awaited::Flag))
}

fn own_signals(waits: &Waits<'_>, cycle: NodeId) -> impl Iterator<Item = (NodeId, Signal, Place)> {
    let syntax = waits.program.syntax;
    let is_own =
        move |node: NodeId| syntax.ancestors(node).find(|&outer| repeats(syntax, outer)) == Some(cycle);
    waits.signals_in(cycle).filter(move |&(node, ..)| is_own(node))
}

/// For a loop that looks at the same memory in every trip.
fn awaited_in_place(waits: &Waits<'_>, cycle: NodeId) -> Option<Awaited> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let body = loop_body(syntax, cycle)?;
    let mut header = tests(syntax, cycle).into_iter().flat_map(|part| syntax.descendants(part));
    if header.any(|name| changes_in(program, name, cycle, |access| matches!(access, Access::Updated(_)))) {
        return None;
    }
    // A search moves on to another address.
    let stays = |node: NodeId| {
        let memory = signal(program, node).map_or(node, |(_, memory)| memory);
        let assigns = |access| matches!(access, Access::Assigned(_) | Access::Updated(_));
        let moves = |name| is_declared_in(syntax, name, cycle) || changes_in(program, name, cycle, assigns);
        !syntax.descendants(memory).any(moves)
    };
    let signals: Vec<_> = own_signals(waits, cycle).filter(|&(node, ..)| stays(node)).collect();
    if let Some(&(.., lock)) = signals.iter().find(|&&(_, signal, _)| signal == Signal::Tries) {
        return Some(Awaited::Lock(lock));
    }
    let decides = |node: NodeId| !waits.contents.holds(body).store || is_tested(program, node, cycle);
    let &(.., flag) = signals.iter().find(|&&(node, signal, _)| signal == Signal::Reads && decides(node))?;
    // A lock-free loop writes what it has read.
    if signals.iter().any(|&(_, signal, place)| signal != Signal::Reads && place.name == flag.name) {
        return None;
    }
    Some(if ticket_of(waits, cycle).is_some() { Awaited::Lock(flag) } else { Awaited::Flag(flag) })
}

/// For a loop that moves on only if what it reads allows: `while (k < end) if (ready[rows[k]]) ++k;`.
fn awaited_on_the_way(waits: &Waits<'_>, cycle: NodeId) -> Option<Place> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let body = loop_body(syntax, cycle)?;
    let is_repeated = |&part: &NodeId| part == body || syntax[part].kind != Kind::Declarations;
    let is_atomic_update = |node: NodeId| {
        let is_used_call = matches!(syntax[node].kind, Kind::Call { .. }) && !program.is_discarded(node);
        is_used_call && signal(program, node).is_some_and(|(signal, _)| signal.writes())
    };
    let (.., flag) = own_signals(waits, cycle).find(|&(node, signal, _)| {
        let is_tested_by =
            |choice: NodeId| syntax[choice].kind == Kind::If && is_tested(program, node, choice);
        signal == Signal::Reads && syntax.descendants(body).any(is_tested_by)
    })?;
    let mut parts = syntax[cycle].children.iter().copied().filter(is_repeated);
    let makes_progress = parts.any(|part| always_moves_on(waits, part, cycle));
    (!makes_progress && !syntax.descendants(cycle).any(is_atomic_update)).then_some(flag)
}

/// Whether a value goes into the test of a loop or an `if`.
fn is_tested(program: &Program<'_>, value: NodeId, choice: NodeId) -> bool {
    tests(program.syntax, choice).into_iter().any(|test| program.inputs_of(test).any(|input| input == value))
}

/// Whether every path through a statement leaves the loop, or changes something for the next trip.
fn always_moves_on(waits: &Waits<'_>, statement: NodeId, cycle: NodeId) -> bool {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let moves_on = |part: &NodeId| always_moves_on(waits, *part, cycle);
    let may_continue =
        |part: NodeId| syntax.descendants(part).any(|node| syntax[node].kind == Kind::Continue);
    let only_looks = |value: NodeId| waits.signals_in(value).any(|(_, signal, _)| signal == Signal::Reads);
    let is_new = |target: NodeId| is_declared_in(syntax, syntax.stripped(target), cycle);
    match (&syntax[statement].kind, &syntax[statement].children[..]) {
        (Kind::Break | Kind::Return | Kind::Goto | Kind::Switch, _) => true,
        (Kind::Block, parts) => {
            parts.iter().find(|&part| moves_on(part) || may_continue(*part)).is_some_and(moves_on)
        }
        (Kind::If, [test, branches @ ..]) => {
            moves_on(test) || branches.len() > 1 && branches.iter().all(moves_on)
        }
        (Kind::Binary(operator), &[target, value]) if is_assignment(operator) => {
            !is_new(target) && (operator != "=" || !only_looks(value))
        }
        (Kind::Unary(operator), &[target]) if operator == "++" || operator == "--" => !is_new(target),
        (Kind::Call { .. }, _) if program.is_statement(statement) => {
            program.library_callee(statement).is_none_or(|name| name.starts_with("operator"))
        }
        (_, parts) => parts.iter().any(moves_on),
    }
}

/// The variable that holds the ticket which a loop waits to be called with.
pub fn ticket_of(waits: &Waits<'_>, cycle: NodeId) -> Option<NodeId> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let is_compared = |&name: &NodeId| {
        let user = program.context(name).1.map(|user| &syntax[user].kind);
        syntax[name].kind == Kind::Name
            && matches!(user, Some(Kind::Binary(operator)) if matches!(operator.as_str(), "==" | "!=" | "<" | ">" | "-"))
    };
    let names = syntax.descendants(cycle).filter(|_| repeats(syntax, cycle)).filter(is_compared);
    names.filter_map(|name| syntax[syntax[name].declaration?].definition).find(|&variable| {
        syntax[variable].kind == Kind::Variable
            && syntax.function_around(variable) == syntax.function_around(cycle)
            && waits.signals_in(variable).any(|(_, signal, _)| signal == Signal::Counts)
    })
}

/// Whether a node names a variable of the thread's own that is changed in this way within a loop.
fn changes_in(
    program: &Program<'_>,
    name: NodeId,
    cycle: NodeId,
    is_change: impl Fn(Access) -> bool,
) -> bool {
    let syntax = program.syntax;
    let variable = syntax[name].declaration.filter(|&variable| {
        syntax[name].kind == Kind::Name
            && !syntax[variable].is_static
            && syntax[variable].space == Space::Host
    });
    variable.is_some_and(|variable| {
        program
            .uses(variable)
            .iter()
            .any(|&other| is_within(syntax, other, cycle) && is_change(program.access(other)))
    })
}

fn is_declared_in(syntax: &Syntax, name: NodeId, cycle: NodeId) -> bool {
    let definition = syntax[name].declaration.and_then(|variable| syntax[variable].definition);
    syntax[name].kind == Kind::Name
        && definition.is_some_and(|definition| is_within(syntax, definition, cycle))
}
