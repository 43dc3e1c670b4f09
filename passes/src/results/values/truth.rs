//! Bytes other than 0 and 1 that are read as `bool`. nvcc tests the whole byte, and clang its lowest bit.

use super::Fixed;
use super::aliasing::wrap_access;
use crate::results::Habit;
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_ir::FindingId;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeId, TypeKind};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let filled: Vec<_> = syntax.ids().filter_map(|node| bools_filled_with_bytes(program, node)).collect();
    let classes =
        filled.iter().flat_map(|&ty| program.types_within(ty)).filter_map(|ty| class_name(syntax, ty));
    fixed.habits.extend(classes.map(|name| Habit::FillsBoolsOf(name.to_owned())));
    let mut if_filled = BTreeMap::<_, Fixed>::new();
    for &load in program.device_nodes() {
        let (Kind::Implicit, &[operand]) = (&syntax[load].kind, &syntax[load].children[..]) else { continue };
        let object = syntax.stripped(operand);
        let is_in_memory = program.names_object(object) && syntax[object].kind != Kind::Name;
        // A conversion that only adds `const` binds a reference.
        let is_load = syntax[operand].kind != Kind::Implicit && !syntax.type_of(load).is_const;
        let is_bit_field = syntax[object].declaration.is_some_and(|field| syntax[field].bits.is_some());
        if syntax.type_of(object).kind != TypeKind::Bool || !is_in_memory || !is_load || is_bit_field {
            continue;
        }
        let repair = wrap_access(program, object, "wp_truth");
        let needs = match owner(syntax, object) {
            _ if !filled.is_empty() || is_behind_pointer(syntax, object) && repair.is_some() => &mut *fixed,
            Some(class) => if_filled.entry(class).or_default(),
            None => continue,
        };
        if repair.is_none() {
            let message = "this `bool` may hold a byte other than 0 or 1, and a macro hides where it is read";
            let advice = "read it outside the macro, or store only 0 and 1 in it";
            needs.refuse(program, object, FindingId::UndefinedValue, message, advice);
        }
        needs.repairs.extend(repair);
    }
    let contingent = |(class, needs): (&str, Fixed)| ([Habit::FillsBoolsOf(class.to_owned())].into(), needs);
    fixed.contingent.extend(if_filled.into_iter().map(contingent));
}

fn class_name(syntax: &Syntax, ty: TypeId) -> Option<&str> {
    Some(&syntax[syntax[ty].class.as_ref()?.declaration].name)
}

/// The name of the class that has an object as a member, or as an element of one.
fn owner(syntax: &Syntax, object: NodeId) -> Option<&str> {
    if syntax[object].kind == Kind::Subscript {
        return owner(syntax, syntax.stripped(*syntax[object].children.first()?));
    }
    let field =
        syntax.definition(syntax[object].declaration?).filter(|&it| syntax[it].kind == Kind::Field)?;
    Some(syntax.name(syntax[field].parent?))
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

/// The type with `bool`s in it that a cast, a copy, a fill or a read puts numbers into.
fn bools_filled_with_bytes(program: &Program<'_>, node: NodeId) -> Option<TypeId> {
    let syntax = program.syntax;
    let with_bools = |pointer| {
        pointee(syntax, pointer).filter(|&target| {
            program.types_within(target).iter().any(|&ty| syntax[ty].kind == TypeKind::Bool)
        })
    };
    let has_numbers = |pointer| {
        pointee(syntax, pointer).is_some_and(|target| matches!(syntax[target].kind, TypeKind::Integer { .. }))
    };
    let is_untyped = |&argument: &NodeId| matches!(syntax.type_of(argument).kind, TypeKind::Pointer(target) if syntax[target].kind == TypeKind::Void);
    match (&syntax[node].kind, syntax.arguments(node)) {
        (Kind::Cast, _) => match *syntax[node].children.last()? {
            operand if has_numbers(operand) => with_bools(node),
            operand => with_bools(Some(operand).filter(|_| has_numbers(node))?),
        },
        (_, &[to, byte, ..]) if syntax.name(node).to_lowercase().contains("memset") => {
            with_bools(to).filter(|_| !matches!(syntax[byte].value, Some(0 | 1)))
        }
        (_, &[to, ..]) if syntax.name(node) == "fread" => with_bools(to),
        (_, &[_, to, _]) if syntax.name(node) == "read" => with_bools(to),
        // Any copy, the program's own included, takes both ends as `void *`.
        (_, arguments) => {
            let untyped = || arguments.iter().copied().filter(is_untyped);
            untyped().find(|&it| has_numbers(it)).and_then(|_| untyped().find_map(with_bools))
        }
    }
}
