//! A thread's value, as a number or as a known distance from an unknown.

use super::folding::arithmetic;
use std::hash::{DefaultHasher, Hash, Hasher};
use waveport_ir::flow::{Arithmetic, Comparison};

/// `unknown + offset`. An `unknown` of 0 stands for the number 0.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    unknown: u64,
    offset: i64,
    /// How many of the unknown's lowest bits are 0. That keeps the lane known in `blockIdx.x * 256 + threadIdx.x`.
    zeros: u32,
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        (self.unknown, self.offset) == (other.unknown, other.offset)
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.unknown, self.offset).hash(state);
    }
}

impl Symbol {
    pub(super) const FALSE: Self = Self::number(0);
    pub(super) const TRUE: Self = Self::number(-1);

    pub(super) const fn number(offset: i64) -> Self {
        Self { unknown: 0, offset, zeros: 64 }
    }

    pub(super) fn named(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self { unknown: hasher.finish() | 1, offset: 0, zeros: 0 }
    }

    pub fn known(self) -> Option<i64> {
        (self.unknown == 0).then_some(self.offset)
    }

    /// Whether the two cannot be equal, as with different elements of one array.
    pub fn is_apart_from(self, other: Self) -> bool {
        self.unknown == other.unknown && self.offset != other.offset
    }

    pub(super) fn truth(holds: bool) -> Self {
        if holds { Self::TRUE } else { Self::FALSE }
    }

    pub(super) fn and(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(0), _) | (_, Some(0)) => Self::FALSE,
            (Some(_), _) => other,
            (_, Some(_)) => self,
            _ => Self::named(("and", self, other)),
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(0), _) => other,
            (_, Some(0)) => self,
            (Some(_), _) | (_, Some(_)) => Self::TRUE,
            _ => Self::named(("or", self, other)),
        }
    }

    /// Sums and multiples keep their offsets, so that `base + 4 * threadIdx.x` stays apart between threads.
    pub(super) fn combined(self, operation: Arithmetic, other: Self, bits: u32) -> Option<Self> {
        let scaled = |symbol: Self, factor: i64| {
            (symbol.unknown.wrapping_mul(factor as u64), symbol.zeros + factor.trailing_zeros())
        };
        let (unknown, zeros) = match (operation, self.known(), other.known()) {
            (_, Some(_), Some(_)) => (0, 64),
            (Arithmetic::And, ..) if bits == 1 => return Some(self.and(other)),
            (Arithmetic::Or, ..) if bits == 1 => return Some(self.or(other)),
            (Arithmetic::Add, ..) => (self.unknown.wrapping_add(other.unknown), self.zeros.min(other.zeros)),
            (Arithmetic::Subtract, ..) => {
                (self.unknown.wrapping_sub(other.unknown), self.zeros.min(other.zeros))
            }
            (Arithmetic::Multiply, Some(factor), _) => scaled(other, factor),
            (Arithmetic::Multiply, _, Some(factor)) => scaled(self, factor),
            (Arithmetic::ShiftLeft, _, Some(shift)) => scaled(self, 1_i64.checked_shl(shift as u32)?),
            (_, None, Some(operand)) => return self.split(operation, operand),
            _ => return None,
        };
        Some(Self {
            unknown,
            offset: arithmetic(operation, self.offset, other.offset, bits)?,
            zeros: zeros.min(64),
        })
    }

    /// The bits of an index that lie below or above a place at which the unknown ends in zeros.
    fn split(self, operation: Arithmetic, operand: i64) -> Option<Self> {
        let exponent = |power: i64| {
            u64::try_from(power).ok().filter(|power| power.is_power_of_two()).map(u64::trailing_zeros)
        };
        let (place, wants_low) = match operation {
            Arithmetic::And => (exponent(operand.checked_add(1)?)?, true),
            Arithmetic::Remainder { .. } => (exponent(operand)?, true),
            Arithmetic::Divide { .. } => (exponent(operand)?, false),
            Arithmetic::ShiftRight { .. } => (u32::try_from(operand).ok()?, false),
            _ => return None,
        };
        if place > self.zeros.min(62) {
            return None;
        }
        Some(if wants_low {
            Self::number(self.offset & ((1 << place) - 1))
        } else {
            Self {
                offset: self.offset >> place,
                zeros: self.zeros - place,
                ..Self::named((self.unknown, place))
            }
        })
    }

    /// Indices that differ only below the last bit that is set in a limit lie on the same side of it.
    pub(super) fn compared(self, comparison: Comparison, limit: i64) -> Option<Self> {
        let place = self.zeros.min(limit.trailing_zeros()).min(62);
        let Comparison { signed, less, equal, greater } = comparison;
        (less != equal && equal == greater)
            .then(|| Self::named((self.unknown, self.offset >> place, limit, signed, less)))
    }
}
