//! Builds a port into a shared object for the host, with each file's device bitcode inside it.

use crate::codegen::LINE_TABLES;
use crate::diagnostics::Diagnostic;
use crate::project::{File, Project};
use crate::schedule::{self, Workspace};
use crate::timings::Step;
use crate::toolchain::{self, Toolchain, joined};
use crate::{Error, FileRole, Finding, FindingId, Location, Options, codegen, files};
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_sim::host::{is_hip_function, shim_source};

pub const PROGRAM: &str = "program.so";
pub const SHIM: &str = "libwaveport-hip.so";
pub const NO_MAIN: &str = "the program has no `main`";

/// `malloc` and `new` for the program. It shares its heap with LLVM, whose leavings would otherwise break the
/// many programs that count on a young process's zeros, and make two runs upload different bytes.
const ZEROING_ALLOCATORS: &str = "
void *calloc(unsigned long, unsigned long), *_Znwm(unsigned long);
void *__wrap_malloc(unsigned long bytes) { return calloc(1, bytes); }
void *__wrap__Znwm(unsigned long bytes) { return calloc(1, bytes) ?: _Znwm(bytes); }
void *__wrap__Znam(unsigned long bytes) { return __wrap__Znwm(bytes); }
";

/// Leaves [`PROGRAM`] and [`SHIM`] in `folder`, or returns what is wrong with the sources.
pub fn build(
    options: &Options,
    toolchain: &Toolchain,
    project: &Project,
    folder: &Path,
) -> Result<Vec<Finding>, Error> {
    let units: Vec<_> =
        (0..project.files.len()).filter(|&it| project.files[it].role != FileRole::Included).collect();
    let Some(first) = units.first().map(|&it| &project.files[it]) else {
        return Err(Error::Usage("there is nothing to run: every input is a header".to_owned()));
    };
    let (mut objects, mut failures) = (Vec::new(), Vec::new());
    for (index, (bytes, findings)) in
        schedule::objects(options, toolchain, project, &units)?.into_iter().enumerate()
    {
        let object = folder.join(format!("{index}.o"));
        files::write(&object, &bytes).map_err(Error::io(&object))?;
        objects.push(object);
        failures.extend(findings);
    }
    if !failures.is_empty() {
        return Ok(failures);
    }

    let (defined, undefined) = symbols(&objects)?;
    let unlinkable = |message: &str, advice| {
        Finding::error(FindingId::LinkError, Location::whole_file(&first.name), message, advice)
    };
    if !defined.contains("main") {
        return Ok(vec![unlinkable(NO_MAIN, "name all of the program's source files")]);
    }
    let needed = || undefined.difference(&defined).map(String::as_str);
    let shim = shim_source(needed().filter(|name| is_hip_function(name))) + ZEROING_ALLOCATORS;
    let source = folder.join("shim.c");
    files::write(&source, shim.as_bytes()).map_err(Error::io(&source))?;
    toolchain::run(linker(toolchain, folder, SHIM).args(["-fPIC", "-nostdlib", "-x", "c"]).arg(source))
        .map_err(Error::Tool)?;

    // The program's own definitions must win over those of the libraries that waveport has loaded.
    let mut flags = ["-Wl,-Bsymbolic", "-Wl,--no-undefined", "-pthread"].map(String::from).to_vec();
    let is_replaced = |name: &&str| ZEROING_ALLOCATORS.contains(&format!("__wrap_{name}("));
    flags.extend(needed().filter(is_replaced).map(|name| format!("-Wl,--wrap={name}")));
    let linked =
        toolchain::run(linker(toolchain, folder, PROGRAM).args(flags).args(&objects).arg(folder.join(SHIM)));
    let errors = linked.err().map(|message| Diagnostic::parse_all(&message)).unwrap_or_default();
    let causes = errors
        .iter()
        .filter(|error| errors.len() == 1 || !error.message.starts_with("linker command failed"));
    let advice = "name each of the program's source files once; no library but C's and C++'s is linked";
    Ok(causes.map(|error| unlinkable(&error.message, advice)).collect())
}

/// One unit's object file. This runs in a worker process.
pub fn object(workspace: &Workspace<'_>, file: &File) -> Result<Vec<u8>, Vec<Finding>> {
    let object = workspace.scratch().join("unit.o");
    let compile = if file.role == FileRole::Device { device_unit } else { host_unit };
    let compiled = compile(workspace, file, &object);
    let read = |()| std::fs::read(&object).map_err(|error| Diagnostic::parse_all(&error.to_string()));
    compiled.and_then(read).map_err(|errors| workspace.findings(FindingId::CompileError, &errors, file))
}

fn device_unit(workspace: &Workspace<'_>, file: &File, object: &Path) -> Result<(), Vec<Diagnostic>> {
    let target = workspace.options.targets[0];
    let flags = [&codegen::UNOPTIMISED_BITCODE[..], &LINE_TABLES].concat();
    let bitcode = workspace.timings.time(Step::Clang, || codegen::clang(workspace, file, target, &flags))?;
    let image = object.with_extension("bc");
    files::write(&image, &bitcode)
        .map_err(|error| Diagnostic::parse_all(&format!("cannot write {}: {error}", image.display())))?;

    let mut flags = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(OsString::from).to_vec();
    // Each unit defines a symbol that is named after this.
    flags.extend([image.into(), joined("-cuid=", &file.output)]);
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
    // A tail call would hide the line that called the runtime.
    let action =
        LINE_TABLES.into_iter().chain(["-fno-optimize-sibling-calls", "-c", "-o"]).map(OsString::from);
    workspace.compile_for_host(
        file,
        &flags.iter().cloned().chain(action).chain([object.into()]).collect::<Vec<_>>(),
    )
}

fn linker(toolchain: &Toolchain, folder: &Path, output: &str) -> Command {
    let mut clang = Command::new(&toolchain.clang);
    clang.arg(joined("--ld-path=", &toolchain.lld)).args(["-shared", "-o"]).arg(folder.join(output));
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
