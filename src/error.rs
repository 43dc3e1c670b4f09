//! Failures of a whole call. Trouble with one input is a finding instead.

use std::io;
use std::path::{Path, PathBuf};

/// Why nothing could be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options make no sense.
    #[error("{0}")]
    Usage(String),
    /// A part of the toolchain was not found.
    #[error("{part} was not found\n  to install it, run: {install}")]
    MissingTool {
        /// What is missing.
        part: String,
        /// The command that installs it.
        install: String,
    },
    /// A program that waveport relies on failed.
    #[error("{0}")]
    Tool(String),
    /// A file or folder that the whole call depends on cannot be used.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl Error {
    #[doc(hidden)]
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
