//! Launches, the dependences between them, and their partition into fusion groups.

use crate::module::id;
use crate::{Edit, KernelId, LaunchId, Parameter};
use petgraph::graph::DiGraph;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

id!(GroupId, "group");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FusionGraph {
    /// Node `n` is launch `n`. An edge points from the earlier launch to the later one.
    pub dependences: DiGraph<LaunchId, Dependence>,
    /// In an order that respects every edge.
    pub groups: Vec<Group>,
    /// Why a launch did not fuse with the one before it in its function.
    pub obstacles: BTreeMap<LaunchId, Obstacle>,
}

/// Why one launch must stay after another. The string names the buffer, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Dependence {
    ReadAfterWrite(String),
    WriteAfterRead(String),
    WriteAfterWrite(String),
    StreamOrder,
    /// With the host code that stands between them.
    HostEffect(String),
    /// With the kernel whose accesses are not known.
    Unknown(String),
}

impl Dependence {
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::ReadAfterWrite(it) | Self::WriteAfterRead(it) | Self::WriteAfterWrite(it) => Some(it),
            Self::HostEffect(it) | Self::Unknown(it) => Some(it),
            Self::StreamOrder => None,
        }
    }
}

impl fmt::Display for Dependence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReadAfterWrite(buffer) => write!(f, "read after write of {buffer}"),
            Self::WriteAfterRead(buffer) => write!(f, "write after read of {buffer}"),
            Self::WriteAfterWrite(buffer) => write!(f, "write after write of {buffer}"),
            Self::StreamOrder => f.write_str("stream order"),
            Self::HostEffect(code) => write!(f, "host effect of {code}"),
            Self::Unknown(kernel) => write!(f, "unknown accesses of {kernel}"),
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
    /// Present if it has more than one launch.
    pub fusion: Option<Fusion>,
}

/// The kernel that does the work of a group's launches. Theirs remain, for when the check at the launch fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fusion {
    /// In the global namespace, and no other function's name.
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    /// Whether it is launched as each of its members is.
    pub has_one_shape: bool,
    /// What was done, for a remark.
    pub summary: String,
    /// Of the unit's own file. They are in CUDA's spelling if the targets are NVIDIA's.
    #[serde(skip)]
    pub edits: Vec<Edit>,
    pub headers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub cause: Cause,
    /// In the user's terms.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    /// One launch can run without the other.
    ControlFlow,
    HostEffect,
    Stream,
    Shape,
    /// One launch may touch what another thread of the other writes.
    OtherThread,
    /// A barrier or a warp operation would meet the wrong threads.
    Cooperation,
    NotUnderstood,
    /// The text cannot be edited or copied.
    Text,
    /// Another build could compile different code.
    Configuration,
    Limit,
    /// The fused kernel was compiled, and found worse.
    Measured,
}
