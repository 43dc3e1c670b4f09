//! Finds conversions that AMD's GPUs do otherwise than NVIDIA's inside Thrust and CUB, whose text no fix can edit.

use crate::project::File;
use crate::toolchain::{Workspace, llvm, with_llvm};
use inkwell::types::AnyTypeEnum;
use inkwell::values::{FunctionValue, InstructionOpcode};
use waveport_ir::{Finding, FindingId, Location, demangled};
use waveport_port::find_word;

const NAMESPACES: [&str; 3] = ["thrust", "hipcub", "rocprim"];

/// Only a narrow unsigned type differs for an everyday value: a negative number gives 0 on NVIDIA's, and wraps on AMD's.
pub fn find(workspace: &Workspace<'_>, bitcode: &[u8]) -> Result<Option<Finding>, String> {
    if NAMESPACES.iter().all(|name| memchr::memmem::find(bitcode, name.as_bytes()).is_none()) {
        return Ok(None);
    }
    let bitcode = bitcode.to_vec();
    let culprit = with_llvm(move |context| {
        let module = llvm::load(context, &bitcode)?;
        let mut names =
            module.get_functions().filter(narrows_float).map(|function| demangled(&llvm::symbol(function)));
        Ok(names.find(|name| NAMESPACES.iter().any(|namespace| name.starts_with(&format!("{namespace}::")))))
    })?;
    let finding = |name: String| {
        let library = name.split("::").next().unwrap_or_default();
        Finding::error(
            FindingId::UndefinedValue,
            first_mention(workspace, library),
            format!(
                "an algorithm of {library} converts floating-point numbers to an unsigned type of 8 or 16 bits, where a negative one gives another value than on NVIDIA's GPUs"
            ),
            "convert them in a functor of your own, as with `thrust::transform`",
        )
    };
    Ok(culprit.map(finding))
}

/// The bitcode does not say which call led there.
fn first_mention(workspace: &Workspace<'_>, library: &str) -> Location {
    let name = if library == "thrust" { "thrust" } else { "cub" };
    let mention = |file: &File| {
        let text = file.original().ok()?;
        Some(Location::in_text(&file.name, &text, find_word(&text, name)?))
    };
    let files = workspace.project.files_of(workspace.unit());
    files.into_iter().find_map(mention).unwrap_or_else(|| Location::whole_file(&workspace.unit().name))
}

fn narrows_float(function: &FunctionValue<'_>) -> bool {
    function.get_basic_block_iter().flat_map(|block| block.get_instructions()).any(|instruction| {
        instruction.get_opcode() == InstructionOpcode::FPToUI
            && matches!(instruction.get_type(), AnyTypeEnum::IntType(result) if result.get_bit_width() < 32)
    })
}
