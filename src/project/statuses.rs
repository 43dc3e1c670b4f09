//! Decides in which files `CUresult` is a type of its own.

use super::discover::{Source, are_read_by_others, closure};
use rayon::prelude::*;
use std::collections::BTreeSet;
use waveport_port::{separate_driver_status, tell_statuses_apart};

pub fn separate(sources: &mut [Source]) {
    let has_driver =
        |source: &Source| source.port.includes.iter().any(|include| include.spelling == "cuda.h");
    if !sources.iter().any(has_driver) {
        return;
    }
    let is_read = are_read_by_others(sources);
    let files_if_needed = |root: usize| {
        let files = closure(sources, root, |_| true);
        let texts = || files.iter().filter_map(|&file| sources[file].text()).collect::<Vec<_>>();
        (files.iter().any(|&file| has_driver(&sources[file])) && tell_statuses_apart(&texts()))
            .then_some(files)
    };
    let roots = (0..sources.len()).into_par_iter().filter(|&index| !is_read[index]);
    let files: BTreeSet<_> = roots.filter_map(files_if_needed).flatten().collect();
    for file in files {
        let source = &mut sources[file];
        if let Some(text) = source.text().filter(|_| !source.origin.is_verbatim) {
            separate_driver_status(&mut source.port, &text);
        }
    }
}
