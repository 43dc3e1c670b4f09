//! What waveport knows of a program. Each fact is pure, is worked out on demand, and has one answer.
//!
//! A pass starts from a [`Program`]. The facts about it are grouped by what they speak of:
//!
//! - [`text`]: macros and `#if` branches, and what another build of the same text could change.
//! - [`host`]: the host's variables and buffers, and the shapes of its launches.
//! - [`device`]: what a kernel reaches, where its pointers point, its indices, and where its threads part ways.
//! - [`values`]: the bounds of numbers, where variables are unset, and which accesses may meet.
//! - [`library`]: what the functions do whose code the syntax tree does not have.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

mod callers;
pub mod device;
pub mod host;
mod interface;
mod kernels;
pub mod library;
mod program;
pub mod text;
pub mod values;

pub use kernels::{Family, has_warps_apart};
pub use program::{Obstacle, Program, flood, listed};
