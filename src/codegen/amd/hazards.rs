//! Runs the hazard checks on the flow of each of the user's kernels.

use super::library_casts;
use crate::parse::flow::{Wanted, flows};
use crate::process::Step;
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{LINE_TABLES, UNOPTIMISED_BITCODE, Workspace};
use waveport_ir::{Finding, Module, is_code_of};
use waveport_passes::check_flows;

/// `bitcode` is for the first target, which has 64 lanes if any has. Its hazards include the others'.
pub fn find(workspace: &Workspace<'_>, module: &Module, bitcode: &[u8]) -> Vec<Finding> {
    let (file, target) = (workspace.unit(), workspace.settings.targets[0]);
    let search = |bitcode: &[u8]| -> Result<_, String> {
        let mut findings = Vec::new();
        let users = |symbol: &str| module.kernels.iter().any(|kernel| is_code_of(module, kernel, symbol));
        let mut flows = flows(bitcode, Wanted::IfThreadsWait)?;
        flows.retain(|flow| users(&flow.symbol));
        for (flow, hazard) in check_flows(module, &flows, target) {
            let places =
                flow.values[hazard.value].places.iter().map(|it| (it.file.clone(), it.line, it.column));
            let location = Diagnostic { places: places.collect(), ..Diagnostic::default() }.location(
                &workspace.project,
                &workspace.root,
                file,
            );
            findings.push(Finding::new(hazard.id, hazard.severity, location, hazard.message, hazard.advice));
        }
        Ok(findings)
    };
    // HIP that is taken as it is was written for wavefronts, unless it is an edited port.
    if file.is_verbatim && !workspace.settings.checks_hip {
        return Vec::new();
    }
    let found = workspace.timings.time(Step::Hazards, || -> Result<_, String> {
        let unplaced = if module.kernels.is_empty() { Vec::new() } else { search(bitcode)? };
        // Line tables slow every step down, so only a unit with a hazard is compiled again with them.
        let flags = [&UNOPTIMISED_BITCODE[..], &LINE_TABLES].concat();
        let mut found = match (!unplaced.is_empty()).then(|| workspace.compile_for_device(target, &flags)) {
            Some(Ok(bitcode)) => search(&bitcode)?,
            _ => unplaced,
        };
        found.extend(library_casts::find(workspace, bitcode)?);
        Ok(found)
    });
    found.unwrap_or_else(|fault| {
        vec![Finding::internal(&file.name, format!("the hazard checks failed: {fault}"))]
    })
}
