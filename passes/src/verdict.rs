//! Passes that judge each kernel as a whole.

use crate::Unit;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::{Assumption, Change, Edit, FileEdit, FileId, Group, Lowered, Remark};

/// What a pass makes of one kernel.
#[derive(Clone, Default)]
pub struct Verdict {
    edits: Vec<FileEdit>,
    headers: Vec<&'static str>,
    assumptions: Vec<Assumption>,
    notes: Vec<Note>,
    waits_for_spills: bool,
}

/// A remark before it has its pass and its kernel.
#[derive(Clone)]
struct Note {
    applied: bool,
    /// Completes a sentence that starts with the kernel's name.
    text: String,
}

impl Verdict {
    pub fn did(edits: Vec<(FileId, Edit)>, what: String) -> Self {
        let edits = edits.into_iter().map(|(file, edit)| FileEdit { file, edit }).collect();
        Self { edits, notes: vec![Note { applied: true, text: what }], ..Self::default() }
    }

    pub fn could_not(obstacle: Obstacle) -> Self {
        Self { notes: vec![Note { applied: false, text: obstacle }], ..Self::default() }
    }

    /// For a change that pays only if the kernel spills, which the next try will know.
    pub fn unless_it_spills(obstacle: Obstacle) -> Self {
        Self { waits_for_spills: true, ..Self::could_not(obstacle) }
    }

    pub fn needing(mut self, header: Option<&'static str>) -> Self {
        self.headers.extend(header);
        self
    }

    /// States what the edits rely on, so that the kernel's instructions can carry it to the runtime.
    pub fn assuming(mut self, assumption: impl Into<Option<Assumption>>) -> Self {
        self.assumptions.extend(assumption.into());
        self
    }

    /// If `relies`, assumes the shapes of the known launches and says so in the remark.
    pub fn for_shapes_in_use(mut self, relies: bool) -> Self {
        if let Some(note) = self.notes.last_mut().filter(|_| relies) {
            note.text += ", for the block shapes in use";
        }
        self.assuming(relies.then_some(Assumption::KnownBlockShapes))
    }

    pub fn and(mut self, other: Self) -> Self {
        self.edits.extend(other.edits);
        self.headers.extend(other.headers);
        self.assumptions.extend(other.assumptions);
        self.notes.extend(other.notes);
        self.waits_for_spills |= other.waits_for_spills;
        self
    }
}

/// The verdicts so far, by pass and kernel. They are kept because a kernel may have thousands of groups.
#[derive(Default)]
pub struct Verdicts(Mutex<FxHashMap<(&'static str, Family), Verdict>>);

impl Verdicts {
    fn table(&self) -> MutexGuard<'_, FxHashMap<(&'static str, Family), Verdict>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No task waits for another's verdict. Two may judge one kernel at once, and then come to the same result.
    fn get_or_judge(&self, pass: &'static str, family: &Family, judge: impl FnOnce() -> Verdict) -> Verdict {
        let key = (pass, family.clone());
        if let Some(known) = self.table().get(&key) {
            return known.clone();
        }
        let verdict = judge();
        self.table().insert(key, verdict.clone());
        verdict
    }
}

/// Runs a pass that judges each kernel as a whole, so that all groups make the same edits to it.
pub fn for_each_kernel(
    unit: &Unit<'_>,
    group: &Group,
    pass: &'static str,
    judge: impl Fn(&Program<'_>, &Family) -> Result<Verdict, Obstacle>,
) -> Lowered {
    let (program, mut lowered, mut roots) = (unit.program, Lowered::default(), FxHashSet::default());
    for family in group.kernels.iter().filter_map(|&id| program.family(id)) {
        if !roots.insert(family.root) {
            continue;
        }
        let family = as_lowered_so_far(unit, family);
        let verdict = unit.verdicts.get_or_judge(pass, &family, || {
            let verdict = judge(program, &family).unwrap_or_else(Verdict::could_not);
            if verdict.edits.iter().all(|edit| unit.module[edit.file].editable) {
                verdict
            } else {
                Verdict::could_not("is in a file that other files may include".to_owned())
            }
        });
        for Note { applied, text } in &verdict.notes {
            lowered.remarks.push(Remark::new(pass, *applied, format!("`{}` {text}", family.name)));
        }
        if verdict.notes.iter().any(|note| note.applied) {
            let change =
                |&kernel| Change { pass: pass.to_owned(), kernel, assumptions: verdict.assumptions.clone() };
            lowered.changes.extend(family.instances.iter().map(change));
        }
        lowered.waits_for_spills.extend(family.instances.iter().filter(|_| verdict.waits_for_spills));
        lowered.headers.extend(verdict.headers.into_iter().map(str::to_owned));
        lowered.edits.extend(verdict.edits);
    }
    lowered
}

/// Adds what fusion and the earlier passes have done to a kernel, in any of its groups.
fn as_lowered_so_far(unit: &Unit<'_>, mut family: Family) -> Family {
    for group in &unit.graph.groups {
        let Some(&instance) = group.kernels.iter().find(|kernel| family.instances.contains(kernel)) else {
            continue;
        };
        if group.fusion.is_some() {
            let launches = group.launches.iter().filter_map(|&launch| unit.module[launch].node);
            family.fused.extend(launches.filter(|launch| family.launches.contains(launch)));
        }
        for change in unit.earlier(group).changes_to(instance) {
            if !family.changed_by.contains(&change.pass) {
                family.changed_by.push(change.pass.clone());
            }
        }
    }
    family
}
