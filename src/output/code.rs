//! Writes the ports and their compiled code.

use super::Output;
use super::shared_files::SharedFiles;
use crate::codegen::Compiled;
use crate::project::{File, Project};
use crate::settings::{Settings, Vendor};
use crate::timings::Timings;
use crate::{Emit, files, record};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use waveport_ir::{CodeObject, FileRole, Finding, Target};
use waveport_runtime::formats::bundle;

#[derive(Default)]
pub struct WrittenCode {
    pub code_objects: Vec<CodeObject>,
    pub bundle: Option<String>,
    pub findings: Vec<Finding>,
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

impl Output<'_> {
    /// Call it after the code is written, since it also removes what no input accounts for any longer.
    /// The ports of the files in `kept` stay as they are.
    pub fn write_port(
        &self,
        project: &Project,
        shared: SharedFiles<'_>,
        kept: &BTreeMap<usize, Finding>,
        timings: &Timings,
    ) -> Vec<Finding> {
        let put = |path: &Path, bytes: &[u8], source: Option<&str>| {
            let Some(reason) = project.index_of(path).and_then(|index| kept.get(&index)) else {
                return self.put(path, bytes, source, shared.lock.as_ref());
            };
            self.state().produced.insert(record::name(path), None);
            Err(Box::new(reason.clone()))
        };
        let mut findings = Vec::new();
        if self.options.emits(Emit::Hip) {
            findings = project.put_tree(timings, self.options.is_for_nvidia(), put);
        }
        findings.extend(self.remove_stale(project));
        findings
    }

    /// `code` is all that came of a unit for one vendor's targets.
    pub fn write_code(&self, settings: &Settings, file: &File, code: &[Compiled]) -> WrittenCode {
        let mut written = WrittenCode::default();
        if file.role != FileRole::Device {
            return written;
        }
        for &target in &settings.targets {
            let compiled = code.iter().find(|compiled| compiled.target == target);
            for (kind, ending) in CODE_ENDINGS.into_iter().filter(|&(kind, _)| settings.emits(kind)) {
                let path = code_path(file, target, ending);
                // Code from an earlier run must not pass for that of a port which no longer compiles.
                let Some(Compiled { code_object, generated, .. }) = compiled else {
                    self.remove(&path);
                    continue;
                };
                let bytes = match kind {
                    Emit::Asm => generated.assembly.as_bytes(),
                    Emit::Llvm => generated.llvm.as_bytes(),
                    _ => code_object,
                };
                match self.write(&path, bytes, &file.name) {
                    Ok(()) if kind == Emit::Object => {
                        written.code_objects.push(CodeObject::new(target, files::display(&path)))
                    }
                    Ok(()) => {}
                    Err(finding) => written.findings.push(*finding),
                }
            }
        }
        if settings.vendor == Vendor::Amd && settings.emits(Emit::Object) {
            let path = beside_port(file, ".hipfb");
            let entries: Vec<_> =
                code.iter().map(|code| (code.target.to_string(), &code.code_object[..])).collect();
            if settings.targets.len() < 2 || entries.is_empty() {
                self.remove(&path);
            } else {
                match self.write(&path, &bundle::write(&entries), &file.name) {
                    Ok(()) => written.bundle = Some(files::display(&path)),
                    Err(finding) => written.findings.push(*finding),
                }
            }
        }
        written
    }
}
