//! Starts, watches and stops child processes: tools, users' programs and workers.
//!
//! libclang and LLVM run only in workers, so that a crash or a hang costs one file and no more. A worker is the running
//! program started again. It leads a process group, which holds the clang and lld that it starts.

mod cores;
mod own_program;
mod serve;
mod tool;
mod watch;
mod wire;
mod worker;

pub use cores::{Cores, tasks};
pub use own_program::{own_code, own_library, restart_as};
pub use serve::{WORKER_NAME, announce, reach, serve};
pub use tool::{ToolFailure, ToolOutput, is_out_of_memory, run_attached, run_tool};
pub use watch::{Limits, TICK};
pub use wire::{Event, Milestone, Step};
pub use worker::{Cause, Failure, Worker};
