//! A temporary copy of the port for clang to read, and what every unit's task shares.

use super::output;
use crate::diagnostics::Diagnostic;
use crate::project::{File, INCLUDE_DIR, Project};
use crate::timings::Timings;
use crate::toolchain::{Precompiled, PrecompiledBuilder, Toolchain, joined, run};
use crate::{Error, Options, support};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use tempfile::TempDir;
use waveport_ir::{FileRole, Finding, FindingId, Target};

pub struct Workspace<'a> {
    pub options: &'a Options,
    pub toolchain: &'a Toolchain,
    pub project: &'a Project,
    pub timings: &'a Arc<Timings>,
    /// Laid out as the output folder is.
    pub root: PathBuf,
    precompiled: Precompiled,
    scratch: TempDir,
}

impl<'a> Workspace<'a> {
    pub fn new(
        options: &'a Options,
        toolchain: &'a Toolchain,
        project: &'a Project,
        timings: &'a Arc<Timings>,
    ) -> Result<Self, Error> {
        let scratch = tempfile::Builder::new()
            .prefix("waveport-")
            .tempdir()
            .map_err(Error::io(&std::env::temp_dir()))?;
        let root = scratch.path().join("port");
        std::fs::create_dir(&root).map_err(Error::io(&root))?;
        if let Some(failure) = output::write_tree(&root, project, timings).first() {
            return Err(Error::Tool(format!("{}: {}", failure.location, failure.message)));
        }
        let outputs = project.files.iter().map(|file| &file.output).chain(project.forwarders.keys());
        let user_headers: Vec<_> =
            outputs.filter_map(|output| output.strip_prefix(INCLUDE_DIR).ok()).collect();
        let units =
            project.files.iter().filter_map(|file| Some((&file.flags, file.unit.fixed_headers.as_ref()?)));
        let builder = PrecompiledBuilder::new(toolchain, options, timings, scratch.path());
        let precompiled = Precompiled::prepare(&builder, options.built_targets(), units, &user_headers);
        Ok(Self { options, toolchain, project, timings, root, precompiled, scratch })
    }

    /// Adds support headers that the exact port did not need.
    pub fn stage_support<'b>(&self, headers: impl Iterator<Item = &'b str>) -> Result<(), String> {
        for name in support::closure(headers) {
            let path = self.root.join(INCLUDE_DIR).join(name);
            if let Some(text) = support::text(name).filter(|_| !path.exists()) {
                output::write(&path, text.as_bytes(), name).map_err(|finding| finding.message)?;
            }
        }
        Ok(())
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Calls `compile` with clang's flags for the device code of a unit. Paths in them are relative to the root.
    ///
    /// A precompiled header must never change a result, so a failure under one is checked without it.
    pub fn with_clang<T>(
        &self,
        file: &File,
        target: Target,
        compile: impl Fn(&[OsString]) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        let mut flags = self.toolchain.device_flags(target, &file.flags);
        flags.push(joined("-I", Path::new(INCLUDE_DIR)));
        let headers = file.unit.fixed_headers.as_ref();
        let precompiled = self.precompiled.flags(target, &file.flags, headers);
        match compile(&[&flags[..], &precompiled].concat()) {
            Err(errors) if !precompiled.is_empty() && !errors.iter().any(Diagnostic::is_missing_header) => {
                if errors.iter().any(Diagnostic::blames_precompiled_header) {
                    self.precompiled.discard(target, &file.flags, headers);
                }
                compile(&flags)
            }
            result => result,
        }
    }

    /// clang, set up for the host code of a unit. The caller adds the action and the file.
    pub fn host_clang(&self, file: &File) -> Command {
        let mut clang = Command::new(&self.toolchain.clang);
        if file.role == FileRole::Device {
            clang.args(self.toolchain.hip_flags(self.options.targets[0], &file.flags)).args([
                "--cuda-host-only",
                "-x",
                "hip",
            ]);
        } else {
            let is_c = file.output.extension().is_some_and(|ending| ending == "c");
            clang.args(["-O3", "-w", "-D__HIP_PLATFORM_AMD__", "-x", if is_c { "c" } else { "c++" }]);
            clang.args(self.toolchain.rocm_include_flag());
            clang.args(file.flags.arguments(is_c));
        }
        clang.current_dir(&self.root).arg(joined("-I", Path::new(INCLUDE_DIR)));
        clang.args(["-fno-caret-diagnostics", "-fno-crash-diagnostics"]);
        clang
    }

    /// The errors in a unit's host code, which the device's build skips in part or in whole.
    pub fn check_host_code(&self, file: &File) -> Vec<Finding> {
        let checked = run(self.host_clang(file).arg("-fsyntax-only").arg(Path::new(".").join(&file.output)));
        checked.err().map_or(Vec::new(), |message| {
            self.findings(FindingId::CompileError, &Diagnostic::parse_all(&message), file)
        })
    }

    pub fn findings(&self, id: FindingId, errors: &[Diagnostic], unit: &File) -> Vec<Finding> {
        let causes = errors.iter().filter(|error| !error.message.starts_with("too many errors"));
        causes.map(|error| error.finding(id, self.project, &self.root, unit)).collect()
    }
}
