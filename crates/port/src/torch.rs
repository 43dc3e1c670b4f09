//! The names that ROCm's PyTorch has for `ATen/cuda` and `c10/cuda`.
//!
//! Other programs have a `CUDAStream` or a `WARP_SHFL` of their own, so these rules are only for units that include PyTorch.

use super::port::FilePort;
use super::tokens::{Lexed, Tokens};
use std::collections::BTreeSet;
use waveport_ir::{Edit, Finding, FindingId, Location};

const SUPPORT: &str = "waveport/torch.h";
const WARP: &str = "waveport/warp.h";

/// What ROCm's PyTorch calls the things in its headers. The headers' own names are the same in both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TorchNames {
    /// Those of its first hipify, which later releases keep as aliases of the commonest names.
    Masquerading,
    /// CUDA's, from its second hipify on.
    Unchanged,
}

/// The names in `at::cuda` and `c10::cuda` that move to `hip` and get `MasqueradingAsCUDA` appended.
#[rustfmt::skip]
const MASQUERADING: &[&str] = &[
    "CUDAGuard", "OptionalCUDAGuard", "CUDAStreamGuard", "OptionalCUDAStreamGuard", "CUDAMultiStreamGuard", "CUDAStream",
    "getStreamFromPool", "getStreamFromExternal", "getDefaultCUDAStream", "getCurrentCUDAStream", "setCurrentCUDAStream",
];
/// Those that move and only have `HIP` for `CUDA`.
#[rustfmt::skip]
const MOVED: &[&str] = &[
    "compat", "current_device", "set_device", "device_synchronize", "CUDACachingAllocator", "CUDAAllocator",
    "CUDAAllocatorConfig", "CUDAStreamCaptureModeGuard",
];
const MACROS: &[&str] =
    &["CHECK", "CHECK_WARN", "ERROR_HANDLED", "IGNORE_ERROR", "CLEAR_ERROR", "KERNEL_LAUNCH_CHECK"];

/// What would answer for a wavefront, with its replacement and the header of that.
const OF_WARPS: &[(&str, &str, &str)] = &[
    ("C10_WARP_SIZE", "WP_WARP_SIZE", WARP),
    ("ACTIVE_MASK", "wp_activemask", WARP),
    ("WARP_SYNC", "wp_syncwarp", WARP),
    ("WARP_BALLOT", "wp_torch_ballot", SUPPORT),
    ("WARP_SHFL", "wp_torch_shfl", SUPPORT),
    ("WARP_SHFL_UP", "wp_torch_shfl_up", SUPPORT),
    ("WARP_SHFL_DOWN", "wp_torch_shfl_down", SUPPORT),
    ("WARP_SHFL_XOR", "wp_torch_shfl_xor", SUPPORT),
];
/// The functions of `at::cuda` that describe the GPU.
const QUERIES: &[&str] = &["warp_size", "getCurrentDeviceProperties", "getDeviceProperties"];

pub fn is_torch_header(spelling: &str) -> bool {
    ["torch/", "ATen/", "c10/", "THC/"].iter().any(|folder| spelling.starts_with(folder))
}

/// The names among those of PyTorch's warp operations that a file defines for itself.
pub fn own_torch_names(text: &[u8]) -> BTreeSet<&'static str> {
    let lexed = Lexed::new(text);
    let code = lexed.code();
    let declares = |name: &str| {
        let is_declared = |index: usize| {
            code.is_identifier(index.wrapping_sub(1)) && !matches!(code.before(index), b"return" | b"else")
        };
        (0..code.len()).any(|index| code.word(index) == name.as_bytes() && is_declared(index))
    };
    let names = OF_WARPS.iter().map(|&(name, ..)| name);
    names.filter(|name| lexed.defines(name.as_bytes()) || declares(name)).collect()
}

/// Adds to the port of a file. `own` has the names that some file of the unit defines.
pub fn port_torch(port: &mut FilePort, name: &str, text: &[u8], names: TorchNames, own: &BTreeSet<&str>) {
    let mut edits = Vec::new();
    for include in port.includes.iter().filter(|include| !include.is_frozen) {
        edits.extend(header(&include.spelling, names).map(|new| Edit::replace(include.range.clone(), new)));
        if include.spelling == "ATen/native/cuda/block_reduce.cuh" {
            port.findings.push(Finding::error(
                FindingId::UnsupportedHeader,
                Location::in_text(name, text, include.range.clone()),
                "ROCm's PyTorch reduces over wavefronts in this header, where CUDA's has warps of 32 lanes",
                "reduce with cub::BlockReduce or cub::WarpReduce",
            ));
        }
    }
    let lexed = Lexed::new(text);
    for tokens in lexed.directive_runs().chain([lexed.code()]) {
        for index in (0..tokens.len()).filter(|&index| tokens.is_identifier(index)) {
            let word = String::from_utf8_lossy(tokens.word(index));
            let of_warps = OF_WARPS.iter().find(|&&(name, ..)| name == word && !own.contains(name));
            if let Some(&(_, replacement, header)) = of_warps.filter(|_| tokens.before(index) != b"::") {
                edits.push(Edit::replace(tokens.range(index), replacement));
                port.headers.insert(header);
            } else if QUERIES.contains(&&*word) && is_in_cuda(tokens, index) {
                let whole = tokens.range(index - 4).start..tokens.range(index).end;
                edits.push(Edit::replace(whole, format!("wp_torch_{word}")));
                port.headers.insert(SUPPORT);
            } else if word == "USE_ROCM" {
                // As with HIP's own macros, the branch that nvcc compiled is the one that runs.
                edits.push(Edit::replace(tokens.range(index), "WP_UNSET_USE_ROCM"));
            } else if names == TorchNames::Masquerading {
                edits.extend(masquerade(tokens, index).map(|new| Edit::replace(tokens.range(index), new)));
            }
        }
    }
    let is_free = |edit: &Edit| {
        let overlaps =
            |other: &Edit| other.range.start < edit.range.end && edit.range.start < other.range.end;
        !port.frozen.touches(&edit.range) && !port.edits.iter().any(overlaps)
    };
    edits.retain(is_free);
    port.edits.append(&mut edits);
}

fn header(spelling: &str, names: TorchNames) -> Option<String> {
    let masked = match spelling.strip_prefix("c10/cuda/CUDA").filter(|_| names == TorchNames::Masquerading) {
        Some("Guard.h") => Some("GuardImpl"),
        Some("Stream.h") => Some("Stream"),
        Some("CachingAllocator.h") => Some("CachingAllocator"),
        _ => None,
    };
    let is_renamed = spelling.starts_with("THC/")
        || spelling.starts_with("c10/cuda/")
        || spelling.starts_with("ATen/") && spelling.contains("/cuda/");
    let renamed = || spelling.replace("cuda", "hip").replace("CUDA", "HIP").replace("THC", "THH");
    masked.map(|name| format!("ATen/hip/impl/HIP{name}MasqueradingAsCUDA.h")).or(is_renamed.then(renamed))
}

/// Whether `at::cuda::` or `c10::cuda::` stands before a name.
fn is_in_cuda(tokens: Tokens<'_>, index: usize) -> bool {
    let before = [4, 3, 2, 1].map(|distance| tokens.word(index.wrapping_sub(distance)));
    matches!(before, [b"at" | b"c10", b"::", b"cuda", b"::"])
}

fn masquerade(tokens: Tokens<'_>, index: usize) -> Option<String> {
    let word_at = |index| str::from_utf8(tokens.word(index)).unwrap_or_default();
    let (word, member) = (word_at(index), if tokens.after(index) == b"::" { word_at(index + 2) } else { "" });
    let (in_hip, qualifier) = (word.replace("CUDA", "HIP"), word_at(index.wrapping_sub(2)));
    match word {
        "cuda" => {
            let is_moved = MASQUERADING.contains(&member) || MOVED.contains(&member);
            let is_of_c10 = qualifier == "c10" && !QUERIES.contains(&member);
            (tokens.before(index) == b"::" && (is_of_c10 || qualifier == "at" && is_moved))
                .then(|| "hip".into())
        }
        "CUDACachingAllocator" if matches!(member, "get" | "recordStream") => {
            Some(in_hip + "MasqueradingAsCUDA")
        }
        "recordStream" if qualifier == "CUDACachingAllocator" => Some(in_hip + "MasqueradingAsCUDA"),
        _ if MASQUERADING.contains(&word) => Some(in_hip + "MasqueradingAsCUDA"),
        _ if word.strip_prefix("C10_CUDA_").is_some_and(|rest| MACROS.contains(&rest)) => Some(in_hip),
        _ => (MOVED.contains(&word) && in_hip != word).then_some(in_hip),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use waveport_ir::EditSet;

    fn ported(text: &str, names: TorchNames) -> String {
        let text = text.as_bytes();
        let mut port = FilePort::find("a.cu", text, &BTreeSet::new());
        port_torch(&mut port, "a.cu", text, names, &own_torch_names(text));
        String::from_utf8(EditSet::new(port.edits).unwrap().apply(text).unwrap()).unwrap()
    }

    #[test]
    fn names_are_those_of_the_release() {
        let text = "#include <c10/cuda/CUDAGuard.h>\n#include <ATen/cuda/CUDAContext.h>\n\
                    c10::cuda::CUDAGuard g(at::cuda::getCurrentCUDAStream(), at::cuda::getCurrentCUDABlasHandle());";
        assert_eq!(
            ported(text, TorchNames::Masquerading),
            "#include <ATen/hip/impl/HIPGuardImplMasqueradingAsCUDA.h>\n#include <ATen/hip/HIPContext.h>\n\
             c10::hip::HIPGuardMasqueradingAsCUDA g(at::hip::getCurrentHIPStreamMasqueradingAsCUDA(), \
             at::cuda::getCurrentCUDABlasHandle());"
        );
        assert_eq!(ported(text, TorchNames::Unchanged), text.replace("cuda/CUDA", "hip/HIP"));
    }

    #[test]
    fn a_warp_keeps_its_32_lanes() {
        let text = "#ifndef USE_ROCM\n#define WARP_SHFL(x) x\n#endif\n\
                    int n = WARP_SHFL(WARP_SHFL_XOR(C10_WARP_SIZE, at::cuda::warp_size()));";
        assert_eq!(
            ported(text, TorchNames::Unchanged),
            "#ifndef WP_UNSET_USE_ROCM\n#define WARP_SHFL(x) x\n#endif\n\
             int n = WARP_SHFL(wp_torch_shfl_xor(WP_WARP_SIZE, wp_torch_warp_size()));"
        );
    }
}
