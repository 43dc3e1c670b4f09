//! Facts about a kernel, from the syntax tree and from its flow.

mod addresses;
mod behaviour;
mod control;
mod divergence;
pub mod folding;
pub mod global_index;
mod indices;
mod origins;
mod polynomial;
mod reach;
mod rounding;
mod symbol;
mod threads;

pub use behaviour::{Access, Behaviour, Call, Guard, Induction, Value, analyse};
pub use control::{Control, Loop};
pub use divergence::{all_threads_reach, divergent_blocks_without_overflow};
pub use indices::{BlockShape, Claim, Domain, Indices, Interval, Number, Thread, WARP};
pub use origins::{Base, Origin, origins, roots};
pub use polynomial::{Atom, Coordinate, Field, Fit, Index, Polynomial, common_divisor};
pub use reach::{Builtin, Reach};
pub use rounding::{Product, Rounding};
pub use threads::{Blocks, Threads};
