//! Finds code that a port cannot keep faithfully. Each file holds one finding.

mod device_launch;
mod divergent_sync;
mod late_store;
mod meeting;
mod partial_barrier;
mod phase_wait;
mod polling;
mod shared_memory_limit;
mod small_block;
mod spin_lock;
mod tensor_core;
mod warp_wait;

use crate::results::with_one_buffer;
use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use waveport_facts::device::{Blocks, Control, Threads};
use waveport_facts::{Program, has_warps_apart};
use waveport_ir::flow::{
    Arithmetic, Class, Detail, Flow, IS_MARKED_APART, Operation, PHASE_FUNCTIONS, Value, ValueId,
};
use waveport_ir::syntax::{Kind, NodeId, Syntax};
use waveport_ir::{Finding, FindingId, KernelId, Module, Severity, Target, is_code_of};

/// A finding at a value of a kernel's flow.
#[derive(Debug)]
pub struct Hazard {
    pub value: ValueId,
    pub id: FindingId,
    pub severity: Severity,
    pub message: String,
    pub advice: &'static str,
}

/// What the unit shows of the pointers that a kernel gets.
struct Buffers<'a> {
    overlaps: &'a [[NodeId; 2]],
    are_distinct: bool,
}

/// Checks how each kernel's threads wait for each other, in each block shape that the unit launches it with.
pub fn check_flows<'f>(module: &Module, flows: &'f [Flow], target: Target) -> Vec<(&'f Flow, Hazard)> {
    let program = LazyCell::new(|| Program::of(module));
    let overlaps = LazyCell::new(|| with_one_buffer(&program));
    let check = |flow: &'f Flow| {
        let may_store_late = late_store::may_apply(flow, &Control::of(flow));
        let buffers = Buffers {
            overlaps: if may_store_late || may_spin(flow) { &overlaps[..] } else { &[] },
            are_distinct: !may_store_late || late_store::gets_distinct_buffers(&program, &flow.symbol),
        };
        let hazards = check_flow(module, flow, &buffers, target);
        hazards.into_iter().map(move |hazard| (flow, hazard))
    };
    flows.iter().flat_map(check).collect()
}

fn may_spin(flow: &Flow) -> bool {
    flow.values.iter().any(|value| polling::looks(&value.operation) || value.calls(PHASE_FUNCTIONS))
}

fn check_flow(module: &Module, flow: &Flow, buffers: &Buffers<'_>, target: Target) -> Vec<Hazard> {
    const MOST_THREADS: u32 = 1024;
    let launches = module.launches.iter().filter(|launch| {
        launch.kernel.is_some_and(|kernel| module[kernel].symbol.as_ref() == Some(&flow.symbol))
    });
    let launches = launches
        .filter(|launch| launch.block.count().is_none_or(|count| (1..=MOST_THREADS).contains(&count)));
    let blocks: Vec<_> = launches.map(|launch| launch.block.value).collect();
    let guesses = if blocks.is_empty() || blocks.contains(&None) { likely_shapes(flow) } else { &[] };
    let shapes: BTreeSet<_> = blocks.into_iter().flatten().chain(guesses.first().copied()).collect();
    let kernels = module.kernels.iter().filter(|kernel| is_code_of(module, kernel, &flow.symbol));
    let kernels: Vec<_> = kernels.filter_map(|kernel| kernel.declaration).collect();
    let is_apart = kernels.iter().any(|&kernel| has_warps_apart(&module.syntax, kernel));
    let mut flow = with_mark(flow, is_apart);
    // A fused kernel has other parameters, and its launcher checks those.
    let own = module.kernels.iter().find(|kernel| kernel.symbol.as_ref() == Some(&flow.symbol));
    if let Some(definition) = own.and_then(|kernel| module.syntax.definition(kernel.declaration?)) {
        for pair in buffers.overlaps {
            put_in_one_buffer(&mut flow, &module.syntax, definition, pair);
        }
    }
    let flow = &*flow;
    let (control, lanes, may_spin) = (Control::of(flow), target.wavefront_size(), may_spin(flow));
    let mut hazards: Vec<_> = tensor_core::check(flow).collect();
    let threads = |[x, y, z]: [u32; 3], blocks| {
        let shape = [x, y, if is_apart { z * lanes / 32 } else { z }];
        Threads::new(flow, &control, shape, blocks, lanes as usize)
    };
    // The port itself stops at the other hazards of a shape that was not foreseen.
    if guesses.len() > 1 && late_store::may_apply(flow, &control) {
        hazards.extend(
            guesses[1..]
                .iter()
                .flat_map(|&shape| late_store::check(&threads(shape, Blocks::Any), buffers.are_distinct)),
        );
    }
    for shape in shapes {
        let check = |blocks| check_threads(module, &threads(shape, blocks), buffers);
        let in_any_block = check(Blocks::Any);
        // The first block's indices are plain numbers, which can prove what the others only suggest.
        if may_spin || !in_any_block.is_empty() {
            hazards.extend(check(Blocks::First));
        }
        hazards.extend(in_any_block);
    }
    hazards.sort_by_key(|hazard| (hazard.value, hazard.id, hazard.severity));
    hazards.dedup_by_key(|hazard| (hazard.value, hazard.id));
    hazards
}

fn check_threads(module: &Module, threads: &Threads<'_>, buffers: &Buffers<'_>) -> Vec<Hazard> {
    let check_poll = |poll| {
        spin_lock::check(threads, &poll)
            .or_else(|| warp_wait::check(threads, &poll))
            .or_else(|| device_launch::check(module, threads, &poll))
    };
    let checks = [divergent_sync::check, partial_barrier::check, phase_wait::check];
    checks
        .iter()
        .flat_map(|check| check(threads))
        .chain(late_store::check(threads, buffers.are_distinct))
        .chain(polling::find(threads).into_iter().filter_map(check_poll))
        .collect()
}

/// Code that kernels share asks whether the warps are apart, and the answer is known for each kernel.
fn with_mark(flow: &Flow, is_apart: bool) -> Cow<'_, Flow> {
    let mut marked = Cow::Borrowed(flow);
    for (id, _) in flow.values.iter().enumerate().filter(|(_, value)| value.calls(IS_MARKED_APART)) {
        marked.to_mut().values[id].operation = Operation::Constant(is_apart.into());
    }
    marked
}

/// If the two are parameters of the kernel, makes the later an unknown distance from the earlier.
fn put_in_one_buffer(flow: &mut Cow<'_, Flow>, syntax: &Syntax, kernel: NodeId, pair: &[NodeId; 2]) {
    let value = |parameter: NodeId| {
        let mut parameters = syntax[kernel].children.iter().filter(|&&it| syntax[it].kind == Kind::Parameter);
        let index = parameters.position(|&it| it == parameter)?;
        flow.values.iter().position(|value| value.detail == Detail::Parameter(index))
    };
    let (Some(first), Some(second)) = (value(pair[0].min(pair[1])), value(pair[0].max(pair[1]))) else {
        return;
    };
    let values = &mut flow.to_mut().values;
    let distance = Value { class: Class::Integer, detail: Detail::None, ..values[second].clone() };
    (values[second].operation, values[second].operands) =
        (Operation::Arithmetic(Arithmetic::Add), vec![first, values.len()]);
    values.push(distance);
}

/// For a launch whose block is not known, the likeliest first. They have rows if the kernel looks at `threadIdx.y`.
fn likely_shapes(flow: &Flow) -> &'static [[u32; 3]] {
    let indices = flow.values.iter().filter(|value| value.operation == Operation::ThreadIndex);
    let axes = indices.flat_map(|value| &value.operands).map(|&axis| &flow.values[axis].operation);
    match axes.filter_map(|axis| if let Operation::Constant(axis) = axis { Some(axis) } else { None }).max() {
        Some(2) => &[[32, 8, 1], [4, 4, 4], [32, 1, 8], [8, 8, 16]],
        Some(1) => &[[32, 8, 1], [8, 8, 1], [32, 32, 1], [512, 2, 1]],
        _ => &[[256, 1, 1], [32, 1, 1], [1024, 1, 1]],
    }
}

/// Checks the unit's launches against a target. `static_lds` gives the shared memory that a kernel declares.
pub fn check_launches(module: &Module, target: Target, static_lds: impl Fn(KernelId) -> u32) -> Vec<Finding> {
    shared_memory_limit::check(module, target, static_lds)
        .into_iter()
        .chain(small_block::check(module, target))
        .collect()
}
