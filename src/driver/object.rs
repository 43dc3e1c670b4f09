//! Compiles a unit's finished port for the CPU device: host code, with the device's bitcode inside it.

use crate::files;
use crate::process::Step;
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{LINE_TABLES, UNOPTIMISED_BITCODE, Workspace, joined};
use std::ffi::OsString;
use waveport_ir::{FileRole, Finding, FindingId};

pub fn compile(workspace: &Workspace<'_>) -> Result<Vec<u8>, Vec<Finding>> {
    let object = workspace.scratch().join("unit.o");
    let compile = || {
        let mut flags =
            if workspace.unit().role == FileRole::Device { device_code(workspace)? } else { Vec::new() };
        // A tail call would hide the line that called the runtime.
        flags.extend(
            LINE_TABLES.into_iter().chain(["-fno-optimize-sibling-calls", "-c", "-o"]).map(OsString::from),
        );
        flags.push(object.clone().into());
        workspace.compile_for_host(&flags)?;
        std::fs::read(&object).map_err(|error| Diagnostic::parse_all(&error.to_string()))
    };
    compile().map_err(|errors| workspace.findings(FindingId::CompileError, &errors))
}

/// Returns the flags that have the host's build embed it.
fn device_code(workspace: &Workspace<'_>) -> Result<Vec<OsString>, Vec<Diagnostic>> {
    let (target, flags) = (workspace.settings.targets[0], [&UNOPTIMISED_BITCODE[..], &LINE_TABLES].concat());
    let bitcode = workspace.timings.time(Step::Clang, || workspace.compile_for_device(target, &flags))?;
    let image = workspace.scratch().join("unit.bc");
    files::write(&image, &bitcode)
        .map_err(|error| Diagnostic::parse_all(&format!("cannot write {}: {error}", image.display())))?;

    let mut flags = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(OsString::from).to_vec();
    // Each unit defines a symbol that is named after this.
    flags.extend([image.into(), joined("-cuid=", &workspace.unit().output)]);
    Ok(flags)
}
