//! Passes that judge each kernel as a whole.

use crate::Unit;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, NodeId};
use waveport_ir::{Edit, FileEdit, FileId, Group, Lowered, Remark};

/// What a pass makes of one kernel.
#[derive(Clone, Default)]
pub struct Verdict {
    edits: Vec<FileEdit>,
    headers: Vec<&'static str>,
    /// Whether each tells of a change. It completes a sentence that starts with the kernel's name.
    remarks: Vec<(bool, String)>,
}

impl Verdict {
    pub fn did(edits: Vec<(FileId, Edit)>, what: String) -> Self {
        let edits = edits.into_iter().map(|(file, edit)| FileEdit { file, edit }).collect();
        Self { edits, headers: Vec::new(), remarks: vec![(true, what)] }
    }

    pub fn could_not(obstacle: Obstacle) -> Self {
        Self { remarks: vec![(false, obstacle)], ..Self::default() }
    }

    pub fn needing(mut self, header: Option<&'static str>) -> Self {
        self.headers.extend(header);
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.edits.extend(other.edits);
        self.headers.extend(other.headers);
        self.remarks.extend(other.remarks);
        self
    }
}

/// By pass, kernel, fused launches and earlier passes. A kernel may have thousands of groups.
pub type Verdicts =
    Mutex<FxHashMap<(&'static str, DeclarationId, Vec<NodeId>, Vec<String>), Arc<OnceLock<Verdict>>>>;

/// Runs a pass that judges each kernel as a whole, so that all groups make the same edits to it.
pub fn for_each_kernel(
    unit: &Unit<'_>,
    group: &Group,
    pass: &'static str,
    judge: impl Fn(&Program<'_>, &Family) -> Result<Verdict, Obstacle>,
) -> Lowered {
    let (program, mut lowered, mut roots) = (unit.program, Lowered::default(), Vec::new());
    for mut family in group.kernels.iter().filter_map(|&id| program.family(id)) {
        if roots.contains(&family.root) {
            continue;
        }
        roots.push(family.root);
        let prefix = format!("`{}` ", family.name);
        for group in
            unit.graph.groups.iter().filter(|it| it.kernels.iter().any(|it| family.instances.contains(it)))
        {
            let launches = group.launches.iter().filter_map(|&it| unit.module[it].node);
            family.fused.extend(launches.filter(|it| group.fusion.is_some() && family.launches.contains(it)));
            for remark in
                unit.earlier(group).remarks.iter().filter(|it| it.applied && it.message.starts_with(&prefix))
            {
                family
                    .changed_by
                    .extend((!family.changed_by.contains(&remark.pass)).then(|| remark.pass.clone()));
            }
        }
        let key = (pass, family.root, family.fused.clone(), family.changed_by.clone());
        let cell =
            Arc::clone(unit.verdicts.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        let verdict = cell.get_or_init(|| {
            let verdict = judge(program, &family).unwrap_or_else(Verdict::could_not);
            let is_editable = verdict.edits.iter().all(|it| unit.module[it.file].editable);
            if is_editable {
                verdict
            } else {
                Verdict::could_not("is in a file that other files may include".to_owned())
            }
        });
        let verdict = verdict.clone();
        // A fused kernel shares headers and helpers with its members, but has a copy of each body.
        let is_in_kernel = |it: &FileEdit| {
            let span = program.syntax[family.definition].span.as_ref();
            span.is_some_and(|span| span.file == it.file && span.range.contains(&it.edit.range.start))
        };
        let limit = group.fusion.as_ref().filter(|_| verdict.edits.iter().any(is_in_kernel)).map(|fusion| {
            format!("; this changes the fallback kernel, and not the copy of its body in `{}`", fusion.kernel)
        });
        let remark = |(applied, text)| {
            let limit = limit.as_deref().filter(|_| applied).unwrap_or_default();
            Remark::new(pass, applied, format!("{prefix}{text}{limit}"))
        };
        lowered.remarks.extend(verdict.remarks.into_iter().map(remark));
        lowered.headers.extend(verdict.headers.into_iter().map(str::to_owned));
        lowered.edits.extend(verdict.edits);
    }
    lowered
}
