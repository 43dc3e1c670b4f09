//! Facts about the values that device code computes, which hold whatever launches it.

mod bounds;
mod classes;
mod code;
mod paths;
mod regions;

pub use bounds::{Bounder, Bounds};
pub use regions::{Region, Regions};
