//! Fits the edits of all passes and groups into one text.

use super::Lowering;
use crate::project::{EditLayer, Project, Tuning};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use waveport_ir::{Edit, EditError, FileEdit, FileId, Group, Lowered, Module, Span};
use waveport_passes::PASSES;

/// An insertion at either end of a range is outside it.
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// For each group, why the result of one pass cannot join the `earlier` ones.
pub fn obstacles(
    module: &Module,
    groups: &[Group],
    earlier: &[Lowered],
    results: &[Lowered],
) -> Vec<Option<String>> {
    let is_frozen =
        |file: FileId, range: &Range<usize>| module[file].frozen.iter().any(|frozen| overlap(frozen, range));
    let clash = |a: &FileEdit, b: &FileEdit| a.file == b.file && overlap(&a.edit.range, &b.edit.range);
    let obstacle = |group: &Group, Lowered { edits, .. }: &Lowered| {
        let kernels = group.kernels.iter().map(|&id| &module[id].span);
        let mut spans = kernels.chain(group.launches.iter().map(|&id| &module[id].span));
        let mut earlier_edits = earlier.iter().flat_map(|lowered| &lowered.edits);
        let mut other_edits = results.iter().flat_map(|lowered| &lowered.edits);
        if !module.files[0].editable || edits.iter().any(|edit| !module[edit.file].editable) {
            Some("other files may include the text that it would change")
        } else if edits.iter().any(|edit| is_frozen(edit.file, &edit.edit.range))
            || spans.any(|Span { file, range }| is_frozen(*file, range))
        {
            Some("the code is marked to be left as it is")
        } else if earlier_edits.any(|other| edits.iter().any(|edit| clash(edit, other))) {
            Some("an earlier pass has rewritten the same text")
        } else if other_edits.any(|other| edits.iter().any(|edit| clash(edit, other) && edit != other)) {
            Some("another group needs the same text rewritten differently")
        } else {
            None
        }
    };
    let changed = groups
        .iter()
        .zip(results)
        .map(|(group, result)| result.changes_code().then(|| obstacle(group, result))?);
    changed.map(|obstacle| obstacle.map(str::to_owned)).collect()
}

/// A pass is dropped for all groups that share a kernel, an edit or a unit-wide header, or for none of them.
pub fn spread_objections(groups: &[Group], results: &[Lowered], objections: &mut [Option<String>]) {
    let changed: Vec<_> = (0..groups.len()).filter(|&index| results[index].changes_code()).collect();
    let is_unit_wide = |header: &str| PASSES.iter().any(|pass| pass.unit_wide_header == Some(header));
    let needs_switch = |index: usize| results[index].headers.iter().any(|it| is_unit_wide(it));
    let are_linked = |a: usize, b: usize| {
        // Fused groups each have a kernel of their own.
        let is_fused = groups[a].fusion.is_some() || groups[b].fusion.is_some();
        !is_fused && groups[a].kernels.iter().any(|kernel| groups[b].kernels.contains(kernel))
            || results[a].edits.iter().any(|edit| results[b].edits.contains(edit))
            || needs_switch(a) && needs_switch(b)
    };
    let mut pending: Vec<_> = changed.iter().copied().filter(|&index| objections[index].is_some()).collect();
    while let Some(from) = pending.pop() {
        for &to in &changed {
            if objections[to].is_none() && are_linked(from, to) {
                objections[to] = objections[from].clone();
                pending.push(to);
            }
        }
    }
}

impl Lowering {
    /// The edits of all groups, file by file. `files` has the project's index for each file of the module.
    pub fn tuning(&self, module: &Module, project: &Project, files: &[usize]) -> Result<Tuning, EditError> {
        #[derive(Default)]
        struct Needs {
            edits: Vec<Edit>,
            headers: BTreeSet<String>,
        }
        let mut by_file = BTreeMap::<FileId, Needs>::new();
        for step in self.steps.iter().flat_map(|(_, groups)| groups).filter(|step| step.changes_code()) {
            // The unit has the support headers of all its files, so that they come before any of the user's macros.
            for file in step.edits.iter().map(|edit| edit.file).chain([FileId(0)]) {
                by_file.entry(file).or_default().headers.extend(step.headers.iter().cloned());
            }
            for FileEdit { file, edit } in &step.edits {
                let edits = &mut by_file.entry(*file).or_default().edits;
                if !edits.contains(edit) {
                    edits.push(edit.clone());
                }
            }
        }
        let mut tuning = Tuning::new();
        for (file, Needs { edits, headers }) in by_file {
            let index = files[file.0 as usize];
            let layer = EditLayer::new(&module[file].text, project.files[index].is_fragment, edits, headers)?;
            tuning.extend((!layer.edits.edits().is_empty()).then_some((index, layer)));
        }
        Ok(tuning)
    }
}
