//! The order of a function's blocks, which decides where divergent lanes meet again.

use std::collections::{HashMap, HashSet};

use waveport_llvm::BasicBlock;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step<'m> {
    Block(BasicBlock<'m>),
    /// The end of the loop with this header. Back edges lead here, so that no lane starts an iteration
    /// before all have finished the last.
    Repeat(BasicBlock<'m>),
}

/// The reachable blocks in topological order, with every loop's blocks together and its end after them.
/// The control flow must be reducible.
pub(super) fn schedule(entry: BasicBlock) -> Vec<Step> {
    let blocks = reverse_postorder(entry);
    let rank: HashMap<_, _> = blocks.iter().enumerate().map(|(rank, &block)| (block, rank)).collect();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        block.successors().iter().for_each(|to| predecessors[rank[to]].push(from));
    }

    // A block sorts by the headers of the loops around it, outermost first, and then by its own rank.
    let mut headers: Vec<Vec<usize>> = vec![Vec::new(); blocks.len()];
    let mut steps = Vec::new();
    for (header, &block) in blocks.iter().enumerate() {
        let mut work: Vec<usize> =
            predecessors[header].iter().copied().filter(|&from| from >= header).collect();
        if !work.is_empty() {
            headers[header].push(header);
            steps.push(([headers[header].as_slice(), &[usize::MAX]].concat(), Step::Repeat(block)));
        }
        while let Some(member) = work.pop() {
            if headers[member].last() != Some(&header) {
                headers[member].push(header);
                work.extend(&predecessors[member]);
            }
        }
        steps.push(([headers[header].as_slice(), &[header]].concat(), Step::Block(block)));
    }
    steps.sort_by(|a, b| a.0.cmp(&b.0));
    steps.into_iter().map(|(_, step)| step).collect()
}

/// Visits successors in LLVM's order, as its structuriser does.
fn reverse_postorder(entry: BasicBlock) -> Vec<BasicBlock> {
    let mut seen = HashSet::from([entry]);
    let mut path = vec![(entry, entry.successors().into_iter())];
    let mut order = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&next| seen.insert(next)) {
            Some(next) => path.push((next, next.successors().into_iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
