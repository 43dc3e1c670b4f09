//! Finds the files that the passes must know of, though this build does not read them.

use super::UserFiles;
use crate::project::File;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use waveport_ir::tokens::UnitTokens;
use waveport_port::tokens::{Lexed, Tokens};

/// Adds the files that only a skipped `#include` names. One is taken for each file that has the header's last name.
pub fn read(files: &mut UserFiles<'_>, unit: &File) -> UnitTokens {
    let last_name = |include: Tokens<'_>| {
        let mut parts = include.word(1).split(|byte| b"\"<>/\\".contains(byte));
        Some(OsStr::from_bytes(parts.rfind(|part| !part.is_empty())?).to_owned())
    };
    for next in 0.. {
        let Some((_, locator)) = files.used.get(next) else { break };
        let lexed = Lexed::new(locator.port());
        let includes = lexed.directive_runs().filter(|directive| directive.word(0) == b"include");
        let names: Vec<_> = includes.filter_map(last_name).collect();
        for file in &files.project.files {
            if file.is_included && names.iter().any(|name| file.output.file_name() == Some(name)) {
                files.add(file);
            }
        }
    }
    UnitTokens { defines: unit.flags.defines.clone(), linkage: unit.unit.linkage.clone() }
}
