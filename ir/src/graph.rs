//! Launches, the dependences between them, and their partition into fusion groups.

use crate::module::id;
use crate::{KernelId, LaunchId};
use petgraph::graph::DiGraph;
use serde::{Deserialize, Serialize};
use std::fmt;

id!(GroupId, "group");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FusionGraph {
    /// Node `n` is launch `n`. An edge points from the earlier launch to the later one.
    pub dependences: DiGraph<LaunchId, Dependence>,
    /// In an order that respects every edge.
    pub groups: Vec<Group>,
}

/// Why one launch must stay after another. The string names the buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dependence {
    ReadAfterWrite(String),
    WriteAfterRead(String),
    WriteAfterWrite(String),
    StreamOrder,
}

impl fmt::Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReadAfterWrite(buffer) => write!(f, "read after write of {buffer}"),
            Self::WriteAfterRead(buffer) => write!(f, "write after read of {buffer}"),
            Self::WriteAfterWrite(buffer) => write!(f, "write after write of {buffer}"),
            Self::StreamOrder => f.write_str("stream order"),
        }
    }
}

/// Launches that run as one, or a kernel that is never launched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub id: GroupId,
    /// Unique within the unit, and safe as a file name.
    pub name: String,
    pub launches: Vec<LaunchId>,
    pub kernels: Vec<KernelId>,
}
