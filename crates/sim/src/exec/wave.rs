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
use super::meeting::Meetings;
use super::printf::Message;
use super::registers::Registers;
use super::sanitizer::{Place, Sanitizer};
use super::spin::{Progress, SpinDetector};
use super::stack::Stack;
use super::strand::{Frame, Strand, Wait};
use super::sums::ExactSums;
use super::{Machine, Trap, lanes};
use crate::code::{BarrierScope, Block, Exit, FUNCTION_ADDRESSES, Function, LocationId, Op, Reg};
use crate::{Absence, Dim3, Fault, FaultKind, KernelStats, Meaning, Sink, SourceLine};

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
    pub meetings: Meetings,
    /// The operands of the matrix instruction that is running, and then its result. Each has a value for each lane.
    pub matrix_elements: Vec<[u64; 64]>,
}

/// What a worker keeps from one wavefront to the next.
#[derive(Default)]
pub(super) struct Workspace {
    pub regions: RegionCache,
    pub counts: KernelStats,
    pub sums: ExactSums,
    /// The first read of device memory that nothing had set.
    pub unset_read: Option<Box<Fault>>,
    pub sanitizer: Option<Box<Sanitizer>>,
    /// What the sanitizer has found.
    pub flaws: Vec<Fault>,
    /// Register files whose prologue has run, with the function that they belong to.
    spare_registers: Vec<(usize, Registers)>,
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
    /// The lanes that run. Under AMD's meaning there are no others.
    strand: Strand,
    other_strands: Vec<Strand>,
    /// Whether `strand` holds the kernel's registers from an earlier wavefront.
    is_warm: bool,
    iterations: u32,
    /// How many turns in a row it has only polled.
    polling_turns: u32,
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
        (self.status, self.iterations, self.polling_turns) = (Status::Ready, 0, 0);
        self.partial_barriers.clear();
        self.strand.frame.function = function;
        if !mem::replace(&mut self.is_warm, true) {
            self.fill_registers(context)?;
        }
        self.enter(context.launch.lanes_of_wave(index), context)
    }

    /// Runs until the wavefront finishes, reaches a barrier or has had its turn.
    pub fn run(&mut self, context: &mut Context) -> Result<(), Box<Fault>> {
        let functions = &context.launch.program.functions;
        if context.workspace.counts.wavefront_instructions > context.launch.instructions_left {
            return Err(self.fault_here(FaultKind::TooManyInstructions, context));
        }
        let (mut function, before) = (&functions[self.strand.frame.function], context.block.progress);
        loop {
            if self.strand.wait != Wait::Nothing || !self.other_strands.is_empty() {
                if !self.choose_strand(functions) {
                    return Ok(());
                }
                function = &functions[self.strand.frame.function];
            }
            let Some((index, mask)) = self.strand.frame.pending.pop() else {
                let Some(caller) = self.strand.callers.pop() else {
                    self.status = Status::Finished;
                    return Ok(());
                };
                self.state.stack.pop(caller.stack_base);
                let callee = mem::replace(&mut self.strand.frame, caller);
                context.workspace.spare_registers.push((callee.function, callee.regs));
                function = &functions[self.strand.frame.function];
                continue;
            };
            self.strand.frame.current = (index, mask);
            let block = &function.blocks[index];
            let counts = &mut context.workspace.counts;
            counts.wavefront_instructions += u64::from(block.instructions);
            counts.lane_instructions += u64::from(block.instructions) * u64::from(mask.count_ones());
            counts.cross_lane_operations += u64::from(block.cross_lane_operations);
            self.execute(&block.ops, mask, context)?;
            if context.workspace.sanitizer.is_some() {
                self.watch_exit(block, mask, context);
            }

            match &block.exit {
                Exit::Next => self.strand.frame.wait_at(index + 1, mask),
                Exit::Jump(edge) => self.strand.frame.take(edge, mask),
                Exit::Branch { condition, taken, not_taken } => {
                    let chosen = self.strand.frame.regs.ballot(*condition, mask);
                    self.strand.frame.take(taken, chosen);
                    self.strand.frame.take(not_taken, mask & !chosen);
                }
                Exit::Repeat { header } => {
                    self.strand.frame.pending.push((*header, mask));
                    self.iterations += 1;
                    if self.iterations.is_multiple_of(ITERATIONS_PER_TURN) {
                        self.state.spin.sample(self.steering_state(functions), context.block.progress);
                        if context.launch.config.meaning == Meaning::Cuda {
                            self.make_way(mask, before, context.block.progress);
                        }
                        return Ok(());
                    }
                }
                Exit::Barrier(BarrierScope::Grid) if !context.launch.shape.cooperative => {
                    return Err(self.fault_here(FaultKind::NotCooperative, context));
                }
                Exit::Barrier(scope) if context.launch.config.meaning == Meaning::Cuda => {
                    self.strand.frame.wait_at(index + 1, mask);
                    self.strand.suspend(mask, Wait::Barrier(*scope), &mut self.other_strands);
                }
                Exit::Barrier(scope) => return self.arrive(*scope, context),
                Exit::Meet => self.meet(),
                Exit::Call { callee, arguments, .. } => {
                    self.call(*callee, arguments, context)?;
                    function = &functions[self.strand.frame.function];
                }
                Exit::Return(values) => self.give_back(values, context)?,
                Exit::Unreachable => return Err(self.fault_here(FaultKind::Unreachable, context)),
            }
        }
    }

    /// Ends the wait at a barrier that has completed.
    pub fn release(&mut self, scope: BarrierScope) {
        self.status = Status::Ready;
        for strand in self.strands().filter(|strand| strand.wait == Wait::Barrier(scope)) {
            strand.wait = Wait::Nothing;
        }
    }

    /// Other blocks have run meanwhile, so what looked like spinning has to be shown again.
    pub fn resume(&mut self) {
        self.state.spin = SpinDetector::default();
        for strand in self.strands().filter(|strand| matches!(strand.wait, Wait::Change(_))) {
            strand.wait = Wait::Change(None);
        }
    }

    #[inline]
    fn execute(&mut self, ops: &[Op], exec: u64, context: &mut Context) -> Result<(), Box<Fault>> {
        let Workspace { regions, counts, sums, sanitizer, .. } = context.workspace;
        let (regs, wave, mut unset_read) = (&mut self.strand.frame.regs, &mut self.state, None);
        let (block, launch, mut sanitizer) = (&mut *context.block, context.launch, sanitizer.as_deref_mut());
        let is_watched = sanitizer.as_mut().map(|sanitizer| sanitizer.resume(block)).is_some();
        let mut machine = Machine { regs, exec, wave, block, regions, counts, sums, launch, sanitizer };
        for op in ops {
            match if is_watched { machine.run_watched(op) } else { (op.run)(&mut machine, &op.operands) } {
                Ok(()) => {}
                Err(trap) if matches!(trap.kind, FaultKind::UnsetRead { .. }) => {
                    unset_read.get_or_insert((trap, op.location));
                }
                Err(trap) => return Err(self.fault(*trap, op.location, context.launch, context.block.id)),
            }
        }
        if let Some((trap, location)) = unset_read {
            let locate = || self.fault(*trap, location, context.launch, context.block.id);
            context.workspace.unset_read.get_or_insert_with(locate);
        }
        Ok(())
    }

    /// Shows the sanitizer how a block ends, and gives what it has found in the block a place and a thread.
    #[cold]
    fn watch_exit(&self, block: &Block, mask: u64, context: &mut Context) {
        let Workspace { sanitizer: Some(sanitizer), flaws, .. } = context.workspace else { return };
        let (launch, watch) = (context.launch, &mut context.block.watch);
        match block.exit {
            Exit::Barrier(scope) => sanitizer.arrive(watch, scope),
            Exit::Branch { condition, .. } => {
                let unset = self.strand.frame.regs.unset_lanes(condition) & mask as u32;
                let place = Place { launch, watch, warp: self.state.index, location: block.exit_location };
                if unset != 0 {
                    sanitizer.use_unset(Sink::Branch, place, unset);
                }
            }
            _ => {}
        }
        let found = sanitizer.found.drain(..);
        flaws.extend(found.map(|(trap, location)| *self.fault(trap, location, launch, context.block.id)));
    }

    fn fill_registers(&mut self, context: &mut Context) -> Result<(), Box<Fault>> {
        let spare = &mut context.workspace.spare_registers;
        if let Some(index) = spare.iter().rposition(|(function, _)| *function == self.strand.frame.function) {
            self.strand.frame.regs = spare.swap_remove(index).1;
            return Ok(());
        }
        let function = &context.launch.program.functions[self.strand.frame.function];
        self.strand.frame.regs = Registers::new(function.register_counts);
        self.execute(&function.prologue, u64::MAX >> (64 - context.launch.wavefront_size), context)
    }

    fn enter(&mut self, mask: u64, context: &mut Context) -> Result<(), Box<Fault>> {
        let frame_bytes = context.launch.program.functions[self.strand.frame.function].frame_bytes as usize;
        self.strand.frame.current = (0, mask);
        self.strand.frame.pending.push((0, mask));
        if !self.state.stack.push(frame_bytes, context.launch.wavefront_size, mask)
            || self.strand.callers.len() > MAX_CALL_DEPTH
        {
            return Err(self.fault_here(FaultKind::StackOverflow, context));
        }
        self.strand.frame.stack_base = self.state.stack.base;
        Ok(())
    }

    /// Calls the function that the first lane points to. Lanes that point elsewhere get their turn after it.
    fn call(&mut self, callee: Reg, arguments: &[Reg], context: &mut Context) -> Result<(), Box<Fault>> {
        let (index, mask) = self.strand.frame.current;
        let regs = &self.strand.frame.regs;
        let address = regs.get(callee, mask.trailing_zeros() as usize);
        let calling =
            lanes(mask).filter(|&lane| regs.get(callee, lane) == address).fold(0, |m, lane| m | 1 << lane);
        let function = (address as u64).wrapping_sub(FUNCTION_ADDRESSES) as usize;
        let Some(code) =
            context.launch.program.functions.get(function).filter(|f| f.parameters.len() == arguments.len())
        else {
            return Err(self.fault_here(FaultKind::InvalidCall { address: address as u64 }, context));
        };
        self.strand.frame.current = (index, calling);
        self.strand.frame.wait_at(index + 1, calling);
        if calling != mask {
            self.strand.frame.wait_at(index, mask & !calling);
        }

        let caller = mem::replace(&mut self.strand.frame, Frame { function, ..Frame::default() });
        self.fill_registers(context)?;
        copy_between(&mut self.strand.frame.regs, &code.parameters, &caller.regs, arguments, calling);
        self.strand.callers.push(caller);
        self.enter(calling, context)
    }

    fn give_back(&mut self, values: &[Reg], context: &Context) -> Result<(), Box<Fault>> {
        let Some(caller) = self.strand.callers.last_mut() else { return Ok(()) };
        match &context.launch.program.functions[caller.function].blocks[caller.current.0].exit {
            Exit::Call { results, .. } if results.len() <= values.len() => {
                copy_between(
                    &mut caller.regs,
                    results,
                    &self.strand.frame.regs,
                    values,
                    self.strand.frame.current.1,
                );
                Ok(())
            }
            _ => {
                let address = FUNCTION_ADDRESSES + self.strand.frame.function as u64;
                Err(self.fault_here(FaultKind::InvalidCall { address }, context))
            }
        }
    }

    /// The hardware counts wavefronts at a barrier, not threads. That is harmless when the absent lanes go
    /// on to exit. If they reach a barrier themselves, the block has passed one that they never arrived at.
    fn arrive(&mut self, scope: BarrierScope, context: &Context) -> Result<(), Box<Fault>> {
        let (launch, block) = (context.launch, context.block.id);
        let (index, mask) = self.strand.frame.current;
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
        self.strand.frame.wait_at(index + 1, mask);
        self.status = Status::AtBarrier(scope);
        Ok(())
    }

    /// A hash of everything that decides what the loops around this point do next.
    fn steering_state(&self, functions: &[Function]) -> u64 {
        let mut hasher = DefaultHasher::new();
        for frame in self.other_strands.iter().chain([&self.strand]).flat_map(Strand::frames) {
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

/// How the threads of a warp wait for one another under CUDA's meaning.
impl Wave {
    fn strands(&mut self) -> impl Iterator<Item = &mut Strand> {
        self.other_strands.iter_mut().chain([&mut self.strand])
    }

    /// Returns false if every thread that has not exited waits at a barrier.
    fn choose_strand(&mut self, functions: &[Function]) -> bool {
        self.strand.choose(&mut self.other_strands, &mut self.state.meetings);
        let Frame { stack_base, function, .. } = self.strand.frame;
        (self.state.stack.base, self.state.stack.top) =
            (stack_base, stack_base + functions[function].frame_bytes as usize);
        let Wait::Barrier(scope) = self.strand.wait else { return true };
        let is_local = self.strands().any(|strand| strand.wait == Wait::Barrier(BarrierScope::Block));
        self.status = Status::AtBarrier(if is_local { BarrierScope::Block } else { scope });
        false
    }

    fn meet(&mut self) {
        let (index, mask) = self.strand.frame.current;
        self.strand.frame.wait_at(index + 1, mask);
        let live = self.strands().fold(0, |all, strand| all | strand.lanes());
        self.state.meetings.settle(live, live);
        if self.state.meetings.waiting() & mask != 0 {
            self.strand.suspend(mask, Wait::Meeting, &mut self.other_strands);
        }
        self.other_strands.iter_mut().for_each(|strand| strand.leave_meeting(&self.state.meetings));
    }

    /// Lanes that spin let the rest of their warp run, which may hold the lock that they wait for. A loop that
    /// counts its tries never repeats itself, so several turns of nothing but polling count as spinning too.
    fn make_way(&mut self, looping: u64, before: Progress, now: Progress) {
        const MOST_POLLING_TURNS: u32 = 4;
        let has_only_polled = now.changes == before.changes && now.polls != before.polls;
        self.polling_turns = if has_only_polled { self.polling_turns.saturating_add(1) } else { 0 };
        let spinning = Wait::Change(Some(now.changes));
        let may_go_on = |strand: &Strand| match strand.wait {
            Wait::Nothing => true,
            Wait::Change(_) => strand.wait != spinning,
            Wait::Meeting | Wait::Barrier(_) => false,
        };
        if (self.state.spin.is_spinning(now) || self.polling_turns >= MOST_POLLING_TURNS)
            && (self.strand.lanes() != looping || self.other_strands.iter().any(may_go_on))
        {
            self.strand.suspend(looping, spinning, &mut self.other_strands);
            (self.state.spin, self.polling_turns) = (SpinDetector::default(), 0);
        }
    }
}

/// Where the wavefront is, for reports.
impl Wave {
    /// Whether lanes are waiting for the ones that ran last.
    pub fn holds_back_lanes(&self) -> bool {
        self.strand.frames().any(|frame| frame.waiting_lanes() & !self.strand.frame.current.1 != 0)
    }

    /// A fault of the first lane that ran last, at the end of the block that it ran.
    pub fn fault_at_exit(&self, kind: FaultKind, launch: &Launch, block: Dim3) -> Box<Fault> {
        let trap = Trap { lane: self.strand.frame.current.1.trailing_zeros() as usize, kind };
        self.fault(trap, exit_location(&self.strand.frame, launch), launch, block)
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
        self.trace(exit_location(&self.strand.frame, launch), launch)
    }

    fn trace(&self, location: LocationId, launch: &Launch) -> Vec<SourceLine> {
        const MAX_CALLERS: usize = 16;
        let callers =
            self.strand.callers.iter().rev().take(MAX_CALLERS).map(|frame| exit_location(frame, launch));
        [location].into_iter().chain(callers).flat_map(|id| launch.program.locations.trace(id)).collect()
    }
}

fn exit_location(frame: &Frame, launch: &Launch) -> LocationId {
    launch.program.functions[frame.function].blocks[frame.current.0].exit_location
}

fn copy_between(to: &mut Registers, to_regs: &[Reg], from: &Registers, from_regs: &[Reg], mask: u64) {
    for (&to_reg, &from_reg) in to_regs.iter().zip(from_regs) {
        lanes(mask).for_each(|lane| to.set(to_reg, lane, from.get(from_reg, lane)));
        to.mark_unset(to_reg, from.unset_lanes(from_reg), mask as u32);
    }
}
