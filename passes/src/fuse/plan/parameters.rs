//! The parameters of a fused kernel: one for each value that its members are given.

use crate::fuse::member::Member;
use crate::fuse::source::Source;
use crate::fuse::{Refusal, refusal};
use indexmap::IndexMap;
use waveport_facts::device::Field;
use waveport_ir::Cause;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};

/// What a kernel may be given on every GPU.
const MOST_BYTES: u64 = 4096;
/// What a member's grid and block take of that.
const SHAPE_BYTES: u64 = 32;

/// A parameter of a member.
#[derive(Clone, Copy, PartialEq)]
pub struct Taker {
    pub member: usize,
    pub index: usize,
}

#[derive(PartialEq)]
pub struct Parameter {
    /// The name that suits it best, which may be taken.
    pub name: String,
    /// All that get the value, in order.
    pub takers: Vec<Taker>,
    /// The one whose type it has: the first that may write through it, or else the first.
    pub typed_as: Taker,
    pub is_pointer: bool,
    /// The size of an integer.
    integer_bytes: Option<u64>,
    is_unsigned: bool,
    pub is_restricted: bool,
}

impl Parameter {
    /// Whether a field is the argument itself, and not some bytes of a struct.
    pub fn is_whole(&self, field: Field) -> bool {
        field.offset == 0 && Some(field.bytes) == self.integer_bytes.or(self.is_pointer.then_some(8))
    }

    /// The launcher reads the fields of structs as signed numbers.
    pub fn reads_signed(&self, field: Field) -> bool {
        !(self.is_whole(field) && self.is_unsigned)
    }
}

/// By the number of each one's value.
pub fn of(source: Source<'_>, members: &[&Member]) -> Result<IndexMap<usize, Parameter>, Refusal> {
    let syntax = source.syntax;
    let mut takers = IndexMap::<usize, Vec<Taker>>::new();
    for (member, launch) in members.iter().enumerate() {
        for (index, &value) in launch.site.arguments.iter().enumerate() {
            takers.entry(value).or_default().push(Taker { member, index });
        }
    }
    let type_of = |taker: Taker| syntax.type_of(members[taker.member].written.typed[taker.index]);
    let pointee = |taker: Taker| match type_of(taker).kind {
        TypeKind::Pointer(element) | TypeKind::Array(element, _) => Some(&syntax[element]),
        _ => None,
    };
    let (mut parameters, mut bytes) = (IndexMap::new(), SHAPE_BYTES * members.len() as u64);
    for (value, takers) in takers {
        let (first, written) = (takers[0], &members[takers[0].member].written);
        let (ty, is_pointer) = (type_of(first), pointee(first).is_some());
        bytes += if is_pointer { 8 } else { ty.bytes.unwrap_or(8).next_multiple_of(8) };
        // The host's name for it says more than one member's does.
        let argument =
            source.module[written.id].node.and_then(|launch| syntax.arguments(launch).get(first.index));
        let names = [
            argument.map_or("", |&node| variable_name(syntax, node)),
            syntax.name(written.parameters[first.index]),
        ];
        let parameter = Parameter {
            name: names.into_iter().find(|name| source.text.has_word(name)).unwrap_or("value").to_owned(),
            typed_as: takers
                .iter()
                .copied()
                .find(|&taker| pointee(taker).is_some_and(|ty| !ty.is_const))
                .unwrap_or(first),
            takers,
            is_pointer,
            integer_bytes: ty.bytes.filter(|_| matches!(ty.kind, TypeKind::Integer { .. })),
            is_unsigned: ty.kind == TypeKind::Integer { signed: false },
            is_restricted: false,
        };
        parameters.insert(value, parameter);
    }
    if bytes > MOST_BYTES {
        return Err(refusal(Cause::Limit, "one kernel's parameters could not hold all their arguments"));
    }
    Ok(parameters)
}

/// Of the user's variable that an argument is, or is a copy of. Empty for anything else, such as a library's macro.
fn variable_name(syntax: &Syntax, argument: NodeId) -> &str {
    let node = syntax.stripped(argument);
    let is_users = syntax[node].declaration.is_some_and(|variable| syntax[variable].is_users);
    match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Call { arguments: 1 }, &[copied]) => variable_name(syntax, copied),
        (Kind::Name, _) | (Kind::Member, []) if is_users => syntax.name(node),
        _ => "",
    }
}
