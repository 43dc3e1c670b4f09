//! Where the overflow of a signed product shows in the result, and what nvcc then makes of it.

use super::written::{call_around, exact_span, is_generic, is_same};
use waveport_facts::Program;
use waveport_facts::values::{Bounder, Bounds};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{FileId, Repair};

/// Whether nvcc takes a product to fit, as clang does, so that it must not wrap. `operand` is the factor that is not constant.
pub fn is_ruled_out_by_nvcc(program: &Program<'_>, product: NodeId, operand: NodeId) -> bool {
    let syntax = program.syntax;
    let factor = syntax[product].children.iter().find_map(|&side| syntax[side].value);
    let (own, Some(user)) = program.context(product) else { return false };
    let other = syntax[user].children.iter().find(|&&side| side != own).and_then(|&side| syntax[side].value);
    let cancels = match &syntax[user].kind {
        Kind::Binary(operator) if operator == "/" => other == factor,
        Kind::Binary(operator) => matches!(operator.as_str(), "<" | ">" | "<=" | ">=") && other == Some(0),
        _ => false,
    };
    cancels || factor > Some(0) && lacks_sign_bit(program, operand) && !is_widened(program, product)
}

/// Whether a product may overflow although both compilers take it to be positive, as they do a square.
pub fn may_turn_negative(program: &Program<'_>, bounder: &Bounder<'_>, product: NodeId) -> bool {
    let syntax = program.syntax;
    let &[left, right] = &syntax[product].children[..] else { return false };
    let is_positive =
        is_same(syntax, left, right) || lacks_sign_bit(program, left) && lacks_sign_bit(program, right);
    let fits = || {
        let largest = |factor| bounder.bounds(factor).map(|it| it.least.abs().max(it.most.abs()));
        Some(largest(left)? * largest(right)? <= Bounds::of_type(syntax.type_of(product))?.most)
    };
    is_positive && fits() != Some(true)
}

/// The further repairs that such a product needs once it wraps. `None` if its overflow does not show.
///
/// nvcc widens it with the sign that it really has, but divides it by a constant as if it had none.
pub fn keep_use(program: &Program<'_>, product: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let (syntax, (own, user)) = (program.syntax, program.context(product));
    let converted = user.filter(|&user| syntax[user].kind == Kind::Cast).unwrap_or(own);
    if syntax.type_of(converted).bytes > syntax.type_of(product).bytes {
        return Some(Vec::new());
    }
    let (remainder, &[dividend, modulus]) = (user?, &syntax[user?].children[..]) else { return None };
    let is_plain = matches!(&syntax[remainder].kind, Kind::Binary(operator) if operator == "%")
        && dividend == own
        && syntax[modulus].value > Some(0)
        && syntax.type_of(remainder).name == "int"
        && !is_generic(program, remainder);
    let cast = |(node, ty)| {
        let span = exact_span(program, node).filter(|_| is_plain)?;
        Some((span.file, call_around(program, span.file, span.range.clone(), ty)))
    };
    [(remainder, "(int)"), (modulus, "(unsigned)")].into_iter().map(cast).collect()
}

/// Only what the bits show counts: nvcc does not use the range of `threadIdx`.
fn lacks_sign_bit(program: &Program<'_>, mut value: NodeId) -> bool {
    let syntax = program.syntax;
    loop {
        let node = syntax.stripped(value);
        let ty = syntax.type_of(node);
        if ty.kind == (TypeKind::Integer { signed: false }) && ty.bytes.is_some_and(|bytes| bytes < 4) {
            return true;
        }
        value = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Binary(operator), sides) if operator == "&" => {
                let is_mask = |mask| (0..=i32::MAX.into()).contains(&mask);
                return sides.iter().any(|&side| syntax[side].value.is_some_and(is_mask));
            }
            _ => match program.sole_value(node) {
                Some(initialiser) if syntax.descendants(initialiser).last() < Some(node) => initialiser,
                _ => return false,
            },
        };
    }
}

/// Whether the value becomes a float or a wider integer, for which nvcc uses the sign that it really has.
fn is_widened(program: &Program<'_>, value: NodeId) -> bool {
    let syntax = program.syntax;
    let onward = |node: NodeId| match syntax[node].parent.map(|user| (user, &syntax[user].kind)) {
        Some((user, Kind::Implicit | Kind::Parentheses | Kind::Cast)) => vec![user],
        Some((user, Kind::Binary(operator))) if operator == "+" => vec![user],
        Some((user, Kind::Variable)) => {
            syntax[user].declaration.map_or(Vec::new(), |it| program.uses(it).to_vec())
        }
        _ => Vec::new(),
    };
    waveport_facts::flood([value], onward).into_iter().any(|node| {
        let ty = syntax.type_of(node);
        ty.kind == TypeKind::Float || ty.bytes > syntax.type_of(value).bytes
    })
}
