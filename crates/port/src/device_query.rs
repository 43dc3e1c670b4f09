//! Device queries need a support header only if the program can see a part of the answer that the header changes.

use super::declarators::enclosing_bracket;
use super::scopes::{ScopeKind, Scopes};
use super::tokens::Tokens;

/// The attributes that programs often ask for and that HIP answers as CUDA would, with HIP's names for them.
const PLAIN_ATTRIBUTES: &[(&str, &str)] = &[
    ("MULTIPROCESSOR_COUNT", "hipDeviceAttributeMultiprocessorCount"),
    ("MAX_THREADS_PER_BLOCK", "hipDeviceAttributeMaxThreadsPerBlock"),
    ("MAX_THREADS_PER_MULTIPROCESSOR", "hipDeviceAttributeMaxThreadsPerMultiProcessor"),
    ("CLOCK_RATE", "hipDeviceAttributeClockRate"),
    ("MEMORY_CLOCK_RATE", "hipDeviceAttributeMemoryClockRate"),
    ("GLOBAL_MEMORY_BUS_WIDTH", "hipDeviceAttributeMemoryBusWidth"),
    ("L2_CACHE_SIZE", "hipDeviceAttributeL2CacheSize"),
    ("COOPERATIVE_LAUNCH", "hipDeviceAttributeCooperativeLaunch"),
    ("MANAGED_MEMORY", "hipDeviceAttributeManagedMemory"),
    ("CONCURRENT_MANAGED_ACCESS", "hipDeviceAttributeConcurrentManagedAccess"),
    ("COMPUTE_MODE", "hipDeviceAttributeComputeMode"),
];
/// The fields that `wp_getDeviceProperties` sets, by the starts of their names.
const CHANGED_FIELDS: &[&str] = &[
    "warpSize",
    "major",
    "minor",
    "maxThreadsDim",
    "maxGridSize",
    "sharedMemPer",
    "singleToDouble",
    "maxBlocksPer",
    "unifiedAddressing",
    "maxTexture",
    "maxSurface",
    "textureAlignment",
    "texturePitchAlignment",
    "surfaceAlignment",
];

/// HIP's own name, if the token is a device query whose answer is plainly the same, or the attribute of one.
pub fn plain_call(tokens: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> Option<&'static str> {
    match tokens.word(index) {
        b"cudaDeviceGetAttribute" | b"cuDeviceGetAttribute" => {
            plain_attribute(tokens, index).map(|_| "hipDeviceGetAttribute")
        }
        word if word.starts_with(b"cudaDevAttr") || word.starts_with(b"CU_DEVICE_ATTRIBUTE_") => {
            let (attribute, name) =
                plain_attribute(tokens, enclosing_bracket(tokens, index)?.checked_sub(1)?)?;
            (attribute == index).then_some(name)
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

/// Where a query's attribute stands, and HIP's name for it, if it is a plain one.
fn plain_attribute(tokens: Tokens<'_>, call: usize) -> Option<(usize, &'static str)> {
    if !matches!(tokens.word(call), b"cudaDeviceGetAttribute" | b"cuDeviceGetAttribute") {
        return None;
    }
    let attribute = tokens.arguments(call + 1)?.get(1).filter(|argument| argument.len() == 1)?.start;
    let name =
        super::tables::name(tokens.word(attribute))?.replacement?.strip_prefix("WP_DEVICE_ATTRIBUTE_")?;
    PLAIN_ATTRIBUTES.iter().find(|(plain, _)| *plain == name).map(|&(_, of_hip)| (attribute, of_hip))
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
