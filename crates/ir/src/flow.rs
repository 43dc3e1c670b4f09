//! A kernel's control and data flow with its calls inlined, reduced to what the passes and the hazard checks need.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The function that a port calls in place of a tensor-core operation that has no translation.
pub const UNSUPPORTED_TENSOR_CORE: &str = "wp_unsupported_tensor_core";

/// How the symbols of the support headers' barriers for part of a block start. A flow keeps their calls.
pub const PHASE_FUNCTIONS: &str = "_ZN8waveport6detail6phases";

/// The symbol of the function at which a lane that waits may pause. A flow keeps its calls.
pub const PAUSE_POINT: &str = "_ZN8waveport6detail11pause_pointEv";

/// The symbol of the function that counts the trips of a wait, and stops the program at the last. A flow keeps its calls.
pub const COUNT_POLL: &str = "_ZN8waveport6detail10count_pollEjPKcj";

/// The symbol of the function that says whether the kernel's warps have a wavefront each. A flow keeps its calls.
pub const IS_MARKED_APART: &str = "_ZN8waveport6detail15is_marked_apartEv";

/// How the symbol starts of the variable in which kernels leave their launches.
pub const LAUNCH_QUEUE: &str = "_ZN8waveport6detail12_GLOBAL__N_112launch_queueE";

/// An index into [`Flow::values`].
pub type ValueId = usize;
/// An index into [`Flow::blocks`]. The entry is 0.
pub type BlockId = usize;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Flow {
    pub symbol: String,
    pub blocks: Vec<Block>,
    /// Those of one block are in the order in which they run.
    pub values: Vec<Value>,
    pub parameters: usize,
    /// The variables that it names, by symbol.
    pub variables: BTreeMap<String, Variable>,
    /// What the functions that it calls ask of the launch themselves.
    pub asked_by_callees: LaunchQueries,
}

impl Flow {
    pub fn launches_kernels(&self) -> bool {
        self.variables.keys().any(|symbol| symbol.starts_with(LAUNCH_QUEUE))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub bytes: u64,
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LaunchQueries {
    pub grid_size: bool,
    pub block_size: bool,
    pub block_index: bool,
}

/// The kind of a value's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// Of at most 64 bits.
    Integer,
    Pointer {
        address_space: u32,
    },
    Other,
}

/// How a basic block ends. One with no successor returns, or traps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub selector: Option<ValueId>,
    /// Where control goes for each of these values of the selector.
    pub cases: Vec<(u64, BlockId)>,
    pub otherwise: Option<BlockId>,
}

impl Block {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.cases.iter().map(|&(_, block)| block).chain(self.otherwise)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Value {
    pub operation: Operation,
    pub operands: Vec<ValueId>,
    /// The width of an integer. 64 for anything else.
    pub bits: u32,
    pub class: Class,
    pub detail: Detail,
    /// `None` for a constant, a parameter or the address of a variable.
    pub block: Option<BlockId>,
    /// In the port, innermost call first. Empty without line tables.
    pub places: Vec<Place>,
}

impl Value {
    /// Whether it calls a function whose symbol starts like this.
    pub fn calls(&self, start: &str) -> bool {
        matches!(&self.detail, Detail::Call(symbol) if symbol.starts_with(start))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: std::path::PathBuf,
    pub line: usize,
    pub column: usize,
}

/// What LLVM says of a value, beyond its operation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    #[default]
    None,
    /// The kernel's parameter at this index. A struct is passed as its address, and loaded from.
    Parameter(usize),
    /// The address of a variable or a function. Space 1 is global, 3 shared and 4 constant memory.
    Symbol { name: String, address_space: u32 },
    /// The address of some of the thread's own memory.
    Local,
    /// A load, a store or an atomic of this many bytes.
    Access(u64),
    /// A call by the callee's symbol, which is empty for inline assembly and a call through a pointer.
    Call(String),
    /// Any other instruction, by its opcode, such as `FAdd`.
    Instruction(String),
}

/// Addresses are integers. A memory operation has its address as its first operand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Constant(u64),
    /// Unknown, but the same in every thread of a block.
    Uniform,
    /// Unknown, and possibly different in each thread.
    Varying,
    /// Unknown, but the same in threads whose operands are.
    Pure,
    /// These take the axis as their operand.
    ThreadIndex,
    BlockIndex,
    BlockSize,
    /// The second operand, plus the bits of the first that stand for lower lanes of this half of the wavefront.
    CountLanesBelow {
        upper_half: bool,
    },
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Convert {
        signed: bool,
    },
    Select,
    /// Each operand comes from the block at the same index.
    Phi(Vec<BlockId>),
    /// A volatile or atomic load sees other threads' stores, and so can be waited on.
    Load {
        is_polled: bool,
    },
    Store,
    /// An atomic update that does nothing more when it is repeated.
    Exchange,
    /// The second operand is the expected value.
    CompareExchange,
    /// Any other atomic update.
    Update,
    Barrier,
    /// A `_sync` function, by its CUDA name. The first operand is the mask.
    WarpSync(String),
}

impl Operation {
    pub fn writes(&self) -> bool {
        matches!(self, Self::Store | Self::Exchange | Self::CompareExchange | Self::Update)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide { signed: bool },
    Remainder { signed: bool },
    ShiftLeft,
    ShiftRight { signed: bool },
    And,
    Or,
    Xor,
}

/// An integer comparison, by the orderings for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub signed: bool,
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}
