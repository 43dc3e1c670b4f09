//! What the earlier tries at a unit have ruled out, each with its reason.

use super::Lowering;
use super::judge::Harm;
use std::collections::BTreeMap;
use waveport_ir::{FusionGraph, Group, KernelId, LaunchId, Remark};
use waveport_passes::{FUSE, Pass};

/// What a group is known by, since ids move when a fused group is cut.
type GroupKey = (Option<LaunchId>, Option<KernelId>);

fn key(group: &Group) -> GroupKey {
    (group.launches.first().copied(), group.kernels.first().copied())
}

#[derive(Default)]
pub struct Lessons {
    dropped: BTreeMap<(GroupKey, &'static str), String>,
    /// Launches that must start a group.
    pub cuts: BTreeMap<LaunchId, String>,
    /// Why the unit goes back to its exact port, if it does.
    pub given_up: Option<String>,
}

impl Lessons {
    /// First a fused group is halved, or one pass goes: of those that can do such harm, the one with the least to
    /// offer. Before the last try, everything does.
    pub fn learn(&mut self, lowering: &Lowering, harms: Vec<(&Group, Harm)>, is_last: bool) {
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

    pub fn give_up(&mut self, graph: &FusionGraph, reason: &str) {
        graph.groups.iter().for_each(|group| self.cut(group.launches.get(1..).unwrap_or_default(), reason));
        self.given_up = Some(reason.to_owned());
    }

    fn cut(&mut self, launches: &[LaunchId], reason: &str) {
        self.cuts.extend(launches.iter().map(|&launch| (launch, reason.to_owned())));
    }

    pub fn objection(&self, group: &Group, pass: &Pass) -> Option<String> {
        self.dropped.get(&(key(group), pass.name)).or(self.given_up.as_ref()).cloned()
    }

    pub fn remark_on_cut(&self, group: &Group) -> Option<Remark> {
        let reason = self.cuts.get(group.launches.first()?)?;
        Some(Remark::new(FUSE, false, format!("split from the launch before it, since {reason}")))
    }
}
