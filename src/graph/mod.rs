//! The graph stage: launches become nodes, dependences edges, and the whole is partitioned into groups.

mod dependences;
mod dot;

pub use dot::Graphviz;

use waveport_ir::{FusionGraph, Group, GroupId, KernelId, LaunchId, Module};

/// Each launch is a group of one, and so is each kernel that is never launched.
pub fn build(module: &Module) -> FusionGraph {
    let launched = module.launch_ids().map(|id| (Some(id), module[id].kernel));
    let is_idle =
        |&id: &KernelId| module[id].is_defined && module.launches.iter().all(|it| it.kernel != Some(id));
    let idle = module.kernel_ids().filter(is_idle).map(|id| (None, Some(id)));
    let group = |(index, (launch, kernel)): (usize, (Option<LaunchId>, Option<KernelId>))| {
        let id = GroupId(index as u32);
        let name = group_name(id, kernel.map_or("unknown", |kernel| &module[kernel].name));
        Group {
            id,
            name,
            launches: launch.into_iter().collect(),
            kernels: kernel.into_iter().collect(),
            fusion: None,
        }
    };
    // Edges only point forwards in source order, so that order respects them.
    FusionGraph {
        dependences: dependences::find(module),
        groups: launched.chain(idle).enumerate().map(group).collect(),
        obstacles: Default::default(),
    }
}

/// The id, then the kernel's own name without namespaces or template arguments.
pub fn group_name(id: GroupId, kernel: &str) -> String {
    const LONGEST_NAME: usize = 64;
    let plain = kernel.split('<').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
    let safe = plain.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_');
    format!("{id}-{}", safe.take(LONGEST_NAME).collect::<String>())
}
