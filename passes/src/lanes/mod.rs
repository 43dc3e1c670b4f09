//! What the passes on warps share: shuffles in the flow and in the syntax, and the proofs about them.

mod bits;
mod paths;
mod rewrite;
mod scans;
mod shuffles;
mod steps;
mod trees;
mod two_levels;
mod users;

pub use bits::may_fold_wrongly;
pub use rewrite::{PlacedEdit, indentation, place, prepend};
pub use scans::scans_in;
pub use shuffles::{Direction, Shuffle};
pub use trees::Plan;
pub use two_levels::two_level_reductions;
pub use users::Kernels;
