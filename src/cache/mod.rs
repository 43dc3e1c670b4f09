//! The cache: results of units, machine code of heavy kernels, and precompiled headers.
//!
//! An entry's key covers all that is known before the work starts. What the work then reads from the system is
//! kept beside it as snapshots, which a hit checks. `docs/cache.md` describes the format.

pub mod inputs;
mod mentions;
mod snapshot;
mod store;
mod upkeep;

pub use mentions::Mentions;
pub use snapshot::{Snapshot, Snapshots};
pub use store::{Key, Kind, Store};
pub use upkeep::{Counts, Size, Usage};
