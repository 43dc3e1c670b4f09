//! One wavefront: divergence, reconvergence and calls.
//!
//! Lanes wait at the block that they branched to, and the earliest block with waiting lanes runs next.
//! Blocks are in topological order with each loop kept together, so lanes meet again at the first block
//! that their paths share, and lanes that leave a loop wait until it ends: the schedule that AMD's
//! compiler builds from execution masks.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

use super::access::RegionCache;
use super::block::BlockState;
use super::launch::Launch;
use super::printf::Message;
use super::registers::Registers;
use super::spin::SpinDetector;
use super::stack::Stack;
use super::{Machine, Trap, lanes};
use crate::code::{BarrierScope, Edge, Exit, FUNCTION_ADDRESSES, Function, LocationId, Op, Reg};
use crate::{Absence, Dim3, Fault, FaultKind, KernelStats, SourceLine};

/// Loop iterations after which a wavefront lets the others of its block run.
const ITERATIONS_PER_TURN: u32 = 256;
const MAX_CALL_DEPTH: usize = 4096;

/// The part of a wavefront that operations use.
#[derive(Default)]
pub(crate) struct WaveState {
    /// Its place in the block.
    pub index: usize,
    pub stack: Stack,
    /// The rounding fields of the MODE register.
    pub rounding_mode: u32,
    pub spin: SpinDetector,
    /// The `printf` calls that lanes are in the middle of.
    pub messages: Vec<Message>,
}

/// What a worker keeps from one wavefront to the next.
#[derive(Default)]
pub(super) struct Workspace {
    pub regions: RegionCache,
    pub counts: KernelStats,
    /// Register files whose prologue has run, with the function that they belong to.
    spare_registers: Vec<(usize, Registers)>,
}

#[derive(Default)]
struct Frame {
    function: usize,
    regs: Registers,
    /// Blocks at which lanes wait, the earliest last.
    pending: Vec<(usize, u64)>,
    /// The block that ran last, and its lanes.
    current: (usize, u64),
    stack_base: usize,
}

impl Frame {
    #[inline]
    fn wait_at(&mut self, block: usize, mask: u64) {
        let later = self.pending.iter().rposition(|&(other, _)| other >= block);
        match later {
            Some(index) if self.pending[index].0 == block => self.pending[index].1 |= mask,
            _ if later.map_or(0, |index| index + 1) == self.pending.len() => self.pending.push((block, mask)),
            _ => self.pending.insert(later.map_or(0, |index| index + 1), (block, mask)),
        }
    }

    #[inline]
    fn take(&mut self, edge: &Edge, mask: u64) {
        if mask != 0 {
            self.regs.move_lanes(&edge.moves, mask);
            self.wait_at(edge.target, mask);
        }
    }

    fn waiting_lanes(&self) -> u64 {
        self.pending.iter().fold(0, |all, (_, mask)| all | mask)
    }
}

/// Why a wavefront stopped running.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Ready,
    AtBarrier(BarrierScope),
    Finished,
}

/// A barrier that a wavefront passed while some of its lanes were elsewhere.
struct PartialBarrier {
    absent: u64,
    lane: usize,
    trace: Vec<SourceLine>,
}

#[derive(Default)]
pub(super) struct Wave {
    pub state: WaveState,
    pub status: Status,
    frame: Frame,
    callers: Vec<Frame>,
    /// Whether `frame` holds the kernel's registers from an earlier wavefront.
    is_warm: bool,
    iterations: u32,
    partial_barriers: Vec<PartialBarrier>,
}

/// What a wavefront runs in.
pub(super) struct Context<'c> {
    pub launch: &'c Launch<'c>,
    pub block: &'c mut BlockState,
    pub workspace: &'c mut Workspace,
}

impl Wave {
    /// Becomes wavefront `index` of the block, at the start of the kernel.
    pub fn start(&mut self, index: usize, context: &mut Context) -> Result<(), Box<Fault>> {
        let function = context.launch.kernel.function;
        (self.state.index, self.state.rounding_mode, self.state.stack.top) = (index, 0, 0);
        self.state.spin = SpinDetector::default();
        (self.status, self.iterations) = (Status::Ready, 0);
        self.partial_barriers.clear();
        self.frame.function = function;
        if !mem::replace(&mut self.is_warm, true) {
            self.fill_registers(context)?;
        }
        self.enter(context.launch.lanes_of_wave(index), context)
    }

    /// Runs until the wavefront finishes, reaches a barrier or has had its turn.
    pub fn run(&mut self, context: &mut Context) -> Result<(), Box<Fault>> {
        let functions = &context.launch.program.functions;
        let mut function = &functions[self.frame.function];
        loop {
            let Some((index, mask)) = self.frame.pending.pop() else {
                let Some(caller) = self.callers.pop() else {
                    self.status = Status::Finished;
                    return Ok(());
                };
                self.state.stack.pop(caller.stack_base);
                let callee = mem::replace(&mut self.frame, caller);
                context.workspace.spare_registers.push((callee.function, callee.regs));
                function = &functions[self.frame.function];
                continue;
            };
            self.frame.current = (index, mask);
            let block = &function.blocks[index];
            let counts = &mut context.workspace.counts;
            counts.wavefront_instructions += u64::from(block.instructions);
            counts.lane_instructions += u64::from(block.instructions) * u64::from(mask.count_ones());
            counts.cross_lane_operations += u64::from(block.cross_lane_operations);
            self.execute(&block.ops, mask, context)?;

            match &block.exit {
                Exit::Next => self.frame.wait_at(index + 1, mask),
                Exit::Jump(edge) => self.frame.take(edge, mask),
                Exit::Branch { condition, taken, not_taken } => {
                    let chosen = self.frame.regs.ballot(*condition, mask);
                    self.frame.take(taken, chosen);
                    self.frame.take(not_taken, mask & !chosen);
                }
                Exit::Repeat { header } => {
                    self.frame.pending.push((*header, mask));
                    self.iterations += 1;
                    if self.iterations.is_multiple_of(ITERATIONS_PER_TURN) {
                        self.state.spin.sample(self.steering_state(functions), context.block.progress);
                        return Ok(());
                    }
                }
                Exit::Barrier(scope) => return self.arrive(*scope, context),
                Exit::Call { callee, arguments, .. } => {
                    self.call(*callee, arguments, context)?;
                    function = &functions[self.frame.function];
                }
                Exit::Return(values) => self.give_back(values, context)?,
                Exit::Unreachable => return Err(self.fault_here(FaultKind::Unreachable, context)),
            }
        }
    }

    #[inline]
    fn execute(&mut self, ops: &[Op], exec: u64, context: &mut Context) -> Result<(), Box<Fault>> {
        let Workspace { regions, counts, .. } = context.workspace;
        let (regs, wave) = (&mut self.frame.regs, &mut self.state);
        let mut machine =
            Machine { regs, exec, wave, block: context.block, regions, counts, launch: context.launch };
        for op in ops {
            if let Err(trap) = (op.run)(&mut machine, &op.operands) {
                return Err(self.fault(*trap, op.location, context.launch, context.block.id));
            }
        }
        Ok(())
    }

    fn fill_registers(&mut self, context: &mut Context) -> Result<(), Box<Fault>> {
        let spare = &mut context.workspace.spare_registers;
        if let Some(index) = spare.iter().rposition(|(function, _)| *function == self.frame.function) {
            self.frame.regs = spare.swap_remove(index).1;
            return Ok(());
        }
        let function = &context.launch.program.functions[self.frame.function];
        self.frame.regs = Registers::new(function.register_counts);
        self.execute(&function.prologue, u64::MAX >> (64 - context.launch.wavefront_size), context)
    }

    fn enter(&mut self, mask: u64, context: &mut Context) -> Result<(), Box<Fault>> {
        let frame_bytes = context.launch.program.functions[self.frame.function].frame_bytes as usize;
        self.frame.current = (0, mask);
        self.frame.pending.push((0, mask));
        if !self.state.stack.push(frame_bytes, context.launch.wavefront_size)
            || self.callers.len() > MAX_CALL_DEPTH
        {
            return Err(self.fault_here(FaultKind::StackOverflow, context));
        }
        self.frame.stack_base = self.state.stack.base;
        Ok(())
    }

    /// Calls the function that the first lane points to. Lanes that point elsewhere get their turn after it.
    fn call(&mut self, callee: Reg, arguments: &[Reg], context: &mut Context) -> Result<(), Box<Fault>> {
        let (index, mask) = self.frame.current;
        let regs = &self.frame.regs;
        let address = regs.get(callee, mask.trailing_zeros() as usize);
        let calling =
            lanes(mask).filter(|&lane| regs.get(callee, lane) == address).fold(0, |m, lane| m | 1 << lane);
        let function = (address as u64).wrapping_sub(FUNCTION_ADDRESSES) as usize;
        let Some(code) =
            context.launch.program.functions.get(function).filter(|f| f.parameters.len() == arguments.len())
        else {
            return Err(self.fault_here(FaultKind::InvalidCall { address: address as u64 }, context));
        };
        self.frame.current = (index, calling);
        self.frame.wait_at(index + 1, calling);
        if calling != mask {
            self.frame.wait_at(index, mask & !calling);
        }

        let caller = mem::replace(&mut self.frame, Frame { function, ..Frame::default() });
        self.fill_registers(context)?;
        copy_between(&mut self.frame.regs, &code.parameters, &caller.regs, arguments, calling);
        self.callers.push(caller);
        self.enter(calling, context)
    }

    fn give_back(&mut self, values: &[Reg], context: &Context) -> Result<(), Box<Fault>> {
        let Some(caller) = self.callers.last_mut() else { return Ok(()) };
        match &context.launch.program.functions[caller.function].blocks[caller.current.0].exit {
            Exit::Call { results, .. } if results.len() <= values.len() => {
                copy_between(&mut caller.regs, results, &self.frame.regs, values, self.frame.current.1);
                Ok(())
            }
            _ => {
                let address = FUNCTION_ADDRESSES + self.frame.function as u64;
                Err(self.fault_here(FaultKind::InvalidCall { address }, context))
            }
        }
    }

    /// The hardware counts wavefronts at a barrier, not threads. That is harmless when the absent lanes go
    /// on to exit. If they reach a barrier themselves, the block has passed one that they never arrived at.
    fn arrive(&mut self, scope: BarrierScope, context: &Context) -> Result<(), Box<Fault>> {
        let (launch, block) = (context.launch, context.block.id);
        let (index, mask) = self.frame.current;
        if scope == BarrierScope::Grid && !launch.shape.cooperative {
            return Err(self.fault_here(FaultKind::NotCooperative, context));
        }
        if let Some(earlier) = self.partial_barriers.iter().find(|earlier| earlier.absent & mask != 0) {
            let thread = self.thread((earlier.absent & mask).trailing_zeros() as usize, launch);
            let trace = self.trace_here(launch);
            let mut fault = self.fault_here(
                FaultKind::BarrierCannotComplete { block, thread, reason: Absence::Diverged, trace },
                context,
            );
            (fault.thread, fault.trace) = (self.thread(earlier.lane, launch), earlier.trace.clone());
            return Err(fault);
        }
        let known = self.partial_barriers.iter().fold(mask, |known, earlier| known | earlier.absent);
        let absent = launch.lanes_of_wave(self.state.index) & !known;
        if absent != 0 {
            let (lane, trace) = (mask.trailing_zeros() as usize, self.trace_here(launch));
            self.partial_barriers.push(PartialBarrier { absent, lane, trace });
        }
        self.frame.wait_at(index + 1, mask);
        self.status = Status::AtBarrier(scope);
        Ok(())
    }

    /// A hash of everything that decides what the loops around this point do next.
    fn steering_state(&self, functions: &[Function]) -> u64 {
        let mut hasher = DefaultHasher::new();
        for frame in self.callers.iter().chain([&self.frame]) {
            (frame.function, frame.current, &frame.pending).hash(&mut hasher);
            let loops = &functions[frame.function].loops;
            let Some(state) = loops.iter().find(|state| state.blocks.contains(&frame.current.0)) else {
                continue;
            };
            let inside = frame.pending.iter().filter(|(block, _)| state.blocks.contains(block));
            let looping = inside.fold(0, |all, (_, mask)| all | mask);
            for &reg in &state.registers {
                // Folding first keeps sampling cheap beside the iterations between two samples.
                let fold = |sum: u128, lane| {
                    (sum.rotate_left(29) ^ frame.regs.get(reg, lane)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                };
                hasher.write_u128(lanes(looping).fold(0, fold));
            }
        }
        hasher.finish()
    }
}

/// Where the wavefront is, for reports.
impl Wave {
    /// Whether lanes are waiting for the ones that ran last.
    pub fn holds_back_lanes(&self) -> bool {
        self.callers
            .iter()
            .chain([&self.frame])
            .any(|frame| frame.waiting_lanes() & !self.frame.current.1 != 0)
    }

    /// A fault of the first lane that ran last, at the end of the block that it ran.
    pub fn fault_at_exit(&self, kind: FaultKind, launch: &Launch, block: Dim3) -> Box<Fault> {
        let trap = Trap { lane: self.frame.current.1.trailing_zeros() as usize, kind };
        self.fault(trap, exit_location(&self.frame, launch), launch, block)
    }

    fn fault_here(&self, kind: FaultKind, context: &Context) -> Box<Fault> {
        self.fault_at_exit(kind, context.launch, context.block.id)
    }

    #[cold]
    fn fault(
        &self,
        Trap { lane, kind }: Trap,
        location: LocationId,
        launch: &Launch,
        block: Dim3,
    ) -> Box<Fault> {
        let (kernel, thread) = (launch.kernel_name.to_owned(), self.thread(lane, launch));
        Box::new(Fault { kind, kernel, block, thread, trace: self.trace(location, launch) })
    }

    fn thread(&self, lane: usize, launch: &Launch) -> Dim3 {
        launch.shape.block.position((self.state.index * launch.wavefront_size + lane) as u64)
    }

    fn trace_here(&self, launch: &Launch) -> Vec<SourceLine> {
        self.trace(exit_location(&self.frame, launch), launch)
    }

    fn trace(&self, location: LocationId, launch: &Launch) -> Vec<SourceLine> {
        const MAX_CALLERS: usize = 16;
        let callers = self.callers.iter().rev().take(MAX_CALLERS).map(|frame| exit_location(frame, launch));
        [location].into_iter().chain(callers).flat_map(|id| launch.program.locations.trace(id)).collect()
    }
}

fn exit_location(frame: &Frame, launch: &Launch) -> LocationId {
    launch.program.functions[frame.function].blocks[frame.current.0].exit_location
}

fn copy_between(to: &mut Registers, to_regs: &[Reg], from: &Registers, from_regs: &[Reg], mask: u64) {
    for (&to_reg, &from_reg) in to_regs.iter().zip(from_regs) {
        lanes(mask).for_each(|lane| to.set(to_reg, lane, from.get(from_reg, lane)));
    }
}
