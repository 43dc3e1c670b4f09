//! The graph stage: launches become nodes, dependences edges, and the whole is partitioned into groups.

mod dependences;
mod dot;

pub use dot::Graphviz;

use indexmap::IndexSet;
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_ir::{
    Cause, DependenceRecord, Fusion, FusionGraph, Group, GroupId, GroupRecord, KernelId, LaunchId, Module,
    Obstacle,
};
use waveport_passes::fuse::{self, Survey};

/// `cuts` are the launches that must start a group, each with the reason.
pub fn build(program: &Program<'_>, survey: &Survey<'_>, cuts: &BTreeMap<LaunchId, String>) -> FusionGraph {
    let refused = survey.refusals.iter().map(|(&id, refusal)| (id, refusal.obstacle.clone()));
    let cut =
        cuts.iter().map(|(&id, reason)| (id, Obstacle { cause: Cause::Measured, reason: reason.clone() }));
    let mut graph = FusionGraph {
        dependences: dependences::find(program.module, survey),
        buffers: survey.buffers.names.clone(),
        obstacles: refused.chain(cut).collect(),
        groups: Vec::new(),
    };
    let fused = fuse::partition(program, survey, &mut graph);
    FusionGraph { groups: groups(program.module, fused), ..graph }
}

/// A launch that has not fused is a group of one, and so is each kernel that is never launched.
fn groups(module: &Module, fused: Vec<(Vec<LaunchId>, Fusion)>) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut add = |launches, kernels: Vec<KernelId>, fusion: Option<Fusion>| {
        let (id, own) =
            (GroupId(groups.len() as u32), kernels.first().map_or("unknown", |&kernel| &module[kernel].name));
        let name = group_name(id, fusion.as_ref().map_or(own, |fusion| &fusion.kernel));
        groups.push(Group { id, name, launches, kernels, fusion });
    };
    // Edges only point forwards in source order, and a group's launches are neighbours in it.
    let mut by_first_launch: BTreeMap<_, _> = fused.into_iter().map(|group| (group.0[0], group)).collect();
    let mut next = LaunchId(0);
    while next.0 < module.launches.len() as u32 {
        let (launches, fusion) = by_first_launch.remove(&next).unzip();
        let launches = launches.unwrap_or(vec![next]);
        let kernels: IndexSet<_> = launches.iter().filter_map(|&id| module[id].kernel).collect();
        next.0 += launches.len() as u32;
        add(launches, Vec::from_iter(kernels), fusion);
    }
    let is_idle = |&id: &KernelId| {
        module[id].is_defined && module.launches.iter().all(|launch| launch.kernel != Some(id))
    };
    module.kernel_ids().filter(is_idle).for_each(|id| add(Vec::new(), vec![id], None));
    groups
}

/// What the manifest says of a group, before the passes have run.
pub fn record(module: &Module, graph: &FusionGraph, group: &Group) -> GroupRecord {
    let mut record = GroupRecord::default();
    record.name.clone_from(&group.name);
    record.kernels = group.kernels.iter().map(|&id| module[id].name.clone()).collect();
    record.launches = group.launches.iter().map(|&id| module[id].location.to_string()).collect();
    let launched = |&id: &LaunchId| Some(module[module[id].kernel?].name.clone());
    record.launched_kernels = group.launches.iter().map(launched).collect();
    record.fused_kernel = group.fusion.as_ref().map(|fusion| fusion.kernel.clone());
    record.fused_launch = group.fusion.as_ref().map(|fusion| fusion.launch.clone());
    for (to_launch, &later) in group.launches.iter().enumerate() {
        let mut edges: Vec<_> = graph.edges_to(later).map(|(earlier, edge)| (earlier, Some(edge))).collect();
        edges.reverse();
        let obstacle = graph.obstacles.get(&later);
        if obstacle.is_some() && edges.iter().all(|&(earlier, _)| earlier != later.previous()) {
            edges.push((later.previous(), None));
        }
        for (earlier, edge) in edges {
            let Some(from) = graph.groups.iter().find(|group| group.launches.contains(&earlier)) else {
                continue;
            };
            let mut written = DependenceRecord::default();
            written.from_group.clone_from(&from.name);
            (written.from_launch, written.to_launch) = ((earlier.0 - from.launches[0].0) as usize, to_launch);
            written.kind = edge.map_or("none", <&str>::from).to_owned();
            written.subject = edge.and_then(|edge| graph.subject(edge)).map(str::to_owned);
            let obstacle = obstacle.filter(|_| earlier == later.previous());
            (written.cause, written.reason) =
                obstacle.map(|why| (why.cause.to_string(), why.reason.clone())).unzip();
            record.dependences.push(written);
        }
    }
    record
}

/// The id, then the kernel's own name without namespaces or template arguments.
pub fn group_name(id: GroupId, kernel: &str) -> String {
    const LONGEST_NAME: usize = 64;
    let plain = kernel.split('<').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    let safe = plain.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_');
    format!("{id}-{}", safe.take(LONGEST_NAME).collect::<String>())
}
