//! What waveport knows of a program. Each fact is pure, is worked out on demand, and has one answer.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

pub mod analysis;
pub mod program;
