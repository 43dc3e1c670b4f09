//! The statements from the taking of a lock to its release, grown until they can be moved into a loop of their own.

use super::places::Place;
use super::signals::Signal;
use super::waits::Waits;
use crate::results::meeting::contents::{is_function, is_loop, is_within, jump_target, loop_body};
use waveport_ir::syntax::{Kind, NodeId, Origin, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// The first statement is a `while` whose test tries the lock. Lanes with different locks go on side by side.
    Retries,
    /// One lane runs it at a time.
    Turns,
    /// The same, for the rest of a function's body, with a `return` in it.
    TurnsToEnd,
}

/// A run of sibling statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Section {
    pub first: NodeId,
    pub last: NodeId,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub struct Release {
    /// The wait's own loop, or a later sibling of a statement that holds the wait.
    pub statement: NodeId,
    /// Whether every path through the statement releases.
    pub is_certain: bool,
}

type Releases<'a> = &'a dyn Fn(Signal, Place) -> bool;

/// The last statement that may release a lock before threads next meet, in the innermost block that has one.
pub fn last_release(waits: &Waits<'_>, site: NodeId, releases: Releases<'_>) -> Option<Release> {
    let syntax = waits.program.syntax;
    if is_loop(syntax, site) && may_release(waits, site, releases) {
        return Some(Release { statement: site, is_certain: true });
    }
    let mut found = None;
    for holder in outwards(syntax, site) {
        if waits.signals_at_end_of(holder).any(|(signal, place)| releases(signal, place)) {
            return Some(Release {
                statement: *following(syntax, holder).last().unwrap_or(&holder),
                is_certain: true,
            });
        }
        let later = following(syntax, holder).iter().take_while(|&&next| !waits.contents.holds(next).meeting);
        let releasing: Vec<_> = later.copied().filter(|&next| may_release(waits, next, releases)).collect();
        let is_certain = releasing.iter().any(|&next| must_release(waits, next, releases));
        found = releasing.last().map(|&statement| Release { statement, is_certain }).or(found);
        if is_certain {
            break;
        }
    }
    found
}

fn may_release(waits: &Waits<'_>, statement: NodeId, releases: Releases<'_>) -> bool {
    waits.signals_in(statement).any(|(_, signal, place)| releases(signal, place))
}

fn must_release(waits: &Waits<'_>, statement: NodeId, releases: Releases<'_>) -> bool {
    let syntax = waits.program.syntax;
    match (&syntax[statement].kind, &syntax[statement].children[..]) {
        (Kind::Block, parts) => parts.iter().any(|&part| must_release(waits, part, releases)),
        (Kind::If, &[_, taken, otherwise]) => {
            must_release(waits, taken, releases) && must_release(waits, otherwise, releases)
        }
        (Kind::If | Kind::Switch | Kind::For | Kind::RangeFor | Kind::While, _) => false,
        _ => may_release(waits, statement, releases),
    }
}

/// A node and its ancestors within the function's body.
pub fn outwards(syntax: &Syntax, node: NodeId) -> impl Iterator<Item = NodeId> {
    let is_inside = |inner: &NodeId| syntax[*inner].parent.is_some_and(|parent| !is_function(syntax, parent));
    std::iter::once(node).chain(syntax.ancestors(node)).take_while(is_inside)
}

fn siblings(syntax: &Syntax, statement: NodeId) -> &[NodeId] {
    let block = syntax[statement].parent.filter(|&parent| syntax[parent].kind == Kind::Block);
    block.map_or(&[], |block| &syntax[block].children)
}

/// The statements after one in its block.
pub fn following(syntax: &Syntax, statement: NodeId) -> &[NodeId] {
    let siblings = siblings(syntax, statement);
    &siblings[siblings.partition_point(|&sibling| sibling <= statement)..]
}

/// The statements before one in its block.
pub fn preceding(syntax: &Syntax, statement: NodeId) -> &[NodeId] {
    let siblings = siblings(syntax, statement);
    &siblings[..siblings.partition_point(|&sibling| sibling < statement)]
}

impl Section {
    pub fn with_retries(
        waits: &Waits<'_>,
        site: NodeId,
        release: NodeId,
        other_waits: &[NodeId],
    ) -> Option<Self> {
        let syntax = waits.program.syntax;
        let is_plain_loop = syntax[site].kind == Kind::While
            && syntax[site].children.len() == 2
            && syntax[site].origin == Origin::Plain;
        if !is_plain_loop || release == site || syntax[release].parent != syntax[site].parent {
            return None;
        }
        let section = Self { first: site, last: release, form: Form::Retries }.with_its_variables(waits);
        let is_jump = |node: NodeId| matches!(syntax[node].kind, Kind::Break | Kind::Continue);
        // A lane that waited for a second lock in here could wait for one beside it.
        let is_simple = section.first_way_out(syntax).is_none()
            && !syntax.descendants(loop_body(syntax, site)?).any(is_jump)
            && !other_waits.iter().any(|&other| section.holds(syntax, other));
        (is_simple && section.can_move(waits)).then_some(section)
    }

    pub fn in_turns(waits: &Waits<'_>, start: NodeId, release: NodeId) -> Option<Self> {
        let syntax = waits.program.syntax;
        let body = syntax.body(syntax.function_around(start)?)?;
        let beside = |node: NodeId, parent: Option<NodeId>| {
            outwards(syntax, node).find(|&outer| syntax[outer].parent == parent)
        };
        let common =
            outwards(syntax, release).find(|&outer| beside(start, syntax[outer].parent).is_some())?;
        let mut section =
            Self { first: beside(start, syntax[common].parent)?, last: common, form: Form::Turns };
        loop {
            section = section.with_its_variables(waits);
            let Some(jump) = section.first_way_out(syntax).filter(|_| section.form == Form::Turns) else {
                break;
            };
            let (statements, is_local) =
                (&syntax[body].children, matches!(syntax[jump].kind, Kind::Break | Kind::Continue));
            section = match jump_target(syntax, jump).filter(|_| is_local) {
                Some(target) => Self { first: target, last: target, ..section },
                None => {
                    let has_labels = syntax.descendants(body).any(|node| syntax[node].kind == Kind::Label);
                    let first =
                        if has_labels { *statements.first()? } else { beside(section.first, Some(body))? };
                    Self { first, last: *statements.last()?, form: Form::TurnsToEnd }
                }
            };
        }
        // A loop's `#pragma unroll` has to stay next to it.
        if let Some(marked) =
            syntax[section.first].parent.filter(|&parent| syntax[parent].kind == Kind::OtherStatement)
        {
            (section.first, section.last) = (marked, marked);
        }
        section.can_move(waits).then_some(section)
    }

    pub fn nodes(self, syntax: &Syntax) -> impl Iterator<Item = NodeId> + use<> {
        (self.first.0..=self.end(syntax).0).map(NodeId)
    }

    pub fn end(self, syntax: &Syntax) -> NodeId {
        syntax.descendants(self.last).last().unwrap_or(self.last)
    }

    pub fn holds(self, syntax: &Syntax, node: NodeId) -> bool {
        (self.first..=self.end(syntax)).contains(&node)
    }

    /// Takes in the later statements that use what the section declares.
    fn with_its_variables(mut self, waits: &Waits<'_>) -> Self {
        let (program, syntax) = (waits.program, waits.program.syntax);
        for &next in following(syntax, self.last).iter().rev() {
            let mut declared = self.nodes(syntax).filter(|&node| {
                matches!(syntax[node].kind, Kind::Variable | Kind::Record | Kind::OtherDeclaration)
            });
            if declared.any(|node| {
                syntax[node]
                    .declaration
                    .is_some_and(|name| program.uses(name).iter().any(|&user| is_within(syntax, user, next)))
            }) {
                self.last = next;
                return self.with_its_variables(waits);
            }
        }
        self
    }

    fn first_way_out(self, syntax: &Syntax) -> Option<NodeId> {
        let function = syntax.function_around(self.first);
        self.nodes(syntax).filter(|&node| syntax.function_around(node) == function).find(|&node| match syntax
            [node]
            .kind
        {
            Kind::Break | Kind::Continue => {
                jump_target(syntax, node).is_some_and(|target| target < self.first)
            }
            Kind::Return | Kind::Goto | Kind::Label => true,
            _ => false,
        })
    }

    /// Threads that meet have to do so together, and a `case` has to stay in its `switch`.
    fn can_move(self, waits: &Waits<'_>) -> bool {
        let syntax = waits.program.syntax;
        let is_outer_case = |node: NodeId| {
            syntax[node].kind == Kind::Case
                && syntax
                    .ancestors(node)
                    .find(|&outer| syntax[outer].kind == Kind::Switch)
                    .is_some_and(|switch| switch < self.first)
        };
        !self.nodes(syntax).any(|node| waits.contents.holds(node).meeting || is_outer_case(node))
    }
}

/// Within a turn there is one lane, so a section inside another needs nothing. Two that cross become one.
pub fn without_overlaps(syntax: &Syntax, mut sections: Vec<Section>) -> Vec<Section> {
    sections.sort_by_key(|section| (section.first, std::cmp::Reverse(section.end(syntax))));
    let mut kept: Vec<Section> = Vec::new();
    for section in sections {
        match kept.last_mut().filter(|outer| outer.holds(syntax, section.first)) {
            Some(outer) if outer.holds(syntax, section.end(syntax)) => {}
            Some(outer) => (outer.last, outer.form) = (section.last, section.form.max(Form::Turns)),
            None => kept.push(section),
        }
    }
    kept
}
