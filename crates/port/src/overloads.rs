//! Includes the support headers that add overloads to names which HIP has too.
//!
//! A row in the tables would do so for every file that mentions the name, and these names are common.

use super::asm::is_device_only;
use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Lexed, Tokens};
use std::cell::OnceCell;
use std::collections::HashSet;

const ATOMICS: &str = "waveport/atomics.h";
const HOST_MATH: [&str; 10] =
    ["rsqrt", "rcbrt", "sinpi", "cospi", "sincospi", "erfcx", "erfinv", "erfcinv", "normcdf", "normcdfinv"];

enum Need {
    /// The wrong overload would be taken silently, and the arguments' types are not known here.
    Always(&'static str),
    OnHost(&'static str),
    OnDevice(&'static str),
    /// For a type that one of these words would name. If it is named elsewhere, clang reports the call.
    Beside(&'static [&'static str], &'static str),
}

fn need(name: &str) -> Option<Need> {
    Some(match name.trim_end_matches("_system") {
        "min" | "max" => Need::Always("waveport/minmax.h"),
        "ilogb" | "ilogbf" | "jn" | "jnf" | "yn" | "ynf" | "normf" | "rnormf" => {
            Need::Always("waveport/math_library.h")
        }
        "atomicAdd" => Need::Beside(&["float2", "float4"], ATOMICS),
        "atomicCAS" => Need::Beside(&["short", "ushort", "uint16_t"], ATOMICS),
        "atomicAnd" | "atomicOr" | "atomicXor" => Need::Beside(&["long"], ATOMICS),
        "cudaGetErrorString" | "cudaGetErrorName" => Need::OnDevice("waveport/runtime.h"),
        "__ldg" => Need::Beside(&["ushort4"], "waveport/memory.h"),
        _ if HOST_MATH.iter().any(|known| matches!(name.strip_prefix(known), Some("" | "f"))) => {
            Need::OnHost("waveport/math_library.h")
        }
        _ => return None,
    })
}

/// The calls of functions in the global namespace.
fn calls(tokens: Tokens<'_>) -> impl Iterator<Item = (usize, Need)> {
    let is_global = move |index: usize| match tokens.before(index) {
        b"." | b"->" | b"define" => false,
        b"::" => {
            !tokens.touches_next(index.wrapping_sub(2))
                || !matches!(
                    tokens.before(index - 1),
                    [.., b'>' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z']
                )
        }
        _ => true,
    };
    let called = (0..tokens.len()).filter(move |&index| tokens.after(index) == b"(" && is_global(index));
    called.filter_map(move |index| Some((index, need(str::from_utf8(tokens.word(index)).ok()?)?)))
}

pub fn require(name: &str, lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    let code = lexed.code();
    let words = OnceCell::<HashSet<_>>::new();
    let mentions = |wanted: &[&str]| {
        let all = || {
            lexed
                .definitions()
                .chain([code])
                .flat_map(|tokens| (0..tokens.len()).map(move |index| tokens.word(index)))
                .collect()
        };
        wanted.iter().any(|word| words.get_or_init(all).contains(word.as_bytes()))
    };
    // Only nvcc has these overloads, so a file for the host's compiler cannot rely on them.
    let is_for_nvcc =
        || name.ends_with(".cu") || name.ends_with(".cuh") || mentions(&["__global__", "__device__"]);
    for (tokens, is_code) in lexed.definitions().map(|tokens| (tokens, false)).chain([(code, true)]) {
        for (index, need) in calls(tokens) {
            let header = match need {
                Need::Always(header)
                    if !lexed.definitions().any(|definition| definition.word(1) == tokens.word(index)) =>
                {
                    header
                }
                Need::OnHost(header) if !(is_code && is_device_only(code, scopes, index)) => header,
                Need::OnDevice(header) if is_code && is_device_only(code, scopes, index) => header,
                Need::Beside(types, header) if mentions(types) => header,
                _ => continue,
            };
            if is_for_nvcc() {
                port.require(header);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::FilePort;

    fn headers(name: &str, text: &str) -> Vec<&'static str> {
        FilePort::find(name, text.as_bytes(), &Default::default()).headers.into_iter().collect()
    }

    #[test]
    fn only_calls_that_need_an_overload_include_one() {
        assert_eq!(headers("a.cu", "float f() { return ::min(a, b); }"), ["waveport/minmax.h"]);
        assert_eq!(headers("a.cu", "float f() { return rsqrtf(a); }"), ["waveport/math_library.h"]);
        assert_eq!(headers("a.cu", "void f(float2 *p) { atomicAdd(p, v); }"), ["waveport/atomics.h"]);
        let plain = "__device__ void f(int min) { atomicAdd(p, rsqrtf(std::min(a, b.max(c)))); }";
        assert_eq!(headers("a.cu", plain), [""; 0]);
        assert_eq!(headers("a.cu", "#define max(a, b) a\nint x = max(1, 2);"), [""; 0]);
        assert_eq!(headers("a.cpp", "float f() { return min(a, b); }"), [""; 0]);
    }
}
