//! Decides in which files a lambda's type has to show where the lambda can run.

use super::discover::{Source, are_read_by_others, closure};
use std::collections::BTreeSet;
use waveport_port::{asks_about_lambdas, mark_lambdas};

pub fn mark(sources: &mut [Source]) {
    if !sources.iter().any(|source| asks_about_lambdas(&source.port)) {
        return;
    }
    let is_read = are_read_by_others(sources);
    let roots = (0..sources.len()).filter(|&index| !is_read[index] || sources[index].port.has_main);
    let units = roots.map(|root| closure(sources, root, |_| true));
    let asking = units.filter(|files| files.iter().any(|&file| asks_about_lambdas(&sources[file].port)));
    for file in asking.flatten().collect::<BTreeSet<_>>() {
        let source = &mut sources[file];
        if let Some(text) = source.editable_text() {
            mark_lambdas(&mut source.port, &text);
        }
    }
}
