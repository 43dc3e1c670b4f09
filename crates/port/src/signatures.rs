//! Calls whose replacement depends on their arguments.
//!
//! The tables send each of these names to a support header, which is always right. Where the arguments show that
//! HIP has the same overload, the port calls HIP directly and needs no header.

use super::device_query;
use super::scopes::Scopes;
use super::tokens::Tokens;

pub fn plain_call(tokens: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> Option<&'static str> {
    let count = || tokens.arguments(index + 1).map(|arguments| arguments.len());
    let mentions = |word: &[u8]| memchr::memmem::find(tokens.text, word).is_some();
    let is_cast_to_void = || {
        let first = tokens.arguments(index + 1).map(|mut arguments| arguments.swap_remove(0));
        first.is_some_and(|first| first.take(5).any(|at| tokens.word(at) == b"void"))
    };
    let sole_word = |position: usize| {
        let argument = tokens.arguments(index + 1)?.into_iter().nth(position)?;
        (argument.len() == 1).then(|| tokens.word(argument.start))
    };
    // A copy's kind is its fifth argument. It may hide in `__VA_ARGS__`.
    let has_direction = || match count() {
        Some(count @ 3..=4) => sole_word(count - 1) != Some(b"__VA_ARGS__"),
        _ => matches!(
            sole_word(4),
            Some(b"cudaMemcpyHostToDevice" | b"cudaMemcpyDeviceToHost" | b"cudaMemcpyDeviceToDevice")
        ),
    };
    Some(match tokens.word(index) {
        b"cudaEventCreate" if count() == Some(1) => "hipEventCreate",
        b"cudaEventCreate" if count() == Some(2) => "hipEventCreateWithFlags",
        b"cudaGraphInstantiate" if count() == Some(5) => "hipGraphInstantiate",
        b"cudaGraphInstantiate" | b"cudaGraphInstantiateWithFlags" if count() == Some(3) => {
            "hipGraphInstantiateWithFlags"
        }
        b"cudaMemAdvise" if !mentions(b"cudaMemLocation") && !mentions(b"location") => "hipMemAdvise",
        b"cudaMemPrefetchAsync" if count() == Some(3) => "hipMemPrefetchAsync",
        b"cudaHostGetDevicePointer" if is_cast_to_void() => "hipHostGetDevicePointer",
        b"cudaFuncSetCacheConfig" if is_cast_to_void() => "hipFuncSetCacheConfig",
        b"cudaMemcpyToSymbol" if has_direction() => "hipMemcpyToSymbol",
        b"cudaMemcpyFromSymbol" if has_direction() => "hipMemcpyFromSymbol",
        b"cudaMemcpyToSymbolAsync" if count() >= Some(5) && has_direction() => "hipMemcpyToSymbolAsync",
        b"cudaMemcpyFromSymbolAsync" if count() >= Some(5) && has_direction() => "hipMemcpyFromSymbolAsync",
        b"cudaDeviceSetLimit" if sole_word(0) == Some(b"cudaLimitMallocHeapSize") => "hipDeviceSetLimit",
        b"cudaDeviceGetLimit"
            if matches!(sole_word(1), Some(b"cudaLimitStackSize" | b"cudaLimitMallocHeapSize")) =>
        {
            "hipDeviceGetLimit"
        }
        // Only the second argument means something else on AMD.
        b"__launch_bounds__"
            if count().is_none_or(|count| count == 1) && !is_macro_call(tokens, index + 2) =>
        {
            "__launch_bounds__"
        }
        _ => return device_query::plain_call(tokens, scopes, index),
    })
}

/// Whether the token may expand to several arguments: `__VA_ARGS__`, or a macro of this file with a comma.
fn is_macro_call(tokens: Tokens<'_>, index: usize) -> bool {
    let name = tokens.word(index);
    let defines_list = |line: &[u8]| {
        let mut words =
            line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty());
        line.contains(&b',') && words.next() == Some(b"define") && words.next() == Some(name)
    };
    name == b"__VA_ARGS__"
        || tokens.is_identifier(index) && tokens.text.split(super::ends_line).any(defines_list)
}
