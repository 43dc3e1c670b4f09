//! What the earlier tries at a unit have ruled out, each with its reason.

use super::Lowering;
use super::judge::Harm;
use crate::slowdowns::Slowdown;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use waveport_ir::{FusionGraph, Group, KernelId, LaunchId, Module, Remark, Stage};
use waveport_passes::{FUSE, Pass};
use waveport_runtime::formats::compact;

/// The last has none of the passes that did harm, so it needs no measuring.
const MOST_TRIES: usize = 3;

/// What a group is known by, since ids move when a fused group is cut.
type GroupKey = (Option<LaunchId>, Option<KernelId>);

fn key(group: &Group) -> GroupKey {
    (group.launches.first().copied(), group.kernels.first().copied())
}

#[derive(Default)]
pub struct Rulings {
    tries: usize,
    dropped: BTreeMap<(GroupKey, &'static str), String>,
    /// The passes that a GPU's times speak against.
    slow: BTreeMap<(KernelId, String), String>,
    /// The kernels that have spilled, among those that a pass has waited for.
    pub spilling: Vec<KernelId>,
    /// Launches that must start a group.
    pub cuts: BTreeMap<LaunchId, String>,
    /// Why the unit goes back to its exact port, if it does.
    given_up: Option<String>,
}

impl Rulings {
    /// Rules out what was slower on a GPU. If that cuts a group, the graph has to be built again.
    pub fn of_slowdowns(module: &Module, graph: &FusionGraph, slowdowns: &[Slowdown]) -> Self {
        let mut rulings = Self::default();
        for Slowdown { kernels, pass, reason } in slowdowns {
            let names = Vec::from_iter(kernels.iter().map(|name| compact(name)));
            let name_of = |kernel: KernelId| compact(&module[kernel].name);
            if pass == FUSE {
                let launched = |group: &Group| {
                    Vec::from_iter(group.launches.iter().filter_map(|&id| module[id].kernel).map(name_of))
                };
                for group in graph.groups.iter().filter(|group| launched(group) == names) {
                    rulings.dissolve(graph, group, reason);
                }
            } else {
                let slow = module.kernel_ids().filter(|&kernel| names.contains(&name_of(kernel)));
                rulings.slow.extend(slow.map(|kernel| ((kernel, pass.clone()), reason.clone())));
            }
        }
        rulings
    }

    /// Keeps a try that did no harm. Otherwise it rules something out, and names the stage to go back to.
    pub fn rule(
        &mut self,
        graph: &FusionGraph,
        lowering: &Lowering,
        harms: Vec<(&Group, Harm)>,
        spilling: Vec<KernelId>,
    ) -> ControlFlow<(), Stage> {
        // A pass waits for each kernel only until it has spilled, so these tries come to an end by themselves.
        if !spilling.is_empty() && self.given_up.is_none() {
            self.spilling.extend(spilling);
            return ControlFlow::Continue(Stage::Lowering);
        }
        self.tries += 1;
        let cuts = self.cuts.len();
        match harms.first() {
            None => return ControlFlow::Break(()),
            Some((_, harm)) if self.tries >= MOST_TRIES => {
                return ControlFlow::Continue(self.give_up(graph, &harm.reason));
            }
            Some(_) => self.rule_out(lowering, harms, self.tries + 1 == MOST_TRIES),
        }
        ControlFlow::Continue(if self.cuts.len() == cuts { Stage::Lowering } else { Stage::Graph })
    }

    /// First a fused group is halved, or one pass goes: of those that can do such harm, the one with the least to
    /// offer. Before the last try, everything does.
    fn rule_out(&mut self, lowering: &Lowering, harms: Vec<(&Group, Harm)>, is_last: bool) {
        for (group, Harm { reason: harm, is_fused, is_from_lds }) in harms {
            if is_fused {
                let middle = group.launches.len() / 2;
                self.cut(
                    &group.launches[if is_last { 1..group.launches.len() } else { middle..middle + 1 }],
                    &harm,
                );
                continue;
            }
            let mut suspects: Vec<_> = lowering.applied(group.id, false).collect();
            suspects.reverse();
            suspects.sort_by_key(|pass| (is_from_lds && !pass.cost.grows_lds, pass.cost.worth));
            suspects.truncate(if is_last { suspects.len() } else { 1 });
            self.dropped.extend(suspects.into_iter().map(|pass| ((key(group), pass.name), harm.clone())));
        }
    }

    /// Rules everything out, so that the next try is the exact port.
    pub fn give_up(&mut self, graph: &FusionGraph, reason: &str) -> Stage {
        for group in graph.groups.iter().filter(|group| group.fusion.is_some()) {
            self.dissolve(graph, group, reason);
        }
        self.given_up = Some(reason.to_owned());
        Stage::Graph
    }

    fn dissolve(&mut self, graph: &FusionGraph, group: &Group, reason: &str) {
        // A launch that could not join the whole group might join its last member alone.
        let next = LaunchId(group.launches[0].0 + group.launches.len() as u32);
        self.cut(&group.launches[1..], reason);
        self.cut(graph.obstacles.contains_key(&next).then_some(next).as_slice(), reason);
    }

    fn cut(&mut self, launches: &[LaunchId], reason: &str) {
        self.cuts.extend(launches.iter().map(|&launch| (launch, reason.to_owned())));
    }

    pub fn objection(&self, group: &Group, pass: &Pass) -> Option<String> {
        let slow = group.kernels.iter().find_map(|&kernel| self.slow.get(&(kernel, pass.name.to_owned())));
        self.dropped.get(&(key(group), pass.name)).or(slow).or(self.given_up.as_ref()).cloned()
    }

    pub fn remark_on_cut(&self, group: &Group) -> Option<Remark> {
        let reason = self.cuts.get(group.launches.first()?)?;
        Some(Remark::new(FUSE, false, format!("split from the launch before it, since {reason}")))
    }
}
