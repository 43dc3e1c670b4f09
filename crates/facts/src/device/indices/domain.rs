//! What an evaluator needs from a way to describe integers that are only partly known.

use waveport_ir::flow::{Arithmetic, Comparison};

/// An integer type. `bool` has one bit.
#[derive(Clone, Copy)]
pub struct IntegerType {
    pub bits: u32,
    pub signed: bool,
    /// Whether a template's argument decides the type, so that the other fields are only a guess.
    pub is_open: bool,
}

/// Each operation's result describes every value that operands of those descriptions could give.
pub trait Domain: Copy + PartialEq {
    const UNKNOWN: Self;

    fn exactly(value: i64, bits: u32) -> Self;

    fn known(self) -> Option<i64>;

    fn is_true(self) -> Option<bool>;

    fn truth(holds: Option<bool>) -> Self {
        holds.map_or(Self::UNKNOWN, |holds| Self::exactly(holds.into(), 1))
    }

    /// Describes the values of both.
    fn or_else(self, other: Self) -> Self;

    fn converted(self, from: u32, signed: bool, to: u32) -> Self;

    fn combined(self, operation: Arithmetic, other: Self, bits: u32) -> Self;

    fn compared(self, comparison: Comparison, other: Self) -> Option<bool>;

    /// What is still known once the value is held in a type.
    fn held_in(self, ty: IntegerType) -> Self;

    /// The values that a loop's counter has inside the body.
    fn counter(_: Count<Self>) -> Self {
        Self::UNKNOWN
    }
}

/// `for (k = first; k < limit; k += step)`, or a loop that counts down.
#[derive(Clone, Copy)]
pub struct Count<T> {
    pub first: T,
    pub limit: T,
    /// `None` is 1.
    pub step: Option<T>,
    pub includes_limit: bool,
    pub is_rising: bool,
    pub is_signed: bool,
}
