//! Ports a whole program, builds it for the CPU device, and runs it in a child process.

mod build;
#[allow(missing_docs, reason = "reached only through `internal`")]
mod child;
mod compare;
mod execution;
mod explain;
mod rounding;
mod sources;
mod verify;

pub use child::{HOST_NAME, Run, Streams, host};
pub use execution::{RunOptions, RunOutcome, RunReport, device_config, run};
pub use explain::{Explanation, Place, explain_flaws, explain_stop};
pub use rounding::Rounding;
pub use verify::{Verdict, Verification, VerifyOptions, reference_config, reference_options, verify};

use crate::project::{File, Project};
use crate::settings::Purpose;
use crate::toolchain::Toolchain;
use crate::{Error, FileRole, Finding, FindingId, Options, Stage, driver, files};
use std::path::PathBuf;
use tempfile::TempDir;

/// A program that is ready to run.
pub struct Program {
    /// What it sees as `argv[0]`.
    name: PathBuf,
    project: Project,
    toolchain: Toolchain,
    folder: TempDir,
}

/// What porting and building found, and the program if there is one.
#[allow(missing_docs, reason = "reached only through `internal`")]
pub struct Built {
    pub findings: Vec<Finding>,
    pub program: Option<Program>,
}

impl Program {
    /// Builds for the one target in `options`.
    pub fn build(options: &Options) -> Result<Built, Error> {
        let options = &Options {
            stage: Stage::Lowering,
            emit: vec![crate::Emit::Hip],
            output: PathBuf::new(),
            compare: false,
            depfile: None,
            purpose: Purpose::Run,
            ..options.checked()?
        };
        if options.targets.iter().any(|target| target.is_nvidia()) {
            return Err(Error::Usage("the CPU device is an AMD GPU: give --arch a gfx target".to_owned()));
        }
        if options.targets.len() > 1 {
            return Err(Error::Usage("the CPU device is one GPU: give --arch a single target".to_owned()));
        }
        let toolchain = Toolchain::find()?;
        let pool = &driver::Pool::new(options)?;
        let report = driver::compile_in(pool, options, &|_| {})?;
        let (mut findings, project) = (report.manifest.findings, report.project);
        if findings.iter().any(leaves_no_program) {
            return Ok(Built { findings, program: None });
        }

        let folder = files::scratch_folder()?;
        let failures = build::build(pool, options, &toolchain, &project, folder.path())?;
        // Files may define the same device names unless they are linked, so that is only the second try.
        let is_unlinked = |file: &File| file.role == FileRole::Device && !file.flags.is_relocatable;
        if project.indices(is_unlinked).len() > 1
            && failures.iter().any(|failure| failure.id == FindingId::LinkError)
        {
            return Self::build(&Options { is_relocatable: true, ..options.clone() });
        }
        let name = options.inputs.first().map_or("program".into(), |input| input.with_extension(""));
        let program = failures.is_empty().then_some(Program { name, project, toolchain, folder });
        findings.extend(failures);
        Ok(Built { findings: driver::tidy(findings), program })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// What AMD's hardware or compiler would get wrong, and the reference does not.
const HAZARDS: [FindingId; 7] = {
    use FindingId::*;
    [SpinLock, WarpWait, DivergentSync, PartialBarrier, WideShift, UndefinedValue, MissingReturn]
};

/// Other errors concern code that stops the program if it is reached.
fn leaves_no_program(finding: &Finding) -> bool {
    use FindingId::*;
    finding.is_error()
        && (HAZARDS.contains(&finding.id)
            || matches!(
                finding.id,
                UnreadableInput
                    | UnwritableOutput
                    | UnsupportedApi
                    | UnsupportedHeader
                    | TensorCore
                    | ExistingHipBranch
                    | MissingHeader
                    | CompileError
                    | LimitExceeded
                    | CompilerCrash
                    | InternalError
            ))
}
