//! The graph stage: launches become nodes, dependences edges, and the whole is partitioned into groups.

mod dependences;
mod dot;

pub use dot::Graphviz;

use petgraph::visit::EdgeRef;
use waveport_ir::{DependenceRecord, FusionGraph, Group, GroupId, GroupRecord, KernelId, LaunchId, Module};
use waveport_passes::fuse::Fused;

/// A launch that has not fused is a group of one, and so is each kernel that is never launched.
pub fn build(module: &Module, fused: Fused) -> FusionGraph {
    let dependences = dependences::find(module, &fused);
    let is_alone = |id: &LaunchId| fused.groups.iter().all(|(launches, _)| !launches.contains(id));
    let mut launched: Vec<_> = module.launch_ids().filter(is_alone).map(|id| (vec![id], None)).collect();
    launched.extend(fused.groups.into_iter().map(|(launches, fusion)| (launches, Some(fusion))));
    // Edges only point forwards in source order, and a group's launches are neighbours in it.
    launched.sort_by_key(|(launches, _)| launches[0]);
    let launched = launched.into_iter().map(|(launches, fusion)| {
        let kernels: indexmap::IndexSet<_> = launches.iter().filter_map(|&id| module[id].kernel).collect();
        (launches, kernels.into_iter().collect::<Vec<_>>(), fusion)
    });
    let is_idle =
        |&id: &KernelId| module[id].is_defined && module.launches.iter().all(|it| it.kernel != Some(id));
    let idle = module.kernel_ids().filter(is_idle).map(|id| (Vec::new(), vec![id], None));
    let groups = launched.chain(idle).zip((0..).map(GroupId)).map(|((launches, kernels, fusion), id)| {
        let own = kernels.first().map_or("unknown", |&kernel| &module[kernel].name);
        let name = group_name(id, fusion.as_ref().map_or(own, |fusion| &fusion.kernel));
        Group { id, name, launches, kernels, fusion }
    });
    let obstacles = fused.refusals.into_iter().map(|(id, refusal)| (id, refusal.obstacle)).collect();
    FusionGraph { dependences, groups: groups.collect(), obstacles }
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
    let place = |id: LaunchId| {
        graph.groups.iter().find_map(|it| Some((it, it.launches.iter().position(|&it| it == id)?)))
    };
    for (to_launch, &later) in group.launches.iter().enumerate() {
        let edges = graph.dependences.edges_directed(later.0.into(), petgraph::Incoming);
        let mut edges: Vec<_> = edges
            .map(|edge| {
                (graph.dependences[edge.source()], <&str>::from(edge.weight()), edge.weight().subject())
            })
            .collect();
        edges.reverse();
        let (obstacle, is_neighbour) =
            (graph.obstacles.get(&later), |earlier: LaunchId| earlier.0 + 1 == later.0);
        if obstacle.is_some() && !edges.iter().any(|edge| is_neighbour(edge.0)) {
            edges.push((LaunchId(later.0 - 1), "none", None));
        }
        for (earlier, kind, subject) in edges {
            let Some((from, from_launch)) = place(earlier) else { continue };
            let (mut edge, obstacle) =
                (DependenceRecord::default(), obstacle.filter(|_| is_neighbour(earlier)));
            (edge.from_group, edge.from_launch, edge.to_launch) = (from.name.clone(), from_launch, to_launch);
            (edge.kind, edge.subject) = (kind.to_owned(), subject.map(str::to_owned));
            (edge.cause, edge.reason) = obstacle.map(|it| (it.cause.to_string(), it.reason.clone())).unzip();
            record.dependences.push(edge);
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
