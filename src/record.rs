//! What waveport wrote into a folder, which tells its own files from those that were edited since.
//!
//! A run notes each file in a journal of its own before it writes the file, and folds the journal into the
//! record when it ends. The journal of a run that was killed is folded in by the next.

use crate::files;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

pub const COMPILE_COMMANDS: &str = "compile_commands.json";
pub const RECORD: &str = ".waveport.json";
const VERSION: u32 = 2;
/// What stands before a journal's token, and between that and its version.
const JOURNAL: (&str, &str) = (".waveport-", ".journal-v");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub blake3: String,
    /// The path of its source, from the folder. `None` for a support header or a listing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The hash of that source's text and of the user's headers that it includes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// For compiled code, the hash of the options that decide what it computes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<String>,
    /// What version 1 has in place of `origin` and `inputs`: the source as the user named it, from a folder that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Entry {
    pub fn has_source(&self) -> bool {
        self.origin.is_some() || self.source.is_some()
    }
}

/// By path within the folder.
pub type Entries = BTreeMap<String, Entry>;

#[derive(Serialize, Deserialize)]
struct Stored<Files> {
    version: u32,
    files: Files,
}

/// A byte that is not UTF-8 becomes `\xNN`, so that two files do not share an entry.
pub fn name(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// A file's bytes, without those that only say where the folder is.
pub fn portable<'a>(name: &str, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    if name != COMPILE_COMMANDS {
        return bytes.into();
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| !line.trim_ascii_start().starts_with(b"\"directory\":")).flatten().copied().collect()
}

pub fn hash(name: &str, bytes: &[u8]) -> String {
    blake3::hash(&portable(name, bytes)).to_hex()[..32].to_owned()
}

/// Whether the file is there, and is what the entry describes.
pub fn holds(folder: &Path, name: &str, entry: &Entry) -> bool {
    fs::read(folder.join(name)).is_ok_and(|bytes| hash(name, &bytes) == entry.blake3)
}

/// A record that is missing or damaged is empty, which protects every file.
pub fn load(folder: &Path) -> io::Result<Entries> {
    let text = fs::read(folder.join(RECORD)).unwrap_or_default();
    match serde_json::from_slice::<Stored<Entries>>(&text) {
        Ok(Stored { version: 1..=VERSION, mut files }) => {
            files.retain(|name, _| is_inside(Path::new(name)));
            Ok(files)
        }
        _ => match serde_json::from_slice::<serde_json::Value>(&text)
            .ok()
            .and_then(|it| it["version"].as_u64())
        {
            Some(version) if version > VERSION.into() => {
                Err(io::Error::other(format!("its version is {version}, so it needs a newer waveport")))
            }
            _ => Ok(Entries::new()),
        },
    }
}

fn text(entries: &Entries) -> io::Result<Vec<u8>> {
    files::json(&Stored { version: VERSION, files: entries })
}

/// Of each file, and of the record that has these entries.
pub fn hashes(entries: Entries) -> Option<BTreeMap<String, String>> {
    let own = (RECORD.to_owned(), hash(RECORD, &text(&entries).ok()?));
    Some(entries.into_iter().map(|(name, entry)| (name, entry.blake3)).chain([own]).collect())
}

pub fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Keeps other runs from changing the record. Where the file system has no locks, it does nothing.
pub struct Lock<'a> {
    folder: &'a Path,
    _handle: Option<File>,
}

impl<'a> Lock<'a> {
    pub fn take(folder: &'a Path) -> Self {
        Self { folder, _handle: File::open(folder).ok().filter(|handle| handle.lock().is_ok()) }
    }

    /// The entry that describes these bytes, in the record or in any run's journal.
    pub fn author(&self, name: &str, bytes: &[u8]) -> Option<Entry> {
        let noted = self.journals().flat_map(|(path, _)| Journal::read(&path));
        let recorded = load(self.folder).ok().and_then(|mut entries| entries.remove(name));
        let wanted = hash(name, bytes);
        let noted = noted.filter(|(other, _)| other == name).map(|(_, entry)| entry);
        recorded.into_iter().chain(noted).find(|entry| entry.blake3 == wanted)
    }

    /// Folds in the journals of killed runs, lets `change` alter the entries, and stores and returns them.
    pub fn update(&self, change: impl FnOnce(&mut Entries)) -> io::Result<Entries> {
        let before = load(self.folder)?;
        let mut entries = before.clone();
        let unlocked =
            |(path, token)| Some((File::open(&path).ok().filter(|it| it.try_lock().is_ok())?, path, token));
        let abandoned: Vec<_> = self.journals().filter_map(unlocked).collect();
        for (_, path, token) in &abandoned {
            for (name, entry) in Journal::read(path) {
                let _ = fs::remove_file(files::partial_path(&self.folder.join(&name), token));
                if holds(self.folder, &name, &entry) {
                    entries.insert(name, entry);
                }
            }
        }
        change(&mut entries);
        if entries != before {
            files::replace(&self.folder.join(RECORD), &text(&entries)?, "record")?;
        }
        abandoned.iter().for_each(|(_, path, _)| drop(fs::remove_file(path)));
        Ok(entries)
    }

    /// The path and the token of each.
    fn journals(&self) -> impl Iterator<Item = (PathBuf, String)> {
        fs::read_dir(self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (token, _) = name.to_str()?.strip_prefix(JOURNAL.0)?.split_once(JOURNAL.1)?;
            Some((entry.path(), token.to_owned()))
        })
    }
}

/// It is locked for as long as its run lives.
pub struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// `token` is also in the names of the run's partial files.
    pub fn create(folder: &Path, token: &str) -> io::Result<Self> {
        let path = folder.join(format!("{}{token}{}{VERSION}", JOURNAL.0, JOURNAL.1));
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            // Until it is locked, another run may take it for abandoned and remove it.
            if file.lock().is_err() || file.metadata()?.nlink() > 0 {
                return Ok(Self { file, path });
            }
        }
    }

    pub fn note(&mut self, name: &str, entry: &Entry) -> io::Result<()> {
        // The line end comes first, so that a line cut short by a full disk spoils no other.
        let mut line = b"\n".to_vec();
        serde_json::to_writer(&mut line, &(name, entry))?;
        self.file.write_all(&line)
    }

    pub fn remove(self) {
        let _ = fs::remove_file(&self.path);
    }

    fn read(path: &Path) -> Vec<(String, Entry)> {
        let text = fs::read(path).unwrap_or_default();
        let lines = text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        lines.filter(|(name, _): &(String, Entry)| is_inside(Path::new(name))).collect()
    }
}

/// Tells the files that waveport wrote from the user's, so that none of them is read as an input.
pub struct Written {
    folder: Option<PathBuf>,
    entries: OnceLock<Entries>,
}

impl Written {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.canonicalize().ok(), entries: OnceLock::new() }
    }

    /// `None` unless some run has written into the folder.
    pub fn if_any(folder: &Path) -> Option<Self> {
        folder.join(RECORD).exists().then(|| Self::in_folder(folder))
    }

    /// The folder of `path` is resolved.
    pub fn contains(&self, path: &Path) -> bool {
        let Some(folder) = &self.folder else { return false };
        let entries = || self.entries.get_or_init(|| load(folder).unwrap_or_default());
        path.strip_prefix(folder).is_ok_and(|inner| entries().contains_key(&name(inner)))
    }
}
