//! The data behind the port: what each CUDA name and header becomes.

use include_dir::{Dir, File, include_dir};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use waveport_ir::FindingId;

static NAME_TABLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/tables");

/// Whether xtask derives a table from the headers. The others are written by hand and take precedence.
fn is_derived(table: &File<'_>) -> bool {
    table.contents_utf8().and_then(|text| text.lines().next()).is_some_and(|title| title.contains("by xtask"))
}

#[derive(Clone, Copy, Debug)]
pub struct Counterpart {
    /// `None` if HIP has nothing of the kind.
    pub replacement: Option<&'static str>,
    /// The support header that declares the replacement.
    pub header: Option<&'static str>,
    pub advice: Option<&'static str>,
    /// What a name with no replacement is reported as. A row gives it in place of the header.
    pub finding: FindingId,
}

type Table = FxHashMap<&'static [u8], Counterpart>;

fn rows(table: &'static str) -> impl Iterator<Item = [&'static str; 4]> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let mut columns = line.split('\t');
        std::array::from_fn(|_| columns.next().unwrap_or_default())
    })
}

fn entry([name, replacement, header, advice]: [&'static str; 4]) -> (&'static [u8], Counterpart) {
    let given = |column: &'static str| (!matches!(column, "" | "-")).then_some(column);
    let replacement = given(replacement);
    let finding =
        replacement.is_none().then(|| header.parse().ok()).flatten().unwrap_or(FindingId::UnsupportedApi);
    (
        name.as_bytes(),
        Counterpart { replacement, header: replacement.and(given(header)), advice: given(advice), finding },
    )
}

static NAMES: LazyLock<Table> = LazyLock::new(|| {
    let mut tables: Vec<_> = NAME_TABLES.files().collect();
    tables.sort_by_cached_key(|table| !is_derived(table));
    // A list has a known length, so the table is not rebuilt as it grows.
    let entries: Vec<_> =
        tables.into_iter().filter_map(File::contents_utf8).flat_map(rows).map(entry).collect();
    entries.into_iter().collect()
});

static HEADERS: LazyLock<Table> = LazyLock::new(|| {
    let rows = rows(include_str!("includes.tsv"));
    rows.map(|[name, replacement, advice, _]| entry([name, replacement, "", advice])).collect()
});

pub fn name(word: &[u8]) -> Option<&'static Counterpart> {
    NAMES.get(word)
}

/// Every CUDA name with its counterpart, in no order.
pub fn names() -> impl Iterator<Item = (&'static str, &'static Counterpart)> {
    listed(&NAMES)
}

/// The same for CUDA's headers, and the folders of them.
pub fn headers() -> impl Iterator<Item = (&'static str, &'static Counterpart)> {
    listed(&HEADERS)
}

fn listed(table: &'static Table) -> impl Iterator<Item = (&'static str, &'static Counterpart)> {
    table.iter().filter_map(|(name, row)| Some((str::from_utf8(name).ok()?, row)))
}

/// Whether some CUDA name starts with `prefix` and goes on.
pub fn is_name_prefix(prefix: &[u8]) -> bool {
    NAMES.keys().any(|name| name.len() > prefix.len() && name.starts_with(prefix))
}

/// A row whose name ends with `/` covers every header in that folder that has no row of its own.
pub fn header(spelling: &str) -> Option<&'static Counterpart> {
    let folder = || spelling.split_inclusive('/').next().and_then(|folder| HEADERS.get(folder.as_bytes()));
    HEADERS.get(spelling.as_bytes()).or_else(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn no_name_has_two_hand_written_rows() {
        let tables = NAME_TABLES.files().filter(|table| !is_derived(table));
        let mut seen = HashSet::new();
        for [name, ..] in tables.flat_map(|table| rows(table.contents_utf8().unwrap())) {
            assert!(seen.insert(name), "{name}");
        }
    }

    #[test]
    fn no_replacement_would_be_renamed_again() {
        for replacement in NAMES.values().filter_map(|row| row.replacement) {
            let again = name(replacement.as_bytes()).map_or(Some(replacement), |row| row.replacement);
            assert_eq!(again, Some(replacement));
        }
    }

    #[test]
    fn every_support_header_in_the_tables_exists() {
        let named = NAMES
            .values()
            .filter_map(|row| row.header)
            .chain(HEADERS.values().filter_map(|row| row.replacement));
        for header in named.filter(|header| header.starts_with("waveport/")) {
            assert!(crate::tests::support_header(header).is_some(), "{header}");
        }
    }
}
