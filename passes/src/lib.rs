//! waveport's lowering passes. A pass reads the IR and returns edits and remarks; it touches no file.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

mod launch_bounds;

use waveport_ir::{Group, Lowered, Module};

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(&Module, &Group) -> Lowered,
}

/// The default passes, in the order in which they run.
pub const PASSES: &[Pass] = &[launch_bounds::PASS];
