//! Vectors and aggregates. A value is a list of registers, so most of this costs nothing at run time.

use waveport_llvm::{IntPredicate, Opcode, Type, Value};

use super::builder::Builder;
use super::function::Decoder;
use super::{Decoded, Unsupported, integer};
use crate::code::{Bank, Reg};

impl<'m> Decoder<'_, 'm> {
    pub fn rearrange(&mut self, value: Value<'m>, opcode: Opcode) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let mut regs = self.regs(operands[0])?;
        match opcode {
            Opcode::LLVMExtractValue | Opcode::LLVMInsertValue => {
                let member = self.member_range(operands[0].ty(), &value.indices())?;
                let Some(&inserted) = operands.get(1) else { return Ok(regs[member].to_vec()) };
                regs.splice(member, self.regs(inserted)?);
            }
            Opcode::LLVMShuffleVector => {
                regs.extend(self.regs(operands[1])?);
                let undefined = self.builder.undefined(self.scalar(value)?);
                return Ok(value
                    .shuffle_mask()
                    .into_iter()
                    .map(|i| i.map_or(undefined, |i| regs[i]))
                    .collect());
            }
            Opcode::LLVMExtractElement => {
                if let Some(&reg) = operands[1].bits().and_then(|index| regs.get(index as usize)) {
                    return Ok(vec![reg]);
                }
                let mut chosen = regs[0];
                for (position, &reg) in regs.iter().enumerate().skip(1) {
                    let is_chosen = self.index_is(operands[1], position)?;
                    chosen = integer::select(&mut self.builder, is_chosen, reg, chosen);
                }
                return Ok(vec![chosen]);
            }
            _ => {
                let inserted = self.reg(operands[1])?;
                for (position, reg) in regs.iter_mut().enumerate() {
                    match operands[2].bits() {
                        Some(index) if index == position as u128 => *reg = inserted,
                        Some(_) => {}
                        None => {
                            let is_chosen = self.index_is(operands[2], position)?;
                            *reg = integer::select(&mut self.builder, is_chosen, inserted, *reg);
                        }
                    }
                }
            }
        }
        Ok(regs)
    }

    fn index_is(&mut self, index: Value<'m>, position: usize) -> Decoded<Reg> {
        let (reg, bits) = (self.reg(index)?, self.scalar(index)?.bits());
        let position = self.builder.constant(reg.bank, position as u128);
        Ok(integer::compare(&mut self.builder, IntPredicate::LLVMIntEQ, bits, reg, position))
    }

    /// Which of an aggregate's registers belong to the member at `path`.
    fn member_range(&self, mut ty: Type<'m>, path: &[u32]) -> Decoded<std::ops::Range<usize>> {
        let layout = self.scope.layout;
        let mut start = 0;
        for &index in path {
            for earlier in 0..index {
                start += layout.fields(layout.member(ty, earlier.into())?.0)?.len();
            }
            ty = layout.member(ty, index.into())?.0;
        }
        Ok(start..start + layout.fields(ty)?.len())
    }

    pub fn bit_cast(&mut self, source: Value<'m>, to: Type<'m>) -> Decoded<Vec<Reg>> {
        let (from_bits, to_bits) = (self.scalar(source)?.bits(), self.scope.layout.scalar(to)?.bits());
        let regs = self.regs(source)?;
        repack(&mut self.builder, &regs, from_bits, to_bits)
    }
}

/// Cuts the bits of `regs`, the first lowest, into pieces of another width.
pub(super) fn repack(b: &mut Builder, regs: &[Reg], from_bits: u32, to_bits: u32) -> Decoded<Vec<Reg>> {
    if from_bits == to_bits {
        return Ok(regs.to_vec());
    }
    let shift = |b: &mut Builder, opcode, bits, reg, count: u32| {
        let amount = b.constant(Bank::holding(bits), count.into());
        if count == 0 { Some(reg) } else { integer::binary(b, opcode, bits, reg, amount) }
    };
    let piece = |b: &mut Builder, start: u32| {
        let mut joined = None;
        for source in start / from_bits..(start + to_bits).div_ceil(from_bits) {
            let source_start = source * from_bits;
            let part = shift(
                b,
                Opcode::LLVMLShr,
                from_bits,
                regs[source as usize],
                start.saturating_sub(source_start),
            )?;
            let part = integer::resize(b, part, from_bits, to_bits, false);
            let part = shift(b, Opcode::LLVMShl, to_bits, part, source_start.saturating_sub(start))?;
            joined = joined.map_or(Some(part), |low| integer::binary(b, Opcode::LLVMOr, to_bits, low, part));
        }
        joined
    };
    let starts = (0..regs.len() as u32 * from_bits / to_bits).map(|index| index * to_bits);
    let pieces: Option<_> = starts.map(|start| piece(b, start)).collect();
    pieces.ok_or_else(|| Unsupported(format!("a cast from {from_bits}-bit to {to_bits}-bit elements")))
}
