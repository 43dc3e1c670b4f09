//! What is known of a block's shape in every build, and so of each thread's indices.

use super::Number;
use std::collections::BTreeSet;
use waveport_facts::host::{Access, Part};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

pub const WARP: usize = 32;
const MOST_THREADS: usize = 1024;

/// The size along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape([Option<usize>; 3]);

impl Shape {
    pub const UNKNOWN: Self = Self([None; 3]);
    const LINE: Self = Self([None, Some(1), Some(1)]);

    /// Of every launch that a kernel can have.
    pub fn all_of<'a>(program: &'a Program<'a>, family: &Family) -> Result<BTreeSet<Self>, Obstacle> {
        let of_launch = |launch: NodeId| match program.shapes(family, launch, 1) {
            Ok(shapes) => {
                let sure = |size: &waveport_facts::host::Size| {
                    (!size.varies && !size.is_limit && size.value > 0).then_some(size.value as usize)
                };
                shapes.iter().map(|shape| Self(shape.each_ref().map(sure))).collect()
            }
            Err(_) if program.configuration(launch).get(1).is_some_and(|&it| is_line(program, it, 0)) => {
                vec![Self::LINE]
            }
            Err(_) => vec![Self::UNKNOWN],
        };
        Ok(program.all_launches(family)?.into_iter().flat_map(of_launch).collect())
    }

    pub fn count(self) -> Option<usize> {
        self.0.into_iter().try_fold(1, |count: usize, size| count.checked_mul(size?))
    }

    /// How many threads stand for all that it may have.
    pub fn threads(self) -> usize {
        let are_warps_alike = self.index(0, 0, 32).known().is_none();
        if are_warps_alike { WARP } else { self.count().unwrap_or(MOST_THREADS).min(MOST_THREADS) }
    }

    pub fn size(self, axis: usize, bits: u32) -> Number {
        self.0.get(axis).copied().flatten().map_or(Number::UNKNOWN, |size| Number::exactly(size as i64, bits))
    }

    pub fn index(self, thread: usize, axis: usize, bits: u32) -> Number {
        let find = || {
            let (faster, [size, slower @ ..]) = self.0.split_at_checked(axis)? else { return None };
            let stride = || faster.iter().try_fold(1, |stride: usize, size| stride.checked_mul((*size)?));
            match size {
                Some(1) => Some(0),
                Some(size) => Some(thread / stride()? % size),
                None => slower.iter().all(|&it| it == Some(1)).then_some(thread / stride()?),
            }
        };
        find().map_or(Number::UNKNOWN, |index| Number::exactly(index as i64, bits))
    }
}

/// Whether a block has one thread in `y` and `z`, whatever its length.
pub fn is_line(program: &Program<'_>, block: NodeId, depth: usize) -> bool {
    let syntax = program.syntax;
    let part = |it| depth < 16 && is_line(program, it, depth + 1);
    let is_one =
        |it: NodeId| syntax[it].span.is_none() || syntax[it].value == Some(1) && program.is_fixed(it);
    let Some(span) = syntax[block].span.as_ref().filter(|it| !program.has_branches(it)) else { return false };
    // Another definition of a macro could name a `dim3`, but a build that sets a size by `-D` gives a number.
    let may_make_dim3 = |word| {
        program
            .text
            .defines(word)
            .any(|definition| definition.body.contains(&"dim3") || definition.body.contains(&"{"))
    };
    if program.text.expansion(span).into_iter().any(may_make_dim3) || !program.has_sure_arguments(block) {
        return false;
    }
    match (syntax.type_of(block).kind, &syntax[block].kind, &syntax[block].children[..]) {
        (TypeKind::Integer { .. } | TypeKind::Enum, Kind::Name, _) => {
            !program.may_be_shadowed(block, syntax.name(block))
        }
        (_, Kind::Implicit | Kind::Parentheses, &[inner])
        | (TypeKind::Record { .. }, Kind::Cast, &[.., inner]) => part(inner),
        (TypeKind::Integer { .. } | TypeKind::Enum, ..) => true,
        (_, Kind::Name, _) => program.changes(block).is_ok_and(|changes| {
            changes.into_iter().all(|change| match change {
                (Part::Whole, Access::Assigned(value)) => part(value),
                (Part::At(Some(0)), Access::Assigned(_) | Access::Updated(_)) => true,
                (Part::At(Some(_)), Access::Assigned(value)) => is_one(value),
                _ => false,
            })
        }),
        (_, Kind::Call { .. }, _) if program.library_callee(block) == Some("dim3") => {
            match *syntax.arguments(block) {
                [copied] => part(copied),
                [_, y, z] => is_one(y) && is_one(z),
                _ => false,
            }
        }
        _ => false,
    }
}
