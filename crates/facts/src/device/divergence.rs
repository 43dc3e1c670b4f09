//! Where the threads of a block part ways, and whether they wait for other blocks.

use super::Control;
use crate::flood;
use crate::library::{Effect, effect_in_flow};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use waveport_ir::flow::{BlockId, Detail, Flow, Operation, Value, ValueId};

/// Whether a value may differ between the threads of a block even if its operands do not.
fn varies_by_itself(value: &Value) -> bool {
    match (&value.operation, &value.detail) {
        (Operation::ThreadIndex | Operation::Varying | Operation::Load { is_polled: true }, _) => true,
        // Each thread has its own memory behind this address.
        (_, Detail::Local) => true,
        (_, Detail::Call(symbol)) if symbol.contains("workitem") => true,
        (operation, _) => operation.writes() || effect_in_flow(value) == Some(Effect::CrossesLanes),
    }
}

/// The basic blocks that some threads of a block may run without the others.
pub fn divergent_blocks(flow: &Flow, control: &Control<'_>) -> FxHashSet<BlockId> {
    let mut varies: Vec<_> = flow.values.iter().map(varies_by_itself).collect();
    let [mut divergent, mut joins, mut branches] = <[FxHashSet<BlockId>; 3]>::default();
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for (id, value) in flow.values.iter().enumerate() {
            let is_in =
                |blocks: &FxHashSet<BlockId>| value.block.is_some_and(|block| blocks.contains(&block));
            // A barrier that counts gives every thread the same total.
            let inherits = value.operation != Operation::Barrier
                && value.operands.iter().any(|&operand| varies[operand]);
            let merges = matches!(value.operation, Operation::Phi(_)) && is_in(&joins);
            // Threads may leave a loop in different trips, and so with different values.
            if !varies[id] && (inherits || merges || is_in(&divergent)) {
                (varies[id], grew) = (true, true);
            }
        }
        for (branch, exit) in flow.blocks.iter().enumerate() {
            if !exit.selector.is_some_and(|selector| varies[selector]) || !branches.insert(branch) {
                continue;
            }
            grew = true;
            let is_join = |block| block != branch && control.always_leads_to(branch, block);
            let onward = |block: BlockId| {
                (!is_join(block)).then(|| flow.blocks[block].successors()).into_iter().flatten()
            };
            for block in flood(exit.successors(), onward) {
                if is_join(block) { &mut joins } else { &mut divergent }.insert(block);
            }
        }
    }
    divergent
}

/// Whether the threads of a block come to each of these basic blocks all together or not at all.
pub fn all_threads_reach(
    flow: &Flow,
    control: &Control<'_>,
    blocks: impl IntoIterator<Item = BlockId>,
) -> bool {
    let divergent = divergent_blocks(flow, control);
    blocks.into_iter().all(|block| !divergent.contains(&block))
}

/// Whether a loop's end depends on one of these reads of what other blocks write.
pub fn polls(flow: &Flow, control: &Control<'_>, reads: &BTreeSet<ValueId>) -> bool {
    if reads.is_empty() {
        return false;
    }
    control.loops().any(|cycle| {
        let is_inside =
            |&id: &ValueId| flow.values[id].block.is_some_and(|block| cycle.blocks.contains(&block));
        let exits = cycle.blocks.iter().map(|&block| &flow.blocks[block]);
        let exits = exits.filter(|exit| exit.successors().any(|next| !cycle.blocks.contains(&next)));
        let inputs = |id: ValueId| {
            let value = &flow.values[id];
            // A flag that is set under a condition depends on that condition.
            let sources = match &value.operation {
                Operation::Phi(blocks) if value.bits <= 8 => &blocks[..],
                _ => &[],
            };
            let deciding = sources.iter().flat_map(|&block| control.dominators(block));
            deciding
                .filter_map(|block| flow.blocks[block].selector)
                .chain(value.operands.iter().copied())
                .filter(is_inside)
        };
        flood(exits.filter_map(|exit| exit.selector).filter(is_inside), inputs)
            .iter()
            .any(|id| reads.contains(id))
    })
}
