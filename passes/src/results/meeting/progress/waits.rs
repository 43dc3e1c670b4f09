//! Finds where device code waits for another thread, and where it then releases what it waited for.

use super::places::Place;
use super::sections::{Section, last_release};
use super::signals::{PhaseCall, Signal, phase_call, signal};
use crate::results::meeting::contents::{Contents, is_within, loop_body, own_nodes, repeats};
use crate::results::meeting::variation::{Variation, Variations, tests};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaited {
    /// Whoever gets it will release it.
    Lock(Place),
    /// It is a lock if the same thread releases it, and otherwise a signal from another.
    Semaphore(Place),
    /// A value that another thread writes.
    Flag(Place),
    /// The end of a barrier's phase.
    Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    pub awaited: Awaited,
    /// Whether the threads of a block may come to it apart, or wait there for different things.
    pub is_split: bool,
}

/// What a caller needs to know of a function.
#[derive(Clone, Default)]
struct Summary {
    signals: BTreeSet<(Signal, Place)>,
    /// Without those that a section of the function settles.
    waits: BTreeSet<Wait>,
}

pub struct Waits<'a> {
    pub program: &'a Program<'a>,
    pub contents: &'a Contents<'a>,
    variations: Variations<'a>,
    summaries: FxHashMap<NodeId, Summary>,
    /// The code from each taking of a lock to its release.
    pub sections: Vec<Section>,
}

/// Whether anything in the unit could be a wait. Most units need no more than this look.
pub fn may_wait(program: &Program<'_>) -> bool {
    let syntax = program.syntax;
    syntax.ids().any(|node| match signal(program, node) {
        Some((Signal::Reads | Signal::Tries, _)) => true,
        Some((signal, _)) => matches!(signal, Signal::AwaitsChange | Signal::AcquiresSemaphore),
        None => phase_call(program, node).is_some(),
    })
}

impl<'a> Waits<'a> {
    pub fn of(contents: &'a Contents<'a>) -> Self {
        let (program, syntax) = (contents.program, contents.program.syntax);
        let is_device_code = |&node: &NodeId| {
            syntax[node].kind == Kind::Function
                && syntax[node].declaration.is_some_and(|name| syntax[name].space != Space::Host)
                && syntax.body(node).is_some_and(|body| !program.is_superseded(body))
        };
        let functions: Vec<_> = syntax.ids().filter(is_device_code).collect();
        let variations = Variations::starting_at(contents, functions.iter().copied());
        let mut waits =
            Self { program, contents, variations, summaries: FxHashMap::default(), sections: Vec::new() };
        let called =
            |function| syntax.descendants(function).flat_map(|node| contents.bodies(node).iter().copied());
        for function in BTreeSet::from_iter(flood(functions, called)) {
            waits.summarise(function);
        }
        waits
    }

    pub fn left_open_by(&self, function: NodeId) -> impl Iterator<Item = Wait> {
        self.summaries.get(&function).into_iter().flat_map(|summary| summary.waits.iter().copied())
    }

    /// The signals of a statement or an expression, those of its callees included, each with the node that gives it.
    pub fn signals_in(&self, outer: NodeId) -> impl Iterator<Item = (NodeId, Signal, Place)> {
        let program = self.program;
        program.syntax.descendants(outer).flat_map(move |node| {
            let own = signal(program, node)
                .and_then(|(signal, memory)| Some((node, signal, Place::of(program, memory)?)));
            let called = self.callees(node).flat_map(move |(callee, summary)| {
                summary
                    .signals
                    .iter()
                    .map(move |&(signal, place)| (node, signal, place.at_call(program, node, callee)))
            });
            own.into_iter().chain(called)
        })
    }

    fn callees(&self, call: NodeId) -> impl Iterator<Item = (NodeId, &Summary)> {
        self.contents.bodies(call).iter().filter_map(|&callee| Some((callee, self.summaries.get(&callee)?)))
    }

    fn summarise(&mut self, function: NodeId) {
        let syntax = self.program.syntax;
        // A recursive call finds this empty summary.
        if self.summaries.contains_key(&function) {
            return;
        }
        self.summaries.insert(function, Summary::default());
        for &callee in own_nodes(syntax, function).flat_map(|node| self.contents.bodies(node)) {
            self.summarise(callee);
        }
        let sites: Vec<_> = own_nodes(syntax, function)
            .flat_map(|node| self.waits_at(node).into_iter().map(move |wait| (node, wait)))
            .collect();
        let mut summary = Summary::default();
        for &(site, wait) in &sites {
            let is_split = wait.is_split || self.is_reached_apart(site, function);
            let others = sites.iter().map(|&(other, _)| other).filter(|&other| other != site);
            let (section, is_settled) =
                self.section_from(site, Wait { is_split, ..wait }, &others.collect::<Vec<_>>());
            self.sections.extend(section.filter(|_| !self.is_for_one_thread(site, function)));
            summary.waits.extend((!is_settled).then_some(Wait { is_split, ..wait }));
        }
        // What a loop of the function waits for is no attempt of its caller's.
        let is_in_wait = |node: NodeId| sites.iter().any(|&(site, _)| is_within(syntax, node, site));
        let is_for_caller = |&(node, signal, place): &(NodeId, Signal, Place)| {
            let is_local = syntax[place.name].kind == Kind::Variable
                && !syntax[place.name].is_static
                && syntax[place.name].space == Space::Host;
            !is_local && (!matches!(signal, Signal::Reads | Signal::Tries) || !is_in_wait(node))
        };
        summary.signals = self
            .signals_in(function)
            .filter(is_for_caller)
            .map(|(_, signal, place)| (signal, place))
            .collect();
        self.summaries.insert(function, summary);
    }

    /// The section that starts at a wait, and whether it leaves nothing for other fixes or for callers to do.
    fn section_from(&self, site: NodeId, wait: Wait, other_waits: &[NodeId]) -> (Option<Section>, bool) {
        let writes = |wanted: Place| {
            move |signal, place: Place| {
                matches!(signal, Signal::Writes | Signal::ReleasesSemaphore) && place.name == wanted.name
            }
        };
        match wait.awaited {
            Awaited::Phase => (None, false),
            Awaited::Lock(place) => {
                let Some(release) = last_release(self, site, &writes(place)) else { return (None, false) };
                let start = self.ticket_of(site).unwrap_or(site);
                let section = Section::with_retries(self, site, release.statement, other_waits)
                    .or_else(|| Section::in_turns(self, start, release.statement));
                (section, release.is_certain)
            }
            Awaited::Semaphore(place) => {
                let own = last_release(self, site, &writes(place));
                let any = last_release(self, site, &|signal, _| signal == Signal::ReleasesSemaphore);
                let section = any.and_then(|release| Section::in_turns(self, site, release.statement));
                (section, own.is_some_and(|release| release.is_certain))
            }
            Awaited::Flag(place) => {
                let release = last_release(self, site, &writes(place))
                    .filter(|_| self.variations.of_choice(site) > Variation::None);
                let section = release
                    .and_then(|release| Section::with_retries(self, site, release.statement, other_waits));
                let function = self.program.syntax.function_around(site);
                (
                    section,
                    section.is_some()
                        && function.is_some_and(|function| !self.is_reached_apart(site, function)),
                )
            }
        }
    }

    fn waits_at(&self, node: NodeId) -> Vec<Wait> {
        let (program, syntax) = (self.program, self.program.syntax);
        let own = match (phase_call(program, node), signal(program, node)) {
            (Some(PhaseCall::Waits), _) => Some(Awaited::Phase),
            (_, Some((Signal::AcquiresSemaphore, object))) => {
                Place::of(program, object).map(Awaited::Semaphore)
            }
            (_, Some((Signal::AwaitsChange, object))) => Place::of(program, object).map(Awaited::Flag),
            _ if repeats(syntax, node) => self.awaited_by_loop(node),
            _ => None,
        };
        let own = own.map(|awaited| Wait { awaited, is_split: self.varies(node) });
        let called = self.callees(node).flat_map(|(callee, summary)| {
            summary.waits.iter().map(move |&wait| {
                let outer = |place: Place| place.at_call(program, node, callee);
                let awaited = match wait.awaited {
                    Awaited::Lock(place) => Awaited::Lock(outer(place)),
                    Awaited::Semaphore(place) => Awaited::Semaphore(outer(place)),
                    Awaited::Flag(place) => Awaited::Flag(outer(place)),
                    Awaited::Phase => Awaited::Phase,
                };
                Wait { awaited, ..wait }
            })
        });
        own.into_iter().chain(called).collect()
    }

    /// What a loop waits for, unless it makes progress by itself.
    fn awaited_by_loop(&self, cycle: NodeId) -> Option<Awaited> {
        let (program, syntax) = (self.program, self.program.syntax);
        let (header, body) = (tests(syntax, cycle), loop_body(syntax, cycle)?);
        let header_nodes = || header.iter().flat_map(|&part| syntax.descendants(part));
        let counts = header_nodes()
            .any(|name| changes_in(program, name, cycle, |access| matches!(access, Access::Updated(_))));
        if counts || syntax[cycle].kind == Kind::RangeFor || self.contents.holds(cycle).barrier {
            return None;
        }
        let is_own =
            |node: NodeId| syntax.ancestors(node).find(|&outer| repeats(syntax, outer)) == Some(cycle);
        // A search moves on to another address.
        let stays = |node: NodeId| {
            let memory = signal(program, node).map_or(node, |(_, memory)| memory);
            let assigns = |access| matches!(access, Access::Assigned(_) | Access::Updated(_));
            !syntax
                .descendants(memory)
                .any(|name| is_declared_in(syntax, name, cycle) || changes_in(program, name, cycle, assigns))
        };
        let signals: Vec<_> =
            self.signals_in(cycle).filter(|&(node, ..)| is_own(node) && stays(node)).collect();
        if let Some(&(.., lock)) = signals.iter().find(|&&(_, signal, _)| signal == Signal::Tries) {
            return Some(Awaited::Lock(lock));
        }
        let decides = |node: NodeId| !is_within(syntax, node, body) || !self.contents.holds(body).store;
        let &(.., flag) =
            signals.iter().find(|&&(node, signal, _)| signal == Signal::Reads && decides(node))?;
        // A lock-free loop writes what it has read.
        let is_written =
            signals.iter().any(|&(_, signal, place)| signal != Signal::Reads && place.name == flag.name);
        (!is_written)
            .then(|| if self.ticket_of(cycle).is_some() { Awaited::Lock(flag) } else { Awaited::Flag(flag) })
    }

    /// The variable that holds the ticket which a loop waits to be called with.
    fn ticket_of(&self, cycle: NodeId) -> Option<NodeId> {
        let syntax = self.program.syntax;
        let names = tests(syntax, cycle).into_iter().flat_map(|test| syntax.descendants(test));
        let mut variables = names
            .filter(|&name| syntax[name].kind == Kind::Name)
            .filter_map(|name| syntax[syntax[name].declaration?].definition);
        variables.find(|&variable| {
            syntax[variable].kind == Kind::Variable
                && syntax.function_around(variable) == syntax.function_around(cycle)
                && self.signals_in(variable).any(|(_, signal, _)| signal == Signal::Counts)
        })
    }

    /// Whether threads may wait for different values in a loop, or at different barriers in a call.
    fn varies(&self, site: NodeId) -> bool {
        let syntax = self.program.syntax;
        let varies = |node: &NodeId| self.variations.of_node(*node) > Variation::None;
        if repeats(syntax, site) {
            return self.variations.of_choice(site) > Variation::None;
        }
        if self.program.callee_name(site) == "wp_barrier_sync_count" {
            return syntax.arguments(site).iter().any(varies);
        }
        let mut subscripts = syntax.descendants(site).filter(|&node| syntax[node].kind == Kind::Subscript);
        subscripts.any(|subscript| syntax[subscript].children.last().is_some_and(varies))
    }

    /// Whether only some threads may come to a node, while others have work elsewhere in the function.
    fn is_reached_apart(&self, node: NodeId, function: NodeId) -> bool {
        let syntax = self.program.syntax;
        // A loop that does nothing but test a barrier is the wait itself.
        let is_the_wait = |choice: NodeId| {
            repeats(syntax, choice) && tests(syntax, choice).iter().any(|&test| is_within(syntax, node, test))
        };
        let splits =
            |choice: &NodeId| self.variations.of_choice(*choice) > Variation::None && !is_the_wait(*choice);
        let choices_around =
            |inner: NodeId| syntax.ancestors(inner).take_while(|&outer| outer > function).filter(splits);
        let leaves_after_work = |jump: NodeId| {
            matches!(syntax[jump].kind, Kind::Return | Kind::Continue | Kind::Break)
                && choices_around(jump).any(|choice| self.contents.holds(choice).store)
        };
        choices_around(node).next().is_some()
            || own_nodes(syntax, function).take_while(|&other| other < node).any(leaves_after_work)
    }

    /// Whether a node stands under `if (threadIdx.x == leader)`, where a lock has no rival in the wavefront.
    fn is_for_one_thread(&self, node: NodeId, function: NodeId) -> bool {
        let syntax = self.program.syntax;
        let elects = |choice: NodeId| {
            let (Kind::If, &[test, taken, ..]) = (&syntax[choice].kind, &syntax[choice].children[..]) else {
                return false;
            };
            let test = &syntax[syntax.stripped(test)];
            let sides = test.children.iter().map(|&side| self.variations.of_node(side));
            matches!(&test.kind, Kind::Binary(operator) if operator == "==")
                && sides.eq([Variation::ThreadNumber, Variation::None])
                && is_within(syntax, node, taken)
        };
        syntax.ancestors(node).take_while(|&outer| outer > function).any(elects)
    }
}

/// Whether a node names a variable of the thread's own that is changed in this way within a loop.
fn changes_in(
    program: &Program<'_>,
    name: NodeId,
    cycle: NodeId,
    is_change: impl Fn(Access) -> bool,
) -> bool {
    let syntax = program.syntax;
    let variable = syntax[name].declaration.filter(|&variable| {
        syntax[name].kind == Kind::Name
            && !syntax[variable].is_static
            && syntax[variable].space == Space::Host
    });
    variable.is_some_and(|variable| {
        program
            .uses(variable)
            .iter()
            .any(|&other| is_within(syntax, other, cycle) && is_change(program.access(other)))
    })
}

fn is_declared_in(syntax: &Syntax, name: NodeId, cycle: NodeId) -> bool {
    let definition = syntax[name].declaration.and_then(|variable| syntax[variable].definition);
    syntax[name].kind == Kind::Name
        && definition.is_some_and(|definition| is_within(syntax, definition, cycle))
}
