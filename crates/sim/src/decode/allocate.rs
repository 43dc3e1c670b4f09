//! Finishes a decoded function: drops what is unused, finds what steers its loops, and packs its
//! registers so that a wavefront's working set stays in the host's cache.

use std::ops::Range;

use crate::code::{Exit, Function, LoopState, Op, Purity, Reg};

/// `registers` is how many the function was decoded with.
pub(super) fn finish(function: &mut Function, registers: usize) {
    drop_unused(function, registers);
    let lives_across_blocks = across_blocks(function, registers);
    function.loops = outermost_loops(function)
        .into_iter()
        .map(|blocks| {
            let mut steering = steering_registers(function, blocks.clone(), registers);
            steering.retain(|reg| lives_across_blocks[reg.index as usize]);
            LoopState { blocks, registers: steering }
        })
        .collect();
    pack(function, &lives_across_blocks);
}

/// Marks the operands of `op` as needed if `op` is, and says whether it is.
fn propagate(op: &Op, needed: &mut [bool]) -> bool {
    let is_needed = op.purity == Purity::Effect || op.result().is_some_and(|reg| needed[reg.index as usize]);
    if is_needed {
        op.args().iter().for_each(|arg| needed[arg.index as usize] = true);
    }
    is_needed
}

fn drop_unused(function: &mut Function, registers: usize) {
    let mut needed = vec![false; registers];
    let sweep = |ops: &mut Vec<Op>, needed: &mut [bool]| {
        ops.reverse();
        ops.retain(|op| propagate(op, needed));
        ops.reverse();
    };
    for block in function.blocks.iter_mut().rev() {
        block.exit.inputs().iter().for_each(|reg| needed[reg.index as usize] = true);
        block
            .exit
            .edges()
            .flat_map(|edge| &edge.moves)
            .for_each(|(_, from)| needed[from.index as usize] = true);
        sweep(&mut block.ops, &mut needed);
    }
    sweep(&mut function.prologue, &mut needed);
}

fn outermost_loops(function: &Function) -> Vec<Range<usize>> {
    let mut loops: Vec<Range<usize>> = Vec::new();
    for (index, block) in function.blocks.iter().enumerate().rev() {
        if let Exit::Repeat { header } = block.exit
            && loops.last().is_none_or(|outer| !outer.contains(&index))
        {
            loops.push(header..index + 1);
        }
    }
    loops
}

/// The registers written in a loop that its branches and effects depend on. A count of attempts that is
/// read only after the loop is not among them, and so does not hide that the loop spins.
fn steering_registers(function: &mut Function, blocks: Range<usize>, registers: usize) -> Vec<Reg> {
    let mut needed = vec![false; registers];
    let mut steering = Vec::new();
    loop {
        let found_before = steering.len();
        steering.clear();
        for block in function.blocks[blocks.clone()].iter_mut().rev() {
            block.exit.inputs().iter().for_each(|reg| needed[reg.index as usize] = true);
            if let Exit::Call { results, .. } = &block.exit {
                steering.extend(results);
            }
            for &(to, from) in block.exit.edges().flat_map(|edge| &edge.moves) {
                if needed[to.index as usize] {
                    needed[from.index as usize] = true;
                    steering.push(to);
                }
            }
            steering.extend(
                block.ops.iter().rev().filter(|op| propagate(op, &mut needed)).filter_map(Op::result),
            );
        }
        if steering.len() == found_before {
            return steering;
        }
    }
}

/// Which registers are anything but a result that is used only in its own block.
fn across_blocks(function: &mut Function, registers: usize) -> Vec<bool> {
    let mut home = vec![None; registers];
    let mut across = vec![true; registers];
    for (index, block) in function.blocks.iter_mut().enumerate() {
        for reg in block.ops.iter().filter_map(Op::result) {
            (home[reg.index as usize], across[reg.index as usize]) = (Some(index), false);
        }
        let mut read: Vec<Reg> = block.ops.iter().flat_map(Op::args).copied().collect();
        read.extend(block.exit.inputs().into_iter().map(|reg| *reg));
        read.extend(block.exit.edges().flat_map(|edge| &edge.moves).map(|&(_, from)| from));
        read.iter().for_each(|reg| across[reg.index as usize] |= home[reg.index as usize] != Some(index));
    }
    across
}

/// Hands out the final register numbers.
struct Slots {
    assigned: Vec<Option<u32>>,
    counts: [u32; 3],
    free: [Vec<u32>; 3],
}

impl Slots {
    /// Gives `reg` a slot that nothing else ever has, unless it already has one.
    fn rename(&mut self, reg: &mut Reg) {
        let count = &mut self.counts[reg.bank as usize];
        reg.index =
            *self.assigned[reg.index as usize].get_or_insert_with(|| std::mem::replace(count, *count + 1));
    }

    fn release(&mut self, reg: Reg) {
        self.free[reg.bank as usize].extend(self.assigned[reg.index as usize]);
    }
}

/// Values that stay in one block share slots. Others cannot: lanes that wait elsewhere still need them.
fn pack(function: &mut Function, across: &[bool]) {
    let mut slots = Slots { assigned: vec![None; across.len()], counts: [0; 3], free: Default::default() };
    let mut uses_left = vec![0u32; across.len()];
    let rename_op = |op: &mut Op, slots: &mut Slots| {
        op.operands.args[..op.arity as usize].iter_mut().for_each(|arg| slots.rename(arg));
        if op.has_result {
            slots.rename(&mut op.operands.result);
        }
    };
    function.parameters.iter_mut().for_each(|reg| slots.rename(reg));
    function.prologue.iter_mut().for_each(|op| rename_op(op, &mut slots));

    for block in &mut function.blocks {
        let mut read_at_exit: Vec<Reg> = block.exit.inputs().into_iter().map(|reg| *reg).collect();
        read_at_exit.extend(block.exit.edges().flat_map(|edge| &edge.moves).map(|&(_, from)| from));
        block
            .ops
            .iter()
            .flat_map(Op::args)
            .chain(&read_at_exit)
            .for_each(|reg| uses_left[reg.index as usize] += 1);
        let mut used = |reg: Reg, times: u32, slots: &mut Slots| {
            uses_left[reg.index as usize] -= times;
            if uses_left[reg.index as usize] == 0 && !across[reg.index as usize] {
                slots.release(reg);
            }
        };
        for op in &mut block.ops {
            let (args, result) = (op.args().to_vec(), op.result());
            // The result is placed before the operands are released, so it never shares a slot with one.
            if let Some(reg) = result.filter(|reg| !across[reg.index as usize]) {
                slots.assigned[reg.index as usize] = slots.free[reg.bank as usize].pop();
            }
            rename_op(op, &mut slots);
            args.into_iter().for_each(|arg| used(arg, 1, &mut slots));
            result.into_iter().for_each(|reg| used(reg, 0, &mut slots));
        }
        read_at_exit.into_iter().for_each(|reg| used(reg, 1, &mut slots));

        block.exit.inputs().into_iter().for_each(|reg| slots.rename(reg));
        for (to, from) in block.exit.edges().flat_map(|edge| &mut edge.moves) {
            slots.rename(to);
            slots.rename(from);
        }
        if let Exit::Call { results, .. } = &mut block.exit {
            results.iter_mut().for_each(|reg| slots.rename(reg));
        }
    }
    function.loops.iter_mut().flat_map(|state| &mut state.registers).for_each(|reg| slots.rename(reg));
    function.register_counts = slots.counts;
}
