//! What is known of a kernel before it is launched.

use crate::{Error, ErrorKind, Result, Shape};
use waveport_ir::{Field, FusedLaunch};

/// How to launch one kernel, from the manifest or from the code itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The source file, as the compiler was given it. For bare code, the path of that.
    pub file: String,
    /// The name of its fusion group. Empty for bare code.
    pub group: String,
    /// The kernel's name, with its namespaces and template arguments.
    pub kernel: String,
    /// The kernel's name in the code.
    pub symbol: String,
    /// Whether it does the work of all its group's launches. Only the emitted source can check when that is right, so
    /// this crate does not launch it. The group's other instructions are the kernels that it stands for.
    pub is_fused: bool,
    /// Its parameters as the source declares them.
    pub parameters: Vec<Parameter>,
    /// The largest block that its launch bounds allow.
    pub max_block_threads: u32,
    /// The blocks that the code is right for, where 0 is any size along that axis. Empty if it is right for all.
    pub(crate) assumed_blocks: Vec<[u32; 3]>,
    /// Whether the code takes one more argument than the source, which the launch supplies.
    pub(crate) takes_thread_count: bool,
    pub(crate) assumes_distinct_buffers: bool,
    pub(crate) launch: Option<SourceLaunch>,
    /// The passes that changed its group, besides fusion.
    pub(crate) passes: Vec<String>,
    /// For a fused kernel: the kernels that it stands for, and how its launch follows from theirs.
    pub(crate) fusion: Option<(Vec<String>, FusedLaunch)>,
}

/// A kernel's parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Empty if it is not known.
    pub name: String,
    /// The C++ type. Empty if it is not known.
    pub type_name: String,
    /// In bytes.
    pub size: usize,
    /// `None` if it is not known, as in bare PTX.
    pub is_pointer: Option<bool>,
    pub(crate) is_written: bool,
    pub(crate) fields: Vec<Field>,
}

/// Each part of the source's launch: its value, or else its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceLaunch {
    pub grid: std::result::Result<[u32; 3], String>,
    pub block: std::result::Result<[u32; 3], String>,
    pub shared_bytes: std::result::Result<u32, String>,
}

impl Instruction {
    pub(crate) fn is_right_for(&self, block: [u32; 3]) -> bool {
        let fits = |assumed: &[u32; 3]| (0..3).all(|axis| [0, block[axis]].contains(&assumed[axis]));
        self.assumed_blocks.is_empty() || self.assumed_blocks.iter().any(fits)
    }

    /// The shape of the launch that the source makes. It is an error if there is none, or if it is not a constant.
    pub fn shape(&self) -> Result<Shape> {
        let unknown = |why: String| {
            Error::new(ErrorKind::Shape, format!("`{}` needs a shape to be given: {why}", self.kernel))
        };
        let launch = self.launch.clone().ok_or_else(|| unknown("no launch of it is recorded".to_owned()))?;
        let varies = |part: &'static str| move |text| unknown(format!("the source's {part} is `{text}`"));
        let shape = Shape::new(launch.grid.map_err(varies("grid"))?, launch.block.map_err(varies("block"))?);
        Ok(shape.with_shared_bytes(launch.shared_bytes.map_err(varies("dynamic shared memory"))?))
    }
}
