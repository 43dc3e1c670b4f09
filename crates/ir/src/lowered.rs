//! What the passes make of a group.

use crate::{Edit, FileId};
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

/// The edits and remarks of one pass, or of all the passes so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lowered {
    pub edits: Vec<FileEdit>,
    /// Support headers that the unit must include, as in `waveport/warp.h`.
    pub headers: Vec<String>,
    pub remarks: Vec<Remark>,
}

impl Lowered {
    pub fn extend(&mut self, other: Lowered) {
        self.edits.extend(other.edits);
        self.headers.extend(other.headers);
        self.remarks.extend(other.remarks);
    }

    pub fn changes_code(&self) -> bool {
        !self.edits.is_empty() || !self.headers.is_empty()
    }

    /// Whether a pass says that it changed the group.
    pub fn has_applied(&self, pass: &str) -> bool {
        self.remarks.iter().any(|remark| remark.applied && remark.pass == pass)
    }
}
