//! Reads each kernel's flow from the unit's bitcode, and runs the hazard checks on it.

use crate::parse::flow::{Wanted, flows};

use crate::codegen::{self, UNOPTIMISED_BITCODE};
use crate::diagnostics::Diagnostic;
use crate::instruction::is_code_of;
use crate::project::File;
use crate::schedule::Workspace;
use crate::timings::Step;
use waveport_ir::{Finding, Module, Target};
use waveport_passes::check_flow;

pub fn find(
    workspace: &Workspace<'_>,
    file: &File,
    module: &Module,
    target: Target,
    bitcode: &[u8],
) -> Vec<Finding> {
    let search = |bitcode: &[u8]| {
        let mut findings = Vec::new();
        let users = |symbol: &str| module.kernels.iter().any(|kernel| is_code_of(module, kernel, symbol));
        for flow in flows(bitcode, Wanted::IfThreadsWait)?.into_iter().filter(|flow| users(&flow.symbol)) {
            for hazard in check_flow(module, &flow, target) {
                let places =
                    flow.values[hazard.value].places.iter().map(|it| (it.file.clone(), it.line, it.column));
                let location = Diagnostic { places: places.collect(), ..Diagnostic::default() }.location(
                    workspace.project,
                    &workspace.root,
                    file,
                );
                findings.push(Finding::new(
                    hazard.id,
                    hazard.severity,
                    location,
                    hazard.message,
                    hazard.advice,
                ));
            }
        }
        Ok(findings)
    };
    // HIP that is taken as it is was written for wavefronts.
    if file.is_verbatim || module.kernels.is_empty() {
        return Vec::new();
    }
    let found: Result<_, String> = workspace.timings.time(Step::Hazards, || {
        let unplaced = search(bitcode)?;
        // Line tables slow every step down, so only a unit with a hazard is compiled again with them.
        let flags = [&UNOPTIMISED_BITCODE[..], &codegen::LINE_TABLES].concat();
        match (!unplaced.is_empty()).then(|| codegen::clang(workspace, file, target, &flags)) {
            Some(Ok(bitcode)) => search(&bitcode),
            _ => Ok(unplaced),
        }
    });
    found.unwrap_or_else(|fault| {
        vec![Finding::internal(&file.name, format!("the hazard checks failed: {fault}"))]
    })
}
