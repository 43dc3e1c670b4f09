//! Decides which vector types become plain structs, alike in all files that share one.

use super::Build;
use super::discover::{Source, are_read_by_others, closure};
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use waveport_port::{Vectors, define_names_vector, make_plain, needed_plain, refuse_broadcasts};

/// A file that no other includes, with all that it includes.
struct Unit {
    root: usize,
    files: Vec<usize>,
    plain: Vectors,
}

pub fn choose_types(sources: &mut [Source]) {
    let is_read = are_read_by_others(sources);
    let is_root = |&index: &usize| {
        !sources[index].origin.is_verbatim && (!is_read[index] || sources[index].port.has_main)
    };
    let roots: Vec<_> = (0..sources.len()).filter(is_root).collect();
    roots.iter().for_each(|&root| refuse_hidden_types(sources, root));
    let units: Vec<_> = roots.into_par_iter().filter_map(|root| with_named_types(sources, root)).collect();
    let narrowed = |units| keep_needed_types(sources, units);
    let mut units: Vec<_> =
        by_shared_files(sources.len(), units).into_par_iter().flat_map_iter(narrowed).collect();
    let plain = spread(sources, &mut units);
    sources.par_iter_mut().zip(plain).for_each(|(source, plain)| {
        if let Some(text) = (!plain.is_empty()).then(|| source.editable_text()).flatten() {
            make_plain(&mut source.port, &source.name, &text, plain);
        }
    });
}

/// A type that a macro pastes together, or that `-D` names, cannot become plain.
fn refuse_hidden_types(sources: &mut [Source], root: usize) {
    let files = closure(sources, root, |_| true);
    let is_in_option = sources[root].build.flags.defines.iter().any(|define| define_names_vector(define));
    if !is_in_option && !files.iter().any(|&file| sources[file].port.vectors.pastes_type) {
        return;
    }
    let names: Vec<_> = files.iter().map(|&file| sources[file].name.as_str()).collect();
    let texts: Vec<_> = files.iter().map(|&file| sources[file].text().unwrap_or_default()).collect();
    for (file, error) in files.into_iter().zip(refuse_broadcasts(&names, &texts)) {
        let findings = &mut sources[file].port.findings;
        let error = error.filter(|error| !findings.contains(error));
        findings.extend(error);
    }
}

/// `None` if the unit uses no vectors.
fn with_named_types(sources: &[Source], root: usize) -> Option<Unit> {
    let files = closure(sources, root, |_| true);
    let named = files.iter().fold(Vectors::default(), |all, &file| all | sources[file].port.vectors.named);
    (!named.is_empty()).then_some(Unit { root, files, plain: named })
}

/// Groups the units so that no two groups have a file in common.
fn by_shared_files(file_count: usize, units: Vec<Unit>) -> Vec<Vec<Unit>> {
    let mut sets = UnionFind::new(file_count);
    for unit in &units {
        unit.files.iter().for_each(|&file| _ = sets.union(unit.root, file));
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    units.into_iter().for_each(|unit| groups.entry(sets.find(unit.root)).or_default().push(unit));
    groups.into_values().collect()
}

/// A unit that is linked with files which waveport does not see keeps all that it names.
fn keep_needed_types(sources: &[Source], mut units: Vec<Unit>) -> Vec<Unit> {
    let is_closed = |build: &Build| !build.is_linked_unseen && !build.is_merged;
    let closed: Vec<_> = units.iter_mut().filter(|unit| is_closed(&sources[unit.root].build)).collect();
    let mut files = IndexSet::<usize, FxBuildHasher>::default();
    let lists: Vec<Vec<_>> = closed
        .iter()
        .map(|unit| unit.files.iter().map(|&file| files.insert_full(file).0).collect())
        .collect();
    let texts: Vec<_> =
        Vec::from_iter(files).into_par_iter().map(|file| sources[file].text().unwrap_or_default()).collect();
    for (unit, needed) in closed.into_iter().zip(needed_plain(&texts, &lists)) {
        unit.plain = unit.plain & needed;
    }
    units
}

/// The plain types of each file. A header carries a type from one unit to all others that include it.
fn spread(sources: &[Source], units: &mut [Unit]) -> Vec<Vectors> {
    let mut plain = vec![Vectors::default(); sources.len()];
    let folder = |unit: &Unit| sources[unit.root].origin.path.parent();
    loop {
        let before = plain.clone();
        // A unit without `main` is linked with its neighbours, which may declare its functions themselves.
        let mut by_folder = BTreeMap::<_, (Vectors, bool)>::new();
        for unit in &*units {
            let (shared, is_linked) = by_folder.entry(folder(unit)).or_default();
            *shared |= unit.plain;
            *is_linked |= !sources[unit.root].port.has_main;
        }
        let mut grew = false;
        for unit in &mut *units {
            let (shared, is_linked) = by_folder[&folder(unit)];
            let own = if is_linked { shared } else { unit.plain };
            let named = |file: usize| sources[file].port.vectors.named;
            let all = unit.files.iter().fold(own, |all, &file| all | plain[file] & named(file));
            grew |= std::mem::replace(&mut unit.plain, all) != all;
            unit.files.iter().for_each(|&file| plain[file] |= all & sources[file].port.vectors.affecting());
        }
        if !grew && plain == before {
            return plain;
        }
    }
}
