//! Evaluates a kernel's integers and addresses to polynomials, and its branches to inequalities.

use super::origins::{field, unconverted};
use super::polynomial::{Atom, Coordinate, Fit, Index, Polynomial, Quotient};
use super::{Call, Control, Guard, Induction, Value};
use crate::library::GRID_SIZE;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use waveport_ir::flow::{Arithmetic, BlockId, Class, Comparison, Detail, Flow, Operation, ValueId};

const DEEPEST: usize = 100;
const MOST_STEPS: usize = 100_000;

pub struct Evaluator<'a> {
    flow: &'a Flow,
    control: &'a Control<'a>,
    call: &'a Call<'a>,
    known: BTreeMap<ValueId, Value>,
    /// The atom of each loop's phi, with the block that closes the loop.
    loops: BTreeMap<Atom, (BlockId, BlockId)>,
    depth: usize,
    steps: usize,
}

fn position(index: Index, axis: usize) -> Atom {
    Atom::Position(Coordinate { axis, index })
}

impl Value {
    fn of(polynomial: impl Into<Polynomial>) -> Self {
        Self { polynomial: polynomial.into(), fits: BTreeSet::new() }
    }

    fn with(mut self, other: Self, operation: impl Fn(&Polynomial, &Polynomial) -> Polynomial) -> Self {
        self.polynomial = operation(&self.polynomial, &other.polynomial);
        self.fits.extend(other.fits);
        self
    }

    /// The number that some bits stand for, and not only one with the same low bits.
    fn read_as(mut self, bits: u32, signed: bool) -> Self {
        match self.polynomial.as_constant() {
            Some(value) if signed => self.polynomial = (value << (64 - bits) >> (64 - bits)).into(),
            Some(value) if bits < 64 => self.polynomial = (value & ((1 << bits) - 1)).into(),
            Some(0..) => {}
            _ => {
                self.fits.insert(Fit { value: self.polynomial.clone(), bits, signed, is_lasting: false });
            }
        }
        self
    }
}

fn quotient(dividend: &Value, divisor: &Value, bits: u32, signed: bool) -> Option<Value> {
    let fits =
        dividend.fits.union(&divisor.fits).map(|fit| Fit { is_lasting: true, ..fit.clone() }).collect();
    let (dividend, divisor) = (dividend.polynomial.clone(), divisor.polynomial.clone());
    // Nesting could make them grow without end.
    let nests = |polynomial: &Polynomial| polynomial.atoms().any(|atom| matches!(atom, Atom::Quotient(_)));
    let is_deep = |polynomial: &Polynomial| {
        polynomial.atoms().any(|atom| matches!(atom, Atom::Quotient(polynomial) if nests(&polynomial.dividend) || nests(&polynomial.divisor)))
    };
    if is_deep(&dividend) || is_deep(&divisor) {
        return None;
    }
    let polynomial = Atom::Quotient(Arc::new(Quotient { dividend, divisor, bits, signed })).into();
    Some(Value { polynomial, fits })
}

impl<'a> Evaluator<'a> {
    pub fn new(flow: &'a Flow, control: &'a Control<'a>, call: &'a Call<'a>) -> Self {
        Self { flow, control, call, known: BTreeMap::new(), loops: BTreeMap::new(), depth: 0, steps: 0 }
    }

    /// The bytes from its origin to a pointer that has only one.
    pub fn offset(&mut self, pointer: ValueId) -> Value {
        let value = self.value(pointer);
        self.in_global_indices(value)
    }

    fn value(&mut self, id: ValueId) -> Value {
        if let Some(value) = self.known.get(&id) {
            return value.clone();
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let value = (self.depth < DEEPEST && self.steps < MOST_STEPS).then(|| self.compute(id)).flatten();
        self.depth -= 1;
        let value = value.filter(|value| value.polynomial.is_small() && value.fits.len() <= 32);
        self.known.entry(id).or_insert(value.unwrap_or(Value::of(Atom::Opaque(id)))).clone()
    }

    fn compute(&mut self, id: ValueId) -> Option<Value> {
        let flow = self.flow;
        let (value, is_pointer) = (&flow.values[id], matches!(flow.values[id].class, Class::Pointer { .. }));
        if value.class == Class::Other || !matches!(value.bits, 8 | 16 | 32 | 64) {
            return None;
        }
        let axis = || match flow.values[*value.operands.first()?].operation {
            Operation::Constant(axis @ 0..3) => Some(axis as usize),
            _ => None,
        };
        Some(match (&value.operation, &value.operands[..]) {
            (&Operation::Constant(bits), _) => Value::of(bits as i64).read_as(value.bits, true),
            (Operation::ThreadIndex, _) => Value::of(position(Index::Thread, axis()?)),
            (Operation::BlockIndex, _) if self.call.is_one_block => Value::of(0),
            (Operation::BlockIndex, _) => Value::of(position(Index::Block, axis()?)),
            (Operation::BlockSize, _) => {
                Value::of(self.extent(Coordinate { axis: axis()?, index: Index::Thread }))
            }
            _ if matches!(&value.detail, Detail::Call(name) if name == GRID_SIZE) => {
                Value::of(self.extent(Coordinate { axis: axis()?, index: Index::Block }))
            }
            (_, &[left, right, ..]) if matches!(&value.detail, Detail::Call(name) if name.starts_with("__ockl_mul24")) =>
            {
                let signed = matches!(&value.detail, Detail::Call(name) if name.ends_with("i32"));
                self.within_24_bits(left, signed).with(self.within_24_bits(right, signed), |a, b| a * b)
            }
            (Operation::Phi(blocks), _) => self.induction(id, blocks)?,
            (&Operation::Arithmetic(operation), &[left, right]) => {
                self.arithmetic(operation, left, right, value.bits)?
            }
            (Operation::Convert { .. }, _) if is_pointer => {
                let inner = unconverted(flow, id);
                match flow.values[inner].class {
                    Class::Pointer { .. } if inner != id => self.value(inner),
                    _ => field(flow, self.call.arguments, inner).map(|_| Value::of(0))?,
                }
            }
            (&Operation::Convert { signed }, &[inner]) => self.converted(inner, value.bits, signed)?,
            _ if matches!(value.detail, Detail::Symbol { .. }) => Value::of(0),
            _ => {
                let field = field(flow, self.call.arguments, id)?;
                if is_pointer { Value::of(0) } else { Value::of(Atom::Argument(field)) }
            }
        })
    }

    /// An operand of `__mul24`. It has at most 24 bits if it can be shifted by 8 within 32.
    fn within_24_bits(&mut self, id: ValueId, signed: bool) -> Value {
        let mut value = self.value(id);
        value.fits.insert(Fit { value: &value.polynomial * &256.into(), bits: 32, signed, is_lasting: true });
        value
    }

    fn converted(&mut self, id: ValueId, bits: u32, signed: bool) -> Option<Value> {
        let from = &self.flow.values[id];
        if from.class != Class::Integer || !matches!(from.bits, 8 | 16 | 32 | 64) {
            return None;
        }
        let mut value = self.value(id);
        if from.bits < bits {
            return Some(value.read_as(from.bits, signed));
        }
        value.fits.retain(|fit| fit.bits < bits || fit.is_lasting);
        Some(value)
    }

    fn arithmetic(
        &mut self,
        operation: Arithmetic,
        left: ValueId,
        right: ValueId,
        bits: u32,
    ) -> Option<Value> {
        // An address takes a narrow index as signed.
        let first = match self.flow.values[left].class {
            Class::Pointer { .. } => self.value(left),
            _ => self.converted(left, bits, true)?,
        };
        let second = self.converted(right, bits, true)?;
        let constant = second.polynomial.as_constant().filter(|_| second.fits.is_empty());
        let power = || {
            constant
                .filter(|shift| (0..i64::from(bits) - 1).contains(shift))
                .map(|shift| Value::of(1 << shift))
        };
        let remainder = |dividend: Value, divisor: Value, signed| {
            let rounded = quotient(&dividend, &divisor, bits, signed)?.with(divisor, |a, b| a * b);
            Some(dividend.with(rounded, |a, b| a - b))
        };
        Some(match operation {
            Arithmetic::Add => first.with(second, |a, b| a + b),
            Arithmetic::Subtract => first.with(second, |a, b| a - b),
            Arithmetic::Multiply => first.with(second, |a, b| a * b),
            Arithmetic::ShiftLeft => first.with(power()?, |a, b| a * b),
            Arithmetic::Divide { signed } => quotient(&first, &second, bits, signed)?,
            Arithmetic::ShiftRight { signed: false } => quotient(&first, &power()?, bits, false)?,
            Arithmetic::ShiftRight { signed: true } => {
                // It rounds as a division does only if the value is not negative.
                let mut quotient = quotient(&first, &power()?, bits, true)?;
                quotient.fits.insert(Fit { value: first.polynomial, bits, signed: false, is_lasting: true });
                quotient
            }
            Arithmetic::Remainder { signed } => remainder(first, second, signed)?,
            Arithmetic::And => {
                let mask = constant.filter(|&mask| mask > 0 && mask & (mask + 1) == 0)?;
                remainder(first, Value::of(mask + 1), false)?
            }
            Arithmetic::Or | Arithmetic::Xor => return None,
        })
    }

    /// How many values a coordinate has.
    fn extent(&self, Coordinate { axis, index }: Coordinate) -> Polynomial {
        let block = self
            .call
            .block
            .map_or(Atom::BlockSize(axis).into(), |sizes| Polynomial::from(i64::from(sizes[axis])));
        let grid = if self.call.is_one_block { Polynomial::from(1) } else { Atom::GridSize(axis).into() };
        match index {
            Index::Thread => block,
            Index::Block => grid,
            Index::Global => &grid * &block,
        }
    }

    /// A phi to which each turn of its loop adds the same uniform step.
    fn induction(&mut self, id: ValueId, blocks: &[BlockId]) -> Option<Value> {
        let phi = &self.flow.values[id];
        let header = phi.block?;
        let closes = |index: usize| self.control.dominators(blocks[index]).any(|block| block == header);
        let back = (blocks.len() == 2).then(|| (0..2).find(|&edge| closes(edge) && !closes(1 - edge)))??;
        let start = self.value(phi.operands[1 - back]);
        let start = self.in_global_indices(start);

        // What is learnt while the phi stands for itself must not outlive that.
        let outer = (self.known.clone(), self.loops.clone());
        self.steps += self.known.len() / 16;
        self.known.insert(id, Value::of(Atom::Opaque(id)));
        let next = self.value(phi.operands[back]);
        (self.known, self.loops) = outer;
        let step = &next.polynomial - &Atom::Opaque(id).into();
        if !step.is_uniform() || next.fits.iter().any(|fit| !fit.value.is_uniform()) {
            return None;
        }

        let strided =
            start.polynomial.strides().unwrap_or_default().into_iter().find_map(|(atom, stride)| {
                let Atom::Position(coordinate) = atom else { return None };
                (&stride * &self.extent(coordinate) == step).then_some(coordinate)
            });
        let atom = strided.map_or(Atom::Counter(id), |coordinate| Atom::Strided(coordinate, id));
        self.loops.insert(atom.clone(), (blocks[back], header));
        let polynomial = match strided {
            Some(coordinate) => start.polynomial.substituted(&Atom::Position(coordinate), &atom.into()),
            None => &start.polynomial + &(&step * &atom.into()),
        };
        Some(Value { polynomial, fits: &start.fits | &next.fits })
    }

    /// Writes `blockIdx * blockDim + threadIdx` as one atom, wherever that leaves no `blockIdx`.
    fn in_global_indices(&self, value: Value) -> Value {
        let rewritten = |polynomial: Polynomial| {
            (0..3).fold(polynomial, |polynomial, axis| {
                let (block, size) = (position(Index::Block, axis), Coordinate { axis, index: Index::Thread });
                let first = &self.extent(size) * &block.clone().into();
                let first = if self.call.is_one_block { Polynomial::default() } else { first };
                let thread = &Polynomial::from(position(Index::Global, axis)) - &first;
                let global = polynomial.substituted(&position(Index::Thread, axis), &thread);
                if global.atoms().any(|atom| *atom == block) { polynomial } else { global }
            })
        };
        let fits = value.fits.into_iter().map(|fit| Fit { value: rewritten(fit.value), ..fit });
        Value { fits: fits.collect(), polynomial: rewritten(value.polynomial) }
    }

    /// What holds whenever a block runs.
    pub fn guards(&mut self, block: BlockId) -> BTreeSet<Guard> {
        let (control, mut guards) = (self.control, BTreeSet::new());
        for entered in control.dominators(block) {
            let is_outside = |&from: &BlockId| control.dominators(from).all(|block| block != entered);
            if let [from] = control.predecessors(entered).filter(is_outside).collect::<Vec<_>>()[..] {
                self.assume_edge(from, entered, &mut guards);
            }
        }
        guards
    }

    fn assume_edge(&mut self, from: BlockId, to: BlockId, guards: &mut BTreeSet<Guard>) {
        let exit = &self.flow.blocks[from];
        if let (Some(selector), &[(0, if_false)], Some(if_true)) =
            (exit.selector, &exit.cases[..], exit.otherwise)
            && self.flow.values[selector].bits == 1
            && if_true != if_false
        {
            self.assume(selector, to == if_true, guards);
        }
    }

    fn assume(&mut self, condition: ValueId, holds: bool, guards: &mut BTreeSet<Guard>) {
        let flow = self.flow;
        let value = &flow.values[condition];
        let is = |id: ValueId, truth: bool| flow.values[id].operation == Operation::Constant(truth.into());
        self.steps += 1;
        if self.depth >= DEEPEST || self.steps >= MOST_STEPS {
            return;
        }
        self.depth += 1;
        match (&value.operation, &value.operands[..]) {
            (&Operation::Compare(comparison), &[left, right]) => {
                guards.extend(self.inequalities(comparison, holds, left, right).unwrap_or_default());
            }
            (&Operation::Arithmetic(operation), &[left, right])
                if operation == if holds { Arithmetic::And } else { Arithmetic::Or } =>
            {
                self.assume(left, holds, guards);
                self.assume(right, holds, guards);
            }
            (Operation::Arithmetic(Arithmetic::Xor), &[inner, one]) if is(one, true) => {
                self.assume(inner, !holds, guards);
            }
            (Operation::Select, &[test, first, second]) if is(first, !holds) || is(second, !holds) => {
                let takes_first = is(second, !holds);
                self.assume(test, takes_first, guards);
                self.assume(if takes_first { first } else { second }, holds, guards);
            }
            // `a && b` with a branch. A loop's phi would speak of the turn before.
            (Operation::Phi(blocks), operands) => {
                let mut possible = operands.iter().zip(blocks).filter(|&(&operand, _)| !is(operand, !holds));
                if let (Some((&operand, &from)), None, Some(to)) =
                    (possible.next(), possible.next(), value.block)
                    && blocks.iter().all(|&source| self.control.is_forward(source, to))
                {
                    guards.extend(self.guards(from));
                    self.assume_edge(from, to, guards);
                    self.assume(operand, holds, guards);
                }
            }
            _ => {}
        }
        self.depth -= 1;
    }

    fn inequalities(
        &mut self,
        test: Comparison,
        holds: bool,
        left: ValueId,
        right: ValueId,
    ) -> Option<Vec<Guard>> {
        let bits = self.flow.values[left].bits;
        let signed = test.signed || test.less == test.greater;
        let left = self.converted(left, bits, signed)?.read_as(bits, signed);
        let right = self.converted(right, bits, signed)?.read_as(bits, signed);
        let Value { polynomial: excess, fits } = self.in_global_indices(left.with(right, |a, b| a - b));
        let [less, equal, greater] = [test.less, test.equal, test.greater].map(|order| order == holds);
        let strictness = Polynomial::from(i64::from(!equal));
        let mut slacks = Vec::new();
        // A position is never negative, so one that differs from 0 is above it.
        if !less || !equal && matches!(excess.as_multiple(), Some((Atom::Position(_), 1))) {
            slacks.push(&excess - &strictness);
        }
        if !greater {
            slacks.push(&-&excess - &strictness);
        }
        let is_useful = |polynomial: &Polynomial| {
            !polynomial.is_uniform() && polynomial.atoms().all(|atom| !matches!(atom, Atom::Opaque(_)))
        };
        Some(slacks.into_iter().filter(is_useful).map(|slack| Guard { slack, fits: fits.clone() }).collect())
    }

    /// Of each loop that the values so far depend on.
    pub fn inductions(&mut self) -> BTreeMap<Atom, Induction> {
        let mut found = BTreeMap::new();
        while let Some((atom, &(latch, header))) =
            self.loops.iter().find(|(atom, _)| !found.contains_key(*atom))
        {
            let atom = atom.clone();
            let mut to_go_on = self.guards(latch);
            self.assume_edge(latch, header, &mut to_go_on);
            let step =
                if let Atom::Strided(coordinate, _) = atom { self.extent(coordinate) } else { 1.into() };
            found.insert(atom, Induction { step, to_go_on });
        }
        found
    }
}
