//! The form that the interpreter runs: functions of blocks of pre-selected operations on lane registers.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use waveport_llvm::Scalar;

use crate::exec::{Machine, Trap};
use crate::fault::SourceLine;

/// Registers are kept apart by width, so that each is a plain array that the host can vectorise over.
/// A value narrower than its register is zero-extended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Bank {
    #[default]
    B32,
    B64,
    B128,
}

impl Bank {
    pub fn holding(bits: u32) -> Bank {
        match bits {
            ..=32 => Bank::B32,
            33..=64 => Bank::B64,
            _ => Bank::B128,
        }
    }

    pub fn of(scalar: Scalar) -> Bank {
        Bank::holding(scalar.bits())
    }

    pub fn bits(self) -> u32 {
        32 << self as u32
    }
}

/// While a function is decoded, indices are unique across banks and each register is written in one
/// place, phis apart. Allocation then renumbers them per bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Reg {
    pub bank: Bank,
    pub index: u32,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Operands {
    pub result: Reg,
    pub args: [Reg; 4],
}

pub(crate) type Handler = Box<dyn Fn(&mut Machine, &Operands) -> Result<(), Box<Trap>> + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purity {
    /// A function of its operands, the lane number and the launch. With operands that are the same for
    /// every wavefront, it moves to the prologue.
    Pure,
    /// Depends on the wavefront or its execution mask, but changes nothing.
    Reads,
    /// Must run even if nothing uses its result.
    Effect,
}

pub(crate) struct Op {
    pub run: Handler,
    pub operands: Operands,
    pub arity: u8,
    pub has_result: bool,
    pub purity: Purity,
    pub location: LocationId,
}

impl Op {
    pub fn args(&self) -> &[Reg] {
        &self.operands.args[..self.arity as usize]
    }

    pub fn result(&self) -> Option<Reg> {
        self.has_result.then_some(self.operands.result)
    }
}

/// A way out of a block. The lanes that take it carry their values into the target's phis.
pub(crate) struct Edge {
    pub target: usize,
    /// `(to, from)`. No `from` is also a `to`.
    pub moves: Vec<(Reg, Reg)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BarrierScope {
    Block,
    Grid,
}

/// How a block ends. A barrier, a meeting or a call continues in the next block.
pub(crate) enum Exit {
    Next,
    Jump(Edge),
    Branch {
        condition: Reg,
        taken: Edge,
        not_taken: Edge,
    },
    /// The last block of a loop, where its lanes gather before the next iteration.
    Repeat {
        header: usize,
    },
    Barrier(BarrierScope),
    /// The lanes have made their offers to one of CUDA's warp operations.
    Meet,
    /// Its block has no operations: it runs once for each distinct callee.
    Call {
        callee: Reg,
        arguments: Vec<Reg>,
        results: Vec<Reg>,
    },
    Return(Vec<Reg>),
    Unreachable,
}

impl Exit {
    pub fn edges(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (first, second) = match self {
            Exit::Jump(edge) => (Some(edge), None),
            Exit::Branch { taken, not_taken, .. } => (Some(taken), Some(not_taken)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The registers that it reads, its edges' moves apart.
    pub fn inputs(&mut self) -> Vec<&mut Reg> {
        match self {
            Exit::Branch { condition, .. } => vec![condition],
            Exit::Call { callee, arguments, .. } => arguments.iter_mut().chain([callee]).collect(),
            Exit::Return(values) => values.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

pub(crate) struct Block {
    pub ops: Vec<Op>,
    pub exit: Exit,
    pub exit_location: LocationId,
    /// The LLVM instructions that it stands for.
    pub instructions: u32,
    pub cross_lane_operations: u32,
}

/// An outermost loop, and the registers that decide what it does next.
pub(crate) struct LoopState {
    pub blocks: Range<usize>,
    pub registers: Vec<Reg>,
}

pub(crate) struct Function {
    /// Fills constants and whatever else holds for the whole launch. Runs once per register file.
    pub prologue: Vec<Op>,
    /// In topological order, each loop's blocks together.
    pub blocks: Vec<Block>,
    pub loops: Vec<LoopState>,
    pub register_counts: [u32; 3],
    /// Empty for a kernel, which reads its arguments from memory.
    pub parameters: Vec<Reg>,
    pub frame_bytes: u32,
}

/// Function pointers are indices offset by this, where no memory lies.
pub(crate) const FUNCTION_ADDRESSES: u64 = 3 << 48;

/// An index into [`Locations`], if the instruction has a place in the source.
pub(crate) type LocationId = Option<u32>;

pub(crate) struct Location {
    pub file: Arc<Path>,
    pub line: u32,
    pub column: u32,
    pub inlined_at: LocationId,
}

#[derive(Default)]
pub(crate) struct Locations(pub Vec<Location>);

impl Locations {
    /// The line itself, then each call through which it was inlined.
    pub fn trace(&self, id: LocationId) -> impl Iterator<Item = SourceLine> {
        std::iter::successors(id, |&id| self.0[id as usize].inlined_at).map(|id| {
            let Location { file, line, column, .. } = &self.0[id as usize];
            SourceLine { file: file.to_path_buf(), line: *line, column: *column }
        })
    }
}

/// What a launch needs to know about a kernel beside its code.
pub(crate) struct KernelInfo {
    pub symbol: String,
    pub function: usize,
    /// Where each argument lies in the kernel argument segment.
    pub parameters: Vec<Range<usize>>,
    pub max_threads: u32,
    /// The LDS address of each of the module's shared variables that this kernel uses.
    pub lds_addresses: Vec<u32>,
    pub shared_variables: Vec<SharedVariable>,
    pub static_lds_bytes: u32,
    /// What the sanitizer leaves free around the variables, so that an overrun of one does not land in the next.
    pub lds_gaps: u32,
    /// Whether it has an atomic or volatile access, and so might wait for another block.
    pub synchronises: bool,
}

pub(crate) struct SharedVariable {
    pub name: String,
    pub address: u32,
    /// `None` for a dynamic one.
    pub bytes: Option<u64>,
}

pub(crate) struct Program {
    pub functions: Vec<Function>,
    pub kernels: Vec<KernelInfo>,
    pub locations: Locations,
    /// Whether [`Config::steady_rounding`](crate::Config::steady_rounding) could change a result.
    pub rounds_freely: bool,
}
