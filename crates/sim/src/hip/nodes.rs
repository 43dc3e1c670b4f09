//! The parameters of each kind of node: adding one, reading them, and changing them in a graph or an executable graph.

use std::ffi::{c_int, c_uint};

use super::copy::{Copy3d, FillParameters};
use super::ffi::{Callback, In, Out, hip_api};
use super::launch::Pointers;
use super::operation::{HostCall, Operation};
use super::{Runtime, Status};
use crate::{Dim3, LaunchShape};

/// `hipKernelNodeParams`. The program gives it with [`Pointers`], and gets it with their addresses.
#[derive(Clone, Copy)]
#[repr(C)]
struct KernelParameters<P> {
    block: Dim3,
    packed_arguments: P,
    function: usize,
    grid: Dim3,
    arguments: P,
    lds_bytes: c_uint,
}

/// `hipHostNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct HostParameters {
    function: Callback,
    data: usize,
}

/// `hipMemAllocNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct AllocationParameters {
    /// The pool and the devices' access to it.
    placement: [u64; 13],
    bytes: u64,
    address: u64,
}

/// What a call does with an operation.
#[derive(Clone, Copy)]
enum Destination {
    New { out: Out<usize>, graph: usize, dependencies: In<usize>, count: usize },
    Node(usize),
    ExecutableNode { executable: usize, node: usize },
}

use Destination::{ExecutableNode, New, Node};

impl Runtime {
    /// A node keeps its kind.
    fn place(&mut self, destination: Destination, operation: Operation) -> Result<(), Status> {
        let node = match destination {
            New { out, graph, dependencies, count } => {
                return out.set(self.add_node(graph, dependencies.list(count)?, operation)?);
            }
            Node(node) => self.graphs.node(node)?,
            ExecutableNode { executable, node } => self.graphs.node_in(executable, node)?,
        };
        if node.operation.node_type() != operation.node_type() {
            return Err(Status::InvalidValue);
        }
        match std::mem::replace(&mut node.operation, operation) {
            Operation::Graph(child) => self.destroy_graph(child),
            _ => Ok(()),
        }
    }

    fn place_kernel(&mut self, to: Destination, given: In<KernelParameters<Pointers>>) -> Result<(), Status> {
        let KernelParameters { block, packed_arguments, function, grid, arguments, lds_bytes } =
            given.at(0)?;
        let shape = LaunchShape { dynamic_lds_bytes: lds_bytes.into(), ..LaunchShape::new(grid, block) };
        let operation = self.kernel_call(function, shape, arguments, Some(packed_arguments))?;
        self.place(to, operation)
    }

    fn place_copy(&mut self, to: Destination, given: In<Copy3d>) -> Result<(), Status> {
        let transfer = self.transfer_3d(given.at(0)?)?;
        self.place(to, Operation::Copy(transfer))
    }

    fn place_fill(&mut self, to: Destination, given: In<FillParameters>) -> Result<(), Status> {
        let fill = self.fill_of(given.at(0)?)?;
        self.place(to, Operation::Fill(fill))
    }

    fn place_host(&mut self, to: Destination, given: In<HostParameters>) -> Result<(), Status> {
        let HostParameters { function, data } = given.at(0)?;
        self.place(to, Operation::Host(HostCall { function: function.checked()?, data, stream: None }))
    }

    fn place_child(&mut self, to: Destination, child: usize) -> Result<(), Status> {
        let ExecutableNode { executable, node } = to else {
            let copy = self.clone_graph(child)?;
            return self.place(to, Operation::Graph(copy));
        };
        match self.graphs.node_in(executable, node)?.operation {
            Operation::Graph(own) => self.update_graph(own, child),
            _ => Err(Status::InvalidValue),
        }
    }

    fn place_event(
        &mut self,
        to: Destination,
        event: usize,
        kind: fn(usize) -> Operation,
    ) -> Result<(), Status> {
        self.streams.event(event)?;
        self.place(to, kind(event))
    }

    fn place_allocation(
        &mut self,
        to: Destination,
        details: Out<AllocationParameters>,
    ) -> Result<(), Status> {
        let given = details.as_input().at(0)?;
        let (address, bytes) = (self.allocate_for_stream(given.bytes)?, given.bytes);
        details.set(AllocationParameters { address, ..given })?;
        self.place(to, Operation::Allocate { address, bytes })
    }

    fn place_free(&mut self, to: Destination, address: u64) -> Result<(), Status> {
        self.graphs.buffers.get(&address).ok_or(Status::InvalidValue)?;
        self.place(to, Operation::Free(address))
    }

    /// `details` is a `hipGraphNodeParams`: the kind, and after a gap the parameters of that kind.
    fn place_any(&mut self, to: Destination, details: Out<c_int>) -> Result<(), Status> {
        const GAP: usize = 16;
        let handle = || details.part::<usize>(GAP).as_input().at(0);
        match details.as_input().at(0)? {
            0 => self.place_kernel(to, details.part(GAP).as_input()),
            1 => self.place_copy(to, details.part(2 * GAP).as_input()),
            2 => self.place_fill(to, details.part(GAP).as_input()),
            3 => self.place_host(to, details.part(GAP).as_input()),
            4 => self.place_child(to, handle()?),
            5 => self.place(to, Operation::Empty),
            6 => self.place_event(to, handle()?, Operation::WaitEvent),
            7 => self.place_event(to, handle()?, Operation::RecordEvent),
            10 => self.place_allocation(to, details.part(GAP)),
            11 => self.place_free(to, handle()? as u64),
            _ => Err(Status::InvalidValue),
        }
    }
}

/// Defines the three entry points that take the same parameters: for a new node, a node, and an executable graph's.
macro_rules! placing {
    ($($add:ident, $set:ident, $update:ident($runtime:ident, $to:ident $(, $name:ident: $type:ty)*) $body:block)*) => {
        mod placing {
            use super::*;
            hip_api! {$(
                fn $add(
                    $runtime, out: Out<usize>, graph: usize, dependencies: In<usize>, count: usize $(, $name: $type)*
                ) {
                    let $to = New { out, graph, dependencies, count };
                    $body
                }

                fn $set($runtime, node: usize $(, $name: $type)*) {
                    let $to = Node(node);
                    $body
                }

                fn $update($runtime, executable: usize, node: usize $(, $name: $type)*) {
                    let $to = ExecutableNode { executable, node };
                    $body
                }
            )*}
        }
    };
}

placing! {
    hipGraphAddNode, hipGraphNodeSetParams, hipGraphExecNodeSetParams(runtime, to, details: Out<c_int>) {
        runtime.place_any(to, details)
    }

    hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams(
        runtime, to, given: In<KernelParameters<Pointers>>
    ) {
        runtime.place_kernel(to, given)
    }

    hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams(
        runtime, to, given: In<Copy3d>
    ) {
        runtime.place_copy(to, given)
    }

    hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D, hipGraphExecMemcpyNodeSetParams1D(
        runtime, to, target: u64, source: u64, bytes: u64, kind: c_uint
    ) {
        let transfer = runtime.transfer(target, source, bytes, kind)?;
        runtime.place(to, Operation::Copy(transfer))
    }

    hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol, hipGraphExecMemcpyNodeSetParamsToSymbol(
        runtime, to, symbol: usize, source: u64, bytes: u64, offset: u64, kind: c_uint
    ) {
        let target = runtime.within_symbol(symbol, offset, bytes)?;
        let transfer = runtime.transfer(target, source, bytes, kind)?;
        runtime.place(to, Operation::Copy(transfer))
    }

    hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol, hipGraphExecMemcpyNodeSetParamsFromSymbol(
        runtime, to, target: u64, symbol: usize, bytes: u64, offset: u64, kind: c_uint
    ) {
        let source = runtime.within_symbol(symbol, offset, bytes)?;
        let transfer = runtime.transfer(target, source, bytes, kind)?;
        runtime.place(to, Operation::Copy(transfer))
    }

    hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams(
        runtime, to, given: In<FillParameters>
    ) {
        runtime.place_fill(to, given)
    }

    hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams(
        runtime, to, given: In<HostParameters>
    ) {
        runtime.place_host(to, given)
    }

    hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent, hipGraphExecEventRecordNodeSetEvent(
        runtime, to, event: usize
    ) {
        runtime.place_event(to, event, Operation::RecordEvent)
    }

    hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent, hipGraphExecEventWaitNodeSetEvent(
        runtime, to, event: usize
    ) {
        runtime.place_event(to, event, Operation::WaitEvent)
    }
}

pub(super) fn placing_entry_point(name: &str) -> Option<*const std::ffi::c_void> {
    placing::entry_point(name)
}

hip_api! {
    fn hipGraphAddEmptyNode(runtime, out: Out<usize>, graph: usize, dependencies: In<usize>, count: usize) {
        runtime.place(New { out, graph, dependencies, count }, Operation::Empty)
    }

    fn hipGraphAddChildGraphNode(
        runtime,
        out: Out<usize>,
        graph: usize,
        dependencies: In<usize>,
        count: usize,
        child: usize,
    ) {
        runtime.place_child(New { out, graph, dependencies, count }, child)
    }

    fn hipGraphExecChildGraphNodeSetParams(runtime, executable: usize, node: usize, child: usize) {
        runtime.place_child(ExecutableNode { executable, node }, child)
    }

    fn hipGraphAddMemAllocNode(
        runtime,
        out: Out<usize>,
        graph: usize,
        dependencies: In<usize>,
        count: usize,
        details: Out<AllocationParameters>,
    ) {
        runtime.place_allocation(New { out, graph, dependencies, count }, details)
    }

    fn hipGraphAddMemFreeNode | hipDrvGraphAddMemFreeNode(
        runtime,
        out: Out<usize>,
        graph: usize,
        dependencies: In<usize>,
        count: usize,
        address: u64,
    ) {
        runtime.place_free(New { out, graph, dependencies, count }, address)
    }

    fn hipGraphKernelNodeGetParams(runtime, node: usize, out: Out<KernelParameters<usize>>) {
        let Operation::Kernel(call) = runtime.graphs.node(node)?.operation.clone() else {
            return Err(Status::InvalidValue);
        };
        let LaunchShape { grid, block, dynamic_lds_bytes, .. } = call.shape;
        let (arguments, lds_bytes) = (runtime.graphs.lend(node, call.arguments.clone())?, dynamic_lds_bytes as c_uint);
        out.set(KernelParameters { block, packed_arguments: 0, function: call.function, grid, arguments, lds_bytes })
    }

    fn hipGraphMemcpyNodeGetParams(runtime, node: usize, out: Out<Copy3d>) {
        let Operation::Copy(transfer) = &runtime.graphs.node(node)?.operation else { return Err(Status::InvalidValue) };
        out.set(transfer.parameters())
    }

    fn hipGraphMemsetNodeGetParams(runtime, node: usize, out: Out<FillParameters>) {
        let Operation::Fill(fill) = &runtime.graphs.node(node)?.operation else { return Err(Status::InvalidValue) };
        out.set(fill.parameters())
    }

    fn hipGraphHostNodeGetParams(runtime, node: usize, out: Out<HostParameters>) {
        let Operation::Host(call) = runtime.graphs.node(node)?.operation else { return Err(Status::InvalidValue) };
        out.set(HostParameters { function: call.function, data: call.data })
    }

    fn hipGraphChildGraphNodeGetGraph(runtime, node: usize, out: Out<usize>) {
        let Operation::Graph(child) = runtime.graphs.node(node)?.operation else { return Err(Status::InvalidValue) };
        out.set(child)
    }

    fn hipGraphEventRecordNodeGetEvent | hipGraphEventWaitNodeGetEvent(runtime, node: usize, out: Out<usize>) {
        match runtime.graphs.node(node)?.operation {
            Operation::RecordEvent(event) | Operation::WaitEvent(event) => out.set(event),
            _ => Err(Status::InvalidValue),
        }
    }

    fn hipGraphMemAllocNodeGetParams(runtime, node: usize, out: Out<AllocationParameters>) {
        match runtime.graphs.node(node)?.operation {
            Operation::Allocate { address, bytes } => out.set(AllocationParameters { placement: [0; 13], bytes, address }),
            _ => Err(Status::InvalidValue),
        }
    }

    fn hipGraphMemFreeNodeGetParams(runtime, node: usize, out: Out<u64>) {
        let Operation::Free(address) = runtime.graphs.node(node)?.operation else { return Err(Status::InvalidValue) };
        out.set(address)
    }
}
