//! Decides whether some launches can run as one, how their blocks are laid out, and what the launch has to check.

mod check;
mod explain;
mod footprints;
mod loops;
mod ownership;
mod parameters;
mod ranges;
mod seams;

pub use check::{Condition, Extent, Footprint, Limit, Range, Term};
pub use loops::LoopText;
pub use parameters::{Parameter, Taker};

use super::builds::Builds;
use super::member::Member;
use super::source::Source;
use super::survey::Survey;
use super::{Refusal, refusal};
use indexmap::{IndexMap, IndexSet};
use seams::Handover;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Atom, Base, Field, Polynomial};
use waveport_facts::host::Block;
use waveport_facts::text::Place;
use waveport_ir::{BodyNeeds, Cause, FusionGraph, KernelId, LaunchId, Span};

const MOST_SHARED_BYTES: u64 = 48 * 1024;
const MOST_THREADS: u32 = 1024;

/// How a member's threads are found among those of the fused kernel.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    /// Each member has blocks of its own. Otherwise, each block does the work of every member.
    pub is_side_by_side: bool,
    pub grids_differ: bool,
    pub blocks_differ: bool,
}

/// What has to stand before a member in the fused kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Seam {
    Nothing,
    /// It may reuse shared memory that a slower thread still reads.
    Barrier,
    /// It must read from memory what the members before it have stored.
    Memory,
}

#[derive(PartialEq)]
pub struct MemberPlan {
    pub kernel: KernelId,
    /// For each of its parameters, the index of the fused kernel's.
    pub arguments: Vec<usize>,
    /// The first members that have its grid, its block, and both.
    pub grid_of: usize,
    pub block_of: usize,
    pub shape_of: usize,
    /// What the analysis took its shape to be.
    pub block: Option<[u32; 3]>,
    pub is_one_block: bool,
    pub seam: Seam,
    pub needs: BodyNeeds,
    /// Its loop, if the members' loops become one.
    pub cycle: Option<LoopText>,
    /// Its assignments whose values a later member computes with.
    pub rounded: Vec<Span>,
}

/// All that the text of a fused kernel and of its launcher depends on.
#[derive(PartialEq)]
pub struct Plan {
    pub place: Place,
    pub members: Vec<MemberPlan>,
    pub parameters: Vec<Parameter>,
    pub layout: Layout,
    /// The most threads in a block, if that is known.
    pub threads: Option<u32>,
    pub builds: Builds,
    pub conditions: IndexSet<Condition>,
    /// What must lie apart.
    pub footprints: Vec<Footprint>,
}

/// Each buffer that one member writes and another uses, with whether every access to it stays within its thread.
type Links = BTreeMap<Base, bool>;

struct Planner<'a> {
    source: Source<'a>,
    survey: &'a Survey<'a>,
    block: &'a Block,
    members: Vec<&'a Member>,
    /// By the number of the value that each is given.
    parameters: IndexMap<usize, Parameter>,
    conditions: IndexSet<Condition>,
}

/// The last launch is the one that is blamed, since the others are known to fuse.
pub fn plan<'a>(
    source: Source<'a>,
    survey: &'a Survey<'a>,
    graph: &FusionGraph,
    launches: &[LaunchId],
) -> Result<Plan, Refusal> {
    let members: Vec<_> = launches.iter().map(|id| &survey.members[id]).collect();
    let (block, parameters) = (&survey.blocks[&members[0].block_node], parameters::of(source, &members)?);
    let mut planner = Planner { source, survey, block, members, parameters, conditions: IndexSet::new() };
    let mut links = planner.links(&graph.buffers_between(launches))?;
    let aliases = planner.possible_aliases();
    links.extend(aliases.iter().map(|base| (base.clone(), true)));
    let layout = planner.layout(links.is_empty())?;
    let footprints = planner.footprints(&aliases)?;
    let handover = planner.handover(&links, layout)?;
    if !handover.is_through_memory {
        planner.restrict(&links, &aliases);
    }
    let mut builds = Builds::default();
    planner.members.iter().for_each(|member| builds.extend(&member.written.builds));
    launches[1..].iter().for_each(|id| builds.extend(&survey.gaps[id].builds));
    let bound = planner.members[0]
        .most_threads
        .filter(|threads| !layout.blocks_differ && (1..MOST_THREADS).contains(threads));
    Ok(Plan {
        place: planner.members[0].written.launch.definitions_place,
        members: planner.member_plans(layout, &links, handover),
        threads: planner.covering_block().map(threads_of).or(bound),
        parameters: planner.parameters.into_values().collect(),
        conditions: planner.conditions,
        layout,
        builds,
        footprints,
    })
}

fn threads_of(block: [u32; 3]) -> u32 {
    block.iter().product()
}

impl Planner<'_> {
    fn has_same_block(&self, one: usize, other: usize) -> bool {
        let (one, other) = (self.members[one], self.members[other]);
        one.block == other.block && (one.block.is_some() || one.site.block == other.site.block)
    }

    fn has_same_grid(&self, one: usize, other: usize) -> bool {
        self.members[one].site.grid == self.members[other].site.grid
    }

    fn first_with_shape(&self, member: usize) -> usize {
        (0..member)
            .find(|&other| self.has_same_block(other, member) && self.has_same_grid(other, member))
            .unwrap_or(member)
    }

    /// The value of a polynomial, if the host code shows those of its arguments.
    fn evaluated(&self, polynomial: &Polynomial) -> Option<i64> {
        polynomial.terms().try_fold(0i64, |sum, (factors, coefficient)| {
            let product = factors.iter().try_fold(coefficient, |product, atom| match atom {
                Atom::Argument(field) => product.checked_mul(self.block.constant(field.value)?),
                _ => None,
            });
            sum.checked_add(product?)
        })
    }

    /// Whether no thread of any member meets or signals another.
    fn is_quiet(&self) -> bool {
        self.members.iter().all(|member| !member.behaviour.cooperates && !member.behaviour.signals)
    }

    /// `__restrict__` lets an access move across a barrier, which only what no other thread touches can bear.
    fn restrict(&mut self, links: &Links, aliases: &BTreeSet<Base>) {
        let is_quiet = self.is_quiet();
        for (&value, parameter) in self.parameters.iter_mut().filter(|(_, parameter)| parameter.is_pointer) {
            let base = Base::Pointer(Field { value, offset: 0, bytes: 8 });
            let mut accesses = self.members.iter().flat_map(|member| &member.behaviour.accesses);
            let is_private = links.get(&base) == Some(&true)
                || !accesses.any(|access| access.writes && access.base == base);
            parameter.is_restricted = !aliases.contains(&base) && (is_quiet || is_private);
        }
    }

    fn member_plans(&self, layout: Layout, links: &Links, handover: Handover) -> Vec<MemberPlan> {
        let uses_shared = |member: &&Member| !member.behaviour.shared.is_empty();
        let may_share_loop =
            self.is_quiet() && !handover.is_through_memory && !self.members.iter().any(uses_shared);
        let mut loops = may_share_loop.then(|| self.shared_loop(links)).flatten().into_iter().flatten();
        let member_plan = |(index, (member, rounded)): (usize, (&&Member, Vec<Span>))| {
            let seam = if layout.is_side_by_side || index == 0 {
                Seam::Nothing
            } else if uses_shared(member) && self.members[..index].iter().any(uses_shared) {
                Seam::Barrier
            } else if handover.is_through_memory {
                Seam::Memory
            } else {
                Seam::Nothing
            };
            let cycle = loops.next();
            MemberPlan {
                kernel: member.written.kernel,
                arguments: member
                    .site
                    .arguments
                    .iter()
                    .filter_map(|value| self.parameters.get_index_of(value))
                    .collect(),
                grid_of: (0..index).find(|&other| self.has_same_grid(other, index)).unwrap_or(index),
                block_of: (0..index).find(|&other| self.has_same_block(other, index)).unwrap_or(index),
                shape_of: self.first_with_shape(index),
                block: member.block,
                is_one_block: member.is_one_block,
                seam,
                needs: BodyNeeds {
                    grid_size: layout.grids_differ && member.behaviour.reads_grid_size,
                    block_size: layout.blocks_differ && member.behaviour.reads_block_size,
                    block_index: layout.is_side_by_side,
                    turns: cycle.is_some(),
                },
                cycle,
                rounded,
            }
        };
        self.members.iter().zip(handover.rounded).enumerate().map(member_plan).collect()
    }

    /// The block that holds every member's, if those are known.
    fn covering_block(&self) -> Option<[u32; 3]> {
        self.members.iter().try_fold([1; 3], |all, member| {
            let block =
                member.block.filter(|block| block.iter().all(|size| (1..=MOST_THREADS).contains(size)))?;
            Some([0, 1, 2].map(|axis| all[axis].max(block[axis])))
        })
    }

    fn layout(&self, is_independent: bool) -> Result<Layout, Refusal> {
        let (members, covering) = (&self.members, self.covering_block());
        let grids_differ = (1..members.len()).any(|member| !self.has_same_grid(0, member));
        let blocks_differ = (1..members.len()).any(|member| !self.has_same_block(0, member));
        let can_move = members.iter().all(|member| !member.asked_indirectly.block_index);
        let is_side_by_side = is_independent && grids_differ && can_move;
        let is_wasteful = |all: u32| {
            all > MOST_THREADS
                || members.iter().filter_map(|member| member.block).any(|own| threads_of(own) * 4 < all)
        };
        if blocks_differ && covering.map(threads_of).is_some_and(is_wasteful) {
            return Err(refusal(Cause::Shape, "their blocks differ too much to share one"));
        }
        if members.iter().flat_map(|member| member.behaviour.shared.values()).sum::<u64>() > MOST_SHARED_BYTES
        {
            return Err(refusal(Cause::Limit, "together they need too much shared memory"));
        }
        for (index, member) in members.iter().enumerate() {
            let (name, behaviour, asked) = (member.name(), &member.behaviour, member.asked_indirectly);
            if grids_differ && asked.grid_size || blocks_differ && asked.block_size {
                let reason =
                    format!("their shapes differ, and a function that `{name}` calls asks for its own");
                return Err(refusal(Cause::Shape, reason));
            }
            // The tuning passes rely on this too: a kernel with barriers or warp operations keeps its own block.
            if behaviour.cooperates && blocks_differ && (covering.is_none() || covering != member.block) {
                let reason = format!("their blocks differ, and the threads of `{name}` work together");
                return Err(refusal(Cause::Shape, reason));
            }
            if behaviour.cooperates_in_part && index + 1 < members.len() && !is_side_by_side {
                let reason = format!(
                    "some threads of `{name}` may pass by a barrier or a warp operation, and would not have exited"
                );
                return Err(refusal(Cause::Cooperation, reason));
            }
        }
        Ok(Layout { is_side_by_side, grids_differ, blocks_differ })
    }
}
