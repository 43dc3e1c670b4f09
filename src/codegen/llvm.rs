//! Optimises a unit's bitcode and emits machine code, with inkwell.

use super::guard::with_llvm;
use super::split;
use crate::cache::Key;
use crate::schedule::Workspace;
use crate::timings::Step;
use crate::worker::spread;
use inkwell::OptimizationLevel;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, RelocMode, TargetMachine, TargetTriple};
use inkwell::values::FunctionValue;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use waveport_ir::{Access, Target};

/// Which texts to make besides the machine code.
#[derive(Clone, Copy)]
pub struct Listings {
    pub llvm: bool,
    pub assembly: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Generated {
    /// Relocatable objects that link into one code object.
    #[serde(skip)]
    pub objects: Vec<Vec<u8>>,
    pub llvm: String,
    pub assembly: String,
    /// By kernel symbol: what it may do with each parameter that is a pointer.
    pub accesses: BTreeMap<String, Vec<Option<Access>>>,
}

pub fn generate(
    bitcode: Vec<u8>,
    target: Target,
    listings: Listings,
    workspace: &Workspace<'_>,
) -> Result<Generated, String> {
    let timings = workspace.timings;
    let clock = Arc::clone(timings);
    let (mut generated, pieces) = with_llvm(move |context| {
        let machine = machine(target)?;
        let module = clock.time(Step::Optimise, || {
            let module = load(context, &bitcode)?;
            internalise(&module);
            run_passes(&module, &machine, "globaldce,default<O3>").map(|()| module)
        })?;
        let accesses =
            module.get_functions().filter(is_kernel).map(|it| (symbol(it), accesses(it))).collect();
        let mut generated = Generated { accesses, ..Generated::default() };
        clock.time(Step::BackEnd, || {
            if listings.llvm {
                generated.llvm = module.print_to_string().to_string_lossy().into_owned();
            }
            if listings.assembly {
                // The back end changes the module that it reads.
                let copy = load(context, module.write_bitcode_to_memory().as_slice())?;
                generated.assembly =
                    String::from_utf8_lossy(&emit(&copy, &machine, FileType::Assembly)?).into_owned();
            }
            let pieces = split::pieces(&module, &machine)?;
            if pieces.is_empty() {
                generated.objects.push(emit(&module, &machine, FileType::Object)?);
            }
            Ok((generated, pieces))
        })
    })?;
    let objects = spread(&pieces, |piece| {
        workspace.session.machine_code(Key::of(&(target, Key::of_bytes(piece))), timings, || {
            let piece = piece.clone();
            let back_end =
                move |context: &Context| emit(&load(context, &piece)?, &machine(target)?, FileType::Object);
            timings.time(Step::BackEnd, || with_llvm(back_end))
        })
    });
    for object in objects {
        generated.objects.push(object?);
    }
    Ok(generated)
}

pub fn machine(target: Target) -> Result<TargetMachine, String> {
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
        split::leave_comdat(function.as_global_value());
    }
}

pub fn run_passes(module: &Module<'_>, machine: &TargetMachine, pipeline: &str) -> Result<(), String> {
    let options = PassBuilderOptions::create();
    options.set_loop_vectorization(true);
    options.set_loop_slp_vectorization(true);
    module.run_passes(pipeline, machine, options).map_err(|error| error.to_string())
}

fn emit(module: &Module<'_>, machine: &TargetMachine, kind: FileType) -> Result<Vec<u8>, String> {
    let buffer = machine.write_to_memory_buffer(module, kind).map_err(|error| error.to_string())?;
    Ok(buffer.as_slice().to_vec())
}

fn accesses(kernel: FunctionValue<'_>) -> Vec<Option<Access>> {
    let access = |(index, parameter): (usize, inkwell::values::BasicValueEnum<'_>)| {
        let place = AttributeLoc::Param(index as u32);
        let has = |name| kernel.get_enum_attribute(place, Attribute::get_named_enum_kind_id(name)).is_some();
        // A struct passed by value arrives as a pointer into the argument block.
        (parameter.is_pointer_value() && !has("byref")).then(|| {
            let proofs =
                [("readnone", Access::Unused), ("readonly", Access::Read), ("writeonly", Access::Write)];
            proofs.into_iter().find(|(name, _)| has(name)).map_or(Access::ReadWrite, |(_, access)| access)
        })
    };
    kernel.get_param_iter().enumerate().map(access).collect()
}
