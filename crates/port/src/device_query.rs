//! Device queries need a support header only if the program can see a part of the answer that the header changes.

use super::scopes::{ScopeKind, Scopes};
use super::tokens::Tokens;

/// The attributes that programs often ask for, and that HIP answers as CUDA would.
#[rustfmt::skip]
const PLAIN_ATTRIBUTES: &[&str] = &[
    "MultiprocessorCount", "MaxThreadsPerBlock", "MaxThreadsPerMultiProcessor", "ClockRate", "MemoryClockRate",
    "MemoryBusWidth", "L2CacheSize", "CooperativeLaunch", "ManagedMemory", "ConcurrentManagedAccess", "ComputeMode",
];
/// The fields that `wp_getDeviceProperties` sets, by the starts of their names.
const CHANGED_FIELDS: &[&str] = &[
    "warpSize",
    "major",
    "minor",
    "maxThreadsDim",
    "maxGridSize",
    "sharedMemPerBlock",
    "maxTexture",
    "maxSurface",
    "textureAlignment",
    "texturePitchAlignment",
    "surfaceAlignment",
];

/// HIP's own function, if the token is a device query whose answer is plainly the same.
pub fn plain_call(tokens: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> Option<&'static str> {
    match tokens.word(index) {
        b"cudaDeviceGetAttribute" | b"cuDeviceGetAttribute" => {
            let attribute = tokens.arguments(index + 1)?.get(1).filter(|argument| argument.len() == 1)?.start;
            let replacement = super::tables::name(tokens.word(attribute))?.replacement?;
            PLAIN_ATTRIBUTES
                .contains(&replacement.strip_prefix("hipDeviceAttribute")?)
                .then_some("hipDeviceGetAttribute")
        }
        b"cudaGetDeviceProperties" => {
            let target = tokens.arguments(index + 1)?.swap_remove(0);
            let is_variable = target.len() == 2 && tokens.word(target.start) == b"&";
            (is_variable && reads_other_fields_only(tokens, scopes, target.start + 1))
                .then_some("hipGetDeviceProperties")
        }
        _ => None,
    }
}

/// Whether `variable` is local, and its only other uses select a field that does not change.
fn reads_other_fields_only(tokens: Tokens<'_>, scopes: &Scopes<'_>, variable: usize) -> bool {
    let name = tokens.word(variable);
    let Some(declaration) =
        (0..variable).rfind(|&index| tokens.word(index) == name && tokens.after(index) != b".")
    else {
        return false;
    };
    let scope = scopes.at(declaration);
    // A macro could read the variable unseen, and a macro's own variable outlives its body.
    let is_in_macro = scopes.list[0].kind == ScopeKind::Block;
    let is_local =
        tokens.before(declaration) == b"cudaDeviceProp" && scope.kind == ScopeKind::Block && !is_in_macro;
    let mut uses =
        (declaration + 1..scope.close).filter(|&index| index != variable && tokens.word(index) == name);
    is_local
        && scope.close > variable
        && CHANGED_FIELDS.iter().all(|field| memchr::memmem::find(tokens.text, field.as_bytes()).is_none())
        && uses.all(|index| tokens.after(index) == b".")
}
