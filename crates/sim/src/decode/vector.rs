//! The intrinsics that work across the elements of a vector.

use waveport_llvm::{IntPredicate, Opcode, Scalar};

use super::builder::Builder;
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, float, integer};
use crate::code::{Bank, Reg};

impl<'m> Decoder<'_, 'm> {
    pub fn vector_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let Some(name) = call.name.strip_prefix("llvm.") else { return Ok(None) };
        let name = name.strip_prefix("experimental.").unwrap_or(name);
        if !(name.starts_with("vector.")
            || matches!(name, "cttz.elts" | "stepvector" | "get.active.lane.mask"))
        {
            return Ok(None);
        }
        let operands =
            call.arguments.iter().map(|&argument| self.regs(argument)).collect::<Decoded<Vec<_>>>()?;
        let count = self.scope.layout.fields(call.value.ty())?.len();
        let regs = match rearranged(name, call, &operands, count) {
            Some(regs) => Some(regs),
            None => {
                let (ty, first) = (self.scalar(call.value)?, call.arguments.first().copied());
                let first_bits = self.scalar(first.unwrap_or(call.value))?.bits();
                computed(&mut self.builder, name, (ty, count), first_bits, &operands)
            }
        };
        regs.map(Some).ok_or_else(|| call.unsupported())
    }
}

/// For those that only pick elements. The result has `count`.
fn rearranged(name: &str, call: &Call, operands: &[Vec<Reg>], count: usize) -> Option<Vec<Reg>> {
    let immediate = |index| call.immediate(index).ok().map(|value| value as usize);
    let (stem, factor) = name.split_at(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    Some(match (stem, operands) {
        ("vector.reverse", [elements]) => elements.iter().rev().copied().collect(),
        ("vector.extract", [elements, _]) => elements.get(immediate(1)?..)?.get(..count)?.to_vec(),
        ("vector.insert", [elements, part, _]) => {
            let mut elements = elements.clone();
            elements.get_mut(immediate(2)?..)?.get_mut(..part.len())?.copy_from_slice(part);
            elements
        }
        ("vector.splice.left" | "vector.splice.right", [first, second, _]) => {
            let start =
                if stem.ends_with("left") { immediate(2)? } else { count.checked_sub(immediate(2)?)? };
            [&first[..], &second[..]].concat().get(start..)?.get(..count)?.to_vec()
        }
        ("vector.interleave", _) => {
            (0..count).map(|at| operands[at % operands.len()][at / operands.len()]).collect()
        }
        ("vector.deinterleave", [elements]) => {
            let factor: usize = factor.parse().ok()?;
            (0..factor).flat_map(|start| elements.iter().skip(start).step_by(factor).copied()).collect()
        }
        _ => return None,
    })
}

/// The result has `count` elements of the type `ty`, and the first operand's have `first_bits`.
fn computed(
    b: &mut Builder,
    name: &str,
    (ty, count): (Scalar, usize),
    first_bits: u32,
    operands: &[Vec<Reg>],
) -> Option<Vec<Reg>> {
    let number = |b: &mut Builder, value: usize| b.constant(Bank::of(ty), value as u128);
    Some(match (name, operands) {
        ("stepvector", []) => (0..count).map(|index| number(b, index)).collect(),
        ("get.active.lane.mask", [base, limit]) => {
            let is_active = |index| {
                b.per_lane(1, [base[0], limit[0]], move |[base, limit]| (base + index < limit).into())
            };
            (0..count as u128).map(is_active).collect()
        }
        ("cttz.elts", [elements, _]) => {
            let mut found = number(b, elements.len());
            for (index, &element) in elements.iter().enumerate().rev() {
                let (zero, own) = (b.constant(element.bank, 0), number(b, index));
                let is_set = integer::compare(b, IntPredicate::LLVMIntNE, first_bits, element, zero);
                found = integer::select(b, is_set, own, found);
            }
            vec![found]
        }
        ("vector.extract.last.active", [elements, mask, otherwise]) => {
            let later = |found, (&element, &is_active)| integer::select(b, is_active, element, found);
            vec![elements.iter().zip(mask).fold(otherwise[0], later)]
        }
        ("vector.partial.reduce.add" | "vector.partial.reduce.fadd", [sums, elements]) => {
            let (mut sums, step) = (sums.clone(), name.rsplit('.').next()?);
            for (index, &element) in elements.iter().enumerate() {
                sums[index % count] = combine(b, step, ty, sums[index % count], element)?;
            }
            sums
        }
        // LLVM leaves those whose length is no power of two, and those that may meet a NaN. A start comes first.
        _ => {
            let (step, mut elements) =
                (name.strip_prefix("vector.reduce.")?, operands.iter().flatten().copied());
            let first = elements.next()?;
            vec![elements.try_fold(first, |all, next| combine(b, step, ty, all, next))?]
        }
    })
}

/// One step of the reduction with this name.
fn combine(b: &mut Builder, step: &str, ty: Scalar, x: Reg, y: Reg) -> Option<Reg> {
    let bits = ty.bits();
    match step {
        "add" => integer::binary(b, Opcode::LLVMAdd, bits, x, y),
        "mul" => integer::binary(b, Opcode::LLVMMul, bits, x, y),
        "and" => integer::binary(b, Opcode::LLVMAnd, bits, x, y),
        "or" => integer::binary(b, Opcode::LLVMOr, bits, x, y),
        "xor" => integer::binary(b, Opcode::LLVMXor, bits, x, y),
        "fadd" => Some(float::binary(b, Opcode::LLVMFAdd, ty, x, y)),
        "fmul" => Some(float::binary(b, Opcode::LLVMFMul, ty, x, y)),
        "fmax" => float::intrinsic(b, "maxnum", ty, &[x, y]),
        "fmin" => float::intrinsic(b, "minnum", ty, &[x, y]),
        "fmaximum" | "fminimum" => float::intrinsic(b, &step[1..], ty, &[x, y]),
        _ => integer::intrinsic(b, step, bits, bits, &[x, y]),
    }
}
