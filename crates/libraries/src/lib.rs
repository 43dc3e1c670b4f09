//! The common calls of hipBLAS and hipFFT, for a device whose memory the host can reach.
//!
//! A call checks its arguments as ROCm's library does, and submits its work to a stream. The work reads its operands,
//! computes in double precision, and rounds once as it stores the result.

mod blas;
mod ffi;
mod fft;
mod format;
mod matrix;
mod view;

use std::ffi::c_void;
use std::sync::OnceLock;

pub use format::Element;

/// The device's memory, while some work runs. An access outside an allocation stops the program.
pub trait Memory {
    fn read(&mut self, address: u64, into: &mut [u8]);
    fn write(&mut self, address: u64, from: &[u8], element: Element);
}

/// It runs again each time that a graph which captured it is launched.
pub type Work = Box<dyn Fn(&mut dyn Memory) + Send + Sync>;

/// A copy of `rows` rows of `width` bytes, between any two kinds of memory.
#[derive(Clone, Copy)]
pub struct RowCopy {
    pub to: u64,
    pub to_pitch: u64,
    pub from: u64,
    pub from_pitch: u64,
    pub width: u64,
    pub rows: u64,
}

/// HIP's runtime has returned an error.
pub struct Refused;

/// What the libraries need of HIP's runtime.
pub trait Runtime: Sync {
    /// Unless the stream is being captured, the work has run when this returns.
    fn submit(&self, function: &'static str, stream: usize, work: Work) -> Result<(), Refused>;
    /// Without a stream, the copy waits for the device.
    fn copy(&self, copy: RowCopy, stream: Option<usize>) -> Result<(), Refused>;
    /// It refuses a stream that is being captured.
    fn wait(&self, stream: usize) -> Result<(), Refused>;
    /// Stops the program, if there is a device.
    fn unimplemented(&self, what: String);
}

static RUNTIME: OnceLock<&dyn Runtime> = OnceLock::new();

/// Until this is called, the libraries' calls fail.
pub fn install(runtime: &'static dyn Runtime) {
    RUNTIME.get_or_init(|| runtime);
}

fn runtime() -> Result<&'static dyn Runtime, Refused> {
    RUNTIME.get().copied().ok_or(Refused)
}

/// The address of the function with this name, if it is implemented.
pub fn entry_point(name: &str) -> Option<*const c_void> {
    // ROCm 6 adds `_v2` to the functions that take HIP's own complex and data types.
    let of_blas = |name: &str| blas::entry_point(&name.replace("_v2", ""));
    name.strip_prefix("hipblas").and_then(of_blas).or_else(|| fft::entry_point(name.strip_prefix("hipfft")?))
}
