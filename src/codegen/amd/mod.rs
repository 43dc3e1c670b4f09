//! AMD's targets: clang turns the port into bitcode, inkwell into machine code, and lld links it.

mod disassembler;
mod generate;
mod hazards;
mod library_casts;
mod split;

pub use disassembler::Disassembler;

use super::{BackEnd, Build, Compiled};
use crate::parse::Port;
use crate::process::{Step, run_tool, tasks};
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{LINE_TABLES, Workspace};
use std::process::Command;
use waveport_ir::{Finding, FindingId, Location, Module, Target};

pub struct Amd;

impl BackEnd for Amd {
    fn is_measured(&self) -> bool {
        true
    }

    fn unparsed(&self, errors: Vec<Finding>) -> Result<Vec<Finding>, Vec<Finding>> {
        Err(errors)
    }

    fn generate(&self, port: &Port<'_>, _: &Module) -> Vec<Build> {
        tasks(&port.workspace.settings.targets, |&target| match compile(port, target) {
            Ok(code) => Build { code: Some(code), findings: Vec::new() },
            Err(findings) => Build { code: None, findings },
        })
    }

    fn check(&self, port: &Port<'_>, module: &Module) -> Vec<Finding> {
        port.first_bitcode()
            .map_or_else(|errors| errors, |bitcode| hazards::find(&port.workspace, module, bitcode))
    }
}

pub fn compile(port: &Port<'_>, target: Target) -> Result<Compiled, Vec<Finding>> {
    let workspace = &port.workspace;
    let generated = generate::generate(port.bitcode(target)?, target, workspace);
    let generated = generated.map_err(|message| locate_llvm_error(workspace, target, &message))?;
    let code_object = workspace.timings.time(Step::Link, || link(workspace, &generated.objects))?;
    Ok(Compiled { target, code_object, generated })
}

/// LLVM's C interface does not say where an error comes from, but clang does when it runs the back end itself.
fn locate_llvm_error(workspace: &Workspace<'_>, target: Target, message: &str) -> Vec<Finding> {
    let mut errors = workspace.compile_for_device(target, &LINE_TABLES).err().unwrap_or_default();
    errors.retain(|error| !error.places.is_empty());
    if errors.is_empty() {
        errors = Diagnostic::parse_all(message);
    }
    workspace.findings(FindingId::CodegenError, &errors)
}

fn link(workspace: &Workspace<'_>, objects: &[Vec<u8>]) -> Result<Vec<u8>, Vec<Finding>> {
    let accident = |message: String| {
        crate::cache::inputs::untracked();
        workspace.findings(FindingId::LinkError, &Diagnostic::parse_all(&message))
    };
    let folder = tempfile::tempdir_in(workspace.scratch()).map_err(|error| accident(error.to_string()))?;
    let mut lld = Command::new(&workspace.session.toolchain.lld);
    lld.current_dir(folder.path()).args(["-shared", "--no-undefined", "--threads=1", "-o", "-"]);
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o");
        std::fs::write(folder.path().join(&name), object).map_err(|error| accident(error.to_string()))?;
        lld.arg(name);
    }
    match run_tool(&mut lld) {
        Ok(output) => Ok(output.bytes),
        Err(failure) if failure.is_accident => Err(accident(failure.messages)),
        Err(failure) => Err(link_errors(workspace, &failure.messages)),
    }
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
        let advice = "each file becomes a code object of its own: move the definition into a header, or build the \
                      emitted HIP with hipcc -fgpu-rdc";
        Finding::error(FindingId::LinkError, location, &error.message, advice)
    };
    Diagnostic::parse_all(messages).into_iter().map(finding).collect()
}
