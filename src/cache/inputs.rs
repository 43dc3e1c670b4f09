//! What the unit in hand has come to depend on, beyond its key. A worker has one unit at a time.

use super::Key;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Inputs {
    /// Stored snapshots.
    pub snapshots: BTreeSet<Key>,
    /// Headers that were not found, and may be by the next run.
    pub missing_headers: BTreeSet<PathBuf>,
    pub is_tracked: bool,
}

const NONE: Inputs =
    Inputs { snapshots: BTreeSet::new(), missing_headers: BTreeSet::new(), is_tracked: true };

fn current() -> MutexGuard<'static, Inputs> {
    static CURRENT: Mutex<Inputs> = Mutex::new(NONE);
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn rely_on(snapshot: Key) {
    current().snapshots.insert(snapshot);
}

pub fn relied_on() -> BTreeSet<Key> {
    current().snapshots.clone()
}

pub fn missed(header: &str) {
    current().missing_headers.insert(header.into());
}

/// Keeps the unit's result out of the cache: it depends on something unknown, or on an accident.
pub fn untracked() {
    current().is_tracked = false;
}

/// Has clang say where it expands `__DATE__` or a relative, which a library's macro may hide.
pub const CLOCK_WARNING: &str = "-Wdate-time";

pub fn note_clock(warnings: &str) {
    if warnings.contains(CLOCK_WARNING) {
        untracked();
    }
}

pub fn is_tracked() -> bool {
    current().is_tracked
}

/// Ends one unit's record, and starts the next.
pub fn take() -> Inputs {
    std::mem::replace(&mut current(), NONE)
}

/// The flags that have clang add each header that it opens to `log`. Unlike a depfile, that outlives an error.
pub fn header_log_flags(log: &Path) -> impl Iterator<Item = OsString> {
    let flags = [OsStr::new("-sys-header-deps"), OsStr::new("-header-include-file"), log.as_os_str()];
    flags.into_iter().flat_map(|flag| ["-Xclang".into(), flag.to_owned()])
}

pub fn logged_headers(log: &Path) -> std::io::Result<BTreeSet<PathBuf>> {
    let unescaped = |line: &[u8]| {
        let mut bytes = line.iter().copied();
        let next = || bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) });
        OsStr::from_bytes(&std::iter::from_fn(next).collect::<Vec<_>>()).into()
    };
    let log = std::fs::read(log)?;
    let lines: BTreeSet<_> = log.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).collect();
    Ok(lines.into_iter().map(unescaped).collect())
}
