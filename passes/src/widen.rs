//! Takes the first level of a block's reduction over all 64 lanes, which halves what the second has to combine.
//!
//! ```text
//! v = warp_sum(v);                       v = WP_WIDEN(warp_sum, v, (wp_wavefront_total<wp_sum>()));
//! if (lane == 0) partial[warp] = v;      if (lane == 0) partial[warp] = v;
//! __syncthreads();                       __syncthreads();
//! v = tid < 8 ? partial[lane] : 0;       v = tid < 8 ? partial[lane] : 0;
//! v = warp_sum(v);                       v = WP_WIDEN(warp_sum, v, (wp_partials_total<wp_sum, 8>()));
//! ```
//!
//! Integers keep their result exactly. Floating-point values meet in another order, and so need `--reassociate`.

use crate::lanes::{self, Kernels, Shuffle};
use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::{Family, Obstacle};
use waveport_ir::flow::Operation;
use waveport_ir::{Group, Lowered};

pub(crate) const PASS: Pass = Pass::new("widen", run, Cost::SAVING);

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    if !unit.program.may_shuffle() {
        return Lowered::default();
    }
    for_each_kernel(unit, group, PASS.name, |_, family| judge(Kernels::of(unit), family))
}

fn judge(kernels: Kernels<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    let flows = kernels.flows(family);
    let shuffles: Vec<_> = flows.iter().flat_map(|flow| Shuffle::all(flow)).map(|found| found.1).collect();
    if shuffles.is_empty()
        || flows.iter().flat_map(|flow| &flow.values).all(|value| value.operation != Operation::Barrier)
    {
        return Ok(Verdict::default());
    }
    let may_reorder = shuffles
        .iter()
        .any(|shuffle| shuffle.moves_integer() || kernels.unit.reassociate && shuffle.moves_float());
    let mut verdicts = Vec::new();
    for function in kernels.functions(family) {
        let name = kernels.program.syntax.name(function);
        let kept = |cause: &str| {
            Verdict::could_not(format!("keeps the reduction in `{name}` by warps, since it {cause}"))
        };
        verdicts.extend(lanes::two_level_reductions(kernels, function).into_iter().map(
            |found| match found {
                Ok(widened) if widened.is_generic && !may_reorder => {
                    kept("reduces a type whose order must stay")
                }
                Ok(widened) => {
                    let what = format!("takes the reduction in `{name}` by wavefronts of 64 lanes");
                    Verdict::did(widened.edits, what)
                        .for_shapes_in_use(true)
                        .needing(Some("waveport/widen.h"))
                }
                Err(cause) => kept(&cause),
            },
        ));
    }
    let none = "has no two-level reduction in a form that can be widened";
    verdicts.into_iter().reduce(Verdict::and).ok_or_else(|| none.to_owned())
}
