//! Launches and calls of the runtime in device code. HIP has neither, so a support header queues them for the host.

use super::asm::is_device_only;
use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Lexed, Tokens};
use std::ops::Range;

const HEADER: &str = "waveport/device_launches.h";

/// The functions that the header has for the device.
#[rustfmt::skip]
const RUNTIME: &[&[u8]] = &[
    b"cudaStreamCreateWithFlags", b"cudaStreamDestroy", b"cudaStreamWaitEvent", b"cudaEventCreateWithFlags",
    b"cudaEventRecord", b"cudaEventDestroy", b"cudaMemcpyAsync", b"cudaMemsetAsync", b"cudaMalloc", b"cudaFree",
    b"cudaGetLastError", b"cudaPeekAtLastError",
];

const STREAMS: [&[u8]; 2] = [b"cudaStreamTailLaunch", b"cudaStreamFireAndForget"];

pub fn provide_runtime(lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    let mut calls = lexed.find(|word| word.starts_with(b"cuda") && RUNTIME.contains(&word));
    let has_stream = lexed.find(|word| STREAMS.contains(&word)).next().is_some();
    if has_stream || calls.any(|call| is_device_only(lexed.code(), scopes, call)) {
        port.require(HEADER);
    }
}

/// Rewrites the launch whose `<<<` and `>>>` start at the two ends of `brackets`, if its kernel is given by name.
pub fn queue(code: Tokens<'_>, brackets: Range<usize>, number: usize, port: &mut Port<'_>) -> bool {
    let Some(name) = start_of_name(code, brackets.start).map(|first| code.range(first).start) else {
        return false;
    };
    port.replace(name..name, format!("WP_DEVICE_LAUNCH({number}, ("));
    for (first, text) in [(brackets.start, "))("), (brackets.end, ")")] {
        (first..).zip([text, "", ""]).for_each(|(index, text)| port.replace(code.range(index), text));
    }
    // The arguments' types are deduced, which would make an integer of `NULL`.
    for argument in code.arguments(brackets.end + 3).unwrap_or_default() {
        if argument.len() == 1 && code.word(argument.start) == b"NULL" {
            port.replace(code.range(argument.start), "nullptr");
        }
    }
    port.require(HEADER);
    true
}

/// The first token of a name such as `mesh::refine<float>` that ends before `end`.
fn start_of_name(code: Tokens<'_>, end: usize) -> Option<usize> {
    let last = end.checked_sub(1)?;
    let name = if code.word(last) == b">" { code.opening_angle(last)?.checked_sub(1)? } else { last };
    if !code.is_identifier(name) || matches!(code.word(name), b"else" | b"do" | b"return") {
        return None;
    }
    if code.before(name) != b"::" {
        return (!matches!(code.before(name), b"." | b"->")).then_some(name);
    }
    Some(start_of_name(code, name - 1).unwrap_or(name - 1))
}
