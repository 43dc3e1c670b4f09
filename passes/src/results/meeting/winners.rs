//! `contested-stores`: where the lanes of a warp plainly store different values to one address, NVIDIA's winner stays.
//!
//! ```text
//! sums[warp] = sum_in_first_lane(x);      wp_contested(sums[warp]) = sum_in_first_lane(x);
//! ```
//!
//! The header compares the addresses at run time, so a wrong guess here costs only time.

use super::contents::{Contents, Holds, is_within, own_nodes, repeats};
use super::variation::tests;
use crate::results::Fixed;
use crate::results::token::Token;
use std::cell::OnceCell;
use waveport_facts::device::Builtin;
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Origin, Space, TypeKind};
use waveport_ir::{FileId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let (syntax, contents) = (program.syntax, OnceCell::new());
    for store in program.device_nodes().iter().copied() {
        let (Kind::Binary(operator), &[target, value]) = (&syntax[store].kind, &syntax[store].children[..])
        else {
            continue;
        };
        let is_plain =
            operator == "=" && is_stored_whole(program, target, value) && !program.is_superseded(store);
        let Some(memory) = is_plain.then(|| common_memory(program, target)).flatten() else { continue };
        if !may_differ_in_warp(program, target)
            && may_differ_in_warp(program, value)
            && !is_for_one_lane(program, store)
            && !may_be_read_back(contents.get_or_init(|| Contents::of_all(program)), store, memory)
        {
            let repairs = contest(program, store, target).into_iter().flatten();
            fixed.repairs.extend(repairs.map(|(file, repair)| (file, repair.needing("waveport/winners.h"))));
        }
    }
}

fn is_stored_whole(program: &Program<'_>, target: NodeId, value: NodeId) -> bool {
    let syntax = program.syntax;
    let is_bit_field =
        syntax[syntax.stripped(target)].declaration.is_some_and(|it| syntax[it].bits.is_some());
    !is_bit_field
        && match syntax.type_of(target).kind {
            // The fix `conversions` gives such a value a type of its own.
            TypeKind::Integer { .. } => syntax.type_of(syntax.stripped(value)).kind != TypeKind::Float,
            kind => matches!(kind, TypeKind::Float | TypeKind::Pointer(_)),
        }
}

/// The variable that an object is part of, or the kernel's parameter that points to it, if that is no thread's own.
fn common_memory(program: &Program<'_>, object: NodeId) -> Option<DeclarationId> {
    let (syntax, mut node) = (program.syntax, program.syntax.stripped(object));
    let is_part = syntax[node].kind != Kind::Name;
    while matches!(syntax[node].kind, Kind::Subscript | Kind::Member | Kind::Unary(_)) {
        let whole = syntax.stripped(*syntax[node].children.first()?);
        // A pointer that is loaded from memory may lead anywhere.
        if syntax[whole].kind != Kind::Name && matches!(syntax.type_of(whole).kind, TypeKind::Pointer(_)) {
            return None;
        }
        node = whole;
    }
    let variable = syntax[node].declaration.filter(|_| syntax[node].kind == Kind::Name)?;
    let function = syntax.function_around(object)?;
    let is_in_kernel = syntax[function].declaration.is_some_and(|it| syntax[it].space == Space::Kernel);
    let is_pointer = matches!(syntax.type_of(node).kind, TypeKind::Pointer(_));
    let is_common = match syntax[variable].space {
        Space::Shared | Space::Device => {
            is_in_kernel || syntax[variable].definition.is_some_and(|it| is_within(syntax, it, function))
        }
        _ => {
            let stays = || program.uses(variable).iter().all(|&name| program.access(name) == Access::Read);
            is_in_kernel && is_part && is_pointer && syntax[variable].kind == Kind::Parameter && stays()
        }
    };
    is_common.then_some(variable)
}

/// It takes a row of the block for a warp, and a quotient of 32 for a warp's number.
fn may_differ_in_warp(program: &Program<'_>, expression: NodeId) -> bool {
    let syntax = program.syntax;
    let sources = |node: NodeId| match (&syntax[node].kind, &syntax[node].children[..]) {
        _ if syntax[node].value.is_some() => Vec::new(),
        (Kind::Binary(operator), &[_, right]) if operator == "/" && syntax[right].value == Some(32) => {
            Vec::new()
        }
        (Kind::Binary(operator), &[_, right]) if operator == ">>" && syntax[right].value == Some(5) => {
            Vec::new()
        }
        (Kind::Name, []) => program.values_of(node),
        (_, children) => children.to_vec(),
    };
    let differs = |node: NodeId| match syntax[node].kind {
        Kind::Name => {
            let variable = syntax[node].declaration.filter(|&it| syntax[it].is_users);
            let is_set_unseen = |variable: DeclarationId| {
                let owner = syntax[variable].definition.and_then(|it| syntax.function_around(it));
                let is_kernels = owner
                    .and_then(|it| syntax[it].declaration)
                    .is_some_and(|it| syntax[it].space == Space::Kernel);
                let is_lent =
                    |&name: &NodeId| matches!(program.access(name), Access::Addressed(_) | Access::Escapes);
                match syntax[variable].kind {
                    Kind::Parameter => !is_kernels,
                    Kind::Variable => {
                        syntax[variable].space == Space::Host && program.uses(variable).iter().any(is_lent)
                    }
                    _ => false,
                }
            };
            matches!(program.builtin(node), Some((Builtin::ThreadIdx, None | Some(0), _)))
                || variable.is_some_and(is_set_unseen)
        }
        Kind::Call { .. } => {
            !program.callee_name(node).starts_with("__get_")
                && (program.library_callee(node).is_none() || !program.is_solitary(node))
        }
        Kind::This | Kind::Assembly => true,
        _ => false,
    };
    flood([expression], sources).into_iter().any(differs)
}

/// Whether a test of the thread's index seems to pick one lane, around the store or for a jump ahead of it.
fn is_for_one_lane(program: &Program<'_>, store: NodeId) -> bool {
    let syntax = program.syntax;
    let is_index =
        |operand: NodeId| may_differ_in_warp(program, operand) && !program.comes_from_data(operand);
    let picks = |node: NodeId| match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Binary(operator), &[left, right]) => match operator.as_str() {
            "==" | "!=" => is_index(left) || is_index(right),
            "<" | ">=" => syntax[right].value == Some(1) && is_index(left),
            ">" => syntax[right].value == Some(0) && is_index(left),
            _ => false,
        },
        (Kind::Implicit, &[number]) => {
            syntax.type_of(node).kind == TypeKind::Bool
                && matches!(syntax.type_of(number).kind, TypeKind::Integer { .. })
                && is_index(number)
        }
        _ => false,
    };
    let earlier = syntax.function_around(store).into_iter().flat_map(|function| own_nodes(syntax, function));
    let jumps = earlier.filter(|&it| it < store && matches!(syntax[it].kind, Kind::Return | Kind::Continue));
    let choices = jumps.chain([store]).flat_map(|node| syntax.ancestors(node));
    let tested =
        choices.filter(|&choice| syntax[choice].kind == Kind::If).flat_map(|choice| tests(syntax, choice));
    tested.flat_map(|test| program.inputs_of(test)).any(picks)
}

/// Before the next barrier, both compilers may give a thread the value that it stored, and not the winner's.
fn may_be_read_back(contents: &Contents<'_>, store: NodeId, memory: DeclarationId) -> bool {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let Some(function) = syntax.function_around(store) else { return true };
    let waits = |holds: Holds| holds.barrier || holds.warp_barrier;
    let is_barrier =
        |node: NodeId| matches!(syntax[node].kind, Kind::Call { .. }) && waits(contents.holds(node));
    let end = syntax.descendants(store).last().unwrap_or(store);
    let next_barrier = own_nodes(syntax, function).find(|&node| node > end && is_barrier(node));
    let cycle =
        syntax.ancestors(store).filter(|&it| repeats(syntax, it) && !waits(contents.holds(it))).last();
    let follows = |node: NodeId| {
        node > end && next_barrier.is_none_or(|barrier| node < barrier)
            || cycle.is_some_and(|cycle| is_within(syntax, node, cycle))
    };
    let is_target = |name: NodeId| {
        let outer =
            |&part: &NodeId| syntax[part].parent.filter(|&it| syntax[it].children.first() == Some(&part));
        let mut objects = std::iter::successors(Some(name), outer);
        objects.any(|object| matches!(program.access(object), Access::Assigned(_)))
    };
    let is_global = syntax[memory].definition.is_none_or(|it| !is_within(syntax, it, function));
    let may_read = |node: NodeId| {
        syntax[node].kind == Kind::Name && syntax[node].declaration == Some(memory) && !is_target(node)
            || is_global && !contents.bodies(node).is_empty()
    };
    syntax.descendants(function).any(|node| follows(node) && may_read(node))
}

fn contest(program: &Program<'_>, store: NodeId, target: NodeId) -> Option<[(FileId, Repair); 2]> {
    let is_written_out = program.syntax[store].origin == Origin::Plain && program.is_statement(store);
    let first = Token::first_of(program, target).filter(|_| is_written_out)?;
    let equals = Token::in_code(program, first.file, program.syntax[target].span.as_ref()?.range.end);
    equals.expect("=")?;
    // The wrap takes in the `=`, so that it goes around what other fixes put around the target.
    let sign = equals.previous().end()..equals.end();
    if program.text.slice(first.file, &sign).contains('\n') {
        return None;
    }
    let repairs =
        [Repair::wrap(first.offset()?..sign.end, "wp_contested(", ""), Repair::replace(sign, ") =")];
    Some(repairs.map(|repair| (first.file, repair)))
}
