//! Reading sources and writing results.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// Far above real code, generated tables included.
const LARGEST_SOURCE: u64 = 64 << 20;

/// The bytes of a source file. UTF-16 becomes UTF-8, since clang cannot read it.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let refuse = |reason: &str| Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return refuse("it is not a regular file");
    }
    if metadata.len() > LARGEST_SOURCE {
        return refuse("it is larger than 64 MiB");
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.read_to_end(&mut bytes)?;
    if let Some((encoding, 2)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode_with_bom_removal(&bytes).0.into_owned().into_bytes();
    }
    if memchr::memchr(0, &bytes).is_some() {
        return refuse("it holds zero bytes, so it is not source text");
    }
    Ok(bytes)
}

/// Writes a whole file or nothing, and leaves an equal one untouched so that builds see no change.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|old| old.len() == bytes.len() as u64) && fs::read(path)? == bytes {
        return Ok(());
    }
    let partial = with_suffix(path, &format!(".{}.partial", std::process::id()));
    let written = match fs::write(&partial, bytes) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(&partial, bytes))
        }
        other => other,
    };
    written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| drop(fs::remove_file(&partial)))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match (component, clean.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(clean.pop()),
            _ => clean.push(component),
        }
    }
    clean
}

pub fn display(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
