//! Whether all threads of a block take the same path to its barriers.

use waveport_facts::device::Control;
use waveport_ir::flow::{Detail, Flow, Operation};

/// CUDA lets some threads return before a barrier that the others wait at. Their wavefronts are then not full.
pub fn all_threads_reach_barriers(flow: &Flow) -> bool {
    let control = Control::of(flow);
    let (mut varies, mut is_joined) = (vec![false; flow.values.len()], vec![false; flow.blocks.len()]);
    let (mut is_partial, mut is_split) = (is_joined.clone(), is_joined.clone());
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for (id, value) in flow.values.iter().enumerate() {
            let is_in = |blocks: &[bool]| value.block.is_some_and(|it| blocks[it]);
            let by_itself = match value.operation {
                Operation::ThreadIndex | Operation::CountLanesBelow { .. } | Operation::Varying => true,
                Operation::WarpSync(_) | Operation::Load { is_polled: true } => true,
                Operation::Phi(_) => is_in(&is_joined),
                _ => value.operation.writes() || value.detail == Detail::Local,
            };
            if !varies[id] && (by_itself || is_in(&is_partial) || value.operands.iter().any(|&it| varies[it]))
            {
                (varies[id], grew) = (true, true);
            }
        }
        for (branch, exit) in flow.blocks.iter().enumerate() {
            if is_split[branch] || !exit.selector.is_some_and(|it| varies[it]) {
                continue;
            }
            (is_split[branch], grew) = (true, true);
            let (mut pending, mut seen) = (Vec::from_iter(exit.successors()), vec![false; flow.blocks.len()]);
            while let Some(block) = pending.pop() {
                if block != branch && control.always_leads_to(branch, block) {
                    is_joined[block] = true;
                } else if !std::mem::replace(&mut seen[block], true) {
                    is_partial[block] = true;
                    pending.extend(flow.blocks[block].successors());
                }
            }
        }
    }
    let mut barriers = flow.values.iter().filter(|it| it.operation == Operation::Barrier);
    barriers.all(|it| it.block.is_some_and(|block| !is_partial[block]))
}
