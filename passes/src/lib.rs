//! waveport's lowering passes and hazard checks. A pass reads the IR and returns edits and remarks; it touches no file.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

mod analysis;
mod checks;
mod launch_bounds;
mod pass;

pub use analysis::Control;
pub use checks::{Hazard, check_flow, check_launches};
pub use pass::{Cost, FUSE, Pass, Unit};

/// The default passes, in the order in which they run.
pub const PASSES: &[Pass] = &[launch_bounds::PASS];
