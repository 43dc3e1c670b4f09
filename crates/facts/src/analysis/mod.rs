//! Facts about a kernel's flow that several checks share.

mod control;
pub mod folding;
mod threads;

pub use control::{Control, Loop};
pub use threads::Threads;
