//! Joins the units' summaries, so that each unit is compiled with what all of them need.

use crate::pipeline::Summary;
use crate::project::Project;
use std::collections::{BTreeMap, BTreeSet};
use waveport_ir::{FileRole, Finding, Repair};

/// Makes every unit's repairs a part of the exact port.
pub fn repairs<'a>(project: &mut Project, summaries: impl Iterator<Item = &'a Summary>) -> Vec<Finding> {
    let mut by_file = BTreeMap::<usize, BTreeSet<Repair>>::new();
    for (file, repair) in summaries.flat_map(|summary| &summary.repairs) {
        // HIP that is taken as it is, and a marked region, are the user's own business.
        let target = &project.files[*file];
        if !target.is_verbatim && !target.frozen.touches(&repair.range()) {
            by_file.entry(*file).or_default().insert(repair.clone());
        }
    }
    let headers_of = |index: Option<usize>| {
        let repairs = index.and_then(|index| by_file.get(&index)).into_iter().flatten();
        repairs.filter_map(|repair| repair.header.clone())
    };
    let mut findings = Vec::new();
    for index in 0..project.files.len() {
        // A unit includes the support headers of all its files, so that they come before any of the user's macros.
        let file = &project.files[index];
        let is_served = |other: &&crate::project::File| file.role == FileRole::Device || other.is_fragment;
        let has_includes = file.role != FileRole::Included && !file.is_verbatim && !by_file.is_empty();
        let served =
            if has_includes { project.files_of(file) } else { Vec::new() }.into_iter().filter(is_served);
        let served = served.flat_map(|other| headers_of(project.index_of(&other.output)));
        let headers: BTreeSet<_> = headers_of(Some(index)).chain(served).collect();
        if by_file.contains_key(&index) || !headers.is_empty() {
            let file = &mut project.files[index];
            let repaired = file.repair(by_file.get(&index).unwrap_or(&BTreeSet::new()), headers);
            findings.extend(
                repaired
                    .err()
                    .map(|cause| Finding::internal(&file.name, format!("its fixes failed: {cause}"))),
            );
        }
    }
    findings
}
