//! The programs of `examples/kernels`, embedded.

use include_dir::{Dir, include_dir};
use serde::Serialize;

static EXAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples/kernels");

#[derive(Serialize)]
pub struct Example {
    pub name: &'static str,
    /// The comment that it opens with.
    description: String,
    pub cuda_code: &'static str,
}

/// Sorted by name.
pub fn examples() -> Vec<Example> {
    let examples = EXAMPLES.files().filter_map(|file| {
        let (name, cuda_code) = (file.path().to_str()?.strip_suffix(".cu")?, file.contents_utf8()?);
        let comment: Vec<_> = cuda_code.lines().map_while(|line| line.strip_prefix("// ")).collect();
        Some(Example { name, description: comment.join(" "), cuda_code })
    });
    examples.collect()
}
