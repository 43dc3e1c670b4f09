//! How the output folder differs from what a run would write.

use crate::files;
use similar::TextDiff;
use std::path::PathBuf;
use std::time::Duration;

/// After this, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// A file that a run without [`Options::compare`](crate::Options::compare) would create, change or remove.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The output folder, joined with the file's path in it.
    pub path: PathBuf,
    /// A unified diff from the file as it is to what it would be. For a binary file, one line.
    pub diff: String,
}

impl Difference {
    pub(super) fn between(path: PathBuf, old: Option<&[u8]>, new: Option<&[u8]>) -> Self {
        let [from, to] =
            [old, new].map(|side| side.map_or("/dev/null".to_owned(), |_| files::display(&path)));
        let sides = [old, new].map(Option::unwrap_or_default);
        if sides.iter().any(|side| side.contains(&0)) {
            return Self { path, diff: format!("Binary files {from} and {to} differ\n") };
        }
        let [old, new] = sides.map(escaped);
        let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
        Self { path, diff: format!("--- {from}\n+++ {to}\n{}", lines.unified_diff()) }
    }
}

/// Bytes that are not UTF-8 become `\xNN`, so that two of them still differ.
fn escaped(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}
