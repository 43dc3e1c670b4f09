//! One CUDA file: its port, what is compiled from that, and the list of the files that it reads.

use super::invocation::{Invocation, Phase};
use super::{Compilation, Nvcc, Stop, print, quoted};
use crate::output::depfile::{escaped, spelling};
use crate::project::Project;
use crate::settings::{Device, ObjectForm, ObjectSettings, Purpose};
use crate::timings::Timings;
use crate::toolkit::headers::HOST_HEADERS;
use crate::{Cache, Emit, Error, FileRole, Finding, FindingId, Options, Stage, driver, files};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A build has no way to raise the limits, and runs many commands at once.
const TIME_LIMIT: Duration = Duration::from_secs(1800);
const MEMORY_LIMIT: u64 = 32 << 30;

/// Without a flag that says otherwise, nvcc's host code is not optimised. Its GCC lets a function end with no `return`.
/// And a unit cannot see how others alias the memory that they pass to it.
const HOST_DEFAULTS: [&str; 3] = ["-O0", "-fno-strict-return", "-fno-strict-aliasing"];

impl Nvcc<'_> {
    pub(super) fn compile_cuda(&self, compilation: &Compilation<'_>) -> Result<(), Stop> {
        let (options, source) = (&self.options(compilation.source), compilation.source);
        let form = match self.invocation.phase {
            Phase::Preprocess => ObjectForm::Preprocessed,
            Phase::Text if self.toolkit.config.device == Device::Cpu => ObjectForm::ImageText,
            Phase::Text | Phase::Image(_) => ObjectForm::Image,
            _ => ObjectForm::Linkable,
        };
        // CMake takes the default architecture from this line.
        self.trace(&format!(
            "waveport -arch compute_{} {}",
            self.capability()?,
            quoted(&files::display(source))
        ));
        if self.invocation.is_dry_run {
            return Ok(());
        }
        source.metadata().map_err(Error::io(source))?;
        if self.invocation.phase == Phase::Dependencies {
            let project = Project::load(&options.checked()?, &Timings::default())?;
            return Ok(write(&project, compilation.output.as_deref(), &self.rule(compilation, &project))?);
        }

        let pool = &driver::Pool::new(options)?;
        let report = driver::compile_in(pool, options, &|_| {})?;
        let (project, mut findings) = (report.project, report.manifest.findings);
        let mut product = None;
        if !findings.iter().any(Finding::is_error) {
            let units = project.indices(|file| file.role != FileRole::Included);
            let settings = self.object_settings(compilation, form);
            for (bytes, failures) in
                driver::objects(pool, options, &self.toolchain, &project, &units, settings)?
            {
                product = failures.is_empty().then_some(bytes);
                findings.extend(failures);
            }
        }
        let mut findings = driver::tidy(findings);
        findings.retain(|finding| {
            finding.is_error() || !self.invocation.hides_warnings && !is_for_other_builds(finding)
        });
        (self.report)(&findings);
        let mut product = product.ok_or(Stop::Failed(1))?;
        if (self.invocation.phase, form) == (Phase::Text, ObjectForm::Image) {
            product = module_text(&product);
        }
        if let Some(depfile) = &compilation.depfile {
            write(&project, Some(depfile), &self.rule(compilation, &project))?;
        }
        Ok(write(&project, compilation.output.as_deref(), &product)?)
    }

    pub(super) fn options(&self, source: &Path) -> Options {
        let Invocation { meaning, standard, host_flags, keeps_port, keep_folder, threads, .. } =
            &self.invocation;
        let config = &self.toolkit.config;
        let mut command = vec!["nvcc".to_owned(), "-x=cu".to_owned()];
        command.push(format!("-std={}", standard.as_deref().unwrap_or("gnu++17")));
        command.extend(meaning.iter().cloned());
        let host_flags = HOST_DEFAULTS.into_iter().chain(host_flags.iter().map(String::as_str));
        let as_list_item = |text: &str| text.replace(',', "\\,");
        command.extend(host_flags.map(|flag| format!("-Xcompiler={}", as_list_item(&quoted(flag)))));
        let folders = [self.toolkit.path(HOST_HEADERS)].into_iter().chain(folders_from_environment());
        command.extend(folders.map(|folder| format!("-isystem={}", as_list_item(&files::display(&folder)))));

        let kept = files::with_suffix(&keep_folder.join(source.file_stem().unwrap_or_default()), "-hip");
        Options {
            output: if *keeps_port { kept } else { PathBuf::new() },
            stage: if *keeps_port { Stage::CodegenAndJit } else { Stage::Lowering },
            emit: vec![Emit::Hip],
            targets: config.targets.clone(),
            cuda_arch: config.cuda_arch,
            cuda_release: config.cuda_release,
            passes: config.passes.clone(),
            allowed: config.allowed.clone(),
            jobs: *threads,
            cache: std::env::var_os("WAVEPORT_CACHE_DIR")
                .map_or(Cache::User, |folder| Cache::Folder(folder.into())),
            time_limit: TIME_LIMIT,
            memory_limit: MEMORY_LIMIT,
            purpose: Purpose::Run,
            command: Some(command),
            names_sources: true,
            ..Options::new([source], "")
        }
    }

    fn object_settings(&self, compilation: &Compilation<'_>, form: ObjectForm) -> ObjectSettings {
        let source_folder = files::display(&std::env::current_dir().unwrap_or_default());
        ObjectSettings {
            form,
            device: self.toolkit.config.device,
            checks_imports: true,
            // One source may go into several objects of a program.
            salt: format!("{source_folder}:{}:{}:", compilation.source.display(), compilation.target),
            source_folder,
        }
    }

    /// For Make, laid out as nvcc's is: CMake's FindCUDA reads no other form. It has the headers of every `#if` branch.
    fn rule(&self, compilation: &Compilation<'_>, project: &Project) -> Vec<u8> {
        let headers = project.files.iter().filter(|file| file.role == FileRole::Included);
        let headers: Vec<_> = headers.map(|file| escaped(&spelling(file))).collect();
        let mut rule = [compilation.target.as_bytes(), b" : ", &escaped(compilation.source)].concat();
        rule.extend(headers.iter().flat_map(|header| [&b" \\\n    "[..], header].concat()).chain([b'\n']));
        if self.invocation.dependencies.with_phony_targets {
            rule.extend(headers.iter().flat_map(|header| [b"\n", &header[..], b":\n"].concat()));
        }
        rule
    }
}

/// clang would search these by itself, and so read the CUDA in them without its port.
fn folders_from_environment() -> impl Iterator<Item = PathBuf> {
    let lists = ["CPATH", "CPLUS_INCLUDE_PATH"].into_iter().filter_map(std::env::var_os);
    let folders = lists.flat_map(|list| Vec::from_iter(std::env::split_paths(&list)));
    folders.filter(|folder| folder.is_absolute() && !folder.join("hip/hip_runtime.h").exists())
}

/// Whether a warning is about code that would stop this build if it were compiled, or that nvcc cannot have read.
fn is_for_other_builds(warning: &Finding) -> bool {
    use FindingId::*;
    matches!(
        warning.id,
        UnsupportedApi | UnsupportedHeader | TensorCore | BulkCopy | BlockCluster | ExistingHipBranch
    )
}

/// A module as text, which programs can keep in a string as they do PTX. `include/waveport/modules.h` reads it.
pub fn module_text(image: &[u8]) -> Vec<u8> {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut text = b"// waveport module, version 1\n".to_vec();
    for line in image.chunks(60) {
        text.extend(
            line.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| DIGITS[usize::from(digit)]),
        );
        text.push(b'\n');
    }
    text
}

/// Always gives the file a new time, which is how Make sees that it is up to date. `None` is standard output.
fn write(project: &Project, path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        print(bytes);
        return Ok(());
    };
    if files::id(path).is_some_and(|id| project.files.iter().any(|file| files::id(&file.path) == Some(id))) {
        return Err(Error::Usage(format!("the output would overwrite the source file {}", path.display())));
    }
    let is_special = path.symlink_metadata().is_ok_and(|old| !old.is_file());
    if is_special { std::fs::write(path, bytes) } else { files::replace(path, bytes, &files::token()) }
        .map_err(Error::io(path))
}
