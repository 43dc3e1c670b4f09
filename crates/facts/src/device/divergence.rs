//! Where the threads of a block part ways, and whether they wait for other blocks.

use super::Control;
use std::collections::BTreeSet;
use waveport_ir::flow::{BlockId, Flow, Operation, ValueId};

/// The blocks that some threads of a block may run without the others. `varying` holds the values that differ by
/// themselves.
pub fn divergent_blocks(
    flow: &Flow,
    control: &Control<'_>,
    mut varying: BTreeSet<ValueId>,
) -> BTreeSet<BlockId> {
    let (mut divergent, mut joins, mut branches) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    loop {
        let before = varying.len();
        for (id, value) in flow.values.iter().enumerate() {
            let merges = matches!(value.operation, Operation::Phi(_))
                && value.block.is_some_and(|block| joins.contains(&block));
            if merges
                || value.operation != Operation::Barrier
                    && value.operands.iter().any(|it| varying.contains(it))
            {
                varying.insert(id);
            }
        }
        let known_branches = branches.len();
        for (branch, exit) in flow.blocks.iter().enumerate() {
            if !exit.selector.is_some_and(|it| varying.contains(&it)) || !branches.insert(branch) {
                continue;
            }
            let (mut pending, mut seen): (Vec<_>, _) = (exit.successors().collect(), BTreeSet::new());
            while let Some(block) = pending.pop() {
                joins.insert(block);
                if seen.insert(block) && (block == branch || !control.always_leads_to(branch, block)) {
                    divergent.insert(block);
                    pending.extend(flow.blocks[block].successors());
                }
            }
        }
        if (before, known_branches) == (varying.len(), branches.len()) {
            return divergent;
        }
    }
}

/// Whether a loop's end depends on one of these reads of what other blocks write.
pub fn polls(flow: &Flow, control: &Control<'_>, reads: &BTreeSet<ValueId>) -> bool {
    if reads.is_empty() {
        return false;
    }
    control.loops().any(|cycle| {
        let is_inside = |id: ValueId| flow.values[id].block.is_some_and(|it| cycle.blocks.contains(&it));
        let exits = cycle.blocks.iter().map(|&block| &flow.blocks[block]);
        let exits = exits.filter(|exit| exit.successors().any(|it| !cycle.blocks.contains(&it)));
        let (mut pending, mut seen): (Vec<_>, _) =
            (exits.filter_map(|it| it.selector).collect(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if is_inside(id) && seen.insert(id) {
                pending.extend(&flow.values[id].operands);
                // A flag that is set under a condition depends on that condition.
                if let Operation::Phi(blocks) = &flow.values[id].operation {
                    let deciding = blocks.iter().flat_map(|&block| control.dominators(block));
                    let is_flag = flow.values[id].bits <= 8;
                    pending.extend(deciding.filter_map(|it| flow.blocks[it].selector).filter(|_| is_flag));
                }
            }
        }
        !seen.is_disjoint(reads)
    })
}
