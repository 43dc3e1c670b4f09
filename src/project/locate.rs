//! Maps places in a port back to the user's own file.

use super::File;
use std::ops::Range;
use waveport_ir::Location;

/// Holds one file's text for as long as places in it are looked up.
pub struct Locator<'a> {
    file: &'a File,
    original: Vec<u8>,
    port: Vec<u8>,
}

impl<'a> Locator<'a> {
    /// The port is the exact one until the passes have run, and the final one after that.
    pub fn new(file: &'a File) -> Self {
        Self { file, original: file.original().unwrap_or_default(), port: file.port().unwrap_or_default() }
    }

    pub fn port(&self) -> &[u8] {
        &self.port
    }

    fn original_range(&self, range: Range<usize>) -> Range<usize> {
        let original =
            |offset| self.file.exact_port.original_offset(self.file.tuning.edits.original_offset(offset));
        original(range.start)..original(range.end)
    }

    /// What the user wrote where the port has these bytes.
    pub fn original(&self, range: Range<usize>) -> &[u8] {
        self.original.get(self.original_range(range)).unwrap_or_default()
    }

    /// The place of some bytes of the port.
    pub fn range(&self, range: Range<usize>) -> Location {
        Location::in_text(&self.file.name, &self.original, self.original_range(range))
    }

    /// The place of the word at a line and a byte column of the port, both counted from 1 as clang does.
    pub fn position(&self, line: usize, column: usize) -> Location {
        let line_start =
            Location::line_starts(&self.port).nth(line.saturating_sub(1)).unwrap_or(self.port.len());
        let start = (line_start + column.saturating_sub(1)).min(self.port.len());
        let word =
            self.port[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
        self.range(start..start + word.count().max(1))
    }
}
