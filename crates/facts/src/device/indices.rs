//! The values that an array's index takes in one thread: a typical one, or a range that holds them all.

use super::Builtin;
use crate::Program;
use crate::host::{Access, Part};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};

/// The least and the greatest value.
pub type Interval = (i64, i64);

/// How a local variable gets its values.
#[derive(Clone, Copy)]
enum Local {
    Only(NodeId),
    Counter(Counter),
    /// It starts with this value.
    Changing(Option<NodeId>),
}

/// `for (k = first; k < limit; k += step)`, or one that counts down, where nothing else changes `k`.
#[derive(Clone, Copy)]
struct Counter {
    first: NodeId,
    limit: NodeId,
    includes_limit: bool,
    is_rising: bool,
    /// `None` is 1.
    step: Option<NodeId>,
    body: NodeId,
}

#[derive(Clone, Copy)]
pub struct Thread {
    pub index: [u32; 3],
    pub block: [u32; 3],
    /// Gives one value and no proof: loops are in their first trip, and what all threads share is 1.
    pub is_sample: bool,
}

pub struct Indices<'p> {
    program: &'p Program<'p>,
    /// The values of the kernel's template parameters.
    arguments: &'p [(DeclarationId, i64)],
    locals: RefCell<FxHashMap<DeclarationId, Local>>,
    /// Whether each node is the same in all builds, as far as its constants are.
    sure: RefCell<FxHashMap<NodeId, bool>>,
    /// The constants that the ranges so far rest on.
    pub constants: RefCell<BTreeSet<NodeId>>,
}

impl<'p> Indices<'p> {
    pub fn new(program: &'p Program<'p>, arguments: &'p [(DeclarationId, i64)]) -> Self {
        let (locals, sure, constants) = Default::default();
        Self { program, arguments, locals, sure, constants }
    }

    pub fn range(&self, node: NodeId, thread: Thread) -> Option<Interval> {
        self.evaluate(node, thread, 0)
    }

    fn evaluate(&self, node: NodeId, thread: Thread, depth: usize) -> Option<Interval> {
        let (program, syntax) = (self.program, self.program.syntax);
        let (part, point) =
            (|node| self.evaluate(node, thread, depth + 1), |value: i64| Some((value, value)));
        if let Some(value) = syntax[node].value {
            self.constants.borrow_mut().extend((!thread.is_sample).then_some(node));
            return point(value);
        }
        if depth > 40 || !thread.is_sample && !self.is_sure(node) {
            return None;
        }
        let range = match (program.builtin_axis(node), &syntax[node].kind, &syntax[node].children[..]) {
            (Some((Builtin::ThreadIdx, axis)), ..) => point(thread.index[axis].into()),
            (Some((Builtin::BlockDim, axis)), ..) => point(thread.block[axis].into()),
            (Some(_), ..) => thread.is_sample.then_some((1, 1)),
            (_, Kind::Implicit | Kind::Parentheses, &[inner]) | (_, Kind::Cast, &[.., inner]) => part(inner),
            (_, Kind::Name, _) => self.variable(node, thread, depth),
            (_, Kind::Binary(operator), &[left, right]) => {
                let is_unsigned = syntax.type_of(left).kind == TypeKind::Integer { signed: false };
                match (operator.as_str(), part(left), part(right)) {
                    ("&&", Some((0, 0)), _) | ("&&", _, Some((0, 0))) => point(0),
                    ("||", Some((1.., _)), _) | ("||", _, Some((1.., _))) => point(1),
                    (_, Some(left), Some(right)) => combine(operator, left, right),
                    ("&", _, Some((0.., mask))) if !thread.is_sample => Some((0, mask)),
                    ("%", _, Some((1.., divisor))) if !thread.is_sample && is_unsigned => {
                        Some((0, divisor - 1))
                    }
                    _ => None,
                }
            }
            (_, Kind::Conditional, &[test, yes, no]) => match part(test) {
                Some((0, 0)) => part(no),
                Some((1.., _)) => part(yes),
                _ => part(yes).zip(part(no)).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            },
            _ => None,
        };
        // A value that its type may not hold could have wrapped.
        let ty = syntax.type_of(node);
        let bits = ty.bytes.map_or(31, |bytes| (8 * bytes).clamp(1, 32) - 1);
        range.filter(|&(least, most)| match ty.kind {
            TypeKind::Bool => least >= 0 && most <= 1,
            TypeKind::Integer { signed } => least >= if signed { -1 << bits } else { 0 } && most < 1 << bits,
            TypeKind::Other => least >= 0 && most < 1 << bits,
            _ => false,
        })
    }

    fn is_sure(&self, node: NodeId) -> bool {
        *self.sure.borrow_mut().entry(node).or_insert_with(|| !self.program.names_vary(node))
    }

    fn variable(&self, name: NodeId, thread: Thread, depth: usize) -> Option<Interval> {
        let syntax = self.program.syntax;
        let (variable, part) = (syntax[name].declaration?, |node| self.evaluate(node, thread, depth + 1));
        if let Some(&(_, value)) = self.arguments.iter().find(|it| it.0 == variable) {
            return Some((value, value));
        }
        if syntax[variable].kind == Kind::Parameter {
            return thread.is_sample.then_some((1, 1));
        }
        let local = *self.locals.borrow_mut().entry(variable).or_insert_with(|| self.classify(name));
        match local {
            Local::Only(value) => part(value),
            Local::Changing(first) => part(first.filter(|_| thread.is_sample)?),
            Local::Counter(counter) if thread.is_sample => part(counter.first),
            Local::Counter(counter) => {
                syntax.ancestors(name).find(|&it| it == counter.body)?;
                let (first, limit) = (part(counter.first)?, part(counter.limit)?);
                let step = counter.step.map_or(Some((1, 1)), part).filter(|it| it.0 > 0)?;
                let margin = i64::from(!counter.includes_limit);
                if !counter.is_rising {
                    // An unsigned counter that passes 0 wraps.
                    return (limit.0 + margin >= step.1
                        || syntax.type_of(name).kind == TypeKind::Integer { signed: true })
                    .then_some(((limit.0 + margin).min(first.1), first.1));
                }
                let most = limit.1 - margin;
                let unreached = if first.0 == first.1 && step.0 == step.1 {
                    (most - first.0).rem_euclid(step.0)
                } else {
                    0
                };
                // The body of a loop that makes no trip needs no range.
                Some(if most < first.0 { (0, 0) } else { (first.0, most - unreached) })
            }
        }
    }

    fn classify(&self, name: NodeId) -> Local {
        let (program, syntax) = (self.program, self.program.syntax);
        let definition =
            syntax[name].declaration.and_then(|it| syntax[it].definition.filter(|_| !syntax[it].is_static));
        let counter = || {
            let for_loop = syntax.ancestors(definition?).nth(1).filter(|&it| syntax[it].kind == Kind::For)?;
            let &[_, test, advance, body] = &syntax[for_loop].children[..] else { return None };
            let [(Part::Whole, Access::Assigned(first)), (Part::Whole, Access::Updated(update))] =
                program.changes(name).ok()?[..]
            else {
                return None;
            };
            let (Kind::Binary(comparison), &[counted, limit]) =
                (&syntax[test].kind, &syntax[test].children[..])
            else {
                return None;
            };
            let (Kind::Unary(operator) | Kind::Binary(operator)) = &syntax[update].kind else { return None };
            let is_rising = match (operator.as_str(), comparison.as_str()) {
                ("++" | "+=", "<" | "<=") => true,
                ("--" | "-=", ">" | ">=") => false,
                _ => return None,
            };
            let is_plain = update == advance
                && syntax[syntax.stripped(counted)].declaration == syntax[name].declaration
                && syntax.type_of(name).bytes >= Some(4);
            let step = syntax[update].children.get(1).copied();
            is_plain.then_some(Counter {
                first,
                limit,
                includes_limit: comparison.ends_with('='),
                is_rising,
                step,
                body,
            })
        };
        let changing = || Local::Changing(definition.and_then(|it| program.initialiser(it)));
        program
            .only_value(name)
            .map(Local::Only)
            .or_else(|| counter().map(Local::Counter))
            .unwrap_or_else(changing)
    }

    /// Whether a `for` loop counts between known limits, and runs its body at least once.
    pub fn makes_a_trip(&self, for_loop: NodeId, thread: Thread) -> bool {
        let syntax = self.program.syntax;
        let trips = || {
            let counted = *syntax[*syntax[for_loop].children.get(1)?].children.first()?;
            let Local::Counter(counter) = self.classify(syntax.stripped(counted)) else { return None };
            let (first, limit) = (self.range(counter.first, thread)?, self.range(counter.limit, thread)?);
            let is_own = syntax[counter.body].parent == Some(for_loop);
            Some(is_own && if counter.is_rising { first.1 < limit.0 } else { first.0 > limit.1 })
        };
        trips() == Some(true)
    }

    /// False if a condition around the node, or an early exit before it, keeps the thread away.
    pub fn may_reach(&self, node: NodeId, thread: Thread) -> bool {
        let syntax = self.program.syntax;
        let is = |test: NodeId, holds: bool| {
            self.range(test, thread).is_some_and(|it| if holds { it.0 > 0 } else { it == (0, 0) })
        };
        // Without an initialiser or a declaration, the test is the first child.
        let parts = |it: NodeId| match &syntax[it].children[..] {
            parts @ [test, ..]
                if !matches!(syntax[*test].kind, Kind::Variable | Kind::Declarations)
                    && self.has_plain_test(it) =>
            {
                parts
            }
            _ => &[],
        };
        let leaves = |&earlier: &NodeId| {
            let last = |it: NodeId| {
                syntax[it].children.last().copied().filter(|_| syntax[it].kind == Kind::Block).unwrap_or(it)
            };
            syntax[earlier].kind == Kind::If
                && matches!(parts(earlier), &[test, then] if matches!(syntax[last(then)].kind, Kind::Return | Kind::Continue | Kind::Break) && is(test, true))
        };
        let inner = std::iter::once(node).chain(syntax.ancestors(node));
        !inner.zip(syntax.ancestors(node)).any(|(child, parent)| match syntax[parent].kind {
            Kind::If | Kind::Conditional => match *parts(parent) {
                [test, yes, ..] if child == yes => is(test, false),
                [test, _, no] if child == no => is(test, true),
                _ => false,
            },
            Kind::Block => syntax[parent].children.iter().take_while(|&&it| it != child).any(leaves),
            _ => false,
        })
    }

    fn has_plain_test(&self, choice: NodeId) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let end = syntax[syntax[choice].children[0]].span.as_ref().map(|it| (it.file, it.range.end));
        end.is_some_and(|end| program.text.token(end.0, program.text.index_at(end)) != ";")
    }
}

fn combine(operator: &str, a: Interval, b: Interval) -> Option<Interval> {
    let corners = |operation: fn(i64, i64) -> Option<i64>| {
        let all = [operation(a.0, b.0)?, operation(a.0, b.1)?, operation(a.1, b.0)?, operation(a.1, b.1)?];
        Some((*all.iter().min()?, *all.iter().max()?))
    };
    let truth = |always: bool, never: bool| Some((i64::from(always), i64::from(!never)));
    let (are_points, are_natural) = (a.0 == a.1 && b.0 == b.1, a.0 >= 0 && b.0 >= 0);
    let are_apart = a.1 < b.0 || b.1 < a.0;
    match operator {
        "+" => corners(i64::checked_add),
        "-" => corners(i64::checked_sub),
        "*" => corners(i64::checked_mul),
        "/" if b.0 > 0 => corners(i64::checked_div),
        "<<" if are_natural && b.1 < 31 => corners(|a, b| a.checked_mul(1 << b)),
        ">>" if are_natural && b.1 < 32 => corners(|a, b| Some(a >> b)),
        "%" if are_points => corners(i64::checked_rem),
        "%" if are_natural && b.0 > 0 => Some((0, a.1.min(b.1 - 1))),
        "&" | "&&" if are_points => {
            corners(if operator == "&" { |a, b| Some(a & b) } else { |_, _| Some(1) })
        }
        "&" if are_natural => Some((0, a.1.min(b.1))),
        "|" if are_points => corners(|a, b| Some(a | b)),
        "^" if are_points => corners(|a, b| Some(a ^ b)),
        "||" if (a, b) == ((0, 0), (0, 0)) => Some((0, 0)),
        "<" => truth(a.1 < b.0, a.0 >= b.1),
        "<=" => truth(a.1 <= b.0, a.0 > b.1),
        ">" => combine("<", b, a),
        ">=" => combine("<=", b, a),
        "==" => truth(are_points && a == b, are_apart),
        "!=" => truth(are_apart, are_points && a == b),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::combine;

    #[test]
    fn a_range_holds_every_result() {
        let intervals: Vec<_> = (-3..6).flat_map(|least| (least..6).map(move |most| (least, most))).collect();
        for operator in ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "<=", ">", ">=", "==", "!="]
        {
            for (&a, &b) in intervals.iter().flat_map(|a| intervals.iter().map(move |b| (a, b))) {
                let Some((least, most)) = combine(operator, a, b) else { continue };
                for (x, y) in (a.0..=a.1).flat_map(|x| (b.0..=b.1).map(move |y| (x, y))) {
                    let (exact, _) = combine(operator, (x, x), (y, y)).unwrap();
                    assert!((least..=most).contains(&exact), "{a:?} {operator} {b:?} at {x}, {y}");
                }
            }
        }
    }
}
