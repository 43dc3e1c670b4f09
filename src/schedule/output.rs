//! Says which files a port consists of, in the output folder and in the copy that clang reads.

use crate::codegen::Compiled;
use crate::output::Output;
use crate::project::{File, INCLUDE_DIR, Project, unreadable};
use crate::timings::{Step, Timings};
use crate::{Emit, Options, files, lowering, support};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use waveport_ir::{CodeObject, Finding, FindingId, Location, Target};
use waveport_runtime::formats::bundle;

type Written = Result<(), Box<Finding>>;

/// For a file outside the output folder. `name` is the input that the finding is about.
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

/// Hands `put` each file's port, and the support headers and forwarders that they need, with the input behind it.
/// For NVIDIA's targets a port is the user's own text, fused.
pub fn put_tree(
    project: &Project,
    timings: &Timings,
    is_cuda: bool,
    put: impl Fn(&Path, &[u8], Option<&str>) -> Written + Sync,
) -> Vec<Finding> {
    let put_port = |file: &File| {
        let text = if is_cuda { crate::project::cuda_text(file) } else { file.port() };
        put(
            &crate::project::text_path(file, is_cuda),
            &text.map_err(|error| unreadable(&file.name, error))?,
            Some(&file.name),
        )
    };
    let ports: Vec<_> =
        project.files.par_iter().map(|file| timings.time(Step::Write, || put_port(file))).collect();
    let added =
        project.files.iter().filter_map(|file| file.lowering.get()).flat_map(lowering::included_headers);
    let headers = support::closure(
        project.files.iter().filter(|_| !is_cuda).flat_map(|file| file.support.iter().copied()).chain(added),
    )
    .into_iter();
    let headers = headers.filter_map(|name| {
        Some(put(&Path::new(INCLUDE_DIR).join(name), support::text(name)?.as_bytes(), None))
    });
    let forwarders = project.forwarders.iter().map(|(path, text)| {
        put(path, text.as_bytes(), project.forwarded(path).map(|file| file.name.as_str()))
    });
    ports.into_iter().chain(headers).chain(forwarders).filter_map(|result| Some(*result.err()?)).collect()
}

/// Writes the copy that clang reads.
pub fn write_tree(root: &Path, project: &Project, timings: &Timings) -> Vec<Finding> {
    put_tree(project, timings, false, |path, bytes, source| {
        write(&root.join(path), bytes, source.unwrap_or(&files::display(path)))
    })
}

/// Call it after the code is written, since it also removes what no input accounts for any longer.
pub fn write_port(output: &Output<'_>, project: &Project, timings: &Timings) -> Vec<Finding> {
    let put = |path: &Path, bytes: &[u8], source: Option<&str>| match source {
        Some(source) => output.write(path, bytes, source),
        None => output.write_own(path, bytes),
    };
    let mut findings = if output.options.emits(Emit::Hip) {
        put_tree(project, timings, output.options.is_for_nvidia(), put)
    } else {
        Vec::new()
    };
    findings.extend(output.remove_stale(project));
    findings
}

const CODE_ENDINGS: [(Emit, &str); 3] = [(Emit::Object, "hsaco"), (Emit::Asm, "s"), (Emit::Llvm, "ll")];

fn code_path(file: &File, target: Target, ending: &str) -> PathBuf {
    beside_port(file, &format!(".{target}.{}", if target.is_nvidia() { "ptx" } else { ending }))
}

fn beside_port(file: &File, suffix: &str) -> PathBuf {
    // `a.cu` and `a.cpp` may stand side by side.
    let is_hip = file.output.extension().is_some_and(|ending| ending == "hip");
    let stem = if is_hip { file.output.with_extension("") } else { file.output.clone() };
    files::with_suffix(&stem, suffix)
}

/// `options` are one vendor's.
pub fn write_code(
    output: &Output<'_>,
    options: &Options,
    file: &File,
    compiled: &Compiled,
) -> Result<Option<CodeObject>, Box<Finding>> {
    let Compiled { target, code_object, generated } = compiled;
    let contents = [code_object, generated.assembly.as_bytes(), generated.llvm.as_bytes()];
    for ((kind, ending), bytes) in CODE_ENDINGS.into_iter().zip(contents) {
        if options.emits(kind) {
            output.write(&code_path(file, *target, ending), bytes, &file.name)?;
        }
    }
    Ok(options
        .emits(Emit::Object)
        .then(|| CodeObject::new(*target, files::display(&code_path(file, *target, "hsaco")))))
}

/// With several AMD targets, writes the bundle of a unit's code objects and returns its path.
pub fn write_bundle(
    output: &Output<'_>,
    file: &File,
    code: &[Compiled],
) -> Result<Option<String>, Box<Finding>> {
    let (options, path) = (output.options, beside_port(file, ".hipfb"));
    if !options.emits(Emit::Object) {
        return Ok(None);
    }
    if options.targets.len() < 2 || code.is_empty() {
        output.remove(&path);
        return Ok(None);
    }
    let entries: Vec<_> = code.iter().map(|it| (it.target.to_string(), &it.code_object[..])).collect();
    output.write(&path, &bundle::write(&entries), &file.name).map(|()| Some(files::display(&path)))
}

/// Code from an earlier run must not pass for that of a port which no longer compiles.
pub fn remove_stale_code(output: &Output<'_>, options: &Options, file: &File, compiled: &[Target]) {
    for &target in options.asked_targets().iter().filter(|target| !compiled.contains(target)) {
        for (_, ending) in CODE_ENDINGS.into_iter().filter(|&(kind, _)| options.emits(kind)) {
            output.remove(&code_path(file, target, ending));
        }
    }
}
