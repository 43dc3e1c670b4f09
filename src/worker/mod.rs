//! Worker processes. libclang and LLVM run only in them, so that a crash or a hang costs one file and no more.
//!
//! A worker is the running program started again, which a constructor turns into a worker before `main`. That
//! works in any program that links waveport. It leads a process group, which holds the clang and lld that it starts.

mod cores;
mod entry;
mod process;
mod watch;
mod wire;

pub use cores::{SpareCores, spread};
pub use entry::{announce, reach, restart_as};
pub use process::{Cause, Failure, Worker};
pub use watch::Limits;
pub use wire::Event;
