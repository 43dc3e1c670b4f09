//! Finds loops that only another thread's store can end.

use std::collections::BTreeSet;
use waveport_facts::device::{Loop, Threads};
use waveport_facts::flood;
use waveport_ir::flow::{Arithmetic, BlockId, Class, Flow, Operation, PAUSE_POINT, ValueId};

pub struct Poll {
    /// The code that other lanes can run while a lane waits.
    pub body: Loop,
    /// The load or atomic that looks at memory, in `block`.
    pub value: ValueId,
    pub block: BlockId,
    pub address: ValueId,
    /// What decides whether the loop ends.
    pub conditions: Vec<ValueId>,
}

impl Poll {
    fn at(flow: &Flow, value: ValueId, body: Loop, conditions: Vec<ValueId>) -> Option<Self> {
        Some(Self {
            value,
            block: flow.values[value].block?,
            address: flow.values[value].operands[0],
            conditions,
            body,
        })
    }

    pub fn is_retried_together(&self, flow: &Flow) -> bool {
        is_retried_together(flow, &self.body)
    }

    /// Whether an address may lead into the buffer that is polled.
    pub fn may_share_buffer(&self, threads: &Threads<'_>, address: ValueId) -> bool {
        let symbols = |address| {
            buffers(threads.flow, address).map(|buffer| threads.value(buffer)[0]).collect::<Vec<_>>()
        };
        let polled = symbols(self.address);
        symbols(address).iter().any(|buffer| polled.contains(buffer))
    }
}

/// The pointers that an address starts from. A lane that pauses keeps them as integers.
fn buffers(flow: &Flow, address: ValueId) -> impl Iterator<Item = ValueId> {
    let is_pointer = |id: ValueId| matches!(flow.values[id].class, Class::Pointer { .. });
    let sources = move |id: ValueId| {
        let operands = &flow.values[id].operands;
        match flow.values[id].operation {
            Operation::Arithmetic(Arithmetic::Add) | Operation::Convert { .. } => &operands[..1],
            Operation::Select => &operands[1..],
            Operation::Phi(_) => &operands[..],
            _ => &[],
        }
    };
    flood([address], |id| sources(id).iter().copied())
        .into_iter()
        .filter(move |&id| sources(id).is_empty() && is_pointer(id))
}

/// What decides whether a loop ends.
fn conditions_of(flow: &Flow, body: &Loop) -> Vec<ValueId> {
    let blocks = body.blocks.iter().map(|&block| &flow.blocks[block]);
    let exits = blocks.filter(|exit| exit.successors().any(|next| !body.blocks.contains(&next)));
    exits.filter_map(|exit| exit.selector).collect()
}

/// Whether a loop ends only when every lane of the wavefront is through, as the fix `locks` has it.
fn is_retried_together(flow: &Flow, body: &Loop) -> bool {
    conditions_of(flow, body).iter().any(|&condition| compares_call(flow, condition, "llvm.amdgcn.ballot"))
}

/// Whether a value compares the result of an intrinsic, perhaps converted, with something.
fn compares_call(flow: &Flow, value: ValueId, intrinsic: &str) -> bool {
    let unconverted = |mut id: ValueId| {
        while let Operation::Convert { .. } = flow.values[id].operation {
            id = flow.values[id].operands[0];
        }
        &flow.values[id]
    };
    let is_call = |&operand: &ValueId| unconverted(operand).calls(intrinsic);
    matches!(unconverted(value).operation, Operation::Compare(_))
        && unconverted(value).operands.iter().any(is_call)
}

/// The loop in which a block runs for one lane after another, as the fix `locks` has it.
pub fn turns_around<'a>(threads: &'a Threads<'_>, block: BlockId) -> Option<&'a Loop> {
    let (flow, control) = (threads.flow, threads.control);
    let is_turn = |&above: &BlockId| {
        flow.blocks[above].selector.is_some_and(|test| compares_call(flow, test, "llvm.cttz"))
            && !control.always_leads_to(above, block)
    };
    let turn = control.dominators(block).find(is_turn)?;
    control.loops_around(turn).first().copied().filter(|cycle| cycle.blocks.contains(&block))
}

pub fn looks(operation: &Operation) -> bool {
    matches!(
        operation,
        Operation::Load { is_polled: true } | Operation::Exchange | Operation::CompareExchange
    )
}

pub fn find(threads: &Threads<'_>) -> Vec<Poll> {
    if !threads.flow.values.iter().any(|value| looks(&value.operation)) {
        return Vec::new();
    }
    let polls = threads.control.loops().filter_map(|body| as_poll(threads, body));
    polls.filter(|poll| !is_lock_in_turn(threads, poll)).collect()
}

/// A lane that has its turn finds no lock, and no earlier ticket, in the hands of a lane beside it.
fn is_lock_in_turn(threads: &Threads<'_>, poll: &Poll) -> bool {
    let values = &threads.flow.values;
    turns_around(threads, poll.block).is_some_and(|turns| {
        let is_inside = |id: &ValueId| values[*id].block.is_some_and(|block| turns.blocks.contains(&block));
        let inputs = flood(poll.conditions.iter().copied(), |id| {
            values[id].operands.iter().copied().filter(is_inside)
        });
        inputs.into_iter().chain([poll.value]).any(|id| values[id].operation.writes())
    })
}

fn as_poll(threads: &Threads<'_>, body: Loop) -> Option<Poll> {
    let (flow, control) = (threads.flow, threads.control);
    let inside: Vec<_> = (0..flow.values.len())
        .filter(|&id| flow.values[id].block.is_some_and(|block| body.blocks.contains(&block)))
        .collect();
    // The whole block goes round such a loop together.
    if inside.iter().any(|&id| flow.values[id].operation == Operation::Barrier) {
        return None;
    }
    let conditions = conditions_of(flow, &body);
    let pause =
        inside.iter().find_map(|&id| flow.values[id].block.filter(|_| flow.values[id].calls(PAUSE_POINT)));
    if let Some(around) = pause.map(|pause| control.loops_around(pause)) {
        let steps = around
            .iter()
            .find(|cycle| is_retried_together(flow, cycle))
            .filter(|_| around[0].header == body.header)?;
        let read = inside.into_iter().find(|&id| looks(&flow.values[id].operation))?;
        return Poll::at(flow, read, (*steps).clone(), conditions);
    }
    let mut slice = Slice { threads, body: &body, seen: BTreeSet::new(), polls: Vec::new() };
    let value = match conditions.iter().try_for_each(|&condition| slice.add(condition, &mut Vec::new())) {
        // A lock that is tested before it is taken has two polls, and the second tells more.
        Some(()) => slice.polls.into_iter().max_by_key(|&id| flow.values[id].operation.writes()),
        None => read_that_stalls(threads, &body, &conditions),
    };
    Poll::at(flow, value?, body, conditions)
}

/// One way through a choice: the block that a phi's value comes from, or a select's condition and side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    From(BlockId),
    Side(ValueId, usize),
}

/// For a loop that moves on only if what it reads allows: `while (k < end) if (ready[rows[k]]) ++k;`.
fn read_that_stalls(threads: &Threads<'_>, body: &Loop, conditions: &[ValueId]) -> Option<ValueId> {
    let (values, control) = (&threads.flow.values, threads.control);
    let is_inside = |id: &ValueId| values[*id].block.is_some_and(|block| body.blocks.contains(&block));
    let is_phi = |id: ValueId| matches!(values[id].operation, Operation::Phi(_));
    let inputs = |id: ValueId| {
        let merge = values[id].block.filter(|&block| is_phi(id) && block != body.header);
        values[id]
            .operands
            .iter()
            .copied()
            .chain(merge.into_iter().flat_map(|block| control.choices_before(block)))
            .filter(is_inside)
    };
    let slice = BTreeSet::from_iter(flood(conditions.iter().copied().filter(is_inside), inputs));
    let choices = |id: ValueId| -> Vec<(Way, ValueId)> {
        let operands = &values[id].operands;
        match &values[id].operation {
            Operation::Phi(sources) => {
                sources.iter().map(|&from| Way::From(from)).zip(operands.iter().copied()).collect()
            }
            Operation::Select => (1..3).map(|side| (Way::Side(operands[0], side), operands[side])).collect(),
            _ => Vec::new(),
        }
    };
    let ways_to_stay = |variable: ValueId| {
        let merges =
            flood([variable], |id| choices(id).into_iter().map(|(_, operand)| operand).filter(is_inside));
        let staying = merges.into_iter().flat_map(choices).filter(|&(_, operand)| operand == variable);
        staying.map(|(way, _)| way).collect::<BTreeSet<_>>()
    };
    // In `while (busy && tries-- > 0)`, the count stays only on the way out.
    let mut ways_out = BTreeSet::new();
    for exit in body.blocks.iter().map(|&block| &threads.flow.blocks[block]) {
        for (way, operand) in exit.selector.map(choices).unwrap_or_default() {
            let Operation::Constant(chosen) = values[operand].operation else { continue };
            let next = exit.cases.iter().find(|&&(case, _)| case == chosen).map(|&(_, block)| block);
            ways_out.extend(next.or(exit.otherwise).filter(|next| !body.blocks.contains(next)).map(|_| way));
        }
    }
    let variables = slice.iter().copied().filter(|&id| is_phi(id) && values[id].block == Some(body.header));
    let stalls = variables
        .map(ways_to_stay)
        .reduce(|common, own| &common & &own)
        .is_some_and(|common| !common.is_subset(&ways_out));
    let acts =
        slice.iter().any(|&id| values[id].operation.writes() || values[id].operation == Operation::Varying);
    slice.iter().copied().find(|&id| stalls && !acts && looks(&values[id].operation))
}

/// The values inside a loop that its exits depend on.
struct Slice<'a> {
    threads: &'a Threads<'a>,
    body: &'a Loop,
    seen: BTreeSet<ValueId>,
    polls: Vec<ValueId>,
}

impl Slice<'_> {
    /// `None` if the value can change without another thread's help, so that the loop makes progress by itself.
    fn add(&mut self, id: ValueId, path: &mut Vec<ValueId>) -> Option<()> {
        let flow = self.threads.flow;
        let value = &flow.values[id];
        let Some(block) = value.block.filter(|block| self.body.blocks.contains(block)) else {
            return Some(());
        };
        if let Some(start) = path.iter().position(|&earlier| earlier == id) {
            // A flag may feed itself from trip to trip. A counter that does is progress.
            let counts = |&id: &ValueId| {
                matches!(flow.values[id].operation, Operation::Arithmetic(_) | Operation::Pure)
                    && flow.values[id].bits > 8
            };
            return (!path[start..].iter().any(counts)).then_some(());
        }
        if !self.seen.insert(id) {
            return Some(());
        }
        let is_fixed = |index: usize| self.is_invariant(value.operands[index]);
        let is_poll = match value.operation {
            // A lock-free loop expects the value that it last saw, and a search moves on to another address.
            Operation::CompareExchange | Operation::Exchange => {
                (is_fixed(0) && is_fixed(1)).then_some(true)?
            }
            Operation::Load { is_polled } => (is_fixed(0)
                && !self.is_written(value.operands[0], |it| *it == Operation::Store))
            .then_some(is_polled)?,
            Operation::Update | Operation::Varying => return None,
            _ => false,
        };
        if is_poll {
            self.polls.push(id);
            return Some(());
        }
        // Which value a merge takes depends on the branch above it.
        let is_merge = matches!(value.operation, Operation::Phi(_)) && block != self.body.header;
        let choices = is_merge.then(|| self.threads.control.choices_before(block));
        path.push(id);
        let mut inputs = value.operands.iter().copied().chain(choices.into_iter().flatten());
        inputs.try_for_each(|input| self.add(input, path))?;
        path.pop().map(drop)
    }

    fn is_invariant(&self, id: ValueId) -> bool {
        let values = &self.threads.flow.values;
        let (mut pending, mut seen) = (vec![id], BTreeSet::new());
        while let Some(id) = pending.pop() {
            if values[id].block.is_some_and(|block| self.body.blocks.contains(&block)) && seen.insert(id) {
                match values[id].operation {
                    Operation::Phi(_) | Operation::Load { is_polled: true } | Operation::Varying => {
                        return false;
                    }
                    Operation::Exchange | Operation::CompareExchange | Operation::Update => return false,
                    Operation::Load { .. } if self.is_written(values[id].operands[0], Operation::writes) => {
                        return false;
                    }
                    _ => pending.extend(&values[id].operands),
                }
            }
        }
        true
    }

    fn is_written(&self, address: ValueId, by: impl Fn(&Operation) -> bool) -> bool {
        let stores = self.threads.flow.values.iter().filter(|value| by(&value.operation));
        let mut stores =
            stores.filter(|store| store.block.is_some_and(|block| self.body.blocks.contains(&block)));
        stores.any(|store| self.threads.value(store.operands[0])[0] == self.threads.value(address)[0])
    }
}
