//! The dependences between the launches of each host function.
//!
//! Buffers are known by the host's names for them. A kernel that fusion had no reason to analyse is taken to read and
//! write whatever its signature allows. Stream order covers everything else, aliases included.

use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeMap;
use waveport_ir::{Cause, Dependence, Launch, LaunchId, Module};
use waveport_passes::fuse::{BufferUse, Fused};

#[derive(Default)]
struct BufferHistory {
    writer: Option<NodeIndex>,
    readers_since: Vec<NodeIndex>,
}

#[derive(Default)]
struct FunctionHistory<'a> {
    buffers: BTreeMap<String, BufferHistory>,
    /// The last launch on each stream. `None` is the default stream.
    streams: BTreeMap<Option<&'a str>, NodeIndex>,
}

pub fn find(module: &Module, fused: &Fused) -> DiGraph<LaunchId, Dependence> {
    let mut graph = DiGraph::new();
    let mut functions = BTreeMap::<&str, FunctionHistory<'_>>::new();
    for id in module.launch_ids() {
        let (node, launch) = (graph.add_node(id), &module[id]);
        let history = functions.entry(&launch.function).or_default();
        let buffers = fused.buffers.get(&id).cloned().unwrap_or_else(|| declared_buffers(launch));
        let mut edges = history.buffer_edges(node, buffers);
        edges.extend(history.stream_edges(node, launch));
        if let Some(refusal) = fused.refusals.get(&id) {
            let (neighbour, is_on_host) =
                (NodeIndex::new(node.index() - 1), refusal.obstacle.cause == Cause::HostEffect);
            let kind = if is_on_host { Dependence::HostEffect } else { Dependence::Unknown };
            edges.extend(refusal.subject.clone().map(|subject| (neighbour, kind(subject))));
        }
        for (earlier, dependence) in edges {
            graph.add_edge(earlier, node, dependence);
        }
    }
    graph
}

fn declared_buffers(launch: &Launch) -> Vec<BufferUse> {
    let buffers = launch.arguments.iter().filter_map(|it| Some((it.buffer.clone()?, it.writable)));
    buffers.map(|(name, writes)| BufferUse { name, reads: true, writes }).collect()
}

impl<'a> FunctionHistory<'a> {
    fn buffer_edges(&mut self, node: NodeIndex, buffers: Vec<BufferUse>) -> Vec<(NodeIndex, Dependence)> {
        let mut uses = BTreeMap::<_, (bool, bool)>::new();
        for buffer in buffers {
            let (reads, writes) = uses.entry(buffer.name).or_default();
            (*reads, *writes) = (*reads || buffer.reads, *writes || buffer.writes);
        }
        let mut edges = Vec::new();
        for (buffer, (reads, writes)) in uses {
            let history = self.buffers.entry(buffer.clone()).or_default();
            edges.extend(
                history.writer.filter(|_| reads).map(|it| (it, Dependence::ReadAfterWrite(buffer.clone()))),
            );
            if writes {
                edges.extend(history.writer.map(|it| (it, Dependence::WriteAfterWrite(buffer.clone()))));
                let readers = history.readers_since.drain(..);
                edges.extend(readers.map(|it| (it, Dependence::WriteAfterRead(buffer.clone()))));
                history.writer = Some(node);
            } else {
                history.readers_since.push(node);
            }
        }
        edges
    }

    /// The default stream waits for every other stream, and they wait for it.
    fn stream_edges(&mut self, node: NodeIndex, launch: &'a Launch) -> Vec<(NodeIndex, Dependence)> {
        let stream = launch.stream.as_deref();
        let earlier: Vec<_> = match stream {
            None => std::mem::take(&mut self.streams).into_values().collect(),
            Some(_) => self.streams.get(&stream).or(self.streams.get(&None)).copied().into_iter().collect(),
        };
        self.streams.insert(stream, node);
        earlier.into_iter().map(|earlier| (earlier, Dependence::StreamOrder)).collect()
    }
}
