//! A CPU device for HIP. It interprets AMDGPU LLVM IR one wavefront at a time under an execution mask,
//! at the target's width, and checks every memory access.
//!
//! [`Device`] loads modules and launches kernels from Rust. `waveport run` puts the same device behind the
//! HIP runtime API.
//!
//! ```
//! use waveport_sim::{Config, Device, LaunchShape, Target};
//!
//! let ir = r#"
//!     target triple = "amdgcn-amd-amdhsa"
//!     define amdgpu_kernel void @active_lanes(ptr addrspace(1) %out) {
//!       %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
//!       store i64 %mask, ptr addrspace(1) %out
//!       ret void
//!     }"#;
//! let mut device = Device::new(Config::new(Target::Gfx942));
//! let kernel = device.load_module(ir.as_bytes())?.kernel("active_lanes").unwrap();
//! let out = device.allocate(8)?;
//! device.launch(&kernel, LaunchShape::new(1, 40), &[&out.to_le_bytes()])?;
//!
//! let mut mask = [0; 8];
//! device.read(out, &mut mask)?;
//! assert_eq!(u64::from_le_bytes(mask), (1 << 40) - 1);
//! # Ok::<(), waveport_sim::Error>(())
//! ```
#![warn(missing_docs)]

mod code;
mod config;
mod decode;
mod device;
mod error;
mod exec;
mod fault;
mod hip;
#[doc(hidden)]
pub mod host;
mod memory;
mod stats;

pub use config::{BlockOrder, Config, Dim3, LaunchShape, Meaning};
pub use device::{Device, Kernel, Module};
pub use error::Error;
pub use fault::{Absence, Access, Fault, FaultKind, Rival, Sink, SourceLine, Spot};
pub use memory::{Allocation, ElementType, MemoryKind};
pub use stats::{KernelStats, Stats};
pub use waveport_ir::Target;
