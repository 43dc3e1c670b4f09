//! The state of the files and folders outside the project that some result depends on.

use super::{Key, Kind, Mentions, Store};
use crate::probes::Stamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

/// A path, and unless nothing was there, the hash of the file's bytes or of the folder's names.
#[derive(Serialize, Deserialize)]
struct Seen(#[serde(with = "crate::codec::raw_path")] PathBuf, Option<(Stamp, Key)>);

impl Seen {
    /// The stamp spares reading. The hash lets another machine with the same files use the entry.
    fn is_current(&self) -> bool {
        match (fs::metadata(&self.0), self.1) {
            (Ok(metadata), Some((stamp, hash))) => {
                Stamp::of(&metadata) == stamp
                    || contents(&self.0, &metadata).is_some_and(|bytes| Key::of_bytes(&bytes) == hash)
            }
            (now, then) => now.is_err() && then.is_none(),
        }
    }
}

fn contents(path: &Path, metadata: &fs::Metadata) -> Option<Vec<u8>> {
    if !metadata.is_dir() {
        return metadata.is_file().then(|| fs::read(path).ok())?;
    }
    let names = fs::read_dir(path).ok()?.map(|entry| Some(entry.ok()?.file_name()));
    Some(Vec::from_iter(names.collect::<Option<BTreeSet<_>>>()?).join(OsStr::new("/")).into_encoded_bytes())
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot(Vec<Seen>);

impl Snapshot {
    /// Covers `paths`, and every folder in which a new file would hide one of them or answer one of `names`.
    ///
    /// `None` if one has changed since the work that read it began, or cannot be read.
    pub fn take(
        paths: &BTreeSet<PathBuf>,
        mut names: BTreeSet<PathBuf>,
        search_path: &[PathBuf],
        began: SystemTime,
    ) -> Option<Self> {
        let mut seen = Vec::new();
        let mut look = |path: &Path| {
            let Ok(metadata) = fs::metadata(path) else {
                seen.push(Seen(path.to_owned(), None));
                return Some(Vec::new());
            };
            let bytes = contents(path, &metadata)?;
            let stamp = Stamp::of(&fs::metadata(path).ok()?);
            seen.push(Seen(path.to_owned(), Some((stamp, Key::of_bytes(&bytes)))));
            (stamp.changed() < began).then_some(bytes)
        };
        for path in paths {
            let probes = Mentions::probes_in(&look(path)?);
            names.extend(probes.iter().map(|name| OsStr::from_bytes(name).into()));
            names
                .extend(search_path.iter().filter_map(|folder| Some(path.strip_prefix(folder).ok()?.into())));
        }
        let (absolute, relative): (Vec<_>, Vec<_>) = names.iter().partition(|name| name.is_absolute());
        let inner: BTreeSet<_> = relative.iter().flat_map(|name| name.ancestors().skip(1)).collect();
        // A folder that is missing shows in the names of the one above it.
        let folders = search_path.iter().flat_map(|folder| inner.iter().map(|inner| folder.join(inner)));
        let folders = folders.filter(|folder| folder.is_dir()).chain(search_path.iter().cloned());
        for path in folders.chain(absolute.into_iter().cloned()).collect::<BTreeSet<_>>() {
            look(&path)?;
        }
        Some(Self(seen))
    }

    pub fn is_current(&self) -> bool {
        self.0.iter().all(Seen::is_current)
    }

    /// Adds each path with its hash, and with the stamp that it has now. `None` if one has changed.
    pub fn add_stamps_to(self, all: &mut BTreeMap<OsString, (Option<Key>, Option<Stamp>)>) -> Option<()> {
        for seen in self.0 {
            let hash = seen.1.map(|(_, hash)| hash);
            let known = match all.get(seen.0.as_os_str()) {
                Some(&(known, _)) => known,
                None => {
                    let stamp = fs::metadata(&seen.0).ok().map(|metadata| Stamp::of(&metadata));
                    seen.is_current().then(|| all.insert(seen.0.into(), (hash, stamp)))?;
                    hash
                }
            };
            (known == hash).then_some(())?;
        }
        Some(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|seen| &*seen.0)
    }

    /// Many results share one snapshot, so it is stored by itself, under its hash.
    pub fn store(&self, store: &Store) -> Option<Key> {
        let key = Key::of(self);
        store.put(Kind::System, key, self).ok().map(|()| key)
    }
}

/// Checks each stored snapshot once in a run.
#[derive(Default)]
pub struct Snapshots(Mutex<BTreeMap<Key, Arc<OnceLock<bool>>>>);

impl Snapshots {
    pub fn is_current(&self, store: &Store, key: Key) -> bool {
        let verdict =
            Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        *verdict.get_or_init(|| store.get(Kind::System, key).is_some_and(|it: Snapshot| it.is_current()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn a_snapshot_notices_whatever_would_make_the_preprocessor_read_something_else() {
        let is_current_after = |name: &str, text: &str| {
            let root = tempfile::tempdir().unwrap();
            let write = |name: &str, text: &str| {
                fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
                fs::write(root.path().join(name), text).unwrap();
            };
            write("last/lib/a.h", "__has_include(<probed/b.h>)");
            for folder in ["lib", "probed", "asked", "other"] {
                write(&format!("second/{folder}/x.h"), "");
            }
            let search_path = ["first", "second", "last"].map(|name| root.path().join(name));
            let take = |began| {
                let (read, asked) = (root.path().join("last/lib/a.h"), PathBuf::from("asked/c.h"));
                Snapshot::take(&[read].into(), [asked].into(), &search_path, began)
            };
            assert!(take(SystemTime::now() - Duration::from_secs(60)).is_none());
            let snapshot = take(SystemTime::now() + Duration::from_secs(60)).unwrap();
            // Longer than a tick of the file system's clock.
            std::thread::sleep(Duration::from_millis(20));
            write(name, text);
            snapshot.is_current()
        };
        assert!(is_current_after("last/lib/a.h", "__has_include(<probed/b.h>)"));
        assert!(is_current_after("second/other/new.h", ""));
        assert!(!is_current_after("last/lib/a.h", "__has_include(<probed/B.h>)"));
        for name in
            ["first/lib/a.h", "second/lib/a.h", "second/probed/b.h", "last/probed/b.h", "second/asked/c.h"]
        {
            assert!(!is_current_after(name, ""), "{name}");
        }
    }
}
