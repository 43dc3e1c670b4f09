//! NVIDIA's targets. clang reads the port to learn its kernels and launches, and NVRTC compiles the CUDA text to PTX.

mod log;
mod source;
mod standard;

pub use log::usage;

use super::{BackEnd, Build, Compiled};
use crate::parse::Port;
use crate::process::{Step, tasks};
use crate::project::{File, Project, unreadable};
use crate::toolchain::{Nvrtc, Workspace};
use log::{Complaint, Place};
use source::Source;
use std::collections::BTreeSet;
use waveport_ir::{Finding, FindingId, Location, Module, Severity, Target, template_name};
use waveport_port::find_word;
use waveport_runtime::formats::in_cuda_spelling;

pub struct Nvidia;

impl BackEnd for Nvidia {
    fn is_measured(&self) -> bool {
        false
    }

    /// A file that clang cannot read as HIP may be good CUDA, so its errors only say why no pass ran.
    fn unparsed(&self, mut errors: Vec<Finding>) -> Result<Vec<Finding>, Vec<Finding>> {
        errors.truncate(1);
        for error in errors.iter_mut().filter(|error| error.id != FindingId::InternalError) {
            error.severity = Severity::Note;
            error.message = format!("no pass ran, since clang cannot read the port: {}", error.message);
        }
        Ok(errors)
    }

    fn generate(&self, Port { workspace, .. }: &Port<'_>, module: &Module) -> Vec<Build> {
        let unit = Unit::new(workspace, module);
        let build = |&target: &Target| match &unit {
            Ok(unit) => {
                let (ptx, findings) = workspace.timings.time(Step::Nvrtc, || unit.compile(target));
                let code = |ptx: String| Compiled {
                    target,
                    code_object: ptx.into_bytes(),
                    generated: Default::default(),
                };
                Build { code: ptx.map(code), findings }
            }
            Err(finding) => Build { code: None, findings: vec![Finding::clone(finding)] },
        };
        tasks(&workspace.settings.targets, build)
    }

    fn check(&self, _: &Port<'_>, _: &Module) -> Vec<Finding> {
        Vec::new()
    }
}

/// The kernel templates that a unit defines, in any `#if` branch.
pub fn kernel_templates(project: &Project, unit: &File) -> BTreeSet<String> {
    let files = project.files_of(unit);
    let texts: Vec<_> = files.iter().map(|file| file.original().unwrap_or_default()).collect();
    source::part(&files, &texts, &[]).kernel_templates
}

/// One unit, ready for any of NVIDIA's targets.
struct Unit<'a> {
    nvrtc: &'static Nvrtc,
    files: Vec<&'a File>,
    source: Source,
    /// Each instance of a kernel template, and whether the user named it.
    instances: Vec<(String, bool)>,
    is_parsed: bool,
}

impl<'a> Unit<'a> {
    fn new(workspace: &'a Workspace<'_>, module: &Module) -> Result<Self, Box<Finding>> {
        let (project, file) = (&workspace.project, workspace.unit());
        let nvrtc = Nvrtc::find().map_err(|error| Finding::internal(&file.name, error))?;
        let files = project.files_of(file);
        let read = |file: &&File| {
            crate::project::cuda_text(file).map_err(|error| Box::new(unreadable(&file.name, error)))
        };
        let texts = files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        // The host code that makes these instances is not NVRTC's to see.
        let launched =
            module.kernels.iter().filter(|it| it.is_templated && it.is_defined && it.symbol.is_some());
        let mut instances: Vec<_> =
            workspace.settings.instantiate.iter().map(|name| (name.clone(), true)).collect();
        instances.extend(launched.map(|kernel| (in_cuda_spelling(&kernel.name), false)));
        let names: Vec<_> = instances.iter().map(|(name, _)| name.as_str()).collect();
        let source = Source::new(&files, source::part(&files, &texts, &names), nvrtc.version);
        instances
            .retain(|(name, is_named)| !is_named || source.kernel_templates.contains(template_name(name)));
        Ok(Self { nvrtc, files, source, instances, is_parsed: !module.files.is_empty() })
    }

    fn flags(&self, architecture: &str) -> Vec<String> {
        let build = &self.files[0].build;
        let mut flags = vec![
            format!("--gpu-architecture={architecture}"),
            format!("--std={}", build.flags.standard.replace("gnu", "c").replace("23", "20")),
            format!("--fmad={}", build.flags.fmad),
            // `constexpr` functions and constants have no mark of their own.
            "--device-as-default-execution-space".to_owned(),
            "--ptxas-options=-v".to_owned(),
            "--disable-warnings".to_owned(),
        ];
        // NVRTC's own cache would leave the log without the counts of ptxas.
        let later = [(11_050, "--device-int128"), (12_090, "--no-cache")];
        flags.extend(
            later.iter().filter(|(since, _)| self.nvrtc.version >= *since).map(|(_, it)| it.to_string()),
        );
        flags.extend(build.flags.defines.iter().map(|define| format!("-D{define}")));
        let folders = self.nvrtc.include_dirs.iter().chain(&build.include_dirs).map(|it| it.as_path());
        flags.extend(
            folders.chain(self.files[0].path.parent()).map(|folder| format!("-I{}", folder.display())),
        );
        flags
    }

    /// The PTX, unless one of the findings is an error.
    fn compile(&self, target: Target) -> (Option<String>, Vec<Finding>) {
        let (flags, mut findings) = (self.flags(&target.to_string()), Vec::new());
        let mut instances: Vec<_> = self.instances.iter().collect();
        loop {
            let names: Vec<_> = instances.iter().map(|(name, _)| name.as_str()).collect();
            let (ptx, log) = self.nvrtc.compile(&self.source.main, &self.source.headers, &names, &flags);
            if let Some(ptx) = ptx {
                findings.extend(self.templates_without_instances(&ptx));
                return (Some(ptx + &log::usage_comments(&log)), findings);
            }
            let errors = log::errors(&log);
            // An instance for a lambda, or for a type of a host function, has no name outside that function.
            let nameless = errors.iter().filter_map(|error| match &error.place {
                Place::Instance(failed) => {
                    instances.iter().copied().find(|(name, is_named)| !is_named && name == failed)
                }
                _ => None,
            });
            let nameless: BTreeSet<_> = nameless.collect();
            if nameless.is_empty() {
                return (None, errors.into_iter().map(|error| self.finding(error, target, &names)).collect());
            }
            instances.retain(|instance| !nameless.contains(instance));
            let advice = "declare the types of its arguments outside host functions";
            findings.extend(
                nameless
                    .into_iter()
                    .map(|(name, _)| self.left_out(name, "only host code can name it", advice)),
            );
        }
    }

    fn left_out(&self, name: &str, why: &str, advice: &str) -> Finding {
        let message = format!("the PTX has no `{name}`: {why}");
        Finding::new(
            FindingId::CompileError,
            Severity::Warning,
            self.place_of(template_name(name)),
            message,
            advice,
        )
    }

    fn templates_without_instances(&self, ptx: &str) -> Vec<Finding> {
        let is_absent = |name: &&String| !self.is_parsed && !ptx.contains(&format!("{}{name}I", name.len()));
        let why = "clang cannot read the port, so the instances that the host launches are not known";
        let absent = self.source.kernel_templates.iter().filter(is_absent);
        absent.map(|name| self.left_out(name, why, "name them with --instantiate")).collect()
    }

    /// Where a name first stands.
    fn place_of(&self, name: &str) -> Location {
        let find = |file: &&File| {
            let text = file.original().ok()?;
            Some(Location::in_text(&file.name, &text, find_word(&text, name)?))
        };
        self.files.iter().find_map(find).unwrap_or_else(|| Location::whole_file(&self.files[0].name))
    }

    fn locate(&self, (label, line, column): &(String, usize, usize)) -> Option<Location> {
        let is_labelled = |file: &&&File| source::label(file) == *label;
        let file = self.files.iter().find(is_labelled)?;
        let text = file.original().ok()?;
        let line_start = Location::line_starts(&text).nth(line.checked_sub(1)?)?;
        let rest = text[line_start..].split(|byte| matches!(byte, b'\n' | b'\r')).next()?;
        let column = column
            .checked_sub(1)
            .filter(|&it| it < rest.len())
            .unwrap_or(rest.len() - rest.trim_ascii_start().len());
        let word =
            rest[column..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        Some(Location::in_text(&file.name, &text, line_start + column..line_start + column + word.max(1)))
    }

    /// ptxas names a line of PTX, which with line tables leads back to the source.
    fn locate_in_ptx(&self, message: &str, target: Target, instances: &[&str]) -> Option<Location> {
        let compile = |architecture: String| {
            self.nvrtc.compile(
                &self.source.main,
                &self.source.headers,
                instances,
                &[self.flags(&architecture), vec!["-lineinfo".into()]].concat(),
            )
        };
        let errors = log::errors(&compile(target.to_string()).1);
        let Place::Ptx(line) = errors.iter().find(|error| error.message == message)?.place else {
            return None;
        };
        let (path, line, column) =
            log::source_of(&compile(target.to_string().replace("sm_", "compute_")).0?, line)?;
        let label = std::path::Path::new(&path)
            .strip_prefix(std::env::current_dir().ok()?)
            .map_or(path.clone(), crate::files::display);
        self.locate(&(label, line, column))
    }

    fn finding(
        &self,
        Complaint { place, message }: Complaint,
        target: Target,
        instances: &[&str],
    ) -> Finding {
        let rejected = "NVRTC compiles the device code alone, with a part of the standard library; check the -I, -D and \
                        --std options, or rewrite it";
        let whole_file = || Location::whole_file(&self.files[0].name);
        let (id, location, message, advice) = match place {
            Place::Source(places) => {
                let location = places.iter().find_map(|place| self.locate(place)).unwrap_or_else(whole_file);
                match message.contains("open source file") {
                    true => {
                        let advice = "give its folder with -I; the toolkit's own headers must be installed beside NVRTC";
                        (FindingId::MissingHeader, location, message, advice)
                    }
                    false => (FindingId::CompileError, location, message, rejected),
                }
            }
            Place::Instance(name) => {
                let message = format!("cannot instantiate `{name}`: {message}");
                (FindingId::CompileError, self.place_of(template_name(&name)), message, "check --instantiate")
            }
            Place::Ptx(_) => {
                let location = self.locate_in_ptx(&message, target, instances).unwrap_or_else(whole_file);
                (FindingId::CodegenError, location, message, "ptxas rejects this for the target; rewrite it")
            }
            Place::Nowhere => {
                let name = message.split('\'').nth(1).map(waveport_ir::demangled).unwrap_or_default();
                let location =
                    if name.is_empty() { whole_file() } else { self.place_of(template_name(&name)) };
                if message.contains("Unresolved extern") {
                    let advice = "each file becomes PTX of its own: move the definition into a header";
                    (FindingId::LinkError, location, format!("`{name}` is not defined"), advice)
                } else if message.contains("--gpu-architecture") {
                    let message = format!("{} does not know {target}", self.nvrtc.library.display());
                    (
                        FindingId::CodegenError,
                        location,
                        message,
                        "choose another target, or another release of NVRTC",
                    )
                } else {
                    (
                        FindingId::CodegenError,
                        location,
                        message,
                        "NVRTC cannot generate this for the target; rewrite it",
                    )
                }
            }
        };
        Finding::error(id, location, message, advice)
    }
}
