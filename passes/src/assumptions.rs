//! What the passes have relied on in a file's launches. Whoever launches the compiled kernel must keep to it.

use std::collections::BTreeSet;
use waveport_facts::{Family, Program};
use waveport_ir::{Assumption, KernelId, Launch, Lowered};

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
    /// `lowered` holds all the unit's groups, since groups share a kernel's text.
    pub fn of_kernel(program: &Program<'_>, kernel: KernelId, lowered: &[Lowered]) -> Self {
        let changes = lowered.iter().flat_map(|group| group.changes_to(kernel));
        let assumed: Vec<_> = changes.flat_map(|change| change.assumptions.iter().copied()).collect();
        let Some(family) = program.family(kernel) else { return Self::default() };
        let launches_of = |kernels: &[KernelId]| {
            let is_of = |launch: &&Launch| launch.kernel.is_some_and(|kernel| kernels.contains(&kernel));
            program.module.launches.iter().filter(is_of).collect::<Vec<_>>()
        };
        // A template stands for the instances that the parse did not show.
        let launches = Some(launches_of(&[kernel])).filter(|own| !own.is_empty());
        let launches = launches.unwrap_or_else(|| launches_of(&family.instances));
        let bound =
            || program.bound(&family, &Vec::from_iter(launches.iter().filter_map(|launch| launch.node))).ok();
        Self {
            blocks: if assumed.contains(&Assumption::KnownBlockShapes) {
                blocks(program, Some(&family), &launches)
            } else {
                Vec::new()
            },
            most_threads: (assumed.contains(&Assumption::KnownBlockSize).then(bound).flatten())
                .and_then(|bound| bound.threads.max(1).checked_next_multiple_of(FEWEST_LANES)),
            distinct_buffers: assumed.contains(&Assumption::DistinctBuffers),
        }
    }

    /// `launch` is that of a member, if the fused kernel is launched as each of them is.
    pub fn of_fused_kernel(program: &Program<'_>, launch: Option<&Launch>) -> Self {
        let family = launch.and_then(|member| program.family(member.kernel?));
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
