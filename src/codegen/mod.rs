//! The codegen-and-jit stage: one back end for each vendor turns a port into code.

pub mod amd;
pub mod nvidia;

use crate::parse::Port;
use crate::settings::{Settings, Vendor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use waveport_ir::{Access, Finding, Module, Target};

pub trait BackEnd: Sync {
    /// Whether the code can be compared with that of another port. It is then generated whatever is emitted, so that
    /// the text is the same with or without it.
    fn is_measured(&self) -> bool;

    /// What to say of a unit that clang cannot read. An error stops the unit, and otherwise no pass runs on it.
    fn unparsed(&self, errors: Vec<Finding>) -> Result<Vec<Finding>, Vec<Finding>>;

    /// One build for each target. A target that fails does not stop the others.
    fn generate(&self, port: &Port<'_>, module: &Module) -> Vec<Build>;

    /// What stands against running the port, as far as that shows without machine code.
    fn check(&self, port: &Port<'_>, module: &Module) -> Vec<Finding>;
}

pub fn back_end(settings: &Settings) -> &'static dyn BackEnd {
    match settings.vendor {
        Vendor::Amd => &amd::Amd,
        Vendor::Nvidia => &nvidia::Nvidia,
    }
}

/// One port of a unit, compiled for one target.
#[derive(Clone)]
pub struct Build {
    /// `None` if one of the findings is an error.
    pub code: Option<Compiled>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Compiled {
    pub target: Target,
    /// For NVIDIA's targets, this is PTX.
    #[serde(with = "serde_bytes")]
    pub code_object: Vec<u8>,
    pub generated: Generated,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Generated {
    /// Relocatable objects that link into one code object.
    #[serde(skip)]
    pub objects: Vec<Vec<u8>>,
    pub llvm: String,
    pub assembly: String,
    /// By kernel symbol: what it may do with each parameter that is a pointer.
    pub accesses: BTreeMap<String, Vec<Option<Access>>>,
}
