//! The edits that follow the lexer's: first the repairs that keep CUDA's results, and then the tuning.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use waveport_ir::{Edit, EditError, EditSet};
use waveport_port::{Prologue, line_end};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EditLayer {
    pub edits: EditSet,
    /// The support headers that the new text needs.
    pub headers: BTreeSet<String>,
}

/// What the passes do to a unit's files, by their index in the project.
pub type Tuning = BTreeMap<usize, EditLayer>;

impl EditLayer {
    /// `edits` of `text`, which is a file's port so far, with its line ends and the `#include` lines that they need.
    ///
    /// A file that is included inside braces gets no such lines. Its unit has them, as it has those of all its files.
    pub fn new(
        text: &[u8],
        is_fragment: bool,
        edits: Vec<Edit>,
        headers: BTreeSet<String>,
    ) -> Result<Self, EditError> {
        let included = headers.iter().map(String::as_str).filter(|_| !is_fragment).collect();
        let mut edits: Vec<_> = Prologue::extend_port(text, included).into_iter().chain(edits).collect();
        let newline = line_end(text).as_bytes();
        for edit in &mut edits {
            edit.replacement = with_line_ends(&edit.replacement, newline);
        }
        Ok(Self { edits: EditSet::new(edits)?, headers })
    }
}

fn with_line_ends(text: &[u8], newline: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let parts = lines.flat_map(|line| match line.strip_suffix(b"\n") {
        Some(bare) if !bare.ends_with(b"\r") => [bare, newline],
        _ => [line, b""],
    });
    parts.flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edits: Vec<Edit>) -> String {
        let headers = ["waveport/warp.h", "waveport/lanes.h"].map(String::from).into();
        let layer = EditLayer::new(text.as_bytes(), false, edits, headers).unwrap();
        String::from_utf8(layer.edits.apply(text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn headers_follow_those_of_the_port_and_new_lines_end_as_the_others_do() {
        let start = "#include <hip/hip_runtime.h>\r\n#include <waveport/warp.h>\r\n";
        let result = edited(&format!("{start}ab"), vec![Edit::replace(58..59, "x\n")]);
        assert_eq!(result, format!("{start}#include <waveport/lanes.h>\r\nx\r\nb"));
    }

    #[test]
    fn a_header_gets_them_inside_its_guard() {
        let start = "// Not hip/hip_runtime.h\n#pragma once\n#include <waveport/warp.h>\n";
        let result = edited(&format!("{start}int a;\n"), Vec::new());
        assert_eq!(result, format!("{start}#include <waveport/lanes.h>\nint a;\n"));
    }
}
