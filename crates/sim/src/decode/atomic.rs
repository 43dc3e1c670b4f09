//! Atomic read-modify-write operations.

use waveport_llvm::{AtomicOp, Field, IntPredicate, Scalar, Value};

use super::aggregate::repack;
use super::convert::{from_f64, to_f64};
use super::function::Decoder;
use super::{Decoded, Unsupported, float, integer, mask, sign_extend};
use crate::code::{Bank, Purity, Reg};
use crate::exec::access::Site;
use crate::exec::lanes;
use crate::exec::sums::ExactSums;

/// One lane's part in an atomic operation.
struct Turn<'t> {
    address: u64,
    old: u128,
    operands: [u128; 2],
    sums: &'t mut ExactSums,
}

impl<'m> Decoder<'_, 'm> {
    /// Lanes take their turns lowest first.
    fn atomic(
        &mut self,
        pointer: Value<'m>,
        operands: &[Value<'m>],
        is_update: bool,
        update: impl Fn(Turn) -> Option<u128> + Send + Sync + 'static,
    ) -> Decoded<Vec<Reg>> {
        let (address, stored) = (self.address(pointer)?, operands[operands.len() - 1]);
        let element_bits = self.scalar(stored)?.bits();
        let bits = element_bits * self.regs(stored)?.len() as u32;
        if bits > 128 {
            return Err(Unsupported(format!("an atomic operation on {bits} bits")));
        }
        let mut args = vec![address.reg];
        for &operand in operands {
            let regs = self.regs(operand)?;
            args.extend(repack(&mut self.builder, &regs, element_bits, bits)?);
        }
        let site = self.site(address, Field { scalar: Scalar::Int(bits), offset: 0 });
        let (site, last) = (
            Site { element: self.element_type(stored).unwrap_or(site.element), is_update, ..site },
            operands.len(),
        );
        if self.scope.config.zeroes_fresh_memory && !self.scope.config.sanitizes {
            self.builder.effect(&[address.reg], move |m, o| {
                lanes(m.exec).try_for_each(|lane| m.check_is_set(&site, o.args[0], lane))
            });
        }
        let old = self.builder.emit(Purity::Effect, Bank::holding(bits), &args, move |m, o| {
            m.block.progress.polls += 1;
            for lane in lanes(m.exec) {
                let operands = [m.regs.get(o.args[1], lane), m.regs.get(o.args[last], lane)];
                let address = site.address(m, o.args[0], lane);
                let step = |old, sums: &mut ExactSums| update(Turn { address, old, operands, sums });
                let old = m.atomic(&site, lane, address, Some(&step))?;
                m.regs.set(o.result, lane, old);
            }
            Ok(())
        });
        repack(&mut self.builder, &[old], bits, element_bits)
    }

    pub fn read_modify_write(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let (ty, count) = (self.scalar(value)?, self.scope.layout.fields(value.ty())?.len() as u32);
        let op =
            value.atomic_op().ok_or_else(|| Unsupported(format!("the instruction `{}`", value.text())))?;
        let is_float_sum = matches!(op, AtomicOp::LLVMAtomicRMWBinOpFAdd);
        self.scope.rounds_freely |= is_float_sum;
        let is_exact = is_float_sum && self.scope.config.steady_rounding;
        self.atomic(
            operands[0],
            &operands[1..],
            !matches!(op, AtomicOp::LLVMAtomicRMWBinOpXchg),
            move |Turn { address, old, operands: [operand, _], sums }| {
                let mut element = |shift: u32| {
                    let [old, operand] = [old, operand].map(|all| all >> shift & mask(ty.bits()));
                    let new = if is_exact {
                        let (address, round) =
                            (address + u64::from(shift / 8), |sum| to_f64(ty, from_f64(ty, sum)));
                        from_f64(ty, sums.add(address, to_f64(ty, old), to_f64(ty, operand), round))
                    } else {
                        combine(op, ty, old, operand)
                    };
                    (new & mask(ty.bits())) << shift
                };
                Some((0..count).fold(0, |all, index| all | element(index * ty.bits())))
            },
        )
    }

    pub fn compare_exchange(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let old = self.atomic(
            operands[0],
            &operands[1..],
            true,
            |Turn { old, operands: [expected, new], .. }| (old == expected).then_some(new),
        )?[0];
        let (expected, bits) = (self.reg(operands[1])?, self.scalar(operands[1])?.bits());
        Ok(vec![old, integer::compare(&mut self.builder, IntPredicate::LLVMIntEQ, bits, old, expected)])
    }
}

/// What an `atomicrmw` stores, for one element.
fn combine(op: AtomicOp, ty: Scalar, old: u128, operand: u128) -> u128 {
    use AtomicOp::*;
    let signed = |value: &u128| sign_extend(*value, ty.bits());
    let floats = |f: fn(f64, f64) -> f64| from_f64(ty, f(to_f64(ty, old), to_f64(ty, operand)));
    match op {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => old.wrapping_add(operand),
        LLVMAtomicRMWBinOpSub => old.wrapping_sub(operand),
        LLVMAtomicRMWBinOpAnd => old & operand,
        LLVMAtomicRMWBinOpNand => !(old & operand),
        LLVMAtomicRMWBinOpOr => old | operand,
        LLVMAtomicRMWBinOpXor => old ^ operand,
        LLVMAtomicRMWBinOpMax => std::cmp::max_by_key(old, operand, signed),
        LLVMAtomicRMWBinOpMin => std::cmp::min_by_key(old, operand, signed),
        LLVMAtomicRMWBinOpUMax => old.max(operand),
        LLVMAtomicRMWBinOpUMin => old.min(operand),
        LLVMAtomicRMWBinOpUIncWrap => {
            if old >= operand {
                0
            } else {
                old + 1
            }
        }
        LLVMAtomicRMWBinOpUDecWrap => {
            if old == 0 || old > operand {
                operand
            } else {
                old - 1
            }
        }
        LLVMAtomicRMWBinOpUSubCond => old.checked_sub(operand).unwrap_or(old),
        LLVMAtomicRMWBinOpUSubSat => old.saturating_sub(operand),
        LLVMAtomicRMWBinOpFAdd => floats(|old, operand| old + operand),
        LLVMAtomicRMWBinOpFSub => floats(|old, operand| old - operand),
        LLVMAtomicRMWBinOpFMax => floats(float::max_number),
        LLVMAtomicRMWBinOpFMin => floats(float::min_number),
        LLVMAtomicRMWBinOpFMaximum => floats(float::maximum),
        LLVMAtomicRMWBinOpFMinimum => floats(float::minimum),
    }
}
