//! The plain data that waveport's stages exchange. Everything here prints and serialises.
//!
//! This crate is a part of waveport's implementation. Only what `waveport` re-exports is stable.

mod edit;
mod finding;
pub mod flow;
mod graph;
mod instruction;
mod linkage;
mod lowered;
mod manifest;
mod module;
mod print;
mod repair;
mod symbols;
pub mod syntax;
mod target;
pub mod text_form;
pub mod tokens;
mod verify;

pub use edit::{Edit, EditError, EditSet};
pub use finding::{Finding, FindingId, Location, Severity};
pub use graph::{BodyNeeds, BufferId, Cause, Dependence, Fusion, FusionGraph, Group, GroupId, Obstacle};
pub use instruction::{Access, Argument, CodeCounts, Field, FieldKind, Instruction, LaunchShape, Resources};
pub use linkage::{Interface, Linkage, OtherUse};
pub use lowered::{Assumption, Change, FileEdit, Lowered, Remark};
pub use manifest::{
    CodeObject, DependenceRecord, FileRecord, FileRole, FusedLaunch, FusedMember, GroupRecord,
    MANIFEST_VERSION, Manifest, Stage,
};
pub use module::{
    Extent, FileId, Kernel, KernelId, Launch, LaunchArgument, LaunchId, Module, Parameter, SourceFile, Span,
};
pub use print::Printed;
pub use repair::Repair;
pub use symbols::{demangled, is_code_of, template_name};
pub use target::Target;
pub use verify::{VerifyError, verify_graph, verify_lowered, verify_module};
