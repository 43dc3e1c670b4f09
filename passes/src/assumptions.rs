//! What the passes have relied on in a file's launches. Whoever launches the compiled kernel must keep to it.

use crate::{bank_conflicts, barriers, restrict};
use std::collections::BTreeSet;
use waveport_facts::{Family, Program};
use waveport_ir::{KernelId, Launch, Remark};

/// Along an axis of a block, any size.
const ANY: u32 = 0;
/// No target's wavefront has fewer lanes, and each has a multiple of this.
const FEWEST_LANES: u32 = 32;

#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    /// As `Instruction::assumed_blocks`.
    pub blocks: Vec<Option<[u32; 3]>>,
    pub most_threads: Option<u32>,
    pub distinct_buffers: bool,
}

impl Assumptions {
    /// `remarks` are those of all the unit's groups, since groups share a kernel's text.
    pub fn of_kernel(program: &Program<'_>, kernel: KernelId, remarks: &[&Remark]) -> Self {
        let Some(family) = program.family(kernel) else { return Self::default() };
        let prefix = format!("`{}` ", family.name);
        let own: Vec<_> = remarks.iter().filter(|it| it.applied && it.message.starts_with(&prefix)).collect();
        let has = |pass: &str| own.iter().any(|it| it.pass == pass);
        let launches_of = |kernels: &[KernelId]| {
            let is_of = |launch: &&Launch| launch.kernel.is_some_and(|it| kernels.contains(&it));
            program.module.launches.iter().filter(is_of).collect::<Vec<_>>()
        };
        // A template stands for the instances that the parse did not show.
        let launches = Some(launches_of(&[kernel])).filter(|it| !it.is_empty());
        let launches = launches.unwrap_or_else(|| launches_of(&family.instances));
        // Without every launch, these two passes have proved their edits for any block.
        let relies_on_all = |pass: &str| has(pass) && program.all_launches(&family).is_ok();
        let is_shaped = own.iter().any(|it| it.message.contains("for the block shapes in use"))
            || relies_on_all(bank_conflicts::PASS.name);
        let bound = || program.bound(&family, &Vec::from_iter(launches.iter().filter_map(|it| it.node))).ok();
        Self {
            blocks: if is_shaped { blocks(program, Some(&family), &launches) } else { Vec::new() },
            most_threads: (relies_on_all(barriers::PASS.name).then(bound).flatten())
                .and_then(|it| it.threads.max(1).checked_next_multiple_of(FEWEST_LANES)),
            distinct_buffers: has(restrict::PASS.name),
        }
    }

    /// `launch` is that of a member, if the fused kernel is launched as each of them is.
    pub fn of_fused_kernel(program: &Program<'_>, launch: Option<&Launch>) -> Self {
        let family = launch.and_then(|it| program.family(it.kernel?));
        let blocks = blocks(program, family.as_ref(), launch.as_slice());
        Self { blocks, most_threads: None, distinct_buffers: true }
    }
}

/// All that the passes can know of these launches' blocks. Empty if one of them may be any block.
fn blocks(program: &Program<'_>, family: Option<&Family>, launches: &[&Launch]) -> Vec<Option<[u32; 3]>> {
    let possible = |launch: &Launch| {
        let (family, node) = family.zip(launch.node)?;
        let shapes = program.partial_blocks(family, node).into_iter();
        Some(shapes.map(|shape| shape.map(|size| if size.is_limit { ANY } else { size.value })).collect())
    };
    let of_launch = |launch: &&Launch| match launch.block.value {
        Some(block) => vec![block],
        None => possible(launch).unwrap_or(vec![[ANY; 3]]),
    };
    let all: BTreeSet<_> = launches.iter().flat_map(of_launch).collect();
    if all.contains(&[ANY; 3]) {
        return Vec::new();
    }
    all.into_iter().map(|block| (block != [ANY, 1, 1]).then_some(block)).collect()
}
