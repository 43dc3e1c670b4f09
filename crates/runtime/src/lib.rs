//! Loads what `waveport compile` wrote, and launches it on an AMD or NVIDIA GPU or on waveport's CPU device.
//!
//! ```no_run
//! use waveport_runtime::{Device, Shape};
//!
//! let device = Device::open("gpu")?; // or "cpu", "amd:0", "nvidia:1"
//! let add = device.load("out")?.kernel("vector_add")?;
//! let (a, b) = (device.upload(&[1.0f32, 2.0])?, device.upload(&[3.0f32, 4.0])?);
//! let sum = device.zeros::<f32>(2)?;
//! add.launch(Shape::new(1, 64), &[&sum, &a, &b, &2i32])?;
//! assert_eq!(sum.download()?, [4.0, 6.0]);
//! # Ok::<(), waveport_runtime::Error>(())
//! ```
//!
//! The crate links no LLVM and no CUDA. NVIDIA's driver is loaded when it is first needed, and the CPU device is a
//! child process. The cargo feature `rocm` adds AMD GPUs and links `libamdhip64`; **that back end has not yet run on
//! AMD hardware.**
//!
//! # What is trusted
//!
//! A launch is checked against the kernel's [`Instruction`], and the host never holds a reference into device memory.
//! What a kernel then does is not checked on a GPU: like any native code that a program loads, it can write out of
//! bounds. The CPU device checks every access.
#![warn(missing_docs)]

mod argument;
mod buffer;
mod device;
mod driver;
mod error;
#[doc(hidden)]
pub mod formats;
mod instruction;
mod kernel;
mod module;
mod stream;
mod survey;
#[cfg(feature = "timing")]
pub mod timing;

pub use argument::Argument;
pub use buffer::{Buffer, Pointer};
pub use bytemuck;
pub use device::{Device, DeviceInfo};
pub use error::{Error, ErrorKind};
pub use instruction::{Instruction, Parameter};
pub use kernel::{Dim3, Kernel, Shape};
pub use module::Module;
pub use stream::{Event, Stream};
pub use survey::{Gpus, gpus};

type Result<T> = std::result::Result<T, Error>;
