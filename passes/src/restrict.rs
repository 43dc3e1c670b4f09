//! Marks a kernel's pointers `__restrict__` where every launch passes separate allocations.
//!
//! The compiler may then keep a loaded value across a store, and use scalar loads for what all lanes read.
//!
//! ```text
//! __global__ void add(float *y, const float *x)     __global__ void add(float *__restrict__ y, const float *__restrict__ x)
//! ```
//!
//! The word promises that nothing else changes the memory, other threads included. So a buffer that a kernel writes
//! gets it only if the kernel's threads never meet, and none gets it if they may wait for someone else's write.

use crate::lanes::Kernels;
use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::device::{Reach, Rounding};
use waveport_facts::host::Access;
use waveport_facts::library::Effect;
use waveport_facts::{Family, Obstacle, Program, listed};
use waveport_ir::flow::Flow;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{Assumption, Edit, Group, Lowered};

pub(crate) const PASS: Pass = Pass::new("restrict", run, Cost::HINT);

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    for_each_kernel(unit, group, PASS.name, |_, family| add_restrict(unit, family))
}

struct Pointer {
    index: usize,
    parameter: NodeId,
    is_written: bool,
}

fn add_restrict(unit: &Unit<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    let (program, syntax) = (unit.program, unit.program.syntax);
    let pointer = |(index, parameter): (usize, NodeId)| {
        let uses = program.uses(syntax[parameter].declaration?);
        let is_written = !uses.iter().all(|&it| only_reads(program, it));
        (pointee(program, parameter).is_some() && !uses.is_empty()).then_some(Pointer {
            index,
            parameter,
            is_written,
        })
    };
    let pointers: Vec<_> =
        program.parameters(family.definition).into_iter().enumerate().filter_map(pointer).collect();
    let is_bare = |it: &&Pointer| !syntax.type_of(it.parameter).name.contains("restrict");
    if pointers.len() < 2
        || !pointers.iter().any(|it| it.is_written)
        || !pointers.iter().any(|it| is_bare(&it))
        || family.launches.is_empty()
    {
        return Ok(Verdict::default());
    }
    let (launches, reach) = (program.all_launches(family)?, program.reach(family));
    check_no_other_path(program, family, &launches, &reach)?;
    if let Some(node) = distance_between_allocations(program) {
        return Err(format!("may get from one buffer to another by `{}`", program.spelling(node)));
    }
    let threads_meet = check_nobody_is_awaited(program, &reach)?;

    let check_apart = |a: &Pointer, b: &Pointer| {
        let (first, second) = (syntax.name(a.parameter), syntax.name(b.parameter));
        launches.iter().try_for_each(|&launch| {
            let buffers = |it: &Pointer| {
                let argument =
                    *syntax.arguments(launch).get(it.index).ok_or("a launch leaves it out".to_owned())?;
                if program.surroundings_vary(argument) || program.names_vary(argument) {
                    return Err(format!("`{}` may differ in another build", program.spelling(argument)));
                }
                program.buffers(argument)
            };
            let both = buffers(a).and_then(|own| Ok((own, buffers(b)?)));
            let (own, other) = both.map_err(|cause| format!("may get buffers that overlap: {cause}"))?;
            let may_overlap = own.iter().any(|a| other.iter().any(|b| a.may_be(b)));
            if may_overlap {
                Err(format!("may get the same buffer for `{first}` and `{second}`"))
            } else {
                Ok(())
            }
        })
    };
    let (mut edits, mut names, mut obstacle) = (Vec::new(), Vec::new(), None);
    for pointer in pointers.iter().filter(is_bare).filter(|it| !(it.is_written && threads_meet)) {
        let mut rivals =
            pointers.iter().filter(|it| it.index != pointer.index && (it.is_written || pointer.is_written));
        let name = program.plain_token(pointer.parameter).filter(|&(file, index)| {
            let before = |count: usize| program.text.token(file, index.wrapping_sub(count));
            before(1) == "*" || (before(2), before(1)) == ("*", "const")
        });
        match (rivals.try_for_each(|rival| check_apart(pointer, rival)), name) {
            (Err(cause), _) => obstacle = obstacle.or(Some(cause)),
            (Ok(()), None) => {}
            (Ok(()), Some((file, index))) => {
                edits.push((file, Edit::insert(program.text.start(file, index), "__restrict__ ")));
                names.push(syntax.name(pointer.parameter));
            }
        }
    }
    if !names.is_empty() && !unit.reassociate {
        check_rounding_stays(unit, family, &reach)?;
    }
    match obstacle {
        _ if !names.is_empty() => Ok(Verdict::did(
            edits,
            format!("has `__restrict__` on {}, which no other pointer overlaps with a write", listed(&names)),
        )
        .assuming(Assumption::DistinctBuffers)),
        Some(obstacle) => Err(obstacle),
        None => Ok(Verdict::default()),
    }
}

/// Fails if a multiply and an add could come to contract, or cease to.
fn check_rounding_stays(unit: &Unit<'_>, family: &Family, reach: &Reach) -> Result<(), Obstacle> {
    let syntax = unit.program.syntax;
    // The flows cost a run of clang, which a kernel of integers is spared.
    let may_be_float = |&node: &NodeId| {
        matches!(syntax[node].kind, Kind::Binary(_) | Kind::Call { .. })
            && matches!(
                syntax.type_of(node).kind,
                TypeKind::Float | TypeKind::Record { .. } | TypeKind::Other
            )
    };
    if !reach.nodes.iter().any(may_be_float) {
        return Ok(());
    }
    let flows = Kernels::of(unit).flows(family);
    let is_at_risk =
        |flow: &&Flow| Rounding::of(flow, &Vec::from_iter(0..flow.parameters)).depends_on_aliasing;
    if flows.is_empty() || flows.iter().any(is_at_risk) {
        return Err("might round differently with `__restrict__`, which `--reassociate` allows".to_owned());
    }
    Ok(())
}

/// What may yield a difference of two addresses in separate allocations. Added to a pointer, that leads out of the
/// pointer's own. An address that has become an integer cannot be followed, so it counts too.
fn distance_between_allocations(program: &Program<'_>) -> Option<NodeId> {
    let syntax = program.syntax;
    let is_address = |node: NodeId| pointee(program, node).is_some();
    syntax.ids().find(|&node| match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Binary(operator), &[left, right]) if operator == "-" && is_address(right) => {
            let (Ok(from), Ok(to)) = (program.buffers(right), program.buffers(left)) else { return true };
            from.iter().any(|one| to.iter().any(|other| !one.may_be(other)))
        }
        (Kind::Cast, &[.., operand]) => {
            // One that goes straight into a launch counts against that kernel alone.
            let mut users = syntax.ancestors(node).map(|outer| &syntax[outer].kind);
            let is_launched =
                users.find(|kind| matches!(kind, Kind::Launch | Kind::Binary(_))) == Some(&Kind::Launch);
            is_address(operand)
                && matches!(syntax.type_of(node).kind, TypeKind::Integer { .. })
                && !is_launched
        }
        _ => program.lends_buffer(node),
    })
}

fn pointee(program: &Program<'_>, node: NodeId) -> Option<TypeId> {
    match program.syntax.type_of(node).kind {
        TypeKind::Pointer(pointee) | TypeKind::Array(pointee, _) => Some(pointee),
        _ => None,
    }
}

/// Whether nothing is written through a pointer, given that no cast drops a `const`.
fn only_reads(program: &Program<'_>, pointer: NodeId) -> bool {
    let syntax = program.syntax;
    if pointee(program, pointer).is_some_and(|it| syntax[it].is_const) {
        return true;
    }
    let Some(parent) = syntax[pointer].parent else { return false };
    match &syntax[parent].kind {
        Kind::Implicit | Kind::Parentheses => only_reads(program, parent),
        Kind::Binary(operator) if operator == "+" => only_reads(program, parent),
        Kind::Subscript | Kind::Member => program.access(parent) == Access::Read,
        Kind::Unary(operator) if operator == "*" => program.access(parent) == Access::Read,
        _ => false,
    }
}

/// Fails if the kernel could get an address from anywhere but its pointer parameters, or write through a `const` one.
fn check_no_other_path(
    program: &Program<'_>,
    family: &Family,
    launches: &[NodeId],
    reach: &Reach,
) -> Result<(), Obstacle> {
    let syntax = program.syntax;
    if reach.varies
        || program.header(family.definition).is_none_or(|it| program.text.tokens(&it).any(|it| it == "..."))
    {
        return Err("may have other code in another build".to_owned());
    }
    if let Some(call) = reach.opaque {
        return Err(format!("runs code that is not known: `{}`", program.spelling(call)));
    }
    let carries = |node: NodeId| program.holds_pointer(pointee(program, node).unwrap_or(syntax[node].ty));
    let is_launch_open = |&it: &NodeId| syntax[it].declaration.is_none();
    let is_pointer = |it: NodeId| pointee(program, it).is_some();
    let parameters = program.parameters(family.definition);
    for arguments in launches.iter().map(|&it| syntax.arguments(it)) {
        // A template's `T` may be a pointer itself.
        let hidden = arguments
            .iter()
            .zip(&parameters)
            .find(|&(&it, &parameter)| carries(it) || is_pointer(it) && !is_pointer(parameter));
        if let Some((_, &parameter)) = hidden {
            return Err(format!("may reach its buffers through `{}` too", syntax.name(parameter)));
        }
    }
    // Through a pointer to its bytes, as `memcpy` takes one, a number can become an address.
    let exposes_pointer = |node: NodeId| {
        let target = |it: NodeId| pointee(program, it).filter(|&it| syntax[it].kind != TypeKind::Other);
        let operand = syntax[node].children.last().and_then(|&it| target(it));
        operand
            .zip(target(node))
            .is_some_and(|(from, to)| program.holds_pointer(from) && !program.holds_pointer(to))
    };
    let is_in_union = |field: DeclarationId| {
        let mut records = program.declaring(field).iter().flat_map(|&it| syntax.ancestors(it));
        records.any(|it| {
            let words = syntax[it].span.iter().flat_map(|span| program.text.tokens(span));
            syntax[it].kind == Kind::Record && program.text.expanded(words).contains("union")
        })
    };
    let is_other_path = |&&node: &&NodeId| match (&syntax[node].kind, syntax[node].declaration) {
        (Kind::Cast | Kind::Implicit, _) if exposes_pointer(node) => true,
        (Kind::Member, Some(field)) => {
            syntax[field].kind == Kind::Field && program.holds_pointer(syntax[field].ty) && is_in_union(field)
        }
        (Kind::Name, Some(it)) => {
            let variable = &syntax[it];
            variable.is_users
                && variable.is_static
                && variable.space != Space::Shared
                && program.holds_pointer(variable.ty)
        }
        (Kind::Cast, _) => syntax[node].children.last().is_some_and(|&operand| {
            let is_const = |node| pointee(program, node).map(|it| syntax[it].is_const);

            match (is_const(node), is_const(operand)) {
                (Some(is_const), Some(was_const)) => {
                    was_const && !is_const
                        || carries(node)
                            && syntax[pointee(program, node).unwrap_or(syntax[node].ty)].kind
                                != TypeKind::Other
                }
                (Some(_), None) => syntax[syntax.stripped(operand)].kind != Kind::Literal,
                (None, _) => {
                    syntax.type_of(operand).is_const
                        && !syntax.type_of(node).is_const
                        && program.casts_to_reference(node)
                }
            }
        }),
        _ => false,
    };
    match (reach.nodes.iter().find(is_other_path), launches.iter().any(is_launch_open)) {
        (Some(&node), _) => Err(format!("may reach its buffers through `{}` too", program.spelling(node))),
        (None, true) => Err("has a launch whose types are not known".to_owned()),
        (None, false) => Ok(()),
    }
}

/// Says whether the threads meet, and fails if one could wait for a write from outside its block.
fn check_nobody_is_awaited(program: &Program<'_>, reach: &Reach) -> Result<bool, Obstacle> {
    let (syntax, mut threads_meet) = (program.syntax, false);
    for &node in &reach.nodes {
        if syntax.type_of(node).is_volatile || pointee(program, node).is_some_and(|it| syntax[it].is_volatile)
        {
            return Err("has `volatile` memory, through which threads may wait for each other".to_owned());
        }
        if program.is_solitary(node) {
            continue;
        }
        let stays_in_block =
            matches!(program.effect(node), Some(Effect::Barrier | Effect::CrossesLanes | Effect::Prints));
        if !stays_in_block && !program.is_blind_update(node) {
            return Err(format!(
                "{}, after which it may read what others wrote",
                program.use_of_library(node)
            ));
        }
        threads_meet = true;
    }
    Ok(threads_meet)
}
