//! Ports the tests in `#if` and its relatives, so that they pick the code that an NVIDIA GPU would run.

use super::port::Port;
use super::tables;
use super::tokens::{Lexed, Tokens};
use waveport_ir::{FindingId, Severity};

pub fn rename(lexed: &Lexed<'_>, directive: Tokens<'_>, port: &mut Port<'_>) {
    let asks_only_if_defined = match directive.word(0) {
        b"ifdef" | b"ifndef" | b"elifdef" | b"elifndef" => true,
        b"if" | b"elif" | b"undef" => false,
        _ => return,
    };
    for index in 1..directive.len() {
        let is_operand_of_defined = directive.before(index) == b"defined"
            || directive.before(index) == b"(" && directive.before(index - 1) == b"defined";
        match directive.word(index) {
            _ if !asks_only_if_defined && !is_operand_of_defined => rename_known(directive, index, port),
            // HIP has macros that are defined in the same cases, and need no support header.
            name if defines(lexed, name) => rename_known(directive, index, port),
            b"__CUDA_ARCH__" => port.replace(directive.range(index), "__HIP_DEVICE_COMPILE__"),
            b"CUDA_VERSION" | b"CUDART_VERSION" => port.replace(directive.range(index), "HIP_VERSION"),
            _ => rename_known(directive, index, port),
        }
    }
    report_hip_branch(directive, port);
}

/// Renames a token if it is a CUDA name with a counterpart.
pub fn rename_known(tokens: Tokens<'_>, index: usize, port: &mut Port<'_>) {
    if let Some(counterpart) = tables::name(&tokens.spelling(index)) {
        port.rename(tokens.range(index), counterpart);
    }
}

fn defines(lexed: &Lexed<'_>, name: &[u8]) -> bool {
    let mut directives = lexed.directives.iter().map(|directive| lexed.tokens_of(directive));
    tables::name(name).is_some()
        && directives.any(|tokens| tokens.word(0) == b"define" && tokens.word(1) == name)
}

/// A branch written for HIP assumes 64-lane warps, while the code around it now keeps CUDA's 32.
fn report_hip_branch(directive: Tokens<'_>, port: &mut Port<'_>) {
    let find = |names: &[&[u8]]| (1..directive.len()).find(|&index| names.contains(&directive.word(index)));
    let hip: &[&[u8]] =
        &[b"__HIPCC__", b"__HIP__", b"__HIP_PLATFORM_AMD__", b"__HIP_DEVICE_COMPILE__", b"__AMDGCN__"];
    if let (Some(index), None) = (find(hip), find(&[b"__CUDACC__", b"__NVCC__", b"__CUDA_ARCH__"])) {
        let message = "this test is false under nvcc and true in the port".to_owned();
        let advice = "check that the HIP branch does not assume 64 lanes: ported warps have 32";
        port.report(FindingId::ExistingHipBranch, Severity::Warning, directive.range(index), message, advice);
    }
}
