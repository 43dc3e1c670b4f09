//! The support headers, which are embedded in the binary.

use include_dir::{Dir, include_dir};
use std::collections::BTreeSet;

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/include");

/// `name` is spelled as in an `#include`: `waveport/warp.h`.
pub fn text(name: &str) -> Option<&'static str> {
    HEADERS.get_file(name)?.contents_utf8()
}

/// Each with its text.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let (mut folders, mut files) = (vec![&HEADERS], Vec::new());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files());
    }
    files.into_iter().filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)))
}

/// The same name with a static lifetime, if it is a support header's.
pub fn name(name: &str) -> Option<&'static str> {
    HEADERS.get_file(name)?.path().to_str()
}

/// The given headers, and everything that the support headers among them include in turn.
pub fn closure<'a>(headers: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    let mut pending: Vec<_> = headers.into_iter().collect();
    while let Some(header) = pending.pop() {
        if found.insert(header) {
            let lines = text(header).unwrap_or_default().lines();
            pending.extend(lines.filter_map(|line| line.strip_prefix("#include <")?.split('>').next()));
        }
    }
    found
}
