//! waveport's lowering passes and hazard checks. A pass reads the IR and returns edits and remarks; it touches no file.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

mod assumptions;
mod bank_conflicts;
mod barriers;
mod checks;
mod cross_lane;
mod fill_wavefront;
mod float_atomics;
pub mod fuse;
mod lanes;
mod launch_bounds;
mod matrix;
mod pass;
mod restrict;
pub mod results;
mod verdict;
mod widen;

pub use assumptions::Assumptions;
pub use checks::{Hazard, check_flows, check_launches};
pub use pass::{Cost, FUSE, Pass, Unit};
pub use verdict::Verdicts;

/// The default passes, in the order in which they run.
pub const PASSES: &[Pass] = &[
    fuse::PASS,
    fill_wavefront::PASS,
    launch_bounds::PASS,
    cross_lane::PASS,
    widen::PASS,
    matrix::PASS,
    barriers::PASS,
    float_atomics::PASS,
    restrict::PASS,
    bank_conflicts::PASS,
];
