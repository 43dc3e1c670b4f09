//! Finds the pairs of shifts that nvcc makes one rotation of, which takes its amount modulo the width.

use super::Fixed;
use super::written::{exact_span, is_generic, is_same};
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_facts::values::{Bounder, Bounds};
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};
use waveport_ir::{FindingId, Repair};

#[derive(Clone, Copy)]
struct Shift {
    is_left: bool,
    value: NodeId,
    amount: NodeId,
}

impl Shift {
    fn at(syntax: &Syntax, node: NodeId) -> Option<Self> {
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Binary(operator), &[value, amount]) if operator == "<<" || operator == ">>" => {
                Some(Self { is_left: operator == "<<", value, amount })
            }
            _ => None,
        }
    }

    /// A call of a function that only shifts one unsigned word by another.
    fn in_helper(program: &Program<'_>, call: NodeId) -> Option<Self> {
        let syntax = program.syntax;
        let (helper, &[value, amount]) =
            (syntax.definition(syntax[call].declaration?)?, syntax.arguments(call))
        else {
            return None;
        };
        let &[statement] = &syntax[syntax.body(helper)?].children[..] else { return None };
        let shift = Self::at(syntax, syntax.stripped(*syntax[statement].children.first()?))?;
        let parameters =
            program.parameters(helper).into_iter().map(|parameter| syntax[parameter].declaration);
        let operands =
            [shift.value, shift.amount].map(|operand| syntax[syntax.stripped(operand)].declaration);
        let ty = syntax.type_of(shift.value);
        let is_word = ty.kind == TypeKind::Integer { signed: false } && ty.bytes == Some(4);
        (is_word && parameters.eq(operands)).then_some(Self { value, amount, ..shift })
    }

    fn rotates_with(self, program: &Program<'_>, other: Self, is_width: impl Fn(i64) -> bool) -> bool {
        let syntax = program.syntax;
        let is_rest_of = |rest: NodeId, amount: NodeId| {
            let rest = through_variable(program, rest);
            match (&syntax[rest].kind, &syntax[rest].children[..]) {
                (Kind::Binary(operator), &[whole, part]) if operator == "-" => {
                    syntax[whole].value.is_some_and(&is_width)
                        && is_same(syntax, part, amount)
                        && modulus(syntax, amount).is_none()
                }
                _ => false,
            }
        };
        self.is_left != other.is_left
            && is_same(syntax, self.value, other.value)
            && (is_rest_of(self.amount, other.amount) || is_rest_of(other.amount, self.amount))
    }
}

/// Whether a shift is one side of `x << n | x >> (WIDTH - n)`, of the same with `+`, or of their mirror images.
pub fn is_half(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let other = partner(program, node).and_then(|other| Shift::at(syntax, through_variable(program, other)));
    let (Some(own), Some(other)) = (Shift::at(syntax, node), other) else { return false };
    let width = 8 * syntax.type_of(syntax.stripped(own.value)).bytes.unwrap_or(4) as i64;
    // The instances of a template share one text.
    own.rotates_with(program, other, |whole| whole == width || whole == 32 && is_generic(program, node))
}

/// Masks the amounts in `left(x, n) | right(x, 32 - n)`.
pub fn by_helpers(program: &Program<'_>, bounder: &Bounder<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let amount = |node: NodeId| {
        let own =
            matches!(syntax[node].kind, Kind::Call { .. }).then(|| Shift::in_helper(program, node))??;
        let other = Shift::in_helper(program, through_variable(program, partner(program, node)?))?;
        let fits = bounder.bounds(own.amount).is_some_and(|amount| amount.is_within(Bounds::new(0.0, 32.0)));
        let is_joined_by_or =
            program.context(node).1.is_some_and(|both| syntax[both].kind == Kind::Binary("|".into()));
        (!fits && is_joined_by_or && own.rotates_with(program, other, |whole| whole == 32))
            .then_some(own.amount)
    };
    for amount in program.device_nodes().iter().copied().filter_map(amount) {
        match exact_span(program, amount) {
            Some(span) => fixed.repairs.push((span.file, Repair::wrap(span.range.clone(), "(", ") & 31"))),
            None => {
                let message =
                    "this may rotate by the width of the type or more, and a macro hides the amount";
                let advice = "mask the amount with `& 31`";
                fixed.refuse(program, amount, FindingId::WideShift, message, advice);
            }
        }
    }
}

/// What `|`, `+` or their assignments join a value with, at once or by way of a variable.
fn partner(program: &Program<'_>, node: NodeId) -> Option<NodeId> {
    let syntax = program.syntax;
    let holder = program.context(node).1.filter(|&user| syntax[user].kind == Kind::Variable);
    let names =
        holder.and_then(|variable| syntax[variable].declaration).map_or(&[][..], |named| program.uses(named));
    let use_site = match *names {
        [only] => only,
        [first, ..] if matches!(program.access(first), Access::Updated(_)) => first,
        _ => node,
    };
    let (own, Some(both)) = program.context(use_site) else { return None };
    let other = syntax.stripped(*syntax[both].children.iter().find(|&&child| child != own)?);
    match &syntax[both].kind {
        Kind::Binary(operator) if operator == "|" || operator == "+" => Some(other),
        Kind::Binary(operator) if operator == "|=" || operator == "+=" => {
            if syntax[both].children[0] == own {
                return Some(other);
            }
            let variable =
                syntax[other].declaration.filter(|&named| program.uses(named).first() == Some(&other))?;
            program.initialiser(syntax[variable].definition?)
        }
        _ => None,
    }
}

fn through_variable(program: &Program<'_>, node: NodeId) -> NodeId {
    let node = program.syntax.stripped(node);
    program.sole_value(node).map_or(node, |value| program.syntax.stripped(value))
}

/// The constant in `n % 32`.
pub fn modulus(syntax: &Syntax, amount: NodeId) -> Option<u64> {
    let amount = &syntax[syntax.stripped(amount)];
    let divisor = amount.children.last().filter(|_| amount.kind == Kind::Binary("%".into()))?;
    syntax[*divisor].value?.try_into().ok()
}
