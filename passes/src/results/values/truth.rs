//! Bytes other than 0 and 1 that are read as `bool`. nvcc tests the whole byte, and clang its lowest bit.

use super::Fixed;
use super::aliasing::wrap_access;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    if !syntax.ids().any(|node| makes_bools_of_bytes(program, node)) {
        return;
    }
    for load in program.device_nodes() {
        let (Kind::Implicit, &[operand]) = (&syntax[load].kind, &syntax[load].children[..]) else { continue };
        let object = syntax.stripped(operand);
        let is_in_memory = program.names_object(object) && syntax[object].kind != Kind::Name;
        // A conversion that only adds `const` binds a reference.
        let is_load = syntax[operand].kind != Kind::Implicit && !syntax.type_of(load).is_const;
        let is_bit_field = syntax[object].declaration.is_some_and(|field| syntax[field].bits.is_some());
        if syntax.type_of(object).kind == TypeKind::Bool && is_in_memory && is_load && !is_bit_field {
            fixed.repairs.extend(wrap_access(program, object, "wp_truth"));
        }
    }
}

/// What a pointer points to or an array holds, before any cast to `void *`.
fn pointee(syntax: &Syntax, node: NodeId) -> Option<TypeKind> {
    let (TypeKind::Pointer(target) | TypeKind::Array(target, _)) = syntax.type_of(node).kind else {
        return None;
    };
    match (syntax[target].kind, &syntax[node].kind) {
        (TypeKind::Void, Kind::Cast | Kind::Implicit | Kind::Parentheses) => {
            pointee(syntax, *syntax[node].children.last()?)
        }
        (kind, _) => Some(kind),
    }
}

/// Whether a node is a cast, a copy or a fill that puts numbers where `bool`s are read.
fn makes_bools_of_bytes(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let has_bools = |pointer| pointee(syntax, pointer) == Some(TypeKind::Bool);
    let has_numbers = |pointer| matches!(pointee(syntax, pointer), Some(TypeKind::Integer { .. }));
    let callee = syntax.name(node).to_lowercase();
    match (&syntax[node].kind, syntax.arguments(node)) {
        (Kind::Cast, _) => {
            has_bools(node) && syntax[node].children.last().is_some_and(|&operand| has_numbers(operand))
        }
        (_, &[to, from, ..]) if callee.contains("memcpy") => has_bools(to) && has_numbers(from),
        (_, &[to, byte, ..]) if callee.contains("memset") => {
            has_bools(to) && !matches!(syntax[byte].value, Some(0 | 1))
        }
        _ => false,
    }
}
