//! The signed products that nvcc takes to fit, with a result that shows it. clang does the same, so they must not wrap.

use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

/// `operand` is the factor that is not constant.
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
