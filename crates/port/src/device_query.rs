//! Device queries need a support header only if the program can see the warp size in their answer.

use super::scopes::{ScopeKind, Scopes};
use super::tokens::Tokens;

/// HIP's own function, if the token is a device query whose answer plainly holds no warp size.
pub fn plain_call(tokens: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> Option<&'static str> {
    match tokens.word(index) {
        b"cudaDeviceGetAttribute" | b"cuDeviceGetAttribute" => {
            let attribute = tokens.arguments(index + 1)?.get(1).filter(|argument| argument.len() == 1)?.start;
            let replacement = super::tables::name(tokens.word(attribute))?.replacement?;
            (replacement != "hipDeviceAttributeWarpSize").then_some("hipDeviceGetAttribute")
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

/// Whether `variable` is local, and its only other uses select a field that is not `warpSize`.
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
        && memchr::memmem::find(tokens.text, b"warpSize").is_none()
        && uses.all(|index| tokens.after(index) == b".")
}
