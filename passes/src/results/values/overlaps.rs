//! Finds the pointers that get one buffer, plainly or possibly: the parameters of a call, and the members of an object.

use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use waveport_facts::values::Regions;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};

/// The variable or the member that a pointer is a copy of.
#[derive(PartialEq)]
pub struct Source {
    pub variable: DeclarationId,
    /// The text of the object that a member is selected from.
    pub object: String,
    /// The text of what is added to it, apart from plain numbers.
    offset: Vec<String>,
    numbers: Vec<String>,
}

impl Source {
    pub fn is_unmoved(&self) -> bool {
        self.offset.is_empty() && self.numbers.is_empty()
    }

    /// If the two variables hold one address.
    fn overlap(&self, other: &Self) -> Overlap {
        match () {
            _ if self.object != other.object || self.offset != other.offset => Overlap::Possible,
            _ if self.numbers != other.numbers => Overlap::Near,
            _ => Overlap::Equal,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Overlap {
    Equal,
    /// They are a constant apart.
    Near,
    /// They may be in one allocation, at any distance.
    Possible,
}

struct Passed {
    receiver: NodeId,
    source: Source,
}

/// Two parameters, or two fields, that get one buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    pub receivers: [NodeId; 2],
    pub overlap: Overlap,
}

/// The pairs of pointers that the unit passes on together, by the variables that they are copies of.
pub struct Copies(FxHashMap<[DeclarationId; 2], Vec<Pair>>);

impl Copies {
    pub fn of(program: &Program<'_>) -> Self {
        let mut pairs = FxHashMap::<_, Vec<_>>::default();
        for given in program.syntax.ids().flat_map(|node| given_together(program, node)) {
            let pointers = given.into_iter().filter(|&(receiver, _)| is_pointer(program, receiver));
            let passed: Vec<_> = pointers
                .filter_map(|(receiver, value)| Some(Passed { receiver, source: source(program, value)? }))
                .collect();
            let are_two = |[a, b]: &[&Passed; 2]| a.receiver != b.receiver;
            for [first, second] in pairs_of(&passed).filter(are_two) {
                pairs.entry([first.source.variable, second.source.variable]).or_default().push(Pair {
                    receivers: [first.receiver, second.receiver],
                    overlap: first.source.overlap(&second.source),
                });
            }
        }
        Self(pairs)
    }

    pub fn with_one_buffer(&self) -> impl Iterator<Item = Pair> {
        self.0.iter().filter(|([first, second], _)| first == second).flat_map(|(_, pairs)| pairs).copied()
    }

    /// A function hands its two names for the buffer on to those that it calls, and so does an object. Pairs that only read are left out.
    pub fn follow(&self, program: &Program<'_>, starts: impl Iterator<Item = Pair>) -> BTreeSet<Pair> {
        let syntax = program.syntax;
        let receivers = |pair: Pair| {
            let [first, second] = pair.receivers.map(|parameter| syntax[parameter].declaration);
            let names = first.zip(second).into_iter().flat_map(|(a, b)| [[a, b], [b, a]]);
            let receivers = names.filter_map(|names| self.0.get(&names)).flatten();
            receivers.map(move |&next| Pair { overlap: pair.overlap.max(next.overlap), ..next })
        };
        let may_write = |&parameter: &NodeId| matches!(syntax.type_of(parameter).kind, TypeKind::Pointer(target) if !syntax[target].is_const);
        flood(starts, receivers).into_iter().filter(|pair| pair.receivers.iter().any(may_write)).collect()
    }
}

/// The pairs of parameters, and those of fields, that plainly get one buffer.
pub fn with_one_buffer(program: &Program<'_>) -> Vec<[NodeId; 2]> {
    let copies = Copies::of(program);
    let pairs = copies.follow(program, copies.with_one_buffer()).into_iter();
    pairs.filter(|pair| pair.overlap != Overlap::Possible).map(|pair| pair.receivers).collect()
}

/// The pairs of parameters that may get one allocation by way of memory, or from a call that the tree does not show.
pub fn in_one_region(program: &Program<'_>) -> Vec<Pair> {
    let (syntax, mut regions, mut pairs) = (program.syntax, Regions::of(program), Vec::new());
    // What holds for two parameters is found where those get their values.
    let is_handed_on = |value: NodeId| {
        let parameter = source(program, value).and_then(|it| syntax[it.variable].definition);
        parameter.is_some_and(|it| {
            syntax[it].kind == Kind::Parameter
                && is_pointer(program, it)
                && syntax[it].parent.is_some_and(|function| syntax[function].kind == Kind::Function)
        })
    };
    for node in syntax.ids() {
        for mut given in given_together(program, node) {
            given.retain(|&(receiver, _)| is_pointer(program, receiver));
            for [&(first, one), &(second, other)] in pairs_of(&given) {
                if first != second
                    && !(is_handed_on(one) && is_handed_on(other))
                    && may_share(program, &mut regions, [one, other])
                {
                    pairs.push([first, second]);
                }
            }
        }
        if let Some(function) = function_given_away(program, node) {
            let mut pointers = program.parameters(function);
            pointers.retain(|&parameter| is_pointer(program, parameter));
            pairs.extend(pairs_of(&pointers).map(|[&first, &second]| [first, second]));
        }
    }
    pairs.into_iter().map(|receivers| Pair { receivers, overlap: Overlap::Possible }).collect()
}

/// Whether two pointers may come from one place, and are not proved to be of different allocations.
pub fn may_share(program: &Program<'_>, regions: &mut Regions<'_>, pointers: [NodeId; 2]) -> bool {
    let [one, other] = pointers.map(|pointer| regions.target(pointer));
    let have_one_source =
        || matches!(pointers.map(|it| source(program, it)), [Some(a), Some(b)] if a.variable == b.variable);
    let are_distinct = || match pointers.map(|pointer| program.buffers(pointer)) {
        [Ok(own), Ok(others)] => !own.iter().any(|buffer| others.iter().any(|it| buffer.may_be(it))),
        _ => false,
    };
    (regions.settled(one) == regions.settled(other) || have_one_source()) && !are_distinct()
}

/// The function that a node names without calling it, unless it does so to ask or tell the runtime about it.
fn function_given_away(program: &Program<'_>, name: NodeId) -> Option<NodeId> {
    let syntax = program.syntax;
    let function = syntax[name]
        .declaration
        .filter(|&it| syntax[name].kind == Kind::Name && syntax[it].kind == Kind::Function)?;
    let user = syntax.ancestors(name).find(|&it| matches!(syntax[it].kind, Kind::Call { .. } | Kind::Launch));
    let is_called = user.is_some_and(|call| {
        let is_query = program
            .library_callee(call)
            .is_some_and(|it| !it.contains("aunch") && (it.starts_with("hip") || it.starts_with("wp_")));
        is_query || syntax[call].declaration == Some(function)
    });
    syntax.definition(function).filter(|_| !is_called)
}

pub fn pairs_of<T>(items: &[T]) -> impl Iterator<Item = [&T; 2]> {
    items
        .iter()
        .enumerate()
        .flat_map(|(index, first)| items[index + 1..].iter().map(move |second| [first, second]))
}

pub fn is_pointer(program: &Program<'_>, node: NodeId) -> bool {
    matches!(program.syntax.type_of(node).kind, TypeKind::Pointer(_))
}

/// The pairs of a call's arguments that are one buffer.
pub fn shared_arguments(program: &Program<'_>, call: NodeId) -> Vec<[NodeId; 2]> {
    let pointers = program.syntax.arguments(call).iter().filter(|&&argument| is_pointer(program, argument));
    let sources: Vec<_> =
        pointers.filter_map(|&argument| Some((argument, source(program, argument)?))).collect();
    let shared = pairs_of(&sources)
        .filter(|[(_, a), (_, b)]| a.variable == b.variable && a.overlap(b) != Overlap::Possible);
    shared.map(|pair| pair.map(|&(argument, _)| argument)).collect()
}

/// The sets of parameters or of fields that a node gives values at once, each with its value.
fn given_together(program: &Program<'_>, node: NodeId) -> Vec<Vec<(NodeId, NodeId)>> {
    let syntax = program.syntax;
    let children = &syntax[node].children;
    let field = |member: NodeId| {
        syntax[syntax[member].declaration?].definition.filter(|&it| syntax[it].kind == Kind::Field)
    };
    let one_set = || match syntax[node].kind {
        Kind::Call { .. } | Kind::Launch => {
            let arguments = Some(syntax.arguments(node)).filter(|arguments| arguments.len() > 1)?;
            let parameters = program.parameters(syntax.definition(syntax[node].declaration?)?);
            // An operator's object comes before the arguments that have parameters.
            Some(parameters.into_iter().rev().zip(arguments.iter().copied().rev()).collect())
        }
        Kind::List => {
            let class = syntax.definition(syntax.type_of(node).class.as_ref()?.declaration)?;
            let fields = syntax[class].children.iter().copied().filter(|&it| syntax[it].kind == Kind::Field);
            let designated = |(next, value): (NodeId, NodeId)| match syntax[value].children[..] {
                [name, value] if syntax[name].kind == Kind::Reference => (field(name).unwrap_or(next), value),
                _ => (next, value),
            };
            Some(fields.zip(children.iter().copied()).map(designated).collect())
        }
        // A constructor names each field before its initialiser.
        Kind::Function => {
            Some(children.windows(2).filter_map(|pair| Some((field(pair[0])?, pair[1]))).collect())
        }
        _ => None,
    };
    if syntax[node].kind != Kind::Block {
        return Vec::from_iter(one_set());
    }
    let assignment = |&statement: &NodeId| match (&syntax[statement].kind, &syntax[statement].children[..]) {
        (Kind::Binary(operator), &[member, value])
            if operator == "=" && syntax[member].kind == Kind::Member =>
        {
            Some((object_of(program, member), field(member)?, value))
        }
        _ => None,
    };
    let assignments: Vec<_> = children.iter().map(assignment).collect();
    let runs = assignments.chunk_by(|a, b| a.as_ref().map(|it| &it.0) == b.as_ref().map(|it| &it.0));
    // In `s.out = s.in`, the field on the right is the second name for the buffer.
    let with_copied = |(object, assigned, value): &(String, NodeId, NodeId)| {
        let read = Some(syntax.stripped(*value))
            .filter(|&it| syntax[it].kind == Kind::Member && object_of(program, it) == *object);
        [Some((*assigned, *value)), read.and_then(field).map(|copied| (copied, *value))]
    };
    runs.map(|run| run.iter().flatten().flat_map(with_copied).flatten().collect()).collect()
}

fn object_of(program: &Program<'_>, member: NodeId) -> String {
    let object = program.syntax[member].children.first().filter(|&&it| program.syntax[it].kind != Kind::This);
    object.map(|&object| program.spelling(object)).unwrap_or_default()
}

pub fn source(program: &Program<'_>, mut pointer: NodeId) -> Option<Source> {
    let syntax = program.syntax;
    let (mut offset, mut numbers) = (Vec::new(), Vec::new());
    loop {
        let mut advance = |sign: &str, step: NodeId| match syntax[syntax.stripped(step)].kind {
            Kind::Literal if syntax[step].value == Some(0) => {}
            Kind::Literal => numbers.push(format!("{sign}{}", program.spelling(step))),
            _ => offset.push(format!("{sign}{}", program.spelling(step))),
        };
        pointer = match (&syntax[pointer].kind, &syntax[pointer].children[..]) {
            (Kind::Implicit | Kind::Parentheses | Kind::Cast, &[.., operand]) => operand,
            (Kind::Binary(operator), &[base, step]) if operator == "+" || operator == "-" => {
                advance(operator, step);
                base
            }
            (Kind::Unary(operator), &[object]) if operator == "&" => {
                let element = syntax.stripped(object);
                let (array, index) =
                    match (&syntax[element].kind, &syntax[element].children[..], syntax.arguments(element)) {
                        (Kind::Subscript, &[array, index], _) => (array, index),
                        (_, _, &[array, index]) if program.library_callee(element) == Some("operator[]") => {
                            (array, index)
                        }
                        _ => return None,
                    };
                advance("+", index);
                array
            }
            // These give the address that one of the library's containers or pointers holds.
            (Kind::Call { .. }, _)
                if matches!(program.library_callee(pointer)?, "data" | "get" | "raw_pointer_cast") =>
            {
                program.receiver(pointer).or_else(|| {
                    syntax.arguments(pointer).first().copied().filter(|_| syntax.name(pointer) != "get")
                })?
            }
            (Kind::Name | Kind::Member, _) => {
                let is_earlier = |value: &NodeId| syntax.descendants(*value).last() < Some(pointer);
                let copied =
                    program.sole_value(pointer).filter(is_earlier).and_then(|value| source(program, value));
                let own = || {
                    Some(Source {
                        variable: syntax[pointer].declaration?,
                        object: object_of(program, pointer),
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
