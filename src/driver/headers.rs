//! Decides which files the passes may edit. A header's text serves every unit that reads it, so all must agree on it.

use super::reach::Reach;
use crate::output::Claim;
use crate::project::{File, Project, Tuning};
use std::collections::{BTreeMap, BTreeSet};
use waveport_ir::FileRole;
use waveport_port::is_guarded;

/// For each file, the units that may read it.
pub struct Readers(Vec<Vec<usize>>);

impl Readers {
    pub fn of(reach: &Reach<'_>) -> Self {
        let files = &reach.project.files;
        let mut readers = vec![Vec::new(); files.len()];
        for unit in (0..files.len()).filter(|&index| files[index].role != FileRole::Included) {
            reach.part(unit).files.into_iter().for_each(|file| readers[file].push(unit));
        }
        Self(readers)
    }

    /// Whether the passes may propose edits of each file. `tuned` are the units that they run on.
    pub fn tunable(&self, project: &Project, tuned: &[usize], claims: &[Claim], merges: bool) -> Vec<bool> {
        let repeated: BTreeSet<_> = tuned.iter().flat_map(|&unit| read_repeatedly(project, unit)).collect();
        let is_tunable = |(index, file): (usize, &File)| {
            // Under `--merge`, a run that is still to come may include any header.
            let is_for_this_run = if merges {
                !file.is_included && !claims[index].is_included
            } else {
                claims[index].allows_tuning()
            };
            let all_readers_are_tuned =
                self.0[index].iter().all(|reader| tuned.binary_search(reader).is_ok());
            is_for_this_run && all_readers_are_tuned && !file.is_verbatim && !repeated.contains(&file.output)
        };
        project.files.iter().enumerate().map(is_tunable).collect()
    }

    /// Whether a unit's edits stand only if other units make them too.
    pub fn needs_agreement(&self, tuning: &Tuning) -> bool {
        tuning.keys().any(|&file| self.0[file].len() > 1)
    }

    /// The files for which the units that read them have proposed different texts. `proposals` are by unit.
    pub fn disputed(&self, proposals: &BTreeMap<usize, &Tuning>) -> BTreeSet<usize> {
        let edited: BTreeSet<_> = proposals.values().flat_map(|tuning| tuning.keys().copied()).collect();
        let is_disputed = |file: &usize| {
            let texts: Vec<_> = self.0[*file].iter().map(|reader| proposals.get(reader)?.get(file)).collect();
            texts.windows(2).any(|pair| pair[0] != pair[1])
        };
        edited.into_iter().filter(is_disputed).collect()
    }
}

/// The files that a unit may read more than once. Their text can mean something else each time.
fn read_repeatedly(project: &Project, unit: usize) -> BTreeSet<&std::path::PathBuf> {
    let unit = &project.files[unit];
    let mut seen = BTreeSet::from([&unit.output]);
    let includes = project.files_of(unit).into_iter().flat_map(|file| &file.included);
    let mut pending: Vec<_> = includes.filter(|&output| !seen.insert(output)).collect();
    let (mut repeated, mut judged) = (BTreeSet::new(), BTreeSet::new());
    while let Some(output) = pending.pop() {
        let Some(file) = project.file_at(output).filter(|_| judged.insert(output)) else { continue };
        if !file.original().is_ok_and(|text| is_guarded(&text)) {
            repeated.insert(output);
            pending.extend(&file.included);
        }
    }
    repeated
}
