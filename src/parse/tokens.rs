//! Lexes the files of a unit for the passes, which must know what stands in the branches that clang skips.

use super::UserFiles;
use crate::project::File;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use waveport_ir::tokens::{FileTokens, UnitTokens};
use waveport_port::tokens::{Lexed, Tokens};

/// Adds the files that only a skipped `#include` names. One is taken for each file that has the header's last name.
pub fn read(files: &mut UserFiles<'_>, unit: &File, command: &[OsString]) -> UnitTokens {
    let ranges = |tokens: Tokens<'_>| (0..tokens.len()).map(|index| tokens.range(index)).collect();
    let mut all = Vec::new();
    while let Some((_, locator)) = files.used.get(all.len()) {
        let lexed = Lexed::new(locator.port());
        let guard = usize::from(lexed.has_guard);
        let directives = lexed.directives[2 * guard..lexed.directives.len() - guard].iter();
        let directives: Vec<_> = directives.map(|it| lexed.tokens_of(it)).collect();
        let last_name = |include: &Tokens<'_>| {
            let mut parts = include.word(1).split(|byte| b"\"<>/\\".contains(byte));
            Some(OsStr::from_bytes(parts.rfind(|it| !it.is_empty())?).to_owned())
        };
        let names: Vec<_> =
            directives.iter().filter(|it| it.word(0) == b"include").filter_map(last_name).collect();
        all.push(FileTokens {
            code: ranges(lexed.code()),
            directives: directives.into_iter().map(ranges).collect(),
        });
        for file in &files.project.files {
            if file.is_included && names.iter().any(|name| file.output.file_name() == Some(name)) {
                files.add(file);
            }
        }
    }
    let defined =
        |flag: &OsString| Some(flag.to_str()?.strip_prefix("-D")?.split(['=', '(']).next()?.to_owned());
    UnitTokens {
        files: all,
        outside_macros: command.iter().filter_map(defined).collect(),
        kernels_elsewhere: unit.unit.kernels_elsewhere.clone(),
    }
}
