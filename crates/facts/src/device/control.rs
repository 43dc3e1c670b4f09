//! Dominators, loops and order in a kernel's control flow.

use crate::flood;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Reversed, Walker};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use waveport_ir::flow::{BlockId, Flow, ValueId};

pub struct Control<'a> {
    flow: &'a Flow,
    graph: DiGraph<(), ()>,
    dominators: Dominators<NodeIndex>,
    post_dominators: Dominators<NodeIndex>,
    /// Each block's place in reverse post-order. An edge to the same or an earlier place closes a loop.
    rank: Vec<usize>,
    loops: OnceCell<Vec<Loop>>,
}

#[derive(Clone)]
pub struct Loop {
    pub header: BlockId,
    pub blocks: BTreeSet<BlockId>,
}

impl<'a> Control<'a> {
    pub fn of(flow: &'a Flow) -> Self {
        let mut graph = DiGraph::new();
        let nodes: Vec<_> = flow.blocks.iter().map(|_| graph.add_node(())).collect();
        let end = graph.add_node(());
        for (block, &node) in flow.blocks.iter().zip(&nodes) {
            let ends = block.successors().next().is_none().then_some(end);
            for successor in block.successors().map(|successor| nodes[successor]).chain(ends) {
                graph.update_edge(node, successor, ());
            }
        }
        let mut rank = vec![usize::MAX; nodes.len() + 1];
        for (finished, node) in DfsPostOrder::new(&graph, NodeIndex::new(0)).iter(&graph).enumerate() {
            rank[node.index()] = nodes.len() - finished;
        }
        let dominators = simple_fast(&graph, NodeIndex::new(0));
        let post_dominators = simple_fast(Reversed(&graph), end);
        Self { flow, graph, dominators, post_dominators, rank, loops: OnceCell::new() }
    }

    pub fn is_forward(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[from] < self.rank[to]
    }

    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.graph.neighbors_directed(NodeIndex::new(block), petgraph::Incoming).map(NodeIndex::index)
    }

    /// The blocks that every path to this one passes through, nearest first, itself included.
    pub fn dominators(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.dominators.dominators(NodeIndex::new(block)).into_iter().flatten().map(NodeIndex::index)
    }

    /// Whether every thread that runs `earlier` goes on to `later`.
    pub fn always_leads_to(&self, earlier: BlockId, later: BlockId) -> bool {
        let mut after = self.post_dominators.dominators(NodeIndex::new(earlier)).into_iter().flatten();
        after.any(|node| node.index() == later)
    }

    /// The blocks that can follow this one without going round a loop, itself included.
    pub fn following(&self, block: BlockId) -> BTreeSet<BlockId> {
        let next =
            |from: BlockId| self.flow.blocks[from].successors().filter(move |&to| self.is_forward(from, to));
        flood([block], next).into_iter().collect()
    }

    /// The same, with those that follow the loops around it, whichever way these are left.
    pub fn after(&self, block: BlockId) -> BTreeSet<BlockId> {
        let next = |from: BlockId| {
            let (forward, back): (Vec<_>, Vec<_>) =
                self.flow.blocks[from].successors().partition(|&to| self.is_forward(from, to));
            let closed = back.into_iter().filter_map(|header| self.loop_at(header));
            let exits = closed.flat_map(|cycle| {
                let targets = cycle.blocks.iter().flat_map(|&inside| self.flow.blocks[inside].successors());
                targets.filter(move |&to| !cycle.blocks.contains(&to) && self.is_forward(cycle.header, to))
            });
            forward.into_iter().chain(exits)
        };
        flood([block], next).into_iter().collect()
    }

    pub fn loop_at(&self, header: BlockId) -> Option<&Loop> {
        self.loops_around(header).into_iter().find(|cycle| cycle.header == header)
    }

    /// Innermost first.
    pub fn loops_around(&self, block: BlockId) -> Vec<&Loop> {
        let all = self.loops.get_or_init(|| self.loops().collect());
        let mut around: Vec<_> = all.iter().filter(|cycle| cycle.blocks.contains(&block)).collect();
        around.sort_by_key(|cycle| cycle.blocks.len());
        around
    }

    /// The blocks on the ways from a dominator of a block to that block, both included.
    pub fn between(&self, above: BlockId, block: BlockId) -> BTreeSet<BlockId> {
        let before =
            |to: BlockId| self.predecessors(to).filter(move |&from| to != above && self.is_forward(from, to));
        flood([block], before).into_iter().collect()
    }

    /// What decides by which way a thread comes to a block, unless that block starts a loop.
    pub fn choices_before(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        let ways =
            self.dominators(block).nth(1).into_iter().flat_map(move |above| self.between(above, block));
        ways.filter(move |&on_the_way| on_the_way != block).filter_map(|fork| self.flow.blocks[fork].selector)
    }

    /// What decides which value a phi in a block takes. At the start of a loop, that is when each thread leaves the loop.
    /// Elsewhere it is the forks before the block, without those whose ways have joined again.
    pub fn choices_at(&self, block: BlockId) -> Vec<ValueId> {
        let forks: Vec<_> = if let Some(Loop { blocks, .. }) = self.loop_at(block) {
            let leaves =
                |&fork: &BlockId| self.flow.blocks[fork].successors().any(|to| !blocks.contains(&to));
            blocks.iter().copied().filter(leaves).collect()
        } else {
            let mut ways =
                self.dominators(block).nth(1).map(|above| self.between(above, block)).unwrap_or_default();
            ways.remove(&block);
            let has_joined = |fork: BlockId| {
                let join =
                    self.post_dominators.immediate_dominator(NodeIndex::new(fork)).map(NodeIndex::index);
                join.is_some_and(|join| ways.contains(&join) && self.is_forward(fork, join))
            };
            ways.iter().copied().filter(|&fork| !has_joined(fork)).collect()
        };
        forks.into_iter().filter_map(|fork| self.flow.blocks[fork].selector).collect()
    }

    pub fn loops(&self) -> impl Iterator<Item = Loop> {
        (0..self.flow.blocks.len()).filter_map(|header| {
            let closes = |&from: &BlockId| {
                !self.is_forward(from, header) && self.dominators(from).any(|block| block == header)
            };
            let latches: Vec<_> = self.predecessors(header).filter(closes).collect();
            let before = |block| self.predecessors(block).filter(move |_| block != header);
            (!latches.is_empty())
                .then(|| Loop { header, blocks: flood(latches, before).into_iter().collect() })
        })
    }
}
