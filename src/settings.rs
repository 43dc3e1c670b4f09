//! How a unit is compiled for one vendor's GPUs.

use crate::slowdowns::Slowdown;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use waveport_ir::{Stage, Target};
use waveport_passes::{PASSES, Pass};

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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Vendor {
    Amd,
    Nvidia,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Compile,
    /// Host code is compiled too, and inputs cannot collide in an output that nobody will read.
    Check,
    /// The port becomes a program.
    Run,
}

/// What a program's kernels run on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "reached only through `internal`")]
pub enum Device {
    Amd,
    #[default]
    Cpu,
}

/// What a finished port is compiled into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ObjectForm {
    /// Host code, with the device's inside it.
    #[default]
    Linkable,
    /// The device's code alone, for a module to be loaded from.
    Image,
    /// The same as text, which only the CPU device loads.
    ImageText,
    /// The text that the device's compiler reads.
    Preprocessed,
}

/// How a finished port is compiled for a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ObjectSettings {
    pub form: ObjectForm,
    pub device: Device,
    /// Whether to make sure that the device's code needs nothing from another file, unless it is relocatable.
    pub checks_imports: bool,
    /// Sets the unit apart from others of the program that have the same name.
    pub salt: String,
    /// Where [`Settings::source_names`] start from. Empty if there are none.
    pub source_folder: String,
}

/// The name that the user knows each file by, by its output path.
pub type SourceNames = BTreeMap<String, String>;

/// All of the options that a worker sees, beyond the flags of its files. They are a part of the cache's key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub vendor: Vendor,
    /// Sorted, so the first has 64 lanes if any has.
    pub targets: Vec<Target>,
    pub purpose: Purpose,
    /// The last stage to run.
    pub stage: Stage,
    pub emit: Vec<Emit>,
    pub dumps: bool,
    pub instantiate: Vec<String>,
    pub passes: Vec<String>,
    pub disabled_fixes: Vec<String>,
    pub reassociate: bool,
    pub slowdowns: Vec<Slowdown>,
    /// Whether HIP that is taken as it is gets the hazard checks.
    pub checks_hip: bool,
    /// Whether other runs share the output folder.
    pub merges: bool,
    pub is_whole_program: bool,
    /// The files in whose code `__FILE__`, `__LINE__` and line tables are to name the user's own text.
    pub source_names: SourceNames,
    pub object: ObjectSettings,
}

impl Settings {
    /// Without all that a summary does not depend on, so that the cache shares it between such runs.
    pub fn for_summary(&self) -> Self {
        Self {
            vendor: self.vendor,
            targets: self.targets[..1].to_vec(),
            purpose: if self.purpose == Purpose::Run { Purpose::Run } else { Purpose::Compile },
            stage: Stage::Parse,
            emit: Vec::new(),
            dumps: false,
            instantiate: Vec::new(),
            passes: Vec::new(),
            disabled_fixes: self.disabled_fixes.clone(),
            reassociate: false,
            slowdowns: Vec::new(),
            checks_hip: false,
            merges: false,
            is_whole_program: self.is_whole_program,
            source_names: SourceNames::new(),
            object: ObjectSettings::default(),
        }
    }

    pub fn passes(&self) -> impl Iterator<Item = Pass> {
        PASSES.iter().copied().filter(|pass| self.passes.iter().any(|name| name == pass.name))
    }

    pub fn emits(&self, kind: Emit) -> bool {
        self.stage >= Stage::CodegenAndJit && self.emit.contains(&kind)
    }

    pub fn generates_code(&self) -> bool {
        [Emit::Object, Emit::Asm, Emit::Llvm].into_iter().any(|kind| self.emits(kind))
    }

    /// The targets for which clang surely reads the port.
    pub fn clang_targets(&self) -> &[Target] {
        match self.vendor {
            // HIP's headers need one of AMD's targets even to be parsed. This one has 32 lanes and textures.
            Vendor::Nvidia => &[Target::Gfx1100],
            Vendor::Amd if self.generates_code() => &self.targets,
            Vendor::Amd => &self.targets[..1],
        }
    }

    /// The lexer alone can write the text, without the fixes that need types.
    pub fn needs_clang(&self) -> bool {
        self.generates_code() || self.dumps || !self.passes.is_empty() || self.purpose != Purpose::Compile
    }

    pub fn needs_nvrtc(&self) -> bool {
        self.vendor == Vendor::Nvidia && self.generates_code()
    }
}
