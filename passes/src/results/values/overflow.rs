//! Where the overflow of a signed product or sum shows in the result, and what nvcc then makes of it.
//!
//! Both compilers take the sum or the product of two natural numbers to be one too. But nvcc knows fewer numbers to be
//! natural, and it widens every number with the sign that it really has.

use super::written::{call_around, exact_span, is_generic, is_same};
use waveport_facts::values::{Bounder, Bounds};
use waveport_facts::{Program, flood};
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
        Kind::Binary(operator) => is_order(operator) && other == Some(0),
        _ => false,
    };
    cancels || factor > Some(0) && lacks_sign_bit(program, operand) && !is_widened(program, product)
}

/// The further repairs that a product of two run-time numbers needs once it wraps. `None` if the compilers agree on it.
pub fn wrap_of_variables(
    program: &Program<'_>,
    bounder: &Bounder<'_>,
    product: NodeId,
) -> Option<Vec<(FileId, Repair)>> {
    let syntax = program.syntax;
    let &[left, right] = &syntax[product].children[..] else { return None };
    let is_square = is_same(syntax, left, right);
    let by_bits = |value| lacks_sign_bit(program, value);
    let by_range = |value| {
        let natural = Bounds::of_type(syntax.type_of(product)).map(|whole| Bounds { least: 0.0, ..whole });
        by_bits(value)
            || bounder.bounds(value).zip(natural).is_some_and(|(own, natural)| own.is_within(natural))
    };
    let are_natural = |is_known: &dyn Fn(NodeId) -> bool| {
        is_square || [left, right].iter().all(|&factor| is_natural(program, factor, is_known))
    };
    if fits(program, bounder, product) || !are_natural(&by_range) {
        return None;
    }
    if is_square || by_bits(left) && by_bits(right) {
        return if is_widened(program, product) {
            Some(Vec::new())
        } else {
            divide_as_unsigned(program, product)
        };
    }
    // nvcc loses track of the sign in a hash, whose every step adds to the product.
    let is_added_to = program.context(product).1.is_some_and(|user| is_operator(program, user, &["+"]));
    let nvcc_agrees = are_natural(&by_bits) && !(is_added_to && feeds_itself(program, product));
    let shows = is_widened(program, product) || !nvcc_agrees && shows_sign(program, product);
    (shows && !program.becomes_index(product)).then(Vec::new)
}

/// The sums and differences that wrap under nvcc, where clang would make use of their fitting.
pub fn wrapping_sums(program: &Program<'_>, bounder: &Bounder<'_>) -> Vec<NodeId> {
    let syntax = program.syntax;
    let is_sum = |node: NodeId| {
        is_operator(program, node, &["+", "-"])
            && syntax.type_of(node).kind == TypeKind::Integer { signed: true }
    };
    let mut sums = Vec::new();
    for &node in program.device_nodes() {
        let has_natural_terms = || syntax[node].children.iter().all(|&term| lacks_sign_bit(program, term));
        if is_sum(node)
            && is_operator(program, node, &["+"])
            && has_natural_terms()
            && is_widened(program, node)
        {
            sums.push(node);
        }
        // clang turns `min(a + c, b + c)` into `min(a, b) + c`.
        let sources = |value: NodeId| [extremes(program, value), program.values_of(value)].concat();
        let stripped = |values: Vec<NodeId>| values.into_iter().map(|value| syntax.stripped(value));
        let rivals = flood(stripped(extremes(program, node)), |value| stripped(sources(value)));
        let rivals: Vec<_> = rivals.into_iter().filter(|&rival| is_sum(rival)).collect();
        let share_term = |one: NodeId, other: NodeId| {
            let has = |&term: &NodeId| syntax[other].children.iter().any(|&it| is_same(syntax, it, term));
            !is_same(syntax, one, other)
                && syntax[one].kind == syntax[other].kind
                && syntax[one].children.iter().any(has)
        };
        sums.extend(rivals.iter().filter(|&&one| rivals.iter().any(|&other| share_term(one, other))));
    }
    // An index or a size that overflows has no result to keep.
    sums.retain(|&sum| {
        !fits(program, bounder, sum) && program.comes_from_data(sum) && !program.becomes_index(sum)
    });
    sums.sort();
    sums.dedup();
    sums
}

/// The numbers of which a node picks the least or the greatest.
fn extremes(program: &Program<'_>, node: NodeId) -> Vec<NodeId> {
    let syntax = program.syntax;
    match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Conditional, &[test, yes, no]) => {
            let test = syntax.stripped(test);
            let is_compared =
                |&value: &NodeId| syntax[test].children.iter().any(|&side| is_same(syntax, side, value));
            let picks = matches!(&syntax[test].kind, Kind::Binary(it) if is_order(it))
                && [yes, no].iter().all(is_compared);
            if picks { [&[yes, no][..], &syntax[test].children].concat() } else { Vec::new() }
        }
        _ if matches!(program.library_callee(node), Some("min" | "max" | "wp_min" | "wp_max")) => {
            syntax.arguments(node).to_vec()
        }
        _ => Vec::new(),
    }
}

fn is_order(operator: &str) -> bool {
    matches!(operator, "<" | ">" | "<=" | ">=")
}

fn is_operator(program: &Program<'_>, node: NodeId, operators: &[&str]) -> bool {
    matches!(&program.syntax[node].kind, Kind::Binary(it) if operators.contains(&it.as_str()))
}

/// Whether a product or a sum cannot overflow.
pub fn fits(program: &Program<'_>, bounder: &Bounder<'_>, operation: NodeId) -> bool {
    let syntax = program.syntax;
    let largest = |&operand: &NodeId| bounder.bounds(operand).map(|it| it.least.abs().max(it.most.abs()));
    let operands = syntax[operation].children.iter().map(largest);
    let result: Option<f64> =
        if is_operator(program, operation, &["+", "-"]) { operands.sum() } else { operands.product() };
    result.zip(Bounds::of_type(syntax.type_of(operation))).is_some_and(|(result, whole)| result <= whole.most)
}

/// Whether a product's result, or that of its function, may be one of its factors later.
pub fn feeds_itself(program: &Program<'_>, product: NodeId) -> bool {
    let syntax = program.syntax;
    let function = syntax.function_around(product).and_then(|function| syntax[function].declaration);
    let is_own_result =
        |input: NodeId| input == product || function.is_some() && syntax[input].declaration == function;
    syntax[product].children.iter().any(|&factor| program.inputs_of(factor).any(is_own_result))
}

/// nvcc divides a product that it takes to be natural as if it had no sign, and clang would now see that it may have one.
fn divide_as_unsigned(program: &Program<'_>, product: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let (syntax, (own, user)) = (program.syntax, program.context(product));
    let (remainder, &[dividend, modulus]) = (user?, &syntax[user?].children[..]) else { return None };
    let is_plain = is_operator(program, remainder, &["%"])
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

/// Whether signed sums and products alone make a value of constants and of numbers that are known to be natural.
fn is_natural(program: &Program<'_>, value: NodeId, is_known: &dyn Fn(NodeId) -> bool) -> bool {
    let (syntax, mut holds) = (program.syntax, true);
    flood([value], |node| {
        let parts = match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if syntax[node].value >= Some(0) || is_known(node) => return Vec::new(),
            _ if syntax.type_of(node).kind != (TypeKind::Integer { signed: true }) => Vec::new(),
            (Kind::Implicit | Kind::Parentheses, &[inner]) => vec![inner],
            (Kind::Unary(operator), &[operand]) if operator == "++" => vec![operand],
            (Kind::Binary(_), operands) if is_operator(program, node, &["+", "+=", "*", "*=", "|", "^"]) => {
                operands.to_vec()
            }
            _ => program.values_of(node),
        };
        holds &= !parts.is_empty();
        parts
    });
    holds
}

/// Only what the bits show counts: nvcc does not use the range of `threadIdx`.
fn lacks_sign_bit(program: &Program<'_>, mut value: NodeId) -> bool {
    let syntax = program.syntax;
    loop {
        let node = syntax.stripped(value);
        let ty = syntax.type_of(node);
        let is_unsigned = ty.kind == TypeKind::Integer { signed: false };
        if is_unsigned && ty.bytes.is_some_and(|bytes| bytes < 4) {
            return true;
        }
        value = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Binary(operator), sides) if operator == "&" => {
                let is_mask = |mask| (0..=i32::MAX.into()).contains(&mask);
                return sides.iter().any(|&side| syntax[side].value.is_some_and(is_mask));
            }
            (Kind::Binary(operator), &[_, amount]) if operator == ">>" => {
                return is_unsigned && ty.bytes == Some(4) && syntax[amount].value > Some(0);
            }
            (Kind::Cast, &[.., operand]) if ty.bytes >= Some(4) => operand,
            _ => match program.sole_value(node) {
                Some(initialiser) if syntax.descendants(initialiser).last() < Some(node) => initialiser,
                _ => return false,
            },
        };
    }
}

/// The expressions that hold a value, or its sum with others.
fn holders(program: &Program<'_>, value: NodeId) -> impl Iterator<Item = NodeId> {
    let syntax = program.syntax;
    let uses = |variable: NodeId| {
        let is_variable = matches!(syntax[variable].kind, Kind::Variable | Kind::Name);
        syntax[variable].declaration.filter(|_| is_variable).map_or(&[][..], |it| program.uses(it))
    };
    let onward = |node: NodeId| match syntax[node].parent.map(|user| (user, &syntax[user].kind)) {
        _ if is_operator(program, node, &["=", "+=", "*="]) => {
            uses(syntax.stripped(syntax[node].children[0])).to_vec()
        }
        Some((user, Kind::Implicit | Kind::Parentheses | Kind::Cast)) => vec![user],
        Some((user, Kind::Conditional)) if syntax[user].children[0] != node => vec![user],
        Some((user, Kind::Binary(_))) if is_operator(program, user, &["+", "=", "+="]) => vec![user],
        Some((user, Kind::Variable)) => uses(user).to_vec(),
        _ => Vec::new(),
    };
    flood([value], onward).into_iter()
}

/// Whether the value becomes a float or a wider integer.
fn is_widened(program: &Program<'_>, value: NodeId) -> bool {
    let syntax = program.syntax;
    holders(program, value).any(|node| {
        let ty = syntax.type_of(node);
        ty.kind == TypeKind::Float || ty.bytes > syntax.type_of(value).bytes
    })
}

/// Whether the value is divided, shifted to the right or compared with zero.
pub fn shows_sign(program: &Program<'_>, value: NodeId) -> bool {
    let syntax = program.syntax;
    holders(program, value).any(|node| {
        match syntax[node].parent.map(|user| (&syntax[user].kind, &syntax[user].children[..])) {
            Some((Kind::Binary(operator), &[left, right])) if left == node => {
                matches!(operator.as_str(), "/" | "%" | ">>" | "/=" | "%=" | ">>=")
                    || is_order(operator) && syntax[right].value == Some(0)
            }
            _ => false,
        }
    })
}
