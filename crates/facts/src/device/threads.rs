//! What each thread of a block computes, and which basic blocks it reaches.
//!
//! Whatever follows from thread indices and constants is computed outright. The rest gets a symbol, made so that
//! threads with equal symbols have equal values, in every trip of a loop.

use super::Control;
use super::folding::{compare, unsigned, wrapped};
use super::symbol::Symbol;
use crate::flood;
use std::cell::OnceCell;
use std::collections::HashSet;
use waveport_ir::flow::{BlockId, Comparison, Flow, Operation, ValueId};

/// Which block of the grid the threads are in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    First,
    Any,
}

pub struct Threads<'a> {
    pub flow: &'a Flow,
    pub control: &'a Control<'a>,
    pub wavefront_size: usize,
    shape: [u32; 3],
    blocks: Blocks,
    values: Vec<OnceCell<Vec<Symbol>>>,
    reached: Vec<OnceCell<Vec<Symbol>>>,
}

impl<'a> Threads<'a> {
    pub fn new(
        flow: &'a Flow,
        control: &'a Control<'a>,
        shape: [u32; 3],
        blocks: Blocks,
        wavefront_size: usize,
    ) -> Self {
        let (values, reached) =
            (vec![OnceCell::new(); flow.values.len()], vec![OnceCell::new(); flow.blocks.len()]);
        Self { flow, control, wavefront_size, shape, blocks, values, reached }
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

    /// Whether some thread surely does not reach a block.
    pub fn is_skipped_by_some(&self, block: BlockId) -> bool {
        self.reach(block).contains(&Symbol::FALSE)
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
                Operation::Phi(sources) => self.merges(id, sources),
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
            Operation::BlockIndex if self.blocks == Blocks::First => 0,
            Operation::BlockIndex => return Some(Symbol::named(("block", operands))),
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
                return operands[0].combined(operation, operands[1], value.bits);
            }
            Operation::Compare(comparison) if known(0).is_none() => {
                return operands[0].compared(comparison, known(1)?);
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
        let is_constant = |side: &[Symbol]| side.iter().all(|symbol| *symbol == side[0]);
        let is_index = |side: &[Symbol]| {
            side[1..].iter().all(|symbol| symbol.is_apart_from(side[0]))
                && side.iter().collect::<HashSet<_>>().len() == side.len()
        };
        let is_open = a[0].known().is_none() || b[0].known().is_none();
        let elects = is_open && (is_constant(a) && is_index(b) || is_constant(b) && is_index(a));
        (comparison.less == comparison.greater && elects)
            .then(|| self.each(|thread| Symbol::truth((thread == 0) == comparison.equal)))
    }

    fn merges(&self, id: ValueId, sources: &[BlockId]) -> Vec<Symbol> {
        let here = self.flow.values[id].block.unwrap_or_default();
        if sources.iter().all(|&from| self.control.is_forward(from, here)) {
            return self.each(|thread| self.merge(id, sources, thread));
        }
        // It changes from trip to trip, alike in the threads that bring the same into the loop.
        let (inputs, alike) = self.inputs_of_trips(id, here);
        self.each(|thread| {
            let symbols: Vec<_> = inputs.iter().map(|&input| self.value(input)[thread]).collect();
            Symbol::named((id, symbols, thread / alike))
        })
    }

    /// What a loop computes one of its variables from, and how many threads in a row can agree on that variable.
    fn inputs_of_trips(&self, variable: ValueId, header: BlockId) -> (Vec<ValueId>, usize) {
        let Some(cycle) = self.control.loop_at(header) else { return (Vec::new(), 1) };
        let values = &self.flow.values;
        let is_input = |id: ValueId| {
            values[id].operation == Operation::ThreadIndex
                || values[id].block.is_none_or(|block| !cycle.blocks.contains(&block))
        };
        let alike = |id: ValueId| match &values[id].operation {
            _ if is_input(id) => None,
            Operation::Barrier | Operation::Uniform => Some(self.count()),
            Operation::WarpSync(name) if name == "__shfl_sync" => {
                Some(if values[values[id].operands[2]].block.is_none() { 32 } else { 1 })
            }
            Operation::WarpSync(name) if !name.starts_with("__shfl") && name != "__match_any_sync" => {
                Some(32)
            }
            Operation::Varying
            | Operation::CountLanesBelow { .. }
            | Operation::WarpSync(_)
            | Operation::Exchange
            | Operation::CompareExchange
            | Operation::Update => Some(1),
            _ => None,
        };
        let sources = |id: ValueId| {
            let is_computed = !is_input(id) && alike(id).is_none();
            // Threads that are still in the loop itself have made the same number of trips.
            let is_merge =
                |&block: &BlockId| matches!(values[id].operation, Operation::Phi(_)) && block != header;
            let choice = values[id]
                .block
                .filter(is_merge)
                .into_iter()
                .flat_map(|block| self.control.choices_at(block));
            values[id].operands.iter().copied().chain(choice).filter(move |_| is_computed)
        };
        let mut all = Vec::from_iter(flood([variable], sources));
        all.sort();
        let width = all.iter().filter_map(|&id| alike(id)).min().unwrap_or(self.count());
        all.retain(|&id| is_input(id));
        (all, width)
    }

    fn merge(&self, id: ValueId, sources: &[BlockId], thread: usize) -> Symbol {
        let value = &self.flow.values[id];
        let here = value.block.unwrap_or_default();
        let incoming =
            sources.iter().zip(&value.operands).map(|(&from, &operand)| (from, self.value(operand)[thread]));
        let taken: Vec<_> =
            incoming.filter(|&(from, _)| self.takes(from, here, thread) != Symbol::FALSE).collect();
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
