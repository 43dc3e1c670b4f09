//! Finds where device code waits for another thread, and where it then releases what it waited for.

use super::answers::{answers, earlier_writers};
use super::elections::Election;
use super::pauses::Paused;
use super::places::Place;
use super::roles::keeps_wavefronts_whole;
use super::sections::{Section, last_release, without_overlaps};
use super::signals::{PhaseCall, Signal, phase_call, signal};
use super::spins::{awaited_by, ticket_of};
use crate::results::meeting::contents::{Contents, is_within, own_nodes, repeats};
use crate::results::meeting::variation::{Variation, Variations, tests};
use crate::results::with_one_buffer;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space};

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
    /// Whether only one warp of a block comes to it.
    pub is_elected: bool,
    /// Whether another warp of the block may have to run for it to end.
    pub needs_other_warp: bool,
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
    pub variations: Variations<'a>,
    summaries: FxHashMap<NodeId, Summary>,
    /// The code from each taking of a lock to its release.
    pub sections: Vec<Section>,
    pub paused: Vec<Paused>,
    /// The statements that set a flag and have to stay ahead of the wait for it.
    pub earlier_writers: Vec<NodeId>,
    overlaps: OnceCell<Vec<[NodeId; 2]>>,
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
        let (summaries, sections, paused, earlier_writers, overlaps) = Default::default();
        let mut waits =
            Self { program, contents, variations, summaries, sections, paused, earlier_writers, overlaps };

        for function in BTreeSet::from_iter(contents.reached_from(functions)) {
            waits.summarise(function);
        }
        waits
    }

    pub fn is_device_code(&self, function: NodeId) -> bool {
        self.summaries.contains_key(&function)
    }

    pub fn may_be_one(&self, first: Place, second: Place) -> bool {
        let syntax = self.program.syntax;
        let is_pair = |pair: &[NodeId; 2]| {
            let names = pair.map(|receiver| syntax[receiver].declaration);
            names.contains(&Some(first.name)) && names.contains(&Some(second.name))
        };
        first.name == second.name
            || self.overlaps.get_or_init(|| with_one_buffer(self.program)).iter().any(is_pair)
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

    /// The signals that the destructors of a statement's variables give.
    pub fn signals_at_end_of(&self, statement: NodeId) -> impl Iterator<Item = (Signal, Place)> {
        let variables = self.program.syntax[statement].children.iter();
        let destructors = variables.flat_map(|&variable| self.destructors(variable));
        destructors
            .filter_map(|body| self.summaries.get(&body))
            .flat_map(|summary| summary.signals.iter().copied())
    }

    /// The tree has no calls of them, so they are found by their names.
    fn destructors(&self, variable: NodeId) -> Vec<NodeId> {
        let syntax = self.program.syntax;
        let class =
            syntax.type_of(variable).class.as_ref().filter(|_| syntax[variable].kind == Kind::Variable);
        let Some(class) = class.map(|class| &syntax[class.declaration]).filter(|class| class.is_users) else {
            return Vec::new();
        };
        let destroys =
            |name: &str| name.strip_prefix('~').and_then(|name| name.split('<').next()) == Some(&class.name);
        syntax
            .declarations
            .iter()
            .filter(|function| destroys(&function.name))
            .filter_map(|function| function.definition)
            .collect()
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
        for node in own_nodes(syntax, function) {
            for callee in [self.contents.bodies(node), &self.destructors(node)].concat() {
                self.summarise(callee);
            }
        }
        let sites: Vec<_> = own_nodes(syntax, function)
            .flat_map(|node| self.waits_at(node, function).into_iter().map(move |wait| (node, wait)))
            .collect();
        let paused = self.pauses_for(&sites);
        let mut summary = Summary::default();
        for &(site, wait) in &sites {
            if let (Awaited::Flag(place), true) = (wait.awaited, wait.is_split) {
                let writers = earlier_writers(self, site, place);
                self.earlier_writers.extend(writers);
            }
            let others: Vec<_> =
                sites.iter().map(|&(other, _)| other).filter(|&other| other != site).collect();
            let (section, is_settled) =
                if paused.is_empty() { self.section_from(site, wait, &others) } else { (None, false) };
            let own = paused.iter().find(|paused| paused.loops.contains(&site)).map(|paused| paused.section);
            let needs_other_warp = self.needs_other_warp(site, wait, own);
            let is_kernel =
                syntax[function].declaration.is_some_and(|name| syntax[name].space == Space::Kernel);
            if !(is_settled || own.is_some() && is_kernel && !needs_other_warp) {
                summary.waits.insert(Wait { needs_other_warp, ..wait });
            }
            let section = section.filter(|section| !self.is_for_one_thread(section.first));
            self.sections.extend(section);
        }
        self.paused.extend(paused);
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

    /// A function that takes a lock gets no pauses, since the two kinds of section could cross.
    fn pauses_for(&self, sites: &[(NodeId, Wait)]) -> Vec<Paused> {
        let syntax = self.program.syntax;
        if sites.iter().any(|(_, wait)| matches!(wait.awaited, Awaited::Lock(_) | Awaited::Semaphore(_))) {
            return Vec::new();
        }
        let section_of = |&(site, wait): &(NodeId, Wait)| {
            let Awaited::Flag(place) = wait.awaited else { return None };
            let answers = (wait.is_split && repeats(syntax, site))
                .then(|| answers(self, site, place, |holds| holds.meeting))?;
            let section =
                answers.iter().rev().find_map(|answer| Section::in_turns(self, site, answer.statement))?;
            (!self.is_for_one_thread(section.first)).then_some((site, section))
        };
        let (loops, sections): (Vec<_>, Vec<_>) = sites.iter().filter_map(section_of).unzip();
        let pause = |section: Section| {
            let inside = loops.iter().copied().filter(|&cycle| section.holds(syntax, cycle));
            Paused::new(self.program, section, inside.collect())
        };
        without_overlaps(syntax, sections).into_iter().filter_map(pause).collect()
    }

    /// Within `paused`, the wait holds no thread up.
    fn needs_other_warp(&self, site: NodeId, wait: Wait, paused: Option<Section>) -> bool {
        let (Awaited::Flag(place) | Awaited::Lock(place)) = wait.awaited else { return true };
        let election = Election::around(self, site);
        let is_held_up = |write: NodeId| {
            !paused.is_some_and(|section| section.holds(self.program.syntax, write))
                && !election.is_some_and(|election| election.covers(self, write))
        };
        wait.needs_other_warp && election.is_none()
            || answers(self, site, place, |holds| holds.barrier).iter().any(|answer| is_held_up(answer.write))
    }

    /// The section that starts at a wait, and whether it leaves nothing for other fixes or for callers to do.
    fn section_from(&self, site: NodeId, wait: Wait, other_waits: &[NodeId]) -> (Option<Section>, bool) {
        let writes = |wanted: Place| {
            move |signal, place: Place| {
                matches!(signal, Signal::Writes | Signal::ReleasesSemaphore) && self.may_be_one(place, wanted)
            }
        };
        match wait.awaited {
            Awaited::Phase => (None, false),
            Awaited::Lock(place) => {
                let Some(release) = last_release(self, site, &writes(place)) else { return (None, false) };
                let start = ticket_of(self, site).unwrap_or(site);
                let section = Section::with_retries(self, site, release.statement, other_waits)
                    .or_else(|| Section::in_turns(self, start, release.statement));
                (section, section.is_some() && release.is_certain)
            }
            Awaited::Semaphore(place) => {
                let own = last_release(self, site, &writes(place));
                let any = last_release(self, site, &|signal, _| signal == Signal::ReleasesSemaphore);
                let section = any.and_then(|release| Section::in_turns(self, site, release.statement));
                (section, section.is_some() && own.is_some_and(|release| release.is_certain))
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

    fn waits_at(&self, node: NodeId, function: NodeId) -> Vec<Wait> {
        let (program, syntax) = (self.program, self.program.syntax);
        let own = match (phase_call(program, node), signal(program, node)) {
            (Some(PhaseCall::Waits), _) => Some(Awaited::Phase),
            (_, Some((Signal::AcquiresSemaphore, object))) => {
                Place::of(program, object).map(Awaited::Semaphore)
            }
            (_, Some((Signal::AwaitsChange, object))) => Place::of(program, object).map(Awaited::Flag),
            _ if repeats(syntax, node) => awaited_by(self, node),
            _ => None,
        };
        let own = own.map(|awaited| Wait {
            awaited,
            is_split: self.varies(node),
            is_elected: false,
            needs_other_warp: false,
        });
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
        let in_function = |wait: Wait| Wait {
            is_split: wait.is_split || self.is_reached_apart(node, function),
            is_elected: wait.is_elected || Election::around(self, node).is_some(),
            ..wait
        };
        own.into_iter().chain(called).map(in_function).collect()
    }

    /// Whether threads may wait for different values in a loop, or at different barriers in a call.
    pub fn varies(&self, site: NodeId) -> bool {
        let syntax = self.program.syntax;
        let varies = |node: &NodeId| self.variations.of_node(*node) > Variation::None;
        if repeats(syntax, site) {
            return syntax
                .descendants(site)
                .any(|choice| self.variations.of_choice(choice) > Variation::None);
        }
        if self.program.callee_name(site) == "wp_barrier_sync_count" {
            return syntax.arguments(site).iter().any(varies);
        }
        let mut subscripts = syntax.descendants(site).filter(|&node| syntax[node].kind == Kind::Subscript);
        subscripts.any(|subscript| syntax[subscript].children.last().is_some_and(varies))
    }

    /// Whether only some threads may come to a node, while others have work elsewhere in the function.
    pub fn is_reached_apart(&self, node: NodeId, function: NodeId) -> bool {
        let syntax = self.program.syntax;
        // A loop that does nothing but test a barrier is the wait itself.
        let is_the_wait = |choice: NodeId| {
            repeats(syntax, choice) && tests(syntax, choice).iter().any(|&test| is_within(syntax, node, test))
        };
        let splits = |choice: &NodeId| {
            self.variations.of_choice(*choice) > Variation::None
                && !is_the_wait(*choice)
                && !keeps_wavefronts_whole(self.program, &self.variations, *choice)
        };
        let choices_around =
            |inner: NodeId| syntax.ancestors(inner).take_while(|&outer| outer > function).filter(splits);
        let leaves_after_work = |jump: NodeId| {
            matches!(syntax[jump].kind, Kind::Return | Kind::Continue | Kind::Break)
                && choices_around(jump).any(|choice| self.contents.holds(choice).store)
        };
        choices_around(node).next().is_some()
            || own_nodes(syntax, function).take_while(|&other| other < node).any(leaves_after_work)
    }

    /// Such a thread has no rival in its wavefront.
    fn is_for_one_thread(&self, node: NodeId) -> bool {
        Election::around(self, node).is_some_and(Election::is_of_one_thread)
    }
}
