//! What each thread of a grid's first block computes, and which basic blocks it reaches.
//!
//! Whatever follows from thread indices and constants is computed outright. The rest gets a symbol, made so that
//! threads with equal symbols have equal values. A loop is seen in its first trip.

use super::Control;
use super::folding::{arithmetic, compare, unsigned, wrapped};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use waveport_ir::flow::{Arithmetic, BlockId, Comparison, Flow, Operation, ValueId};

/// `unknown + offset`. An `unknown` of 0 stands for the number 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    unknown: u64,
    offset: i64,
}

impl Symbol {
    const FALSE: Self = Self::number(0);
    const TRUE: Self = Self::number(-1);

    const fn number(offset: i64) -> Self {
        Self { unknown: 0, offset }
    }

    fn named(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self { unknown: hasher.finish() | 1, offset: 0 }
    }

    pub fn known(self) -> Option<i64> {
        (self.unknown == 0).then_some(self.offset)
    }

    /// Whether the two cannot be equal, as with different elements of one array.
    pub fn is_apart_from(self, other: Self) -> bool {
        self.unknown == other.unknown && self.offset != other.offset
    }

    fn truth(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::FALSE, _) | (_, Self::FALSE) => Self::FALSE,
            (Self::TRUE, only) | (only, Self::TRUE) => only,
            _ => Self::named(("and", self, other)),
        }
    }

    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::TRUE, _) | (_, Self::TRUE) => Self::TRUE,
            (Self::FALSE, only) | (only, Self::FALSE) => only,
            _ => Self::named(("or", self, other)),
        }
    }
}

pub struct Threads<'a> {
    pub flow: &'a Flow,
    pub control: &'a Control<'a>,
    pub wavefront_size: usize,
    shape: [u32; 3],
    values: Vec<OnceCell<Vec<Symbol>>>,
    reached: Vec<OnceCell<Vec<Symbol>>>,
}

impl<'a> Threads<'a> {
    pub fn new(flow: &'a Flow, control: &'a Control<'a>, shape: [u32; 3], wavefront_size: usize) -> Self {
        let (values, reached) =
            (vec![OnceCell::new(); flow.values.len()], vec![OnceCell::new(); flow.blocks.len()]);
        Self { flow, control, wavefront_size, shape, values, reached }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product::<u32>() as usize
    }

    /// Every ordered pair of different threads that the two filters accept and that share a run of `width`.
    pub fn pairs(
        &self,
        width: usize,
        first: impl Fn(usize) -> bool,
        second: impl Fn(usize) -> bool + Copy,
    ) -> impl Iterator<Item = (usize, usize)> {
        let count = self.count();
        let neighbours =
            move |a: usize| (a / width * width..count).take(width).filter(move |&b| b != a && second(b));
        (0..count).filter(move |&a| first(a)).flat_map(move |a| neighbours(a).map(move |b| (a, b)))
    }

    /// Whether a thread may reach a block.
    pub fn may_reach(&self, block: BlockId, thread: usize) -> bool {
        self.reach(block)[thread] != Symbol::FALSE
    }

    pub fn reach(&self, block: BlockId) -> &[Symbol] {
        self.reached[block].get_or_init(|| match self.control.dominators(block).nth(1) {
            None => vec![Symbol::truth(block == 0); self.count()],
            Some(above) if self.control.always_leads_to(above, block) => self.reach(above).to_vec(),
            Some(_) => {
                let sources: Vec<_> = self
                    .control
                    .predecessors(block)
                    .filter(|&other| self.control.is_forward(other, block))
                    .collect();
                self.each(|thread| {
                    sources.iter().fold(Symbol::FALSE, |any, &from| any.or(self.takes(from, block, thread)))
                })
            }
        })
    }

    fn takes(&self, from: BlockId, to: BlockId, thread: usize) -> Symbol {
        let exit = &self.flow.blocks[from];
        let chosen = exit.selector.map_or(Symbol::TRUE, |selector| {
            let symbol = self.value(selector)[thread];
            symbol.known().map_or(Symbol::named((symbol, to)), |value| {
                let value = unsigned(value, self.flow.values[selector].bits);
                let case = exit.cases.iter().find(|&&(case, _)| case == value);
                Symbol::truth(case.map(|&(_, block)| block).or(exit.otherwise) == Some(to))
            })
        });
        self.reach(from)[thread].and(chosen)
    }

    fn each(&self, symbol: impl Fn(usize) -> Symbol) -> Vec<Symbol> {
        (0..self.count()).map(symbol).collect()
    }

    pub fn value(&self, id: ValueId) -> &[Symbol] {
        self.values[id].get_or_init(|| {
            let value = &self.flow.values[id];
            let operand = |index: usize| self.value(value.operands[index]);
            match &value.operation {
                Operation::Phi(sources) => self.each(|thread| self.merge(id, sources, thread)),
                Operation::Compare(comparison) => {
                    self.elect(*comparison, operand(0), operand(1)).unwrap_or_else(|| self.plain(id))
                }
                // Only a shuffle's source, and what is derived from it, can tell the lanes of a warp apart.
                Operation::WarpSync(name) if name == "__shfl_sync" => {
                    self.each(|thread| Symbol::named((id, thread / 32, operand(2)[thread])))
                }
                Operation::WarpSync(name) if !name.starts_with("__shfl") && name != "__match_any_sync" => {
                    self.each(|thread| Symbol::named((id, thread / 32, operand(0)[thread])))
                }
                Operation::Barrier | Operation::Uniform => self.each(|_| Symbol::named(id)),
                Operation::Varying
                | Operation::WarpSync(_)
                | Operation::Exchange
                | Operation::CompareExchange
                | Operation::Update => self.each(|thread| Symbol::named((id, thread))),
                _ => self.plain(id),
            }
        })
    }

    /// A value that depends on its own thread's operands alone.
    fn plain(&self, id: ValueId) -> Vec<Symbol> {
        let operands: Vec<_> =
            self.flow.values[id].operands.iter().map(|&operand| self.value(operand)).collect();
        self.each(|thread| {
            let operands: Vec<_> = operands.iter().map(|symbols| symbols[thread]).collect();
            self.fold(id, &operands, thread).unwrap_or_else(|| Symbol::named((id, operands)))
        })
    }

    fn fold(&self, id: ValueId, operands: &[Symbol], thread: usize) -> Option<Symbol> {
        let value = &self.flow.values[id];
        let known = |index: usize| operands.get(index)?.known();
        let number = match value.operation {
            Operation::Constant(bits) => bits as i64,
            Operation::BlockIndex => 0,
            Operation::BlockSize => i64::from(*self.shape.get(known(0)? as usize)?),
            Operation::ThreadIndex => {
                let (faster, rest) = self.shape.split_at_checked(known(0)? as usize)?;
                i64::from(thread as u32 / faster.iter().product::<u32>() % rest.first()?)
            }
            Operation::CountLanesBelow { upper_half } => {
                let below =
                    ((1_u64 << (thread % self.wavefront_size)) - 1) >> if upper_half { 32 } else { 0 };
                known(1)? + i64::from((below as u32 & known(0)? as u32).count_ones())
            }
            Operation::Arithmetic(operation) => {
                return combine(operation, operands[0], operands[1], value.bits);
            }
            Operation::Compare(comparison) => -i64::from(compare(comparison, known(0)?, known(1)?)),
            Operation::Convert { signed } => match known(0) {
                Some(number) if !signed => unsigned(number, self.flow.values[value.operands[0]].bits) as i64,
                Some(number) => number,
                None => return (value.bits >= 32).then_some(operands[0]),
            },
            Operation::Select if operands[1] == operands[2] => return Some(operands[1]),
            Operation::Select => return Some(operands[if known(0)? == 0 { 2 } else { 1 }]),
            _ => return None,
        };
        Some(Symbol::number(wrapped(number, value.bits)))
    }

    /// `threadIdx.x == leader` holds in at most one thread. Which one does not matter, so the first is taken.
    fn elect(&self, comparison: Comparison, a: &[Symbol], b: &[Symbol]) -> Option<Vec<Symbol>> {
        let is_unknown_constant =
            |side: &[Symbol]| side.iter().all(|symbol| *symbol == side[0] && symbol.known().is_none());
        let is_index = |side: &[Symbol]| {
            side.iter().all(|symbol| symbol.unknown == side[0].unknown)
                && side.iter().collect::<HashSet<_>>().len() == side.len()
        };
        let elects = is_unknown_constant(a) && is_index(b) || is_unknown_constant(b) && is_index(a);
        (comparison.less == comparison.greater && elects)
            .then(|| self.each(|thread| Symbol::truth((thread == 0) == comparison.equal)))
    }

    fn merge(&self, id: ValueId, sources: &[BlockId], thread: usize) -> Symbol {
        let value = &self.flow.values[id];
        let here = value.block.unwrap_or_default();
        let edges =
            sources.iter().zip(&value.operands).filter(|&(&from, _)| self.control.is_forward(from, here));
        let incoming: Vec<_> = edges.map(|(&from, &operand)| (from, self.value(operand)[thread])).collect();
        if incoming.len() < sources.len() {
            // It changes from trip to trip, but starts from these.
            return Symbol::named((id, incoming));
        }
        let taken: Vec<_> = incoming
            .into_iter()
            .filter(|&(from, _)| self.takes(from, here, thread) != Symbol::FALSE)
            .collect();
        match taken[..] {
            [(_, first), ..] if taken.iter().all(|&(_, other)| other == first) => first,
            _ => {
                let choice =
                    self.control.dominators(here).nth(1).and_then(|above| self.flow.blocks[above].selector);
                Symbol::named((id, taken, choice.map(|selector| self.value(selector)[thread])))
            }
        }
    }
}

/// Sums and multiples keep their offsets, so that `base + 4 * threadIdx.x` stays apart between threads.
fn combine(operation: Arithmetic, a: Symbol, b: Symbol, bits: u32) -> Option<Symbol> {
    let unknown = match (operation, a.known(), b.known()) {
        (_, Some(_), Some(_)) => 0,
        (Arithmetic::And, ..) if bits == 1 => return Some(a.and(b)),
        (Arithmetic::Or, ..) if bits == 1 => return Some(a.or(b)),
        (Arithmetic::Add, ..) => a.unknown.wrapping_add(b.unknown),
        (Arithmetic::Subtract, ..) => a.unknown.wrapping_sub(b.unknown),
        (Arithmetic::Multiply, Some(factor), _) => b.unknown.wrapping_mul(factor as u64),
        (Arithmetic::Multiply, _, Some(factor)) => a.unknown.wrapping_mul(factor as u64),
        (Arithmetic::ShiftLeft, _, Some(shift)) => a.unknown.checked_shl(shift as u32)?,
        _ => return None,
    };
    Some(Symbol { unknown, offset: arithmetic(operation, a.offset, b.offset, bits)? })
}
