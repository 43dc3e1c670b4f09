//! Everything that is needed to launch a compiled kernel.

use crate::{Extent, Target};
use serde::{Deserialize, Serialize};

/// One kernel of a group, compiled for one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instruction {
    /// The GPU that it runs on.
    pub target: Target,
    /// The kernel's name as the source spells it.
    pub kernel: String,
    /// The kernel's name in the code object.
    pub symbol: String,
    /// Whether it does the work of all its group's launches. It is right only for arguments that its launcher accepts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fused: bool,
    /// The parameters, in order.
    pub arguments: Vec<Argument>,
    /// The size of the argument block, with the hidden arguments that the runtime adds.
    pub argument_bytes: u32,
    /// The launch that the source makes. `None` if it makes none.
    pub shape: Option<LaunchShape>,
    /// The only blocks that a pass has left the code right for, where `None` is any block with one dimension, and 0 any
    /// size along that axis. Empty if the launch bounds are the only limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed_blocks: Vec<Option<[u32; 3]>>,
    /// Whether a pass has relied on a buffer that is written being no other argument's too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumes_distinct_buffers: bool,
    /// What the compiled kernel uses.
    pub resources: Resources,
    /// Wavefronts resident on each SIMD, at the launch's block size or else at the largest one allowed. Dynamic
    /// shared memory counts if its size is a constant.
    pub occupancy: u32,
    /// The machine instructions of its own body. `None` for NVIDIA's targets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<CodeCounts>,
    /// Those of them that are in a loop. `None` if there is no loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_counts: Option<CodeCounts>,
}

impl Instruction {
    #[doc(hidden)]
    pub fn new(
        target: Target,
        (kernel, symbol): (String, String),
        (arguments, argument_bytes): (Vec<Argument>, u32),
        shape: Option<LaunchShape>,
        resources: Resources,
    ) -> Self {
        let threads = shape.as_ref().and_then(|shape| shape.block.count());
        let threads = threads.unwrap_or(u32::MAX).min(resources.max_block_threads);
        let dynamic = shape.as_ref().and_then(|shape| shape.shared_byte_count).unwrap_or(0);
        let lds_bytes = resources.lds_bytes.saturating_add(dynamic.try_into().unwrap_or(u32::MAX));
        let occupancy = target.occupancy(resources.vgprs, resources.sgprs, lds_bytes, threads);
        Self {
            target,
            kernel,
            symbol,
            is_fused: false,
            arguments,
            argument_bytes,
            shape,
            assumed_blocks: Vec::new(),
            assumes_distinct_buffers: false,
            resources,
            occupancy,
            counts: None,
            loop_counts: None,
        }
    }
}

/// A kernel parameter and its place in the argument block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Empty if the source gives none.
    pub name: String,
    /// The C++ type. Empty for a library's kernel.
    #[serde(rename = "type")]
    pub type_name: String,
    /// In bytes from the start of the block.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// For a pointer, what the kernel may do with the buffer. `None` for a value.
    pub access: Option<Access>,
    /// The numbers and pointers in a struct, or the float behind a typedef. Empty for any other type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

/// A number or a pointer within a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// What follows the parameter's name to reach it, such as `.origin[2]`.
    pub path: String,
    /// In bytes from the start of the parameter.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
    /// What its bytes mean.
    pub kind: FieldKind,
}

/// How a [`Field`] is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    /// Also a `bool` or an enum.
    Integer,
    /// In IEEE's format of the field's size.
    Float,
    /// The upper half of a `float`.
    Bfloat16,
    /// An address on the device.
    Pointer,
}

/// What a kernel may do with a buffer, as far as LLVM can prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Access {
    /// Neither reads nor writes it.
    Unused,
    /// Only reads it.
    Read,
    /// Only writes it.
    Write,
    /// May do both.
    ReadWrite,
}

/// The configuration between `<<<` and `>>>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaunchShape {
    /// Blocks in the grid.
    pub grid: Extent,
    /// Threads in a block.
    pub block: Extent,
    /// The source text of the dynamic shared memory size, if one is given.
    pub shared_bytes: Option<String>,
    /// That size, if it is given and is known at compile time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_byte_count: Option<u64>,
    /// The source text of the stream. `None` is the default stream.
    pub stream: Option<String>,
}

impl From<&crate::Launch> for LaunchShape {
    fn from(launch: &crate::Launch) -> Self {
        let crate::Launch { grid, block, shared_bytes, stream, .. } = launch.clone();
        let shared_byte_count = launch.shared_byte_count.filter(|_| shared_bytes.is_some());
        Self { grid, block, shared_bytes, shared_byte_count, stream }
    }
}

/// Counts from the code object's metadata. For NVIDIA they are those of ptxas, and the scalar ones are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers for each lane, accumulation registers included.
    pub vgprs: u32,
    /// Those of them that are accumulation registers, in which CDNA's matrix instructions can keep their sums.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub agprs: u32,
    /// Scalar registers for each wavefront.
    pub sgprs: u32,
    /// Vector registers spilled to memory.
    pub spilled_vgprs: u32,
    /// Scalar registers spilled.
    pub spilled_sgprs: u32,
    /// Static shared memory for each block.
    pub lds_bytes: u32,
    /// Private memory for each thread.
    pub scratch_bytes: u32,
    /// The largest block that the kernel can be launched with.
    pub max_block_threads: u32,
}

/// Machine instructions as they stand in the code object: each counts once, however often it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CodeCounts {
    /// Of every kind.
    pub total: u32,
    /// Arithmetic and moves in the vector unit.
    pub vector: u32,
    /// Those of them that multiply matrices.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub matrix: u32,
    /// Scalar arithmetic and loads, branches, waits and barriers.
    pub scalar: u32,
    /// Accesses to the LDS, and moves between lanes through its crossbar.
    pub lds: u32,
    /// Vector accesses to global and scratch memory.
    pub memory: u32,
    /// The bytes that those move for one lane. An atomic counts as a read and a write.
    pub memory_bytes: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}
