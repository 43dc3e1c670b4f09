//! Writes the C++ that works out, at the launch, which values an index can take.

use crate::fuse::member::Member;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Atom, Coordinate, Field, Fit, Guard, Index, Polynomial, Value};
use waveport_facts::text::words_in;

pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The statements and conditions of a launcher, as they accumulate.
#[derive(Clone, Default)]
pub struct Check {
    /// The name of each range, by the expression that gives it.
    pub ranges: IndexMap<String, String>,
    /// The names of the fields of structs that it reads.
    pub fields: BTreeMap<Field, String>,
    pub conditions: IndexSet<String>,
    /// The whole range of each loop's atom, by member.
    loops: BTreeMap<(usize, Atom), Option<String>>,
    /// Names that are in use.
    pub taken: BTreeSet<String>,
}

/// An argument, as the launcher has it.
pub struct Argument {
    pub name: String,
    /// Of an integer: its bits, and whether it is signed.
    pub integer: Option<(u32, bool)>,
    pub is_pointer: bool,
}

/// Writes the ranges of one member.
pub struct Ranges<'a> {
    pub check: &'a mut Check,
    pub member: (usize, &'a Member<'a>),
    /// The first member that has its shape.
    pub launch: usize,
    pub arguments: &'a BTreeMap<usize, Argument>,
    pub is_reserved: &'a dyn Fn(&str) -> bool,
}

impl Check {
    pub fn fresh_name(&mut self, wanted: &str, is_reserved: &dyn Fn(&str) -> bool) -> String {
        let is_free = |name: &String| !is_reserved(name) && !self.taken.contains(name);
        // A whole family of names may be reserved.
        let stems = std::iter::repeat_n(wanted.trim_end_matches('_'), 999).chain(std::iter::repeat("value"));
        let numbered = stems.zip(2..).map(|(stem, number)| format!("{stem}_{number}"));
        let name = std::iter::once(wanted.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }

    /// The ranges that the conditions depend on, in order, each with its name.
    pub fn used_ranges(&self) -> Vec<(&String, &String)> {
        let mut wanted: BTreeSet<_> = self.conditions.iter().flat_map(|it| words_in(it.as_bytes())).collect();
        let mut used = Vec::new();
        for (expression, name) in self.ranges.iter().rev() {
            if wanted.contains(name.as_str()) {
                wanted.extend(words_in(expression.as_bytes()));
                used.insert(0, (expression, name));
            }
        }
        used
    }

    /// The name of an argument or of a field of one.
    pub fn field(
        &mut self,
        field: Field,
        arguments: &BTreeMap<usize, Argument>,
        is_reserved: &dyn Fn(&str) -> bool,
    ) -> String {
        let argument = &arguments[&field.value];
        let is_whole = argument.integer.is_some() || argument.is_pointer;
        if is_whole
            && field.offset == 0
            && field.bytes * 8 == u64::from(argument.integer.map_or(64, |it| it.0))
        {
            return argument.name.clone();
        }
        if !self.fields.contains_key(&field) {
            let name = self.fresh_name(
                &format!("{}_at_{}", argument.name.trim_end_matches('_'), field.offset),
                is_reserved,
            );
            self.fields.insert(field, name);
        }
        self.fields[&field].clone()
    }
}

/// In brackets, if it is a sum or a union.
pub fn bracketed(expression: &str) -> String {
    let mut depth = 0;
    let is_compound = expression.bytes().skip(1).any(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0 && b"+-|/".contains(&byte)
    });
    if is_compound || expression.starts_with('(') { format!("({expression})") } else { expression.to_owned() }
}

/// The upper limits, which are exclusive, and the lower ones that guards put on some terms. Each has the positive
/// factor by which the terms are multiplied for it.
pub fn limits<'a>(
    terms: &Polynomial,
    guards: &'a BTreeSet<Guard>,
) -> Vec<(bool, Polynomial, i64, &'a Guard)> {
    let limit = |guard: &'a Guard| {
        let (varying, rest) = guard.slack.split();
        let factor =
            varying.multiple_within(terms).filter(|_| varying.terms().count() == terms.terms().count())?;
        Some(if factor < 0 {
            (true, &rest + &1.into(), -factor, guard)
        } else {
            (false, -&rest, factor, guard)
        })
    };
    guards.iter().filter_map(limit).collect()
}

impl Ranges<'_> {
    /// What `write` adds to the check stays only if it succeeds.
    pub fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.check.clone();
        let result = write(self);
        if result.is_none() {
            *self.check = before;
        }
        result
    }

    /// Requires what makes a value exact.
    pub fn require(&mut self, value: &Value, guards: &BTreeSet<Guard>) -> Option<()> {
        value.fits.iter().try_for_each(|fit| self.fit(fit, guards))
    }

    fn fit(&mut self, Fit { value, bits, signed, .. }: &Fit, guards: &BTreeSet<Guard>) -> Option<()> {
        let holds_anyway = match (value.as_multiple(), value.as_constant()) {
            (Some((Atom::Argument(field), 1)), _) => {
                let is_whole = |it: &(u32, bool)| field.bytes * 8 == u64::from(it.0);
                let (own_bits, is_signed) = self.arguments[&field.value]
                    .integer
                    .filter(is_whole)
                    .unwrap_or((field.bytes as u32 * 8, true));
                (own_bits, is_signed) == (*bits, *signed) || own_bits < *bits && (*signed || !is_signed)
            }
            // `suits` has seen to these.
            (Some((Atom::Position(Coordinate { index: Index::Global, axis }), 1)), _) => {
                *bits == 64 || *bits == 32 && (!signed || *axis > 0)
            }
            (Some((Atom::Position(_) | Atom::BlockSize(_) | Atom::GridSize(_), 1)), _) => *bits >= 32,
            (_, constant) => constant.is_some_and(|it| (0..1 << (*bits - 1).min(62)).contains(&it)),
        };
        if holds_anyway {
            return Some(());
        }
        let ty = match (bits, signed) {
            (8, true) => "signed char",
            (8, false) => "unsigned char",
            (16, true) => "short",
            (16, false) => "unsigned short",
            (32, true) => "int",
            (32, false) => "unsigned",
            (_, true) => "long long",
            (_, false) => "size_t",
        };
        let mut condition = |guards| Some(format!("wp_fits<{ty}>({})", self.of(value, guards)?));
        let guarded = condition(guards)?;
        let is_implied = !guards.is_empty() && value.as_multiple().is_some() && {
            let unguarded = self.of(value, &BTreeSet::new());
            unguarded.is_some_and(|it| self.check.conditions.contains(&format!("wp_fits<{ty}>({it})")))
        };
        self.check.conditions.extend((!is_implied).then_some(guarded));
        Some(())
    }

    /// An expression that converts to `wp_range`.
    pub fn of(&mut self, polynomial: &Polynomial, guards: &BTreeSet<Guard>) -> Option<String> {
        let (mut rest, mut terms) = (polynomial.clone(), Vec::new());
        // A guard on a sum of terms says more than its terms' own ranges do.
        for (varying, _) in guards.iter().map(|guard| guard.slack.split()) {
            let sum = varying
                .divided(waveport_facts::device::common_divisor(varying.terms().map(|it| it.1)).max(1));
            let Some(scale) = rest.multiple_within(&sum).filter(|_| sum.as_multiple().is_none()) else {
                continue;
            };
            let (sum, scale) = if scale < 0 { (-&sum, -scale) } else { (sum, scale) };
            let single = |guard: &&Guard| guard.slack.split().0.as_multiple().is_some();
            let whole = self.of(&sum, &guards.iter().filter(single).cloned().collect())?;
            terms.push((scale, vec![(self.limited(bracketed(&whole), &sum, guards, "index"), true)]));
            rest = &rest - &(&sum * &scale.into());
        }
        let mut rest: Vec<_> = rest.terms().collect();
        rest.sort_by_key(|&(factors, coefficient)| (factors.is_empty(), coefficient < 0));
        for (factors, coefficient) in rest {
            let factors = factors.iter().map(|atom| self.atom(atom, guards));
            terms.push((coefficient, factors.collect::<Option<_>>()?));
        }
        Some(sum_text(terms))
    }

    /// With whether it is a `wp_range` already.
    fn atom(&mut self, atom: &Atom, guards: &BTreeSet<Guard>) -> Option<(String, bool)> {
        let launch = format!("launch[{}]", self.launch);
        let (whole, name) = match atom {
            &Atom::Argument(field) => {
                return Some((self.check.field(field, self.arguments, self.is_reserved), false));
            }
            &Atom::BlockSize(axis) => return Some((format!("{launch}.block.{}", AXES[axis]), false)),
            &Atom::GridSize(axis) => return Some((format!("{launch}.grid.{}", AXES[axis]), false)),
            Atom::Quotient(quotient) if atom.is_uniform() => {
                let mut operand = |value: &Polynomial| {
                    let fit = Fit {
                        value: value.clone(),
                        bits: quotient.bits,
                        signed: quotient.signed,
                        is_lasting: true,
                    };
                    self.fit(&fit, &BTreeSet::new())?;
                    self.of(value, &BTreeSet::new())
                };
                let (dividend, divisor) = (operand(&quotient.dividend)?, operand(&quotient.divisor)?);
                let divisor = if divisor.contains(' ') { format!("({divisor})") } else { divisor };
                let dividend = if dividend.contains("wp_range") {
                    bracketed(&dividend)
                } else {
                    format!("wp_range({dividend})")
                };
                return Some((format!("({dividend} / {divisor})"), true));
            }
            Atom::Quotient(_) | Atom::Opaque(_) => return None,
            &Atom::Position(Coordinate { axis, index }) => {
                let kind = ["global", "block", "thread"][index as usize];
                let name = if index == Index::Global {
                    ["i", "j", "k"][axis].to_owned()
                } else {
                    format!("{kind}_{}", AXES[axis])
                };
                (
                    self.named(format!("{launch}.{kind}_indices(wp_{})", AXES[axis]), &format!("all_{name}")),
                    name,
                )
            }
            Atom::Strided(Coordinate { axis, .. }, _) => {
                (self.whole_loop(atom)?, format!("strided_{}", AXES[*axis]))
            }
            Atom::Counter(_) => (self.whole_loop(atom)?, "turns".to_owned()),
        };
        Some((self.limited(whole, &atom.clone().into(), guards, &name), true))
    }

    fn named(&mut self, expression: String, wanted: &str) -> String {
        if !self.check.ranges.contains_key(&expression) {
            let name = self.check.fresh_name(wanted, self.is_reserved);
            self.check.ranges.insert(expression.clone(), name);
        }
        self.check.ranges[&expression].clone()
    }

    fn limited(&mut self, whole: String, terms: &Polynomial, guards: &BTreeSet<Guard>, name: &str) -> String {
        let mut expression = whole.clone();
        for (is_upper, limit, factor, guard) in limits(terms, guards) {
            let is_idle =
                !is_upper && terms.as_multiple().is_some() && limit.as_constant().is_some_and(|it| it <= 0);
            let limit = self.attempt(|this| {
                guard
                    .fits
                    .iter()
                    .try_for_each(|fit| this.fit(fit, &BTreeSet::new()).filter(|()| !is_idle))?;
                this.of(&limit, &BTreeSet::new()).filter(|_| !is_idle)
            });
            if let Some(limit) = limit {
                let factor = if factor == 1 { String::new() } else { format!(", {factor}") };
                expression += &format!(".{}({limit}{factor})", if is_upper { "below" } else { "from" });
            }
        }
        if expression == whole { whole } else { self.named(expression, name) }
    }

    /// A loop's atom starts in a known range, and takes a step only after a turn that met the loop's condition. By
    /// induction that condition is computed exactly in every turn, if it fits its type over this whole range.
    fn whole_loop(&mut self, atom: &Atom) -> Option<String> {
        let key = (self.member.0, atom.clone());
        if let Some(known) = self.check.loops.get(&key) {
            return known.clone();
        }
        let induction = self.member.1.behaviour.inductions.get(atom)?;
        let none = BTreeSet::new();
        self.check.loops.insert(key.clone(), None);
        let mut ends = limits(&atom.clone().into(), &induction.to_go_on).into_iter().filter(|it| it.0);
        ends.find_map(|(_, limit, factor, guard)| {
            self.attempt(|this| {
                let (first, name) = match *atom {
                    Atom::Strided(coordinate, _) => {
                        (this.atom(&Atom::Position(coordinate), &none)?.0, "reached")
                    }
                    _ => ("0".to_owned(), "all_turns"),
                };
                let (limit, step) = (this.of(&limit, &none)?, this.of(&induction.step, &none)?);
                let factor = if factor == 1 { String::new() } else { format!(", {factor}") };
                let whole = this
                    .named(format!("{first} | (wp_range::counting_below({limit}{factor}) + {step})"), name);
                this.check.loops.insert(key.clone(), Some(whole.clone()));
                guard.fits.iter().try_for_each(|fit| this.fit(fit, &none)).map(|()| whole)
            })
        })
    }
}

/// No operator may have two plain integers as its operands, since those could overflow.
fn sum_text(terms: Vec<(i64, Vec<(String, bool)>)>) -> String {
    let (mut text, count) = (String::new(), terms.len());
    for (position, (coefficient, mut factors)) in terms.into_iter().enumerate() {
        factors.sort_by_key(|&(_, is_range)| !is_range);
        let size = if position == 0 { coefficient } else { coefficient.abs() };
        if size != 1 || factors.is_empty() {
            factors.push((size.to_string(), false));
        }
        if !factors[0].1 && (factors.len() > 1 || position == 0 && count > 1) {
            factors[0].0 = format!("wp_range({})", factors[0].0);
        }
        if position > 0 {
            text += if coefficient < 0 { " - " } else { " + " };
        }
        text += &factors.into_iter().map(|it| it.0).collect::<Vec<_>>().join(" * ");
    }
    if text.is_empty() { "0".to_owned() } else { text }
}
