//! Counts, evicts and clears. Only files with the names that the cache gives are ever touched.

use super::{Key, Kind, Store};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Seek, Write};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use strum::VariantArray;

const LEDGER: &str = "ledger.json";

/// Folders of earlier formats. Their entries are never read, and so are the first to be evicted.
const OLD_FORMATS: [&str; 1] = ["pch-v1"];

/// A partial file of this age was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub hits: u64,
    pub misses: u64,
}

impl Counts {
    pub fn one(is_hit: bool) -> Self {
        Self { hits: is_hit.into(), misses: (!is_hit).into() }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.hits = self.hits.saturating_add(other.hits);
        self.misses = self.misses.saturating_add(other.misses);
    }
}

/// How often the cache had what was asked of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub results: Counts,
    pub kernels: Counts,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.results += other.results;
        self.kernels += other.kernels;
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    usage: Usage,
    /// As last measured. It spares a run that stored nothing from measuring again.
    bytes: u64,
    #[serde(default)]
    measured: Option<SystemTime>,
}

impl Ledger {
    /// A build runs a command for each file, and each would otherwise list the whole cache.
    fn is_far_below(&self, limit: u64) -> bool {
        const MORE_THAN_A_MINUTE_FILLS: u64 = 2 << 30;
        let age = self.measured.and_then(|measured| measured.elapsed().ok());
        age.is_some_and(|age| age < Duration::from_secs(60))
            && limit.saturating_sub(self.bytes) > MORE_THAN_A_MINUTE_FILLS
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Size {
    pub entries: usize,
    pub bytes: u64,
}

/// The files that share a key.
struct Entry {
    files: Vec<PathBuf>,
    bytes: u64,
    last_used: SystemTime,
}

impl Entry {
    fn remove(&self) -> io::Result<()> {
        self.files.iter().try_for_each(|file| ignoring_absence(fs::remove_file(file)))
    }
}

impl Store {
    pub fn size(&self, kind: Kind) -> Size {
        size(&entries(&self.folder_of(kind)))
    }

    /// Of all entries, those of earlier formats included.
    pub fn total_size(&self) -> Size {
        size(&self.entries())
    }

    pub fn usage(&self) -> Usage {
        let ledger = fs::read(self.root().join(LEDGER)).unwrap_or_default();
        serde_json::from_slice::<Ledger>(&ledger).unwrap_or_default().usage
    }

    /// Ends a run: adds its counts, and evicts the entries that were used longest ago until `limit` bytes remain.
    pub fn settle(&self, usage: Usage, limit: u64) -> io::Result<()> {
        let mut file = fs::File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.root().join(LEDGER))?;
        file.lock()?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let old = serde_json::from_slice::<Ledger>(&text).ok();
        let has_room = old
            .as_ref()
            .is_some_and(|old| usage.results.misses == 0 && old.bytes <= limit || old.is_far_below(limit));
        let mut ledger = old.unwrap_or_default();
        ledger.usage += usage;
        if !has_room {
            (ledger.bytes, ledger.measured) = (self.evict(limit), Some(SystemTime::now()));
        }
        let text = serde_json::to_vec(&ledger)?;
        file.rewind()?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)
    }

    /// Returns how many bytes remain.
    fn evict(&self, limit: u64) -> u64 {
        let mut entries = self.entries();
        let is_abandoned = |file: &&PathBuf| {
            let age = || file.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
            file.extension().is_some_and(|it| it == "partial") && age() > Some(ABANDONED)
        };
        entries.iter().flat_map(|it| &it.files).filter(is_abandoned).for_each(|it| drop(fs::remove_file(it)));
        entries.sort_by_key(|entry| entry.last_used);
        let mut bytes = size(&entries).bytes;
        for entry in entries {
            if bytes > limit && entry.remove().is_ok() {
                bytes -= entry.bytes;
            }
        }
        bytes
    }

    /// Returns what was removed.
    pub fn clear(&self) -> io::Result<Size> {
        let entries = self.entries();
        entries.iter().try_for_each(Entry::remove)?;
        ignoring_absence(fs::remove_file(self.root().join(LEDGER)))?;
        // This fails for a folder that holds something of the user's.
        self.folders().chain([self.root()]).for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(size(&entries))
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let current = Kind::VARIANTS.iter().map(|&kind| self.folder_of(kind));
        current.chain(OLD_FORMATS.map(|name| self.folder.join(name)))
    }

    fn entries(&self) -> Vec<Entry> {
        self.folders().flat_map(|folder| entries(&folder)).collect()
    }
}

fn size(entries: &[Entry]) -> Size {
    Size { entries: entries.len(), bytes: entries.iter().map(|entry| entry.bytes).sum() }
}

fn ignoring_absence(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn entries(folder: &Path) -> Vec<Entry> {
    let mut entries = BTreeMap::new();
    let listing = (!folder.is_symlink()).then(|| fs::read_dir(folder).ok()).flatten();
    for file in listing.into_iter().flatten().flatten() {
        let key = file.file_name().to_str().and_then(key_in).map(str::to_owned);
        let (Some(key), Some(metadata)) = (key, file.metadata().ok().filter(fs::Metadata::is_file)) else {
            continue;
        };
        let empty = || Entry { files: Vec::new(), bytes: 0, last_used: SystemTime::UNIX_EPOCH };
        let entry = entries.entry(key).or_insert_with(empty);
        entry.files.push(file.path());
        entry.bytes += metadata.len();
        entry.last_used = metadata.modified().map_or(entry.last_used, |time| time.max(entry.last_used));
    }
    entries.into_values().collect()
}

/// `None` for a name that the cache has never given.
fn key_in(name: &str) -> Option<&str> {
    const ENDINGS: [&str; 7] = [".pch", ".includes", ".lock", ".partial", ".h", ".json", ".d"];
    let (key, rest) = name.split_at_checked(Key::DIGITS)?;
    let is_ours = rest.is_empty() || rest.starts_with('.') && ENDINGS.iter().any(|it| rest.ends_with(it));
    (is_ours && key.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))).then_some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn age(path: &Path, hours: u64) {
        let time = SystemTime::now() - Duration::from_secs(hours * 60 * 60);
        fs::File::open(path).unwrap().set_modified(time).unwrap();
    }

    #[test]
    fn eviction_takes_what_was_used_longest_ago_with_all_of_its_files() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into() };
        let entries = [(Kind::Results, 4), (Kind::Headers, 3), (Kind::Kernels, 2), (Kind::Results, 1)];
        let paths = entries.map(|(kind, hours)| {
            store.put(kind, Key::of(&hours), &"x".repeat(1000)).unwrap();
            let path = store.path(kind, Key::of(&hours));
            age(&path, hours);
            path
        });
        let (header, abandoned) = (paths[1].with_extension("pch"), paths[3].with_extension("x.partial"));
        for path in [&header, &abandoned] {
            fs::write(path, "x").unwrap();
            age(path, 5);
        }
        assert!(store.get::<String>(Kind::Results, Key::of(&4)).is_some());
        store.settle(Usage::default(), 2500).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [true, false, false, true]);
        assert!(!header.exists() && !abandoned.exists());
    }
}
