//! Reading sources and writing results.

use crate::probes::{self, Question};
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

/// Far above real code, generated tables included.
const LARGEST_SOURCE: u64 = 64 << 20;

/// Ctrl-Z, with which DOS ended a file.
const END_OF_FILE: &[u8] = b"\x1a";

/// What [`refuse_foreign`] advises where the command has the option.
pub const FORCE_ADVICE: &str = "choose another name, or pass --force";

/// The bytes of a source file, in a form that clang reads: UTF-16 becomes UTF-8, and a final Ctrl-Z is dropped.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let refuse = |reason: &str| Err(io::Error::new(io::ErrorKind::InvalidData, reason));
    probes::note(path, Question::Contents);
    // Opening a pipe would otherwise wait for a writer.
    let file = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return refuse("it is not a regular file");
    }
    if metadata.len() > LARGEST_SOURCE {
        return refuse("it is larger than 64 MiB");
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(LARGEST_SOURCE).read_to_end(&mut bytes)?;
    if let Some((encoding, 2)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode_with_bom_removal(&bytes).0.into_owned().into_bytes();
    }
    if memchr::memchr(0, &bytes).is_some() {
        return refuse("it holds NUL bytes; if it is text in UTF-16, save it as UTF-8");
    }
    while let Some(text) = bytes.trim_ascii_end().strip_suffix(END_OF_FILE) {
        bytes.truncate(text.len());
    }
    Ok(bytes)
}

/// Refuses to let an option replace a file of the user's. `is_own` knows, by its bytes, one that the option wrote.
pub fn refuse_foreign(
    option: &str,
    path: &Path,
    is_own: impl Fn(&[u8]) -> bool,
    advice: &str,
) -> Result<(), crate::Error> {
    // A pipe or a device has nothing to lose, and reading it could wait for ever.
    if !path.is_file() || fs::read(path).is_ok_and(|bytes| bytes.is_empty() || is_own(&bytes)) {
        return Ok(());
    }
    let path = path.display();
    Err(crate::Error::Usage(format!("{option} would replace {path}, which waveport did not write; {advice}")))
}

/// Writes a whole file or nothing, and leaves an equal one untouched so that builds see no change.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        // Renaming would put a file in the place of `/dev/null`, or of the link `/dev/stdout`.
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        Ok(old) if old.len() == bytes.len() as u64 && fs::read(path)? == bytes => Ok(()),
        _ => replace(path, bytes, &token()),
    }
}

/// Writes a whole file or nothing. `token` sets this writer apart from others of the same file.
pub fn replace(path: &Path, bytes: &[u8], token: &str) -> io::Result<()> {
    let partial = partial_path(path, token);
    let write_partial = || {
        let mut file = fs::File::create(&partial)?;
        // A private file must stay private. Some file systems have no permissions to set.
        let _ = fs::metadata(path).and_then(|old| file.set_permissions(old.permissions()));
        file.write_all(bytes)
    };
    let written = match write_partial() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| write_partial())
        }
        other => other,
    };
    written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Where `replace` writes first. The name is hidden, and short however long the file's is.
pub fn partial_path(path: &Path, token: &str) -> PathBuf {
    let name = blake3::hash(path.file_name().unwrap_or_default().as_encoded_bytes()).to_hex();
    path.with_file_name(format!(".{token}-{}.partial", &name[..16]))
}

/// Unlike a process id, it is unique among threads, containers and machines.
pub fn token() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub fn json(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut text = serde_json::to_vec_pretty(value)?;
    text.push(b'\n');
    Ok(text)
}

/// The same for all paths that lead to one file.
pub type Id = (u64, u64);

pub fn id(path: &Path) -> Option<Id> {
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// An absolute path from the current folder, if it lies under that.
pub fn from_here(path: &Path) -> PathBuf {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    inside
        .map_or(path, |inside| if inside.as_os_str().is_empty() { Path::new(".") } else { inside })
        .to_owned()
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

pub fn scratch_folder() -> Result<tempfile::TempDir, crate::Error> {
    tempfile::Builder::new().prefix("waveport-").tempdir().map_err(crate::Error::io(&std::env::temp_dir()))
}
