//! Proves that a kernel's shuffles down may stay within their rows of 16 lanes.
//!
//! Each warp is run on what is known of its integers, with short loops unrolled. A lane whose source lies beyond its
//! row or segment gets a *stale* value, and so does whatever is computed from one. The proof holds if no stale value
//! is stored, decides a branch, or leaves by any other way.

use super::shuffles::{Direction, Shuffle};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::folding::unsigned;
use waveport_facts::device::{BlockShape, Control, Domain, Loop, Number, WARP};
use waveport_facts::library::{Effect, effect_in_flow};
use waveport_ir::flow::{Arithmetic, BlockId, Class, Detail, Flow, Operation, Value, ValueId};

const ROW: usize = 16;
/// A tree has five steps.
const MOST_UNROLLED_TRIPS: usize = 8;
/// Values computed for one warp. It bounds the time that nested loops can take.
const BUDGET: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Used,
    HiddenCode,
    TooComplex,
}

/// A bit for each lane of a warp.
type Lanes = u32;

fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    (0..WARP).filter(move |lane| lanes >> lane & 1 != 0)
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    numbers: [Number; WARP],
    stale: Lanes,
}

/// A kernel's flow, in the order in which it is run.
pub struct Plan<'a> {
    flow: &'a Flow,
    control: Control<'a>,
    order: Vec<BlockId>,
    values: Vec<Vec<ValueId>>,
    loops: BTreeMap<BlockId, Loop>,
    shuffles: BTreeMap<ValueId, Shuffle<'a>>,
    /// Whether a value can be stale, or can decide which lanes are. The others need not be computed.
    matters: Vec<bool>,
}

/// What a run saw.
#[derive(Default)]
pub struct Survey {
    /// Each shuffle, with each operand that all lanes are known to share, or `None` for any other.
    pub steps: BTreeSet<(ValueId, Direction, Option<i64>)>,
    pub failure: Option<Failure>,
}

impl<'a> Plan<'a> {
    pub fn of(flow: &'a Flow) -> Self {
        let control = Control::of(flow);
        let mut order: Vec<_> =
            (0..flow.blocks.len()).filter(|&block| control.dominators(block).next().is_some()).collect();
        order.sort_by(|&a, &b| match () {
            _ if a == b => Ordering::Equal,
            _ if control.is_forward(a, b) => Ordering::Less,
            _ => Ordering::Greater,
        });
        let mut values = vec![Vec::new(); flow.blocks.len()];
        for (id, value) in flow.values.iter().enumerate() {
            value.block.into_iter().for_each(|block| values[block].push(id));
        }
        let loops = control.loops().map(|cycle| (cycle.header, cycle)).collect();
        let shuffles: BTreeMap<_, _> = Shuffle::all(flow).collect();
        let matters = what_matters(flow, &shuffles);
        Self { flow, control, order, values, loops, shuffles, matters }
    }

    pub fn survey(&self, shape: BlockShape) -> Survey {
        let mut survey = Survey::default();
        let enters_loop_sideways = |&from: &BlockId| {
            let mut backwards =
                self.flow.blocks[from].successors().filter(|&to| !self.control.is_forward(from, to));
            backwards.any(|to| self.control.dominators(from).all(|block| block != to))
        };
        if self.order.iter().any(enters_loop_sideways) {
            return Survey { failure: Some(Failure::TooComplex), ..survey };
        }
        if self.flow.values.iter().any(hides_code) {
            survey.failure = Some(Failure::HiddenCode);
        }
        for first_thread in (0..shape.thread_count()).step_by(WARP) {
            let states = self.flow.values.iter().map(|value| match value.operation {
                Operation::Constant(bits) => {
                    State { numbers: [Number::exactly(bits as i64, value.bits); WARP], stale: 0 }
                }
                _ => State::default(),
            });
            let lanes = Lanes::MAX >> WARP.saturating_sub(shape.thread_count() - first_thread);
            let (states, edges) = (states.collect(), BTreeMap::from([((0, 0), lanes)]));
            Run { plan: self, shape, first_thread, states, edges, spent: 0, survey: &mut survey }
                .blocks(None);
            if survey.failure.is_some() {
                break;
            }
        }
        survey
    }
}

fn what_matters(flow: &Flow, shuffles: &BTreeMap<ValueId, Shuffle<'_>>) -> Vec<bool> {
    let mut users = vec![Vec::new(); flow.values.len()];
    for (id, value) in flow.values.iter().enumerate() {
        value.operands.iter().for_each(|&operand| users[operand].push(id));
    }
    let (mut matters, mut pending) =
        (vec![false; flow.values.len()], Vec::from_iter(shuffles.keys().copied()));
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut matters[id], true) {
            pending.extend(&users[id]);
        }
    }
    pending.extend(flow.blocks.iter().filter_map(|block| block.selector));
    pending.extend(
        flow.values.iter().zip(&matters).filter(|entry| *entry.1).flat_map(|entry| &entry.0.operands),
    );
    while let Some(id) = pending.pop() {
        let is_computed = !matches!(flow.values[id].operation, Operation::Load { .. });
        if !std::mem::replace(&mut matters[id], true) && is_computed {
            pending.extend(&flow.values[id].operands);
        }
    }
    matters
}

/// Whether it calls code that is not in the flow, which the optimiser may yet inline.
fn hides_code(value: &Value) -> bool {
    match (&value.operation, &value.detail) {
        _ if Shuffle::of(value).is_some() => false,
        // The support header's reductions are templates on `void`, and the user's own overloads are not.
        (Operation::WarpSync(name), Detail::Call(symbol)) => {
            name.starts_with("__shfl") || name.starts_with("__reduce") && !symbol.contains("_syncIvE")
        }
        (Operation::Varying, Detail::Call(symbol)) => !symbol.starts_with("llvm."),
        _ => false,
    }
}

/// Whether it does nothing but compute a result from its own lane's operands, whatever they are.
fn is_harmless(flow: &Flow, value: &Value) -> bool {
    match (&value.operation, &value.detail) {
        (Operation::Arithmetic(_) | Operation::Compare(_) | Operation::Convert { .. }, _) => true,
        (Operation::Pure, Detail::Instruction(opcode)) => !matches!(opcode.as_str(), "Ret" | "Alloca"),
        (Operation::Pure, Detail::Call(_)) => {
            let is_pointer = |&operand: &ValueId| matches!(flow.values[operand].class, Class::Pointer { .. });
            effect_in_flow(value) == Some(Effect::Computes) && !value.operands.iter().any(is_pointer)
        }
        _ => false,
    }
}

/// One warp on its way through the flow.
struct Run<'a, 'b> {
    plan: &'a Plan<'a>,
    shape: BlockShape,
    first_thread: usize,
    states: Vec<State>,
    /// The lanes that may be waiting to enter a block, by that block and the one that they come from.
    edges: BTreeMap<(BlockId, BlockId), Lanes>,
    spent: usize,
    survey: &'b mut Survey,
}

impl Run<'_, '_> {
    fn fail(&mut self, failure: Failure) {
        self.survey.failure.get_or_insert(failure);
    }

    /// The blocks of a loop after its header, or of the whole kernel.
    fn blocks(&mut self, within: Option<&Loop>) {
        let plan = self.plan;
        let is_inside = |block: &&BlockId| {
            within.is_none_or(|cycle| cycle.header != **block && cycle.blocks.contains(block))
        };
        // An inner loop leaves no lane waiting in its blocks, so they are passed over.
        for &block in plan.order.iter().filter(is_inside) {
            match plan.loops.get(&block) {
                Some(inner) => self.repeat(inner),
                None => {
                    let lanes = self.enter(block);
                    self.body(block, lanes);
                }
            }
        }
    }

    /// Unrolls a loop for as long as each lane is known to stay or to leave. From then on the header keeps only what
    /// holds in every trip, until that no longer changes.
    fn repeat(&mut self, cycle: &Loop) {
        let plan = self.plan;
        let has_shuffle = plan
            .shuffles
            .keys()
            .filter_map(|&id| plan.flow.values[id].block)
            .any(|block| cycle.blocks.contains(&block));
        let phis: Vec<_> = self.phis(cycle.header).collect();
        let exits = |run: &Self| {
            let leaving = run
                .edges
                .iter()
                .filter(|((to, from), _)| cycle.blocks.contains(from) && !cycle.blocks.contains(to));
            leaving.fold(0, |all, (_, lanes)| all | lanes)
        };
        let (mut lanes, mut is_unrolled) = (self.enter(cycle.header), has_shuffle);
        for trip in 1.. {
            if lanes == 0 {
                return;
            }
            self.body(cycle.header, lanes);
            self.blocks(Some(cycle));
            let before: Vec<_> = phis.iter().map(|&id| self.states[id]).collect();
            let staying = self.enter(cycle.header);
            if self.spent > BUDGET {
                return self.fail(Failure::TooComplex);
            }
            is_unrolled &= trip < MOST_UNROLLED_TRIPS && staying & exits(self) == 0;
            if is_unrolled {
                lanes = staying;
                continue;
            }
            for (&id, before) in phis.iter().zip(&before) {
                let state = &mut self.states[id];
                state.stale |= before.stale;
                each(staying)
                    .for_each(|lane| state.numbers[lane] = state.numbers[lane].or_else(before.numbers[lane]));
            }
            if staying & !lanes == 0
                && phis.iter().zip(&before).all(|(&id, before)| self.states[id] == *before)
            {
                return;
            }
            lanes |= staying;
        }
    }

    fn phis(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        let plan = self.plan;
        let ids = plan.values[block].iter().copied();
        ids.filter(|&id| plan.matters[id] && matches!(plan.flow.values[id].operation, Operation::Phi(_)))
    }

    /// Takes in the waiting lanes, and gives them the block's phis.
    fn enter(&mut self, block: BlockId) -> Lanes {
        let waiting = self.edges.range((block, 0)..=(block, BlockId::MAX));
        let waiting: Vec<_> = waiting.map(|(&edge, &lanes)| (edge, lanes)).collect();
        self.edges.retain(|edge, _| edge.0 != block);
        let merged = |id: ValueId| {
            let (value, mut state, mut seen) = (&self.plan.flow.values[id], self.states[id], 0);
            let Operation::Phi(sources) = &value.operation else { return (id, state) };
            for &((_, from), lanes) in &waiting {
                let Some(index) = sources.iter().position(|&source| source == from) else { continue };
                let incoming = &self.states[value.operands[index]];
                for lane in each(lanes) {
                    let number = incoming.numbers[lane];
                    state.numbers[lane] =
                        if seen >> lane & 1 == 0 { number } else { number.or_else(state.numbers[lane]) };
                }
                state.stale = state.stale & !(lanes & !seen) | incoming.stale & lanes;
                seen |= lanes;
            }
            (id, state)
        };
        let states: Vec<_> = self.phis(block).map(merged).collect();
        states.into_iter().for_each(|(id, state)| self.states[id] = state);
        waiting.iter().fold(0, |all, (_, lanes)| all | lanes)
    }

    fn body(&mut self, block: BlockId, lanes: Lanes) {
        if lanes == 0 {
            return;
        }
        let plan = self.plan;
        plan.values[block].iter().for_each(|&id| self.compute(id, lanes));
        self.spent += 1;
        let exit = &plan.flow.blocks[block];
        if exit.selector.is_some_and(|selector| self.states[selector].stale & lanes != 0) {
            self.fail(Failure::Used);
        }
        for lane in each(lanes) {
            let chosen = exit.selector.and_then(|selector| {
                let value =
                    unsigned(self.states[selector].numbers[lane].known()?, plan.flow.values[selector].bits);
                exit.cases.iter().find(|case| case.0 == value).map(|case| case.1).or(exit.otherwise)
            });
            for to in exit.successors().filter(|&to| chosen.is_none_or(|target| target == to)) {
                *self.edges.entry((to, block)).or_default() |= 1 << lane;
            }
        }
    }

    fn compute(&mut self, id: ValueId, lanes: Lanes) {
        let plan = self.plan;
        let value = &plan.flow.values[id];
        if !plan.matters[id] || matches!(value.operation, Operation::Phi(_)) {
            return;
        }
        self.spent += 1;
        // The parts of an address are numbered after the instruction that they belong to.
        if matches!(value.operation, Operation::Convert { .. } | Operation::Arithmetic(_)) {
            let is_part = |id: ValueId| {
                let part = &plan.flow.values[id];
                part.block.is_some()
                    && part.detail == Detail::None
                    && matches!(part.operation, Operation::Arithmetic(_))
            };
            value
                .operands
                .iter()
                .filter(|&&operand| is_part(operand))
                .for_each(|&part| self.compute(part, lanes));
        }
        let any_stale =
            value.operands.iter().fold(0, |all, &operand| all | self.states[operand].stale) & lanes;
        let stale = match plan.shuffles.get(&id) {
            Some(shuffle) => self.shuffled(id, shuffle, lanes),
            None => each(any_stale)
                .filter(|&lane| self.is_stale(value, lane))
                .fold(0, |all, lane| all | 1 << lane),
        };
        let divides_by_stale = matches!(
            value.operation,
            Operation::Arithmetic(Arithmetic::Divide { .. } | Arithmetic::Remainder { .. })
        ) && self.states[value.operands[1]].stale & lanes != 0;
        let passes_on = is_harmless(plan.flow, value)
            || value.operation == Operation::Select
            || plan.shuffles.contains_key(&id);
        if divides_by_stale || any_stale != 0 && !passes_on {
            self.fail(Failure::Used);
        }
        for lane in each(lanes) {
            self.states[id].numbers[lane] = self.number(value, lane).unwrap_or(Number::UNKNOWN);
        }
        self.states[id].stale = self.states[id].stale & !lanes | stale;
    }

    /// For a lane that has a stale operand.
    fn is_stale(&self, value: &Value, lane: usize) -> bool {
        let operand = |index: usize| &self.states[value.operands[index]];
        let is_choice = value.operation == Operation::Select;
        match is_choice.then(|| operand(0).numbers[lane].is_true()).flatten() {
            Some(holds) => operand(if holds { 1 } else { 2 }).stale >> lane & 1 != 0,
            // No shuffle's result is known, so a known number does not depend on one.
            None => self.number(value, lane).and_then(Number::known).is_none(),
        }
    }

    fn number(&self, value: &Value, lane: usize) -> Option<Number> {
        let values = &self.plan.flow.values;
        let operand = |index: usize| Some(self.states[*value.operands.get(index)?].numbers[lane]);
        let axis = || usize::try_from(operand(0)?.known()?).ok();
        Some(match value.operation {
            Operation::ThreadIndex => {
                Number::exactly(self.shape.index(self.first_thread + lane, axis()?)? as i64, value.bits)
            }
            Operation::BlockSize => Number::exactly((*self.shape.0.get(axis()?)?)? as i64, value.bits),
            Operation::CountLanesBelow { upper_half: true } => {
                let lower = &values[*value.operands.get(1)?];
                let given = |value: &Value, index: usize| {
                    self.states[*value.operands.get(index)?].numbers[lane].known()
                };
                let is_lane = lower.operation == Operation::CountLanesBelow { upper_half: false }
                    && [given(value, 0), given(lower, 0), given(lower, 1)] == [Some(-1), Some(-1), Some(0)];
                is_lane.then(|| Number::ending_in(lane as i64, WARP.ilog2(), value.bits))?
            }
            Operation::Arithmetic(operation) => operand(0)?.combined(operation, operand(1)?, value.bits),
            Operation::Compare(comparison) => Number::truth(operand(0)?.compared(comparison, operand(1)?)),
            Operation::Convert { signed } => {
                operand(0)?.converted(values[value.operands[0]].bits, signed, value.bits)
            }
            Operation::Select => match operand(0)?.is_true() {
                Some(holds) => operand(if holds { 1 } else { 2 })?,
                None => operand(1)?.or_else(operand(2)?),
            },
            _ => return None,
        })
    }

    /// The lanes in which a shuffle's result is stale.
    fn shuffled(&mut self, id: ValueId, shuffle: &Shuffle<'_>, lanes: Lanes) -> Lanes {
        let (operands, widths) = (self.states[shuffle.operand], self.states[shuffle.width]);
        let known = |lane: usize| Some((operands.numbers[lane].known()? & 31, widths.numbers[lane].known()?));
        let shared = each(lanes).map(known).reduce(|a, b| a.filter(|_| a == b)).flatten();
        self.survey.steps.insert((id, shuffle.direction, shared.map(|step| step.0)));

        // An inactive source gives 0 in every form.
        let sources = shuffle.parts.iter().fold(0, |all, &part| all | self.states[part].stale) & lanes;
        let is_down = shuffle.direction == Direction::Down;
        let is_stale = |&lane: &usize| {
            let Some((operand, width @ (1 | 2 | 4 | 8 | 16 | 32))) = known(lane) else {
                return is_down || sources != 0;
            };
            let (operand, within) = (operand as usize, width as usize - 1);
            let source = match shuffle.direction {
                Direction::Index => Some(lane & !within | operand & within),
                Direction::Up => (lane & within >= operand).then(|| lane - operand),
                Direction::Down => Some(lane + operand).filter(|&source| source <= lane | within),
                Direction::Butterfly => Some(lane ^ operand).filter(|&source| source <= lane | within),
            };
            // A longer step is always exact. Its upper half counts as stale so that a tree leaves one lane that is not.
            let strays = source.is_none_or(|from| operand < ROW && from / ROW != lane / ROW);
            is_down && operand <= within && strays || sources >> source.unwrap_or(lane) & 1 != 0
        };
        each(lanes).filter(is_stale).fold(operands.stale | widths.stale, |all, lane| all | 1 << lane) & lanes
    }
}
