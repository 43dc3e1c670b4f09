//! Bounds that hold an expression's value in every thread of every launch.

use crate::Program;
use crate::device::Builtin;
use crate::host::{Access, Part};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Origin, Type, TypeKind};

/// The least and the greatest value, which may be infinite. A number that has bounds is not NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub least: f64,
    pub most: f64,
}

impl Bounds {
    const ANY_NUMBER: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);

    pub const fn new(least: f64, most: f64) -> Self {
        Self { least, most }
    }

    const fn exactly(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The values of an integer type. Those of a 64-bit type are rounded inwards, to ones that it holds.
    pub fn of_type(ty: &Type) -> Option<Self> {
        let count = 2f64.powi(8 * ty.bytes? as i32);
        let below = |limit: f64| (limit - 1.0).min(limit.next_down());
        match ty.kind {
            TypeKind::Bool => Some(Self::new(0.0, 1.0)),
            TypeKind::Integer { signed: true } => Some(Self::new(-count / 2.0, below(count / 2.0))),
            TypeKind::Integer { signed: false } => Some(Self::new(0.0, below(count))),
            _ => None,
        }
    }

    pub fn is_within(self, other: Self) -> bool {
        other.least <= self.least && self.most <= other.most
    }

    pub fn truncated(self) -> Self {
        self.map(f64::trunc)
    }

    fn map(self, rising: impl Fn(f64) -> f64) -> Self {
        Self::new(rising(self.least), rising(self.most))
    }

    fn joined(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    fn is_finite(self) -> bool {
        self.least.is_finite() && self.most.is_finite()
    }

    /// For an operation that only rises or only falls with each operand.
    fn corners(self, other: Self, operation: fn(f64, f64) -> f64) -> Option<Self> {
        let pairs = [self.least, self.most].map(|a| [other.least, other.most].map(|b| operation(a, b)));
        let results = pairs.into_iter().flatten().map(Self::exactly);
        results.reduce(Self::joined).filter(|_| self.is_finite() && other.is_finite())
    }
}

/// `None` stands for an operand of which nothing is known.
fn combine(operator: &str, left: Option<Bounds>, right: Option<Bounds>, is_integer: bool) -> Option<Bounds> {
    let (a, b) = (left?, right?);
    let (is_natural, are_natural) = (a.least >= 0.0, a.least >= 0.0 && b.least >= 0.0);
    let is_amount = b.is_within(Bounds::new(0.0, 31.0));
    match operator {
        "+" => a.corners(b, |a, b| a + b),
        "-" => a.corners(b, |a, b| a - b),
        "*" => a.corners(b, |a, b| a * b),
        "/" if b.least > 0.0 => {
            a.corners(b, |a, b| a / b).map(|it| if is_integer { it.truncated() } else { it })
        }
        "%" if b.least > 0.0 => {
            Some(Bounds::new(a.least.max(1.0 - b.most).min(0.0), a.most.min(b.most - 1.0).max(0.0)))
        }
        "<<" if is_amount => a.corners(b, |a, b| a * b.exp2()),
        ">>" if is_amount => a.corners(b, |a, b| (a / b.exp2()).floor()),
        ">>" if is_natural => Some(Bounds::new(0.0, a.most)),
        "&" => {
            let masks = [a, b].into_iter().filter(|mask| mask.least >= 0.0);
            Some(Bounds::new(0.0, masks.map(|mask| mask.most).reduce(f64::min)?))
        }
        "|" | "^" if are_natural => {
            let beyond = (a.most.max(b.most) as u128 + 1).checked_next_power_of_two()?;
            Some(Bounds::new(0.0, beyond as f64 - 1.0))
        }
        _ => None,
    }
}

/// Finds the bounds of expressions, and remembers them.
pub struct Bounder<'p> {
    program: &'p Program<'p>,
    known: RefCell<FxHashMap<NodeId, Option<Bounds>>>,
}

impl<'p> Bounder<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        Self { program, known: RefCell::default() }
    }

    pub fn bounds(&self, node: NodeId) -> Option<Bounds> {
        self.find(node, 0)
    }

    fn find(&self, node: NodeId, depth: usize) -> Option<Bounds> {
        const DEEPEST: usize = 60;
        let ty = self.program.syntax.type_of(node);
        let whole_type = Bounds::of_type(ty);
        if let Some(&known) = self.known.borrow().get(&node) {
            return known;
        }
        // A value that depends on itself meets this.
        self.known.borrow_mut().insert(node, whole_type);
        let computed = (depth < DEEPEST).then(|| self.compute(node, depth + 1)).flatten();
        let bounds = match whole_type {
            // A value that its type may not hold could have wrapped.
            Some(whole) => {
                Some(computed.map(Bounds::truncated).filter(|it| it.is_within(whole)).unwrap_or(whole))
            }
            None if ty.kind == TypeKind::Float => computed.and_then(|exact| rounded(exact, ty)),
            None => computed,
        };
        self.known.borrow_mut().insert(node, bounds);
        bounds
    }

    fn compute(&self, node: NodeId, depth: usize) -> Option<Bounds> {
        let (program, syntax) = (self.program, self.program.syntax);
        let part = |node| self.find(node, depth);
        let constant = syntax[node].value.map(|value| value as f64).or(syntax[node].float_value);
        let is_plain_literal = syntax[node].kind == Kind::Literal && syntax[node].origin != Origin::MacroBody;
        if let Some(value) = constant.filter(|_| is_plain_literal || !program.may_be_given(node)) {
            return (!value.is_nan()).then_some(Bounds::exactly(value));
        }
        match (program.builtin_axis(node), &syntax[node].kind, &syntax[node].children[..]) {
            (Some((Builtin::ThreadIdx, _)), ..) => Some(Bounds::new(0.0, 1023.0)),
            (Some((Builtin::BlockDim, _)), ..) => Some(Bounds::new(1.0, 1024.0)),
            (Some((Builtin::BlockIdx, _)), ..) => Some(Bounds::new(0.0, i32::MAX.into())),
            (Some((Builtin::GridDim, _)), ..) => Some(Bounds::new(1.0, i32::MAX.into())),
            (_, Kind::Cast, _) if program.is_reference_cast(node) => None,
            (_, Kind::Implicit | Kind::Parentheses, &[inner]) | (_, Kind::Cast, &[.., inner]) => part(inner),
            // libclang hides the call that `threadIdx.x` stands for behind its written form.
            (_, Kind::Implicit, &[written, ..]) if program.builtin_axis(written).is_some() => part(written),
            (_, Kind::Name, _) => self.variable(node, depth),
            (_, Kind::Unary(operator), &[operand]) if operator == "-" => {
                part(operand).map(|bounds| Bounds::new(-bounds.most, -bounds.least))
            }
            (_, Kind::Binary(operator), &[left, right]) => {
                combine(operator, part(left), part(right), syntax.type_of(node).kind != TypeKind::Float)
            }
            (_, Kind::Conditional, &[_, yes, no]) => Some(part(yes)?.joined(part(no)?)),
            (_, Kind::Call { .. }, _) => match program.library_callee(node) {
                Some(name) => {
                    // `max` of a signed and an unsigned number converts the former.
                    let result = Bounds::of_type(syntax.type_of(node)).unwrap_or(Bounds::ANY_NUMBER);
                    let argument =
                        |&argument: &NodeId| part(argument).filter(|bounds| bounds.is_within(result));
                    library(name, &syntax.arguments(node).iter().map(argument).collect::<Vec<_>>())
                }
                None => self.join(program.returned(node)?, depth),
            },
            _ => None,
        }
    }

    fn join(&self, values: Vec<NodeId>, depth: usize) -> Option<Bounds> {
        let each = values.into_iter().map(|value| self.find(value, depth));
        each.reduce(|a, b| Some(a?.joined(b?)))?
    }

    fn variable(&self, name: NodeId, depth: usize) -> Option<Bounds> {
        let syntax = self.program.syntax;
        let variable = syntax[name].declaration?;
        // The host may write to a variable of the device's.
        let is_local =
            !syntax[variable].is_static && matches!(syntax[variable].kind, Kind::Variable | Kind::Parameter);
        let is_value = !matches!(syntax[syntax[variable].ty].kind, TypeKind::Reference(_));
        if !is_local || !is_value {
            return None;
        }
        let assigned = self.assigned(name, depth);
        match Bounds::of_type(syntax.type_of(name)) {
            Some(whole) => Some(self.guarded(name, variable, assigned.unwrap_or(whole), depth)),
            None => assigned,
        }
    }

    /// What a variable is ever given. A signed counter is taken not to overflow, as every compiler takes it.
    fn assigned(&self, name: NodeId, depth: usize) -> Option<Bounds> {
        let syntax = self.program.syntax;
        let ty = syntax.type_of(name);
        let (mut values, mut updates) = (Vec::new(), Vec::new());
        for change in self.program.changes(name).ok()? {
            match change {
                (Part::Whole, Access::Assigned(value)) => values.push(value),
                (Part::Whole, Access::Updated(update)) => updates.push(update),
                _ => return None,
            }
        }
        let mut bounds = self.join(values, depth)?;
        for update in updates {
            let whole = Bounds::of_type(ty)?;
            let (Kind::Unary(operator) | Kind::Binary(operator)) = &syntax[update].kind else { return None };
            let step = syntax[update]
                .children
                .get(1)
                .map_or(Some(Bounds::exactly(1.0)), |&it| self.find(it, depth))?;
            let cannot_wrap = ty.kind == TypeKind::Integer { signed: true } && ty.bytes >= Some(4);
            bounds = match operator.as_str() {
                "++" | "+=" if cannot_wrap && step.least >= 0.0 => Bounds::new(bounds.least, whole.most),
                "--" | "-=" if cannot_wrap && step.least >= 0.0 => Bounds::new(whole.least, bounds.most),
                ">>=" | "/=" if step.least >= 1.0 => bounds.joined(Bounds::exactly(0.0)),
                _ => return None,
            };
        }
        Some(bounds)
    }

    /// Narrows the bounds of an integer variable by the tests that lead to this use of it.
    fn guarded(&self, name: NodeId, variable: DeclarationId, mut bounds: Bounds, depth: usize) -> Bounds {
        let (program, syntax) = (self.program, self.program.syntax);
        let uses = program.uses(variable).iter().filter(|&&other| program.access(other) != Access::Read);
        let changes: Vec<_> = uses.copied().collect();
        let function = syntax.function_around(name);
        let is_in_sight = |&change: &NodeId| {
            matches!(program.access(change), Access::Assigned(_) | Access::Updated(_))
                && syntax.function_around(change) == function
        };
        if !changes.iter().all(is_in_sight) {
            return bounds;
        }
        let is_changed_in = |part| syntax.descendants(part).any(|node| changes.binary_search(&node).is_ok());
        let inner = std::iter::once(name).chain(syntax.ancestors(name));
        for (child, parent) in
            inner.zip(syntax.ancestors(name)).take_while(|&(child, _)| Some(child) != function)
        {
            let (test, holds) = match (&syntax[parent].kind, &syntax[parent].children[..]) {
                (Kind::For, &[_, test, _, body]) | (Kind::While, &[test, body]) if child == body => {
                    (test, true)
                }
                (Kind::If | Kind::Conditional, &[test, yes, ..]) if child != test => (test, child == yes),
                _ => continue,
            };
            if !is_changed_in(child) && !is_changed_in(test) {
                bounds = self.tested(variable, bounds, test, holds, depth);
            }
        }
        bounds
    }

    fn tested(
        &self,
        variable: DeclarationId,
        bounds: Bounds,
        test: NodeId,
        holds: bool,
        depth: usize,
    ) -> Bounds {
        let syntax = self.program.syntax;
        let test = syntax.stripped(test);
        let (Kind::Binary(operator), &[left, right]) = (&syntax[test].kind, &syntax[test].children[..])
        else {
            return bounds;
        };
        if matches!((operator.as_str(), holds), ("&&", true) | ("||", false)) {
            return [left, right]
                .iter()
                .fold(bounds, |bounds, &part| self.tested(variable, bounds, part, holds, depth));
        }
        // A comparison that converts the variable may see another value.
        let tested = syntax.stripped(left);
        let is_variable = syntax[tested].kind == Kind::Name
            && syntax[tested].declaration == Some(variable)
            && Bounds::of_type(syntax.type_of(left)).is_some_and(|compared| bounds.is_within(compared));
        let Some(limit) = is_variable.then(|| self.find(right, depth)).flatten() else { return bounds };
        let at_most = |most: f64| Bounds::new(bounds.least, bounds.most.min(most).max(bounds.least));
        let at_least = |least: f64| Bounds::new(bounds.least.max(least).min(bounds.most), bounds.most);
        match (operator.as_str(), holds) {
            ("<", true) | (">=", false) => at_most(limit.most - 1.0),
            ("<=", true) | (">", false) => at_most(limit.most),
            (">", true) | ("<=", false) => at_least(limit.least + 1.0),
            (">=", true) | ("<", false) => at_least(limit.least),
            _ => bounds,
        }
    }
}

/// Leaves room for a float's rounding, and gives up near its largest value.
fn rounded(exact: Bounds, ty: &Type) -> Option<Bounds> {
    const ERROR: f64 = 1e-6;
    let widened = Bounds::new(exact.least - exact.least.abs() * ERROR, exact.most + exact.most.abs() * ERROR);
    let may_overflow = |end: f64| end.is_finite() && end.abs() > 1e30 || end.is_nan();
    (ty.bytes >= Some(4) && !may_overflow(widened.least) && !may_overflow(widened.most)).then_some(widened)
}

fn library(name: &str, arguments: &[Option<Bounds>]) -> Option<Bounds> {
    let bare = name.trim_start_matches("wp_").trim_start_matches("__");
    match (bare, arguments) {
        ("popc" | "clz" | "ffs", _) => Some(Bounds::new(0.0, 32.0)),
        ("popcll" | "clzll" | "ffsll", _) => Some(Bounds::new(0.0, 64.0)),
        ("saturatef", _) => Some(Bounds::new(0.0, 1.0)),
        // These return the other operand where one is NaN.
        ("fminf" | "fmin", &[Some(a), None] | &[None, Some(a)]) => {
            Some(Bounds { most: a.most, ..Bounds::ANY_NUMBER })
        }
        ("fmaxf" | "fmax", &[Some(a), None] | &[None, Some(a)]) => {
            Some(Bounds { least: a.least, ..Bounds::ANY_NUMBER })
        }
        ("min" | "umin" | "fminf" | "fmin", &[Some(a), Some(b)]) => {
            Some(Bounds::new(a.least.min(b.least), a.most.min(b.most)))
        }
        ("max" | "umax" | "fmaxf" | "fmax", &[Some(a), Some(b)]) => {
            Some(Bounds::new(a.least.max(b.least), a.most.max(b.most)))
        }
        (_, &[Some(a)]) => match bare.strip_suffix('f').unwrap_or(bare) {
            "floor" => Some(a.map(f64::floor)),
            "ceil" => Some(a.map(f64::ceil)),
            "trunc" => Some(a.truncated()),
            "round" | "rint" | "nearbyint" => Some(a.map(f64::round).joined(a.map(f64::round_ties_even))),
            "sqrt" if a.least >= 0.0 => Some(a.map(f64::sqrt)),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Bounds, combine};

    #[test]
    fn bounds_hold_every_result() {
        type Operation = fn(i64, i64) -> Option<i64>;
        let operations: [(&str, Operation); 10] = [
            ("+", i64::checked_add),
            ("-", i64::checked_sub),
            ("*", i64::checked_mul),
            ("/", i64::checked_div),
            ("%", i64::checked_rem),
            ("<<", |a, b| Some(if b < 0 { 0 } else { a << b })),
            (">>", |a, b| Some(a >> if b < 0 { 63 } else { b })),
            ("&", |a, b| Some(a & b)),
            ("|", |a, b| Some(a | b)),
            ("^", |a, b| Some(a ^ b)),
        ];
        let ranges: Vec<_> = (-4..7).flat_map(|least| (least..7).map(move |most| least..=most)).collect();
        let bounds =
            |range: &std::ops::RangeInclusive<i64>| Bounds::new(*range.start() as f64, *range.end() as f64);
        for (operator, operation) in operations {
            for (a, b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
                let Some(found) = combine(operator, Some(bounds(a)), Some(bounds(b)), true) else { continue };
                for (x, y) in a.clone().flat_map(|x| b.clone().map(move |y| (x, y))) {
                    let exact = Bounds::exactly(operation(x, y).unwrap() as f64);
                    assert!(exact.is_within(found), "{a:?} {operator} {b:?} at {x}, {y}");
                }
            }
        }
    }
}
