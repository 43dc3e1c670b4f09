//! Writes the output folder.

use crate::codegen::Compiled;
use crate::project::{File, INCLUDE_DIR, Project, unreadable};
use crate::timings::{Step, Timings};
use crate::{Emit, Error, Options, files, support};
use rayon::prelude::*;
use serde::Serialize;
use std::path::{Path, PathBuf};
use waveport_ir::{CodeObject, FileRole, Finding, FindingId, Location, Manifest, Stage, Target};

/// Fails early, before any time is spent on compiling.
pub fn create_folders(options: &Options) -> Result<(), Error> {
    let output = (options.stage >= Stage::CodegenAndJit).then_some(&options.output);
    output
        .into_iter()
        .chain(&options.dump_dir)
        .try_for_each(|it| std::fs::create_dir_all(it).map_err(Error::io(it)))
}

/// `name` is the input that the finding is about.
pub fn write(path: &Path, bytes: &[u8], name: &str) -> Result<(), Box<Finding>> {
    files::write(path, bytes).map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        let advice = "check the folder's permissions and the free space";
        Box::new(Finding::error(FindingId::UnwritableOutput, Location::whole_file(name), message, advice))
    })
}

pub fn write_file(root: &Path, file: &File) -> Result<(), Box<Finding>> {
    let text = file.port().map_err(|error| unreadable(&file.name, error))?;
    write(&root.join(&file.output), &text, &file.name)
}

/// Writes every file's port under `root`, with the support headers and forwarders that they need.
pub fn write_tree(root: &Path, project: &Project, timings: &Timings) -> Vec<Finding> {
    let write_port = |file| timings.time(Step::Write, || write_file(root, file)).err();
    let failures: Vec<_> = project.files.par_iter().filter_map(write_port).collect();
    let headers =
        support::closure(project.files.iter().flat_map(|file| file.support.iter().copied())).into_iter();
    let headers = headers.filter_map(|name| Some((Path::new(INCLUDE_DIR).join(name), support::text(name)?)));
    let headers = headers.chain(project.forwarders.iter().map(|(path, text)| (path.clone(), text.as_str())));
    let headers = headers
        .filter_map(|(path, text)| write(&root.join(&path), text.as_bytes(), &files::display(&path)).err());
    failures.into_iter().chain(headers).map(|finding| *finding).collect()
}

pub fn write_port(options: &Options, project: &Project, timings: &Timings) -> Vec<Finding> {
    if options.emits(Emit::Hip) { write_tree(&options.output, project, timings) } else { Vec::new() }
}

const CODE_ENDINGS: [(Emit, &str); 3] = [(Emit::Object, "hsaco"), (Emit::Asm, "s"), (Emit::Llvm, "ll")];

fn code_path(file: &File, target: Target, ending: &str) -> PathBuf {
    // `a.cu` and `a.cpp` may stand side by side.
    let is_hip = file.output.extension().is_some_and(|ending| ending == "hip");
    let stem = if is_hip { file.output.with_extension("") } else { file.output.clone() };
    files::with_suffix(&stem, &format!(".{target}.{ending}"))
}

pub fn write_code(
    options: &Options,
    file: &File,
    compiled: &Compiled,
) -> Result<Option<CodeObject>, Box<Finding>> {
    let Compiled { target, code_object, generated } = compiled;
    let contents = [code_object, generated.assembly.as_bytes(), generated.llvm.as_bytes()];
    for ((kind, ending), bytes) in CODE_ENDINGS.into_iter().zip(contents) {
        if options.emits(kind) {
            write(&options.output.join(code_path(file, *target, ending)), bytes, &file.name)?;
        }
    }
    Ok(options
        .emits(Emit::Object)
        .then(|| CodeObject::new(*target, files::display(&code_path(file, *target, "hsaco")))))
}

/// Code from an earlier run must not pass for that of a port which no longer compiles.
pub fn remove_stale_code(options: &Options, file: &File, compiled: &[Target]) {
    for &target in options.targets.iter().filter(|target| !compiled.contains(target)) {
        for (_, ending) in CODE_ENDINGS.into_iter().filter(|&(kind, _)| options.emits(kind)) {
            let _ = std::fs::remove_file(options.output.join(code_path(file, target, ending)));
        }
    }
}

#[derive(Serialize)]
struct CompileCommand {
    directory: String,
    file: String,
    arguments: Vec<String>,
    output: String,
}

fn compile_command(options: &Options, directory: &Path, file: &File) -> CompileCommand {
    let (path, output) =
        (files::display(&file.output), files::display(&files::with_suffix(&file.output, ".o")));
    let is_c = file.role == FileRole::Host && path.ends_with(".c");
    let mut arguments = vec!["hipcc".to_owned(), "-O3".to_owned()];
    if file.role == FileRole::Device {
        arguments.extend(options.targets.iter().map(|target| format!("--offload-arch={target}")));
        arguments.extend(["-x", "hip"].map(String::from));
    } else {
        arguments.extend(["-D__HIP_PLATFORM_AMD__", "-x", if is_c { "c" } else { "c++" }].map(String::from));
    }
    arguments.extend(file.flags.arguments(is_c));
    arguments.extend([
        format!("-I{INCLUDE_DIR}"),
        "-c".to_owned(),
        path.clone(),
        "-o".to_owned(),
        output.clone(),
    ]);
    CompileCommand { directory: files::display(directory), file: path, arguments, output }
}

/// Writes `manifest.json` and `compile_commands.json`.
pub fn write_records(
    options: &Options,
    project: &Project,
    manifest: &Manifest,
    timings: &Timings,
) -> Result<(), Error> {
    fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
        let mut text = serde_json::to_vec_pretty(value).map_err(|error| Error::io(path)(error.into()))?;
        text.push(b'\n');
        files::write(path, &text).map_err(Error::io(path))
    }
    timings.time(Step::Write, || {
        if options.emits(Emit::Hip) {
            let directory = options.output.canonicalize().map_err(Error::io(&options.output))?;
            let units = project.files.iter().filter(|file| file.role != FileRole::Included);
            let commands: Vec<_> = units.map(|file| compile_command(options, &directory, file)).collect();
            write_json(&options.output.join("compile_commands.json"), &commands)?;
        }
        match options.stage >= Stage::CodegenAndJit {
            true => write_json(&options.output.join("manifest.json"), manifest),
            false => Ok(()),
        }
    })
}
