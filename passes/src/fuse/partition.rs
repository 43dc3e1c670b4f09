//! Grows each group along the graph's edges, for as long as the next launch can join it.

use super::emit;
use super::plan::{MemberPlan, Plan, plan};
use super::source::{Source, numbered};
use super::survey::Survey;
use super::{Refusal, refusal};
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_ir::{Cause, FusedLaunch, FusedMember, Fusion, FusionGraph, LaunchId};

/// Each launch that is held back takes room on the host's stack.
const MOST_MEMBERS: usize = 100;

/// A group in one instance of its host function.
struct Candidate {
    launches: Vec<LaunchId>,
    plan: Plan,
}

/// Returns the groups of more than one launch, and adds to the graph's obstacles what keeps the others apart.
pub fn partition(
    program: &Program<'_>,
    survey: &Survey<'_>,
    graph: &mut FusionGraph,
) -> Vec<(Vec<LaunchId>, Fusion)> {
    let (source, module) = (Source::new(program, &survey.inputs), program.module);
    // The instances of a template share one text, so they are grouped alike or not at all.
    let instances_of = |id: LaunchId| {
        Vec::from_iter(module.launch_ids().filter(|&other| module[other].span == module[id].span))
    };
    let mut by_last_launch = BTreeMap::<LaunchId, Candidate>::new();
    for &later in survey.gaps.keys() {
        let instances = instances_of(later);
        let open: Vec<_> = instances
            .iter()
            .copied()
            .filter(|&id| survey.gaps.contains_key(&id) && graph.may_join(id))
            .collect();
        if open.first() != Some(&later) {
            continue;
        }
        let extended = |&id: &LaunchId| {
            let mut launches = by_last_launch
                .get(&id.previous())
                .map_or(vec![id.previous()], |group| group.launches.clone());
            launches.push(id);
            check_gaps(source, survey, &launches)?;
            Ok(Candidate { plan: plan(source, survey, graph, &launches)?, launches })
        };
        let is_regular =
            open == instances && open.iter().map(|id| id.previous()).eq(instances_of(later.previous()));
        let groups: Result<Vec<_>, Refusal> = match is_regular {
            true => open.iter().map(extended).collect(),
            false => Err(refusal(
                Cause::Text,
                "they are in a template, another instance of which keeps them apart",
            )),
        };
        match groups {
            Ok(groups) => {
                for (id, group) in open.into_iter().zip(groups) {
                    by_last_launch.remove(&id.previous());
                    by_last_launch.insert(id, group);
                }
            }
            Err(refusal) => graph.obstacles.extend(open.into_iter().map(|id| (id, refusal.obstacle.clone()))),
        }
    }
    name_kernels(source, survey, by_last_launch.into_values())
}

/// After a wait, the host may look at what a kernel has written.
fn check_gaps(source: Source<'_>, survey: &Survey<'_>, launches: &[LaunchId]) -> Result<(), Refusal> {
    if launches.len() > MOST_MEMBERS {
        return Err(refusal(Cause::Limit, format!("a group has at most {MOST_MEMBERS} launches")));
    }
    let effects = launches[1..].iter().map(|id| &survey.gaps[id].effects);
    match effects.skip_while(|effects| effects.waits.is_empty()).find_map(|effects| effects.uses_memory) {
        Some(node) => {
            let reason =
                format!("the host waits and then uses `{}`, which a kernel could reach", source.quote(node));
            Err(refusal(Cause::HostEffect, reason))
        }
        None => Ok(()),
    }
}

/// Groups with equal plans share one fused kernel.
fn name_kernels(
    source: Source<'_>,
    survey: &Survey<'_>,
    groups: impl Iterator<Item = Candidate>,
) -> Vec<(Vec<LaunchId>, Fusion)> {
    let (mut kernels, mut named) = (Vec::<(Plan, Fusion)>::new(), Vec::new());
    for Candidate { launches, plan } in groups {
        if let Some((_, fusion)) = kernels.iter().find(|(other, _)| *other == plan) {
            named.push((launches, fusion.clone()));
            continue;
        }
        let members: Vec<_> = launches.iter().map(|id| &survey.members[id]).collect();
        let mut names: Vec<_> =
            members.iter().map(|member| member.written.definition.name.trim_matches('_')).collect();
        names.dedup();
        let stem = match names[..] {
            [first, _, _, _, .., last] => format!("{first}_to_{last}"),
            _ => names.join("_"),
        };
        let is_free = |[kernel, launcher]: &[String; 2]| {
            source.is_free(kernel)
                && source.is_free(launcher)
                && kernels.iter().all(|(_, other)| other.kernel != *kernel)
        };
        let mut candidates = numbered(&stem).map(|stem| [format!("fused_{stem}"), format!("launch_{stem}")]);
        let [kernel, launcher] = candidates.find(is_free).unwrap_or_default();
        let fusion = Fusion {
            kernel,
            launcher,
            parameters: emit::parameters(source, survey, &members, &plan),
            launch: fused_launch(&plan),
            bodies: plan.members.iter().map(|member| member.needs).collect(),
        };
        named.push((launches, fusion.clone()));
        kernels.push((plan, fusion));
    }
    named
}

fn fused_launch(plan: &Plan) -> FusedLaunch {
    let member = |member: &MemberPlan| {
        let MemberPlan { grid_of, block_of, block, is_one_block, .. } = *member;
        FusedMember { arguments: member.arguments.clone(), grid_of, block_of, block, is_one_block }
    };
    FusedLaunch {
        members: plan.members.iter().map(member).collect(),
        is_side_by_side: plan.layout.is_side_by_side,
        takes_grids: plan.layout.grids_differ,
        takes_blocks: plan.layout.blocks_differ,
    }
}
