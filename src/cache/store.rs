//! A folder of checksummed entries that any number of processes may share.

use crate::Cache;
use crate::process::{Event, announce};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Names the folder, so that another format never meets this one's files.
const FORMAT: &str = "store-v1";

/// A hash of all that an entry depends on, or of some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(u64, u64);

impl Key {
    /// The length of a key in a file's name.
    pub(super) const DIGITS: usize = 32;

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::from(blake3::hash(bytes))
    }

    /// The value must hold no map or set whose order can vary, and no path that is not `codec::raw_path`.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&rmp_serde::to_vec_named(value).expect("the parts of a key serialise"))
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(Self::from(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize()))
    }

    fn from(hash: blake3::Hash) -> Self {
        let (words, _) = hash.as_bytes().as_chunks();
        Self(u64::from_be_bytes(words[0]), u64::from_be_bytes(words[1]))
    }

    pub fn name(self) -> String {
        format!("{:016x}{:016x}", self.0, self.1)
    }
}

/// Each kind of entry has a folder of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// All that came of one translation unit.
    Results,
    /// What one unit tells the others.
    Summaries,
    /// The machine code of one piece of a heavy module.
    Kernels,
    /// Precompiled headers.
    Headers,
    /// Snapshots of the system's headers, clang's search path, and what whole runs have looked at.
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Store {
    /// The user's choice of folder, which may hold other things too.
    #[serde(with = "crate::codec::raw_path")]
    pub folder: PathBuf,
}

impl Store {
    /// `None` if the cache is off. Nothing is created until something is stored.
    pub fn open(cache: &Cache) -> Option<Self> {
        let folder = match cache {
            Cache::User => dirs::cache_dir()?.join("waveport"),
            Cache::Folder(folder) => std::path::absolute(folder).ok()?,
            Cache::Off => return None,
        };
        Some(Self { folder })
    }

    pub(super) fn root(&self) -> PathBuf {
        self.folder.join(FORMAT)
    }

    pub(super) fn folder_of(&self, kind: Kind) -> PathBuf {
        self.root().join(<&str>::from(kind))
    }

    /// Files that add an ending to this path belong to the entry, and are evicted with it.
    pub fn path(&self, kind: Kind, key: Key) -> PathBuf {
        self.folder_of(kind).join(key.name())
    }

    /// `None` if the entry is missing or damaged.
    pub fn get<T: DeserializeOwned>(&self, kind: Kind, key: Key) -> Option<T> {
        let path = self.path(kind, key);
        let bytes = fs::read(&path).ok()?;
        let (sum, payload) = bytes.split_first_chunk()?;
        let value = rmp_serde::from_slice((checksum(key, payload) == *sum).then_some(payload)?).ok()?;
        // Eviction goes by this time.
        let _ = fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(value)
    }

    /// Stores a whole entry or nothing. A failure costs only time, so callers may pass over it.
    pub fn put(&self, kind: Kind, key: Key, value: &impl Serialize) -> io::Result<()> {
        self.write(kind, key, rmp_serde::to_vec_named(value).map_err(io::Error::other)?)
    }

    /// Without the names of fields, and so only for a value that skips none by its contents.
    pub fn put_compactly(&self, kind: Kind, key: Key, value: &impl Serialize) -> io::Result<()> {
        self.write(kind, key, rmp_serde::to_vec(value).map_err(io::Error::other)?)
    }

    fn write(&self, kind: Kind, key: Key, payload: Vec<u8>) -> io::Result<()> {
        let mut partial = tempfile::Builder::new()
            .prefix(&format!("{}.", key.name()))
            .suffix(".partial")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(self.create(kind)?)?;
        partial.write_all(checksum(key, &payload).as_bytes())?;
        partial.write_all(&payload)?;
        partial.persist(self.path(kind, key))?;
        Ok(())
    }

    /// Leaves an empty entry, and says whether it was there already.
    pub fn mark(&self, kind: Kind, key: Key) -> bool {
        let created = self.create(kind).and_then(|_| fs::File::create_new(self.path(kind, key)));
        created.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    pub fn remove(&self, kind: Kind, key: Key) {
        let _ = fs::remove_file(self.path(kind, key));
    }

    /// Waits until no other process is making this entry. The lock goes with the file, or with the process.
    pub fn lock(&self, kind: Kind, key: Key) -> io::Result<fs::File> {
        self.create(kind)?;
        let file = fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(kind, key).with_extension("lock"))?;
        announce(Event::Waits(true));
        let locked = file.lock();
        announce(Event::Waits(false));
        locked.map(|()| file)
    }

    fn create(&self, kind: Kind) -> io::Result<PathBuf> {
        let folder = self.folder_of(kind);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

/// With the key in it, so that a sound entry under a wrong name counts as damaged too.
fn checksum(key: Key, payload: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(key.name().as_bytes()).update(payload).finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_with_any_byte_changed_or_missing_or_under_another_name_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into() };
        let (key, other) = (Key::of(&1), Key::of(&2));
        store.put(Kind::Results, key, &"value").unwrap();
        assert_eq!(store.get(Kind::Results, key), Some("value".to_owned()));
        let path = store.path(Kind::Results, key);
        let sound = fs::read(&path).unwrap();
        for at in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &sound[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(store.get::<String>(Kind::Results, key), None);
            }
        }
        fs::write(store.path(Kind::Results, other), sound).unwrap();
        assert_eq!(store.get::<String>(Kind::Results, other), None);
    }
}
