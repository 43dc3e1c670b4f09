//! Integer arithmetic at any width up to 128 bits.
//!
//! Where LLVM leaves the result undefined, shifts take their count modulo 16, 32 or 64, as the
//! hardware's instructions do, and division by zero gives all ones.

use waveport_llvm::{IntPredicate, Opcode};

use super::builder::Builder;
use super::{mask, sign_extend};
use crate::code::{Bank, Reg};
use crate::exec::registers::with_word;

pub(super) fn binary(b: &mut Builder, opcode: Opcode, bits: u32, x: Reg, y: Reg) -> Option<Reg> {
    use Opcode::*;
    let unused = x.bank.bits() - bits;
    if bits <= 32 && matches!(opcode, LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) {
        return Some(divide_32(b, opcode, unused, x, y));
    }
    Some(with_word!(x.bank, U, S => {
        let kept = U::MAX >> unused;
        let signed = move |value: U| (value << unused) as S >> unused;
        let counts = bits.next_power_of_two().max(16) as U - 1;
        match opcode {
            LLVMAdd => b.map2(x, y, move |x: U, y: U| x.wrapping_add(y) & kept),
            LLVMSub => b.map2(x, y, move |x: U, y: U| x.wrapping_sub(y) & kept),
            LLVMMul => b.map2(x, y, move |x: U, y: U| x.wrapping_mul(y) & kept),
            LLVMAnd => b.map2(x, y, |x: U, y: U| x & y),
            LLVMOr => b.map2(x, y, |x: U, y: U| x | y),
            LLVMXor => b.map2(x, y, |x: U, y: U| x ^ y),
            LLVMShl => b.map2(x, y, move |x: U, y: U| x << (y & counts) & kept),
            LLVMLShr => b.map2(x, y, move |x: U, y: U| x >> (y & counts)),
            LLVMAShr => b.map2(x, y, move |x: U, y: U| (signed(x) >> (y & counts)) as U & kept),
            LLVMUDiv => b.per_lane(bits, [x, y], |[x, y]| (x as U).checked_div(y as U).map_or(!0, U::into)),
            LLVMURem => b.per_lane(bits, [x, y], |[x, y]| (x as U).checked_rem(y as U).map_or(x, U::into)),
            LLVMSDiv => b.per_lane(bits, [x, y], move |[x, y]| {
                if y == 0 { !0 } else { signed(x as U).wrapping_div(signed(y as U)) as u128 }
            }),
            LLVMSRem => b.per_lane(bits, [x, y], move |[x, y]| {
                if y == 0 { x } else { signed(x as U).wrapping_rem(signed(y as U)) as u128 }
            }),
            _ => return None,
        }
    }))
}

/// Divides in double precision, which is exact for 32 bits and, unlike integer division, vectorises.
fn divide_32(b: &mut Builder, opcode: Opcode, unused: u32, x: Reg, y: Reg) -> Reg {
    #[inline(always)]
    fn quotient(x: f64, y: f64) -> u32 {
        // Adding this leaves the integer, in two's complement, in the low bits.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let whole = ((x / y).trunc() + ROUNDER).to_bits() as u32;
        if y == 0.0 { u32::MAX } else { whole }
    }
    let kept = u32::MAX >> unused;
    let signed = move |value: u32| f64::from((value << unused) as i32 >> unused);
    let quotient = match opcode {
        Opcode::LLVMUDiv | Opcode::LLVMURem => {
            b.map2(x, y, move |x: u32, y: u32| quotient(x.into(), y.into()) & kept)
        }
        _ => b.map2(x, y, move |x: u32, y: u32| quotient(signed(x), signed(y)) & kept),
    };
    match opcode {
        Opcode::LLVMUDiv | Opcode::LLVMSDiv => quotient,
        _ => b.map3([x, y, quotient], move |x: u32, y: u32, q: u32| x.wrapping_sub(q.wrapping_mul(y)) & kept),
    }
}

pub(super) fn compare(b: &mut Builder, predicate: IntPredicate, bits: u32, x: Reg, y: Reg) -> Reg {
    use IntPredicate::*;
    let (x, y) =
        if matches!(predicate, LLVMIntUGT | LLVMIntULE | LLVMIntSGT | LLVMIntSLE) { (y, x) } else { (x, y) };
    let negated = matches!(predicate, LLVMIntNE | LLVMIntUGE | LLVMIntULE | LLVMIntSGE | LLVMIntSLE);
    // Flipping the sign bit turns a signed order into an unsigned one.
    let is_signed = matches!(predicate, LLVMIntSLT | LLVMIntSGT | LLVMIntSLE | LLVMIntSGE);
    with_word!(x.bank, U => {
        let flip = U::from(is_signed) << (bits - 1);
        match predicate {
            LLVMIntEQ | LLVMIntNE => b.map2(x, y, move |x: U, y: U| u32::from(x == y) ^ u32::from(negated)),
            _ => b.map2(x, y, move |x: U, y: U| u32::from(x ^ flip < y ^ flip) ^ u32::from(negated)),
        }
    })
}

pub(super) fn select(b: &mut Builder, condition: Reg, x: Reg, y: Reg) -> Reg {
    with_word!(x.bank, U => b.map3([condition, x, y], |first: bool, x: U, y: U| if first { x } else { y }))
}

/// Changes an integer's width.
pub(super) fn resize(b: &mut Builder, x: Reg, from: u32, to: u32, signed: bool) -> Reg {
    let bank = Bank::holding(to);
    if from == to || from < to && !signed && bank == x.bank {
        return x;
    }
    let (unused, kept) = (x.bank.bits() - from, mask(to));
    match (x.bank, bank, signed && from < to) {
        (Bank::B32, Bank::B32, false) => b.map1(x, move |x: u32| x & kept as u32),
        (Bank::B32, Bank::B32, true) => b.map1(x, move |x: i32| (x << unused >> unused) as u32 & kept as u32),
        (Bank::B32, Bank::B64, false) => b.map1(x, |x: u32| u64::from(x)),
        (Bank::B32, Bank::B64, true) => {
            b.map1(x, move |x: i32| i64::from(x << unused >> unused) as u64 & kept as u64)
        }
        (Bank::B64, Bank::B32, _) => b.map1(x, move |x: u64| x as u32 & kept as u32),
        (_, _, false) => b.per_lane(to, [x], |[x]| x),
        (_, _, true) => b.per_lane(to, [x], move |[x]| sign_extend(x, from) as u128),
    }
}

/// `llvm.NAME` on operands of `bits` bits.
pub(super) fn intrinsic(
    b: &mut Builder,
    name: &str,
    bits: u32,
    result_bits: u32,
    args: &[Reg],
) -> Option<Reg> {
    let signed = move |x| sign_extend(x, bits);
    let (min, max) = (signed(1 << (bits - 1)), (mask(bits) >> 1) as i128);
    let reverse = move |reversed: u128| reversed >> (128 - bits);
    Some(match (name, args) {
        ("smin" | "smax" | "umin" | "umax", &[x, y]) => with_word!(x.bank, U => {
            let flip = U::from(name.starts_with('s')) << (bits - 1);
            let flip = if name.ends_with("max") { !flip } else { flip };
            b.map2(x, y, move |x: U, y: U| (x ^ flip).min(y ^ flip) ^ flip)
        }),
        ("abs", &[x, _]) if bits == 32 => b.map1(x, i32::wrapping_abs),
        ("abs", &[x, _]) => b.per_lane(bits, [x], move |[x]| signed(x).unsigned_abs()),
        ("ctpop", &[x]) if x.bank == Bank::B32 => b.map1(x, u32::count_ones),
        ("ctpop", &[x]) => b.per_lane(bits, [x], |[x]| x.count_ones().into()),
        ("ctlz", &[x, _]) => b.per_lane(bits, [x], move |[x]| (x.leading_zeros() - (128 - bits)).into()),
        ("cttz", &[x, _]) => b.per_lane(bits, [x], move |[x]| x.trailing_zeros().min(bits).into()),
        ("bswap", &[x]) => b.per_lane(bits, [x], move |[x]| reverse(x.swap_bytes())),
        ("bitreverse", &[x]) => b.per_lane(bits, [x], move |[x]| reverse(x.reverse_bits())),
        ("fshl", &[x, y, n]) if bits == 32 => {
            b.map3([x, y, n], |x: u32, y: u32, n: u32| x << (n % 32) | y >> 1 >> (!n % 32))
        }
        ("fshl", &[x, y, n]) => b.per_lane(bits, [x, y, n], move |[x, y, n]| {
            let n = n % u128::from(bits);
            x << n | y >> 1 >> (u128::from(bits) - 1 - n)
        }),
        ("fshr", &[x, y, n]) => b.per_lane(bits, [x, y, n], move |[x, y, n]| {
            let n = n % u128::from(bits);
            x << 1 << (u128::from(bits) - 1 - n) | y >> n
        }),
        ("uadd.sat", &[x, y]) => b.per_lane(bits, [x, y], move |[x, y]| x.saturating_add(y).min(mask(bits))),
        ("usub.sat", &[x, y]) => b.per_lane(bits, [x, y], |[x, y]| x.saturating_sub(y)),
        ("sadd.sat", &[x, y]) => b.per_lane(bits, [x, y], move |[x, y]| {
            signed(x).saturating_add(signed(y)).clamp(min, max) as u128
        }),
        ("ssub.sat", &[x, y]) => b.per_lane(bits, [x, y], move |[x, y]| {
            signed(x).saturating_sub(signed(y)).clamp(min, max) as u128
        }),
        ("ushl.sat", &[x, n]) => b.per_lane(bits, [x, n], move |[x, n]| {
            let n = n % u128::from(bits);
            if x > mask(bits) >> n { mask(bits) } else { x << n }
        }),
        ("sshl.sat", &[x, n]) => b.per_lane(bits, [x, n], move |[x, n]| {
            let (x, n) = (signed(x), n % u128::from(bits));
            let limit = if x < 0 { min } else { max };
            (if (min >> n..=max >> n).contains(&x) { x << n } else { limit }) as u128
        }),
        ("clmul", &[x, y]) => b.per_lane(bits, [x, y], move |[x, y]| {
            (0..bits).filter(|bit| y >> bit & 1 == 1).fold(0, |product, bit| product ^ x << bit)
        }),
        ("ucmp", &[x, y]) => b.per_lane(result_bits, [x, y], |[x, y]| x.cmp(&y) as i128 as u128),
        ("scmp", &[x, y]) => {
            b.per_lane(result_bits, [x, y], move |[x, y]| signed(x).cmp(&signed(y)) as i128 as u128)
        }
        ("ptrmask", &[x, y]) if x.bank == y.bank => binary(b, Opcode::LLVMAnd, bits, x, y)?,
        _ => return None,
    })
}

/// The flag of `llvm.NAME.with.overflow`.
pub(super) fn overflows(b: &mut Builder, name: &str, bits: u32, x: Reg, y: Reg) -> Option<Reg> {
    let mut unsigned = |exact: fn(u128, u128) -> Option<u128>| {
        b.per_lane(1, [x, y], move |[x, y]| exact(x, y).is_none_or(|result| result > mask(bits)).into())
    };
    let exact: fn(i128, i128) -> Option<i128> = match name {
        "uadd" => return Some(unsigned(u128::checked_add)),
        "usub" => return Some(unsigned(u128::checked_sub)),
        "umul" => return Some(unsigned(u128::checked_mul)),
        "sadd" => i128::checked_add,
        "ssub" => i128::checked_sub,
        "smul" => i128::checked_mul,
        _ => return None,
    };
    Some(b.per_lane(1, [x, y], move |[x, y]| {
        let result = exact(sign_extend(x, bits), sign_extend(y, bits));
        result.is_none_or(|result| sign_extend(result as u128, bits) != result).into()
    }))
}
