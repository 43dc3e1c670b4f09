//! The calls that each kind of device provides. All that can be checked has been before one is made.

#[cfg(feature = "rocm")]
pub mod amd;
#[cfg(not(feature = "rocm"))]
#[path = "amd_topology.rs"]
pub mod amd;
pub mod cpu;
pub mod nvidia;
mod startup;

use crate::{Argument, DeviceInfo, Error, ErrorKind, Result, Shape};
use std::ffi::{CString, c_void};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// A driver's own name for a module, function, stream or event. It goes back only to the driver that made it.
pub type Handle = usize;

pub struct Opened {
    pub info: DeviceInfo,
    pub driver: Box<dyn Driver>,
}

#[derive(Clone)]
pub enum Code {
    /// A code object or PTX, and a zero byte.
    Image(Arc<Vec<u8>>),
    /// A HIP file within an output folder.
    Port { folder: PathBuf, file: String },
}

impl Code {
    pub fn image(mut bytes: Vec<u8>) -> Self {
        bytes.push(0);
        Self::Image(Arc::new(bytes))
    }

    fn image_start(&self) -> Result<*const c_void> {
        match self {
            Self::Image(bytes) => Ok(bytes.as_ptr().cast()),
            Self::Port { .. } => Err(Error::new(ErrorKind::Load, "a GPU runs no source text")),
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(bytes) => write!(f, "{} bytes", bytes.len()),
            Self::Port { file, .. } => f.write_str(file),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub handle: Handle,
    pub max_block_threads: u32,
    pub static_shared_bytes: u32,
}

/// Copies go through the default stream, and streams are of the kind that waits for it.
pub trait Driver: Send + Sync {
    fn allocate(&self, bytes: usize) -> Result<u64>;
    fn free(&self, address: u64) -> Result<()>;
    fn zero(&self, address: u64, bytes: usize) -> Result<()>;
    fn write(&self, address: u64, data: &[u8]) -> Result<()>;
    fn read(&self, address: u64, data: &mut [u8]) -> Result<()>;
    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()>;

    /// The code outlives the module.
    fn load(&self, code: &Code) -> Result<Handle>;
    fn unload(&self, module: Handle) -> Result<()>;
    fn function(&self, module: Handle, symbol: &str) -> Result<Function>;
    /// Its address and size.
    fn variable(&self, module: Handle, name: &str) -> Result<Option<(u64, usize)>>;
    fn launch(
        &self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        arguments: &[&dyn Argument],
    ) -> Result<()>;

    fn synchronize(&self) -> Result<()>;
    fn create_stream(&self) -> Result<Handle>;
    fn destroy_stream(&self, stream: Handle) -> Result<()>;
    fn synchronize_stream(&self, stream: Handle) -> Result<()>;
    fn wait(&self, stream: Handle, event: Handle) -> Result<()>;
    fn create_event(&self) -> Result<Handle>;
    fn destroy_event(&self, event: Handle) -> Result<()>;
    fn record(&self, event: Handle, stream: Handle) -> Result<()>;
    fn synchronize_event(&self, event: Handle) -> Result<()>;
    fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Result<f32>;
}

/// A call of a vendor's library that failed. CUDA and HIP give these codes the same meanings.
#[derive(Debug)]
struct Failure {
    call: &'static str,
    code: u32,
    name: String,
}

impl Failure {
    const OUT_OF_MEMORY: u32 = 2;
    const NOT_FOUND: u32 = 500;
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} returned {} ({})", self.call, self.name, self.code)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind =
            if failure.code == Failure::OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::Device };
        Self::new(kind, failure.to_string())
    }
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::new(ErrorKind::Name, format!("{name:?} is not a name")))
}

/// Gives `launch` the address of each argument. The driver only reads through them.
#[inline]
fn with_addresses<T>(arguments: &[&dyn Argument], launch: impl FnOnce(&mut [*mut c_void]) -> T) -> T {
    let addresses = arguments.iter().map(|argument| argument.bytes().as_ptr().cast_mut().cast());
    let mut on_stack = [std::ptr::null_mut(); 16];
    match on_stack.get_mut(..arguments.len()) {
        Some(slots) => {
            slots.iter_mut().zip(addresses).for_each(|(slot, address)| *slot = address);
            launch(slots)
        }
        None => launch(&mut addresses.collect::<Vec<_>>()),
    }
}
