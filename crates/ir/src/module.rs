//! The result of parsing one translation unit: its kernels and launches.

use crate::Location;
use crate::syntax::{DeclarationId, NodeId, Syntax};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{Index, Range};

macro_rules! id {
    ($name:ident, $prefix:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
    ($name:ident, $prefix:literal, $table:ident: $item:ty) => {
        id!($name, $prefix);

        impl Index<$name> for Module {
            type Output = $item;

            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }
    };
}
pub(crate) use id;

id!(FileId, "file", files: SourceFile);
id!(KernelId, "kernel", kernels: Kernel);
id!(LaunchId, "launch", launches: Launch);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// The unit's own file first, then those of the user's headers that a span refers to.
    pub files: Vec<SourceFile>,
    pub kernels: Vec<Kernel>,
    /// In source order within each host function.
    pub launches: Vec<Launch>,
    /// Each call of the runtime that asks for a known number of bytes of dynamic shared memory.
    pub shared_memory_requests: Vec<(Location, u64)>,
    #[serde(skip)]
    pub syntax: Syntax,
    #[serde(skip)]
    pub tokens: crate::tokens::UnitTokens,
}

impl Module {
    pub fn kernel_ids(&self) -> impl Iterator<Item = KernelId> + use<> {
        (0..self.kernels.len() as u32).map(KernelId)
    }

    pub fn launch_ids(&self) -> impl Iterator<Item = LaunchId> + use<> {
        (0..self.launches.len() as u32).map(LaunchId)
    }

    /// The ported text of a span.
    pub fn text(&self, span: &Span) -> &[u8] {
        &self[span.file].text[span.range.clone()]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// The path within the output folder.
    pub path: String,
    /// The exact port, which spans and the edits of passes refer to.
    #[serde(skip)]
    pub text: Vec<u8>,
    /// Passes may edit only a file that no other unit reads.
    pub editable: bool,
    /// Bytes of the text that the user wants left as they are.
    pub frozen: Vec<Range<usize>>,
}

/// Bytes of the exact port. Inside a macro, this is the macro's use.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub range: Range<usize>,
}

impl Span {
    pub fn start(&self) -> (FileId, usize) {
        (self.file, self.range.start)
    }

    pub fn contains(&self, inner: &Span) -> bool {
        self.file == inner.file && self.range.start <= inner.range.start && inner.range.end <= self.range.end
    }
}

/// A `__global__` function, an instance of a kernel template, or a template with no known instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// With its namespaces and template arguments.
    pub name: String,
    /// The mangled name. A template has none.
    pub symbol: Option<String>,
    pub parameters: Vec<Parameter>,
    /// The whole definition, or the declaration if another unit defines it.
    pub span: Span,
    pub name_span: Span,
    pub declaration: Option<DeclarationId>,
    pub location: Location,
    pub is_defined: bool,
    /// Whether it is a template or an instance of one.
    pub is_templated: bool,
    /// Whether no other unit can name it.
    pub is_internal: bool,
    /// Whether something other than a launch refers to it.
    pub address_escapes: bool,
    pub has_launch_bounds: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    /// Whatever typedef it goes by.
    pub is_pointer: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<crate::Field>,
}

/// One `<<<…>>>`. In a template, each instance has a launch of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// `None` for a launch through a pointer, or of a library's kernel.
    pub kernel: Option<KernelId>,
    /// The host function around it.
    pub function: String,
    pub span: Span,
    pub node: Option<NodeId>,
    pub location: Location,
    pub grid: Extent,
    pub block: Extent,
    /// The source text of the dynamic shared memory size, if one is given.
    pub shared_bytes: Option<String>,
    /// Its value, if it is known at compile time.
    pub shared_byte_count: Option<u64>,
    /// The source text of the stream. `None` is the default stream.
    pub stream: Option<String>,
    pub arguments: Vec<LaunchArgument>,
}

/// The size of a grid or a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extent {
    /// Its source text.
    pub text: String,
    /// Its x, y and z, if they are known at compile time.
    pub value: Option<[u32; 3]>,
}

impl Extent {
    #[doc(hidden)]
    pub fn new(text: String, value: Option<[u32; 3]>) -> Self {
        Self { text, value }
    }

    /// The product of its dimensions, if they are known.
    pub fn count(&self) -> Option<u32> {
        self.value?.into_iter().try_fold(1, u32::checked_mul)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchArgument {
    pub text: String,
    /// For a pointer, the host variable or member that it comes from.
    pub buffer: Option<String>,
    /// Whether the parameter's type lets the kernel write through it.
    pub writable: bool,
}
