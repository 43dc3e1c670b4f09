//! Decides in which files `CUresult` is a type of its own.

use super::discover::{Source, are_read_by_others, closure};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::OnceLock;
use waveport_port::{StatusUse, defines_macro, separate_driver_status, tell_statuses_apart};

pub fn separate(sources: &mut [Source]) {
    let has_driver =
        |source: &Source| source.port.includes.iter().any(|include| include.spelling == "cuda.h");
    if !sources.iter().any(has_driver) {
        return;
    }
    let is_read = are_read_by_others(sources);
    let uses: Vec<_> = sources.iter().map(|_| OnceLock::new()).collect();
    let files_if_needed = |root: usize| {
        let files = closure(sources, root, |_| true);
        let of_file = |&file: &usize| {
            uses[file].get_or_init(|| StatusUse::find(&sources[file].text().unwrap_or_default()))
        };
        let is_defined = |name: &[u8]| {
            let mut defines = sources[root].build.flags.defines.iter();
            defines.any(|define| define.split('=').next().is_some_and(|it| it.as_bytes() == name))
                || files
                    .iter()
                    .filter_map(|&file| sources[file].text())
                    .any(|text| defines_macro(&text, name))
        };
        (files.iter().any(|&file| has_driver(&sources[file]))
            && tell_statuses_apart(&Vec::from_iter(files.iter().map(of_file)), is_defined))
        .then_some(files)
    };
    let roots = (0..sources.len()).into_par_iter().filter(|&index| !is_read[index]);
    let files: BTreeSet<_> = roots.filter_map(files_if_needed).flatten().collect();
    for file in files {
        let source = &mut sources[file];
        if let Some(text) = source.editable_text() {
            separate_driver_status(&mut source.port, &text);
        }
    }
}
