//! Optimises a unit's bitcode and emits machine code, with inkwell.

use super::split;
use crate::Emit;
use crate::cache::Key;
use crate::codegen::Generated;
use crate::process::{Step, tasks};
use crate::toolchain::llvm::{internalise, is_kernel, load, machine, run_passes, sort_variables, symbol};
use crate::toolchain::{Workspace, with_llvm};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::{FileType, TargetMachine};
use inkwell::values::FunctionValue;
use std::sync::Arc;
use waveport_ir::{Access, Target};

pub fn generate(bitcode: Vec<u8>, target: Target, workspace: &Workspace<'_>) -> Result<Generated, String> {
    let timings = workspace.timings;
    let is_listed = |kind| workspace.settings.dumps || workspace.settings.emits(kind);
    let (lists_llvm, lists_assembly) = (is_listed(Emit::Llvm), is_listed(Emit::Asm));
    let clock = Arc::clone(timings);
    let (mut generated, pieces) = with_llvm(move |context| {
        let machine = machine(target)?;
        let module = clock.time(Step::Optimise, || {
            let module = load(context, &bitcode)?;
            internalise(&module);
            sort_variables(&module)?;
            run_passes(&module, &machine, "globaldce,default<O3>").map(|()| module)
        })?;
        let accesses =
            module.get_functions().filter(is_kernel).map(|it| (symbol(it), accesses(it))).collect();
        let mut generated = Generated { accesses, ..Generated::default() };
        clock.time(Step::BackEnd, || {
            if lists_llvm {
                generated.llvm = module.print_to_string().to_string_lossy().into_owned();
            }
            if lists_assembly {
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
    let objects = tasks(&pieces, |piece| {
        workspace.session.machine_code(Key::of(&(target, Key::of_bytes(piece))), timings, || {
            let piece = piece.clone();
            let back_end =
                move |context: &Context| emit(&load(context, &piece)?, &*machine(target)?, FileType::Object);
            timings.time(Step::BackEnd, || with_llvm(back_end))
        })
    });
    for object in objects {
        generated.objects.push(object?);
    }
    Ok(generated)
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
