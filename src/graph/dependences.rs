//! The dependences between the launches of each host function.
//!
//! Buffers are known by the host variable that they come from, and a kernel is taken to read and write whatever
//! its signature allows. Stream order covers everything else, aliases included.

use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeMap;
use waveport_ir::{Dependence, Launch, LaunchId, Module};

#[derive(Default)]
struct BufferHistory {
    writer: Option<NodeIndex>,
    readers_since: Vec<NodeIndex>,
}

#[derive(Default)]
struct FunctionHistory<'a> {
    buffers: BTreeMap<&'a str, BufferHistory>,
    /// The last launch on each stream. `None` is the default stream.
    streams: BTreeMap<Option<&'a str>, NodeIndex>,
}

pub fn find(module: &Module) -> DiGraph<LaunchId, Dependence> {
    let mut graph = DiGraph::new();
    let mut functions = BTreeMap::<&str, FunctionHistory<'_>>::new();
    for id in module.launch_ids() {
        let (node, launch) = (graph.add_node(id), &module[id]);
        let history = functions.entry(&launch.function).or_default();
        let mut edges = history.buffer_edges(node, launch);
        edges.extend(history.stream_edges(node, launch));
        for (earlier, dependence) in edges {
            graph.add_edge(earlier, node, dependence);
        }
    }
    graph
}

impl<'a> FunctionHistory<'a> {
    fn buffer_edges(&mut self, node: NodeIndex, launch: &'a Launch) -> Vec<(NodeIndex, Dependence)> {
        let mut is_written = BTreeMap::new();
        for argument in &launch.arguments {
            if let Some(buffer) = &argument.buffer {
                *is_written.entry(buffer.as_str()).or_insert(false) |= argument.writable;
            }
        }
        let mut edges = Vec::new();
        for (buffer, is_written) in is_written {
            let history = self.buffers.entry(buffer).or_default();
            edges
                .extend(history.writer.map(|writer| (writer, Dependence::ReadAfterWrite(buffer.to_owned()))));
            if is_written {
                edges.extend(
                    history.writer.map(|writer| (writer, Dependence::WriteAfterWrite(buffer.to_owned()))),
                );
                let readers = history.readers_since.drain(..);
                edges.extend(readers.map(|reader| (reader, Dependence::WriteAfterRead(buffer.to_owned()))));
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
