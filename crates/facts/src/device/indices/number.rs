//! An integer of which only the low bits may be known. That is enough to find the lane in a global index.

use super::domain::{Domain, IntegerType};
use crate::device::folding::{arithmetic, compare, unsigned, wrapped};
use waveport_ir::flow::{Arithmetic, Comparison};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Number {
    /// Sign-extended if it is known whole. Otherwise its unknown bits are 0.
    value: i64,
    known_bits: u32,
}

impl Number {
    /// The low `known_bits` of an integer of `bits` bits.
    pub fn ending_in(value: i64, known_bits: u32, bits: u32) -> Self {
        match known_bits >= bits {
            true => Self::exactly(value, bits),
            false => Self { value: value & low_mask(known_bits), known_bits },
        }
    }

    fn trailing_zeros(self) -> u32 {
        self.value.trailing_zeros().min(self.known_bits)
    }
}

impl Domain for Number {
    const UNKNOWN: Self = Self { value: 0, known_bits: 0 };

    fn exactly(value: i64, bits: u32) -> Self {
        Self { value: wrapped(value, bits), known_bits: 64 }
    }

    fn known(self) -> Option<i64> {
        (self.known_bits == 64).then_some(self.value)
    }

    fn is_true(self) -> Option<bool> {
        (self.value != 0 || self.known_bits == 64).then_some(self.value != 0)
    }

    fn or_else(self, other: Self) -> Self {
        if self == other { self } else { Self::UNKNOWN }
    }

    fn converted(self, from: u32, signed: bool, to: u32) -> Self {
        match self.known() {
            Some(value) if !signed => Self::exactly(unsigned(value, from) as i64, to),
            _ => Self::ending_in(self.value, self.known_bits, to),
        }
    }

    fn combined(self, operation: Arithmetic, other: Self, bits: u32) -> Self {
        let (a, b) = (self, other);
        if let (Some(a), Some(b)) = (a.known(), b.known()) {
            return arithmetic(operation, a, b, bits)
                .map_or(Self::UNKNOWN, |result| Self::exactly(result, bits));
        }
        let common = a.known_bits.min(b.known_bits);
        let is_masked_by = |value: Self, mask: Self| {
            mask.known().is_some_and(|number| number & !low_mask(value.known_bits) == 0)
        };
        let (value, known_bits) = match operation {
            Arithmetic::Add => (a.value.wrapping_add(b.value), common),
            Arithmetic::Subtract => (a.value.wrapping_sub(b.value), common),
            Arithmetic::Multiply => {
                let known = (a.known_bits + b.trailing_zeros()).min(b.known_bits + a.trailing_zeros());
                (a.value.wrapping_mul(b.value), known)
            }
            Arithmetic::And if is_masked_by(a, b) || is_masked_by(b, a) => (a.value & b.value, bits),
            Arithmetic::And => (a.value & b.value, common),
            Arithmetic::Or if a.known() == Some(-1) || b.known() == Some(-1) => (-1, bits),
            Arithmetic::Or => (a.value | b.value, common),
            Arithmetic::Xor => (a.value ^ b.value, common),
            Arithmetic::ShiftLeft => match b.known() {
                Some(shift @ 0..64) => (a.value << shift, a.known_bits + shift as u32),
                _ => return Self::UNKNOWN,
            },
            Arithmetic::Remainder { signed } => {
                let divisor = b.known().filter(|&value| value > 0 && value.count_ones() == 1);
                let Some(divisor) = divisor.filter(|power| power.trailing_zeros() <= a.known_bits) else {
                    return Self::UNKNOWN;
                };
                // A negative dividend gives a remainder with the same low bits.
                let rest = a.value & (divisor - 1);
                (rest, if signed && rest != 0 { divisor.trailing_zeros() } else { bits })
            }
            Arithmetic::Divide { .. } | Arithmetic::ShiftRight { .. } => return Self::UNKNOWN,
        };
        Self::ending_in(value, known_bits, bits)
    }

    fn held_in(self, ty: IntegerType) -> Self {
        if ty.is_open { Self::UNKNOWN } else { self }
    }

    fn compared(self, comparison: Comparison, other: Self) -> Option<bool> {
        if let (Some(a), Some(b)) = (self.known(), other.known()) {
            return Some(compare(comparison, a, b));
        }
        let differ = (self.value ^ other.value) & low_mask(self.known_bits.min(other.known_bits)) != 0;
        (differ && comparison.less == comparison.greater).then_some(comparison.less)
    }
}

fn low_mask(bits: u32) -> i64 {
    if bits >= 64 { -1 } else { !(-1 << bits) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Arithmetic::*;

    #[test]
    fn what_is_known_of_a_result_holds_for_every_operand_that_fits() {
        const BITS: u32 = 5;
        let operations = [
            Add,
            Subtract,
            Multiply,
            And,
            Or,
            Xor,
            ShiftLeft,
            Remainder { signed: true },
            Remainder { signed: false },
        ];
        let views = || {
            (-16..16)
                .flat_map(|value| (0..=BITS).map(move |known| (value, Number::ending_in(value, known, BITS))))
        };
        for (operation, (a, seen_a)) in
            operations.into_iter().flat_map(|operation| views().map(move |view| (operation, view)))
        {
            for (b, seen_b) in views() {
                let Some(result) = arithmetic(operation, a, b, BITS) else { continue };
                let seen = seen_a.combined(operation, seen_b, BITS);
                assert_eq!(
                    seen.value,
                    result & low_mask(seen.known_bits),
                    "{seen_a:?} {operation:?} {seen_b:?}"
                );
            }
        }
    }

    #[test]
    fn the_lane_of_a_global_index_is_known_only_in_blocks_of_whole_warps() {
        let number = |value| Number::exactly(value, 32);
        let lane = |block| {
            let index = Number::UNKNOWN.combined(Multiply, number(block), 32).combined(Add, number(37), 32);
            index.combined(Remainder { signed: false }, number(32), 32).known()
        };
        assert_eq!((lane(96), lane(48)), (Some(5), None));
    }
}
