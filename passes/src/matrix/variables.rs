//! Proves that only loads and products see a loop's operands and sums while those are in another layout.

use super::operations::{Operand, Operations, Role};
use super::{Failure, Kernel, aliases};
use crate::results::meeting::{is_loop, is_within};
use std::collections::BTreeMap;
use waveport_facts::host::Access;
use waveport_facts::{Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, Syntax};

/// A variable that is moved into the layout before the loop, and back after it.
pub struct Moved<'a> {
    pub name: &'a str,
    pub role: Role,
    /// How many registers hold one of its matrices. `None` for fragments.
    pub registers: Option<usize>,
}

pub fn check<'a>(
    kernel: Kernel<'a>,
    cycle: NodeId,
    operations: &Operations,
) -> Result<Vec<Moved<'a>>, Failure> {
    let (program, syntax) = (kernel.program, kernel.program.syntax);
    let mut variables = BTreeMap::new();
    for operand in &operations.operands {
        let name = &syntax[operand.element.variable].name;
        let definition =
            check_form(program, operand).map_err(|cause| format!("has `{name}`, which {cause}"))?;
        let usage = (operand.role, operand.registers);
        if *variables.entry(definition).or_insert(usage) != usage {
            return Err(format!("uses `{name}` as two kinds of operand").into());
        }
        if operand.role == Role::Sum && !is_outside(kernel, cycle, definition) {
            return Err(Failure::OwnsItsSums(format!("starts `{name}` afresh in each trip of the loop")));
        }
        if must_move(kernel, cycle, operand.role, definition) {
            check_is_used_whole(kernel, cycle, operand)?;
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
    let mut moved = Vec::new();
    for (definition, (role, registers)) in variables {
        let Some(variable) = syntax[definition].declaration else { continue };
        let name = syntax.name(definition);
        let function = syntax.function_around(definition).and_then(|function| syntax[function].span.as_ref());
        if program.has_unseen_use(name, function) {
            return Err(format!("may use `{name}` otherwise in another build").into());
        }
        if must_move(kernel, cycle, role, definition) {
            check_uses(program, operations, variable, |name| is_within(syntax, name, cycle))?;
            aliases::check_has_none(program, cycle, variable)?;
            moved.push(Moved { name, role, registers });
        } else {
            check_uses(program, operations, variable, |_| true)?;
            if has_first_value(program, definition) {
                return Err(format!("gives `{name}` a value that no load has read").into());
            }
        }
    }
    moved.sort_by_key(|variable| variable.role != Role::Sum);
    Ok(moved)
}

fn is_outside(kernel: Kernel<'_>, cycle: NodeId, definition: NodeId) -> bool {
    let syntax = kernel.program.syntax;
    syntax.function_around(definition) == Some(kernel.definition) && !is_within(syntax, definition, cycle)
}

/// Whether a variable may bring a value into the loop, or take one out of it.
fn must_move(kernel: Kernel<'_>, cycle: NodeId, role: Role, definition: NodeId) -> bool {
    let (program, syntax) = (kernel.program, kernel.program.syntax);
    let mut uses = syntax[definition].declaration.into_iter().flat_map(|variable| program.uses(variable));
    let outlives_run = |outer: NodeId| is_loop(syntax, outer) && !is_within(syntax, definition, outer);
    is_outside(kernel, cycle, definition)
        && (role == Role::Sum
            || has_first_value(program, definition)
            || uses.any(|&name| !is_within(syntax, name, cycle))
            || syntax.ancestors(cycle).any(outlives_run))
}

pub fn dimensions(syntax: &Syntax, variable: DeclarationId) -> usize {
    syntax[syntax[variable].ty].name.matches('[').count()
}

/// An operand must be a whole fragment or run of registers in a thread's own array. Returns that array's definition.
/// Types go by their names here, since a template's arrays have no other description.
fn check_form(program: &Program<'_>, operand: &Operand) -> Result<NodeId, &'static str> {
    let (syntax, variable) = (program.syntax, &program.syntax[operand.element.variable]);
    let ty = &syntax[variable.ty];
    let is_own = variable.kind == Kind::Variable && !variable.is_static && variable.space == Space::Host;
    let is_array = !ty.name.contains(['*', '&'])
        && !ty.name.starts_with("const ")
        && operand.element.offset.is_empty()
        && dimensions(syntax, operand.element.variable) == operand.element.indices.len();
    // A run may reach into the next row, which is safe only if that starts a matrix too.
    let row_length =
        ty.name.strip_suffix(']').and_then(|name| name.rsplit('[').next()?.parse::<usize>().ok());
    let has_whole_rows = |count| {
        operand.element.indices.len() == 1 || row_length.is_some_and(|length| length.is_multiple_of(count))
    };
    let definition =
        variable.definition.filter(|_| is_own && is_array).ok_or("is not a plain local variable")?;
    match operand.registers {
        Some(count) if !has_whole_rows(count) => Err("may have a part of a matrix in a row"),
        None if ty.name.contains("tf32") || ty.bytes.is_some() && !ty.name.contains(" 16, 16, 16,") => {
            Err("has another shape than 16x16x16")
        }
        _ => Ok(definition),
    }
}

/// Moving a variable pays only if the loop works on all of it, and not on a part that an outer loop picks.
fn check_is_used_whole(kernel: Kernel<'_>, cycle: NodeId, operand: &Operand) -> Result<(), Obstacle> {
    let (program, syntax) = (kernel.program, kernel.program.syntax);
    let picks_part = |variable: DeclarationId| {
        let changes = |&name: &NodeId| is_within(syntax, name, cycle) && program.access(name) != Access::Read;
        syntax[variable].kind == Kind::Variable
            && !syntax[syntax[variable].ty].is_const
            && syntax[variable].definition.is_some_and(|definition| is_outside(kernel, cycle, definition))
            && !program.uses(variable).iter().any(changes)
    };
    let named = operand.element.indices.iter().flatten().flat_map(|&index| syntax.descendants(index));
    if named.filter_map(|node| syntax[node].declaration).any(picks_part) {
        return Err(format!(
            "works on only a part of `{}` in the loop",
            syntax[operand.element.variable].name
        ));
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

/// Zeros do not count, since they are the same in every layout.
fn has_first_value(program: &Program<'_>, definition: NodeId) -> bool {
    let syntax = program.syntax;
    syntax[definition].children.last().is_some_and(|&start| match syntax[start].kind {
        Kind::List => !program.spelling(start).chars().all(|letter| "{0, }".contains(letter)),
        Kind::Call { arguments } => arguments > 0,
        // An array's bound may stand here too.
        _ => {
            syntax[definition].declaration.is_some_and(|variable| dimensions(syntax, variable) == 0)
                && syntax[start].kind != Kind::Reference
                && program.spelling(definition).contains('=')
        }
    })
}
