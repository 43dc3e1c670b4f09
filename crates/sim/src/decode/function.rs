//! Decodes one function: its values, blocks and edges.

use std::collections::{HashMap, HashSet};
use std::mem;

use waveport_llvm::{BasicBlock, Opcode, Scalar, Value, ValueKind};

use super::builder::Builder;
use super::order::{Step, schedule};
use super::{Decoded, Scope, Unsupported, allocate, cross_lane, kernel};
use crate::FaultKind;
use crate::code::{Bank, Block, Edge, Exit, Function, Purity, Reg};
use crate::exec::Trap;
use crate::exec::launch::KERNEL_ARGUMENTS;

pub(super) struct Decoder<'s, 'm> {
    pub scope: &'s mut Scope<'m>,
    pub builder: Builder,
    pub function: Value<'m>,
    pub frame_bytes: u64,
    pub memory_sites: u8,
    /// The registers of each value, one per scalar.
    values: HashMap<Value<'m>, Vec<Reg>>,
    blocks: Vec<Block>,
    /// LLVM instructions in the block being decoded.
    instructions: u32,
    /// Each step's place in the schedule. Edges hold these until the blocks have their final indices.
    steps: HashMap<Step<'m>, usize>,
}

pub(super) fn decode<'m>(scope: &mut Scope<'m>, function: Value<'m>) -> Decoded<Function> {
    let steps = function.entry().map(schedule).unwrap_or_default();
    let mut decoder = Decoder {
        scope,
        builder: Builder::default(),
        function,
        frame_bytes: 0,
        memory_sites: 0,
        values: HashMap::new(),
        blocks: Vec::new(),
        instructions: 0,
        steps: steps.iter().enumerate().map(|(place, &step)| (step, place)).collect(),
    };
    let parameters =
        if function.is_kernel() { decoder.kernel_parameters()? } else { decoder.parameters()? };

    let basic_blocks =
        steps.iter().filter_map(|step| if let Step::Block(block) = step { Some(*block) } else { None });
    let read_while_inactive = basic_blocks
        .flat_map(BasicBlock::instructions)
        .filter_map(cross_lane::reads_inactive_lanes_of)
        .collect();
    let mut first_blocks = Vec::new();
    for &step in &steps {
        first_blocks.push(decoder.blocks.len());
        match step {
            Step::Block(block) => decoder.block(block, &read_while_inactive),
            Step::Repeat(header) => {
                decoder.end_block(Exit::Repeat { header: first_blocks[decoder.steps[&Step::Block(header)]] })
            }
        }
    }
    let Decoder { mut blocks, builder, frame_bytes, .. } = decoder;
    blocks
        .iter_mut()
        .flat_map(|block| block.exit.edges())
        .for_each(|edge| edge.target = first_blocks[edge.target]);

    let frame_bytes = frame_bytes.next_multiple_of(16).try_into().unwrap_or(u32::MAX);
    let mut function = Function {
        prologue: builder.prologue,
        blocks,
        loops: Vec::new(),
        register_counts: [0; 3],
        parameters,
        frame_bytes,
    };
    allocate::finish(&mut function, builder.invariant.len());
    Ok(function)
}

impl<'m> Decoder<'_, 'm> {
    fn kernel_parameters(&mut self) -> Decoded<Vec<Reg>> {
        let places = kernel::parameter_places(self.scope.layout, self.function);
        for (index, (parameter, place)) in self.function.parameters().into_iter().zip(places).enumerate() {
            let address =
                self.builder.constant(Bank::B64, u128::from(KERNEL_ARGUMENTS) + place.start as u128);
            let regs = match self.function.parameter_in_memory(index, "byref") {
                Some(_) => vec![address],
                None => self.load_launch_constant(address, parameter.ty())?,
            };
            self.values.insert(parameter, regs);
        }
        Ok(Vec::new())
    }

    fn parameters(&mut self) -> Decoded<Vec<Reg>> {
        let mut received = Vec::new();
        for (index, parameter) in self.function.parameters().into_iter().enumerate() {
            let mut regs = self.fresh_registers(parameter)?;
            received.extend(&regs);
            if let Some((ty, alignment)) = self.function.parameter_in_memory(index, "byval") {
                regs = vec![self.copy_to_frame(parameter, regs[0], ty, alignment)?];
            }
            self.values.insert(parameter, regs);
        }
        Ok(received)
    }

    pub fn fresh_registers(&mut self, like: Value<'m>) -> Decoded<Vec<Reg>> {
        let fields = self.scope.layout.fields(like.ty())?;
        Ok(fields.iter().map(|field| self.builder.register(Bank::of(field.scalar))).collect())
    }

    /// The registers that hold `value`.
    pub fn regs(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        if let Some(regs) = self.values.get(&value) {
            return Ok(regs.clone());
        }
        let regs = match value.kind() {
            _ if value.opcode() == Some(Opcode::LLVMPHI) => self.fresh_registers(value)?,
            ValueKind::LLVMConstantExprValueKind => self.instruction(value)?,
            ValueKind::LLVMGlobalVariableValueKind | ValueKind::LLVMFunctionValueKind => {
                vec![self.scope.globals.address_register(value, &mut self.builder)?]
            }
            ValueKind::LLVMInstructionValueKind => return Err(Unsupported(format!("`{}`", value.text()))),
            _ => self.constant(value)?,
        };
        self.values.insert(value, regs.clone());
        Ok(regs)
    }

    /// The register of a value that is a single scalar.
    pub fn reg(&mut self, value: Value<'m>) -> Decoded<Reg> {
        match self.regs(value)?[..] {
            [reg] => Ok(reg),
            _ => Err(Unsupported(format!("`{}` in place of a scalar", value.text()))),
        }
    }

    /// The type of a scalar, or of a vector's elements.
    pub fn scalar(&self, value: Value) -> Decoded<Scalar> {
        self.scope.layout.scalar(value.ty())
    }

    fn constant(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let fields = self.scope.layout.fields(value.ty())?;
        if value.is_undefined() {
            return Ok(fields.iter().map(|field| self.builder.undefined(field.scalar)).collect());
        }
        if let Some(bits) = value.bits().or(value.is_zero().then_some(0)) {
            return Ok(fields
                .iter()
                .map(|field| self.builder.constant(Bank::of(field.scalar), bits))
                .collect());
        }
        let mut regs = Vec::new();
        for element in (0..).map_while(|index| value.element(index)) {
            regs.extend(self.regs(element)?);
        }
        if regs.len() == fields.len() {
            Ok(regs)
        } else {
            Err(Unsupported(format!("the constant `{}`", value.text())))
        }
    }

    /// Applies `f` to each element of the operands. A scalar operand stands for all elements.
    pub fn elementwise(
        &mut self,
        operands: &[Value<'m>],
        mut f: impl FnMut(&mut Builder, &[Reg]) -> Decoded<Reg>,
    ) -> Decoded<Vec<Reg>> {
        let operands = operands.iter().map(|&operand| self.regs(operand)).collect::<Decoded<Vec<_>>>()?;
        let count = if operands.iter().any(Vec::is_empty) {
            0
        } else {
            operands.iter().map(Vec::len).max().unwrap_or(0)
        };
        let element = |i: usize| operands.iter().map(|regs| regs[i.min(regs.len() - 1)]).collect::<Vec<_>>();
        (0..count).map(|i| f(&mut self.builder, &element(i))).collect()
    }

    fn block(&mut self, block: BasicBlock<'m>, read_while_inactive: &HashSet<Value<'m>>) {
        for instruction in block.instructions().filter(|i| i.opcode() != Some(Opcode::LLVMPHI)) {
            // An instruction that the optimiser merged from several lines is taken to belong to the last.
            let location = instruction
                .debug_location()
                .filter(|l| l.line_and_column().0 != 0 || l.inlined_at().is_some());
            self.builder.location = self.scope.intern(location).or(self.builder.location);
            self.instructions += 1;
            let decoded = match instruction.opcode() {
                Some(Opcode::LLVMBr | Opcode::LLVMRet | Opcode::LLVMUnreachable) => {
                    self.exit(block, instruction).map(|exit| self.end_block(exit))
                }
                _ => self.instruction(instruction).map(|mut regs| {
                    if read_while_inactive.contains(&instruction) {
                        regs.iter_mut().for_each(|reg| {
                            *reg = cross_lane::poison_inactive_lanes(&mut self.builder, *reg)
                        });
                    }
                    self.values.insert(instruction, regs);
                }),
            };
            if let Err(Unsupported(what)) = decoded {
                let kind = FaultKind::Unimplemented { what };
                self.builder.effect(&[], move |m, _| Err(Trap::new(m.first_lane(), kind.clone())));
                self.define_as_undefined(instruction);
                if block.instructions().last() == Some(instruction) {
                    self.end_block(Exit::Unreachable);
                }
            }
        }
    }

    /// Lets the users of an instruction that faults be decoded: other paths through them may be fine.
    fn define_as_undefined(&mut self, instruction: Value<'m>) {
        if let Ok(fields) = self.scope.layout.fields(instruction.ty()) {
            let regs = fields.iter().map(|field| self.builder.undefined(field.scalar)).collect();
            self.values.insert(instruction, regs);
        }
    }

    fn exit(&mut self, block: BasicBlock<'m>, last: Value<'m>) -> Decoded<Exit> {
        Ok(match (block.successors().as_slice(), last.condition()) {
            (&[target], _) => Exit::Jump(self.edge(block, target)?),
            (&[taken, not_taken], Some(condition)) => Exit::Branch {
                condition: self.reg(condition)?,
                taken: self.edge(block, taken)?,
                not_taken: self.edge(block, not_taken)?,
            },
            _ if last.opcode() == Some(Opcode::LLVMRet) => {
                Exit::Return(last.operands().first().map_or(Ok(Vec::new()), |&value| self.regs(value))?)
            }
            _ => Exit::Unreachable,
        })
    }

    fn edge(&mut self, from: BasicBlock<'m>, to: BasicBlock<'m>) -> Decoded<Edge> {
        let mut moves = Vec::new();
        for (phi, incoming) in to.phis().filter_map(|phi| Some((phi, phi.incoming(from)?))) {
            moves.extend(
                self.regs(phi)?.into_iter().zip(self.regs(incoming)?).filter(|(to, from)| to != from),
            );
        }
        // Phis all read before any is written.
        let written: HashSet<Reg> = moves.iter().map(|&(to, _)| to).collect();
        for (_, source) in moves.iter_mut().filter(|(_, source)| written.contains(source)) {
            *source = self.builder.emit(Purity::Pure, source.bank, &[*source], |m, o| {
                m.regs.move_lanes(&[(o.result, o.args[0])], m.exec);
                Ok(())
            });
        }
        let place = self.steps[&Step::Block(to)];
        let is_back_edge = place <= self.steps[&Step::Block(from)];
        Ok(Edge { target: if is_back_edge { self.steps[&Step::Repeat(to)] } else { place }, moves })
    }

    pub fn end_block(&mut self, exit: Exit) {
        self.blocks.push(Block {
            ops: mem::take(&mut self.builder.ops),
            exit,
            exit_location: self.builder.location,
            instructions: mem::take(&mut self.instructions),
            cross_lane_operations: mem::take(&mut self.builder.cross_lane_operations),
        });
    }
}
