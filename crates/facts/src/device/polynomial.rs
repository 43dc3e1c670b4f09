//! Integers as polynomials in a kernel's arguments, its shape and its thread's position.
//!
//! Adding and multiplying commute with wrapping round, so a polynomial always has the low bits of the value that it
//! stands for. Where the high bits matter too, a [`Fit`] says what the launch has to check.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;
use waveport_ir::flow::ValueId;

/// Some bytes of what the host passes. Arguments that are likely to be equal share their `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    pub value: usize,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Index {
    /// `blockIdx * blockDim + threadIdx`.
    Global,
    Block,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Coordinate {
    pub axis: usize,
    pub index: Index,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Position(Coordinate),
    /// A position, plus its extent for each turn of the loop with this phi. Each value still has one owner.
    Strided(Coordinate, ValueId),
    /// The turns so far of the loop with this phi.
    Counter(ValueId),
    Argument(Field),
    BlockSize(usize),
    GridSize(usize),
    Quotient(Arc<Quotient>),
    Opaque(ValueId),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quotient {
    pub dividend: Polynomial,
    pub divisor: Polynomial,
    pub bits: u32,
    pub signed: bool,
}

impl Atom {
    /// Whether the host can compute it.
    pub fn is_uniform(&self) -> bool {
        match self {
            Self::Argument(_) | Self::BlockSize(_) | Self::GridSize(_) => true,
            Self::Quotient(it) => it.dividend.is_uniform() && it.divisor.is_uniform(),
            _ => false,
        }
    }
}

/// A condition: the values of a polynomial lie within an integer type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub value: Polynomial,
    pub bits: u32,
    pub signed: bool,
    /// Whether a division depends on it, so that it matters even once the high bits are dropped.
    pub is_lasting: bool,
}

/// The factors of each term are sorted, and no coefficient is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Vec<Atom>, i64>);

impl Polynomial {
    pub fn term(factors: &[Atom], coefficient: i64) -> Self {
        let mut sum = Self::default();
        sum.add_term(factors.to_vec(), coefficient);
        sum
    }

    fn add_term(&mut self, mut factors: Vec<Atom>, coefficient: i64) {
        factors.sort();
        let total = self.0.remove(&factors).unwrap_or(0).wrapping_add(coefficient);
        if total != 0 {
            self.0.insert(factors, total);
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i64)> {
        self.0.iter().map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.keys().flatten()
    }

    pub fn coefficient(&self, factors: &[Atom]) -> i64 {
        self.0.get(factors).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.coefficient(&[]))
    }

    /// The atom and its coefficient, if there is nothing else.
    pub fn as_multiple(&self) -> Option<(&Atom, i64)> {
        match self.terms().collect::<Vec<_>>()[..] {
            [([atom], coefficient)] => Some((atom, coefficient)),
            _ => None,
        }
    }

    pub fn is_uniform(&self) -> bool {
        self.atoms().all(Atom::is_uniform)
    }

    /// Large ones are no indices, and could grow without end.
    pub fn is_small(&self) -> bool {
        self.0.len() <= 32
            && self.terms().all(|(factors, it)| factors.len() <= 8 && it.unsigned_abs() < 1 << 48)
    }

    /// The terms that vary, and the uniform ones.
    pub fn split(&self) -> (Self, Self) {
        let varies = |(factors, _): &(Vec<Atom>, i64)| !factors.iter().all(Atom::is_uniform);
        let (varying, uniform) = self.0.clone().into_iter().partition(varies);
        (Self(varying), Self(uniform))
    }

    /// The uniform factor of each atom that varies. `None` if two of them are multiplied.
    pub fn strides(&self) -> Option<BTreeMap<Atom, Self>> {
        let mut strides = BTreeMap::<Atom, Self>::new();
        for (factors, coefficient) in self.terms() {
            let (uniform, varying): (Vec<_>, Vec<_>) = factors.iter().cloned().partition(Atom::is_uniform);
            match &varying[..] {
                [] => {}
                [atom] => strides.entry(atom.clone()).or_default().add_term(uniform, coefficient),
                _ => return None,
            }
        }
        Some(strides)
    }

    pub fn substituted(&self, atom: &Atom, value: &Self) -> Self {
        let factor = |it: &Atom| if it == atom { value.clone() } else { it.clone().into() };
        self.terms().fold(Self::default(), |sum, (factors, coefficient)| {
            &sum + &factors.iter().fold(Self::from(coefficient), |product, it| &product * &factor(it))
        })
    }

    /// The divisor must divide every coefficient.
    pub fn divided(&self, divisor: i64) -> Self {
        Self(self.0.iter().map(|(factors, coefficient)| (factors.clone(), coefficient / divisor)).collect())
    }

    /// The integer by which `part` has to be multiplied to give terms of this.
    pub fn multiple_within(&self, part: &Self) -> Option<i64> {
        let (factors, coefficient) = part.terms().next()?;
        let scale = self.coefficient(factors).checked_div(coefficient).filter(|&it| it != 0)?;
        let matches =
            |(factors, it): (&[Atom], i64)| it.checked_mul(scale) == Some(self.coefficient(factors));
        part.terms().all(matches).then_some(scale)
    }
}

pub fn common_divisor(numbers: impl IntoIterator<Item = i64>) -> i64 {
    let pair = |mut one: u64, other: i64| {
        let mut other = other.unsigned_abs();
        while other != 0 {
            (one, other) = (other, one % other);
        }
        one
    };
    i64::try_from(numbers.into_iter().fold(0, pair)).unwrap_or(1)
}

impl From<i64> for Polynomial {
    fn from(value: i64) -> Self {
        Self::term(&[], value)
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self::term(&[atom], 1)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        let mut sum = self.clone();
        other.terms().for_each(|(factors, coefficient)| sum.add_term(factors.to_vec(), coefficient));
        sum
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        self * &Polynomial::from(-1)
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self + &-other
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let mut product = Polynomial::default();
        for (left, first) in self.terms() {
            for (right, second) in other.terms() {
                product.add_term([left, right].concat(), first.wrapping_mul(second));
            }
        }
        product
    }
}
