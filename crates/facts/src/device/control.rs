//! Dominators, loops and order in a kernel's control flow.

use crate::flood;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Reversed, Walker};
use std::collections::BTreeSet;
use waveport_ir::flow::{BlockId, Flow};

pub struct Control<'a> {
    flow: &'a Flow,
    graph: DiGraph<(), ()>,
    dominators: Dominators<NodeIndex>,
    post_dominators: Dominators<NodeIndex>,
    /// Each block's place in reverse post-order. An edge to the same or an earlier place closes a loop.
    rank: Vec<usize>,
}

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
        Self { flow, graph, dominators, post_dominators, rank }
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
