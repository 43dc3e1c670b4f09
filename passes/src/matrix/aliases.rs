//! Proves that no pointer or reference to a variable exists while a loop has it in another layout.

use super::variables::dimensions;
use crate::results::meeting::{is_loop, is_within};
use waveport_facts::{Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId};

const DEEPEST_CALL: usize = 4;

pub fn check_has_none(program: &Program<'_>, cycle: NodeId, variable: DeclarationId) -> Result<(), Obstacle> {
    let syntax = program.syntax;
    let outermost = syntax.ancestors(cycle).filter(|&outer| is_loop(syntax, outer)).last().unwrap_or(cycle);
    let may_come_first = |&&name: &&NodeId| {
        (name < outermost || is_within(syntax, name, outermost)) && !is_within(syntax, name, cycle)
    };
    if program.uses(variable).iter().filter(may_come_first).all(|&name| leaves_no_alias(program, name, 0)) {
        return Ok(());
    }
    Err(format!("may have a pointer or a reference to `{}` before the loop", syntax[variable].name))
}

fn leaves_no_alias(program: &Program<'_>, name: NodeId, depth: usize) -> bool {
    let syntax = program.syntax;
    let Some(variable) = syntax[name].declaration else { return false };
    if syntax[variable].definition.and_then(|definition| syntax.function_around(definition))
        != syntax.function_around(name)
    {
        return false;
    }
    // How many more subscripts it takes to come to one value.
    let mut open = dimensions(syntax, variable) + syntax[syntax[variable].ty].name.matches('*').count();
    let (mut part, mut user) = program.context(name);
    while let Some(selection) = user.filter(|&user| syntax[user].children.first() == Some(&part)) {
        match syntax[selection].kind {
            Kind::Subscript => open = open.saturating_sub(1),
            Kind::Member => open += usize::from(program.word_at(selection) == "x"),
            _ => break,
        }
        (part, user) = program.context(selection);
    }
    let Some(user) = user else { return false };
    if is_copied_as_another_type(program, user) {
        return true;
    }
    match &syntax[user].kind {
        Kind::SizeOf => true,
        Kind::Call { .. } => match program.library_callee(user) {
            Some(callee) => program.is_statement(user) || callee == "elements" || callee.starts_with("__"),
            None => depth < DEEPEST_CALL && callee_leaves_no_alias(program, user, part, depth),
        },
        _ if open > 0 => false,
        Kind::Binary(_) => true,
        Kind::Unary(operator) => operator != "&",
        Kind::Cast => !program.is_reference_cast(user),
        Kind::Variable => !syntax.type_of(user).name.contains('&'),
        _ => false,
    }
}

/// Whether a pointer or an `&` only serves `*(float2 *)&sum[i] = x`, or the same on the right side.
fn is_copied_as_another_type(program: &Program<'_>, user: NodeId) -> bool {
    let syntax = program.syntax;
    let is_unary =
        |node: NodeId, wanted: &str| matches!(&syntax[node].kind, Kind::Unary(own) if own == wanted);
    let outer = |node: NodeId| program.context(node).1;
    let cast = if is_unary(user, "&") { outer(user) } else { Some(user) };
    let object = cast.filter(|&cast| syntax[cast].kind == Kind::Cast).and_then(outer).filter(|&object| {
        (is_unary(object, "*") || syntax[object].kind == Kind::Subscript)
            && !syntax.type_of(object).name.contains('[')
    });
    object.and_then(outer).is_some_and(|copy| {
        let assigns = matches!(&syntax[copy].kind, Kind::Binary(operator) if operator == "=")
            || program.library_callee(copy) == Some("operator=");
        assigns && program.is_statement(copy)
    })
}

fn callee_leaves_no_alias(program: &Program<'_>, call: NodeId, argument: NodeId, depth: usize) -> bool {
    let syntax = program.syntax;
    let position = syntax.arguments(call).iter().position(|&given| given == argument);
    let is_harmless = |&callee: &DeclarationId| {
        let parameters = program.parameters(syntax.definition(callee)?);
        let parameter =
            parameters.get(position?).filter(|_| parameters.len() == syntax.arguments(call).len())?;
        let uses = program.uses(syntax[*parameter].declaration?);
        Some(uses.iter().all(|&name| leaves_no_alias(program, name, depth + 1)))
    };
    let callees = program.callees(call);
    !callees.is_empty() && callees.iter().all(|callee| is_harmless(callee) == Some(true))
}
