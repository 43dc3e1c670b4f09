//! The library's top-level modules import each other one way.

mod common;

use common::{repository, tree};
use indexmap::IndexSet;
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use std::collections::BTreeMap;

/// The first name of each path that follows `crate::`, in the code and not in its comments.
fn names_from_the_root(text: &str) -> Vec<&str> {
    let is_code = |at: usize| !text[..at].rsplit('\n').next().unwrap().trim_start().starts_with("//");
    let paths = text.match_indices("crate::").filter(|&(at, _)| is_code(at)).flat_map(|(at, prefix)| {
        let rest = &text[at + prefix.len()..];
        rest.strip_prefix('{').map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect())
    });
    paths
        .filter_map(|path| {
            path.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
        })
        .collect()
}

#[test]
fn the_modules_form_no_cycle() {
    let texts: BTreeMap<_, _> = tree(&repository().join("src"))
        .into_iter()
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect();
    // A name that the root exports again stands for the module that defines it.
    let exports =
        texts["lib.rs"].split("pub use ").skip(1).filter_map(|line| line.split(';').next()?.split_once("::"));
    let homes: BTreeMap<_, _> = exports
        .flat_map(|(module, names)| names.split(['{', '}', ',']).map(move |name| (name.trim(), module)))
        .collect();

    let (mut modules, mut imports) = (IndexSet::new(), Vec::new());
    for (path, text) in &texts {
        let module = path.split(['/', '.']).next().unwrap();
        for name in names_from_the_root(text) {
            let [from, to] = [module, homes.get(name).copied().unwrap_or(name)]
                .map(|name| modules.insert_full(name).0 as u32);
            imports.push((from, to));
        }
    }
    assert!(modules.contains("pipeline") && !modules.contains("Error"));
    let cycles =
        tarjan_scc(&DiGraph::<(), ()>::from_edges(imports)).into_iter().filter(|nodes| nodes.len() > 1);
    let cycles: Vec<Vec<_>> =
        cycles.map(|nodes| nodes.iter().map(|node| modules[node.index()]).collect()).collect();
    assert!(cycles.is_empty(), "{cycles:?}");
}

/// Builds give sizes as `-DN=1024`, which nvcc's own headers tolerate.
#[test]
fn no_support_header_uses_the_usual_names_of_sizes() {
    let headers = common::tree(&common::repository().join("include"));
    let uses_one =
        |text: &[u8]| waveport_facts::text::words_in(text).any(|word| ["M", "N", "K"].contains(&word));
    let offenders: Vec<_> = headers.iter().filter(|(_, text)| uses_one(text)).map(|(name, _)| name).collect();
    assert!(headers.len() > 1 && offenders.is_empty(), "{offenders:?}");
}
