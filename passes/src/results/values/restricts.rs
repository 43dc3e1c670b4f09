//! `__restrict__` on parameters that a call plainly gives one buffer. The two compilers would make different use of
//! the false promise, so it is taken back. Where nvcc's use of it shows in the result, the line is an error.
//!
//! The call may be in another unit. What that would take is prepared for every function that others can call.

use super::{Fixed, calls_other_unit, open_functions, unrepairable};
use crate::results::Habit;
use crate::results::token::Token;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

const KEYWORDS: [&str; 2] = ["__restrict__", "__restrict"];

/// The variable that a pointer is a copy of.
#[derive(PartialEq)]
struct Source {
    variable: DeclarationId,
    /// The text of what is added to it, apart from plain numbers.
    offset: Vec<String>,
    numbers: Vec<String>,
}

struct Passed {
    parameter: NodeId,
    source: Source,
}

/// Two parameters that get one buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pair {
    parameters: [NodeId; 2],
    are_equal: bool,
}

/// The pairs of pointers that the unit's calls pass at one offset, by the variables that they are copies of.
struct Calls(FxHashMap<[DeclarationId; 2], Vec<Pair>>);

impl Calls {
    fn of(program: &Program<'_>) -> Self {
        let mut pairs = FxHashMap::<_, Vec<_>>::default();
        for passed in program.syntax.ids().filter_map(|call| pointers_passed(program, call)) {
            for [first, second] in pairs_of(&passed).filter(|[a, b]| a.source.offset == b.source.offset) {
                pairs.entry([first.source.variable, second.source.variable]).or_default().push(Pair {
                    parameters: [first.parameter, second.parameter],
                    are_equal: first.source.numbers == second.source.numbers,
                });
            }
        }
        Self(pairs)
    }

    fn with_one_buffer(&self) -> impl Iterator<Item = Pair> {
        self.0.iter().filter(|([first, second], _)| first == second).flat_map(|(_, pairs)| pairs).copied()
    }

    /// A function hands its two names for the buffer on to those that it calls. Pairs that only read are left out.
    fn follow(&self, program: &Program<'_>, starts: impl Iterator<Item = Pair>) -> BTreeSet<Pair> {
        let syntax = program.syntax;
        let receivers = |pair: Pair| {
            let [first, second] = pair.parameters.map(|parameter| syntax[parameter].declaration);
            let names = first.zip(second).into_iter().flat_map(|(a, b)| [[a, b], [b, a]]);
            let receivers = names.filter_map(|names| self.0.get(&names)).flatten();
            receivers.map(move |&next| Pair { are_equal: pair.are_equal && next.are_equal, ..next })
        };
        let may_write = |&parameter: &NodeId| matches!(syntax.type_of(parameter).kind, TypeKind::Pointer(target) if !syntax[target].is_const);
        flood(starts, receivers).into_iter().filter(|pair| pair.parameters.iter().any(may_write)).collect()
    }
}

fn pairs_of<T>(items: &[T]) -> impl Iterator<Item = [&T; 2]> {
    items
        .iter()
        .enumerate()
        .flat_map(|(index, first)| items[index + 1..].iter().map(move |second| [first, second]))
}

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let sharing =
        syntax.ids().filter(|&call| calls_other_unit(program, call) && passes_one_buffer(program, call));
    fixed.habits.extend(sharing.map(|call| Habit::SharesArgumentsOf(syntax.name(call).to_owned())));
    if !KEYWORDS.iter().any(|keyword| program.text.has_word(keyword)) {
        return;
    }
    let calls = Calls::of(program);
    let pairs = calls.follow(program, calls.with_one_buffer());
    for read in
        pairs.iter().filter(|pair| pair.are_equal).filter_map(|pair| stale_read(program, pair.parameters))
    {
        let message = "this element was written through another pointer, which `__restrict__` lets the compiler overlook";
        let advice = "declare the pointers without `__restrict__`, or pass two buffers";
        fixed.problems.extend(unrepairable(program, read, FindingId::UndefinedValue, message, advice));
    }
    take_back(program, &pairs, fixed);

    for function in open_functions(program) {
        let mut pointers = program.parameters(function);
        pointers.retain(|&parameter| matches!(syntax.type_of(parameter).kind, TypeKind::Pointer(_)));
        let starts = pairs_of(&pointers).map(|[&a, &b]| Pair { parameters: [a, b], are_equal: false });
        let mut if_shared = Fixed::default();
        take_back(program, &calls.follow(program, starts), &mut if_shared);
        if !if_shared.repairs.is_empty() {
            fixed
                .contingent
                .push(([Habit::SharesArgumentsOf(syntax.name(function).to_owned())].into(), if_shared));
        }
    }
}

fn passes_one_buffer(program: &Program<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    let is_pointer = |argument: &&NodeId| matches!(syntax.type_of(**argument).kind, TypeKind::Pointer(_));
    let pointers = syntax.arguments(call).iter().filter(is_pointer);
    let sources: Vec<_> = pointers.filter_map(|&argument| source(program, argument)).collect();
    pairs_of(&sources)
        .any(|[first, second]| first.variable == second.variable && first.offset == second.offset)
}

/// Where a declaration cannot be rewritten, the whole unit loses the keyword.
fn take_back(program: &Program<'_>, pairs: &BTreeSet<Pair>, fixed: &mut Fixed) {
    let parameters: BTreeSet<_> = pairs.iter().flat_map(|pair| pair.parameters).collect();
    let everywhere = || (FileId(0), Repair::insert(0, "").needing("waveport/no_restrict.h"));
    let restricted = parameters.into_iter().filter(|&parameter| is_restricted(program, parameter));
    fixed
        .repairs
        .extend(restricted.map(|parameter| without_keyword(program, parameter).unwrap_or_else(everywhere)));
}

fn is_restricted(program: &Program<'_>, pointer: NodeId) -> bool {
    program.syntax.type_of(pointer).name.ends_with("__restrict")
}

/// An access to an element through one of two parameters, or through a copy of one.
struct Element {
    node: NodeId,
    source: DeclarationId,
    index: String,
    is_restricted: bool,
}

/// A read through one parameter, after the same element was written through the other.
fn stale_read(program: &Program<'_>, pair: [NodeId; 2]) -> Option<NodeId> {
    let syntax = program.syntax;
    let element = |node: NodeId| {
        let (pointer, index) = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Subscript, &[pointer, index]) => (pointer, program.spelling(index)),
            (Kind::Unary(operator), &[pointer]) if operator == "*" => (pointer, "0".to_owned()),
            _ => return None,
        };
        let name = Some(syntax.stripped(pointer)).filter(|&name| syntax[name].kind == Kind::Name)?;
        let source = source(program, name)
            .filter(|source| source.offset.is_empty() && source.numbers.is_empty())?
            .variable;
        let is_of_pair = pair.iter().any(|&parameter| syntax[parameter].declaration == Some(source));
        is_of_pair.then(|| Element { node, source, index, is_restricted: is_restricted(program, name) })
    };
    let elements: Vec<_> = syntax.descendants(syntax[pair[0]].parent?).filter_map(element).collect();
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
            && read.index == write.index
            && (read.is_restricted || write.is_restricted)
            && program.access(read.node) == Access::Read
            && matches!(program.access(write.node), Access::Assigned(_) | Access::Updated(_))
            && is_earlier()
    };
    elements.iter().find(|read| elements.iter().any(|write| misses(read, write))).map(|read| read.node)
}

fn pointers_passed(program: &Program<'_>, call: NodeId) -> Option<Vec<Passed>> {
    let syntax = program.syntax;
    let arguments = Some(syntax.arguments(call)).filter(|arguments| arguments.len() > 1)?;
    let parameters = program.parameters(syntax.definition(syntax[call].declaration?)?);
    // An operator's object comes before the arguments that have parameters.
    let pairs = parameters.into_iter().rev().zip(arguments.iter().rev());
    let pointers =
        pairs.filter(|&(parameter, _)| matches!(syntax.type_of(parameter).kind, TypeKind::Pointer(_)));
    Some(
        pointers
            .filter_map(|(parameter, &given)| Some(Passed { parameter, source: source(program, given)? }))
            .collect(),
    )
}

fn source(program: &Program<'_>, mut pointer: NodeId) -> Option<Source> {
    let syntax = program.syntax;
    let (mut offset, mut numbers) = (Vec::new(), Vec::new());
    loop {
        pointer = match (&syntax[pointer].kind, &syntax[pointer].children[..]) {
            (Kind::Implicit | Kind::Parentheses | Kind::Cast, &[.., operand]) => operand,
            (Kind::Binary(operator), &[base, step]) if operator == "+" || operator == "-" => {
                let is_number = syntax[syntax.stripped(step)].kind == Kind::Literal;
                if is_number { &mut numbers } else { &mut offset }
                    .push(format!("{operator}{}", program.spelling(step)));
                base
            }
            (Kind::Name, _) => {
                let is_earlier = |value: &NodeId| syntax.descendants(*value).last() < Some(pointer);
                let copied =
                    program.sole_value(pointer).filter(is_earlier).and_then(|value| source(program, value));
                let own = || {
                    Some(Source {
                        variable: syntax[pointer].declaration?,
                        offset: Vec::new(),
                        numbers: Vec::new(),
                    })
                };
                let mut source = copied.or_else(own)?;
                source.offset.extend(offset);
                source.numbers.extend(numbers);
                return Some(source);
            }
            _ => return None,
        };
    }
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
