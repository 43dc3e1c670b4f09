//! The lowering stage: runs the passes on each group.

mod combine;
pub mod judge;
mod rulings;
#[cfg(test)]
mod tests;

pub use rulings::Rulings;

use crate::process::tasks;
use waveport_ir::{GroupId, Lowered, Remark, VerifyError, verify_lowered};
use waveport_passes::{FUSE, Pass, Unit};

#[derive(Debug, thiserror::Error)]
#[error("the pass `{pass}` broke {group}: {cause}")]
pub struct BrokenByPass {
    pass: &'static str,
    group: String,
    cause: VerifyError,
}

pub struct Lowering {
    /// What each pass did to each group.
    pub steps: Vec<(Pass, Vec<Lowered>)>,
    /// What they did together.
    pub groups: Vec<Lowered>,
}

impl Lowering {
    /// The passes that changed a group's fused kernel, or else its original kernels, which fusion leaves as they are.
    pub fn applied(&self, group: GroupId, is_fused: bool) -> impl Iterator<Item = &Pass> {
        let steps = self.steps.iter().filter(move |(_, done)| done[group.0 as usize].changes_code());
        steps.map(|(pass, _)| pass).filter(move |pass| (pass.name == FUSE) == is_fused)
    }
}

/// The groups are rayon tasks within each pass, since a pass may ask what the earlier ones did to any group.
pub fn lower(
    unit: Unit<'_>,
    passes: &[Pass],
    rulings: &Rulings,
    has_run: impl Fn(&Pass),
) -> Result<Lowering, BrokenByPass> {
    let (module, groups) = (unit.module, &unit.graph.groups);
    let mut lowering = Lowering { steps: Vec::new(), groups: vec![Lowered::default(); groups.len()] };
    for pass in passes {
        let flows = || unit.flows();
        let unit = Unit { lowered: &lowering.groups, flows: &flows, ..unit };
        let mut results = tasks(groups, |group| (pass.run)(&unit, group));
        if cfg!(debug_assertions) {
            for (group, result) in groups.iter().zip(&results) {
                let blame = |cause| BrokenByPass { pass: pass.name, group: group.name.clone(), cause };
                verify_lowered(module, result).map_err(blame)?;
            }
        }
        let mut objections = combine::obstacles(module, groups, &lowering.groups, &results);
        for (objection, group) in objections.iter_mut().zip(groups) {
            *objection = rulings.objection(group, pass).or(objection.take());
        }
        combine::spread_objections(groups, &results, &mut objections);
        for (result, objection) in results.iter_mut().zip(objections) {
            if let Some(reason) = objection.filter(|_| result.changes_code()) {
                let remarks = vec![Remark::new(pass.name, false, format!("dropped, since {reason}"))];
                *result = Lowered { remarks, ..Lowered::default() };
            }
        }
        lowering.groups.iter_mut().zip(&results).for_each(|(all, result)| all.extend(result.clone()));
        lowering.steps.push((*pass, results));
        has_run(pass);
    }
    Ok(lowering)
}
