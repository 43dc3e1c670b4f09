//! A temporary copy of one port of a unit and its headers, and the ways to have clang read it.

use super::diagnostics::Diagnostic;
use super::precompiled::{self, Layer, Wish};
use super::{Session, front_end, joined, run};
use crate::cache::inputs::{self, header_log_flags};
use crate::process::Step;
use crate::project::{File, INCLUDE_DIR, Project, Tuning, write_text};
use crate::settings::Settings;
use crate::timings::Timings;
use crate::{Error, files};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use tempfile::TempDir;
use waveport_ir::{FileRole, Finding, FindingId, Target};

/// With -O0, clang would mark every function as not to be optimised.
pub const UNOPTIMISED_BITCODE: [&str; 3] = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"];

/// With paths from the top of the port, so that places can be mapped back to the user's lines.
pub const LINE_TABLES: [&str; 2] = ["-gline-tables-only", "-fdebug-compilation-dir=."];

const PLAIN_MESSAGES: [&str; 2] = ["-fno-caret-diagnostics", "-fno-crash-diagnostics"];

#[derive(Clone)]
pub struct Workspace<'a> {
    pub session: &'a Session,
    pub settings: &'a Settings,
    pub timings: &'a Arc<Timings>,
    /// The unit, and the files that it can include.
    pub project: Project,
    /// An index into those.
    unit: usize,
    /// Laid out as the output folder is.
    pub root: PathBuf,
    /// The headers of its last precompiled layer.
    last_headers: Vec<String>,
    overlay_flags: Vec<OsString>,
    /// Shared by all ports of the unit.
    scratch: Arc<TempDir>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        session: &'a Session,
        settings: &'a Settings,
        timings: &'a Arc<Timings>,
        project: Project,
        unit: usize,
    ) -> Result<Self, Error> {
        let scratch = Arc::new(files::scratch_folder()?);
        let (root, last_headers, overlay_flags) = Default::default();
        Self { session, settings, timings, project, unit, root, last_headers, overlay_flags, scratch }
            .staged()
    }

    /// Another port of the same unit, in a folder of its own.
    pub fn tuned(&self, tuning: &Tuning) -> Result<Self, Error> {
        let mut tuned = self.clone();
        for (&index, layer) in tuning {
            tuned.project.files[index].tuning = layer.clone();
        }
        tuned.staged()
    }

    fn staged(mut self) -> Result<Self, Error> {
        self.root = tempfile::tempdir_in(self.scratch()).map_err(Error::io(self.scratch()))?.keep();
        let failures = self.project.put_tree(self.timings, false, |path, text, source| {
            write_text(&self.root.join(path), text, source.unwrap_or(&files::display(path)))
        });
        if let Some(failure) = failures.first() {
            return Err(Error::Tool(format!("{}: {}", failure.location, failure.message)));
        }
        self.settle_possible_headers();
        self.choose_last_headers().map_err(Error::io(&self.root))?;
        Ok(self)
    }

    /// Asks the preprocessor which of the headers under an `#if` this build reads, so that they can be precompiled.
    fn settle_possible_headers(&mut self) {
        let possible = std::mem::take(&mut self.project.files[self.unit].unit.possible_headers);
        let (unit, target) = (self.unit(), self.settings.clang_targets()[0]);
        let is_worth_asking = unit.role == FileRole::Device
            && !unit.configures_libraries
            && precompiled::has_slow_header(&possible);
        let ask = || {
            let flags = self.session.toolchain.device_flags(target, &unit.flags);
            self.with_layer(flags, None, |flags| {
                let arguments = self.arguments(flags, &["-M", "-MF", "/dev/null"].map(OsString::from));
                front_end(&arguments, &self.root).compile().map_err(|said| Diagnostic::parse_all(&said))
            })
            .ok()?;
            inputs::logged_headers(&self.header_log()).ok()
        };
        let Some(read) = is_worth_asking.then(|| self.timings.time(Step::Precompile, ask)).flatten() else {
            return;
        };
        let mut users = read.iter().filter_map(|path| self.project.file_at(&files::normalise(path)));
        if !users.any(|file| file.configures_libraries)
            && let Some(fixed) = &mut self.project.files[self.unit].unit.fixed_headers
        {
            fixed.extend(possible.into_iter().filter(|header| precompiled::is_among(&read, header)));
        }
    }

    fn choose_last_headers(&mut self) -> std::io::Result<()> {
        let (unit, overlay) = (self.unit(), self.root.with_extension("yaml"));
        let Some(fixed_headers) = &unit.unit.fixed_headers else { return Ok(()) };
        // A port that is compiled again brings its own support headers, which the user may have edited.
        let has_own =
            self.project.outputs().any(|output| output.starts_with(Path::new(INCLUDE_DIR).join("waveport")));
        let last_headers =
            if has_own { Vec::new() } else { precompiled::last_headers(&unit.port()?, fixed_headers) };
        self.overlay_flags = if last_headers.is_empty() {
            Vec::new()
        } else {
            precompiled::show_support_headers(&self.root.join(INCLUDE_DIR), &overlay)?
        };
        self.last_headers = last_headers;
        Ok(())
    }

    pub fn unit(&self) -> &File {
        &self.project.files[self.unit]
    }

    fn layer(&self, flags: &[OsString]) -> Option<Arc<Layer>> {
        let (layers, fixed_headers) =
            (self.session.layers.as_ref()?, self.unit().unit.fixed_headers.as_ref()?);
        let user_headers: Vec<_> =
            self.project.outputs().filter_map(|output| output.strip_prefix(INCLUDE_DIR).ok()).collect();
        let (last_headers, overlay_flags) = (&self.last_headers[..], &self.overlay_flags[..]);
        let wish = Wish { flags, fixed_headers, last_headers, overlay_flags, user_headers: &user_headers };
        self.timings.time(Step::Precompile, || layers.best(&wish))
    }

    /// Lists the headers that any run of clang on this unit has opened.
    pub fn header_log(&self) -> PathBuf {
        self.scratch().join("headers")
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Calls `compile` with clang's flags for the unit's device code. Paths in them are relative to the root.
    fn with_device_flags<T>(
        &self,
        target: Target,
        compile: impl Fn(&[OsString]) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        let flags = self.session.toolchain.device_flags(target, &self.unit().flags);
        let layer = self.layer(&flags);
        self.with_layer(flags, layer.as_ref(), compile)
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
        // A layer only adds names, and the errors after a missing one mostly follow from it.
        let lacks_name = |error: &Diagnostic| {
            ["use of undeclared identifier", "unknown type name"]
                .iter()
                .any(|start| error.message.starts_with(start))
        };
        match compile(&[&self.overlay_flags[..], &flags, &layer.flags()].concat()) {
            Err(errors)
                if !errors.iter().any(Diagnostic::is_missing_header)
                    && !errors.first().is_none_or(lacks_name) =>
            {
                if errors.iter().any(Diagnostic::blames_precompiled_header) {
                    layers.discard(layer);
                }
                compile(&flags)
            }
            result => result,
        }
    }

    /// Relative paths keep the temporary folder's name out of `__FILE__`, and so out of the compiled code.
    fn arguments(&self, flags: &[OsString], action: &[OsString]) -> Vec<OsString> {
        let unit = Path::new(".").join(&self.unit().output);
        [flags, action, &PLAIN_MESSAGES.map(OsString::from), &[unit.into()]].concat()
    }

    fn run_clang(&self, flags: &[OsString], action: &[OsString]) -> Result<Vec<u8>, Vec<Diagnostic>> {
        let mut clang = Command::new(&self.session.toolchain.clang);
        let output = run(clang.current_dir(&self.root).args(self.arguments(flags, action)));
        self.log_clang_behind_wrapper();
        let output = output.map_err(|said| Diagnostic::parse_all(&said))?;
        inputs::note_clock(&output.messages);
        Ok(output.bytes)
    }

    /// A script or a launcher may start another clang tomorrow, so today's counts among the files that were read.
    fn log_clang_behind_wrapper(&self) {
        let toolchain = &self.session.toolchain;
        let log = || {
            let program = run(Command::new(&toolchain.clang).arg("-print-prog-name=clang")).ok()?.bytes;
            std::fs::File::options().append(true).open(self.header_log()).ok()?.write_all(&program).ok()
        };
        if toolchain.is_clang_chosen && log().is_none() {
            inputs::untracked();
        }
    }

    fn device_arguments(&self, flags: &[OsString], action: &[&str]) -> Vec<OsString> {
        let action = action.iter().chain(&["-c", "-fuse-cuid=none", "-o", "-"]);
        self.arguments(flags, &Vec::from_iter(action.map(OsString::from)))
    }

    /// What clang makes of the unit's device code. `action` must not change how headers are read.
    pub fn compile_for_device(&self, target: Target, action: &[&str]) -> Result<Vec<u8>, Vec<Diagnostic>> {
        self.with_device_flags(target, |flags| {
            let output = front_end(&self.device_arguments(flags, action), &self.root).compile();
            let (bytes, warnings) = output.map_err(|said| Diagnostic::parse_all(&said))?;
            inputs::note_clock(&warnings);
            Ok(bytes)
        })
    }

    /// The errors of a whole compile for the device. It has a process of its own, which the back end may end.
    pub fn errors_of_back_end(&self, target: Target) -> Vec<Diagnostic> {
        let action =
            LINE_TABLES.iter().chain(&["-c", "-o", "/dev/null"]).map(OsString::from).collect::<Vec<_>>();
        self.with_device_flags(target, |flags| self.run_clang(flags, &action)).err().unwrap_or_default()
    }

    /// Calls `read` with the command that makes the unit's unoptimised bitcode, and has `more` among its flags.
    pub fn read_device_code<T>(
        &self,
        more: &[OsString],
        read: impl Fn(waveport_clang::Command<'_>) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        self.with_device_flags(self.settings.clang_targets()[0], |flags| {
            read(front_end(&self.device_arguments(&[flags, more].concat(), &UNOPTIMISED_BITCODE), &self.root))
        })
    }

    /// The text of the unit's device code. A precompiled header would leave its part out.
    pub fn preprocess_for_device(&self, target: Target) -> Result<Vec<u8>, Vec<Diagnostic>> {
        let flags = self.session.toolchain.device_flags(target, &self.unit().flags);
        self.with_layer(flags, None, |flags| self.run_clang(flags, &["-E", "-o", "-"].map(OsString::from)))
    }

    /// The names of the macros that are defined before the unit's first line.
    pub fn predefined_macros(&self) -> BTreeSet<String> {
        let toolchain = &self.session.toolchain;
        let flags = toolchain.device_flags(self.settings.clang_targets()[0], &self.unit().flags);
        let listing = self.scratch().join("macros");
        let action = ["-E".into(), "-dM".into(), "-o".into(), listing.clone().into(), "/dev/null".into()];
        let _ = front_end(&[&flags[..], &action].concat(), &self.root).compile();
        let listing = std::fs::read(listing).unwrap_or_default();
        let name = |line: &str| Some(line.split([' ', '(']).nth(1)?.to_owned());
        String::from_utf8_lossy(&listing).lines().filter_map(name).collect()
    }

    /// Runs clang on the unit's host code. `action` must not change how headers are read.
    pub fn compile_for_host(&self, action: &[OsString]) -> Result<(), Vec<Diagnostic>> {
        let (file, toolchain) = (self.unit(), &self.session.toolchain);
        let mut flags = vec![OsString::from("-fPIC")];
        if file.role == FileRole::Device {
            flags.extend(toolchain.hip_flags(self.settings.clang_targets()[0], &file.flags));
            flags.extend(["--cuda-host-only", "-x", "hip"].map(OsString::from));
            flags.extend(file.flags.host.iter().map(OsString::from));
        } else {
            let is_c = file.output.extension().is_some_and(|ending| ending == "c");
            flags.extend(
                [
                    "-O3",
                    "-Wno-everything",
                    inputs::CLOCK_WARNING,
                    "-D__HIP_PLATFORM_AMD__",
                    "-x",
                    if is_c { "c" } else { "c++" },
                ]
                .map(OsString::from),
            );
            flags.extend(toolchain.rocm_include_flag());
            flags.extend(file.flags.arguments_for_host_file(is_c).into_iter().map(OsString::from));
        }
        let layer = self.layer(&flags);
        self.with_layer(flags, layer.as_ref(), |flags| {
            self.timings.time(Step::Clang, || self.run_clang(flags, action)).map(drop)
        })
    }

    /// The errors in the unit's host code, which the device's build skips in part or in whole.
    pub fn check_host_code(&self) -> Vec<Finding> {
        let errors = self.compile_for_host(&["-fsyntax-only".into()]).err().unwrap_or_default();
        self.findings(FindingId::CompileError, &errors)
    }

    pub fn findings(&self, id: FindingId, errors: &[Diagnostic]) -> Vec<Finding> {
        errors.iter().filter_map(Diagnostic::missing_header).for_each(inputs::missed);
        let causes = errors.iter().filter(|error| !error.message.starts_with("too many errors"));
        causes.map(|error| error.finding(id, &self.project, &self.root, self.unit())).collect()
    }

    /// A fault of waveport's own.
    pub fn fault(&self, cause: impl std::fmt::Display) -> Vec<Finding> {
        vec![Finding::internal(&self.unit().name, cause)]
    }
}
