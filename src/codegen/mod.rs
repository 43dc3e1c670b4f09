//! The codegen-and-jit stage: clang turns the port into bitcode, inkwell into machine code, and lld links it.

mod disassembler;
mod guard;
pub mod llvm;
mod split;

pub use disassembler::Disassembler;
pub use guard::with_llvm;
pub use llvm::Generated;

use crate::diagnostics::Diagnostic;
use crate::project::File;
use crate::schedule::Workspace;
use crate::timings::Step;
use crate::{Emit, toolchain};
use llvm::Listings;
use serde::{Deserialize, Serialize};
use std::process::Command;
use waveport_ir::{Finding, FindingId, Location, Target};

/// With -O0, clang would mark every function as not to be optimised.
pub const UNOPTIMISED_BITCODE: [&str; 3] = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"];

/// With paths from the top of the port, so that places can be mapped back to the user's lines.
pub const LINE_TABLES: [&str; 2] = ["-gline-tables-only", "-fdebug-compilation-dir=."];

#[derive(Clone, Serialize, Deserialize)]
pub struct Compiled {
    pub target: Target,
    #[serde(with = "serde_bytes")]
    pub code_object: Vec<u8>,
    pub generated: Generated,
}

/// The unoptimised bitcode, and clang's warnings.
pub fn bitcode(
    workspace: &Workspace<'_>,
    file: &File,
    target: Target,
) -> Result<(Vec<u8>, String), Vec<Finding>> {
    let bitcode = workspace
        .timings
        .time(Step::Clang, || clang_with_messages(workspace, file, target, &UNOPTIMISED_BITCODE));
    bitcode.map_err(|errors| workspace.findings(FindingId::CompileError, &errors, file))
}

pub fn compile(
    workspace: &Workspace<'_>,
    file: &File,
    target: Target,
    bitcode: Vec<u8>,
) -> Result<Compiled, Vec<Finding>> {
    let Workspace { options, timings, .. } = workspace;
    let dumps = options.dump_dir.is_some();
    let listings =
        Listings { llvm: dumps || options.emits(Emit::Llvm), assembly: dumps || options.emits(Emit::Asm) };
    let generated = llvm::generate(bitcode, target, listings, workspace);
    let generated = generated.map_err(|message| locate_llvm_error(workspace, file, target, &message))?;
    let code_object = timings.time(Step::Link, || link(workspace, &generated.objects));
    Ok(Compiled {
        target,
        code_object: code_object.map_err(|message| link_errors(workspace, file, &message))?,
        generated,
    })
}

pub fn clang(
    workspace: &Workspace<'_>,
    file: &File,
    target: Target,
    flags: &[&str],
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    clang_with_messages(workspace, file, target, flags).map(|(output, _)| output)
}

fn clang_with_messages(
    workspace: &Workspace<'_>,
    file: &File,
    target: Target,
    flags: &[&str],
) -> Result<(Vec<u8>, String), Vec<Diagnostic>> {
    workspace.with_clang(file, target, |arguments| {
        let mut command = Command::new(&workspace.toolchain.clang);
        // Relative paths keep the temporary folder's name out of `__FILE__`, and so out of the code object.
        command.current_dir(&workspace.root).args(arguments).args(flags);
        command.args([
            "-c",
            "-fno-caret-diagnostics",
            "-fno-crash-diagnostics",
            "-fuse-cuid=none",
            "-o",
            "-",
        ]);
        toolchain::run_for_messages(command.arg(std::path::Path::new(".").join(&file.output)))
            .map_err(|it| Diagnostic::parse_all(&it))
    })
}

/// LLVM's C interface does not say where an error comes from, but clang does when it runs the back end itself.
fn locate_llvm_error(workspace: &Workspace<'_>, file: &File, target: Target, message: &str) -> Vec<Finding> {
    let located = clang(workspace, file, target, &LINE_TABLES);
    let mut errors = located.err().unwrap_or_default();
    errors.retain(|error| !error.places.is_empty());
    if errors.is_empty() {
        errors = Diagnostic::parse_all(message);
    }
    workspace.findings(FindingId::CodegenError, &errors, file)
}

fn link(workspace: &Workspace<'_>, objects: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir_in(workspace.scratch()).map_err(|error| error.to_string())?;
    let mut lld = Command::new(&workspace.toolchain.lld);
    lld.current_dir(folder.path()).args(["-shared", "--no-undefined", "--threads=1", "-o", "-"]);
    for (index, object) in objects.iter().enumerate() {
        let name = format!("{index}.o");
        std::fs::write(folder.path().join(&name), object).map_err(|error| error.to_string())?;
        lld.arg(name);
    }
    toolchain::run(&mut lld)
}

fn link_errors(workspace: &Workspace<'_>, file: &File, message: &str) -> Vec<Finding> {
    if message.contains(" on this file") {
        return workspace.findings(FindingId::LinkError, &Diagnostic::parse_all(message), file);
    }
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
    Diagnostic::parse_all(message).into_iter().map(finding).collect()
}
