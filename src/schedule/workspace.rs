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
        let (toolchain, precompiled) = (&session.toolchain, BTreeMap::new());
        let mut workspace =
            Self { session, options, toolchain, project, timings, root, precompiled, scratch };
        let layer = |&target: &Target| {
            Some((target, workspace.layer(unit, &toolchain.device_flags(target, &unit.flags))?))
        };
        workspace.precompiled = spread(options.built_targets(), layer).into_iter().flatten().collect();
        Ok(workspace)
    }

    fn layer(&self, unit: &File, flags: &[OsString]) -> Option<Arc<Layer>> {
        let (layers, headers) = (self.session.layers.as_ref()?, unit.unit.fixed_headers.as_ref()?);
        let outputs =
            self.project.files.iter().map(|file| &file.output).chain(self.project.forwarders.keys());
        let user_headers: Vec<_> =
            outputs.filter_map(|output| output.strip_prefix(INCLUDE_DIR).ok()).collect();
        self.timings.time(Step::Precompile, || layers.best(self.toolchain, flags, headers, &user_headers))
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
    pub fn with_clang<T>(
        &self,
        file: &File,
        target: Target,
        compile: impl Fn(&[OsString]) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        self.with_layer(
            self.toolchain.device_flags(target, &file.flags),
            self.precompiled.get(&target),
            compile,
        )
    }

    /// A precompiled header must never change a result, so a failure under one is checked without it.
    fn with_layer<T>(
        &self,
        mut flags: Vec<OsString>,
        layer: Option<&Arc<Layer>>,
        compile: impl Fn(&[OsString]) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        flags.push(joined("-I", Path::new(INCLUDE_DIR)));
        flags.extend(header_log_flags(&self.header_log()));
        let Some((layers, layer)) = self.session.layers.as_ref().zip(layer) else {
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

    /// Runs clang on the host code of a unit. `action` must not change how headers are read.
    pub fn compile_for_host(&self, file: &File, action: &[OsString]) -> Result<(), Vec<Diagnostic>> {
        let mut flags = vec![OsString::from("-fPIC")];
        if file.role == FileRole::Device {
            flags.extend(self.toolchain.hip_flags(self.options.targets[0], &file.flags));
            flags.extend(["--cuda-host-only", "-x", "hip"].map(OsString::from));
        } else {
            let is_c = file.output.extension().is_some_and(|ending| ending == "c");
            flags.extend(
                ["-O3", "-w", "-D__HIP_PLATFORM_AMD__", "-x", if is_c { "c" } else { "c++" }]
                    .map(OsString::from),
            );
            flags.extend(self.toolchain.rocm_include_flag());
            flags.extend(file.flags.arguments(is_c).into_iter().map(OsString::from));
        }
        let layer = self.layer(file, &flags);
        self.with_layer(flags, layer.as_ref(), |flags| {
            let mut clang = Command::new(&self.toolchain.clang);
            clang.current_dir(&self.root).args(flags).args(action);
            clang
                .args(["-fno-caret-diagnostics", "-fno-crash-diagnostics"])
                .arg(Path::new(".").join(&file.output));
            self.timings
                .time(Step::Clang, || run(&mut clang))
                .map(drop)
                .map_err(|said| Diagnostic::parse_all(&said))
        })
    }

    /// The errors in a unit's host code, which the device's build skips in part or in whole.
    pub fn check_host_code(&self, file: &File) -> Vec<Finding> {
        let errors = self.compile_for_host(file, &["-fsyntax-only".into()]).err().unwrap_or_default();
        self.findings(FindingId::CompileError, &errors, file)
    }

    pub fn findings(&self, id: FindingId, errors: &[Diagnostic], unit: &File) -> Vec<Finding> {
        let causes = errors.iter().filter(|error| !error.message.starts_with("too many errors"));
        causes.map(|error| error.finding(id, self.project, &self.root, unit)).collect()
    }
}
