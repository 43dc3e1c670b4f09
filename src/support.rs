//! The support headers, which are embedded in the binary.

use include_dir::{Dir, include_dir};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

static HEADERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/include");

/// A header's text, and once they are asked for, the headers that it includes.
type Header = (&'static str, OnceLock<Vec<&'static str>>);

static BY_NAME: LazyLock<FxHashMap<&str, Header>> =
    LazyLock::new(|| all().map(|(name, text)| (name, (text, OnceLock::new()))).collect());

/// Compiled as C++, it defines what a C file calls of cuRAND. Those symbols end in `_for_c`.
pub const RANDOM_FOR_C: &str = "waveport/random_for_c.h";

/// `name` is spelled as in an `#include`: `waveport/warp.h`.
pub fn text(name: &str) -> Option<&'static str> {
    Some(BY_NAME.get(name)?.0)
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
    Some(BY_NAME.get_key_value(name)?.0)
}

/// The given headers, and everything that the support headers among them include in turn.
pub fn closure<'a>(headers: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut found = FxHashSet::default();
    let mut pending: Vec<_> = headers.into_iter().collect();
    while let Some(header) = pending.pop() {
        if found.insert(header) {
            pending.extend(
                BY_NAME
                    .get(header)
                    .into_iter()
                    .flat_map(|(text, includes)| includes.get_or_init(|| named_in(text))),
            );
        }
    }
    found.into_iter().collect()
}

/// The same with the support headers whose includes are indented, since only some compilers or releases read them.
pub fn closure_for_any_build<'a>(headers: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let usual = closure(headers);
    let lines = usual.iter().filter_map(|name| text(name)).flat_map(str::lines);
    let indented = lines.filter_map(|line| line.strip_prefix("#  include <")?.split('>').next());
    closure(usual.iter().copied().chain(indented.filter_map(name).map(|name| name as &str)))
}

fn named_in(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("#include <")?.split('>').next()).collect()
}
