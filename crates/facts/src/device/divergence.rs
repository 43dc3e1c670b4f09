//! Where the threads of a block part ways, and whether they wait for other blocks.

use super::Control;
use crate::flood;
use crate::library::{Effect, effect_in_flow};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use waveport_ir::flow::{Arithmetic, BlockId, Detail, Flow, Operation, Value, ValueId};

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

struct Divergence {
    /// By value.
    varies: Vec<bool>,
    /// The basic blocks that some threads of a block may run without the others.
    divergent: FxHashSet<BlockId>,
    /// Those where they meet again.
    joins: FxHashSet<BlockId>,
}

impl Divergence {
    /// The values in `alike` are taken not to differ just because their operands do.
    fn of(flow: &Flow, control: &Control<'_>, alike: &FxHashSet<ValueId>) -> Self {
        let mut varies: Vec<_> = flow.values.iter().map(varies_by_itself).collect();
        let [mut divergent, mut joins, mut branches] = <[FxHashSet<BlockId>; 3]>::default();
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for (id, value) in flow.values.iter().enumerate() {
                let is_in =
                    |blocks: &FxHashSet<BlockId>| value.block.is_some_and(|block| blocks.contains(&block));
                // A barrier that counts gives every thread the same total.
                let inherits = value.operation != Operation::Barrier
                    && value.operands.iter().any(|&operand| varies[operand])
                    && !alike.contains(&id);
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
        Self { varies, divergent, joins }
    }

    /// The one varying term of a sum, or of a counter that every thread advances by the same steps.
    fn varying_term(&self, flow: &Flow, sum: ValueId) -> Option<ValueId> {
        let mut terms = Vec::new();
        flood([sum], |id| {
            let Value { operation, operands, block, .. } = &flow.values[id];
            let varying: Vec<_> = operands.iter().copied().filter(|&it| self.varies[it]).collect();
            let keeps_term = match operation {
                Operation::Arithmetic(Arithmetic::Add) => varying.len() == 1,
                Operation::Phi(_) => {
                    varying == *operands && block.is_some_and(|it| !self.joins.contains(&it))
                }
                _ => false,
            };
            if keeps_term && block.is_some_and(|it| !self.divergent.contains(&it)) {
                return varying;
            }
            terms.push(id);
            Vec::new()
        });
        terms.pop().filter(|_| terms.is_empty())
    }
}

/// The basic blocks that some threads of a block may run without the others, if no signed sum overflows. All threads
/// then take `for (i = a + tid; i < b + tid; i += n)` equally often.
pub fn divergent_blocks_without_overflow(flow: &Flow, control: &Control<'_>) -> FxHashSet<BlockId> {
    let is_signed_test =
        |&id: &ValueId| matches!(flow.values[id].operation, Operation::Compare(it) if it.signed);
    let mut alike: FxHashSet<_> = (0..flow.values.len()).filter(is_signed_test).collect();
    loop {
        let (divergence, count) = (Divergence::of(flow, control, &alike), alike.len());
        alike.retain(|&test| {
            let sides = &flow.values[test].operands;
            let term = |side: usize| divergence.varying_term(flow, sides[side]);
            sides.iter().all(|&side| !divergence.varies[side])
                || term(0).is_some_and(|it| Some(it) == term(1))
        });
        if alike.len() == count {
            return divergence.divergent;
        }
    }
}

/// Whether the threads of a block come to each of these basic blocks all together or not at all.
pub fn all_threads_reach(
    flow: &Flow,
    control: &Control<'_>,
    blocks: impl IntoIterator<Item = BlockId>,
) -> bool {
    let divergent = Divergence::of(flow, control, &FxHashSet::default()).divergent;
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
