//! What to compile, and how.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use waveport_ir::{FindingId, Stage, Target};
use waveport_passes::{PASSES, Pass};

/// What clang reads a port as when the targets are NVIDIA's: it has 32 lanes and textures, as they do.
const STAND_IN: Target = Target::Gfx1100;

/// The passes whose edits are right, and help, on NVIDIA's GPUs too.
const NVIDIA_PASSES: &[&str] = &[waveport_passes::FUSE];

/// The default of [`Options::cache_limit`].
pub const CACHE_LIMIT: u64 = 4 << 30;
/// The default of [`Options::time_limit`].
pub const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The default of [`Options::memory_limit`].
pub const MEMORY_LIMIT: u64 = 4 << 30;

/// A kind of output file.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Emit {
    /// The ported source, its headers and `compile_commands.json`.
    Hip,
    /// `NAME.TARGET.hsaco`, the code object.
    Object,
    /// `NAME.TARGET.s`, its assembly.
    Asm,
    /// `NAME.TARGET.ll`, its optimised LLVM IR.
    Llvm,
}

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
    /// How many threads to use. `None` is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Where to look for the user's headers.
    pub include_dirs: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The C++ standard, such as `c++17`.
    pub standard: String,
    /// Where results and precompiled headers are kept.
    pub cache: Cache,
    /// How many bytes the cache may hold when the call returns.
    pub cache_limit: u64,
    /// How long one step on a file may take, for each target. The whole file may take ten times as long.
    pub time_limit: Duration,
    /// How many bytes of memory a process may use on a file.
    pub memory_limit: u64,
    /// Kinds of finding to leave out.
    pub allowed: Vec<FindingId>,
    /// For `check`: host code is compiled too, and inputs cannot collide in an output that nobody will read.
    pub(crate) only_checks: bool,
    /// NVIDIA's targets, once `checked` has put a stand-in in their place in `targets`.
    pub(crate) nvidia_targets: Vec<Target>,
    /// NVIDIA's targets beside AMD's, once `checked` has taken them out of `targets`.
    pub(crate) other_targets: Vec<Target>,
}

/// The options as a worker gets them, and as they are in the cache's key. Every field of [`Options`] must be here.
///
/// A worker sees the type's default for one that is skipped. Skip only what no unit's result depends on, or what
/// reaches the unit through its `File`.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Options")]
pub(crate) struct UnitOptions {
    targets: Vec<Target>,
    nvidia_targets: Vec<Target>,
    instantiate: Vec<String>,
    emit: Vec<Emit>,
    stage: Stage,
    passes: Passes,
    disabled_passes: Vec<String>,
    fmad: bool,
    reassociate: bool,
    defines: Vec<String>,
    standard: String,
    only_checks: bool,
    #[serde(skip)]
    other_targets: Vec<Target>,
    #[serde(skip)]
    inputs: Vec<PathBuf>,
    #[serde(skip)]
    output: PathBuf,
    #[serde(skip)]
    exclude: Vec<String>,
    #[serde(skip)]
    compile_commands: Option<PathBuf>,
    #[serde(skip)]
    root: Option<PathBuf>,
    #[serde(skip)]
    force: bool,
    #[serde(skip)]
    compare: bool,
    merge: bool,
    #[serde(skip)]
    depfile: Option<PathBuf>,
    #[serde(skip)]
    depfile_target: Option<PathBuf>,
    #[serde(skip)]
    dump_dir: Option<PathBuf>,
    #[serde(skip)]
    jobs: Option<NonZeroUsize>,
    #[serde(skip)]
    include_dirs: Vec<PathBuf>,
    #[serde(skip)]
    cache: Cache,
    #[serde(skip)]
    cache_limit: u64,
    #[serde(skip)]
    time_limit: Duration,
    #[serde(skip)]
    memory_limit: u64,
    #[serde(skip)]
    allowed: Vec<FindingId>,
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
            jobs: None,
            include_dirs: Vec::new(),
            defines: Vec::new(),
            standard: "c++17".to_owned(),
            cache: Cache::User,
            cache_limit: CACHE_LIMIT,
            time_limit: TIME_LIMIT,
            memory_limit: MEMORY_LIMIT,
            allowed: Vec::new(),
            only_checks: false,
            nvidia_targets: Vec::new(),
            other_targets: Vec::new(),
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
        if self.time_limit.is_zero() || self.memory_limit == 0 {
            return wrong("the limits on time and memory must be above zero".to_owned());
        }
        let listed = if let Passes::Only(names) = &self.passes { &names[..] } else { &[] };
        let known: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
        if let Some(name) =
            listed.iter().chain(&self.disabled_passes).find(|name| !known.contains(&name.as_str()))
        {
            return wrong(format!("there is no pass `{name}`; the passes are: {}", known.join(", ")));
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
            is_closed && !crate::nvidia::template_name(name).is_empty() && name.contains('<')
        };
        if let Some(name) = self.instantiate.iter().find(|name| !is_instance(name)) {
            return wrong(format!("`{name}` is not an instance of a template, such as `kernel<float>`"));
        }
        let mut checked = self.clone();
        checked.targets.sort();
        checked.targets.dedup();
        let nvidia = checked.targets.split_off(checked.targets.partition_point(|it| !it.is_nvidia()));
        checked.other_targets.extend(nvidia);
        Ok(if checked.targets.is_empty() { checked.for_nvidia() } else { checked })
    }

    fn for_nvidia(mut self) -> Self {
        (self.nvidia_targets, self.targets) = (std::mem::take(&mut self.other_targets), vec![STAND_IN]);
        // PTX stands for every kind of code.
        self.emit.iter_mut().filter(|kind| **kind != Emit::Hip).for_each(|kind| *kind = Emit::Object);
        self
    }

    /// With targets of both vendors, the options that make the PTX. The text and the dumps are AMD's.
    pub(crate) fn nvidia_part(&self) -> Option<Self> {
        let is_needed = !self.other_targets.is_empty() && self.generates_code();
        is_needed.then(|| Self { dump_dir: None, ..self.clone() }.for_nvidia())
    }

    pub(crate) fn needs_nvrtc(&self) -> bool {
        self.is_for_nvidia() && self.generates_code()
    }

    /// Whether clang reads the port only to learn its kernels and launches.
    pub(crate) fn is_for_nvidia(&self) -> bool {
        !self.nvidia_targets.is_empty()
    }

    /// The targets as the user gave them, without a stand-in.
    pub(crate) fn asked_targets(&self) -> &[Target] {
        if self.is_for_nvidia() { &self.nvidia_targets } else { &self.targets }
    }

    pub(crate) fn selected_passes(&self) -> Vec<Pass> {
        let is_selected = |pass: &Pass| match &self.passes {
            Passes::Default => true,
            Passes::None => false,
            Passes::Only(names) => names.iter().any(|name| name == pass.name),
        };
        let is_enabled = |pass: &Pass| self.disabled_passes.iter().all(|name| name != pass.name);
        let applies = |pass: &Pass| !self.is_for_nvidia() || NVIDIA_PASSES.contains(&pass.name);
        PASSES.iter().copied().filter(is_selected).filter(is_enabled).filter(applies).collect()
    }

    pub(crate) fn emits(&self, kind: Emit) -> bool {
        self.stage >= Stage::CodegenAndJit && self.emit.contains(&kind)
    }

    pub(crate) fn generates_code(&self) -> bool {
        [Emit::Object, Emit::Asm, Emit::Llvm].into_iter().any(|kind| self.emits(kind))
    }

    /// The targets that clang reads the port for.
    pub(crate) fn built_targets(&self) -> &[Target] {
        if self.generates_code() { &self.targets } else { &self.targets[..1] }
    }

    /// The exact port alone comes from the lexer.
    pub(crate) fn needs_clang(&self) -> bool {
        self.generates_code() || self.dump_dir.is_some() || !self.selected_passes().is_empty()
    }
}
