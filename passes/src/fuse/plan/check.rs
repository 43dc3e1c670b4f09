//! What a launcher has to check, as data. A launch goes by its index in the group.

use std::rc::Rc;
use waveport_facts::device::{Base, Coordinate, Field};

/// Integers that the host works out at the launch: one, or all from a first to a last.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Range {
    Number(i64),
    /// Its `value` is the index of the fused kernel's parameter.
    Argument(Field),
    BlockSize {
        launch: usize,
        axis: usize,
    },
    GridSize {
        launch: usize,
        axis: usize,
    },
    Between(i64, i64),
    /// The values that a coordinate has in the threads of a launch.
    Positions {
        launch: usize,
        coordinate: Coordinate,
    },
    /// Zero and all the numbers above it.
    Naturals,
    /// The sum of some products, each with its coefficient.
    Sum(Vec<(i64, Vec<Range>)>),
    Quotient(Rc<Range>, Rc<Range>),
    Union(Vec<Range>),
    Limited(Rc<Range>, Vec<Limit<Range>>),
    /// One that the launcher keeps in a variable, with the name that it should have.
    Named(String, Rc<Range>),
}

impl Range {
    pub fn named(self, name: impl Into<String>) -> Self {
        Self::Named(name.into(), Rc::new(self))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::Sum(vec![(1, vec![self]), (1, vec![other])])
    }

    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(parts));
        if parts.len() == 1 { parts.remove(0) } else { Self::Union(parts) }
    }
}

/// Keeps the values whose product with `factor` is below an upper bound, or at least a lower one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Limit<Bound> {
    pub is_upper: bool,
    pub bound: Bound,
    pub factor: i64,
}

/// One term of an address: an index, and the bytes from one of its values to the next.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Term {
    pub stride: Range,
    pub index: Range,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Condition {
    /// No value wraps round in an integer type.
    Fits { values: Range, bits: u32, signed: bool },
    /// No two choices of the indices give the same sum.
    Distinct(Vec<Term>),
    /// A launch is one thread wide along every other axis.
    ExtendsOnlyAlong { launch: usize, axes: Vec<usize> },
}

/// The memory that the members use through one pointer.
#[derive(PartialEq)]
pub struct Footprint {
    /// A pointer's `value` is the index of the fused kernel's parameter.
    pub base: Base,
    pub is_written: bool,
    pub extent: Extent,
    /// Whether it may equal others with this mark, since each thread keeps to the same elements in all of them.
    pub is_by_thread: bool,
}

#[derive(PartialEq)]
pub enum Extent {
    Elements {
        indices: Range,
        bytes: i64,
    },
    /// The whole allocation, which is known to start at the pointer.
    Allocation,
}
