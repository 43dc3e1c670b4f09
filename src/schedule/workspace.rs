//! A temporary copy of the port of one unit and its headers, for clang to read.

use super::output;
use super::serve::Session;
use crate::cache::inputs::header_log_flags;
use crate::diagnostics::Diagnostic;
use crate::project::{File, INCLUDE_DIR, Project};
use crate::timings::{Step, Timings};
use crate::toolchain::{Layer, Toolchain, joined, run};
use crate::worker::spread;
use crate::{Error, Options, support};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use tempfile::TempDir;
use waveport_ir::{FileRole, Finding, FindingId, Target};

pub struct Workspace<'a> {
    pub session: &'a Session,
    pub options: &'a Options,
    pub toolchain: &'a Toolchain,
    pub project: &'a Project,
    pub timings: &'a Arc<Timings>,
    /// Laid out as the output folder is.
    pub root: PathBuf,
    precompiled: BTreeMap<Target, Arc<Layer>>,
    scratch: TempDir,
}

impl<'a> Workspace<'a> {
    pub fn new(
        session: &'a Session,
        options: &'a Options,
        project: &'a Project,
        unit: &File,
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
        let toolchain = &session.toolchain;
        let best = |&target: &Target| {
            let best = || session.layers.as_ref()?.best(toolchain, target, unit, &user_headers);
            Some((target, timings.time(Step::Precompile, best)?))
        };
        let precompiled = spread(options.built_targets(), best).into_iter().flatten().collect();
        Ok(Self { session, options, toolchain, project, timings, root, precompiled, scratch })
    }

    /// Lists the headers that any run of clang on this unit has opened.
    pub fn header_log(&self) -> PathBuf {
        self.scratch().join("headers")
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
        flags.extend(header_log_flags(&self.header_log()));
        let Some((layers, layer)) = self.session.layers.as_ref().zip(self.precompiled.get(&target)) else {
            return compile(&flags);
        };
        match compile(&[&flags[..], &layer.flags()].concat()) {
            Err(errors) if !errors.iter().any(Diagnostic::is_missing_header) => {
                if errors.iter().any(Diagnostic::blames_precompiled_header) {
                    layers.discard(layer);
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
        clang
            .args(["-fno-caret-diagnostics", "-fno-crash-diagnostics"])
            .args(header_log_flags(&self.header_log()));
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
