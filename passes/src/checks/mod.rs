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

use std::borrow::Cow;
use std::collections::BTreeSet;
use waveport_facts::device::{Blocks, Control, Threads};
use waveport_facts::has_warps_apart;
use waveport_ir::flow::{Flow, IS_MARKED_APART, Operation, PHASE_FUNCTIONS, ValueId};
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

/// Checks how a kernel's threads wait for each other, in each block shape that the unit launches it with.
pub fn check_flow(module: &Module, flow: &Flow, target: Target) -> Vec<Hazard> {
    const MOST_THREADS: u32 = 1024;
    let launches = module.launches.iter().filter(|launch| {
        launch.kernel.is_some_and(|kernel| module[kernel].symbol.as_ref() == Some(&flow.symbol))
    });
    let launches = launches
        .filter(|launch| launch.block.count().is_none_or(|count| (1..=MOST_THREADS).contains(&count)));
    let mut shapes: BTreeSet<_> =
        launches.map(|launch| launch.block.value.unwrap_or_else(|| typical_shape(flow))).collect();
    if shapes.is_empty() {
        shapes.insert(typical_shape(flow));
    }
    let mut kernels = module.kernels.iter().filter(|kernel| is_code_of(module, kernel, &flow.symbol));
    let is_apart = kernels
        .any(|kernel| kernel.declaration.is_some_and(|kernel| has_warps_apart(&module.syntax, kernel)));
    let flow = &*with_mark(flow, is_apart);
    let (control, lanes) = (Control::of(flow), target.wavefront_size());
    let may_spin =
        flow.values.iter().any(|value| polling::looks(&value.operation) || value.calls(PHASE_FUNCTIONS));
    let mut hazards: Vec<_> = tensor_core::check(flow).collect();
    for [x, y, z] in shapes {
        let shape = [x, y, if is_apart { z * lanes / 32 } else { z }];
        let check =
            |blocks| check_threads(module, &Threads::new(flow, &control, shape, blocks, lanes as usize));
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

fn check_threads(module: &Module, threads: &Threads<'_>) -> Vec<Hazard> {
    let check_poll = |poll| {
        spin_lock::check(threads, &poll)
            .or_else(|| warp_wait::check(threads, &poll))
            .or_else(|| device_launch::check(module, threads, &poll))
    };
    let checks = [divergent_sync::check, partial_barrier::check, late_store::check, phase_wait::check];
    checks
        .iter()
        .flat_map(|check| check(threads))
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

/// For a launch whose block is not known: rows of one warp if the kernel looks at `threadIdx.y`.
fn typical_shape(flow: &Flow) -> [u32; 3] {
    let indices = flow.values.iter().filter(|value| value.operation == Operation::ThreadIndex);
    let mut axes = indices.flat_map(|value| &value.operands).map(|&axis| &flow.values[axis].operation);
    if axes.any(|axis| *axis == Operation::Constant(1)) { [32, 8, 1] } else { [256, 1, 1] }
}

/// Checks the unit's launches against a target. `static_lds` gives the shared memory that a kernel declares.
pub fn check_launches(module: &Module, target: Target, static_lds: impl Fn(KernelId) -> u32) -> Vec<Finding> {
    shared_memory_limit::check(module, target, static_lds)
        .into_iter()
        .chain(small_block::check(module, target))
        .collect()
}
