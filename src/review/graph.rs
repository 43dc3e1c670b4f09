//! A file's fusion graph, with one edge for each pair of launches and a reason on each that did not fuse.

use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use waveport::{DependenceRecord, GroupRecord};

#[derive(Serialize)]
pub struct Graph {
    /// In the order of the source.
    pub launches: Vec<Launch>,
    pub edges: Vec<Edge>,
}

#[derive(Serialize)]
pub struct Launch {
    pub kernel: Option<String>,
    pub place: String,
    group: usize,
    pub fused_kernel: Option<String>,
}

#[derive(Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Such as `read-after-write: x`. Empty between independent neighbours.
    dependences: Vec<String>,
    /// Why the two did not fuse. `None` if they did.
    pub reason: Option<String>,
}

impl Graph {
    pub fn of(groups: &[GroupRecord]) -> Self {
        let (mut launches, mut firsts) = (Vec::new(), HashMap::new());
        for (index, group) in groups.iter().enumerate() {
            firsts.insert(&group.name, launches.len());
            launches.extend(group.launches.iter().zip(&group.launched_kernels).map(|(place, kernel)| {
                Launch {
                    kernel: kernel.clone(),
                    place: place.clone(),
                    group: index,
                    fused_kernel: group.fused_kernel.clone(),
                }
            }));
        }
        let mut pairs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (group, record) in
            groups.iter().flat_map(|it| it.dependences.iter().map(move |record| (it, record)))
        {
            let Some(from) = firsts.get(&record.from_group).map(|first| first + record.from_launch) else {
                continue;
            };
            pairs.entry((firsts[&group.name] + record.to_launch, from)).or_default().push(record);
        }
        let edges = pairs.into_iter().filter_map(|((to, from), records)| {
            let is_fused = launches.get(from)?.group == launches.get(to)?.group;
            let dependences = records.iter().filter(|it| it.kind != "none").map(|it| describe(it)).collect();
            Some(Edge {
                from,
                to,
                dependences,
                reason: (!is_fused).then(|| reason(&records, from + 1 == to)),
            })
        });
        Self { edges: edges.collect(), launches }
    }
}

fn describe(record: &DependenceRecord) -> String {
    record
        .subject
        .as_ref()
        .map_or_else(|| record.kind.clone(), |subject| format!("{}: {subject}", record.kind))
}

/// The manifest has a reason for the pairs that fusion looked at.
fn reason(records: &[&DependenceRecord], are_neighbours: bool) -> String {
    let unasked =
        if are_neighbours { "the `fuse` pass did not run" } else { "other launches lie between them" };
    records.iter().find_map(|it| it.reason.as_deref()).unwrap_or(unasked).to_owned()
}
