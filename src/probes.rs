//! Notes which paths a run has looked at, so that the next can tell cheaply whether it would see the same.
//!
//! Whatever decides on a port by asking about a path must ask through here. Only the program watches, and it makes one
//! run, so the notes can be global.

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::Metadata;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

/// Changes with every write, even one that keeps the size and puts the modification time back.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, Duration);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self(metadata.ino(), metadata.len(), changed)
    }

    pub fn changed(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.2
    }

    /// Whether any write from that time on gives another stamp. A file system's clock moves in ticks, of up to 2 s.
    pub fn is_settled_at(self, time: SystemTime) -> bool {
        let tick = Duration::from_millis(if self.2.subsec_nanos() == 0 { 2000 } else { 20 });
        self.changed() + tick < time
    }
}

/// What is asked of a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// Its bytes, or the names in a folder.
    Contents,
    /// Only which file or folder it leads to.
    Identity,
    /// Its path, with every link resolved.
    Place,
}

impl Question {
    fn answer(self, path: &Path) -> Option<Stamp> {
        let metadata = path.metadata().ok()?;
        Some(match self {
            Self::Contents => Stamp::of(&metadata),
            Self::Identity => Stamp(metadata.ino(), metadata.mode().into(), Duration::ZERO),
            Self::Place => Stamp(FxBuildHasher.hash_one(path.canonicalize().ok()?), 0, Duration::ZERO),
        })
    }
}

/// A question with its answer, which is `None` if nothing was there.
#[derive(Serialize, Deserialize)]
pub struct Probe(#[serde(with = "crate::codec::raw_path")] PathBuf, Question, Option<Stamp>);

impl Probe {
    pub fn new(path: PathBuf, stamp: Option<Stamp>) -> Self {
        Self(path, Question::Contents, stamp)
    }

    pub fn is_current(&self) -> bool {
        self.1.answer(&self.0) == self.2
    }

    pub fn is_settled_at(&self, time: SystemTime) -> bool {
        self.2.is_none_or(|stamp| stamp.is_settled_at(time))
    }
}

type Notes = FxHashMap<(OsString, Question), Option<Stamp>>;

fn notes() -> MutexGuard<'static, Option<Notes>> {
    static NOTES: Mutex<Option<Notes>> = Mutex::new(None);
    NOTES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Also returns the first answer to each question that was asked meanwhile.
pub fn watch<T>(work: impl FnOnce() -> T) -> (T, Vec<Probe>) {
    *notes() = Some(Notes::default());
    let result = work();
    let noted = notes().take().into_iter().flatten();
    (result, noted.map(|((path, question), answer)| Probe(path.into(), question, answer)).collect())
}

/// Call it before looking, so that a change in between shows.
pub fn note(path: &Path, question: Question) {
    if let Some(notes) = &mut *notes() {
        notes.entry((path.into(), question)).or_insert_with(|| question.answer(path));
    }
}

pub fn exists(path: &Path) -> bool {
    note(path, Question::Identity);
    path.exists()
}

pub fn is_file(path: &Path) -> bool {
    note(path, Question::Identity);
    path.is_file()
}
