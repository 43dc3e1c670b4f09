//! Writes the ports and their compiled code.

use super::Output;
use super::shared_files::SharedFiles;
use crate::codegen::Compiled;
use crate::project::{File, Project, text_path};
use crate::settings::{Settings, Vendor};
use crate::timings::Timings;
use crate::{Emit, Error, files, record};
use std::collections::{BTreeMap, HashSet};
use std::fs;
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

/// Whether a file of the output is compiled code, and no port.
pub(super) fn is_code(name: &str) -> bool {
    let mut endings = CODE_ENDINGS.map(|(_, ending)| ending).into_iter().chain(["ptx", "hipfb"]);
    Path::new(name).extension().is_some_and(|own| endings.any(|ending| own == ending))
}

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
    /// Refuses a run whose outputs would take the place of those of other sources, which are still there.
    /// Runs under `--merge` overlap in time, so they ask as they write each file.
    pub(super) fn refuse_to_replace_other_sources(&self, project: &Project) -> Result<(), Error> {
        let options = self.options;
        if !self.writes() || options.merge || options.force {
            return Ok(());
        }
        // If no other unit needs it, a header may come from elsewhere now, as after a change of `-I`.
        let has_other_units = self.has_other_units(project);
        for file in project.files.iter().filter(|file| has_other_units || file.role != FileRole::Included) {
            let code = options.targets.iter().map(|&target| code_path(file, target, "hsaco"));
            for path in [text_path(file, options.is_for_nvidia())].into_iter().chain(code) {
                let entry = self.recorded.get(&record::name(&path));
                let Some(other) = entry.and_then(|entry| self.origins.source_of(entry)) else { continue };
                let place = options.output.join(path);
                if files::id(&other).is_some_and(|id| Some(id) != files::id(&file.path))
                    && place.exists()
                    && fs::read(&other).ok() != fs::read(&file.path).ok()
                {
                    return Err(Error::Usage(format!(
                        "{} is the output of {}, and would be replaced by that of {}; choose another folder, or pass \
                         --force",
                        place.display(),
                        files::from_here(&other).display(),
                        file.name
                    )));
                }
            }
        }
        Ok(())
    }

    /// Notes that a unit's job met with an accident, which says nothing against the outputs of earlier runs.
    pub fn interrupt(&self, unit: &File) {
        self.state().interrupted.insert(unit.name.clone());
    }

    pub(super) fn is_interrupted(&self, source: &str) -> bool {
        self.state().interrupted.contains(source)
    }

    /// Leaves a file as it is if an earlier run made it from the text that `source` has now, and says whether it did.
    fn keep_if_current(&self, path: &Path, source: &str) -> bool {
        let name = record::name(path);
        let origin = self.origins.named(source);
        let entry = self.recorded.get(&name).filter(|entry| origin.is_some_and(|it| it.accounts_for(entry)));
        let is_current = entry.is_some_and(|entry| record::holds(&self.options.output, &name, entry));
        if is_current {
            self.state().produced.insert(name, None);
        }
        is_current
    }

    /// The names of the files that only interrupted units read. Their new ports may lack those units' fixes.
    fn unfinished<'p>(&self, project: &'p Project) -> HashSet<&'p str> {
        let units = project.files.iter().filter(|file| file.role == FileRole::Device);
        let (interrupted, others): (Vec<_>, Vec<_>) = units.partition(|unit| self.is_interrupted(&unit.name));
        let read = |units: Vec<&'p File>| -> HashSet<_> {
            units.into_iter().flat_map(|unit| project.files_of(unit)).map(|file| file.name.as_str()).collect()
        };
        if interrupted.is_empty() { HashSet::new() } else { &read(interrupted) - &read(others) }
    }

    /// Code from an earlier run must not pass for that of a port which no longer compiles.
    fn remove_code(&self, path: &Path, file: &File) {
        if !(self.is_interrupted(&file.name) && self.keep_if_current(path, &file.name)) {
            self.remove(path);
        }
    }

    /// Call it after the code is written, since it also removes what no input accounts for any longer.
    /// The ports of the files in `kept` stay as they are.
    pub fn write_port(
        &self,
        project: &Project,
        shared: SharedFiles<'_>,
        kept: &BTreeMap<usize, Finding>,
        timings: &Timings,
    ) -> Vec<Finding> {
        let unfinished = self.unfinished(project);
        let put = |path: &Path, bytes: &[u8], source: Option<&str>| {
            if source.is_some_and(|source| unfinished.contains(source) && self.keep_if_current(path, source))
            {
                return Ok(());
            }
            source.map_or(Ok(()), |source| self.refuse_to_hide(project, path, bytes, source))?;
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
        if self.options.emits(Emit::Hip) {
            findings.extend(self.report_hidden_headers(project));
        }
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
                let Some(Compiled { code_object, generated, .. }) = compiled else {
                    self.remove_code(&path, file);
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
                self.remove_code(&path, file);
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
