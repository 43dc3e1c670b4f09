//! Lists in braces for the structs whose fields HIP has in another order.

use super::port::Port;
use super::tokens::Tokens;
use waveport_ir::{FindingId, Severity};

/// Programs seldom give these a list, so they have no struct of CUDA's order in a support header.
pub const REORDERED: [&str; 9] = [
    "cudaAccessPolicyWindow",
    "cudaFuncAttributes",
    "cudaGraphEdgeData",
    "cudaGraphInstantiateParams",
    "CUaccessPolicyWindow",
    "CUgraphEdgeData",
    "CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC",
    "CUDA_GRAPH_INSTANTIATE_PARAMS",
    "CUDA_MEMCPY_NODE_PARAMS",
];

pub fn refuse_lists(tokens: Tokens<'_>, port: &mut Port<'_>) {
    for index in 0..tokens.len() {
        let is_named = |name: &&str| {
            matches!(tokens.word(index).strip_prefix(name.as_bytes()), Some(b"" | b"_st" | b"_v1" | b"_v2"))
        };
        let Some(name) = REORDERED.into_iter().find(is_named) else { continue };
        if list_after(tokens, index).is_some_and(|open| depends_on_order(tokens, open)) {
            let message = format!("HIP's form of `{name}` has its fields in another order than this list");
            let advice = "start from `{}`, and set each field by its name";
            port.report(FindingId::UnsupportedApi, Severity::Error, tokens.range(index), message, advice);
        }
    }
}

/// The `{` of `T x = {`, `T x[2] = {`, `T x{`, `T{`, `(T){` or `vector<T> x = {`.
fn list_after(tokens: Tokens<'_>, name: usize) -> Option<usize> {
    let mut at = name + 1;
    if tokens.word(at) == b">"
        || tokens.word(at) == b")"
            && tokens.before(name) == b"("
            && !tokens.is_identifier(name.wrapping_sub(2))
    {
        at += 1;
    }
    at += usize::from(tokens.is_identifier(at));
    while tokens.word(at) == b"[" {
        at = tokens.closing(at)? + 1;
    }
    at += usize::from(tokens.word(at) == b"=");
    (tokens.word(at) == b"{").then_some(at)
}

fn depends_on_order(tokens: Tokens<'_>, open: usize) -> bool {
    let mut inside = (open..tokens.closing(open).unwrap_or(open)).map(|at| tokens.word(at));
    // A `.` before any value names a field.
    inside
        .find(|word| !matches!(*word, b"{" | b"}" | b"," | b"0" | b"NULL" | b"nullptr"))
        .is_some_and(|word| word != b".")
}
