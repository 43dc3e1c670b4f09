//! Proves that only loads and products see a loop's operands and sums while those are in another layout.

use super::operations::{Operand, Operations, Role};
use super::{Failure, Kernel};
use crate::results::meeting::{is_loop, is_within};
use std::collections::BTreeMap;
use waveport_facts::{Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, Syntax};

const DEEPEST_CALL: usize = 4;

/// Returns the names of the variables that hold the sums.
pub fn check<'a>(
    kernel: Kernel<'a>,
    cycle: NodeId,
    operations: &Operations,
) -> Result<Vec<&'a str>, Failure> {
    let (program, syntax) = (kernel.program, kernel.program.syntax);
    let mut variables = BTreeMap::new();
    for operand in &operations.operands {
        let name = &syntax[operand.element.variable].name;
        let definition =
            check_form(program, operand).map_err(|cause| format!("has `{name}`, which {cause}"))?;
        if *variables.entry(definition).or_insert(operand.role) != operand.role {
            return Err(format!("uses `{name}` as two kinds of operand").into());
        }
        if operand.role == Role::Sum {
            check_spans_loop(kernel, cycle, operand, definition)?;
        }
    }
    for load in &operations.loads {
        if !matches!(
            (operations.role_of(load.variable), load.registers),
            (Some(Role::Left), None | Some(4)) | (Some(Role::Right), None | Some(2 | 4))
        ) {
            return Err(
                format!("loads `{}` otherwise than as a whole operand", syntax[load.variable].name).into()
            );
        }
    }
    // A jump backwards would make a loop that the tree does not show.
    let last = syntax.descendants(cycle).last().unwrap_or(cycle);
    if syntax.descendants(kernel.definition).any(|node| node < last && syntax[node].kind == Kind::Label) {
        return Err("has a label before the loop".into());
    }
    for &alias in &operations.aliases {
        check_uses(program, operations, alias, |_| true)?;
    }
    let mut sums = Vec::new();
    for (definition, role) in variables {
        let Some(variable) = syntax[definition].declaration else { continue };
        let name = syntax.name(definition);
        let function = syntax.function_around(definition).and_then(|function| syntax[function].span.as_ref());
        if program.has_unseen_use(name, function) {
            return Err(format!("may use `{name}` otherwise in another build").into());
        }
        if role == Role::Sum {
            check_uses(program, operations, variable, |name| is_within(syntax, name, cycle))?;
            check_has_no_alias(program, cycle, variable)?;
            sums.push(name);
        } else {
            check_uses(program, operations, variable, |_| true)?;
            check_starts_empty(kernel, cycle, definition)?;
        }
    }
    Ok(sums)
}

fn dimensions(syntax: &Syntax, variable: DeclarationId) -> usize {
    syntax[syntax[variable].ty].name.matches('[').count()
}

/// An operand must be a whole fragment or run of registers in a thread's own array. Returns that array's definition.
/// Types go by their names here, since a template's arrays have no other description.
fn check_form(program: &Program<'_>, operand: &Operand) -> Result<NodeId, &'static str> {
    let (syntax, variable) = (program.syntax, &program.syntax[operand.element.variable]);
    let ty = &syntax[variable.ty];
    let is_own = variable.kind == Kind::Variable && !variable.is_static && variable.space == Space::Host;
    let is_array = !ty.name.contains(['*', '&'])
        && dimensions(syntax, operand.element.variable) == operand.element.indices.len();
    let definition =
        variable.definition.filter(|_| is_own && is_array).ok_or("is not a plain local variable")?;
    match operand.registers {
        Some(count) if operand.role == Role::Sum && !ty.name.ends_with(&format!("[{count}]")) => {
            Err("does not have a row for each tile of sums")
        }
        None if ty.name.contains("tf32") || ty.bytes.is_some() && !ty.name.contains(" 16, 16, 16,") => {
            Err("has another shape than 16x16x16")
        }
        _ => Ok(definition),
    }
}

/// Moving a variable pays only if the loop adds to all of it, trip after trip.
fn check_spans_loop(
    kernel: Kernel<'_>,
    cycle: NodeId,
    sum: &Operand,
    definition: NodeId,
) -> Result<(), Failure> {
    let (syntax, name) = (kernel.program.syntax, kernel.program.syntax.name(definition));
    let is_outside = |definition: NodeId| {
        syntax.function_around(definition) == Some(kernel.definition) && !is_within(syntax, definition, cycle)
    };
    if !is_outside(definition) {
        return Err(Failure::OwnsItsSums(format!("starts `{name}` afresh in each trip of the loop")));
    }
    let named = sum.element.indices.iter().flat_map(|&index| syntax.descendants(index));
    let mut variables = named.filter_map(|node| syntax[syntax[node].declaration?].definition);
    if variables.any(|variable| {
        is_outside(variable) && syntax[variable].kind == Kind::Variable && !syntax.type_of(variable).is_const
    }) {
        return Err(format!("adds to only a part of `{name}` in the loop").into());
    }
    Ok(())
}

fn check_uses(
    program: &Program<'_>,
    operations: &Operations,
    variable: DeclarationId,
    matters: impl Fn(NodeId) -> bool,
) -> Result<(), Obstacle> {
    if program.uses(variable).iter().all(|&name| !matters(name) || operations.explained.contains(&name)) {
        return Ok(());
    }
    Err(format!("uses `{}` for more than the loop's loads and products", program.syntax[variable].name))
}

/// An operand is not moved into the layout, so it may bring nothing into the loop.
fn check_starts_empty(kernel: Kernel<'_>, cycle: NodeId, definition: NodeId) -> Result<(), Obstacle> {
    let (program, syntax) = (kernel.program, kernel.program.syntax);
    let has_value = syntax[definition].children.last().is_some_and(|&start| match syntax[start].kind {
        Kind::List => !program.spelling(start).chars().all(|letter| "{0, }".contains(letter)),
        Kind::Call { arguments } => arguments > 0,
        // An array's bound may stand here too.
        _ => {
            syntax[definition].declaration.is_some_and(|variable| dimensions(syntax, variable) == 0)
                && syntax[start].kind != Kind::Reference
                && program.spelling(definition).contains('=')
        }
    });
    let outlives_run = |outer: NodeId| is_loop(syntax, outer) && !is_within(syntax, definition, outer);
    let is_in_kernel = syntax.function_around(definition) == Some(kernel.definition);
    if has_value || is_in_kernel && syntax.ancestors(cycle).any(outlives_run) {
        return Err(format!("may bring a value into the loop in `{}`", syntax.name(definition)));
    }
    Ok(())
}

/// No pointer or reference to the sums may exist while the loop runs.
fn check_has_no_alias(program: &Program<'_>, cycle: NodeId, sums: DeclarationId) -> Result<(), Obstacle> {
    let syntax = program.syntax;
    let outermost = syntax.ancestors(cycle).filter(|&outer| is_loop(syntax, outer)).last().unwrap_or(cycle);
    let may_come_first = |&&name: &&NodeId| {
        (name < outermost || is_within(syntax, name, outermost)) && !is_within(syntax, name, cycle)
    };
    if program.uses(sums).iter().filter(may_come_first).all(|&name| leaves_no_alias(program, name, 0)) {
        return Ok(());
    }
    Err(format!("may have a pointer or a reference to `{}` before the loop", syntax[sums].name))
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
