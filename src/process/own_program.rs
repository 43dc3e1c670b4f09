//! The running program, which is started again as a worker or as the host of a user's program.

use procfs::process::{MMapPath, Process};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Unlike its path, this is still the running program after its file has been replaced.
const OWN_PROGRAM: &str = "/proc/self/exe";

pub struct MappedFile {
    addresses: Range<u64>,
    pub path: PathBuf,
}

pub fn mapped_files() -> Vec<MappedFile> {
    let maps = Process::myself().and_then(|process| process.maps()).into_iter().flatten();
    let files = maps.filter_map(|map| match map.pathname {
        MMapPath::Path(path) => Some(MappedFile { addresses: map.address.0..map.address.1, path }),
        _ => None,
    });
    files.collect()
}

/// The shared library that holds waveport's code. `None` if the program itself does.
pub fn own_library() -> Option<&'static Path> {
    static LIBRARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let address = mapped_files as *const () as u64;
        let file = mapped_files().into_iter().find(|file| file.addresses.contains(&address))?;
        (file.path != std::fs::read_link(OWN_PROGRAM).ok()?).then_some(file.path)
    });
    LIBRARY.as_deref()
}

/// The file that holds waveport's code.
pub fn own_code() -> &'static Path {
    own_library().unwrap_or(Path::new(OWN_PROGRAM))
}

/// `name` becomes the child's `argv[0]`, which says what it is to be.
pub fn restart_as(name: &str) -> Command {
    let mut command = Command::new(OWN_PROGRAM);
    command.arg0(name).envs(own_library().map(|library| ("LD_PRELOAD", library)));
    command
}
