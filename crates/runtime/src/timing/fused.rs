//! Makes one launch of a fused kernel from the launches that it stands for, as its launcher does.

use super::call::{Call, Packed};
use crate::formats::compact;
use crate::{Instruction, Module, Result, Shape};
use waveport_ir::FusedLaunch;

/// Each fused kernel of `module` that does the work of the first few `calls`, and how many those are.
pub fn starting_with<'a>(module: &Module, calls: &[Call<'a>]) -> Result<Vec<(usize, Call<'a>)>> {
    let mut found: Vec<(usize, Call<'_>)> = Vec::new();
    for instruction in module.instructions() {
        let Some((kernels, launch)) = &instruction.fusion else { continue };
        let Some(members) = calls.get(..kernels.len()) else { continue };
        let is_new = found.iter().all(|(count, _)| *count != members.len());
        if is_new
            && members.iter().zip(kernels).all(|(member, kernel)| runs(member, instruction, kernel))
            && has_the_shapes(launch, members)
            && let Some(arguments) = arguments(launch, members)
            && let Some(shape) = shape(launch, members)
        {
            found
                .push((members.len(), Call { kernel: module.any_kernel_of(instruction)?, shape, arguments }));
        }
    }
    Ok(found)
}

fn runs(member: &Call<'_>, fused: &Instruction, kernel: &str) -> bool {
    let own = member.kernel.instruction();
    own.file == fused.file && compact(&own.kernel) == compact(kernel)
}

fn has_the_shapes(launch: &FusedLaunch, members: &[Call<'_>]) -> bool {
    launch.members.iter().zip(members).all(|(assumed, Call { shape, .. })| {
        members.get(assumed.grid_of).is_some_and(|other| other.shape.grid == shape.grid)
            && members.get(assumed.block_of).is_some_and(|other| other.shape.block == shape.block)
            && assumed.block.is_none_or(|block| block == shape.block)
            && (!assumed.is_one_block || shape.grid == [1; 3])
    })
}

/// `None` if the members differ in a value that they are taken to share, or share a buffer that they are not.
fn arguments<'a>(launch: &FusedLaunch, members: &[Call<'a>]) -> Option<Vec<Packed<'a>>> {
    let mut values: Vec<Packed<'_>> = Vec::new();
    for (assumed, member) in launch.members.iter().zip(members) {
        for (&index, argument) in assumed.arguments.iter().zip(&member.arguments) {
            match values.get(index) {
                Some(known) if known.bytes == argument.bytes => {}
                None if values.iter().all(|known| known.buffers.is_disjoint(&argument.buffers)) => {
                    values.push(argument.clone());
                }
                _ => return None,
            }
        }
    }
    let grids = members.iter().filter(|_| launch.takes_grids).map(|member| member.shape.grid);
    let blocks = members.iter().filter(|_| launch.takes_blocks).map(|member| member.shape.block);
    values.extend(grids.chain(blocks).map(|size| Packed::value(bytemuck::bytes_of(&size).to_vec())));
    values.push(Packed::value(vec![0]));
    Some(values)
}

fn shape(launch: &FusedLaunch, members: &[Call<'_>]) -> Option<Shape> {
    let larger = |one: [u32; 3], other: [u32; 3]| std::array::from_fn(|axis| one[axis].max(other[axis]));
    let shapes = || members.iter().map(|member| member.shape);
    let mut joined = shapes().reduce(|one, other| Shape {
        grid: larger(one.grid, other.grid),
        block: larger(one.block, other.block),
        shared_bytes: one.shared_bytes.max(other.shared_bytes),
    })?;
    if launch.is_side_by_side {
        joined.grid[0] = shapes().try_fold(0u32, |blocks, shape| blocks.checked_add(shape.grid[0]))?;
    }
    Some(joined)
}
