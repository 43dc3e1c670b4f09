//! What to compile, and how.

use crate::settings::{Emit, ObjectSettings, Purpose, Settings, SourceNames, Vendor};
use crate::{CudaRelease, Error, slowdowns};
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use waveport_ir::{FindingId, Stage, Target, template_name};
use waveport_passes::results::fix_names;
use waveport_passes::{FUSE, PASSES};
use waveport_runtime::formats::fitness;
use waveport_runtime::timing::Times;

/// The default of [`Options::cache_limit`].
pub const CACHE_LIMIT: u64 = 4 << 30;
/// The default of [`Options::time_limit`].
pub const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The default of [`Options::memory_limit`].
pub const MEMORY_LIMIT: u64 = 4 << 30;

/// Which lowering passes run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Passes {
    /// The default ones.
    #[default]
    Default,
    /// None: the output is the exact port.
    None,
    /// These, in the pipeline's own order.
    Only(Vec<String>),
}

impl Passes {
    /// Refuses a name that is no pass's, among these or among `others`.
    pub(crate) fn check(&self, others: &[String]) -> Result<(), Error> {
        let listed = if let Self::Only(names) = self { &names[..] } else { &[] };
        let known: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
        match listed.iter().chain(others).find(|name| !known.contains(&name.as_str())) {
            Some(name) => {
                Err(Error::Usage(format!("there is no pass `{name}`; the passes are: {}", known.join(", "))))
            }
            None => Ok(()),
        }
    }
}

/// Where results and precompiled headers are kept between runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cache {
    /// In `waveport` under the user's cache folder.
    #[default]
    User,
    /// In this folder.
    Folder(PathBuf),
    /// Nowhere.
    Off,
}

/// One compilation. Start from [`Options::new`], which has the command line's defaults, and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Files and directories.
    pub inputs: Vec<PathBuf>,
    /// The folder to write to.
    pub output: PathBuf,
    /// Patterns, as in `.gitignore`, of files to pass over in the input directories.
    pub exclude: Vec<String>,
    /// A `compile_commands.json`, or its folder, that gives the files in it their own options. With no `inputs`,
    /// those files are the inputs.
    pub compile_commands: Option<PathBuf>,
    /// The folder whose layout the output keeps. Without it, each input goes to the top of the output.
    pub root: Option<PathBuf>,
    /// Whether to overwrite outputs that were edited by hand.
    pub force: bool,
    /// Whether to write nothing, and report how the output [differs](crate::Report::differences) instead.
    pub compare: bool,
    /// Whether other runs compile other files into the same folder, and stay in its manifest.
    pub merge: bool,
    /// Whether the inputs are all the code that is ever linked with them, so that passes may tune any kernel to its launches.
    pub whole_program: bool,
    /// Where to write, for Make or Ninja, the files that each output depends on.
    pub depfile: Option<PathBuf>,
    /// The one target of the depfile, in place of the outputs.
    pub depfile_target: Option<PathBuf>,
    /// The GPUs to compile for.
    pub targets: Vec<Target>,
    /// Instances of kernel templates to compile beside those that are launched, such as `kernel<float>`.
    pub instantiate: Vec<String>,
    /// What to write.
    pub emit: Vec<Emit>,
    /// The last stage to run.
    pub stage: Stage,
    /// Where to write each stage's dump.
    pub dump_dir: Option<PathBuf>,
    /// The passes to run.
    pub passes: Passes,
    /// Passes to leave out of those.
    pub disabled_passes: Vec<String>,
    /// Whether a multiply and an add may contract into one operation.
    pub fmad: bool,
    /// Whether passes may change the order of floating-point sums.
    pub reassociate: bool,
    /// Times from GPUs of the targets. A pass or a fusion that they show to be a loss is dropped for those kernels.
    pub gpu_times: Vec<Times>,
    /// How many threads to use. `None` is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Where to look for the user's headers.
    pub include_dirs: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The C++ standard, such as `c++17`.
    pub standard: String,
    /// The compute capability, times ten, that the sources are told of. `None` is that of each file's `-arch` or
    /// `-gencode`, or else 90.
    pub cuda_arch: Option<u32>,
    /// The release of CUDA that the sources are told of.
    pub cuda_release: CudaRelease,
    /// Where results and precompiled headers are kept.
    pub cache: Cache,
    /// How many bytes the cache may hold when the call returns.
    pub cache_limit: u64,
    /// How long one step on a file may take, for each target. The whole file may take ten times as long.
    pub time_limit: Duration,
    /// How many bytes of memory a process may use on a file.
    pub memory_limit: u64,
    /// Whether `.hip` inputs get the hazard checks too, as a port that was edited by hand needs.
    pub check_hip: bool,
    /// Kinds of finding to leave out.
    pub allowed: Vec<FindingId>,
    /// Fixes to leave out, which shows that `verify` notices. The port may then be wrong.
    #[doc(hidden)]
    pub disabled_fixes: Vec<String>,
    pub(crate) purpose: Purpose,
    /// The command with which a build compiles the inputs, by themselves, to link them with files that are never seen.
    pub(crate) command: Option<Vec<String>>,
    /// Whether the compiled code is to name the user's own files and lines, and not the port's.
    pub(crate) names_sources: bool,
    /// Whether device code is linked across files.
    pub(crate) is_relocatable: bool,
}

impl Options {
    /// Compiles `inputs` to HIP and gfx942 code objects in `output`.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<PathBuf>>, output: impl Into<PathBuf>) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            output: output.into(),
            exclude: Vec::new(),
            compile_commands: None,
            root: None,
            force: false,
            compare: false,
            merge: false,
            whole_program: false,
            depfile: None,
            depfile_target: None,
            targets: vec![Target::default()],
            instantiate: Vec::new(),
            emit: vec![Emit::Hip, Emit::Object],
            stage: Stage::default(),
            dump_dir: None,
            passes: Passes::Default,
            disabled_passes: Vec::new(),
            fmad: true,
            reassociate: false,
            gpu_times: Vec::new(),
            jobs: None,
            include_dirs: Vec::new(),
            defines: Vec::new(),
            standard: "c++17".to_owned(),
            cuda_arch: None,
            cuda_release: CudaRelease::default(),
            cache: Cache::User,
            cache_limit: CACHE_LIMIT,
            time_limit: TIME_LIMIT,
            memory_limit: MEMORY_LIMIT,
            check_hip: false,
            allowed: Vec::new(),
            disabled_fixes: Vec::new(),
            purpose: Purpose::Compile,
            command: None,
            names_sources: false,
            is_relocatable: false,
        }
    }

    /// The same options without repeats, or the reason why they make no sense.
    pub(crate) fn checked(&self) -> Result<Self, Error> {
        let wrong = |message: String| Err(Error::Usage(message));
        if self.inputs.is_empty() && self.compile_commands.is_none()
            || self.targets.is_empty()
            || self.emit.is_empty()
        {
            return wrong("at least one input, one target and one kind of output are needed".to_owned());
        }
        if self.whole_program && self.merge {
            return wrong(
                "--whole-program needs every unit in one run, so it cannot go with --merge".to_owned(),
            );
        }
        if self.time_limit.is_zero() || self.memory_limit == 0 {
            return wrong("the limits on time and memory must be above zero".to_owned());
        }
        self.passes.check(&self.disabled_passes)?;
        if let Some(name) = self.disabled_fixes.iter().find(|name| fix_names().all(|known| known != *name)) {
            let known: Vec<_> = fix_names().collect();
            return wrong(format!("there is no fix `{name}`; the fixes are: {}", known.join(", ")));
        }
        let year = self.standard.strip_prefix("c++").or(self.standard.strip_prefix("gnu++"));
        if !matches!(year, Some("11" | "14" | "17" | "20" | "23")) {
            return wrong(format!("`{}` is not one of c++11, c++14, c++17, c++20 and c++23", self.standard));
        }
        let is_named =
            |define: &&String| define.starts_with(|first: char| first.is_alphabetic() || first == '_');
        if let Some(define) = self.defines.iter().find(|define| !is_named(define) || define.contains('\0')) {
            return wrong(format!("`{define}` is not of the form NAME or NAME=VALUE"));
        }
        if let Some(id) = self.allowed.iter().find(|id| !id.can_be_allowed()) {
            return wrong(format!("`{id}` cannot be allowed, since it says why an output is missing"));
        }
        let is_instance = |name: &&String| {
            let is_closed =
                name.trim_end().ends_with('>') && !name.contains([';', '{', '}', '#', '\n', '\r', '\0']);
            is_closed && !template_name(name).is_empty() && name.contains('<')
        };
        if let Some(name) = self.instantiate.iter().find(|name| !is_instance(name)) {
            return wrong(format!("`{name}` is not an instance of a template, such as `kernel<float>`"));
        }
        let is_of_a_target = |times: &&Times| {
            self.targets.iter().any(|it| fitness(&it.to_string(), &times.architecture).is_some())
        };
        if let Some(Times { gpu, architecture, .. }) = self.gpu_times.iter().find(|it| !is_of_a_target(it)) {
            return wrong(format!("the times are from {gpu}, and --arch has no target for {architecture}"));
        }
        let mut checked = self.clone();
        checked.targets.sort();
        checked.targets.dedup();
        Ok(checked)
    }

    /// Whether all targets are NVIDIA's, so that a port is the user's own text, fused.
    pub(crate) fn is_for_nvidia(&self) -> bool {
        self.targets.iter().all(|target| target.is_nvidia())
    }

    /// Those of the vendor whose text and dumps are written.
    pub(crate) fn settings(&self) -> Settings {
        self.settings_for(if self.is_for_nvidia() { Vendor::Nvidia } else { Vendor::Amd })
    }

    /// With targets of both vendors, the settings that make the PTX.
    pub(crate) fn second_vendor(&self) -> Option<Settings> {
        let settings = Settings { dumps: false, ..self.settings_for(Vendor::Nvidia) };
        (!self.is_for_nvidia() && !settings.targets.is_empty() && settings.generates_code())
            .then_some(settings)
    }

    fn settings_for(&self, vendor: Vendor) -> Settings {
        let is_nvidia = vendor == Vendor::Nvidia;
        let is_selected = |pass: &String| match &self.passes {
            Passes::Default => true,
            Passes::None => false,
            Passes::Only(names) => names.contains(pass),
        };
        // Fusion alone is right, and helps, on NVIDIA's GPUs too.
        let applies = |pass: &String| (!is_nvidia || pass == FUSE) && !self.disabled_passes.contains(pass);
        // PTX stands for every kind of code.
        let kind = |&kind: &Emit| if is_nvidia && kind != Emit::Hip { Emit::Object } else { kind };
        Settings {
            vendor,
            targets: self.targets.iter().copied().filter(|target| target.is_nvidia() == is_nvidia).collect(),
            purpose: self.purpose,
            // A program that is to run writes no output, but is checked as if it did.
            stage: if self.purpose == Purpose::Run { Stage::CodegenAndJit } else { self.stage },
            emit: self.emit.iter().map(kind).collect(),
            dumps: self.dump_dir.is_some(),
            instantiate: self.instantiate.clone(),
            passes: PASSES
                .iter()
                .map(|pass| pass.name.to_owned())
                .filter(is_selected)
                .filter(applies)
                .collect(),
            disabled_fixes: self.disabled_fixes.clone(),
            reassociate: self.reassociate,
            slowdowns: slowdowns::find(
                self.gpu_times.iter().filter(|times| times.architecture.starts_with("sm_") == is_nvidia),
            ),
            checks_hip: self.check_hip,
            merges: self.merge,
            is_whole_program: self.whole_program,
            source_names: SourceNames::new(),
            object: ObjectSettings::default(),
        }
    }

    pub(crate) fn emits(&self, kind: Emit) -> bool {
        self.stage >= Stage::CodegenAndJit && self.emit.contains(&kind)
    }
}
