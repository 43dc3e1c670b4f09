//! Launches, the dependences between them, and their partition into fusion groups.

use crate::module::id;
use crate::{FusedLaunch, KernelId, LaunchId, Parameter};
use petgraph::Direction::Incoming;
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

id!(GroupId, "group");
id!(BufferId, "buffer");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FusionGraph {
    /// Node `n` is launch `n`. An edge points from the earlier launch to the later one.
    pub dependences: DiGraph<LaunchId, Dependence>,
    /// The host's name for each [`BufferId`]. Two buffers may have one name.
    pub buffers: Vec<String>,
    /// In an order that respects every edge.
    pub groups: Vec<Group>,
    /// Why a launch did not fuse with the one before it in its function.
    pub obstacles: BTreeMap<LaunchId, Obstacle>,
}

/// Why one launch must stay after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Dependence {
    ReadAfterWrite(BufferId),
    WriteAfterRead(BufferId),
    WriteAfterWrite(BufferId),
    StreamOrder,
    /// With the host code that stands between them.
    HostEffect(String),
    /// With the kernel whose accesses are not known.
    Unknown(String),
}

impl Dependence {
    fn buffer(&self) -> Option<BufferId> {
        match *self {
            Self::ReadAfterWrite(buffer) | Self::WriteAfterRead(buffer) | Self::WriteAfterWrite(buffer) => {
                Some(buffer)
            }
            Self::StreamOrder | Self::HostEffect(_) | Self::Unknown(_) => None,
        }
    }
}

impl LaunchId {
    /// The launch before it in source order. The first has none.
    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }
}

impl FusionGraph {
    /// The edges that end at a launch, newest first, each with the launch that it comes from.
    pub fn edges_to(&self, later: LaunchId) -> impl Iterator<Item = (LaunchId, &Dependence)> {
        let edges = self.dependences.edges_directed(later.0.into(), Incoming);
        edges.map(|edge| (self.dependences[edge.source()], edge.weight()))
    }

    /// Whether nothing but buffers and their stream orders a launch after the one before it.
    pub fn may_join(&self, later: LaunchId) -> bool {
        let is_barrier =
            |(_, edge): (_, &Dependence)| matches!(edge, Dependence::HostEffect(_) | Dependence::Unknown(_));
        !self.obstacles.contains_key(&later) && !self.edges_to(later).any(is_barrier)
    }

    /// The buffers through which some neighbouring launches depend on one another.
    pub fn buffers_between(&self, launches: &[LaunchId]) -> BTreeSet<BufferId> {
        let edges = launches.iter().flat_map(|&later| self.edges_to(later));
        edges
            .filter(|(earlier, _)| launches.contains(earlier))
            .filter_map(|(_, edge)| edge.buffer())
            .collect()
    }

    pub fn name_of(&self, buffer: BufferId) -> &str {
        &self.buffers[buffer.0 as usize]
    }

    /// The buffer, the host code or the kernel that an edge is about.
    pub fn subject<'a>(&'a self, edge: &'a Dependence) -> Option<&'a str> {
        match edge {
            Dependence::HostEffect(subject) | Dependence::Unknown(subject) => Some(subject),
            _ => edge.buffer().map(|buffer| self.name_of(buffer)),
        }
    }

    pub fn describe(&self, edge: &Dependence) -> String {
        let kind = if let Dependence::Unknown(_) = edge { "unknown-accesses" } else { edge.into() }
            .replace('-', " ");
        self.subject(edge).map_or(kind.clone(), |subject| format!("{kind} of {subject}"))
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
    /// The same of the host function that checks the arguments and launches it.
    pub launcher: String,
    pub parameters: Vec<Parameter>,
    pub launch: FusedLaunch,
    /// For each of the group's launches.
    pub bodies: Vec<BodyNeeds>,
}

impl Fusion {
    /// Whether it is launched as each of its members is.
    pub fn has_one_shape(&self) -> bool {
        !self.launch.takes_grids && !self.launch.takes_blocks
    }
}

/// What a kernel's body must be told in order to run within a fused kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BodyNeeds {
    /// Its own launch's `gridDim`, `blockDim` and `blockIdx`, where the fused launch has others.
    pub grid_size: bool,
    pub block_size: bool,
    pub block_index: bool,
    /// Which turn of its loop to take, where the members' loops become one.
    pub turns: bool,
}

impl BodyNeeds {
    pub fn union(self, other: Self) -> Self {
        Self {
            grid_size: self.grid_size || other.grid_size,
            block_size: self.block_size || other.block_size,
            block_index: self.block_index || other.block_index,
            turns: self.turns || other.turns,
        }
    }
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
    /// A floating-point result might change.
    Rounding,
    NotUnderstood,
    /// The text cannot be edited.
    Text,
    /// Another build could compile different code.
    Configuration,
    Limit,
    /// The fused kernel was compiled, and found worse.
    Measured,
}
