//! Compiles CUDA into HIP that computes the same results on AMD's 64-lane wavefronts.
//!
//! ```no_run
//! use waveport::{Options, Target};
//!
//! let mut options = Options::new(["kernels"], "out");
//! options.targets = vec![Target::Gfx942, Target::Gfx1100];
//! let report = waveport::compile(&options)?;
//! for finding in &report.manifest().findings {
//!     eprintln!("{}: {}", finding.location, finding.message);
//! }
//! for group in report.manifest().files.iter().flat_map(|file| &file.groups) {
//!     for instruction in &group.instructions {
//!         println!("{} uses {} registers", instruction.kernel, instruction.resources.vgprs);
//!     }
//! }
//! # Ok::<(), waveport::Error>(())
//! ```
#![warn(missing_docs)]

#[allow(missing_docs, reason = "reached only through `internal`")]
mod cache;
mod codec;
mod codegen;
mod cuda_release;
mod devices;
mod driver;
mod entry;
mod error;
mod files;
mod graph;
#[allow(missing_docs, reason = "reached only through `internal`")]
mod hipify;
mod instruction;
#[doc(hidden)]
pub mod internal;
mod lowering;
mod options;
mod output;
mod parse;
mod pipeline;
mod probes;
mod process;
mod project;
mod record;
mod report;
mod run;
mod settings;
mod slowdowns;
mod support;
mod timings;
mod toolchain;
#[allow(missing_docs, reason = "reached only through `internal`")]
mod toolkit;

pub use cuda_release::CudaRelease;
pub use devices::{Machine, ToolchainPart, machine};
pub use error::Error;
pub use options::{Cache, Options, Passes};
pub use output::Difference;
pub use process::Milestone;
pub use report::{PortedText, Progress, Report, SourceText};
pub use run::{
    Explanation, Place, Rounding, RunOptions, RunOutcome, RunReport, Verdict, Verification, VerifyOptions,
    run, verify,
};
pub use settings::Emit;
pub use waveport_ir::{
    Access, Argument, CodeCounts, CodeObject, DependenceRecord, Extent, Field, FieldKind, FileRecord,
    FileRole, Finding, FindingId, FusedLaunch, FusedMember, GroupRecord, Instruction, LaunchShape, Location,
    Manifest, Remark, Resources, Severity, Stage, Target,
};
pub use waveport_runtime::DeviceInfo;
pub use waveport_runtime::timing::Times;
pub use waveport_sim::{BlockOrder, KernelStats};

/// Does what `waveport compile` does, and prints nothing.
///
/// Trouble with an input is a [`Finding`] in the report, and never stops the other inputs. An [`Error`] means
/// that the call as a whole could not be carried out.
///
/// Files are compiled in child processes, so a compiler's crash cannot end the caller. Each is the calling program
/// started again, which waveport takes over before its `main` runs.
pub fn compile(options: &Options) -> Result<Report, Error> {
    compile_with_progress(options, |_| {})
}

/// Like [`compile`], and calls `observe` from one of its threads as each translation unit reaches a [`Milestone`].
pub fn compile_with_progress(
    options: &Options,
    observe: impl Fn(Progress<'_>) + Sync,
) -> Result<Report, Error> {
    driver::compile(options, &observe)
}
