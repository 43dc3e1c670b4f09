//! What the passes make of a group.

use crate::{Edit, FileId, KernelId};
use serde::{Deserialize, Serialize};

/// An edit of the exact port of one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    pub file: FileId,
    pub edit: Edit,
}

/// What a pass did to a group, or why it could not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Remark {
    /// The name of the pass.
    pub pass: String,
    /// Whether it changed the code.
    pub applied: bool,
    /// The change, or the reason against it.
    pub message: String,
}

impl Remark {
    #[doc(hidden)]
    pub fn new(pass: &str, applied: bool, message: String) -> Self {
        Self { pass: pass.to_owned(), applied, message }
    }
}

/// What an edit relies on. Whoever launches the compiled kernel must keep to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assumption {
    /// Each block has a shape that one of the known launches asks for.
    KnownBlockShapes,
    /// No block has more threads than the largest that a known launch asks for.
    KnownBlockSize,
    /// No buffer that the kernel writes overlaps another of its arguments.
    DistinctBuffers,
}

/// The record that a pass has changed a kernel. Code reads this, while a [`Remark`] is for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub pass: String,
    pub kernel: KernelId,
    pub assumptions: Vec<Assumption>,
}

/// The edits and remarks of one pass, or of all the passes so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lowered {
    pub edits: Vec<FileEdit>,
    /// Support headers that the unit must include, as in `waveport/warp.h`.
    pub headers: Vec<String>,
    pub remarks: Vec<Remark>,
    pub changes: Vec<Change>,
    /// Kernels that a pass would change, if their compiled code turned out to spill.
    pub waits_for_spills: Vec<KernelId>,
}

impl Lowered {
    pub fn extend(&mut self, other: Lowered) {
        self.edits.extend(other.edits);
        self.headers.extend(other.headers);
        self.remarks.extend(other.remarks);
        self.changes.extend(other.changes);
        self.waits_for_spills.extend(other.waits_for_spills);
    }

    pub fn changes_code(&self) -> bool {
        !self.edits.is_empty() || !self.headers.is_empty()
    }

    /// The changes that were made to one kernel.
    pub fn changes_to(&self, kernel: KernelId) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(move |change| change.kernel == kernel)
    }
}
