//! The buffers of a group: those that link its members, and the check that all the others lie apart.

use super::ownership::{Doubt, Use};
use super::ranges::upper_limits;
use super::{Extent, Footprint, Links, Planner, Range};
use crate::fuse::{Refusal, refusal};
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Base, Field, common_divisor};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{BufferId, Cause};

/// Two pointers into one buffer that are nearer than this are taken to overlap, if nothing shows how far they reach.
const NEAR_BYTES: i64 = 1024;

fn conflict(one: Use<'_>, other: Use<'_>) -> bool {
    one.member != other.member && (one.access.writes || other.access.writes)
}

fn is_written(uses: &[Use<'_>]) -> bool {
    uses.iter().any(|one| one.access.writes)
}

impl<'a> Planner<'a> {
    fn uses(&self) -> BTreeMap<&'a Base, Vec<Use<'a>>> {
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for (member, launch) in self.members.iter().enumerate() {
            for access in &launch.behaviour.accesses {
                uses.entry(&access.base).or_default().push(Use { member, access });
            }
        }
        uses
    }

    pub(super) fn buffer(&self, base: &Base) -> BufferId {
        self.survey.buffers.id(self.members[0].block_node, base)
    }

    /// Shows that the members meet only within a thread in each buffer that an edge between them names.
    pub(super) fn links(&mut self, linking: &BTreeSet<BufferId>) -> Result<Links, Refusal> {
        let mut links = Links::new();
        for (base, uses) in self.uses() {
            if linking.contains(&self.buffer(base)) {
                let involved: Vec<_> = uses
                    .iter()
                    .copied()
                    .filter(|&one| uses.iter().any(|&other| conflict(one, other)))
                    .collect();
                self.prove_ownership(&involved).map_err(|doubt| self.blame(&involved, doubt))?;
                links.insert(base.clone(), involved.len() == uses.len());
            }
        }
        Ok(links)
    }

    /// The host code does not show which pointers in structs are equal. These may be, as each thread would still keep
    /// to its own elements.
    pub(super) fn possible_aliases(&mut self) -> BTreeSet<Base> {
        let is_in_struct =
            |base: &&Base| matches!(base, Base::Pointer(field) if !self.parameters[&field.value].is_pointer);
        let (uses, has_one_shape) =
            (self.uses(), (0..self.members.len()).all(|member| self.first_with_shape(member) == 0));
        if !has_one_shape || !uses.keys().any(is_in_struct) {
            return BTreeSet::new();
        }
        let mut candidates: Vec<_> =
            uses.iter().filter(|(base, _)| matches!(base, Base::Pointer(_))).collect();
        candidates.sort_by_key(|(_, uses)| !is_written(uses));
        let (conditions, mut bases, mut all) = (self.conditions.len(), BTreeSet::new(), Vec::new());
        for (&base, uses) in candidates {
            let more = [&all[..], uses].concat();
            if self.prove_ownership(&more).is_ok() {
                bases.insert(base.clone());
                all = more;
            }
            self.conditions.truncate(conditions);
        }
        if bases.len() < 2 || self.prove_ownership(&all).is_err() {
            self.conditions.truncate(conditions);
            bases.clear();
        }
        bases
    }

    /// Looks for two accesses that are enough to cause the doubt.
    fn blame(&mut self, uses: &[Use<'a>], doubt: Doubt) -> Refusal {
        const MOST_PAIRS: usize = 64;
        let pairs = uses.iter().rev().flat_map(|&later| uses.iter().map(move |&earlier| [earlier, later]));
        let pairs =
            pairs.filter(|&[earlier, later]| earlier.member < later.member && conflict(earlier, later));
        let pairs: Vec<_> = pairs.take(MOST_PAIRS).collect();
        let culprit = pairs.iter().rev().find_map(|&pair| Some((pair, self.prove_ownership(&pair).err()?)));
        let ([earlier, later], doubt) = culprit.unwrap_or((pairs[0], doubt));
        self.explain(earlier, later, doubt)
    }

    /// Empty if nothing can overlap.
    pub(super) fn footprints(&mut self, aliases: &BTreeSet<Base>) -> Result<Vec<Footprint>, Refusal> {
        let uses = self.uses();
        self.refuse_plain_overlap(&uses)?;
        let has_pointer = uses.keys().any(|base| matches!(base, Base::Pointer(_)));
        if uses.len() < 2 || !has_pointer || !uses.values().any(|uses| is_written(uses)) {
            return Ok(Vec::new());
        }
        let mut footprints = Vec::new();
        for (base, uses) in uses {
            let (renumbered, extent) = match base {
                &Base::Pointer(field) => {
                    let value = self.parameters.get_index_of(&field.value).unwrap_or_default();
                    (Base::Pointer(Field { value, ..field }), self.extent(field, &uses)?)
                }
                Base::Variable(symbol) => {
                    let size = self.members[uses[0].member].behaviour.variables[symbol];
                    let bytes = i32::try_from(size).ok().filter(|&bytes| bytes > 0).unwrap_or(i32::MAX);
                    (base.clone(), Extent::Elements { indices: Range::Number(0), bytes: bytes.into() })
                }
            };
            footprints.push(Footprint {
                base: renumbered,
                is_written: is_written(&uses),
                extent,
                is_by_thread: aliases.contains(base),
            });
        }
        Ok(footprints)
    }

    /// An index that is not understood stays within its allocation only if neither it nor its pointer has been moved by
    /// the distance to another. A pointer's value cannot show that: one that was moved may lie anywhere.
    fn extent(&mut self, pointer: Field, uses: &[Use<'a>]) -> Result<Extent, Refusal> {
        let conditions = self.conditions.len();
        if let Some(elements) = self.elements(uses) {
            return Ok(elements);
        }
        self.conditions.truncate(conditions);
        let why = match self.measured_address() {
            _ if !self.members.iter().any(|member| member.starts.contains(&pointer.value)) => {
                "the pointer is not known to be the start of an allocation".to_owned()
            }
            Some(node) => {
                format!("`{}` could give it the distance to another allocation", self.source.quote(node))
            }
            None => return Ok(Extent::Allocation),
        };
        let vague = uses.iter().find(|one| one.access.bytes.is_none()).unwrap_or(&uses[0]);
        let (kernel, buffer) = (self.members[vague.member].name(), self.buffer_name(&vague.access.base));
        Err(refusal(
            Cause::NotUnderstood,
            format!("`{kernel}` uses `{buffer}` at an index that is not understood, and {why}"),
        ))
    }

    /// A place where the program makes a number of an address or of two, or lets another unit do so.
    fn measured_address(&self) -> Option<NodeId> {
        let syntax = self.source.syntax;
        let is_pointer = |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Pointer(_));
        let is_integer = |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Integer { .. });
        syntax.ids().find(|&node| match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Cast, &[.., operand]) => is_integer(node) && is_pointer(operand),
            (Kind::Binary(operator), &[_, right]) => operator == "-" && is_pointer(right),
            (Kind::Call { .. }, &[.., last]) if syntax.name(node) == "distance" && is_pointer(last) => true,
            _ => self.source.program.lends_buffer(node),
        })
    }

    fn elements(&mut self, uses: &[Use<'_>]) -> Option<Extent> {
        let places: Vec<_> = uses.iter().map(|one| one.access.bytes.as_ref()).collect::<Option<_>>()?;
        let terms = places.iter().flat_map(|(offset, _)| offset.polynomial.terms());
        let stride =
            common_divisor(terms.filter(|(factors, _)| !factors.is_empty()).map(|(_, stride)| stride));
        let bytes = if (1..=1024).contains(&stride) { stride } else { common_divisor([stride, places[0].1]) };
        // For each range of indices, the first and the last element that an access adds to it.
        let mut reaches = IndexMap::<Range, (i64, i64)>::new();
        for (&Use { member, access }, (offset, width)) in uses.iter().zip(places) {
            let (start, mut ranges) = (offset.polynomial.coefficient(&[]), self.ranges(member));
            let index = ranges.of(&(&offset.polynomial - &start.into()).divided(bytes), &access.guards)?;
            ranges.require(offset, &access.guards)?;
            let (first, last) = (start.div_euclid(bytes), (start + width - 1).div_euclid(bytes));
            let reach = reaches.entry(index).or_insert((first, last));
            *reach = (reach.0.min(first), reach.1.max(last));
        }
        let widened = |(index, reach): (Range, (i64, i64))| match (index, reach) {
            (index, (0, 0)) => index,
            (Range::Number(0), (first, last)) => Range::Between(first, last),
            (index, (first, last)) => index.plus(Range::Between(first, last)),
        };
        Some(Extent::Elements { indices: Range::union(reaches.into_iter().map(widened)), bytes })
    }

    /// The check would find these too, but at every launch, and the members that could have fused would stay apart.
    fn refuse_plain_overlap(&self, uses: &BTreeMap<&'a Base, Vec<Use<'a>>>) -> Result<(), Refusal> {
        let symbol = |base: &Base| match base {
            Base::Pointer(field) if self.parameters[&field.value].is_pointer => {
                Some(&self.block.values[field.value].0)
            }
            _ => None,
        };
        for (&lower, lower_uses) in uses {
            for (&upper, upper_uses) in uses {
                let (Some(start), Some(next)) = (symbol(lower), symbol(upper)) else { continue };
                let reach =
                    || lower_uses.iter().map(|one| self.reach(one).unwrap_or(NEAR_BYTES)).max().unwrap_or(0);
                if start.root.is_some()
                    && start.root == next.root
                    && (is_written(lower_uses) || is_written(upper_uses))
                    && (1..reach()).contains(&next.offset.saturating_sub(start.offset))
                {
                    let (lower, upper) = (self.buffer_name(lower), self.buffer_name(upper));
                    return Err(refusal(
                        Cause::OtherThread,
                        format!("`{lower}` and `{upper}` overlap, and one of them is written"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// The bytes that an access to `x[i]` covers under a guard `i < n`, if the host code shows `n`.
    fn reach(&self, Use { access, .. }: &Use<'_>) -> Option<i64> {
        let (varying, _) = access.bytes.as_ref()?.0.polynomial.split();
        let (atom, stride) = varying.as_multiple()?;
        let limits = upper_limits(atom, &access.guards);
        limits.filter_map(|limit| (self.evaluated(&limit.bound)? / limit.factor).checked_mul(stride)).min()
    }
}
