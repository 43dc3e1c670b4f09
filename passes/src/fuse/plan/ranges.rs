//! Which values an index can take, in terms of what the host knows at the launch.

use super::{Condition, Limit, Parameter, Planner, Range};
use crate::fuse::emit::AXES;
use crate::fuse::member::Member;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use waveport_facts::device::{Atom, Coordinate, Field, Fit, Guard, Index, Polynomial, Value, common_divisor};

const UNGUARDED: &BTreeSet<Guard> = &BTreeSet::new();

/// Works out the ranges of one member, and adds the conditions under which they hold.
pub struct Ranges<'a> {
    conditions: &'a mut IndexSet<Condition>,
    parameters: &'a IndexMap<usize, Parameter>,
    member: &'a Member,
    /// The first member that has its shape.
    launch: usize,
    /// The whole range of each loop's atom. It is `None` while that is being worked out.
    loops: BTreeMap<Atom, Option<Range>>,
}

impl Planner<'_> {
    pub(super) fn ranges(&mut self, member: usize) -> Ranges<'_> {
        let (launch, member, loops) = (self.first_with_shape(member), self.members[member], BTreeMap::new());
        Ranges { conditions: &mut self.conditions, parameters: &self.parameters, member, launch, loops }
    }
}

/// The limits that guards put on some terms, each with its guard.
pub fn limits<'a>(terms: &Polynomial, guards: &'a BTreeSet<Guard>) -> Vec<(Limit<Polynomial>, &'a Guard)> {
    let limit = |guard: &'a Guard| {
        let (varying, rest) = guard.slack.split();
        let factor =
            varying.multiple_within(terms).filter(|_| varying.terms().count() == terms.terms().count())?;
        let bound = if factor < 0 { &rest + &1.into() } else { -&rest };
        Some((Limit { is_upper: factor < 0, bound, factor: factor.abs() }, guard))
    };
    guards.iter().filter_map(limit).collect()
}

pub fn upper_limits(atom: &Atom, guards: &BTreeSet<Guard>) -> impl Iterator<Item = Limit<Polynomial>> {
    limits(&atom.clone().into(), guards).into_iter().map(|(limit, _)| limit).filter(|limit| limit.is_upper)
}

impl Ranges<'_> {
    /// The conditions that `work` adds stay only if it succeeds.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (count, loops) = (self.conditions.len(), self.loops.clone());
        let result = work(self);
        if result.is_none() {
            self.conditions.truncate(count);
            self.loops = loops;
        }
        result
    }

    /// Requires what makes a value exact.
    pub fn require(&mut self, value: &Value, guards: &BTreeSet<Guard>) -> Option<()> {
        value.fits.iter().try_for_each(|fit| self.fit(fit, guards))
    }

    fn fit(&mut self, &Fit { ref value, bits, signed, .. }: &Fit, guards: &BTreeSet<Guard>) -> Option<()> {
        let holds_anyway = match (value.as_multiple(), value.as_constant()) {
            (Some((Atom::Argument(field), 1)), _) => {
                let (own_bits, is_signed) =
                    (field.bytes as u32 * 8, self.parameters[&field.value].reads_signed(*field));
                (own_bits, is_signed) == (bits, signed) || own_bits < bits && (signed || !is_signed)
            }
            // `suits` has seen to these.
            (Some((Atom::Position(Coordinate { index: Index::Global, axis }), 1)), _) => {
                bits == 64 || bits == 32 && (!signed || *axis > 0)
            }
            (Some((Atom::Position(_) | Atom::BlockSize(_) | Atom::GridSize(_), 1)), _) => bits >= 32,
            (_, constant) => constant.is_some_and(|number| (0..1 << (bits - 1).min(62)).contains(&number)),
        };
        if holds_anyway {
            return Some(());
        }
        let mut fits = |guards| Some(Condition::Fits { values: self.of(value, guards)?, bits, signed });
        let guarded = fits(guards)?;
        let unguarded = value.as_multiple().and_then(|_| fits(UNGUARDED));
        if unguarded.is_none_or(|stronger| !self.conditions.contains(&stronger)) {
            self.conditions.insert(guarded);
        }
        Some(())
    }

    /// Of a polynomial that no guard limits.
    pub fn whole(&mut self, polynomial: &Polynomial) -> Option<Range> {
        self.of(polynomial, UNGUARDED)
    }

    pub fn of(&mut self, polynomial: &Polynomial, guards: &BTreeSet<Guard>) -> Option<Range> {
        let (mut rest, mut terms) = (polynomial.clone(), Vec::new());
        // A guard on a sum of terms says more than its terms' own ranges do.
        for (varying, _) in guards.iter().map(|guard| guard.slack.split()) {
            let sum =
                varying.divided(common_divisor(varying.terms().map(|(_, coefficient)| coefficient)).max(1));
            let Some(scale) = rest.multiple_within(&sum).filter(|_| sum.as_multiple().is_none()) else {
                continue;
            };
            let (sum, scale) = if scale < 0 { (-&sum, -scale) } else { (sum, scale) };
            let is_on_one_term = |guard: &&Guard| guard.slack.split().0.as_multiple().is_some();
            let whole = self.of(&sum, &guards.iter().filter(is_on_one_term).cloned().collect())?;
            terms.push((scale, vec![self.limited(whole, &sum, guards, "index")]));
            rest = &rest - &(&sum * &scale.into());
        }
        let mut rest: Vec<_> = rest.terms().collect();
        rest.sort_by_key(|&(factors, coefficient)| (factors.is_empty(), coefficient < 0));
        for (factors, coefficient) in rest {
            terms.push((
                coefficient,
                factors.iter().map(|atom| self.atom(atom, guards)).collect::<Option<_>>()?,
            ));
        }
        Some(match &terms[..] {
            [] => Range::Number(0),
            [(number, factors)] if factors.is_empty() => Range::Number(*number),
            [(1, factors)] if factors.len() == 1 => factors[0].clone(),
            _ => Range::Sum(terms),
        })
    }

    fn atom(&mut self, atom: &Atom, guards: &BTreeSet<Guard>) -> Option<Range> {
        let launch = self.launch;
        let (whole, name) = match *atom {
            Atom::Argument(field) => {
                return Some(Range::Argument(Field {
                    value: self.parameters.get_index_of(&field.value)?,
                    ..field
                }));
            }
            Atom::BlockSize(axis) => return Some(Range::BlockSize { launch, axis }),
            Atom::GridSize(axis) => return Some(Range::GridSize { launch, axis }),
            Atom::Quotient(ref quotient) if atom.is_uniform() => {
                let (bits, signed) = (quotient.bits, quotient.signed);
                let mut operand = |value: &Polynomial| {
                    self.fit(&Fit { value: value.clone(), bits, signed, is_lasting: true }, UNGUARDED)?;
                    self.whole(value).map(Rc::new)
                };
                return Some(Range::Quotient(operand(&quotient.dividend)?, operand(&quotient.divisor)?));
            }
            Atom::Quotient(_) | Atom::Opaque(_) => return None,
            Atom::Position(coordinate @ Coordinate { axis, index }) => {
                let name = match index {
                    Index::Global => ["i", "j", "k"][axis].to_owned(),
                    Index::Block => format!("block_{}", AXES[axis]),
                    Index::Thread => format!("thread_{}", AXES[axis]),
                };
                (Range::Positions { launch, coordinate }.named(format!("all_{name}")), name)
            }
            Atom::Strided(Coordinate { axis, .. }, _) => {
                (self.whole_loop(atom)?, format!("strided_{}", AXES[axis]))
            }
            Atom::Counter(_) => (self.whole_loop(atom)?, "turns".to_owned()),
        };
        Some(self.limited(whole, &atom.clone().into(), guards, &name))
    }

    fn limited(&mut self, whole: Range, terms: &Polynomial, guards: &BTreeSet<Guard>, name: &str) -> Range {
        let mut kept = Vec::new();
        for (Limit { is_upper, bound, factor }, guard) in limits(terms, guards) {
            // No atom is negative in the first place.
            if !is_upper
                && terms.as_multiple().is_some()
                && bound.as_constant().is_some_and(|least| least <= 0)
            {
                continue;
            }
            kept.extend(self.attempt(|this| {
                guard.fits.iter().try_for_each(|fit| this.fit(fit, UNGUARDED))?;
                Some(Limit { is_upper, bound: this.whole(&bound)?, factor })
            }));
        }
        if kept.is_empty() { whole } else { Range::Limited(Rc::new(whole), kept).named(name) }
    }

    /// A loop's atom starts in a known range, and takes a step only after a turn that met the loop's condition. By
    /// induction that condition is computed exactly in every turn, if it fits its type over this whole range.
    fn whole_loop(&mut self, atom: &Atom) -> Option<Range> {
        if let Some(known) = self.loops.get(atom) {
            return known.clone();
        }
        let induction = self.member.behaviour.inductions.get(atom)?;
        self.loops.insert(atom.clone(), None);
        let mut ends =
            limits(&atom.clone().into(), &induction.to_go_on).into_iter().filter(|(limit, _)| limit.is_upper);
        ends.find_map(|(Limit { is_upper, bound, factor }, guard)| {
            self.attempt(|this| {
                let (first, name) = match *atom {
                    Atom::Strided(coordinate, _) => {
                        (this.atom(&Atom::Position(coordinate), UNGUARDED)?, "reached")
                    }
                    _ => (Range::Number(0), "all_turns"),
                };
                let going_on = Range::Limited(
                    Rc::new(Range::Naturals),
                    vec![Limit { is_upper, bound: this.whole(&bound)?, factor }],
                );
                let whole =
                    Range::Union(vec![first, going_on.plus(this.whole(&induction.step)?)]).named(name);
                this.loops.insert(atom.clone(), Some(whole.clone()));
                guard.fits.iter().try_for_each(|fit| this.fit(fit, UNGUARDED)).map(|()| whole)
            })
        })
    }
}
