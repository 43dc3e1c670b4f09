//! Loads and optimises AMD's bitcode, with inkwell.

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::comdat::LLVMSetComdat;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, RelocMode, TargetMachine, TargetTriple};
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue};
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};
use waveport_ir::Target;

/// The machines that are not in use. A new one takes milliseconds to learn its target's registers and instructions.
static SPARE_MACHINES: Mutex<Vec<(Target, Unshared)>> = Mutex::new(Vec::new());

struct Unshared(TargetMachine);

#[allow(unsafe_code, reason = "inkwell does not know that a machine can change threads")]
// SAFETY: a machine belongs to no context and to no thread, and only its owner uses it.
unsafe impl Send for Unshared {}

/// Goes back to the spare ones when it is dropped.
pub struct Machine(Target, Option<Unshared>);

impl Deref for Machine {
    type Target = TargetMachine;

    fn deref(&self) -> &TargetMachine {
        &self.1.as_ref().expect("only `drop` takes it").0
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let spare = self.1.take().map(|machine| (self.0, machine));
        SPARE_MACHINES.lock().unwrap_or_else(PoisonError::into_inner).extend(spare);
    }
}

pub fn machine(target: Target) -> Result<Machine, String> {
    let mut spare = SPARE_MACHINES.lock().unwrap_or_else(PoisonError::into_inner);
    let machine = match spare.iter().position(|(other, _)| *other == target) {
        Some(index) => spare.swap_remove(index).1,
        None => Unshared(new_machine(target)?),
    };
    Ok(Machine(target, Some(machine)))
}

fn new_machine(target: Target) -> Result<TargetMachine, String> {
    let triple = TargetTriple::create("amdgcn-amd-amdhsa");
    let backend = targets::Target::from_triple(&triple).map_err(|error| error.to_string())?;
    let (cpu, level) = (target.to_string(), OptimizationLevel::Aggressive);
    let machine = backend.create_target_machine(&triple, &cpu, "", level, RelocMode::PIC, CodeModel::Default);
    machine.inspect(|machine| machine.set_asm_verbosity(true)).ok_or(format!("LLVM does not know {target}"))
}

pub fn load<'a>(context: &'a Context, bitcode: &[u8]) -> Result<Module<'a>, String> {
    let buffer = MemoryBuffer::create_from_memory_range(bitcode, "device");
    Module::parse_bitcode_from_buffer(&buffer, context).map_err(|error| error.to_string())
}

pub fn is_kernel(function: &FunctionValue<'_>) -> bool {
    const AMDGPU_KERNEL: u32 = 91;
    function.get_call_conventions() == AMDGPU_KERNEL && function.count_basic_blocks() > 0
}

pub fn symbol(function: FunctionValue<'_>) -> String {
    function.get_name().to_string_lossy().into_owned()
}

/// Only kernels can be reached from outside. Dropping the rest first spares the optimiser HIP's weak functions.
pub fn internalise(module: &Module<'_>) {
    for function in module.get_functions().filter(|it| it.count_basic_blocks() > 0 && !is_kernel(it)) {
        function.set_linkage(Linkage::Internal);
        leave_comdat(function.as_global_value());
    }
}

#[allow(unsafe_code, reason = "inkwell cannot move a variable")]
pub fn sort_variables(module: &Module<'_>) -> Result<(), String> {
    // SAFETY: the module is live, and cannot leave its thread.
    unsafe { waveport_clang::sort_variables(module.as_mut_ptr().cast()) }
}

pub fn run_passes(module: &Module<'_>, machine: &TargetMachine, pipeline: &str) -> Result<(), String> {
    let options = PassBuilderOptions::create();
    options.set_loop_vectorization(true);
    options.set_loop_slp_vectorization(true);
    module.run_passes(pipeline, machine, options).map_err(|error| error.to_string())
}

#[allow(unsafe_code, reason = "inkwell cannot remove a comdat")]
pub fn leave_comdat(global: GlobalValue<'_>) {
    // SAFETY: a null comdat is LLVM's way to clear it.
    unsafe { LLVMSetComdat(global.as_value_ref(), std::ptr::null_mut()) };
}
