//! One text of a unit, and what clang makes of it on demand.

use super::flow::{self, Wanted};
use crate::process::Step;
use crate::toolchain::{UNOPTIMISED_BITCODE, Workspace};
use std::sync::OnceLock;
use waveport_ir::flow::Flow;
use waveport_ir::{Finding, FindingId, Target};

type Bitcode = Result<Vec<u8>, Vec<Finding>>;

pub struct Port<'a> {
    pub workspace: Workspace<'a>,
    first_bitcode: OnceLock<Bitcode>,
    flows: OnceLock<Vec<Flow>>,
}

impl<'a> Port<'a> {
    pub fn new(workspace: Workspace<'a>) -> Self {
        Self { workspace, first_bitcode: OnceLock::new(), flows: OnceLock::new() }
    }

    /// The same text with the directives that name the user's own files and lines, if the run wants them.
    pub fn marked(&self) -> Result<Option<Self>, Vec<Finding>> {
        let (workspace, names) = (&self.workspace, &self.workspace.settings.source_names);
        if names.is_empty() {
            return Ok(None);
        }
        let marks = workspace.project.line_marks(names).map_err(|cause| workspace.fault(cause))?;
        workspace.tuned(&marks).map(|marked| Some(Self::new(marked))).map_err(|cause| workspace.fault(cause))
    }

    /// The targets are sorted, so the first has 64 lanes if any has.
    fn first_target(&self) -> Target {
        self.workspace.settings.clang_targets()[0]
    }

    fn compile(&self, target: Target) -> Bitcode {
        let workspace = &self.workspace;
        let bitcode = workspace
            .timings
            .time(Step::Clang, || workspace.compile_for_device(target, &UNOPTIMISED_BITCODE));
        bitcode.map_err(|errors| workspace.findings(FindingId::CompileError, &errors))
    }

    /// Unoptimised.
    pub fn bitcode(&self, target: Target) -> Bitcode {
        if target == self.first_target() {
            self.first_bitcode().map(<[u8]>::to_vec)
        } else {
            self.compile(target)
        }
    }

    /// The flows and the hazard checks share this one with the back end.
    pub fn first_bitcode(&self) -> Result<&[u8], Vec<Finding>> {
        self.first_bitcode.get_or_init(|| self.compile(self.first_target())).as_deref().map_err(Vec::clone)
    }

    pub(super) fn set_first_bitcode(&self, bitcode: Vec<u8>) {
        let _ = self.first_bitcode.set(Ok(bitcode));
    }

    /// Whether [`first_bitcode`](Self::first_bitcode) costs nothing.
    pub fn has_bitcode(&self) -> bool {
        self.first_bitcode.get().is_some_and(Result::is_ok)
    }

    /// Empty if the port does not compile.
    pub fn flows(&self) -> &[Flow] {
        self.flows.get_or_init(|| {
            let Ok(bitcode) = self.first_bitcode() else { return Vec::new() };
            self.workspace
                .timings
                .time(Step::Hazards, || flow::flows(bitcode, Wanted::Always))
                .unwrap_or_default()
        })
    }
}
