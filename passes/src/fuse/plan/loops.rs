//! Makes one loop of the members' grid-stride loops, so that values pass in registers there too.
//!
//! That changes the order only between different turns, and members that own an element reach it in the same turn.

use super::Planner;
use crate::fuse::member::Member;
use crate::fuse::source::Source;
use std::collections::BTreeMap;
use waveport_facts::device::{Atom, Base, Coordinate, Polynomial};
use waveport_ir::Span;
use waveport_ir::syntax::{Kind, NodeId, Origin, TypeKind};

/// The parts of `{ before for (start; condition; variable += step) rest }`.
pub struct LoopText {
    pub before: Span,
    pub start: Span,
    pub condition: Span,
    pub variable: String,
    pub step: Span,
    pub rest: Span,
}

/// A loop's condition with its own atom taken out, and the types in which its parts are compared.
type Condition = (Coordinate, Polynomial, Vec<(Polynomial, u32, bool)>);

impl Planner<'_> {
    /// Empty unless every member is one loop, and all of them take the same turns.
    pub(super) fn shared_loop(&self, links: &BTreeMap<Base, bool>) -> Vec<LoopText> {
        let first = condition(self.members[0], links);
        let is_alike = |index: usize| {
            self.first_with_shape(index) == 0 && condition(self.members[index], links) == first
        };
        if links.is_empty() || first.is_none() || !(0..self.members.len()).all(is_alike) {
            return Vec::new();
        }
        self.members
            .iter()
            .map(|member| loop_text(self.source, member))
            .collect::<Option<_>>()
            .unwrap_or_default()
    }
}

fn condition(member: &Member<'_>, links: &BTreeMap<Base, bool>) -> Option<Condition> {
    let behaviour = &member.behaviour;
    let (atom, induction) = behaviour.inductions.first_key_value().filter(|_| behaviour.is_one_loop)?;
    let (&Atom::Strided(coordinate, _), 1) = (atom, induction.to_go_on.len()) else { return None };
    let mut linked = behaviour.accesses.iter().filter(|access| links.contains_key(&access.base));
    let follows_the_loop =
        linked.all(|it| it.bytes.as_ref().is_some_and(|it| it.0.polynomial.atoms().any(|it| it == atom)));
    let guard = induction.to_go_on.first().filter(|_| follows_the_loop)?;
    let plain = |polynomial: &Polynomial| polynomial.substituted(atom, &Atom::Strided(coordinate, 0).into());
    Some((
        coordinate,
        plain(&guard.slack),
        guard.fits.iter().map(|it| (plain(&it.value), it.bits, it.signed)).collect(),
    ))
}

fn loop_text(source: &Source<'_>, member: &Member<'_>) -> Option<LoopText> {
    let syntax = &source.module.syntax;
    // An instance of a template has a tree of its own, where operators on its types show as calls.
    let kernel = syntax.definition(member.written.kernel.declaration?)?;
    let (&cycle, before) = syntax[syntax.body(kernel)?].children.split_last()?;
    let (Kind::For, Origin::Plain, &[start, condition, next, body]) =
        (&syntax[cycle].kind, syntax[cycle].origin, &syntax[cycle].children[..])
    else {
        return None;
    };
    let (&[variable], &[target, _]) = (&syntax[start].children[..], &syntax[next].children[..]) else {
        return None;
    };
    let is_operator = |node: NodeId, operators: &[&str]| matches!(&syntax[node].kind, Kind::Binary(it) if operators.contains(&it.as_str()));
    let is_inside = |node: Option<NodeId>| node.is_some_and(|it| it > body);
    let changes_outside = |node: NodeId| {
        source.program.variable_changed_at(node).is_some_and(|it| !is_inside(syntax[it].definition))
    };
    let is_in_the_way = |node: NodeId| {
        matches!(
            syntax[node].kind,
            Kind::Break | Kind::Continue | Kind::Return | Kind::Goto | Kind::Label | Kind::Lambda
        ) || syntax[node].kind == Kind::Variable
            && matches!(syntax.type_of(node).kind, TypeKind::Reference(_))
            && !is_inside(Some(node))
            || node != target && changes_outside(node)
            || node < variable
                && matches!(syntax[node].kind, Kind::Variable | Kind::Parameter)
                && syntax.name(node) == syntax.name(variable)
    };
    // Anything but a plain read of the loop's variable could be a way to change it.
    let is_bound = |node: NodeId| {
        node > body
            && syntax[node].declaration == syntax[variable].declaration
            && syntax[node].parent.is_some_and(|it| {
                !matches!(syntax[it].kind, Kind::Implicit | Kind::Subscript | Kind::Binary(_))
            })
    };
    let is_plain = before.iter().all(|&it| syntax[it].kind == Kind::Declarations)
        && syntax[variable].kind == Kind::Variable
        && syntax[target].declaration == syntax[variable].declaration
        && is_operator(condition, &["<", "<="])
        && is_operator(next, &["+="])
        && !syntax.descendants(kernel).any(|node| is_in_the_way(node) || is_bound(node));

    let (text, Span { file, range: whole }) = (source.text, member.written.definition.body.clone());
    let (token, span) = (|index| text.token(file, index), |range| Span { file, range });
    let keyword = text.index_at(source.program.place(cycle)?);
    let close = text.partner(file, keyword + 1).filter(|_| is_plain && token(keyword) == "for")?;
    let [first, second] = (keyword..close).filter(|&it| token(it) == ";").collect::<Vec<_>>()[..] else {
        return None;
    };
    let between = |after: usize, before: usize| span(text.start(file, after + 1)..text.start(file, before));
    // A `#pragma` may stand before the body's first token.
    let gap = span(text.end(file, close)..text.start(file, close + 1));
    let rest = text.directives_in(&gap).next().map_or(gap.range.end, |pragma| pragma.range.start);
    ([1, 2, 3].map(|it| token(second + it)) == [syntax.name(variable), "+", "="]).then(|| LoopText {
        before: span(whole.start..text.start(file, keyword)),
        start: between(keyword + 1, first),
        condition: between(first, second),
        variable: syntax.name(variable).to_owned(),
        step: between(second + 3, close),
        rest: span(rest..whole.end - 1),
    })
}
