//! The writes that a waiting thread could keep another from making.

use super::places::Place;
use super::sections::{following, outwards, preceding};
use super::waits::Waits;
use crate::results::meeting::contents::{Holds, is_within, repeats};
use crate::results::meeting::variation::tests;
use waveport_ir::syntax::{Kind, NodeId};

/// A write to what a wait looks at, which comes after the wait or in place of it.
#[derive(Clone, Copy)]
pub struct Answer {
    pub write: NodeId,
    /// It holds the write, and either holds the wait too or follows a statement that does.
    pub statement: NodeId,
}

type Watched<'a> = &'a dyn Fn(Place) -> bool;

fn writes_in(waits: &Waits<'_>, outer: NodeId, watched: Watched<'_>) -> impl Iterator<Item = NodeId> {
    let writes = waits.signals_in(outer).filter(move |&(_, signal, place)| signal.writes() && watched(place));
    writes.map(|(node, ..)| node)
}

/// From the nearest to the furthest. No thread waits for a write that lies beyond its next meeting with the writer.
pub fn answers(waits: &Waits<'_>, site: NodeId, place: Place, meets: fn(Holds) -> bool) -> Vec<Answer> {
    answers_to(waits, site, &|other| waits.may_be_one(place, other), meets)
}

/// The same for the writes to any of some places.
pub fn answers_to(
    waits: &Waits<'_>,
    site: NodeId,
    watched: Watched<'_>,
    meets: fn(Holds) -> bool,
) -> Vec<Answer> {
    let syntax = waits.program.syntax;
    let holds_meeting = |statement: NodeId| meets(waits.contents.holds(statement));
    let (mut found, mut inner) = (Vec::new(), site);
    for holder in outwards(syntax, site) {
        let is_held_up = |&write: &NodeId| match syntax[holder].kind {
            Kind::If | Kind::Conditional => {
                !tests(syntax, holder).into_iter().chain([inner]).any(|part| is_within(syntax, write, part))
            }
            Kind::Switch => true,
            _ => repeats(syntax, holder) && !holds_meeting(holder),
        };
        let answer = |statement| move |write| Answer { write, statement };
        found.extend(writes_in(waits, holder, watched).filter(is_held_up).map(answer(holder)));
        if holder == site && holds_meeting(site) && repeats(syntax, site) {
            break;
        }
        for &next in following(syntax, holder) {
            found.extend(writes_in(waits, next, watched).map(answer(next)));
            if holds_meeting(next) {
                return found;
            }
        }
        inner = holder;
    }
    found
}

/// The earlier statements in which only some threads may write. LLVM could make one an alternative to the wait.
pub fn earlier_writers(waits: &Waits<'_>, site: NodeId, place: Place) -> Vec<NodeId> {
    let (syntax, contents) = (waits.program.syntax, waits.contents);
    let earlier = outwards(syntax, site).flat_map(|holder| preceding(syntax, holder).iter().rev().copied());
    let may_choose =
        |statement: NodeId| syntax[statement].kind == Kind::If || !contents.bodies(statement).is_empty();
    earlier
        .take_while(|&statement| !contents.holds(statement).barrier)
        .filter(|&statement| {
            may_choose(statement)
                && writes_in(waits, statement, &|other| waits.may_be_one(place, other)).next().is_some()
        })
        .collect()
}
