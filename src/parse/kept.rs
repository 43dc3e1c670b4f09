//! Hands a unit's tree and bitcode from its first job to its second, which then need not read a text that no repair has
//! changed.

use super::Parsed;
use crate::toolchain::{Handed, Workspace};
use serde_bytes::ByteBuf;

fn reading(workspace: &Workspace<'_>) -> Handed {
    Handed::Reading(workspace.settings.clang_targets()[0])
}

pub fn keep(workspace: &Workspace<'_>, parsed: &Parsed, bitcode: Option<Vec<u8>>) {
    // A module's own serial form is that of its dump, which leaves its syntax, its tokens and its texts out.
    let kept = (parsed, &parsed.module.syntax, &parsed.module.tokens, bitcode.map(ByteBuf::from));
    workspace.hand_on(reading(workspace), kept);
}

pub fn take(workspace: &Workspace<'_>) -> Option<(Parsed, Option<Vec<u8>>)> {
    let (mut parsed, syntax, tokens, bitcode): (Parsed, _, _, Option<ByteBuf>) =
        workspace.take_over(reading(workspace))?;
    (parsed.module.syntax, parsed.module.tokens) = (syntax, tokens);
    for (source, &index) in parsed.module.files.iter_mut().zip(&parsed.files) {
        let file = &workspace.project.files[index];
        (source.text, source.editable) = (file.port().ok()?, file.is_tunable);
    }
    parsed.module.tokens.linkage.clone_from(&workspace.unit().unit.linkage);
    Some((parsed, bitcode.map(ByteBuf::into_vec)))
}
