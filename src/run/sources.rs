//! Finds the user's own lines for places in a built program.

use super::{Program, build};
use crate::project::Locator;
use crate::toolchain::{self, joined};
use crate::{Location, files};
use serde::Deserialize;
use std::process::Command;
use waveport_sim::SourceLine;

/// What llvm-symbolizer prints for one address: the line, then the calls through which it was inlined.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Symbolised {
    symbol: Vec<Frame>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Frame {
    file_name: String,
    line: u32,
    column: u32,
}

impl Program {
    /// The lines of `trace` that are in the user's files, innermost first.
    pub(super) fn locate(&self, trace: &[SourceLine]) -> Vec<Location> {
        let locate = |place: &SourceLine| {
            let file = self.project.file_at(&files::normalise(&place.file)).filter(|_| place.line != 0)?;
            Some(Locator::new(file).position(place.line as usize, place.column as usize))
        };
        let mut found: Vec<_> = trace.iter().filter_map(locate).collect();
        found.dedup();
        found
    }

    /// The innermost host call of `stack` that is in the user's files. `None` without llvm-symbolizer.
    pub(super) fn locate_call(&self, stack: &[u64]) -> Option<Location> {
        // With no address, the symbolizer would read them from its input.
        stack.first()?;
        let symboliser = self.toolchain.clang.canonicalize().ok()?.with_file_name("llvm-symbolizer");
        let mut command = Command::new(symboliser);
        command
            .arg(joined("--obj=", &self.path(build::PROGRAM)))
            .args(["--output-style=JSON", "--no-debuginfod"]);
        let printed = toolchain::run(command.args(stack.iter().map(|offset| format!("{offset:#x}")))).ok()?;
        let frames = serde_json::from_slice::<Vec<Symbolised>>(&printed.bytes)
            .ok()?
            .into_iter()
            .flat_map(|address| address.symbol);
        let trace: Vec<_> = frames
            .map(|frame| SourceLine { file: frame.file_name.into(), line: frame.line, column: frame.column })
            .collect();
        self.locate(&trace).into_iter().next()
    }
}

/// The pointer that an allocating call sets: `d_out` in `cudaMalloc((void **)&d_out, n)`.
pub fn allocated_name(call: &Location) -> Option<String> {
    let text: String = call.source_line.chars().skip(call.column.saturating_sub(1)).collect();
    let call = ["Malloc", "Alloc"].into_iter().find_map(|word| text.split_once(word))?.1;
    let (first_argument, _) = call.split_once('(')?.1.split_once(',')?;
    let mut name = first_argument.split_once('&')?.1.trim();
    while name.matches(')').count() > name.matches('(').count() {
        name = name.strip_suffix(')')?.trim_end();
    }
    Some(name.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(name).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_buffer_is_read_from_its_allocation() {
        let name = |line: &str| allocated_name(&Location::in_text("a.cu", line.as_bytes(), 0..1));
        assert_eq!(name("CHECK(cudaMalloc((void **)&d_out, n));").unwrap(), "d_out");
        assert_eq!(
            name("cudaMallocManaged(reinterpret_cast<void **>(&(mesh->x[i])), n);").unwrap(),
            "mesh->x[i]"
        );
        assert_eq!(name("cudaMalloc(slot, n & 3);"), None);
    }
}
