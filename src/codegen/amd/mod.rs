//! AMD's targets: clang turns the port into bitcode, inkwell into machine code, and lld links it.

mod disassembler;
mod generate;
mod hazards;
mod library_casts;
mod link;
mod split;

pub use disassembler::Disassembler;

use super::{BackEnd, Build, Generated};
use crate::parse::Port;
use crate::process::tasks;
use crate::settings::Purpose;
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{Handed, Workspace};
use link::link;
use serde_bytes::{ByteBuf, Bytes};
use waveport_ir::{Finding, FindingId, Module, Target};

pub struct Amd;

impl BackEnd for Amd {
    fn is_measured(&self) -> bool {
        true
    }

    fn unparsed(&self, errors: Vec<Finding>) -> Result<Vec<Finding>, Vec<Finding>> {
        Err(errors)
    }

    fn generate(&self, port: &Port<'_>, _: &Module) -> Vec<Build> {
        // What is measured is the code that a program will hold, so that it need not be compiled again.
        let marked = port.marked().ok().flatten();
        let port = marked.as_ref().unwrap_or(port);
        let (workspace, targets) = (&port.workspace, &port.workspace.settings.targets);
        let generated = tasks(targets, |&target| machine_code(port, target));
        let build = |(&target, generated): (_, Result<_, _>)| match generated
            .and_then(|it| link(workspace, target, it))
        {
            Ok(code) => {
                if workspace.settings.purpose == Purpose::Run {
                    workspace.hand_on(Handed::CodeObject(target), Bytes::new(&code.code_object));
                }
                Build { code: Some(code), findings: Vec::new() }
            }
            Err(findings) => Build { code: None, findings },
        };
        targets.iter().zip(generated).map(build).collect()
    }

    fn check(&self, port: &Port<'_>, module: &Module) -> Vec<Finding> {
        port.first_bitcode()
            .map_or_else(|errors| errors, |bitcode| hazards::find(&port.workspace, module, bitcode))
    }
}

/// No other task may run beside this one, which links.
pub fn code_object(port: &Port<'_>, target: Target) -> Result<Vec<u8>, Vec<Finding>> {
    match port.workspace.take_over::<ByteBuf>(Handed::CodeObject(target)) {
        Some(measured) => Ok(measured.into_vec()),
        None => Ok(link(&port.workspace, target, machine_code(port, target)?)?.code_object),
    }
}

fn machine_code(port: &Port<'_>, target: Target) -> Result<Generated, Vec<Finding>> {
    let generated = generate::generate(port.bitcode(target)?, target, &port.workspace);
    generated.map_err(|message| locate_llvm_error(&port.workspace, target, &message))
}

/// LLVM's C interface does not say where an error comes from, but clang does when it runs the back end itself.
fn locate_llvm_error(workspace: &Workspace<'_>, target: Target, message: &str) -> Vec<Finding> {
    let mut errors = workspace.errors_of_back_end(target);
    errors.retain(|error| !error.places.is_empty());
    if errors.is_empty() {
        errors = Diagnostic::parse_all(message);
    }
    workspace.findings(FindingId::CodegenError, &errors)
}
