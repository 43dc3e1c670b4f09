use crate::{Fault, FaultKind};

/// Why the device refused or abandoned a request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error("cannot load the module: {0}")]
    InvalidImage(String),
    #[error("the module was compiled for {image}, and the device is {device}")]
    WrongArch { image: String, device: String },
    #[error("cannot allocate {0} bytes")]
    OutOfMemory(u64),
    #[error("{0:#x} is not the start of a live allocation")]
    InvalidPointer(u64),
    #[error("{0}")]
    InvalidAccess(Box<FaultKind>),
    #[error("invalid launch shape: {0}")]
    InvalidShape(String),
    #[error("the block has {threads} threads, and the kernel's launch bounds allow {limit}")]
    ExceedsLaunchBounds { threads: u64, limit: u32 },
    #[error("the block needs {bytes} bytes of shared memory, and the device has {limit}")]
    TooMuchLds { bytes: u64, limit: u32 },
    #[error("a cooperative launch of {blocks} blocks does not fit: {limit} can be resident")]
    CooperativeLaunchTooLarge { blocks: u64, limit: u64 },
    #[error("invalid kernel arguments: {0}")]
    InvalidArguments(String),
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
}
