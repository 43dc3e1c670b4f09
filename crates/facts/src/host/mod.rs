//! Facts about the host's code: its variables and buffers, and the launches that it makes.

mod blocks;
mod buffers;
mod effects;
mod sites;
mod sizes;
mod symbols;
mod variables;

pub use blocks::{Bound, Shape, integer_argument};
pub use buffers::{Buffer, Memory};
pub use effects::{Effects, Interpreter};
pub use sites::{Block, Site, has_labels, inspects_graphs, parameters, statement_of};
pub use sizes::{Size, Sizer};
pub use symbols::Symbol;
pub use variables::{Access, Part, is_assignment};
