//! Links a unit's machine code into a code object.

use crate::codegen::{Compiled, Generated};
use crate::process::{Step, ToolFailure, run_tool};
use crate::toolchain::Workspace;
use crate::toolchain::diagnostics::Diagnostic;
use std::ffi::OsString;
use std::fs;
use std::process::Command;
use waveport_ir::{Finding, FindingId, Location, Target};

/// The functions that clang calls for complex products and quotients, and that the device lacks.
const COMPLEX_HELPERS: [&str; 4] = ["__mulsc3", "__divsc3", "__muldc3", "__divdc3"];

/// No other task may run meanwhile.
pub fn link(
    workspace: &Workspace<'_>,
    target: Target,
    generated: Generated,
) -> Result<Compiled, Vec<Finding>> {
    match workspace.timings.time(Step::Link, || code_object(workspace, &generated.objects)) {
        Ok(code_object) => Ok(Compiled { target, code_object, generated }),
        Err(ToolFailure { messages, is_accident: true }) => {
            crate::cache::inputs::untracked();
            Err(workspace.findings(FindingId::LinkError, &Diagnostic::parse_all(&messages)))
        }
        Err(failure) => Err(link_errors(workspace, &failure.messages)),
    }
}

#[allow(unsafe_code, reason = "lld shares LLVM's options with the rest of the process")]
fn code_object(workspace: &Workspace<'_>, objects: &[Vec<u8>]) -> Result<Vec<u8>, ToolFailure> {
    let accident = |error: std::io::Error| ToolFailure { messages: error.to_string(), is_accident: true };
    let folder = tempfile::tempdir_in(workspace.scratch()).map_err(accident)?;
    let output = folder.path().join("code");
    let mut arguments = Vec::from(["-shared", "--no-undefined", "--threads=1", "-o"].map(OsString::from));
    arguments.push(output.clone().into());
    for (index, object) in objects.iter().enumerate() {
        let path = folder.path().join(format!("{index}.o"));
        fs::write(&path, object).map_err(accident)?;
        arguments.push(path.into());
    }
    let toolchain = &workspace.session.toolchain;
    if toolchain.is_lld_chosen {
        run_tool(Command::new(&toolchain.lld).current_dir(folder.path()).args(arguments))?;
    } else {
        // SAFETY: a worker has one unit at a time, and links only once that unit's tasks have ended.
        let linked = unsafe { waveport_clang::link(&arguments) };
        linked.map_err(|messages| ToolFailure { is_accident: !messages.contains("symbol"), messages })?;
    }
    fs::read(output).map_err(accident)
}

fn link_errors(workspace: &Workspace<'_>, messages: &str) -> Vec<Finding> {
    let file = workspace.unit();
    let text = file.original().unwrap_or_default();
    let finding = |error: Diagnostic| {
        let symbol = error.message.split_once("symbol: ").map(|(_, symbol)| symbol);
        let name = symbol.and_then(|symbol| symbol.split(['(', '<']).next()?.rsplit([':', ' ']).next());
        let location = name.and_then(|name| waveport_port::find_word(&text, name));
        let location =
            location.map_or(Location::whole_file(&file.name), |at| Location::in_text(&file.name, &text, at));
        if symbol.is_some_and(|symbol| COMPLEX_HELPERS.contains(&symbol)) {
            let message = "device code multiplies or divides numbers of `std::complex` or `_Complex`";
            let advice = "nvcc leaves such an operation of `std::complex` out, without a message: use `cuda::std::complex`";
            return Finding::error(FindingId::LinkError, location, message, advice);
        }
        let advice = "each file becomes a code object of its own: move the definition into a header, or build the \
                      emitted HIP with hipcc -fgpu-rdc";
        Finding::error(FindingId::LinkError, location, &error.message, advice)
    };
    Diagnostic::parse_all(messages).into_iter().map(finding).collect()
}
