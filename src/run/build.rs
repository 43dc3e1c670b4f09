//! Builds a port into a shared object for the host, with each file's device bitcode inside it.

use crate::codegen::LINE_TABLES;
use crate::diagnostics::Diagnostic;
use crate::project::File;
use crate::schedule::Workspace;
use crate::toolchain::{self, joined};
use crate::{Error, FileRole, Finding, FindingId, Location, codegen, files};
use object::{Object, ObjectSymbol};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_sim::host::{is_hip_function, shim_source};

pub const PROGRAM: &str = "program.so";
pub const SHIM: &str = "libwaveport-hip.so";

/// `malloc` and `new` for the program. It shares its heap with LLVM, whose leavings would otherwise break the
/// many programs that count on a young process's zeros, and make two runs upload different bytes.
const ZEROING_ALLOCATORS: &str = "
void *calloc(unsigned long, unsigned long), *_Znwm(unsigned long);
void *__wrap_malloc(unsigned long bytes) { return calloc(1, bytes); }
void *__wrap__Znwm(unsigned long bytes) { return calloc(1, bytes) ?: _Znwm(bytes); }
void *__wrap__Znam(unsigned long bytes) { return __wrap__Znwm(bytes); }
";

/// Leaves [`PROGRAM`] and [`SHIM`] in `folder`, or returns what is wrong with the sources.
pub fn build(workspace: &Workspace<'_>, folder: &Path) -> Result<Vec<Finding>, Error> {
    let units: Vec<&File> =
        workspace.project.files.iter().filter(|file| file.role != FileRole::Included).collect();
    let Some(first) = units.first() else {
        return Err(Error::Usage("there is nothing to run: every input is a header".to_owned()));
    };
    let compile = |(index, file): (usize, &&File)| {
        let object = folder.join(format!("{index}.o"));
        let compiled =
            if file.role == FileRole::Device { device_unit } else { host_unit }(workspace, file, &object);
        compiled.map(|()| object).map_err(|errors| workspace.findings(FindingId::CompileError, &errors, file))
    };
    let results: Vec<_> = units.par_iter().enumerate().map(compile).collect();
    let failures: Vec<_> =
        results.iter().filter_map(|result| result.as_ref().err()).flatten().cloned().collect();
    if !failures.is_empty() {
        return Ok(failures);
    }

    let objects: Vec<PathBuf> = results.into_iter().flatten().collect();
    let (defined, undefined) = symbols(&objects)?;
    let unlinkable = |message: &str, advice| {
        Finding::error(FindingId::LinkError, Location::whole_file(&first.name), message, advice)
    };
    if !defined.contains("main") {
        return Ok(vec![unlinkable("the program has no `main`", "name all of the program's source files")]);
    }
    let needed = || undefined.difference(&defined).map(String::as_str);
    let shim = shim_source(needed().filter(|name| is_hip_function(name))) + ZEROING_ALLOCATORS;
    let source = folder.join("shim.c");
    files::write(&source, shim.as_bytes()).map_err(Error::io(&source))?;
    toolchain::run(linker(workspace, folder, SHIM).args(["-fPIC", "-nostdlib", "-x", "c"]).arg(source))
        .map_err(Error::Tool)?;

    // The program's own definitions must win over those of the libraries that waveport has loaded.
    let mut flags = ["-Wl,-Bsymbolic", "-Wl,--no-undefined", "-pthread"].map(String::from).to_vec();
    let is_replaced = |name: &&str| ZEROING_ALLOCATORS.contains(&format!("__wrap_{name}("));
    flags.extend(needed().filter(is_replaced).map(|name| format!("-Wl,--wrap={name}")));
    let linked =
        toolchain::run(linker(workspace, folder, PROGRAM).args(flags).args(&objects).arg(folder.join(SHIM)));
    let errors = linked.err().map(|message| Diagnostic::parse_all(&message)).unwrap_or_default();
    let causes = errors
        .iter()
        .filter(|error| errors.len() == 1 || !error.message.starts_with("linker command failed"));
    let advice = "name each of the program's source files once; no library but C's and C++'s is linked";
    Ok(causes.map(|error| unlinkable(&error.message, advice)).collect())
}

fn device_unit(workspace: &Workspace<'_>, file: &File, object: &Path) -> Result<(), Vec<Diagnostic>> {
    let target = workspace.options.targets[0];
    let bitcode =
        codegen::clang(workspace, file, target, &[&codegen::UNOPTIMISED_BITCODE[..], &LINE_TABLES].concat())?;
    let image = object.with_extension("bc");
    files::write(&image, &bitcode)
        .map_err(|error| Diagnostic::parse_all(&format!("cannot write {}: {error}", image.display())))?;

    let mut flags = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(OsString::from).to_vec();
    // Each unit defines a symbol that is named after this.
    flags.extend([image.into(), joined("-cuid=", object)]);
    compile_for_host(workspace, file, &flags, object)
}

fn host_unit(workspace: &Workspace<'_>, file: &File, object: &Path) -> Result<(), Vec<Diagnostic>> {
    compile_for_host(workspace, file, &[], object)
}

fn compile_for_host(
    workspace: &Workspace<'_>,
    file: &File,
    flags: &[OsString],
    object: &Path,
) -> Result<(), Vec<Diagnostic>> {
    let mut clang = workspace.host_clang(file);
    // A tail call would hide the line that called the runtime.
    clang.args(flags).args(LINE_TABLES).args(["-fPIC", "-fno-optimize-sibling-calls", "-c"]);
    let compiled = toolchain::run(clang.arg(Path::new(".").join(&file.output)).arg("-o").arg(object));
    compiled.map(drop).map_err(|message| Diagnostic::parse_all(&message))
}

fn linker(workspace: &Workspace<'_>, folder: &Path, output: &str) -> Command {
    let mut clang = Command::new(&workspace.toolchain.clang);
    clang
        .arg(joined("--ld-path=", &workspace.toolchain.lld))
        .args(["-shared", "-o"])
        .arg(folder.join(output));
    clang
}

/// The global symbols that the objects define, and those that they need.
fn symbols(objects: &[PathBuf]) -> Result<(BTreeSet<String>, BTreeSet<String>), Error> {
    let (mut defined, mut undefined) = (BTreeSet::new(), BTreeSet::new());
    for path in objects {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let object = object::File::parse(&*bytes)
            .map_err(|error| Error::Tool(format!("{}: {error}", path.display())))?;
        // A weak reference is one that the program can do without.
        let globals = object.symbols().filter(|it| it.is_global() && !(it.is_weak() && it.is_undefined()));
        for symbol in globals {
            if symbol.is_undefined() { &mut undefined } else { &mut defined }
                .extend(symbol.name().map(str::to_owned));
        }
    }
    Ok((defined, undefined))
}
