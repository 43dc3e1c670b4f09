//! Moves shuffles from the LDS crossbar into registers.
//!
//! ```text
//!                                                #include <waveport/cross_lane.h>
//! __global__ void sum(float *x) {                __global__ void sum(float *x) {
//!                                                  wp_trees_end_in_first_lane();
//!   for (int d = 16; d > 0; d /= 2)                for (int d = 16; d > 0; d /= 2)
//!     v += wp_shfl_down_sync(~0u, v, d);             v += wp_shfl_down_sync(~0u, v, d);
//! ```
//!
//! The header alone is exact in every lane, and reaches shuffles wherever they are written. Trees and scans have
//! cheaper forms still, which each need a proof.

use crate::lanes::{self, Direction, Kernels, Plan, Shuffle};
use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::device::BlockShape;
use waveport_facts::{Family, Obstacle};
use waveport_ir::flow::{Flow, Operation};
use waveport_ir::{Group, Lowered};

pub(crate) const PASS: Pass = Pass { unit_wide_header: HEADER, ..Pass::new("cross-lane", run, Cost::SAVING) };

const HEADER: Option<&str> = Some("waveport/cross_lane.h");

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    if !unit.program.may_shuffle() {
        return Lowered::default();
    }
    for_each_kernel(unit, group, PASS.name, |_, family| judge(Kernels::of(unit), family))
}

fn judge(kernels: Kernels<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    let flows = kernels.flows(family);
    let is_reduction = |operation: &Operation| matches!(operation, Operation::WarpSync(name) if name.starts_with("__reduce"));
    let reduces = flows.iter().flat_map(|flow| &flow.values).any(|it| is_reduction(&it.operation));
    let shuffles = |flow: &&Flow| Shuffle::all(flow).next().is_some();
    if !reduces && !flows.iter().any(shuffles) {
        return Ok(Verdict::default());
    }
    if kernels.unit.flows().iter().any(lanes::may_fold_wrongly) {
        return Err("keeps its shuffles: the unit may subtract or shift the bits of a shuffled float, which LLVM would fold wrongly".to_owned());
    }
    let steps: Vec<_> =
        flows.iter().flat_map(|flow| Plan::of(flow).survey(BlockShape::UNKNOWN).steps).collect();
    let has = |direction, offsets: std::ops::Range<i64>| {
        steps.iter().any(|step| step.1 == direction && step.2.is_some_and(|it| offsets.contains(&it)))
    };
    if !reduces && steps.iter().all(|step| step.2.is_none()) {
        return Err("has no shuffle whose offset and width are constants".to_owned());
    }

    let mut verdict = Verdict::did(
        Vec::new(),
        "shuffles by constant offsets with the target's own instructions".to_owned(),
    );
    if has(Direction::Down, 2..16) {
        verdict = verdict.and(trees(kernels, family).unwrap_or_else(|cause| {
            Verdict::could_not(format!("keeps its shuffles down exact in every lane, since it {cause}"))
        }));
    }
    if has(Direction::Up, 2..16) {
        verdict = verdict.and(scans(kernels, family, &flows));
    }
    Ok(verdict.needing(HEADER))
}

/// The mark at the top of a body reaches all of a fused kernel, so it has to be right for the other members too.
fn check_companions(kernels: Kernels<'_>, family: &Family) -> Result<(), Obstacle> {
    let shuffles_down =
        |flow: &&Flow| Shuffle::all(flow).any(|(_, shuffle)| shuffle.direction == Direction::Down);
    for other in kernels.fused_with(family).filter(|other| kernels.flows(other).iter().any(shuffles_down)) {
        kernels
            .prove_trees(&other)
            .map_err(|cause| format!("is fused with `{}`, which {cause}", other.name))?;
    }
    Ok(())
}

fn trees(kernels: Kernels<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    check_companions(kernels, family)?;
    let edit = lanes::prepend(kernels.program, family.definition, "wp_trees_end_in_first_lane();")?;
    let what = "takes its trees within rows, since only their first lanes are used".to_owned();
    Ok(Verdict::did(vec![edit], what).for_shapes_in_use(kernels.prove_trees(family)?))
}

fn scans(kernels: Kernels<'_>, family: &Family, flows: &[&Flow]) -> Verdict {
    let mut shuffles = flows.iter().flat_map(|flow| Shuffle::all(flow));
    let has_integers = shuffles.any(|(_, it)| it.direction == Direction::Up && it.moves_integer());
    let mut verdict = Verdict::default();
    for function in kernels.functions(family) {
        let name = kernels.program.syntax.name(function);
        for scan in lanes::scans_in(kernels, function) {
            verdict = verdict.and(match scan {
                Ok(scan) if has_integers => {
                    Verdict::did(vec![scan.edit], format!("takes the scan in `{name}` row by row"))
                        .for_shapes_in_use(scan.assumes_shapes)
                }
                Ok(_) => Verdict::could_not(format!(
                    "keeps the steps of the scan in `{name}`, since it scans no integers"
                )),
                Err(cause) => {
                    Verdict::could_not(format!("keeps the steps of the scan in `{name}`, since it {cause}"))
                }
            });
        }
    }
    verdict
}
