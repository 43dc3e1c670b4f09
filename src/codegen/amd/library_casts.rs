//! Finds conversions that AMD's GPUs do otherwise than NVIDIA's inside Thrust and CUB, whose text no fix can edit.

use crate::project::File;
use crate::toolchain::{Workspace, llvm, with_llvm};
use inkwell::types::AnyTypeEnum;
use inkwell::values::{FunctionValue, InstructionOpcode};
use std::ops::Range;
use waveport_ir::{Finding, FindingId, Location, demangled};
use waveport_port::{Lexer, Token};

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
            likely_call(workspace, library, &name),
            format!(
                "an algorithm of {library} converts floating-point numbers to an unsigned type of 8 or 16 bits, where a negative one gives another value than on NVIDIA's GPUs"
            ),
            "let the algorithm write floats and convert those with `thrust::transform`, or cast them in your functor",
        )
    };
    Ok(culprit.map(finding))
}

/// Device code does not say which of the host's calls led there. The culprit's name mostly holds the algorithm's.
fn likely_call(workspace: &Workspace<'_>, library: &str, culprit: &str) -> Location {
    let mut mentions = Vec::new();
    for file in workspace.project.files_of(workspace.unit()) {
        mentions.extend(library_names(file));
    }
    let function = culprit.split('<').next().unwrap_or(culprit);
    let is_in_name =
        |name: &str| function.contains(name.trim_start_matches("Device").to_lowercase().as_str());
    let likeliest =
        mentions.into_iter().min_by_key(|it| (!is_in_name(&it.name), it.is_thrust != (library == "thrust")));
    likeliest.map_or_else(|| Location::whole_file(&workspace.unit().name), |it| it.location)
}

/// A name after `thrust::` or `cub::`.
struct Mention {
    name: String,
    is_thrust: bool,
    location: Location,
}

fn library_names(file: &File) -> Vec<Mention> {
    let Ok(text) = file.original() else { return Vec::new() };
    let tokens: Vec<_> = Lexer::new(&text).map(Token::range).collect();
    let word = |range: &Range<usize>| &text[range.clone()];
    let is_mention =
        |it: &&[Range<usize>]| matches!(word(&it[0]), b"thrust" | b"cub") && word(&it[1]) == b"::";
    let mention = |it: &[Range<usize>]| Mention {
        name: String::from_utf8_lossy(word(&it[2])).into_owned(),
        is_thrust: word(&it[0]) == b"thrust",
        location: Location::in_text(&file.name, &text, it[0].start..it[2].end),
    };
    tokens.windows(3).filter(is_mention).map(mention).collect()
}

fn narrows_float(function: &FunctionValue<'_>) -> bool {
    function.get_basic_block_iter().flat_map(|block| block.get_instructions()).any(|instruction| {
        instruction.get_opcode() == InstructionOpcode::FPToUI
            && matches!(instruction.get_type(), AnyTypeEnum::IntType(result) if result.get_bit_width() < 32)
    })
}
