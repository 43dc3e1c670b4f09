//! Hands a unit's tree and bitcode from its first job to its second, which then need not read a text that no repair has
//! changed.

use super::Parsed;
use crate::cache::{Key, Kind, Store, inputs};
use crate::toolchain::Workspace;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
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

#[derive(Serialize, Deserialize)]
struct Kept<Parsed, Syntax, Tokens> {
    parsed: Parsed,
    /// A module's own serial form is that of its dump, which leaves these two and its texts out.
    syntax: Syntax,
    tokens: Tokens,
    bitcode: Option<ByteBuf>,
    /// The second job's result depends on all that the first one read.
    header_log: ByteBuf,
    layers: BTreeSet<Key>,
}

/// A failure costs only time.
pub fn keep(workspace: &Workspace<'_>, parsed: &Parsed, bitcode: Option<Vec<u8>>) {
    if let Ok(header_log) = std::fs::read(workspace.header_log())
        && inputs::is_tracked()
    {
        let (Module { syntax, tokens, .. }, bitcode) = (&parsed.module, bitcode.map(ByteBuf::from));
        let kept = Kept {
            parsed,
            syntax,
            tokens,
            bitcode,
            header_log: header_log.into(),
            layers: inputs::relied_on(),
        };
        let _ = store(workspace).put_compactly(Kind::Summaries, key(workspace), &kept);
    }
}

pub fn take(workspace: &Workspace<'_>) -> Option<(Parsed, Option<Vec<u8>>)> {
    let key = key(workspace);
    let Kept::<Parsed, _, _> { mut parsed, syntax, tokens, bitcode, header_log, layers } =
        store(workspace).get(Kind::Summaries, key)?;
    store(workspace).remove(Kind::Summaries, key);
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
