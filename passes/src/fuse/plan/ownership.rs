//! Shows that the accesses to one buffer meet only within a thread.
//!
//! Every address is read as a number whose digits are the thread's coordinates, the turns of loops, and the bytes of an
//! element. If no two choices of the digits give the same number, an address belongs to one thread. Whether they do
//! can depend on the arguments, and is then left to `wp_distinct`.

use super::Planner;
use super::ranges::{AXES, bracketed, limits};
use indexmap::IndexSet;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Access, Atom, Coordinate, Index, Polynomial, Value, common_divisor};

/// An access, with the index of its member.
pub type Use<'a> = (usize, &'a Access);

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    /// Another thread does touch it, for any ordinary arguments.
    OtherThread,
    NotUnderstood,
    OtherShape,
}

struct Address<'a> {
    member: usize,
    access: &'a Access,
    value: &'a Value,
    width: i64,
    /// With the atom that stands for each, and its stride.
    coordinates: BTreeMap<Coordinate, (Atom, Polynomial)>,
    counters: Vec<(Atom, Polynomial)>,
    offset: Polynomial,
}

impl<'a> Address<'a> {
    fn read((member, access): Use<'a>) -> Option<Self> {
        let (value, width) = access.bytes.as_ref()?;
        let (mut coordinates, mut counters) = (BTreeMap::new(), Vec::new());
        for (atom, stride) in value.polynomial.strides()? {
            match atom {
                Atom::Position(it) | Atom::Strided(it, _) if !coordinates.contains_key(&it) => {
                    drop(coordinates.insert(it, (atom, stride)))
                }
                Atom::Counter(_) => counters.push((atom, stride)),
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
        self.coordinates.iter().map(|(coordinate, (_, stride))| (coordinate, stride))
    }

    /// Whether a guard seems to leave a coordinate one value.
    fn pins(&self, coordinate: Coordinate) -> bool {
        let limits = limits(&Atom::Position(coordinate).into(), &self.access.guards);
        let starts = limits.iter().filter(|it| !it.0).map(|it| it.1.clone()).chain([0.into()]);
        starts.into_iter().any(|start| limits.iter().any(|it| it.0 && it.1 == &start + &1.into()))
    }

    /// Whether a thread's share depends on the size of the grid.
    fn needs_its_grid(&self) -> bool {
        depends_on_grid(&self.value.polynomial)
    }
}

fn depends_on_grid(polynomial: &Polynomial) -> bool {
    polynomial.atoms().any(|atom| match atom {
        Atom::Strided(coordinate, _) => coordinate.index != Index::Thread,
        Atom::Quotient(it) => depends_on_grid(&it.dividend) || depends_on_grid(&it.divisor),
        _ => matches!(atom, Atom::GridSize(_)),
    })
}

impl Planner<'_> {
    /// Adds to the check what is needed for the accesses to meet only within a thread.
    pub(super) fn prove_ownership(&mut self, uses: &[Use<'_>]) -> Result<(), Doubt> {
        let addresses: Vec<_> =
            uses.iter().map(|&it| Address::read(it)).collect::<Option<_>>().ok_or(Doubt::NotUnderstood)?;
        let first = &addresses[0];
        let all =
            |same: &dyn Fn(usize, usize) -> bool| addresses.iter().all(|it| same(it.member, first.member));
        if !all(&|a, b| self.has_same_block(a, b))
            || addresses.iter().any(Address::needs_its_grid) && !all(&|a, b| self.has_same_grid(a, b))
        {
            return Err(Doubt::OtherShape);
        }
        if addresses.iter().any(|it| !it.strides().eq(first.strides())) {
            return Err(Doubt::OtherThread);
        }
        // The smallest fixed stride of a coordinate. What lies below it is one thread's element.
        let element = first.strides().filter_map(|(_, stride)| stride.as_constant()).map(i64::abs).min();
        let mut terms = self.planes(&addresses, element)?;
        terms.extend(self.counters(&addresses, element)?);
        terms.extend(self.missing_coordinates(&addresses)?);
        let (bytes, is_fixed) = self.bytes_of_element(&addresses, element)?;
        for address in &addresses {
            self.ranges(address.member)
                .require(address.value, &address.access.guards)
                .ok_or(Doubt::NotUnderstood)?;
        }
        if terms.is_empty() && is_fixed && first.coordinates.len() == usize::from(element.is_some()) {
            return Ok(());
        }
        terms.insert(0, format!("{{1, {bytes}}}"));
        for (position, (coordinate, stride)) in first.strides().enumerate() {
            let values = self.joined(&addresses, |it| it.coordinates[coordinate].0.clone().into())?;
            terms.insert(position + 1, self.term(first, stride, &values)?);
        }
        self.check.conditions.insert(format!("wp_distinct({{{}}})", terms.join(", ")));
        Ok(())
    }

    fn term(&mut self, of: &Address<'_>, stride: &Polynomial, values: &str) -> Result<String, Doubt> {
        let stride = self.ranges(of.member).of(stride, &BTreeSet::new()).ok_or(Doubt::NotUnderstood)?;
        Ok(format!("{{{stride}, {values}}}"))
    }

    /// The range that holds some part of every address.
    fn joined(
        &mut self,
        addresses: &[Address<'_>],
        part: impl Fn(&Address<'_>) -> Polynomial,
    ) -> Result<String, Doubt> {
        let ranges = addresses.iter().map(|it| self.ranges(it.member).of(&part(it), &it.access.guards));
        Ok(union(ranges.collect::<Option<_>>().ok_or(Doubt::NotUnderstood)?))
    }

    /// The bytes that a guard lets each coordinate cover, where no other coordinate steps by that much.
    fn spans(&self, address: &Address<'_>) -> Vec<Polynomial> {
        let spans = address.coordinates.values().flat_map(|(atom, stride)| {
            let ends = limits(&atom.clone().into(), &address.access.guards).into_iter();
            ends.filter(|it| it.0 && it.2 == 1).map(move |(_, end, ..)| &end * stride)
        });
        spans.filter(|span| address.strides().all(|(_, stride)| stride != span)).collect()
    }

    /// Offsets that differ are taken for separate arrays in one buffer, as in `x[i]` and `x[n + i]`, if a guard says so.
    fn planes(&mut self, addresses: &[Address<'_>], element: Option<i64>) -> Result<Vec<String>, Doubt> {
        let spans = self.spans(&addresses[0]);
        let origin = addresses.iter().map(|it| it.offset.coefficient(&[])).min().unwrap_or(0);
        let products: BTreeSet<_> =
            addresses.iter().flat_map(|it| it.offset.terms()).map(|(factors, _)| factors).collect();
        let mut terms = Vec::new();
        for factors in products {
            let multiple = |it: &Address<'_>| match (factors, element) {
                ([], Some(element)) => (it.offset.coefficient(&[]) - origin) / element * element,
                ([], None) => 0,
                _ => it.offset.coefficient(factors),
            };
            let least = addresses.iter().map(multiple).min().unwrap_or(0);
            let step = common_divisor(addresses.iter().map(|it| multiple(it) - least));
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
            let last = addresses.iter().map(|it| (multiple(it) - least) / step).max().unwrap_or(0);
            terms.push(self.term(&addresses[0], &stride, &format!("wp_range(0, {last})"))?);
        }
        Ok(terms)
    }

    /// The loops that step further than an element, by their strides.
    fn counters(&mut self, addresses: &[Address<'_>], element: Option<i64>) -> Result<Vec<String>, Doubt> {
        let strides = addresses.iter().flat_map(|it| &it.counters).map(|(_, stride)| stride);
        let strides: BTreeSet<_> = strides.filter(|stride| !stays_within(stride, element)).collect();
        let term = |stride: &Polynomial| {
            if addresses[0].strides().any(|(_, other)| other == stride || -other == *stride) {
                return Err(Doubt::OtherThread);
            }
            let turns = self.joined(addresses, |it| {
                let atoms = it.counters.iter().filter(|(_, other)| other == stride);
                atoms.fold(Polynomial::default(), |sum, (atom, _)| &sum + &atom.clone().into())
            })?;
            self.term(&addresses[0], stride, &turns)
        };
        strides.into_iter().map(term).collect()
    }

    /// Their range, and whether it is sure to fit within the element.
    fn bytes_of_element(
        &mut self,
        addresses: &[Address<'_>],
        element: Option<i64>,
    ) -> Result<(String, bool), Doubt> {
        let origin = addresses.iter().map(|it| it.offset.coefficient(&[])).min().unwrap_or(0);
        let (mut ranges, mut end) = (IndexSet::new(), 0);
        for address in addresses {
            let start = address.offset.coefficient(&[]) - origin;
            let start = element.map_or(start, |element| start % element);
            if element.is_some_and(|element| start + address.width > element) {
                return Err(Doubt::OtherThread);
            }
            let steps = address.counters.iter().filter(|(_, stride)| stays_within(stride, element));
            let steps = steps
                .fold(Polynomial::default(), |sum, (atom, stride)| &sum + &(stride * &atom.clone().into()));
            if steps.as_constant().is_some() {
                end = end.max(start + address.width);
                continue;
            }
            let steps =
                self.ranges(address.member).of(&steps, &address.access.guards).ok_or(Doubt::NotUnderstood)?;
            ranges.insert(format!("{steps} + wp_range({start}, {})", start + address.width - 1));
        }
        let is_fixed = ranges.is_empty();
        ranges.extend((end > 0).then(|| format!("wp_range(0, {})", end - 1)));
        Ok((union(ranges), is_fixed))
    }

    /// A coordinate that is no part of the address may have only one value.
    fn missing_coordinates(&mut self, addresses: &[Address<'_>]) -> Result<Vec<String>, Doubt> {
        let (first, mut terms, mut extended) = (&addresses[0], Vec::new(), Vec::new());
        let member = self.members[first.member];
        for (axis, name) in AXES.iter().enumerate() {
            let at = |index| Coordinate { axis, index };
            let has = |index| first.coordinates.contains_key(&at(index));
            let is_guarded = |index| addresses.iter().all(|it| it.pins(at(index)));
            let missing: Vec<_> = match () {
                _ if has(Index::Global) => Vec::new(),
                _ if !has(Index::Block) && !has(Index::Thread) && is_guarded(Index::Global) => {
                    vec![Index::Global]
                }
                _ => [Index::Block, Index::Thread].into_iter().filter(|&it| !has(it)).collect(),
            };
            let is_wide = |&index: &Index| match (index, member.block) {
                _ if is_guarded(index) => false,
                (Index::Thread, Some(block)) => block[axis] > 1,
                _ => axis == 0 && !(index == Index::Block && member.is_one_block),
            };
            if missing.iter().any(is_wide) {
                return Err(Doubt::OtherThread);
            }
            if axis > 0 && missing.len() == 2 && !missing.iter().any(|&it| is_guarded(it)) {
                continue;
            }
            extended.push(format!("wp_{name}"));
            for index in missing {
                terms.push(format!(
                    "{{0, {}}}",
                    self.joined(addresses, |_| Atom::Position(at(index)).into())?
                ));
            }
        }
        for address in addresses.iter().filter(|_| extended.len() < AXES.len()) {
            let launch = self.first_with_shape(address.member);
            self.check
                .conditions
                .insert(format!("launch[{launch}].extends_only_along({})", extended.join(" | ")));
        }
        Ok(terms)
    }
}

fn stays_within(stride: &Polynomial, element: Option<i64>) -> bool {
    stride.as_constant().is_some_and(|stride| element.is_none_or(|element| stride.abs() < element))
}

pub fn union(ranges: IndexSet<String>) -> String {
    if ranges.len() == 1 {
        return ranges.into_iter().collect();
    }
    // The first must not be a plain integer, for which `|` means something else.
    let operand = |(position, range): (usize, &String)| match position {
        0 if !range.contains("wp_range") => format!("wp_range({range})"),
        _ => bracketed(range),
    };
    ranges.iter().enumerate().map(operand).collect::<Vec<_>>().join(" | ")
}
