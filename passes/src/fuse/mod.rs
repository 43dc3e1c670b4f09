//! Finds the launches that can run as one, and writes the code that makes them.
//!
//! A [`Survey`] gathers the facts from which the graph stage builds its graph. [`partition`] reads that graph's edges
//! and chooses the groups. The `fuse` pass then writes each group's C++.
//!
//! A group is a run of neighbouring launches in one block of statements. Nothing changes its order, so groups cannot
//! form a cycle. What cannot be shown here is checked at the launch, which falls back on the original kernels.

mod buffers;
mod builds;
mod emit;
mod gap;
mod member;
mod partition;
mod places;
mod plan;
mod source;
mod survey;

pub use buffers::{BufferUse, Buffers};
pub use emit::HEADER;
pub(crate) use emit::{PASS, twin};
pub use partition::partition;
pub use source::Input;
pub use survey::{Request, Survey};

use waveport_ir::{Cause, FileId, Obstacle};

/// The file that the unit starts from, as opposed to the headers that it includes.
const MAIN_FILE: FileId = FileId(0);

/// Why a launch stays apart from the one before it.
#[derive(Clone)]
pub struct Refusal {
    pub obstacle: Obstacle,
    /// The host code or the kernel that the later launch depends on, if that is why.
    pub subject: Option<String>,
}

fn refusal(cause: Cause, reason: impl Into<String>) -> Refusal {
    Refusal { obstacle: Obstacle { cause, reason: reason.into() }, subject: None }
}

impl Refusal {
    fn about(self, subject: String) -> Self {
        Self { subject: Some(subject), ..self }
    }
}
