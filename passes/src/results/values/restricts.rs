//! `__restrict__` on pointers that may get one buffer. The two compilers would make different use of the false promise, so
//! it is taken back. Where nvcc's use of it shows in the result, the line is an error.
//!
//! The call may be in another unit. What that would take is prepared for every function that others can call.

use super::overlaps::{Copies, Overlap, Pair, in_one_region, is_pointer, may_share, pairs_of, source};
use super::{Fixed, calls_other_unit, open_functions};
use crate::results::Habit;
use crate::results::token::Token;
use std::collections::BTreeSet;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_facts::values::Regions;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

const KEYWORDS: [&str; 2] = ["__restrict__", "__restrict"];

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let mut regions = None;
    for call in syntax.ids().filter(|&call| calls_other_unit(program, call)) {
        let pointers: Vec<_> =
            syntax.arguments(call).iter().copied().filter(|&it| is_pointer(program, it)).collect();
        let mut shares = |pair| may_share(program, regions.get_or_insert_with(|| Regions::of(program)), pair);
        if pairs_of(&pointers).any(|[&one, &other]| shares([one, other])) {
            fixed.habits.insert(Habit::SharesArgumentsOf(syntax.name(call).to_owned()));
        }
    }
    if !KEYWORDS.iter().any(|keyword| program.text.has_word(keyword)) {
        return;
    }
    let copies = Copies::of(program);
    let mut pairs = copies.follow(program, copies.with_one_buffer().chain(in_one_region(program)));
    pairs.retain(|pair| pair.overlap != Overlap::Possible || may_show_overlap(program, pair.receivers));
    for read in pairs
        .iter()
        .filter(|pair| pair.overlap == Overlap::Equal)
        .filter_map(|pair| stale_read(program, pair.receivers))
    {
        let message = "this element was written through another pointer, which `__restrict__` lets the compiler overlook";
        let advice = "declare the pointers without `__restrict__`, or pass two buffers";
        fixed.refuse(program, read, FindingId::UndefinedValue, message, advice);
    }
    fixed.repairs.extend(take_back(program, pairs));

    for function in open_functions(program) {
        let mut pointers = program.parameters(function);
        pointers.retain(|&parameter| is_pointer(program, parameter));
        let starts = pairs_of(&pointers).map(|[&a, &b]| Pair { receivers: [a, b], overlap: Overlap::Near });
        let mut reached = copies.follow(program, starts);
        let mut prepare = |habit, pairs| {
            let repairs = take_back(program, pairs);
            if !repairs.is_empty() {
                fixed.contingent.push(([habit].into(), Fixed { repairs, ..Fixed::default() }));
            }
        };
        prepare(Habit::SharesArgumentsOf(syntax.name(function).to_owned()), reached.clone());
        // Another unit has its own copy of a header's function, and mostly of a device function.
        let is_in_unit = syntax[function].span.as_ref().is_some_and(|span| span.file == FileId(0));
        if is_in_unit && syntax[function].declaration.is_some_and(|it| syntax[it].space != Space::Device) {
            reached.retain(|pair| may_show_overlap(program, pair.receivers));
            prepare(Habit::IsUnseen, reached);
        }
    }
}

/// Where a declaration cannot be rewritten, the whole unit loses the keyword. clang heeds it only on parameters.
fn take_back(program: &Program<'_>, pairs: BTreeSet<Pair>) -> Vec<(FileId, Repair)> {
    let receivers: BTreeSet<_> = pairs.iter().flat_map(|pair| pair.receivers).collect();
    let everywhere = || (FileId(0), Repair::insert(0, "").needing("waveport/no_restrict.h"));
    let is_heeded = |&it: &NodeId| program.syntax[it].kind == Kind::Parameter && is_restricted(program, it);
    receivers
        .into_iter()
        .filter(is_heeded)
        .map(|it| without_keyword(program, it).unwrap_or_else(everywhere))
        .collect()
}

fn is_restricted(program: &Program<'_>, pointer: NodeId) -> bool {
    program.syntax.type_of(pointer).name.ends_with("__restrict")
}

/// Whether the keyword could change a result if the two were one buffer. It cannot if all that a thread reads goes into
/// its one store, which a loop may repeat for other elements. Passing one buffer as two types is an error in the caller.
fn may_show_overlap(program: &Program<'_>, pair: [NodeId; 2]) -> bool {
    let syntax = program.syntax;
    let targets = pair.map(|pointer| match syntax.type_of(pointer).kind {
        TypeKind::Pointer(target) => syntax[target].name.trim_start_matches("const "),
        _ => "",
    });
    if targets[0] != targets[1] && !targets.iter().any(|target| *target == "void" || target.contains("char"))
    {
        return false;
    }
    let Some(function) = syntax[pair[0]].parent else { return true };
    let pointers = program.parameters(function).into_iter().filter(|&it| is_pointer(program, it));
    let uses = pointers.filter_map(|pointer| syntax[pointer].declaration).flat_map(|it| program.uses(it));
    let element =
        |&name: &NodeId| program.context(name).1.filter(|&user| syntax[user].kind == Kind::Subscript);
    let Some(elements) = uses.map(element).collect::<Option<Vec<_>>>() else { return true };
    let stores: Vec<_> = elements.iter().copied().filter(|&it| program.access(it) != Access::Read).collect();
    let &[store] = &stores[..] else { return !stores.is_empty() };
    let has_other_effect = |node: NodeId| match syntax[node].kind {
        Kind::Call { .. } => {
            ["sync", "atomic", "fence", "printf"].iter().any(|word| syntax.name(node).contains(word))
                || syntax[node].declaration.is_some_and(|callee| syntax[callee].is_users)
        }
        Kind::Name => syntax[node]
            .declaration
            .is_some_and(|it| syntax[it].is_static && syntax[it].is_users && !syntax.type_of(node).is_const),
        Kind::Goto | Kind::Assembly => true,
        _ => false,
    };
    let index = |element: NodeId| syntax[element].children.last().map(|&index| program.spelling(index));
    let is_repeated = syntax
        .ancestors(store)
        .any(|it| matches!(syntax[it].kind, Kind::For | Kind::RangeFor | Kind::While | Kind::Do));
    !matches!(program.access(store), Access::Assigned(_) | Access::Updated(_))
        || syntax.descendants(function).any(has_other_effect)
        || is_repeated && elements.iter().any(|&element| index(element) != index(store))
}

/// An access to an element through one of two pointers, or through a copy of one.
struct Element {
    node: NodeId,
    source: DeclarationId,
    /// The object whose member the pointer is, and the index.
    place: [String; 2],
    is_restricted: bool,
}

/// A read through one pointer, after the same element was written through the other.
fn stale_read(program: &Program<'_>, pair: [NodeId; 2]) -> Option<NodeId> {
    let syntax = program.syntax;
    let element = |node: NodeId| {
        let (pointer, index) = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Subscript, &[pointer, index]) => (pointer, program.spelling(index)),
            (Kind::Unary(operator), &[pointer]) if operator == "*" => (pointer, "0".to_owned()),
            _ => return None,
        };
        let name = Some(syntax.stripped(pointer))
            .filter(|&name| matches!(syntax[name].kind, Kind::Name | Kind::Member))?;
        let source = source(program, name).filter(|source| source.is_unmoved())?;
        let (source, place) = (source.variable, [source.object, index]);
        let is_of_pair = pair.iter().any(|&parameter| syntax[parameter].declaration == Some(source));
        is_of_pair.then(|| Element { node, source, place, is_restricted: is_restricted(program, name) })
    };
    let elements: Vec<_> = match syntax[pair[0]].kind {
        Kind::Field => program.device_nodes().iter().copied().filter_map(element).collect(),
        _ => syntax.descendants(syntax[pair[0]].parent?).filter_map(element).collect(),
    };
    let misses = |read: &Element, write: &Element| {
        let is_earlier = || {
            let store = syntax
                .ancestors(write.node)
                .find(|&outer| matches!(syntax[outer].kind, Kind::Binary(_) | Kind::Unary(_)));
            let block = syntax.ancestors(write.node).find(|&outer| syntax[outer].kind == Kind::Block);
            let statement = store.and_then(|store| syntax[store].parent);
            statement == block
                && store.and_then(|store| syntax.descendants(store).last()) < Some(read.node)
                && syntax.ancestors(read.node).any(|outer| Some(outer) == block)
        };
        read.source != write.source
            && read.place == write.place
            && (read.is_restricted || write.is_restricted)
            && program.access(read.node) == Access::Read
            && matches!(program.access(write.node), Access::Assigned(_) | Access::Updated(_))
            && is_earlier()
    };
    elements.iter().find(|read| elements.iter().any(|write| misses(read, write))).map(|read| read.node)
}

fn without_keyword(program: &Program<'_>, parameter: NodeId) -> Option<(FileId, Repair)> {
    let name = Token::name_of(program, parameter)?;
    let is_keyword = |token: &Token<'_>| {
        let mut words = program
            .text
            .expanded([token.word()])
            .into_iter()
            .filter(|word| !program.text.is_macro(word))
            .peekable();
        words.peek().is_some() && words.all(|word| KEYWORDS.contains(&word))
    };
    let keyword = name.previous().backwards().take(2).find(is_keyword)?;
    let has_space = program.text.slice(keyword.file, &(keyword.end()..keyword.end() + 1)) == " ";
    Some((keyword.file, Repair::replace(keyword.start()..keyword.end() + usize::from(has_space), "")))
}
