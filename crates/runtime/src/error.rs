use std::fmt;
use std::path::Path;

/// Why a call failed. Its text is for people, and may change.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`] that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device or its driver is not there, or does not start.
    NoDevice,
    /// A file is missing or damaged, has a newer format, or has no code for the device.
    Load,
    /// No kernel or variable has the name, or several have.
    Name,
    /// An argument does not fit its parameter, or a slice its buffer.
    Argument,
    /// The grid, the block or the shared memory is more than the kernel or the device allows.
    Shape,
    /// The device's memory is full.
    OutOfMemory,
    /// The device refused a call, or a kernel faulted. A GPU reports a fault at a later call that waits for it.
    Device,
    /// Two builds of a kernel give different results, or not the expected ones.
    Mismatch,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn load(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Load, format!("cannot load {}: {cause}", path.display()))
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
