//! Ports the inputs and, level by level, the user's headers that they include.
//!
//! Units with different search paths share a header's port, unless its own includes lead them to different
//! files. Then each gets a copy.

use super::computed::ComputedIncludes;
use super::discover::{Scanned, Source, Target};
use super::inputs::{Inputs, Origin, Reason};
use super::letter_case::Listings;
use super::search::{Found, SearchPath};
use super::unreadable;
use crate::cache::Key;
use crate::files;
use crate::process::Step;
use crate::timings::Timings;
use indexmap::IndexMap;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use waveport_ir::Finding;
use waveport_port::{FilePort, Include};

/// A file as one search path reaches it. Its targets are other nodes.
struct Node {
    origin: Origin,
    /// `None` if another search path has reached it before.
    scanned: Option<(Option<Scanned>, FilePort)>,
    targets: Vec<Option<Target>>,
    forced: Vec<Option<usize>>,
}

struct Walk<'a> {
    inputs: &'a Inputs,
    computed: &'a ComputedIncludes,
    by_path: HashMap<&'a Path, &'a Origin>,
    timings: &'a Timings,
    sources: Vec<Source>,
    /// The first source that was made of each file.
    first: HashMap<PathBuf, usize>,
}

pub fn sources(inputs: &Inputs, computed: &ComputedIncludes, timings: &Timings) -> Vec<Source> {
    let by_path = inputs.files.iter().map(|origin| (origin.path.as_path(), origin)).collect();
    let mut walk = Walk { inputs, computed, by_path, timings, sources: Vec::new(), first: HashMap::new() };
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for origin in &inputs.files {
        if let Some(build) = &origin.build {
            groups.entry(SearchPath::of(build)).or_default().push(origin.clone());
        }
    }
    let mut own_source = HashMap::new();
    for (search, roots) in groups {
        let paths: Vec<_> = roots.iter().map(|root| root.path.clone()).collect();
        own_source.extend(paths.into_iter().zip(walk.add(search, roots)));
    }
    // A file with no command of its own follows the units that include it.
    let rest = inputs.files.iter().filter(|origin| !walk.first.contains_key(&origin.path)).cloned().collect();
    walk.add(SearchPath::of(&inputs.build), rest);
    for origin in &inputs.files {
        let first = walk.first[&origin.path];
        walk.sources[first].origin.relative = None;
        let source = &mut walk.sources[own_source.get(&origin.path).copied().unwrap_or(first)];
        source.origin = origin.clone();
        source.build = origin.build.as_ref().unwrap_or(&inputs.build).clone();
    }
    walk.sources
}

impl Walk<'_> {
    /// Returns the source of each root, and then those of the files that they reach.
    fn add(&mut self, search: SearchPath, roots: Vec<Origin>) -> Vec<usize> {
        let nodes = self.reach(&search.without_libraries(), roots);
        let mut fresh = self.sources.len()..;
        let places: Vec<_> =
            self.shared(&nodes).into_iter().filter_map(|it| it.or_else(|| fresh.next())).collect();
        for (Node { mut origin, scanned, mut targets, mut forced }, &place) in nodes.into_iter().zip(&places)
        {
            targets.iter_mut().flatten().for_each(|target| target.source = places[target.source]);
            forced.iter_mut().flatten().for_each(|header| *header = places[*header]);
            if let Some(shared) = self.sources.get_mut(place) {
                // An include that one unit cannot find is in a branch that it does not take.
                shared.targets.iter_mut().zip(targets).for_each(|(old, new)| *old = old.or(new));
                shared.forced.extend(forced);
                continue;
            }
            if let Reason::Included(includer, _) = &mut origin.reason {
                *includer = places[*includer];
            }
            if *self.first.entry(origin.path.clone()).or_insert(place) != place {
                origin.relative = None;
            }
            let (scanned, port) = scanned.unwrap_or_else(|| scan(&origin));
            let (name, build) = (files::display(&origin.shown), self.inputs.build.clone());
            self.sources.push(Source { origin, name, build, scanned, port, targets, forced });
        }
        places
    }

    fn reach(&self, search: &SearchPath, mut level: Vec<Origin>) -> Vec<Node> {
        let mut numbers: HashMap<_, _> = level.iter().map(|origin| origin.path.clone()).zip(0..).collect();
        let (mut nodes, listings) = (Vec::new(), Listings::default());
        while !level.is_empty() {
            let visit = |origin: &Origin| {
                let known = self.first.get(&origin.path).map(|&index| &self.sources[index].port);
                let scanned = known.is_none().then(|| scan(origin));
                let includes =
                    known.into_iter().chain(scanned.iter().map(|(_, port)| port)).flat_map(|it| &it.includes);
                let written = &self.inputs.written;
                let find = |include: &Include| match include.computed_on_line {
                    Some(_) => self.computed.resolve(search, origin, include, written),
                    None => search.include(origin, include, written, &listings),
                };
                let found: Vec<_> = includes.map(find).collect();
                let forced = origin.build.iter().flat_map(|build| &build.forced_includes);
                let forced: Vec<_> =
                    forced.map(|header| search.resolve(origin, header, false, written)).collect();
                (scanned, found, forced)
            };
            // A large file that came last would leave the other cores idle.
            let mut order: Vec<_> = level.iter().enumerate().collect();
            order.sort_by_cached_key(|(_, origin)| Reverse(origin.path.metadata().map_or(0, |it| it.len())));
            let visit = |(index, origin)| (index, self.timings.time(Step::Lex, || visit(origin)));
            let visited: BTreeMap<_, _> = order.into_iter().par_bridge().map(visit).collect();
            for (origin, (scanned, found, forced)) in
                std::mem::take(&mut level).into_iter().zip(visited.into_values())
            {
                let mut register = |reason, Found { shown, path, is_sibling, is_ambiguous }| {
                    let count = numbers.len();
                    let source = *numbers.entry(path.clone()).or_insert(count);
                    if source == count {
                        let input = self.by_path.get(path.as_path());
                        let shown = input.map_or(shown, |input| input.shown.clone());
                        let is_verbatim = input.map_or(origin.is_verbatim, |input| input.is_verbatim);
                        let relative = self.inputs.place_of(&path);
                        level.push(Origin { shown, path, relative, reason, is_verbatim, build: None });
                    }
                    Target { source, is_sibling, is_ambiguous }
                };
                let forced =
                    forced.into_iter().map(|found| Some(register(Reason::Forced, found?).source)).collect();
                let included = |(at, found): (usize, Option<Found>)| {
                    Some(register(Reason::Included(nodes.len(), at), found?))
                };
                let targets = found.into_iter().enumerate().map(included).collect();
                nodes.push(Node { origin, scanned, targets, forced });
            }
        }
        nodes
    }

    /// For each node, the earlier source that it can share.
    fn shared(&self, nodes: &[Node]) -> Vec<Option<usize>> {
        let mut shared: Vec<_> =
            nodes.iter().map(|node| self.first.get(&node.origin.path).copied()).collect();
        let clashes = |shared: &[Option<usize>], index: usize| {
            let earlier = shared[index].into_iter().flat_map(|source| &self.sources[source].targets);
            let mut pairs = earlier.zip(&nodes[index].targets).filter_map(|(old, new)| old.zip(*new));
            pairs.any(|(old, new)| shared[new.source] != Some(old.source))
        };
        while let Some(index) = (0..nodes.len()).rfind(|&index| clashes(&shared, index)) {
            shared[index] = None;
        }
        shared
    }
}

/// A file that cannot be ported has only a finding that says why.
fn scan(origin: &Origin) -> (Option<Scanned>, FilePort) {
    let name = files::display(&origin.shown);
    let refused = |finding| (None, FilePort { findings: vec![finding], ..FilePort::default() });
    let scanned = catch_unwind(|| match files::read_source(&origin.path) {
        Err(error) => refused(unreadable(&name, error)),
        Ok(text) => {
            let port = FilePort::find(&name, &text, &BTreeSet::new());
            (
                (!port.is_refused).then(|| Scanned { size: text.len(), hash: Key::of_bytes(&text) }),
                if origin.is_verbatim { port.verbatim() } else { port },
            )
        }
    });
    scanned.unwrap_or_else(|_| refused(Finding::internal(&name, "waveport panicked on this file")))
}
