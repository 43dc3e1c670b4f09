//! The running program, which is started again as a worker or as the host of a user's program.

use procfs::process::{MMapPath, Process};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Unlike its path, this is still the running program after its file has been replaced.
const OWN_PROGRAM: &str = "/proc/self/exe";

/// The shared library that holds waveport's code. `None` if the program itself does.
pub fn own_library() -> Option<&'static Path> {
    static LIBRARY: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let address = own_library as *const () as u64;
        let mut maps = Process::myself().and_then(|process| process.maps()).ok()?.into_iter();
        let map = maps.find(|map| (map.address.0..map.address.1).contains(&address))?;
        let MMapPath::Path(path) = map.pathname else { return None };
        (path != std::fs::read_link(OWN_PROGRAM).ok()?).then_some(path)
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
