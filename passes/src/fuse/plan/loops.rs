//! Makes one loop of the members' grid-stride loops, so that values pass in registers there too.
//!
//! That changes the order only between different turns, and members that own an element reach it in the same turn.

use super::{Links, Planner};
use crate::fuse::member::Member;
use crate::fuse::source::Source;
use waveport_facts::device::{Atom, Coordinate, Fit, Polynomial};
use waveport_ir::Span;
use waveport_ir::syntax::{Kind, NodeId, Origin, TypeKind};

/// The parts of `for (int i = start; condition; i += step)`.
#[derive(PartialEq)]
pub struct LoopText {
    pub start: Span,
    pub condition: Span,
    pub step: Span,
}

/// A loop's condition, with the loop's own atom replaced by one that is the same in every kernel.
#[derive(PartialEq)]
struct LoopCondition {
    coordinate: Coordinate,
    slack: Polynomial,
    fits: Vec<Fit>,
}

impl Planner<'_> {
    /// `None` unless every member is one loop, and all of them take the same turns.
    pub(super) fn shared_loop(&self, links: &Links) -> Option<Vec<LoopText>> {
        let first = condition(self.members[0], links).filter(|_| !links.is_empty())?;
        let is_alike = |index: usize| {
            self.first_with_shape(index) == 0
                && condition(self.members[index], links).as_ref() == Some(&first)
        };
        (0..self.members.len()).all(is_alike).then_some(())?;
        self.members.iter().map(|member| loop_text(self.source, member)).collect()
    }
}

fn condition(member: &Member, links: &Links) -> Option<LoopCondition> {
    let behaviour = &member.behaviour;
    let (atom, induction) = behaviour.inductions.first_key_value().filter(|_| behaviour.is_one_loop)?;
    let (&Atom::Strided(coordinate, _), 1) = (atom, induction.to_go_on.len()) else { return None };
    let mut linked = behaviour.accesses.iter().filter(|access| links.contains_key(&access.base));
    let follows_the_loop = linked.all(|access| {
        access.bytes.as_ref().is_some_and(|(offset, _)| offset.polynomial.atoms().any(|other| other == atom))
    });
    let guard = induction.to_go_on.first().filter(|_| follows_the_loop)?;
    let plain = |polynomial: &Polynomial| polynomial.substituted(atom, &Atom::Strided(coordinate, 0).into());
    let fits =
        guard.fits.iter().map(|fit| Fit { value: plain(&fit.value), is_lasting: false, ..*fit }).collect();
    Some(LoopCondition { coordinate, slack: plain(&guard.slack), fits })
}

fn loop_text(source: Source<'_>, member: &Member) -> Option<LoopText> {
    let (syntax, text) = (source.syntax, source.text);
    // An instance of a template has a tree of its own, where operators on its types show as calls.
    let kernel = syntax.definition(source.module[member.written.kernel].declaration?)?;
    let (&cycle, before) = syntax[syntax.body(kernel)?].children.split_last()?;
    let (Kind::For, Origin::Plain, &[start, condition, next, body]) =
        (&syntax[cycle].kind, syntax[cycle].origin, &syntax[cycle].children[..])
    else {
        return None;
    };
    let (&[variable], &[target, _]) = (&syntax[start].children[..], &syntax[next].children[..]) else {
        return None;
    };
    let is_operator = |node: NodeId, wanted: &str| matches!(&syntax[node].kind, Kind::Binary(operator) if operator == wanted);
    let is_inside = |node: Option<NodeId>| node.is_some_and(|node| node > body);
    // Each turn runs the whole body anew, so nothing but the loop's variable may last from one to the next.
    let is_in_the_way = |node: NodeId| match syntax[node].kind {
        Kind::Break | Kind::Continue | Kind::Return | Kind::Goto | Kind::Label | Kind::Lambda => true,
        Kind::Variable => {
            matches!(syntax.type_of(node).kind, TypeKind::Reference(_)) && !is_inside(Some(node))
        }
        _ => {
            node != target
                && source
                    .program
                    .variable_changed_at(node)
                    .is_some_and(|id| !is_inside(syntax[id].definition))
        }
    };
    // Anything but a plain read of the loop's variable could be a way to change it.
    let is_bound = |node: NodeId| {
        let only_reads = |parent: NodeId| {
            matches!(syntax[parent].kind, Kind::Implicit | Kind::Subscript | Kind::Binary(_))
        };
        node > body
            && syntax[node].declaration == syntax[variable].declaration
            && !syntax[node].parent.is_some_and(only_reads)
    };
    let is_plain = member.written.builds.switches.is_empty()
        && before.iter().all(|&statement| syntax[statement].kind == Kind::Declarations)
        && syntax[variable].kind == Kind::Variable
        && syntax[target].declaration == syntax[variable].declaration
        && (is_operator(condition, "<") || is_operator(condition, "<="))
        && is_operator(next, "+=")
        && !syntax.descendants(kernel).any(|node| is_in_the_way(node) || is_bound(node));

    let (file, name) = source.program.plain_token(variable).filter(|_| is_plain)?;
    let (keyword, token) = (text.index_at(source.program.place(cycle)?), |index| text.token(file, index));
    let close = text.partner(file, keyword + 1).filter(|_| token(keyword) == "for")?;
    let [first, second] = (keyword..close).filter(|&index| token(index) == ";").collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let between = |after: usize, before: usize| Span {
        file,
        range: text.start(file, after + 1)..text.end(file, before - 1),
    };
    // The start gets another type, which the variable must not follow.
    let is_as_expected = token(name + 1) == "="
        && (keyword..name).all(|index| token(index) != "auto")
        && [1, 2, 3].map(|step| token(second + step)) == [token(name), "+", "="];
    is_as_expected.then(|| LoopText {
        start: between(name + 1, first),
        condition: between(first, second),
        step: between(second + 3, close),
    })
}
