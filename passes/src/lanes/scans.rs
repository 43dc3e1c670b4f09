//! Finds a warp's inclusive scans of integers, which may be taken row by row.

use super::rewrite::{PlacedEdit, unless};
use super::steps::{OFFSETS, Steps, steps_at, value_type};
use super::{Direction, Kernels};
use waveport_facts::Obstacle;
use waveport_facts::device::{BlockShape, Claim, Indices, WARP};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

pub struct Scan {
    pub edit: PlacedEdit,
    pub assumes_shapes: bool,
}

pub fn scans_in(kernels: Kernels<'_>, function: NodeId) -> Vec<Result<Scan, Obstacle>> {
    let (program, syntax) = (kernels.program, kernels.program.syntax);
    let mut found = Vec::new();
    for parent in syntax.descendants(function).filter(|&node| syntax.function_around(node) == Some(function))
    {
        let mut rest = match (&syntax[parent].kind, &syntax[parent].children[..]) {
            (Kind::If, [_, then @ ..]) if then.len() == 1 => then,
            (Kind::Block, statements) => statements,
            _ => &[],
        };
        while !rest.is_empty() {
            let is_scan =
                |steps: &Steps| steps.first().direction == Direction::Up && steps.offsets == OFFSETS;
            let steps = steps_at(program, rest).filter(is_scan);
            let taken = steps
                .as_ref()
                .map_or(1, |found| rest.partition_point(|statement| statement <= found.statements.end()));
            found.extend(steps.map(|steps| rewritten(kernels, function, &steps)));
            rest = &rest[taken..];
        }
    }
    found
}

fn rewritten(kernels: Kernels<'_>, function: NodeId, steps: &Steps) -> Result<Scan, Obstacle> {
    let (program, syntax, first) = (kernels.program, kernels.program.syntax, steps.first());
    let ty = value_type(program, first.variable);
    match ty.kind {
        TypeKind::Integer { .. } if matches!(ty.bytes, Some(4 | 8)) => {}
        // The support header chooses for each instance.
        TypeKind::Other => {}
        TypeKind::Float => return Err("scans floating-point values, whose order must stay".to_owned()),
        _ => return Err("scans values that are no integers of 32 or 64 bits".to_owned()),
    }
    if !program.is_fixed(function) {
        return Err(format!("runs `{}`, which may differ in another build", syntax.name(function)));
    }
    // Without a guard, a lane that has no source meets its own value.
    let is_right = |shape: BlockShape| {
        steps.each.iter().zip(OFFSETS).all(|(step, offset)| {
            step.guard.map_or(step.operator.is_idempotent(), |guard| {
                let truths =
                    Indices::new(program, Claim::EveryBuild).given(step.counter).truths(guard, shape);
                truths
                    .into_iter()
                    .enumerate()
                    .all(|(thread, holds)| holds == Some(thread % WARP >= offset as usize))
            })
        })
    };
    let assumes_shapes = !is_right(BlockShape::UNKNOWN);
    if assumes_shapes && !kernels.shapes(&kernels.running(function)?)?.into_iter().all(is_right) {
        return Err("guards its steps by something that is not known to be the lane".to_owned());
    }
    let call = format!("wp_scan_warp<{}>({})", first.operator.name(), syntax[first.variable].name);
    Ok(Scan { edit: unless(program, &steps.statements, &call)?, assumes_shapes })
}
