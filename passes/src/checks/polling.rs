//! Finds loops that only another thread's store can end.

use std::collections::BTreeSet;
use waveport_facts::device::{Loop, Threads};
use waveport_ir::flow::{BlockId, Detail, Flow, Operation, ValueId};

pub struct Poll {
    pub body: Loop,
    /// The load or atomic that looks at memory, in `block`.
    pub value: ValueId,
    pub block: BlockId,
    pub address: ValueId,
    /// What decides whether the loop ends.
    pub conditions: Vec<ValueId>,
}

impl Poll {
    /// Whether the loop ends only when every lane of the wavefront is through, as the fix `locks` has it.
    pub fn is_retried_together(&self, flow: &Flow) -> bool {
        self.conditions.iter().all(|&condition| compares_call(flow, condition, "llvm.amdgcn.ballot"))
    }
}

/// Whether a value compares the result of an intrinsic, perhaps converted, with something.
fn compares_call(flow: &Flow, value: ValueId, intrinsic: &str) -> bool {
    let unconverted = |mut id: ValueId| {
        while let Operation::Convert { .. } = flow.values[id].operation {
            id = flow.values[id].operands[0];
        }
        &flow.values[id]
    };
    let is_call = |&operand: &ValueId| matches!(&unconverted(operand).detail, Detail::Call(symbol) if symbol.starts_with(intrinsic));
    matches!(unconverted(value).operation, Operation::Compare(_))
        && unconverted(value).operands.iter().any(is_call)
}

/// Whether a block runs only for the first of the lanes that have not had their turn, as the fix `locks` has it.
fn is_in_turn(threads: &Threads<'_>, block: BlockId) -> bool {
    let flow = threads.flow;
    let in_loop_with = |above: BlockId| {
        threads.control.loops().any(|cycle| cycle.blocks.contains(&above) && cycle.blocks.contains(&block))
    };
    threads.control.dominators(block).any(|above| {
        flow.blocks[above].selector.is_some_and(|test| compares_call(flow, test, "llvm.cttz"))
            && !threads.control.always_leads_to(above, block)
            && in_loop_with(above)
    })
}

pub fn find(threads: &Threads<'_>) -> Vec<Poll> {
    let flow = threads.flow;
    let looks = |operation: &Operation| {
        matches!(
            operation,
            Operation::Load { is_polled: true } | Operation::Exchange | Operation::CompareExchange
        )
    };
    if !flow.values.iter().any(|value| looks(&value.operation)) {
        return Vec::new();
    }
    let polls = threads.control.loops().filter_map(|body| as_poll(threads, body));
    polls.filter(|poll| !is_in_turn(threads, poll.block)).collect()
}

fn as_poll(threads: &Threads<'_>, body: Loop) -> Option<Poll> {
    let flow = threads.flow;
    let is_inside = |id: ValueId| flow.values[id].block.is_some_and(|block| body.blocks.contains(&block));
    // The whole block goes round such a loop together.
    if (0..flow.values.len()).any(|id| flow.values[id].operation == Operation::Barrier && is_inside(id)) {
        return None;
    }
    let exits = body.blocks.iter().map(|&block| &flow.blocks[block]);
    let exits = exits.filter(|exit| exit.successors().any(|next| !body.blocks.contains(&next)));
    let conditions: Vec<_> = exits.filter_map(|exit| exit.selector).collect();
    let mut slice = Slice { threads, body: &body, seen: BTreeSet::new(), polls: Vec::new() };
    conditions.iter().try_for_each(|&condition| slice.add(condition, &mut Vec::new()))?;
    // A lock that is tested before it is taken has two polls, and the second tells more.
    let value = slice
        .polls
        .into_iter()
        .max_by_key(|&id| !matches!(flow.values[id].operation, Operation::Load { .. }))?;
    Some(Poll {
        value,
        block: flow.values[value].block?,
        address: flow.values[value].operands[0],
        conditions,
        body,
    })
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
        let fork = self.threads.control.dominators(block).nth(1).filter(|_| is_merge);
        path.push(id);
        let mut inputs =
            value.operands.iter().copied().chain(fork.and_then(|fork| flow.blocks[fork].selector));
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
