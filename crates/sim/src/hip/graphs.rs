//! Graphs: their nodes and edges, and their instantiation, launch and update.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, c_int, c_uint};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use super::ffi::{In, Out, hip_api};
use super::operation::Operation;
use super::ordering::Lane;
use super::queue::Mark;
use super::{Runtime, Status};

/// The lanes of a graph's branches start here, above those of all streams.
const FIRST_BRANCH: Lane = 1 << 48;

#[derive(Clone)]
pub(super) struct Node {
    pub operation: Operation,
    dependencies: Vec<usize>,
    /// The node that this is a clone of.
    original: Option<usize>,
    is_enabled: bool,
}

/// An executable graph is one too. Its nodes go by the handles of those that it was made from.
#[derive(Clone, Default)]
struct Graph {
    /// Handles grow, so these are in the order of their making.
    nodes: BTreeMap<usize, Node>,
}

impl Graph {
    /// The nodes in an order that respects every edge, and otherwise as they were made. A cycle is an error.
    fn in_order(&self) -> Result<Vec<usize>, Status> {
        let (mut waiting, mut dependents) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        self.edges().for_each(|(from, to)| dependents.entry(from).or_default().push(to));
        let (mut ready, mut order) = (BTreeSet::from_iter(self.roots()), Vec::new());
        while let Some(next) = ready.pop_first() {
            order.push(next);
            for dependent in dependents.remove(&next).unwrap_or_default() {
                let left = waiting.entry(dependent).or_insert(self.nodes[&dependent].dependencies.len());
                *left -= 1;
                ready.extend((*left == 0).then_some(dependent));
            }
        }
        if order.len() == self.nodes.len() { Ok(order) } else { Err(Status::InvalidValue) }
    }

    fn roots(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter(|(_, node)| node.dependencies.is_empty()).map(|(&handle, _)| handle)
    }

    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.nodes.iter().flat_map(|(&to, node)| node.dependencies.iter().map(move |&from| (from, to)))
    }

    /// Each edge by the places of its nodes, which is the same in two graphs that were made alike.
    fn topology(&self) -> (usize, BTreeSet<(usize, usize)>) {
        let places: HashMap<_, _> = self.nodes.keys().copied().zip(0..).collect();
        (places.len(), self.edges().map(|(from, to)| (places[&from], places[&to])).collect())
    }

    fn children(&self) -> impl Iterator<Item = usize> {
        self.nodes.values().filter_map(|node| match node.operation {
            Operation::Graph(child) => Some(child),
            _ => None,
        })
    }
}

#[derive(Default)]
pub(super) struct Graphs {
    graphs: HashMap<usize, Graph>,
    /// The graph of each node, which is never an executable one.
    owners: HashMap<usize, usize>,
    /// The buffers that nodes allocate, and whether each has been freed. One stays for as long as a node names it,
    /// since another launch brings it back at the same address.
    pub buffers: HashMap<u64, bool>,
    /// The copies of kernels' arguments that the program has been shown, and their addresses, by graph.
    lent: HashMap<usize, Vec<Loan>>,
}

/// The bytes of each argument, and the array of their addresses.
type Loan = (Vec<Vec<u8>>, Vec<usize>);

impl Graphs {
    fn graph(&mut self, handle: usize) -> Result<&mut Graph, Status> {
        self.graphs.get_mut(&handle).ok_or(Status::InvalidValue)
    }

    fn owner(&self, node: usize) -> Result<usize, Status> {
        self.owners.get(&node).copied().ok_or(Status::InvalidValue)
    }

    pub fn node(&mut self, node: usize) -> Result<&mut Node, Status> {
        self.node_in(self.owner(node)?, node)
    }

    /// The node may be in a graph within `graph`.
    pub fn node_in(&mut self, graph: usize, node: usize) -> Result<&mut Node, Status> {
        let mut unsearched = vec![graph];
        while let Some(next) = unsearched.pop() {
            if self.graph(next)?.nodes.contains_key(&node) {
                return self.graph(next)?.nodes.get_mut(&node).ok_or(Status::InvalidValue);
            }
            unsearched.extend(self.graph(next)?.children());
        }
        Err(Status::InvalidValue)
    }

    pub fn has_dependents(&self, graph: usize, node: usize) -> bool {
        self.graphs.get(&graph).is_some_and(|graph| graph.edges().any(|(from, _)| from == node))
    }

    /// They must be different nodes of the graph.
    pub fn check_nodes(&mut self, graph: usize, nodes: &[usize]) -> Result<(), Status> {
        let own = &self.graph(graph)?.nodes;
        let found: HashSet<_> = nodes.iter().filter(|node| own.contains_key(node)).collect();
        if found.len() == nodes.len() { Ok(()) } else { Err(Status::InvalidValue) }
    }

    /// An array of the arguments' addresses, which lasts as long as the node's graph.
    pub fn lend(&mut self, node: usize, arguments: Vec<Vec<u8>>) -> Result<usize, Status> {
        let addresses = Vec::from_iter(arguments.iter().map(|argument| argument.as_ptr() as usize));
        let array = addresses.as_ptr() as usize;
        self.lent.entry(self.owner(node)?).or_default().push((arguments, addresses));
        Ok(array)
    }

    fn set_edges(
        &mut self,
        graph: usize,
        edges: (In<usize>, In<usize>, usize),
        adds: bool,
    ) -> Result<(), Status> {
        let (from, to, count) = edges;
        for (from, to) in from.list(count)?.into_iter().zip(to.list(count)?) {
            self.check_nodes(graph, &[from, to])?;
            let dependencies = &mut self.node_in(graph, to)?.dependencies;
            match dependencies.iter().position(|&known| known == from) {
                None if adds => dependencies.push(from),
                Some(index) if !adds => _ = dependencies.remove(index),
                _ => return Err(Status::InvalidValue),
            }
        }
        Ok(())
    }

    /// Why an executable graph cannot take the parameters of another, as `hipGraphExecUpdateResult`, and at which node.
    fn obstacle(&self, executable: usize, graph: usize) -> Option<(c_int, usize)> {
        const TOPOLOGY_CHANGED: c_int = 2;
        const NODE_TYPE_CHANGED: c_int = 3;
        let (old, new) = (self.graphs.get(&executable)?, self.graphs.get(&graph)?);
        if old.topology() != new.topology() {
            return Some((TOPOLOGY_CHANGED, 0));
        }
        old.nodes.values().zip(&new.nodes).find_map(|(old, (&handle, new))| {
            match (&old.operation, &new.operation) {
                (Operation::Graph(old), Operation::Graph(new)) => self.obstacle(*old, *new),
                (old, new) => (old.node_type() != new.node_type()).then_some((NODE_TYPE_CHANGED, handle)),
            }
        })
    }

    /// The two graphs have one shape.
    fn update(&mut self, executable: usize, graph: usize) -> Result<(), Status> {
        let operations = Vec::from_iter(self.graph(graph)?.nodes.values().map(|node| node.operation.clone()));
        let mut children = Vec::new();
        for (node, operation) in self.graph(executable)?.nodes.values_mut().zip(operations) {
            match (&node.operation, operation) {
                (Operation::Graph(old), Operation::Graph(new)) => children.push((*old, new)),
                (_, operation) => node.operation = operation,
            }
        }
        children.into_iter().try_for_each(|(old, new)| self.update(old, new))
    }
}

impl Runtime {
    pub(super) fn create_graph(&mut self) -> usize {
        let handle = self.new_handle();
        self.graphs.graphs.insert(handle, Graph::default());
        handle
    }

    pub(super) fn add_node(
        &mut self,
        graph: usize,
        dependencies: Vec<usize>,
        operation: Operation,
    ) -> Result<usize, Status> {
        self.graphs.check_nodes(graph, &dependencies)?;
        if let Operation::Allocate { address, .. } = operation {
            self.graphs.buffers.entry(address).or_insert(false);
        }
        let handle = self.new_handle();
        let node = Node { operation, dependencies, original: None, is_enabled: true };
        self.graphs.graph(graph)?.nodes.insert(handle, node);
        self.graphs.owners.insert(handle, graph);
        Ok(handle)
    }

    /// A copy whose nodes have handles of their own.
    pub(super) fn clone_graph(&mut self, graph: usize) -> Result<usize, Status> {
        let (nodes, clone) = (self.graphs.graph(graph)?.nodes.clone(), self.create_graph());
        let twins: HashMap<_, _> = nodes.keys().map(|&original| (original, self.new_handle())).collect();
        for (original, mut node) in nodes {
            if let Operation::Graph(child) = &mut node.operation {
                *child = self.clone_graph(*child)?;
            }
            node.dependencies.iter_mut().for_each(|dependency| *dependency = twins[&*dependency]);
            self.graphs.owners.insert(twins[&original], clone);
            self.graphs
                .graph(clone)?
                .nodes
                .insert(twins[&original], Node { original: Some(original), ..node });
        }
        Ok(clone)
    }

    fn instantiate(&mut self, graph: usize) -> Result<usize, Status> {
        let mut copy = self.graphs.graph(graph)?.clone();
        copy.in_order()?;
        for node in copy.nodes.values_mut() {
            if let Operation::Graph(child) = &mut node.operation {
                *child = self.instantiate(*child)?;
            }
        }
        let handle = self.new_handle();
        self.graphs.graphs.insert(handle, copy);
        Ok(handle)
    }

    /// Refuses what [`Graphs::update`] cannot do.
    pub(super) fn update_graph(&mut self, executable: usize, graph: usize) -> Result<(), Status> {
        match self.graphs.obstacle(executable, graph) {
            Some(_) => Err(Status::InvalidValue),
            None => self.graphs.update(executable, graph),
        }
    }

    pub(super) fn destroy_graph(&mut self, handle: usize) -> Result<(), Status> {
        let graph = self.graphs.graphs.remove(&handle).ok_or(Status::InvalidValue)?;
        self.graphs.lent.remove(&handle);
        for &node in graph.nodes.keys() {
            if self.graphs.owner(node) == Ok(handle) {
                self.graphs.owners.remove(&node);
            }
        }
        graph.children().try_for_each(|child| self.destroy_graph(child))?;
        self.release_graph_buffers()
    }

    /// Releases those that have been freed and that no launch can bring back.
    pub(super) fn release_graph_buffers(&mut self) -> Result<(), Status> {
        if !self.queue.is_empty() || !self.graphs.buffers.values().any(|&is_freed| is_freed) {
            return Ok(());
        }
        let nodes = self.graphs.graphs.values().flat_map(|graph| graph.nodes.values());
        let named: HashSet<_> = nodes
            .filter_map(|node| match node.operation {
                Operation::Allocate { address, .. } | Operation::Free(address) => Some(address),
                _ => None,
            })
            .collect();
        let unused =
            self.graphs.buffers.extract_if(|address, is_freed| *is_freed && !named.contains(address));
        Vec::from_iter(unused).into_iter().try_for_each(|(address, _)| self.free(address))
    }

    /// Each node waits only for its dependencies, so that branches can wait for one another, and the sanitizer sees
    /// them as unordered.
    pub(super) fn enqueue_graph(&mut self, graph: usize, lane: Lane, after: &[Mark]) -> Result<Mark, Status> {
        let (start, order) =
            (self.enqueue(lane, after, Operation::Empty)?, self.graphs.graph(graph)?.in_order()?);
        let (mut marks, mut continued) = (HashMap::<usize, Mark>::new(), HashSet::new());
        let mut branches = FIRST_BRANCH..;
        for handle in order {
            let Node { operation, dependencies, is_enabled, .. } =
                self.graphs.node_in(graph, handle)?.clone();
            let mut after = Vec::from_iter(dependencies.iter().map(|dependency| marks[dependency].clone()));
            after.extend(dependencies.is_empty().then(|| start.clone()));
            let open_lane = after.iter().find(|mark| continued.insert(mark.ticket)).map(|mark| mark.lane);
            let own_lane = open_lane.or_else(|| branches.next()).unwrap_or(lane);
            let mark =
                self.enqueue(own_lane, &after, if is_enabled { operation } else { Operation::Empty })?;
            marks.insert(handle, mark);
        }
        let ends = marks.into_values().chain([start]).filter(|mark| !continued.contains(&mark.ticket));
        self.enqueue(lane, &Vec::from_iter(ends), Operation::Empty)
    }
}

/// `hipGraphInstantiateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Instantiation {
    failed_node: usize,
    flags: u64,
    result: c_int,
    upload_stream: usize,
}

hip_api! {
    fn hipGraphCreate(runtime, out: Out<usize>, flags: c_uint) {
        if flags == 0 { out.set(runtime.create_graph()) } else { Err(Status::InvalidValue) }
    }

    fn hipGraphClone(runtime, out: Out<usize>, graph: usize) {
        out.set(runtime.clone_graph(graph)?)
    }

    fn hipGraphNodeFindInClone(runtime, out: Out<usize>, original: usize, clone: usize) {
        let mut nodes = runtime.graphs.graph(clone)?.nodes.iter();
        out.set(*nodes.find(|(_, node)| node.original == Some(original)).ok_or(Status::InvalidValue)?.0)
    }

    fn hipGraphDestroy | hipGraphExecDestroy(runtime, graph: usize) {
        runtime.destroy_graph(graph)
    }

    fn hipGraphDestroyNode(runtime, node: usize) {
        let nodes = &mut runtime.graphs.graph(runtime.graphs.owner(node)?)?.nodes;
        nodes.values_mut().for_each(|other| other.dependencies.retain(|&dependency| dependency != node));
        let removed = nodes.remove(&node).map(|node| node.operation);
        runtime.graphs.owners.remove(&node);
        if let Some(Operation::Graph(child)) = removed { runtime.destroy_graph(child) } else { Ok(()) }
    }

    fn hipGraphAddDependencies(runtime, graph: usize, from: In<usize>, to: In<usize>, count: usize) {
        runtime.graphs.set_edges(graph, (from, to, count), true)
    }

    fn hipGraphRemoveDependencies(runtime, graph: usize, from: In<usize>, to: In<usize>, count: usize) {
        runtime.graphs.set_edges(graph, (from, to, count), false)
    }

    fn hipGraphGetNodes(runtime, graph: usize, out: Out<usize>, count: Out<usize>) {
        out.set_handles(count, &Vec::from_iter(runtime.graphs.graph(graph)?.nodes.keys().copied()))
    }

    fn hipGraphGetRootNodes(runtime, graph: usize, out: Out<usize>, count: Out<usize>) {
        out.set_handles(count, &Vec::from_iter(runtime.graphs.graph(graph)?.roots()))
    }

    fn hipGraphGetEdges(runtime, graph: usize, from: Out<usize>, to: Out<usize>, count: Out<usize>) {
        let (starts, ends): (Vec<_>, Vec<_>) = runtime.graphs.graph(graph)?.edges().unzip();
        from.set_handles(count, &starts).and(to.set_handles(count, &ends))
    }

    fn hipGraphNodeGetDependencies(runtime, node: usize, out: Out<usize>, count: Out<usize>) {
        out.set_handles(count, &runtime.graphs.node(node)?.dependencies)
    }

    fn hipGraphNodeGetDependentNodes(runtime, node: usize, out: Out<usize>, count: Out<usize>) {
        let edges = runtime.graphs.graph(runtime.graphs.owner(node)?)?.edges();
        out.set_handles(count, &Vec::from_iter(edges.filter(|(from, _)| *from == node).map(|(_, to)| to)))
    }

    fn hipGraphNodeGetType(runtime, node: usize, out: Out<c_int>) {
        out.set(runtime.graphs.node(node)?.operation.node_type())
    }

    fn hipGraphDebugDotPrint(runtime, graph: usize, path: In<u8>) {
        let (graph, mut text) = (runtime.graphs.graph(graph)?, String::from("digraph {\n"));
        for (handle, node) in &graph.nodes {
            let _ = writeln!(text, "  {handle} [label={:?}];", node.operation.name());
        }
        graph.edges().for_each(|(from, to)| _ = writeln!(text, "  {from} -> {to};"));
        std::fs::write(OsStr::from_bytes(&path.text()?), text + "}\n").map_err(|_| Status::InvalidValue)
    }

    fn hipGraphInstantiate | hipGraphInstantiateWithFlags(runtime, out: Out<usize>, graph: usize) {
        out.set(runtime.instantiate(graph)?)
    }

    fn hipGraphInstantiateWithParams(runtime, out: Out<usize>, graph: usize, details: Out<Instantiation>) {
        const INVALID_STRUCTURE: c_int = 2;
        let executable = runtime.instantiate(graph);
        let result = if executable.is_ok() { 0 } else { INVALID_STRUCTURE };
        details.set(Instantiation { failed_node: 0, result, ..details.as_input().at(0)? })?;
        out.set(executable?)
    }

    fn hipGraphUpload(runtime, executable: usize, stream: usize) {
        runtime.graphs.graph(executable)?;
        runtime.streams.stream(stream).map(drop)
    }

    fn hipGraphLaunch(runtime, executable: usize, stream: usize) {
        runtime.graphs.graph(executable)?;
        runtime.submit(stream, Operation::Graph(executable))
    }

    fn hipGraphExecUpdate(runtime, executable: usize, graph: usize, node: Out<usize>, result: Out<c_int>) {
        let obstacle = runtime.graphs.obstacle(executable, graph);
        let (reason, culprit) = obstacle.unwrap_or_default();
        node.set(culprit).and(result.set(reason))?;
        if obstacle.is_some() { Err(Status::GraphExecUpdateFailure) } else { runtime.graphs.update(executable, graph) }
    }

    fn hipGraphNodeSetEnabled(runtime, executable: usize, node: usize, is_enabled: c_uint) {
        let node = runtime.graphs.node_in(executable, node)?;
        if !matches!(node.operation, Operation::Kernel(_) | Operation::Copy(_) | Operation::Fill(_)) {
            return Err(Status::InvalidValue);
        }
        node.is_enabled = is_enabled != 0;
        Ok(())
    }

    fn hipGraphNodeGetEnabled(runtime, executable: usize, node: usize, is_enabled: Out<c_uint>) {
        is_enabled.set(runtime.graphs.node_in(executable, node)?.is_enabled.into())
    }

    fn hipDeviceGraphMemTrim(runtime, device: c_int) {
        runtime.check_device(device)?;
        runtime.release_graph_buffers()
    }
}
