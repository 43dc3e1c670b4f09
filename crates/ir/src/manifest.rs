//! `manifest.json`: the record of one compilation.

use crate::{Finding, Instruction, Remark, Target};
use serde::{Deserialize, Serialize};

/// Fields may be added within a version. Any other change needs a new one, and a migration.
pub const MANIFEST_VERSION: u32 = 1;

/// A stage of the pipeline. They are ordered as they run.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// Finds the exact port, the kernels and the launches.
    Parse,
    /// Partitions the launches into fusion groups.
    Graph,
    /// Runs the passes on each group.
    Lowering,
    /// Emits HIP and code objects.
    CodegenAndJit,
    /// Describes how to launch each group.
    #[default]
    BuildInstruction,
}

/// What a compilation read, wrote and found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this format.
    pub version: u32,
    /// The last stage that ran.
    pub stage: Stage,
    /// The GPUs compiled for.
    pub targets: Vec<Target>,
    /// The inputs and the user's headers that they include, sorted by output path.
    pub files: Vec<FileRecord>,
    /// Sorted by place.
    pub findings: Vec<Finding>,
}

impl Manifest {
    #[doc(hidden)]
    pub fn new(stage: Stage, targets: Vec<Target>, files: Vec<FileRecord>, findings: Vec<Finding>) -> Self {
        Self { version: MANIFEST_VERSION, stage, targets, files, findings }
    }
}

/// How a file takes part in a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileRole {
    /// A translation unit with device code.
    Device,
    /// A C or C++ translation unit without.
    Host,
    /// A header, or a source file that another one includes.
    Included,
}

/// One of the user's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileRecord {
    /// The path by which the user named it.
    pub source: String,
    /// The path of its port, within the output folder.
    pub output: String,
    /// How it takes part in a build.
    pub role: FileRole,
    /// The CUDA functions that its own text calls and that the port knows.
    pub apis: Vec<String>,
    /// One for each target that it compiled for.
    pub code_objects: Vec<CodeObject>,
    /// With several AMD targets, the path of the `.hipfb` file that holds their code objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// Empty unless clang parsed the file.
    pub groups: Vec<GroupRecord>,
}

impl FileRecord {
    #[doc(hidden)]
    pub fn new(source: String, output: String, role: FileRole) -> Self {
        Self {
            source,
            output,
            role,
            apis: Vec::new(),
            code_objects: Vec::new(),
            bundle: None,
            groups: Vec::new(),
        }
    }
}

/// A `.hsaco` or `.ptx` file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CodeObject {
    /// The GPU that it runs on.
    pub target: Target,
    /// Its path within the output folder.
    pub path: String,
}

impl CodeObject {
    #[doc(hidden)]
    pub fn new(target: Target, path: String) -> Self {
        Self { target, path }
    }
}

/// One fusion group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GroupRecord {
    /// Unique within the file. It also names the group's dumps.
    pub name: String,
    /// The names of its kernels.
    pub kernels: Vec<String>,
    /// Where its launches are, as `file:line:column`.
    pub launches: Vec<String>,
    /// For each of those, the name of the kernel that it starts. `None` if that is not known.
    #[serde(default)]
    pub launched_kernels: Vec<Option<String>>,
    /// The name of the kernel that does the work of all its launches, if there are several.
    #[serde(default)]
    pub fused_kernel: Option<String>,
    /// How that kernel's launch follows from the group's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fused_launch: Option<FusedLaunch>,
    /// The edges of the graph that end at its launches.
    #[serde(default)]
    pub dependences: Vec<DependenceRecord>,
    /// What the passes said.
    pub remarks: Vec<Remark>,
    /// One for each compiled kernel and target.
    pub instructions: Vec<Instruction>,
}

/// How a fused kernel is launched. It takes its members' values, then their grids and their blocks if those differ, and
/// last one byte. Its launcher checks more than is recorded here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FusedLaunch {
    /// One for each of the group's launches.
    pub members: Vec<FusedMember>,
    /// Whether the members' blocks follow one another along x. Otherwise each block works for every member.
    pub is_side_by_side: bool,
    /// Whether it is passed each member's grid.
    pub takes_grids: bool,
    /// Whether it is passed each member's block.
    pub takes_blocks: bool,
}

/// One of the launches that a fused kernel stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FusedMember {
    /// For each of its parameters, the index of the fused kernel's that has the same value.
    pub arguments: Vec<usize>,
    /// The first member that has the same grid.
    pub grid_of: usize,
    /// The first member that has the same block.
    pub block_of: usize,
    /// The block that it must have, if there is one.
    pub block: Option<[u32; 3]>,
    /// Whether its grid must be a single block.
    pub is_one_block: bool,
}

/// One edge of the graph: why a launch stays after an earlier one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DependenceRecord {
    /// The name of the earlier launch's group. That is this group if the two are fused.
    pub from_group: String,
    /// The index of the earlier launch among that group's launches.
    pub from_launch: usize,
    /// The index of the later launch among this group's launches.
    pub to_launch: usize,
    /// `read-after-write`, `write-after-read`, `write-after-write`, `stream-order`, `host-effect` or `unknown`; or
    /// `none`, between neighbours that are independent and did not fuse.
    pub kind: String,
    /// The buffer, the host code, or the kernel whose accesses are not known.
    pub subject: Option<String>,
    /// Between neighbouring launches that did not fuse: the kind of reason, such as `other-thread`.
    pub cause: Option<String>,
    /// That reason, in the user's terms.
    pub reason: Option<String>,
}
