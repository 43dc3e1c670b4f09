//! Bytes other than 0 and 1 that are read as `bool`. nvcc tests the whole byte, and clang its lowest bit.

use super::Fixed;
use super::aliasing::wrap_access;
use std::cell::LazyCell;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeId, TypeKind};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let has_raw_fields = LazyCell::new(|| syntax.ids().any(|node| fills_bools_with_bytes(program, node)));
    for &load in program.device_nodes() {
        let (Kind::Implicit, &[operand]) = (&syntax[load].kind, &syntax[load].children[..]) else { continue };
        let object = syntax.stripped(operand);
        let is_in_memory = program.names_object(object) && syntax[object].kind != Kind::Name;
        // A conversion that only adds `const` binds a reference.
        let is_load = syntax[operand].kind != Kind::Implicit && !syntax.type_of(load).is_const;
        let is_bit_field = syntax[object].declaration.is_some_and(|field| syntax[field].bits.is_some());
        let may_be_raw = || is_behind_pointer(syntax, object) || *has_raw_fields;
        if syntax.type_of(object).kind == TypeKind::Bool
            && is_in_memory
            && is_load
            && !is_bit_field
            && may_be_raw()
        {
            fixed.repairs.extend(wrap_access(program, object, "wp_truth"));
        }
    }
}

/// A mask that a pointer leads to may have been filled anywhere, as from a file.
fn is_behind_pointer(syntax: &Syntax, object: NodeId) -> bool {
    let is_pointer =
        |&operand: &NodeId| matches!(syntax.type_of(syntax.stripped(operand)).kind, TypeKind::Pointer(_));
    matches!(syntax[object].kind, Kind::Subscript | Kind::Unary(_))
        && syntax[object].children.iter().any(is_pointer)
}

/// What a pointer points to or an array holds, before any cast to `void *`.
fn pointee(syntax: &Syntax, node: NodeId) -> Option<TypeId> {
    let (TypeKind::Pointer(target) | TypeKind::Array(target, _)) = syntax.type_of(node).kind else {
        return None;
    };
    match (syntax[target].kind, &syntax[node].kind) {
        (TypeKind::Void, Kind::Cast | Kind::Implicit | Kind::Parentheses) => {
            pointee(syntax, *syntax[node].children.last()?)
        }
        _ => Some(target),
    }
}

/// Whether a node is a cast, a copy, a fill or a read that puts numbers where `bool`s are, in a class or not.
fn fills_bools_with_bytes(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let has_bools = |pointer| {
        let types = pointee(syntax, pointer).map(|target| program.types_within(target));
        types.into_iter().flatten().any(|ty| syntax[ty].kind == TypeKind::Bool)
    };
    let has_numbers = |pointer| {
        pointee(syntax, pointer).is_some_and(|target| matches!(syntax[target].kind, TypeKind::Integer { .. }))
    };
    let is_untyped = |&argument: &NodeId| matches!(syntax.type_of(argument).kind, TypeKind::Pointer(target) if syntax[target].kind == TypeKind::Void);
    match (&syntax[node].kind, syntax.arguments(node)) {
        (Kind::Cast, _) => syntax[node].children.last().is_some_and(|&operand| {
            has_numbers(operand) && has_bools(node) || has_numbers(node) && has_bools(operand)
        }),
        (_, &[to, byte, ..]) if syntax.name(node).to_lowercase().contains("memset") => {
            has_bools(to) && !matches!(syntax[byte].value, Some(0 | 1))
        }
        (_, &[to, ..]) if syntax.name(node) == "fread" => has_bools(to),
        // Any copy, the program's own included, takes both ends as `void *`.
        (_, arguments) => {
            let untyped = || arguments.iter().copied().filter(is_untyped);
            untyped().any(has_numbers) && untyped().any(has_bools)
        }
    }
}
