//! Decides from the compiled code whether the passes left a group worse.

use super::Lowering;
use waveport_ir::{Group, Instruction, Resources};
use waveport_passes::Cost;

/// How a kernel is worse than in the exact port.
#[derive(Debug, PartialEq)]
pub struct Harm {
    pub reason: String,
    /// Whether the kernel is one that fusion made.
    pub is_fused: bool,
    /// Whether the LDS that it gained is all that is wrong.
    pub is_from_lds: bool,
}

/// `after` are the group's kernels as the passes left them. `before` compiles the exact port, so it is called only for
/// a kernel at risk.
pub fn group(
    lowering: &Lowering,
    group: &Group,
    after: &[Instruction],
    before: impl Fn() -> Option<Vec<Instruction>>,
) -> Option<Harm> {
    after.iter().find_map(|kernel| {
        let costs = lowering.applied(group.id, kernel.is_fused).map(|pass| pass.cost);
        let cost = together(costs).filter(|&cost| is_at_risk(kernel, cost))?;
        harm(kernel, &before()?, cost)
    })
}

fn spills(kernel: &Instruction) -> u32 {
    kernel.resources.spilled_vgprs + kernel.resources.spilled_sgprs
}

/// The occupancy of some resources, at the block size that `kernel` is launched with. Dynamic LDS is left out, since
/// another launch may ask for less.
fn occupancy(kernel: &Instruction, vgprs: u32, lds_bytes: u32) -> u32 {
    let launched = kernel.shape.as_ref().and_then(|shape| shape.block.count());
    let threads = launched.unwrap_or(u32::MAX).min(kernel.resources.max_block_threads);
    kernel.target.occupancy(vgprs, kernel.resources.sgprs, lds_bytes, threads)
}

fn is_too_low(after: u32, before: u32, cost: Cost) -> bool {
    after * 100 < before * (100 - cost.worth)
}

/// The costs of several passes on one group.
fn together(costs: impl Iterator<Item = Cost>) -> Option<Cost> {
    costs.reduce(|a, b| Cost { worth: a.worth.max(b.worth), grows_lds: a.grows_lds || b.grows_lds })
}

/// Whether the exact port could be better. Only then is it compiled to compare with.
fn is_at_risk(after: &Instruction, cost: Cost) -> bool {
    let best = occupancy(after, 0, if cost.grows_lds { 0 } else { after.resources.lds_bytes });
    spills(after) > 0
        || is_too_low(occupancy(after, after.resources.vgprs, after.resources.lds_bytes), best, cost)
}

/// A fused kernel is compared with the worst of its members.
fn harm(after: &Instruction, before: &[Instruction], cost: Cost) -> Option<Harm> {
    let is_new = before.iter().all(|it| it.symbol != after.symbol);
    let peers = || before.iter().filter(|it| is_new || it.symbol == after.symbol);
    let (name, target, is_fused) = (&after.kernel, after.target, after.is_fused);
    let in_memory = peers().map(|it| it.resources.spilled_vgprs).max()?;
    let (had, has) = (peers().map(spills).max()?, spills(after));
    // Scalar registers spill into vector registers, which is far cheaper than memory.
    if after.resources.spilled_vgprs > in_memory {
        let count = after.resources.spilled_vgprs;
        let reason = format!("`{name}` would spill {count} vector registers on {target}, not {in_memory}");
        return Some(Harm { reason, is_fused, is_from_lds: false });
    }
    if has > had {
        let reason = format!("`{name}` would spill {has} registers on {target}, not {had}");
        return Some(Harm { reason, is_fused, is_from_lds: false });
    }
    let occupancy_of = |Resources { vgprs, lds_bytes, .. }| occupancy(after, vgprs, lds_bytes);
    let was = peers().map(|it| occupancy_of(it.resources)).min()?;
    let is = occupancy_of(after.resources);
    let has_gained = after.resources.spilled_vgprs < in_memory;
    let with_old_lds =
        occupancy(after, after.resources.vgprs, peers().map(|it| it.resources.lds_bytes).max()?);
    (!has_gained && is_too_low(is, was, cost)).then(|| Harm {
        reason: format!("the occupancy of `{name}` on {target} would fall from {was} to {is}"),
        is_fused,
        is_from_lds: !is_too_low(with_old_lds, was, cost),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use waveport_ir::Target;

    fn kernel(symbol: &str, vgprs: u32, spilled_vgprs: u32, lds_bytes: u32) -> Instruction {
        let mut resources = Resources::default();
        (resources.vgprs, resources.spilled_vgprs) = (vgprs, spilled_vgprs);
        (resources.lds_bytes, resources.max_block_threads) = (lds_bytes, 256);
        Instruction::new(Target::Gfx942, (symbol.into(), symbol.into()), (Vec::new(), 0), None, resources)
    }

    #[test]
    fn only_a_kernel_that_could_be_better_is_at_risk() {
        assert!(!is_at_risk(&kernel("k", 64, 0, 0), Cost::HINT));
        assert!(is_at_risk(&kernel("k", 65, 0, 0), Cost::HINT));
        assert!(!is_at_risk(&kernel("k", 65, 0, 0), Cost::SAVING));
        assert!(is_at_risk(&kernel("k", 64, 1, 0), Cost::SAVING));
        assert!(!is_at_risk(&kernel("k", 8, 0, 16896), Cost::HINT));
        assert!(is_at_risk(&kernel("k", 8, 0, 16896), Cost { grows_lds: true, ..Cost::HINT }));
    }

    #[test]
    fn occupancy_may_pay_for_spills_but_not_for_nothing() {
        let after = kernel("k", 200, 0, 0);
        assert_eq!(harm(&after, &[kernel("k", 128, 90, 0)], Cost::HINT), None);
        let lost = harm(&after, &[kernel("k", 128, 0, 0)], Cost::HINT);
        assert_eq!(lost.unwrap().reason, "the occupancy of `k` on gfx942 would fall from 4 to 2");
    }

    #[test]
    fn a_fused_kernel_is_held_to_its_worst_member_and_a_member_to_itself() {
        let before = [kernel("a", 8, 0, 0), kernel("b", 128, 3, 0)];
        assert_eq!(harm(&kernel("fused", 128, 3, 0), &before, Cost::SAVING), None);
        let spilled = harm(&kernel("a", 128, 3, 0), &before, Cost::SAVING);
        assert_eq!(spilled.unwrap().reason, "`a` would spill 3 vector registers on gfx942, not 0");
    }
}
