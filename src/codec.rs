//! Serialises the types for which serde has no way, or one that can fail.

use serde::{Deserialize, Deserializer, Serializer};
use serde_bytes::{ByteBuf, Bytes};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// serde refuses a path that is not UTF-8.
pub mod raw_path {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(path.as_os_str().as_bytes())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(OsString::from_vec(ByteBuf::deserialize(deserializer)?.into_vec()).into())
    }
}

pub mod raw_paths {
    use super::*;

    pub fn serialize<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().map(|path| Bytes::new(path.as_os_str().as_bytes())))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
        let paths = Vec::<ByteBuf>::deserialize(deserializer)?.into_iter();
        Ok(paths.map(|bytes| OsString::from_vec(bytes.into_vec()).into()).collect())
    }
}

/// Names of headers from the built-in tables. Each distinct one is kept for the life of the process.
pub fn header_names<'a, D: Deserializer<'a>, T: FromIterator<&'static str>>(from: D) -> Result<T, D::Error> {
    use std::collections::BTreeSet;
    use std::sync::{Mutex, PoisonError};
    static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let names = Vec::<String>::deserialize(from)?;
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let intern = |name: String| {
        let name = known.get(&*name).copied().unwrap_or_else(|| name.leak());
        known.insert(name);
        name
    };
    Ok(names.into_iter().map(intern).collect())
}
