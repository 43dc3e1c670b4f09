//! Hands a unit's tree and bitcode from its first job to its second, which then need not read a text that no repair has
//! changed.

use super::Parsed;
use crate::cache::{Key, Kind, Store, inputs};
use crate::toolchain::Workspace;
use serde_bytes::ByteBuf;
use waveport_ir::Module;

/// Covers all that the tree depends on and that can differ within a run, but for what [`take`] sets again.
fn key(workspace: &Workspace<'_>) -> Key {
    let files: Vec<_> = (workspace.project.files.iter())
        .map(|file| (&file.name, file.output.as_os_str(), &file.exact_port, &file.tuning))
        .collect();
    let unit = workspace.unit();
    Key::of(&(files, unit.path.as_os_str(), &unit.flags, workspace.settings.clang_targets()[0]))
}

fn store<'a>(workspace: &Workspace<'a>) -> &'a Store {
    &workspace.session.scratch
}

/// A failure costs only time.
pub fn keep(workspace: &Workspace<'_>, parsed: &Parsed, bitcode: Option<Vec<u8>>) {
    if let Ok(header_log) = std::fs::read(workspace.header_log()) {
        // A module's own serial form is that of its dump, which leaves these two and its texts out.
        let Module { syntax, tokens, .. } = &parsed.module;
        let entry = (
            parsed,
            syntax,
            tokens,
            ByteBuf::from(header_log),
            inputs::relied_on(),
            bitcode.map(ByteBuf::from),
        );
        let _ = store(workspace).put_compactly(Kind::Summaries, key(workspace), &entry);
    }
}

pub fn take(workspace: &Workspace<'_>) -> Option<(Parsed, Option<Vec<u8>>)> {
    let key = key(workspace);
    let (mut parsed, syntax, tokens, header_log, layers, bitcode): (
        Parsed,
        _,
        _,
        ByteBuf,
        Vec<_>,
        Option<ByteBuf>,
    ) = store(workspace).get(Kind::Summaries, key)?;
    store(workspace).remove(Kind::Summaries, key);
    // This job's result depends on the headers that the first one read.
    std::fs::write(workspace.header_log(), header_log).ok()?;
    layers.into_iter().for_each(inputs::rely_on);
    (parsed.module.syntax, parsed.module.tokens) = (syntax, tokens);
    for (source, &index) in parsed.module.files.iter_mut().zip(&parsed.files) {
        let file = &workspace.project.files[index];
        (source.text, source.editable) = (file.port().ok()?, file.is_tunable);
    }
    parsed.module.tokens.linkage.clone_from(&workspace.unit().unit.linkage);
    Some((parsed, bitcode.map(ByteBuf::into_vec)))
}
