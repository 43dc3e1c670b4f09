//! The classes that can tell threads apart in code that runs where the tree shows no call of it: a field's default such
//! as `int warp = threadIdx.x / 32`, the constructor of a base or a member, or a conversion in a template.

use super::contents::Contents;
use rustc_hash::FxHashSet;
use waveport_facts::device::Builtin;
use waveport_facts::flood;
use waveport_facts::text::words_in;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeId};

/// The types that are, hold or may stand for such a class.
pub fn telling_types(contents: &Contents<'_>) -> FxHashSet<TypeId> {
    let syntax = contents.program.syntax;
    let classes: Vec<_> = syntax.ids().filter(|&node| syntax[node].kind == Kind::Record).collect();
    let own = classes.iter().filter(|&&class| tells_implicitly(contents, class));
    let names = flood(own.map(|&class| syntax.name(class)), |name| {
        let holders = classes.iter().filter(move |&&class| holds(syntax, class, name));
        holders.map(|&class| syntax.name(class))
    });
    if names.is_empty() {
        return FxHashSet::default();
    }
    let types: FxHashSet<_> = syntax.ids().map(|node| syntax[node].ty).collect();
    let is_telling = |&ty: &TypeId| {
        let name = &syntax[ty].name;
        // A class without a name cannot be told from its like.
        let has_no_name = ["(unnamed", "(anonymous struct"].iter().any(|mark| name.contains(mark));
        has_no_name
            || !name.ends_with(')')
                && (name.contains("type-parameter")
                    || words_in(name.as_bytes()).any(|word| names.contains(word)))
    };
    types.into_iter().filter(is_telling).collect()
}

fn tells_implicitly(contents: &Contents<'_>, class: NodeId) -> bool {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let runs_implicitly = |&&member: &&NodeId| {
        let name = syntax.name(member);
        let is_constructor = name.split('<').next() == Some(syntax.name(class));
        match syntax[member].kind {
            Kind::Field => true,
            Kind::Function => is_constructor || name.starts_with("operator "),
            _ => false,
        }
    };
    let tells = |node: NodeId| match syntax[node].kind {
        Kind::Name => matches!(program.builtin(node), Some((Builtin::ThreadIdx, ..))),
        Kind::Call { .. } => !program.is_solitary(node),
        _ => false,
    };
    let called = |code| syntax.descendants(code).flat_map(|node| contents.bodies(node)).copied();
    // A member may be defined outside its class.
    let code =
        |&member: &NodeId| syntax[member].declaration.and_then(|it| syntax.definition(it)).unwrap_or(member);
    let members = syntax[class].children.iter().filter(runs_implicitly).map(code);
    flood(members, called).into_iter().flat_map(|code| syntax.descendants(code)).any(tells)
}

/// Whether a class has a base or a field whose type names another.
fn holds(syntax: &Syntax, class: NodeId, other: &str) -> bool {
    let parts = syntax[class].children.iter().filter(|&&part| syntax[part].kind != Kind::Function);
    let mut nodes = parts.flat_map(|&part| syntax.descendants(part));
    nodes.any(|node| words_in(syntax.type_of(node).name.as_bytes()).any(|word| word == other))
}
