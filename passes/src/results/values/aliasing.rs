//! Memory that one kernel reads or writes as several types. nvcc keeps such accesses in order. clang does so only
//! if, of any two, one is marked as `may_alias`. So one type stays as it is, and the others are marked.

use super::written::{call_around, exact_span};
use super::{Fixed, calls_other_unit, open_functions, overlaps, unrepairable};
use crate::results::token::Token;
use crate::results::{Habit, NO_STRICT_ALIASING};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use waveport_facts::host::Access;
use waveport_facts::text::is_word;
use waveport_facts::values::{Region, Regions};
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax, TypeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

/// An access, with a type that clang tags it with.
#[derive(Clone, Copy)]
struct Touch {
    node: NodeId,
    region: Region,
    view: TypeId,
    is_write: bool,
    /// Whether the node is itself the load or the store, as opposed to a declaration or the argument of a library's function.
    is_direct: bool,
}

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    super::note_links(program, fixed);
    let mut regions = Regions::of(program);
    mark(program, &mut regions, fixed);

    let foreign = syntax.ids().filter(|&call| passes_one_buffer_as_two_types(program, &mut regions, call));
    for call in foreign {
        fixed.habits.insert(Habit::AliasesArgumentsOf(syntax.name(call).to_owned()));
        fixed.contingent.extend(refusal_if_unseen(program, call));
    }
    let (mut habits, mut if_aliased) = (BTreeSet::new(), Fixed::default());
    for function in open_functions(program) {
        let pointers = pointers_among(program, &program.parameters(function));
        if pointers.iter().any(|pointer| pointer.tag != pointers[0].tag) {
            regions.confound(pointers.iter().map(|pointer| pointer.node));
            habits.insert(Habit::AliasesArgumentsOf(syntax.name(function).to_owned()));
        }
    }
    if !habits.is_empty() {
        mark(program, &mut regions, &mut if_aliased);
        fixed.contingent.push((habits, if_aliased));
    }
}

/// A function that another run ports cannot be told to keep the accesses in order.
fn refusal_if_unseen(program: &Program<'_>, call: NodeId) -> Option<(BTreeSet<Habit>, Fixed)> {
    let syntax = program.syntax;
    let is_typed = |&pointer: &NodeId| matches!(syntax.type_of(pointer).kind, TypeKind::Pointer(it) if !aliases_all(syntax, it));
    let differ = |pair: &[NodeId; 2]| matches!(&pointers_among(program, pair)[..], [a, b] if a.tag != b.tag);
    overlaps::shared_arguments(program, call)
        .iter()
        .find(|pair| pair.iter().all(is_typed) && differ(pair))?;
    let name = syntax.name(call);
    let message =
        format!("this passes one buffer as two types to `{name}`, whose definition is not in this run");
    let advice = "port the file that defines it in the same run, which keeps its accesses in order";
    let problems = Vec::from_iter(unrepairable(program, call, FindingId::UndefinedValue, &message, advice));
    Some(([Habit::NoneDefines(name.to_owned())].into(), Fixed { problems, ..Fixed::default() }))
}

/// An argument or a parameter, with the tag of the type that it points to.
struct Pointer {
    node: NodeId,
    tag: String,
}

fn pointers_among(program: &Program<'_>, nodes: &[NodeId]) -> Vec<Pointer> {
    let pointer = |&node: &NodeId| match program.syntax.type_of(node).kind {
        TypeKind::Pointer(target) => Some(Pointer { node, tag: tag(program.syntax, target) }),
        _ => None,
    };
    nodes.iter().filter_map(pointer).collect()
}

/// Of a call or a launch of a function that another unit defines.
fn passes_one_buffer_as_two_types(program: &Program<'_>, regions: &mut Regions<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    if !calls_other_unit(program, call) {
        return false;
    }
    let pointers = pointers_among(program, syntax.arguments(call));
    let targets: Vec<_> = pointers.iter().map(|pointer| regions.target(pointer.node)).collect();
    let mut tags = IndexMap::new();
    let mut passed = pointers.iter().zip(targets);
    passed
        .any(|(pointer, target)| *tags.entry(regions.settled(target)).or_insert(&pointer.tag) != &pointer.tag)
}

fn mark(program: &Program<'_>, regions: &mut Regions<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let mut touches: Vec<_> =
        program.device_nodes().iter().copied().flat_map(|node| touches_of(program, regions, node)).collect();
    touches.retain(|touch| regions.is_reinterpreted(touch.region) && !aliases_all(syntax, touch.view));
    let mut by_region = IndexMap::<_, Vec<_>>::new();
    for touch in touches {
        by_region.entry(regions.settled(touch.region)).or_default().push(touch);
    }
    by_region.retain(|_, touches| {
        touches.iter().any(|touch| tag(syntax, touch.view) != tag(syntax, touches[0].view))
    });
    if by_region.is_empty() {
        return;
    }
    for functions in programs_of_threads(program) {
        for touches in by_region.values() {
            let is_run =
                |touch: &&Touch| syntax.ancestors(touch.node).any(|function| functions.contains(&function));
            let touches: Vec<_> = touches.iter().filter(is_run).collect();
            if touches.iter().any(|touch| touch.is_write) {
                separate(program, &touches, fixed);
            }
        }
    }
}

/// For each kernel, and each device function that nothing here calls, all the functions that may be inlined into it.
fn programs_of_threads(program: &Program<'_>) -> Vec<FxHashSet<NodeId>> {
    let (syntax, entries) = (program.syntax, program.device_entries());
    let called: FxHashSet<_> = entries
        .iter()
        .flat_map(|&entry| program.functions_named_in(entry).filter(move |&it| it != entry))
        .collect();
    let is_kernel =
        |entry: NodeId| syntax[entry].declaration.is_some_and(|it| syntax[it].space == Space::Kernel);
    let roots = entries.into_iter().filter(|&entry| is_kernel(entry) || !called.contains(&entry));
    roots.map(|root| flood([root], |function| program.functions_named_in(function))).collect()
}

/// Leaves alone the types that cannot be marked, and then those that would take the most edits.
fn separate(program: &Program<'_>, touches: &[&Touch], fixed: &mut Fixed) {
    let syntax = program.syntax;
    let mut views = IndexMap::<_, Vec<&Touch>>::new();
    for touch in touches {
        views.entry(tag(syntax, touch.view)).or_default().push(touch);
    }
    if views.len() < 2 {
        return;
    }
    let mut plans: Vec<_> = views.values().map(|touches| (touches[0], marks(program, touches))).collect();
    plans.sort_by_key(|(_, marks)| Reverse(marks.as_ref().map_or(usize::MAX, Vec::len)));
    let mut unmarked = Vec::new();
    for (touch, marks) in plans {
        if unmarked.iter().all(|&other| are_compatible(syntax, touch.view, other)) {
            unmarked.push(touch.view);
            continue;
        }
        let needs_flag = || vec![(FileId(0), Repair::insert(0, "").needing(NO_STRICT_ALIASING))];
        fixed.repairs.extend(marks.unwrap_or_else(needs_flag));
    }
}

/// The repairs that mark all accesses of one type. A class is marked where it is defined.
fn marks(program: &Program<'_>, touches: &[&Touch]) -> Option<Vec<(FileId, Repair)>> {
    let syntax = program.syntax;
    let Some(class) = &syntax[touches[0].view].class else {
        return touches
            .iter()
            .map(|touch| touch.is_direct.then(|| wrap_access(program, touch.node, "wp_aliased"))?)
            .collect();
    };
    let definition = syntax.definition(class.declaration)?;
    let name = Token::name_of(program, definition)?;
    let before = name.backwards().take_while(|token| !matches!(token.word(), ";" | "{" | "}"));
    let keyword = before.into_iter().find(|token| matches!(token.word(), "struct" | "class"))?;
    Some(vec![(keyword.file, Repair::insert(keyword.end(), " __attribute__((may_alias))"))])
}

/// Puts one of the helpers of `waveport/aliasing.h` around an access.
pub fn wrap_access(program: &Program<'_>, node: NodeId, helper: &str) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let whole = std::iter::successors(Some(node), |&it| {
        syntax[it].parent.filter(|&it| syntax[it].kind == Kind::Parentheses)
    });
    // A macro may declare a variable by the very argument that it then uses.
    let is_declared_here = syntax[node]
        .declaration
        .and_then(|it| syntax[it].definition)
        .is_some_and(|it| syntax[it].spelled_at == syntax[node].spelled_at);
    let in_code = whole.filter(|_| !is_declared_here).find_map(|it| exact_span(program, it));
    let (file, range) = match in_code {
        Some(span) => (span.file, span.range.clone()),
        None => {
            let first = Token::first_of(program, node).filter(|first| first.definition.is_some())?;
            (first.file, first.start()..end_of_operand(first)?.end())
        }
    };
    Some((file, call_around(program, file, range, helper).needing("waveport/aliasing.h")))
}

/// The last token of an access such as `*(int *)&(x)` or `reinterpret_cast<int *>(p)[i].x`.
fn end_of_operand(first: Token<'_>) -> Option<Token<'_>> {
    let mut token = first;
    loop {
        let close = token.closing()?;
        let is_cast = token.word() == "(" && matches!(close.previous().word(), "*" | "&");
        if !is_cast && !matches!(token.word(), "*" | "&") {
            break;
        }
        token = close.next();
    }
    if token.word().ends_with("_cast") {
        token = token.onwards().find(|token| token.word() == "(")?;
    }
    let mut last = token.closing().filter(|_| token.word() == "(" || is_word(token.word()))?;
    loop {
        last = match (last.next().word(), last.next().next().word()) {
            ("[" | "(", _) => last.next().closing()?,
            ("." | "->" | "::" | "##", _) => last.next().next(),
            ("--", _) | ("+", "+") if first.word() == "*" => return None,
            (word, _) => return (!is_word(word)).then_some(last),
        };
    }
}

fn touches_of(program: &Program<'_>, regions: &mut Regions<'_>, node: NodeId) -> Vec<Touch> {
    let syntax = program.syntax;
    let hidden = |region, view, is_write| Touch { node, region, view, is_write, is_direct: false };
    match syntax[node].kind {
        Kind::Variable | Kind::Parameter => {
            let is_set = syntax[node].kind == Kind::Parameter || program.initialiser(node).is_some();
            let is_object = !matches!(syntax.type_of(node).kind, TypeKind::Reference(_))
                && (syntax[node].kind == Kind::Variable
                    || !matches!(syntax.type_of(node).kind, TypeKind::Array(..)));
            Vec::from_iter(
                (is_set && is_object)
                    .then(|| hidden(regions.object(node), element(syntax, syntax[node].ty), true)),
            )
        }
        Kind::Call { .. } if regions.callee(node).is_none() && !ignores_types(syntax.name(node)) => {
            let pointers =
                syntax.arguments(node).iter().filter_map(|&argument| match syntax.type_of(argument).kind {
                    TypeKind::Pointer(view) => Some((argument, view)),
                    _ => None,
                });
            let mut touches: Vec<_> = pointers
                .map(|(it, view)| hidden(regions.target(it), element(syntax, view), !syntax[view].is_const))
                .collect();
            touches.extend(accesses(program, regions, node));
            touches
        }
        _ => accesses(program, regions, node),
    }
}

/// Atomics and copies of bytes carry no type, and what `__ldg` reads may not be written.
fn ignores_types(function: &str) -> bool {
    [
        "atomic",
        "Atomic",
        "memcpy",
        "memset",
        "printf",
        "__ldg",
        "wp_ld",
        "wp_st",
        "wp_ptx",
        "assume_aligned",
        "cvta",
        "__is",
    ]
    .iter()
    .any(|word| function.contains(word))
}

/// clang tags an access by the outermost class that it selects from. A class's own code tags by that class.
fn accesses(program: &Program<'_>, regions: &mut Regions<'_>, node: NodeId) -> Vec<Touch> {
    let syntax = program.syntax;
    let is_bit_field = syntax[node].declaration.is_some_and(|field| syntax[field].bits.is_some());
    let is_array = matches!(syntax.type_of(node).kind, TypeKind::Array(..));
    if !program.names_object(node) || is_array || is_bit_field || program.selection(node).is_some() {
        return Vec::new();
    }
    let (access, (argument, user)) = (program.access(node), program.context(node));
    let is_only_named =
        user.is_some_and(|user| syntax[user].kind == Kind::SizeOf || program.is_reference_cast(user));
    if matches!(access, Access::Addressed(_)) || is_only_named {
        return Vec::new();
    }
    let is_loaded =
        argument != node && !syntax.type_of(argument).is_const && syntax[argument].kind == Kind::Implicit;
    let is_direct = is_loaded || user.is_none_or(|user| program.library_callee(user).is_none());
    let is_write = access != Access::Read && !syntax.type_of(argument).is_const;
    let region = regions.object(node);
    let touch = |view| Touch { node, region, view, is_write, is_direct };
    let (mut outermost, mut is_in_union) = (syntax[node].ty, false);
    let mut part = Some(node);
    while let Some(selected) = part.take() {
        let base = program.base_of(selected).map(|base| syntax.stripped(base));
        let kind = base.map(|base| syntax.type_of(base).kind);
        is_in_union |= syntax[selected].kind == Kind::Member && program.is_of_union(selected);
        match (&syntax[selected].kind, kind) {
            (Kind::Member, None) => outermost = regions.class_at(selected).unwrap_or(outermost),
            (Kind::Member, Some(TypeKind::Pointer(class))) => outermost = class,
            (Kind::Member, _) => (outermost, part) = (base.map_or(outermost, |base| syntax[base].ty), base),
            (Kind::Subscript, Some(TypeKind::Array(..))) => part = base,
            _ => {}
        }
    }
    let own = (syntax.type_of(node).class.is_some() || !is_direct).then_some(syntax[node].ty);
    own.into_iter().chain((!is_in_union).then_some(outermost)).map(touch).collect()
}

fn element(syntax: &Syntax, ty: TypeId) -> TypeId {
    if let TypeKind::Array(inner, _) = syntax[ty].kind { element(syntax, inner) } else { ty }
}

/// Equal for types that clang's alias analysis does not tell apart.
fn tag(syntax: &Syntax, ty: TypeId) -> String {
    let words = syntax[ty].name.split([' ', '*']);
    let qualifiers = ["const", "volatile", "__restrict", ""];
    let is_integer = matches!(syntax[ty].kind, TypeKind::Integer { .. });
    let words: Vec<_> =
        words.filter(|word| !(qualifiers.contains(word) || is_integer && word.ends_with("signed"))).collect();
    format!("{}{}", words.join(" "), "*".repeat(syntax[ty].name.matches('*').count()))
}

/// Whether clang assumes anyway that the type overlaps all others, or the library keeps its uses apart by barriers.
fn aliases_all(syntax: &Syntax, ty: TypeId) -> bool {
    let is_opaque = |&part: &TypeId| {
        // A `char` that is selected from a class has that class's tag.
        !matches!(syntax[part].kind, TypeKind::Integer { .. }) && aliases_all(syntax, element(syntax, part))
    };
    match (&syntax[ty].class, syntax[ty].kind) {
        (Some(class), _) => {
            let is_librarys =
                |word: &str| !syntax[class.declaration].is_users && syntax[ty].name.contains(word);
            class.is_union
                || ["hipcub::", "rocprim::"].into_iter().any(is_librarys)
                || class.parts.iter().all(is_opaque)
        }
        (_, TypeKind::Integer { .. }) => syntax[ty].bytes == Some(1),
        (_, kind) => matches!(kind, TypeKind::Void | TypeKind::Other),
    }
}

/// Whether clang sees that the two may overlap wherever they do, since one is made of nothing but the other.
fn are_compatible(syntax: &Syntax, a: TypeId, b: TypeId) -> bool {
    is_made_of(syntax, a, b) || is_made_of(syntax, b, a)
}

fn is_made_of(syntax: &Syntax, whole: TypeId, part: TypeId) -> bool {
    let parts = syntax[whole].class.iter().flat_map(|class| &class.parts);
    tag(syntax, whole) == tag(syntax, part)
        || syntax[whole].class.is_some()
            && parts.into_iter().all(|&inner| is_made_of(syntax, element(syntax, inner), part))
}
