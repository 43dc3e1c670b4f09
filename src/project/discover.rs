//! The user's files with their ports, and what one file's port has to know of the others.

use super::computed::ComputedIncludes;
use super::flags::Build;
use super::inputs::{Inputs, Language, Origin};
use crate::cache::Key;
use crate::files;
use crate::timings::Timings;
use fixedbitset::FixedBitSet;
use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use waveport_port::{FilePort, Include};

pub struct Source {
    pub origin: Origin,
    pub name: String,
    pub build: Arc<Build>,
    /// `None` if the file could not be read.
    pub scanned: Option<Scanned>,
    pub port: FilePort,
    /// For each of the port's includes, the user's file that it names.
    pub targets: Vec<Option<Target>>,
    /// The same for each of the build's forced includes.
    pub forced: Vec<Option<usize>>,
}

/// The text that a port was made of.
#[derive(Clone, Copy)]
pub struct Scanned {
    pub size: usize,
    pub hash: Key,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub source: usize,
    /// Whether it was found beside the including file, and not on the include path.
    pub is_sibling: bool,
    /// Whether no file has the very name, and several have it in another case.
    pub is_ambiguous: bool,
}

impl Source {
    /// `None` if the file has gone or has another size. Any other change shows when its port is written.
    pub fn text(&self) -> Option<Vec<u8>> {
        files::read_source(&self.origin.path).ok().filter(|text| Some(text.len()) == self.size())
    }

    pub fn size(&self) -> Option<usize> {
        self.scanned.map(|scanned| scanned.size)
    }

    /// `None` also for a file that is taken as it is.
    pub fn editable_text(&self) -> Option<Vec<u8>> {
        (!self.origin.is_verbatim).then(|| self.text())?
    }

    pub fn language(&self) -> Language {
        Language::of(&self.origin.path)
    }
}

/// A file and everything that it includes, in the order of their indices.
pub fn closure(sources: &[Source], root: usize, follows: impl Fn(&Include) -> bool) -> Vec<usize> {
    let (mut found, mut pending) = (FixedBitSet::with_capacity(sources.len()), vec![root]);
    while let Some(index) = pending.pop() {
        if !found.put(index) {
            pending.extend(sources[index].forced.iter().flatten());
            let edges = sources[index].port.includes.iter().zip(&sources[index].targets);
            pending.extend(
                edges.filter(|(include, _)| follows(include)).filter_map(|(_, to)| Some((*to)?.source)),
            );
        }
    }
    found.ones().collect()
}

/// For each source, whether another reads it. Files that only include each other do not count, since then no
/// unit would read any of them.
pub fn are_read_by_others(sources: &[Source]) -> Vec<bool> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = sources.iter().map(|_| graph.add_node(())).collect();
    for (source, &node) in sources.iter().zip(&nodes) {
        let included = source.targets.iter().flatten().map(|target| &target.source);
        graph.extend_with_edges(
            included.chain(source.forced.iter().flatten()).map(|&file| (node, nodes[file])),
        );
    }
    let mut are_read = vec![false; sources.len()];
    for cycle in kosaraju_scc(&graph) {
        let mut includers = cycle.iter().flat_map(|&node| graph.neighbors_directed(node, Incoming));
        let is_entered = includers.any(|includer| !cycle.contains(&includer));
        cycle.iter().for_each(|node| are_read[node.index()] = is_entered);
    }
    are_read
}

pub fn follow_includes(inputs: &Inputs, computed: &ComputedIncludes, timings: &Timings) -> Vec<Source> {
    let mut sources = super::reach::sources(inputs, computed, timings);
    join_links(&mut sources);
    share_members(&mut sources);
    share_macros(&mut sources);
    computed.name(&mut sources);
    super::letter_case::respell(&mut sources);
    super::conditions::settle(&mut sources);
    refuse_global_tests(&mut sources);
    super::last_error::keep_across_units(&mut sources);
    super::vectors::choose_types(&mut sources);
    super::statuses::separate(&mut sources);
    super::lambdas::mark(&mut sources);
    super::torch::port(&mut sources);
    sources
}

/// `__isGlobal` is right only in a unit that has no `__constant__` data.
fn refuse_global_tests(sources: &mut [Source]) {
    if sources.iter().all(|source| source.port.address_spaces.global_tests.is_empty()) {
        return;
    }
    for unit in 0..sources.len() {
        let files = closure(sources, unit, |_| true);
        if files.iter().any(|&file| sources[file].port.address_spaces.has_constants) {
            for file in files {
                let port = &mut sources[file].port;
                port.findings.append(&mut port.address_spaces.global_tests);
            }
        }
    }
}

/// `#pragma once` holds across the links to a header, and would not across their ports. So includes go to one.
fn join_links(sources: &mut [Source]) {
    let once = (0..sources.len()).filter(|&index| sources[index].port.has_pragma_once);
    let (links, headers): (Vec<_>, Vec<_>) = once.partition(|&index| sources[index].origin.path.is_symlink());
    if links.is_empty() {
        return;
    }
    let id = |index: usize| files::id(&sources[index].origin.path);
    // A link in another folder may find other files beside it.
    let meaning = |index: usize| {
        let included: Vec<_> = sources[index].targets.iter().map(|target| id((*target)?.source)).collect();
        (id(index), included)
    };
    let mut chosen: HashMap<_, _> = headers.into_iter().rev().map(|index| (meaning(index), index)).collect();
    let stand_ins: HashMap<_, _> =
        links.into_iter().map(|link| (link, *chosen.entry(meaning(link)).or_insert(link))).collect();
    for target in sources.iter_mut().flat_map(|source| source.targets.iter_mut().flatten()) {
        target.source = stand_ins.get(&target.source).copied().unwrap_or(target.source);
    }
}

/// Ports again the few files whose headers declare a name from the tables, such as a member `warpSize`.
fn share_members(sources: &mut [Source]) {
    let mut changed = sources.iter().any(|source| !source.port.members.is_empty());
    while changed {
        let again = |index: usize| {
            let source = &sources[index];
            let headers = closure(sources, index, |_| true).into_iter().filter(|&other| other != index);
            let included = headers.flat_map(|other| &sources[other].port.members);
            let new: BTreeSet<_> =
                included.filter(|member| !source.port.included_members.contains(member)).collect();
            if source.origin.is_verbatim || new.is_empty() {
                return None;
            }
            let text = source.text()?;
            let known = new.iter().copied().chain(&source.port.included_members).cloned().collect();
            let is_affected = new.iter().any(|member| member.may_matter_to(&text));
            Some((index, is_affected.then(|| FilePort::find(&source.name, &text, &known)), known))
        };
        let ports: Vec<_> = (0..sources.len()).into_par_iter().filter_map(again).collect();
        changed = ports.iter().any(|(_, port, _)| port.is_some());
        for (index, port, known) in ports {
            match port {
                Some(port) => sources[index].port = port,
                None => sources[index].port.included_members = known,
            }
        }
    }
}

/// Ports again the few files whose inline PTX is built from the macros of their headers.
fn share_macros(sources: &mut [Source]) {
    if !sources.iter().any(|source| source.port.asm.lacks_macros || source.port.asm.has_templates) {
        return;
    }
    let exported: Vec<_> = sources.iter().map(|_| OnceLock::new()).collect();
    let again = |index: usize| {
        let source = &sources[index];
        let headers: Vec<_> =
            closure(sources, index, |_| true).into_iter().filter(|&other| other != index).collect();
        let is_needed = source.port.asm.lacks_macros
            || headers.iter().any(|&other| sources[other].port.asm.has_templates);
        if source.origin.is_verbatim || headers.is_empty() || !is_needed {
            return None;
        }
        let macros_of = |header: &Source| header.port.macros(&header.text().unwrap_or_default());
        let macros: Vec<_> = headers
            .iter()
            .flat_map(|&other| exported[other].get_or_init(|| macros_of(&sources[other])))
            .cloned()
            .collect();
        Some((
            index,
            FilePort::find_with_macros(&source.name, &source.text()?, &source.port.included_members, &macros),
        ))
    };
    let ports: Vec<_> = (0..sources.len()).into_par_iter().filter_map(again).collect();
    ports.into_iter().for_each(|(index, port)| sources[index].port = port);
}
