//! Atomic read-modify-write operations.

use super::aggregate::repack;
use super::convert::{from_f64, to_f64};
use super::function::Decoder;
use super::{Decoded, Unsupported, float, integer, mask, sign_extend};
use crate::code::{Bank, Purity, Reg};
use crate::exec::access::Site;
use crate::exec::lanes;
use crate::llvm::{AtomicOp, Field, IntPredicate, Scalar, Value};

impl<'m> Decoder<'_, 'm> {
    /// Lanes take their turns lowest first. `update` gets the old value and the lane's operands.
    fn atomic(
        &mut self,
        pointer: Value<'m>,
        operands: &[Value<'m>],
        update: impl Fn(u128, [u128; 2]) -> Option<u128> + Send + Sync + 'static,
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
        let (site, last) =
            (Site { element: self.element_type(stored).unwrap_or(site.element), ..site }, operands.len());
        let old = self.builder.emit(Purity::Effect, Bank::holding(bits), &args, move |m, o| {
            m.block.progress.polls += 1;
            for lane in lanes(m.exec) {
                let given = [m.regs.get(o.args[1], lane), m.regs.get(o.args[last], lane)];
                let old =
                    m.atomic(&site, lane, site.address(m, o.args[0], lane), Some(&|old| update(old, given)))?;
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
        self.atomic(operands[0], &operands[1..], move |old, [operand, _]| {
            let element = |shift: u32| {
                let [old, operand] = [old, operand].map(|all| all >> shift & mask(ty.bits()));
                (combine(op, ty, old, operand) & mask(ty.bits())) << shift
            };
            Some((0..count).fold(0, |all, index| all | element(index * ty.bits())))
        })
    }

    pub fn compare_exchange(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let old = self
            .atomic(operands[0], &operands[1..], |old, [expected, new]| (old == expected).then_some(new))?[0];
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
