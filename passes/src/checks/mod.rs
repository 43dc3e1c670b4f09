//! Finds code that a port cannot keep faithfully. Each file holds one finding.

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

use std::collections::BTreeSet;
use waveport_facts::device::{Control, Threads};
use waveport_ir::flow::{Flow, Operation, ValueId};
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
    if has_warps_apart(module, flow) {
        shapes = BTreeSet::from([[256, 1, target.wavefront_size() / 32]]);
    }
    let control = Control::of(flow);
    let mut hazards: Vec<_> = tensor_core::check(flow).collect();
    for shape in shapes {
        let threads = Threads::new(flow, &control, shape, target.wavefront_size() as usize);
        hazards.extend(divergent_sync::check(&threads));
        hazards.extend(partial_barrier::check(&threads));
        hazards.extend(late_store::check(&threads));
        hazards.extend(phase_wait::check(&threads));
        for poll in polling::find(&threads) {
            hazards.extend(spin_lock::check(&threads, &poll).or_else(|| warp_wait::check(&threads, &poll)));
        }
    }
    hazards
}

/// Whether the fix `warps-apart` has given the kernel twice the threads where a wavefront holds two warps.
fn has_warps_apart(module: &Module, flow: &Flow) -> bool {
    let syntax = &module.syntax;
    let kernels = module.kernels.iter().filter(|kernel| is_code_of(module, kernel, &flow.symbol));
    let definitions = kernels.filter_map(|kernel| syntax.definition(kernel.declaration?));
    definitions
        .flat_map(|definition| syntax.descendants(definition))
        .any(|node| syntax.name(node) == "wp_start_apart")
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
