//! The buffers of a group: those that link its members, and the check that all the others lie apart.

use super::Planner;
use super::ownership::{Doubt, Use, union};
use crate::fuse::{Refusal, refusal};
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Base, Field, common_divisor};
use waveport_ir::Cause;
use waveport_ir::demangled;

/// Two pointers into one buffer that are nearer than this are taken to overlap, if nothing shows how far they reach.
const NEAR_BYTES: i64 = 1024;

fn conflict(one: Use<'_>, other: Use<'_>) -> bool {
    one.0 != other.0 && (one.1.writes || other.1.writes)
}

impl<'a> Planner<'a> {
    fn uses(&self) -> BTreeMap<&'a Base, Vec<Use<'a>>> {
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for (index, member) in self.members.iter().enumerate() {
            member
                .behaviour
                .accesses
                .iter()
                .for_each(|access| uses.entry(&access.base).or_default().push((index, access)));
        }
        uses
    }

    pub(super) fn base_of(&self, value: usize) -> Base {
        Base::Pointer(Field { value, offset: 0, bytes: 8 })
    }

    pub(super) fn is_written(&self, base: &Base) -> bool {
        self.members.iter().flat_map(|it| &it.behaviour.accesses).any(|it| it.writes && it.base == *base)
    }

    /// Each buffer that one member writes and another uses, with whether every access to it stays within its thread.
    pub(super) fn links(&mut self) -> Result<BTreeMap<Base, bool>, Refusal> {
        let mut links = BTreeMap::new();
        for (base, uses) in self.uses() {
            let involved: Vec<_> =
                uses.iter().copied().filter(|&one| uses.iter().any(|&other| conflict(one, other))).collect();
            if !involved.is_empty() {
                self.prove_ownership(&involved).map_err(|doubt| self.blame(&involved, doubt))?;
                links.insert(base.clone(), involved.len() == uses.len());
            }
        }
        Ok(links)
    }

    /// The host code does not show which pointers in structs are equal. These may be, as each thread would still keep
    /// to its own elements.
    pub(super) fn possible_aliases(&mut self) -> BTreeSet<Base> {
        let uses = self.uses();
        let is_in_struct =
            |base: &Base| matches!(base, Base::Pointer(it) if !self.arguments[&it.value].is_pointer);
        let has_one_shape = (0..self.members.len()).all(|it| self.first_with_shape(it) == 0);
        if !has_one_shape || !uses.keys().any(|it| is_in_struct(it)) {
            return BTreeSet::new();
        }
        let mut candidates: Vec<_> = uses.iter().filter(|it| matches!(it.0, Base::Pointer(_))).collect();
        candidates.sort_by_key(|(_, uses)| uses.iter().all(|it| !it.1.writes));
        let (before, mut bases, mut all) = (self.check.clone(), BTreeSet::new(), Vec::new());
        for (&base, uses) in candidates {
            let more = [&all[..], uses].concat();
            if self.prove_ownership(&more).is_ok() {
                bases.insert(base.clone());
                all = more;
            }
            self.check = before.clone();
        }
        if bases.len() < 2 || self.prove_ownership(&all).is_err() {
            self.check = before;
            bases.clear();
        }
        bases
    }

    /// Looks for two accesses that are enough to cause the doubt.
    fn blame(&mut self, uses: &[Use<'a>], doubt: Doubt) -> Refusal {
        const MOST_PAIRS: usize = 64;
        let pairs = uses.iter().rev().flat_map(|&later| uses.iter().map(move |&earlier| (earlier, later)));
        let pairs: Vec<_> = pairs
            .filter(|&(earlier, later)| earlier.0 < later.0 && conflict(earlier, later))
            .take(MOST_PAIRS)
            .collect();
        let culprit = pairs.iter().rev().find_map(|&(earlier, later)| {
            Some((earlier, later, self.prove_ownership(&[earlier, later]).err()?))
        });
        let (earlier, later, doubt) = culprit.unwrap_or((pairs[0].0, pairs[0].1, doubt));
        self.explain(earlier, later, doubt)
    }

    pub(super) fn require_apart(&mut self, aliases: &BTreeSet<Base>) -> Result<(), Refusal> {
        let uses = self.uses();
        self.refuse_plain_overlap(&uses)?;
        let has_pointer = uses.keys().any(|base| matches!(base, Base::Pointer(_)));
        if uses.len() < 2 || !has_pointer || uses.values().flatten().all(|it| !it.1.writes) {
            return Ok(());
        }
        let mut footprints = Vec::new();
        for (base, uses) in uses {
            let verb = if uses.iter().any(|it| it.1.writes) { "wp_writes" } else { "wp_reads" };
            footprints.push(match base {
                &Base::Pointer(field) => {
                    let pointer = self.check.field(field, &self.arguments, self.is_reserved);
                    let pointer = if self.check.fields.contains_key(&field) {
                        format!("(const void *){pointer}")
                    } else {
                        pointer
                    };
                    let before = self.check.clone();
                    let elements =
                        self.elements(&uses).map(|(elements, bytes)| format!(", {elements}, {bytes}"));
                    if elements.is_none() {
                        self.check = before;
                    }
                    let mark =
                        if aliases.contains(base) { format!(".by_thread({pointer})") } else { String::new() };
                    let is_start = self.members.iter().any(|it| it.starts.contains(&field.value));
                    let extent = elements
                        .unwrap_or_else(|| if is_start { ", wp_from_start()" } else { "" }.to_owned());
                    format!("{verb}({pointer}{extent}){mark}")
                }
                Base::Variable(symbol) => {
                    let bytes = self.members[uses[0].0].behaviour.variables[symbol].min(i32::MAX as u64);
                    let address = format!("wp_address_of(::{})", demangled(symbol));
                    format!("{verb}({address}, 0, {})", if bytes == 0 { i32::MAX as u64 } else { bytes })
                }
            });
        }
        self.check.conditions.insert(format!("wp_apart({{{}}})", footprints.join(", ")));
        Ok(())
    }

    /// The range of the elements that some accesses touch, and the size of one.
    fn elements(&mut self, uses: &[Use<'_>]) -> Option<(String, i64)> {
        let accesses: Vec<_> = uses.iter().map(|it| it.1.bytes.as_ref()).collect::<Option<_>>()?;
        let strides =
            accesses.iter().flat_map(|(value, _)| value.polynomial.terms()).filter(|it| !it.0.is_empty());
        let size = common_divisor(strides.map(|it| it.1));
        let size = if (1..=1024).contains(&size) { size } else { common_divisor([size, accesses[0].1]) };
        let mut reaches = IndexMap::<String, (i64, i64)>::new();
        for (&(member, access), (value, width)) in uses.iter().zip(accesses) {
            let start = value.polynomial.coefficient(&[]);
            let mut ranges = self.ranges(member);
            let index = ranges.of(&(&value.polynomial - &start.into()).divided(size), &access.guards)?;
            ranges.require(value, &access.guards)?;
            let (first, last) = (start.div_euclid(size), (start + width - 1).div_euclid(size));
            let reach = reaches.entry(index).or_insert((first, last));
            *reach = (reach.0.min(first), reach.1.max(last));
        }
        let range = |(index, reach): (String, (i64, i64))| match reach {
            (0, 0) => index,
            (first, last) if index == "0" => format!("wp_range({first}, {last})"),
            (first, last) => format!("{index} + wp_range({first}, {last})"),
        };
        Some((union(reaches.into_iter().map(range).collect()), size))
    }

    /// The check would find these too, but at every launch, and the members that could have fused would stay apart.
    fn refuse_plain_overlap(&self, uses: &BTreeMap<&'a Base, Vec<Use<'a>>>) -> Result<(), Refusal> {
        let symbol = |base: &Base| match base {
            Base::Pointer(field) if self.arguments[&field.value].is_pointer => {
                Some(&self.block.values[field.value].0)
            }
            _ => None,
        };
        for ((&lower, lower_uses), (&upper, upper_uses)) in
            uses.iter().flat_map(|one| uses.iter().map(move |other| (one, other)))
        {
            let (Some(start), Some(next)) = (symbol(lower), symbol(upper)) else { continue };
            if start.root.is_none() || start.root != next.root || start.offset >= next.offset {
                continue;
            }
            let is_written = lower_uses.iter().chain(upper_uses).any(|it| it.1.writes);
            let reach = lower_uses.iter().map(|it| self.reach(it).unwrap_or(NEAR_BYTES)).max().unwrap_or(0);
            if is_written && next.offset.saturating_sub(start.offset) < reach {
                let (lower, upper) = (self.buffer_name(lower), self.buffer_name(upper));
                return Err(refusal(
                    Cause::OtherThread,
                    format!("`{lower}` and `{upper}` overlap, and one of them is written"),
                ));
            }
        }
        Ok(())
    }

    /// The bytes that an access to `x[i]` covers under a guard `i < n`, if the host code shows `n`.
    fn reach(&self, (_, access): &Use<'_>) -> Option<i64> {
        let (varying, _) = access.bytes.as_ref()?.0.polynomial.split();
        let (atom, stride) = varying.as_multiple()?;
        let guards: &BTreeSet<_> = &access.guards;
        let limits = super::ranges::limits(&atom.clone().into(), guards).into_iter().filter(|it| it.0);
        limits.filter_map(|(_, end, factor, _)| (self.evaluated(&end)? / factor).checked_mul(stride)).min()
    }
}
