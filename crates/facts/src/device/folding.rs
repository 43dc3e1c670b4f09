//! Integer operations on known values. Values are kept sign-extended to 64 bits.

use waveport_ir::flow::{Arithmetic, Comparison};

pub fn wrapped(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

pub fn unsigned(value: i64, bits: u32) -> u64 {
    (value as u64) << (64 - bits) >> (64 - bits)
}

/// `None` where LLVM leaves the result undefined.
pub fn arithmetic(operation: Arithmetic, a: i64, b: i64, bits: u32) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (unsigned(a, bits), unsigned(b, bits));
    let shift = (unsigned_b < u64::from(bits)).then_some(unsigned_b as u32);
    let result = match operation {
        Arithmetic::Add => a.wrapping_add(b),
        Arithmetic::Subtract => a.wrapping_sub(b),
        Arithmetic::Multiply => a.wrapping_mul(b),
        Arithmetic::Divide { signed: true } => a.checked_div(b)?,
        Arithmetic::Divide { signed: false } => unsigned_a.checked_div(unsigned_b)? as i64,
        Arithmetic::Remainder { signed: true } => a.checked_rem(b)?,
        Arithmetic::Remainder { signed: false } => unsigned_a.checked_rem(unsigned_b)? as i64,
        Arithmetic::ShiftLeft => a << shift?,
        Arithmetic::ShiftRight { signed: true } => a >> shift?,
        Arithmetic::ShiftRight { signed: false } => (unsigned_a >> shift?) as i64,
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
    };
    Some(wrapped(result, bits))
}

pub fn compare(comparison: Comparison, a: i64, b: i64) -> bool {
    // Sign extension keeps the unsigned order too.
    let order = if comparison.signed { a.cmp(&b) } else { (a as u64).cmp(&(b as u64)) };
    [comparison.less, comparison.equal, comparison.greater][(order as i8 + 1) as usize]
}
