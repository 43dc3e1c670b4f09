//! Shows that the accesses to one buffer meet only within a thread.
//!
//! Every address is read as a number whose digits are the thread's coordinates, the turns of loops, and the bytes of an
//! element. If no two choices of the digits give the same number, an address belongs to one thread. Whether they do
//! can depend on the arguments, and is then left to `wp_distinct`.

use super::ranges::{limits, upper_limits};
use super::{Condition, Planner, Range, Term};
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Access, Atom, Coordinate, Index, Polynomial, Value, common_divisor};

#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub member: usize,
    pub access: &'a Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// Another thread does touch it, for any ordinary arguments.
    OtherThread,
    NotUnderstood,
    OtherShape,
}

/// An atom of an address, and the bytes from one of its values to the next.
struct Digit {
    atom: Atom,
    stride: Polynomial,
}

struct Address<'a> {
    member: usize,
    access: &'a Access,
    value: &'a Value,
    width: i64,
    coordinates: BTreeMap<Coordinate, Digit>,
    counters: Vec<Digit>,
    offset: Polynomial,
}

impl<'a> Address<'a> {
    fn read(Use { member, access }: Use<'a>) -> Option<Self> {
        let (value, width) = access.bytes.as_ref()?;
        let (mut coordinates, mut counters) = (BTreeMap::new(), Vec::new());
        for (atom, stride) in value.polynomial.strides()? {
            match atom {
                Atom::Position(coordinate) | Atom::Strided(coordinate, _)
                    if !coordinates.contains_key(&coordinate) =>
                {
                    coordinates.insert(coordinate, Digit { atom, stride });
                }
                Atom::Counter(_) => counters.push(Digit { atom, stride }),
                _ => return None,
            }
        }
        Some(Self {
            member,
            access,
            value,
            width: *width,
            coordinates,
            counters,
            offset: value.polynomial.split().1,
        })
    }

    fn strides(&self) -> impl Iterator<Item = (&Coordinate, &Polynomial)> {
        self.coordinates.iter().map(|(coordinate, digit)| (coordinate, &digit.stride))
    }

    fn constant_offset(&self) -> i64 {
        self.offset.coefficient(&[])
    }

    /// Whether a guard seems to leave a coordinate one value.
    fn pins(&self, coordinate: Coordinate) -> bool {
        let limits = limits(&Atom::Position(coordinate).into(), &self.access.guards)
            .into_iter()
            .map(|(limit, _)| limit);
        let (upper, lower): (Vec<_>, Vec<_>) = limits.partition(|limit| limit.is_upper);
        let mut starts = lower.into_iter().map(|limit| limit.bound).chain([0.into()]);
        starts.any(|start| upper.iter().any(|limit| limit.bound == &start + &1.into()))
    }

    /// The bytes that a guard lets each coordinate cover, where no other coordinate steps by that much.
    fn spans(&self) -> Vec<Polynomial> {
        let spans = self.coordinates.values().flat_map(|Digit { atom, stride }| {
            upper_limits(atom, &self.access.guards)
                .filter(|limit| limit.factor == 1)
                .map(move |limit| &limit.bound * stride)
        });
        spans.filter(|span| self.strides().all(|(_, stride)| stride != span)).collect()
    }
}

/// Whether a thread's share depends on the size of the grid.
fn depends_on_grid(polynomial: &Polynomial) -> bool {
    polynomial.atoms().any(|atom| match atom {
        Atom::Strided(coordinate, _) => coordinate.index != Index::Thread,
        Atom::Quotient(quotient) => depends_on_grid(&quotient.dividend) || depends_on_grid(&quotient.divisor),
        _ => matches!(atom, Atom::GridSize(_)),
    })
}

fn stays_within(stride: &Polynomial, element: Option<i64>) -> bool {
    stride.as_constant().is_some_and(|stride| element.is_none_or(|element| stride.abs() < element))
}

fn origin_of(addresses: &[Address<'_>]) -> i64 {
    addresses.iter().map(Address::constant_offset).min().unwrap_or(0)
}

impl Planner<'_> {
    /// Adds to the check what is needed for the accesses to meet only within a thread.
    pub(super) fn prove_ownership(&mut self, uses: &[Use<'_>]) -> Result<(), Doubt> {
        let addresses: Vec<_> =
            uses.iter().copied().map(Address::read).collect::<Option<_>>().ok_or(Doubt::NotUnderstood)?;
        let first = &addresses[0];
        let needs_grid = addresses.iter().any(|address| depends_on_grid(&address.value.polynomial));
        let has_same_shape = |other: &Address<'_>| {
            self.has_same_block(first.member, other.member)
                && (!needs_grid || self.has_same_grid(first.member, other.member))
        };
        if !addresses.iter().all(has_same_shape) {
            return Err(Doubt::OtherShape);
        }
        if addresses.iter().any(|address| !address.strides().eq(first.strides())) {
            return Err(Doubt::OtherThread);
        }
        // The smallest fixed stride of a coordinate. What lies below it is one thread's element.
        let element = first.strides().filter_map(|(_, stride)| stride.as_constant()).map(i64::abs).min();
        let mut others = self.planes(&addresses, element)?;
        others.extend(self.counters(&addresses, element)?);
        others.extend(self.missing_coordinates(&addresses)?);
        let bytes = self.bytes_of_element(&addresses, element)?;
        for address in &addresses {
            self.ranges(address.member)
                .require(address.value, &address.access.guards)
                .ok_or(Doubt::NotUnderstood)?;
        }
        let fits_its_element = matches!(bytes, Range::Between(..));
        if others.is_empty() && fits_its_element && first.coordinates.len() == usize::from(element.is_some())
        {
            return Ok(());
        }
        let mut terms = vec![Term { stride: Range::Number(1), index: bytes }];
        for (coordinate, stride) in first.strides() {
            let index =
                self.joined(&addresses, |address| address.coordinates[coordinate].atom.clone().into())?;
            terms.push(self.term(first, stride, index)?);
        }
        terms.extend(others);
        self.conditions.insert(Condition::Distinct(terms));
        Ok(())
    }

    fn term(&mut self, of: &Address<'_>, stride: &Polynomial, index: Range) -> Result<Term, Doubt> {
        Ok(Term { stride: self.ranges(of.member).whole(stride).ok_or(Doubt::NotUnderstood)?, index })
    }

    /// The range that holds some part of every address.
    fn joined(
        &mut self,
        addresses: &[Address<'_>],
        part: impl Fn(&Address<'_>) -> Polynomial,
    ) -> Result<Range, Doubt> {
        let ranges = addresses
            .iter()
            .map(|address| self.ranges(address.member).of(&part(address), &address.access.guards));
        ranges.collect::<Option<Vec<_>>>().map(Range::union).ok_or(Doubt::NotUnderstood)
    }

    /// Offsets that differ are taken for separate arrays in one buffer, as in `x[i]` and `x[n + i]`, if a guard says so.
    fn planes(&mut self, addresses: &[Address<'_>], element: Option<i64>) -> Result<Vec<Term>, Doubt> {
        let (spans, origin, mut terms) = (addresses[0].spans(), origin_of(addresses), Vec::new());
        let products =
            addresses.iter().flat_map(|address| address.offset.terms()).map(|(factors, _)| factors);
        for factors in products.collect::<BTreeSet<_>>() {
            let multiple = |address: &Address<'_>| match (factors, element) {
                ([], Some(element)) => (address.constant_offset() - origin) / element * element,
                ([], None) => 0,
                _ => address.offset.coefficient(factors),
            };
            let least = addresses.iter().map(multiple).min().unwrap_or(0);
            let distances = || addresses.iter().map(|address| multiple(address) - least);
            let step = common_divisor(distances());
            if step == 0 {
                continue;
            }
            let stride = Polynomial::term(factors, step);
            let is_covered = |span: &Polynomial| match self.evaluated(span).zip(self.evaluated(&stride)) {
                Some((span, stride)) => span <= stride,
                None => stride.multiple_within(span).is_some(),
            };
            if !spans.iter().any(is_covered) {
                return Err(Doubt::OtherThread);
            }
            terms.push(self.term(
                &addresses[0],
                &stride,
                Range::Between(0, distances().max().unwrap_or(0) / step),
            )?);
        }
        Ok(terms)
    }

    /// The loops that step further than an element, by their strides.
    fn counters(&mut self, addresses: &[Address<'_>], element: Option<i64>) -> Result<Vec<Term>, Doubt> {
        let strides = addresses.iter().flat_map(|address| &address.counters).map(|counter| &counter.stride);
        let strides: BTreeSet<_> = strides.filter(|stride| !stays_within(stride, element)).collect();
        let term = |stride: &Polynomial| {
            if addresses[0].strides().any(|(_, other)| other == stride || -other == *stride) {
                return Err(Doubt::OtherThread);
            }
            let turns = self.joined(addresses, |address| {
                let counters = address.counters.iter().filter(|counter| counter.stride == *stride);
                counters.fold(Polynomial::default(), |sum, counter| &sum + &counter.atom.clone().into())
            })?;
            self.term(&addresses[0], stride, turns)
        };
        strides.into_iter().map(term).collect()
    }

    /// The range is `Between` two numbers only if it is sure to fit within the element.
    fn bytes_of_element(&mut self, addresses: &[Address<'_>], element: Option<i64>) -> Result<Range, Doubt> {
        let (origin, mut ranges, mut end) = (origin_of(addresses), Vec::new(), 0);
        for address in addresses {
            let start = address.constant_offset() - origin;
            let start = element.map_or(start, |element| start % element);
            if element.is_some_and(|element| start + address.width > element) {
                return Err(Doubt::OtherThread);
            }
            let counters = address.counters.iter().filter(|counter| stays_within(&counter.stride, element));
            let steps = counters.fold(Polynomial::default(), |sum, Digit { atom, stride }| {
                &sum + &(stride * &atom.clone().into())
            });
            if steps.as_constant().is_some() {
                end = end.max(start + address.width);
            } else {
                let steps = self
                    .ranges(address.member)
                    .of(&steps, &address.access.guards)
                    .ok_or(Doubt::NotUnderstood)?;
                ranges.push(steps.plus(Range::Between(start, start + address.width - 1)));
            }
        }
        ranges.extend((end > 0).then_some(Range::Between(0, end - 1)));
        Ok(Range::union(ranges))
    }

    /// A coordinate that is no part of the address may have only one value.
    fn missing_coordinates(&mut self, addresses: &[Address<'_>]) -> Result<Vec<Term>, Doubt> {
        let (first, mut terms, mut axes) = (&addresses[0], Vec::new(), Vec::new());
        let member = self.members[first.member];
        for axis in 0..3 {
            let at = |index| Coordinate { axis, index };
            let has = |index| first.coordinates.contains_key(&at(index));
            let is_guarded = |index| addresses.iter().all(|address| address.pins(at(index)));
            let missing: Vec<_> = if has(Index::Global) {
                Vec::new()
            } else if !has(Index::Block) && !has(Index::Thread) && is_guarded(Index::Global) {
                vec![Index::Global]
            } else {
                [Index::Block, Index::Thread].into_iter().filter(|&index| !has(index)).collect()
            };
            let is_wide = |&index: &Index| match (index, member.block) {
                _ if is_guarded(index) => false,
                (Index::Thread, Some(block)) => block[axis] > 1,
                _ => axis == 0 && !(index == Index::Block && member.is_one_block),
            };
            if missing.iter().any(is_wide) {
                return Err(Doubt::OtherThread);
            }
            if axis > 0 && missing.len() == 2 && !missing.iter().copied().any(is_guarded) {
                continue;
            }
            axes.push(axis);
            for index in missing {
                terms.push(Term {
                    stride: Range::Number(0),
                    index: self.joined(addresses, |_| Atom::Position(at(index)).into())?,
                });
            }
        }
        for address in addresses.iter().filter(|_| axes.len() < 3) {
            let launch = self.first_with_shape(address.member);
            self.conditions.insert(Condition::ExtendsOnlyAlong { launch, axes: axes.clone() });
        }
        Ok(terms)
    }
}
