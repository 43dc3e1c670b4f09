//! An integer of which the least and the greatest value are known. That is enough to keep an index inside its row.

use super::domain::{Count, Domain, IntegerType};
use waveport_ir::flow::{Arithmetic, Comparison};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i64,
    pub most: i64,
}

impl Interval {
    fn new(least: i64, most: i64) -> Self {
        Self { least, most }
    }

    fn checked(self, operation: Arithmetic, other: Self) -> Option<Self> {
        let (a, b) = (self, other);
        let corners = |apply: fn(i64, i64) -> Option<i64>| {
            let all = [
                apply(a.least, b.least)?,
                apply(a.least, b.most)?,
                apply(a.most, b.least)?,
                apply(a.most, b.most)?,
            ];
            Some(Self::new(*all.iter().min()?, *all.iter().max()?))
                .filter(|_| a != Self::UNKNOWN && b != Self::UNKNOWN)
        };
        let (are_known, are_natural) = (a.known().and(b.known()).is_some(), a.least >= 0 && b.least >= 0);
        match operation {
            Arithmetic::Add => corners(i64::checked_add),
            Arithmetic::Subtract => corners(i64::checked_sub),
            Arithmetic::Multiply => corners(i64::checked_mul),
            Arithmetic::Divide { .. } if b.least > 0 => corners(i64::checked_div),
            Arithmetic::ShiftLeft if are_natural && b.most < 31 => corners(|a, b| a.checked_mul(1 << b)),
            Arithmetic::ShiftRight { .. } if are_natural && b.most < 32 => corners(|a, b| Some(a >> b)),
            Arithmetic::Remainder { .. } if are_known => corners(i64::checked_rem),
            Arithmetic::Remainder { .. } if are_natural && b.least > 0 => {
                Some(Self::new(0, a.most.min(b.most - 1)))
            }
            Arithmetic::Remainder { signed: false } if b.least > 0 => Some(Self::new(0, b.most - 1)),
            Arithmetic::And if are_known => corners(|a, b| Some(a & b)),
            Arithmetic::And => [a, b]
                .iter()
                .filter(|mask| mask.least >= 0)
                .map(|mask| mask.most)
                .min()
                .map(|most| Self::new(0, most)),
            Arithmetic::Or if are_known => corners(|a, b| Some(a | b)),
            Arithmetic::Xor if are_known => corners(|a, b| Some(a ^ b)),
            _ => None,
        }
    }
}

impl Domain for Interval {
    const UNKNOWN: Self = Self { least: i64::MIN, most: i64::MAX };

    fn exactly(value: i64, _: u32) -> Self {
        Self::new(value, value)
    }

    fn known(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    fn is_true(self) -> Option<bool> {
        if self.least > 0 || self.most < 0 { Some(true) } else { self.known().map(|_| false) }
    }

    fn or_else(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    fn converted(self, _: u32, _: bool, _: u32) -> Self {
        self
    }

    fn combined(self, operation: Arithmetic, other: Self, _: u32) -> Self {
        self.checked(operation, other).unwrap_or(Self::UNKNOWN)
    }

    fn compared(self, comparison: Comparison, other: Self) -> Option<bool> {
        let may_be_equal = self.least <= other.most && other.least <= self.most;
        let orders = [
            (self.least < other.most, comparison.less),
            (may_be_equal, comparison.equal),
            (self.most > other.least, comparison.greater),
        ];
        let mut outcomes = orders.into_iter().filter_map(|(is_possible, holds)| is_possible.then_some(holds));
        outcomes.next().filter(|&first| {
            outcomes.all(|holds| holds == first) && self != Self::UNKNOWN && other != Self::UNKNOWN
        })
    }

    /// A value that its type may not hold could have wrapped.
    fn held_in(self, ty: IntegerType) -> Self {
        let limit = 1 << (ty.bits.clamp(2, 32) - 1);
        let least = if ty.signed && !ty.is_open { -limit } else { 0 };
        if self.least >= least && self.most < limit { self } else { Self::UNKNOWN }
    }

    fn counter(count: Count<Self>) -> Self {
        let Count { first, limit, .. } = count;
        let (step, margin) = (count.step.unwrap_or(Self::new(1, 1)), i64::from(!count.includes_limit));
        if first == Self::UNKNOWN || limit == Self::UNKNOWN || step.least <= 0 {
            return Self::UNKNOWN;
        }
        if !count.is_rising {
            // An unsigned counter that passes 0 wraps.
            let least = limit.least.saturating_add(margin);
            return if count.is_signed || least >= step.most {
                Self::new(least.min(first.most), first.most)
            } else {
                Self::UNKNOWN
            };
        }
        let most = limit.most.saturating_sub(margin);
        let unreached = first
            .known()
            .zip(step.known())
            .map_or(0, |(first, step)| most.wrapping_sub(first).rem_euclid(step));
        // The body of a loop that makes no trip needs no range.
        if most < first.least { Self::new(0, 0) } else { Self::new(first.least, most - unreached) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::folding::{arithmetic, compare};
    use Arithmetic::*;

    #[test]
    fn a_range_holds_every_result() {
        let all: Vec<_> =
            (-3..6).flat_map(|least| (least..6).map(move |most| Interval::new(least, most))).collect();
        let signed = true;
        let operations = [
            Add,
            Subtract,
            Multiply,
            Divide { signed },
            Remainder { signed },
            ShiftLeft,
            ShiftRight { signed },
            And,
            Or,
            Xor,
        ];
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            for (x, y) in (a.least..=a.most).flat_map(|x| (b.least..=b.most).map(move |y| (x, y))) {
                for operation in operations {
                    let Interval { least, most } = a.combined(operation, b, 32);
                    let exact = arithmetic(operation, x, y, 32);
                    assert!(
                        exact.is_none_or(|exact| (least..=most).contains(&exact)),
                        "{a:?} {operation:?} {b:?}"
                    );
                }
                for orders in 0..8 {
                    let test = Comparison {
                        signed,
                        less: orders & 1 != 0,
                        equal: orders & 2 != 0,
                        greater: orders & 4 != 0,
                    };
                    assert_ne!(a.compared(test, b), Some(!compare(test, x, y)), "{a:?} {test:?} {b:?}");
                }
            }
        }
    }
}
