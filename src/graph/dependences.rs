//! The dependences between the launches of each host function.
//!
//! Stream order covers all that the edges of buffers do not show, aliases included.

use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::BTreeMap;
use waveport_ir::{BufferId, Cause, Dependence, Launch, LaunchId, Module};
use waveport_passes::fuse::{BufferUse, Refusal, Survey};

#[derive(Default)]
struct BufferHistory {
    writer: Option<NodeIndex>,
    readers_since: Vec<NodeIndex>,
}

#[derive(Default)]
struct FunctionHistory<'a> {
    buffers: BTreeMap<BufferId, BufferHistory>,
    /// The last launch on each stream. `None` is the default stream.
    streams: BTreeMap<Option<&'a str>, NodeIndex>,
}

pub fn find(module: &Module, survey: &Survey<'_>) -> DiGraph<LaunchId, Dependence> {
    let mut graph = DiGraph::new();
    let mut functions = BTreeMap::<&str, FunctionHistory<'_>>::new();
    for (id, uses) in module.launch_ids().zip(&survey.buffers.uses) {
        let (node, launch) = (graph.add_node(id), &module[id]);
        let history = functions.entry(&launch.function).or_default();
        let mut edges = history.buffer_edges(node, uses);
        edges.extend(history.stream_edges(node, launch));
        if let Some(Refusal { obstacle, subject: Some(subject) }) = survey.refusals.get(&id) {
            let kind = if obstacle.cause == Cause::HostEffect {
                Dependence::HostEffect
            } else {
                Dependence::Unknown
            };
            edges.push((id.previous().0.into(), kind(subject.clone())));
        }
        for (earlier, dependence) in edges {
            graph.add_edge(earlier, node, dependence);
        }
    }
    graph
}

impl<'a> FunctionHistory<'a> {
    fn buffer_edges(
        &mut self,
        node: NodeIndex,
        uses: &BTreeMap<BufferId, BufferUse>,
    ) -> Vec<(NodeIndex, Dependence)> {
        let mut edges = Vec::new();
        for (&buffer, &BufferUse { reads, writes }) in uses {
            let history = self.buffers.entry(buffer).or_default();
            edges.extend(
                history.writer.filter(|_| reads).map(|writer| (writer, Dependence::ReadAfterWrite(buffer))),
            );
            if writes {
                edges.extend(
                    history.writer.replace(node).map(|writer| (writer, Dependence::WriteAfterWrite(buffer))),
                );
                edges.extend(
                    history
                        .readers_since
                        .drain(..)
                        .map(|reader| (reader, Dependence::WriteAfterRead(buffer))),
                );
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
