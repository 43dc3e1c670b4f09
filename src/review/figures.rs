//! What is counted, where it comes from, and which way is better.

use serde::Serialize;
use std::collections::BTreeMap;
use waveport::{CodeCounts, Instruction, KernelStats, RunOutcome};

pub const COMPILED: &str = "counted from compiled code";
pub const RUN: &str = "counted on the CPU device";

/// By the name of the metric. One that the target does not give is left out.
pub type Values = BTreeMap<&'static str, u64>;

/// With `--passes none`, and as ported.
#[derive(Serialize)]
pub struct Figures {
    pub provenance: &'static str,
    pub before: Option<Values>,
    pub after: Values,
}

#[derive(Serialize)]
pub struct Metric {
    pub name: &'static str,
    pub label: &'static str,
    pub provenance: &'static str,
    higher_is_better: bool,
    /// Whether the totals across kernels have it.
    #[serde(skip)]
    pub is_main: bool,
    #[serde(skip)]
    count: Count,
}

enum Count {
    /// Several kernels that do the work of one need as much as the largest of them.
    Most(fn(&Instruction) -> Option<u64>),
    /// They have as little as the poorest.
    Least(fn(&Instruction) -> u32),
    /// Their code adds up.
    Code(fn(CodeCounts) -> u32),
    /// So does their work.
    Work(fn(&KernelStats) -> u64),
}

const fn metric(name: &'static str, label: &'static str, count: Count) -> Metric {
    let provenance = if matches!(count, Count::Work(_)) { RUN } else { COMPILED };
    Metric {
        name,
        label,
        provenance,
        higher_is_better: matches!(count, Count::Least(_)),
        is_main: true,
        count,
    }
}

const fn part(name: &'static str, label: &'static str, count: fn(CodeCounts) -> u32) -> Metric {
    Metric { is_main: false, ..metric(name, label, Count::Code(count)) }
}

pub const METRICS: &[Metric] = {
    use Count::*;
    &[
        metric("vgprs", "Vector registers", Most(|it| Some(it.resources.vgprs.into()))),
        Metric {
            is_main: false,
            ..metric(
                "agprs",
                "Accumulation registers",
                Most(|it| (it.resources.agprs > 0).then_some(it.resources.agprs.into())),
            )
        },
        metric(
            "sgprs",
            "Scalar registers",
            Most(|it| (!it.target.is_nvidia()).then_some(it.resources.sgprs.into())),
        ),
        metric(
            "spills",
            "Spilled registers",
            Most(|it| Some((it.resources.spilled_vgprs + it.resources.spilled_sgprs).into())),
        ),
        metric("scratch_bytes", "Scratch bytes", Most(|it| Some(it.resources.scratch_bytes.into()))),
        metric("lds_bytes", "LDS bytes", Most(lds_bytes)),
        metric("occupancy", "Occupancy (wavefronts per SIMD)", Least(|it| it.occupancy)),
        metric("instructions", "Instructions", Code(|it| it.total)),
        part("vector_instructions", "Vector instructions", |it| it.vector),
        part("matrix_instructions", "Matrix instructions", |it| it.matrix),
        part("scalar_instructions", "Scalar instructions", |it| it.scalar),
        part("lds_instructions", "LDS instructions", |it| it.lds),
        part("memory_instructions", "Memory instructions", |it| it.memory),
        metric("launches", "Launches", Work(|it| it.launches)),
        metric(
            "wavefront_instructions",
            "LLVM instructions run by wavefronts",
            Work(|it| it.wavefront_instructions),
        ),
        metric(
            "global_bytes",
            "Global memory bytes moved",
            Work(|it| it.global_bytes_read + it.global_bytes_written),
        ),
        metric("cross_lane_operations", "Cross-lane operations", Work(|it| it.cross_lane_operations)),
    ]
};

/// With the launch's dynamic part, if that is a constant.
fn lds_bytes(kernel: &Instruction) -> Option<u64> {
    let dynamic = kernel.shape.as_ref().and_then(|shape| shape.shared_byte_count).unwrap_or(0);
    dynamic.checked_add(kernel.resources.lds_bytes.into())
}

impl Figures {
    /// `before` are the kernels whose work `after` does.
    pub fn of_code(before: &[&Instruction], after: &Instruction) -> Self {
        let values = |kernels: &[&Instruction]| {
            values(|count| {
                let kernels = kernels.iter();
                match count {
                    Count::Most(count) => kernels.copied().filter_map(count).max(),
                    Count::Least(count) => kernels.map(|it| count(it).into()).min(),
                    Count::Code(count) => kernels.map(|it| Some(u64::from(count(it.counts?)))).sum(),
                    Count::Work(_) => None,
                }
            })
        };
        Self {
            provenance: COMPILED,
            before: (!before.is_empty()).then(|| values(before)),
            after: values(&[after]),
        }
    }

    pub fn of_runs(before: Option<&RunOutcome>, after: &RunOutcome) -> Self {
        let values = |ran: &RunOutcome| {
            values(|count| match count {
                Count::Work(count) => Some(ran.kernels.values().map(count).sum()),
                _ => None,
            })
        };
        Self { provenance: RUN, before: before.map(values), after: values(after) }
    }

    pub fn pair(&self, metric: &str) -> Option<(u64, u64)> {
        Some((*self.before.as_ref()?.get(metric)?, *self.after.get(metric)?))
    }
}

fn values(value: impl Fn(&Count) -> Option<u64>) -> Values {
    METRICS.iter().filter_map(|metric| Some((metric.name, value(&metric.count)?))).collect()
}

/// What a kernel looks limited by. It is a guess from the code, and no measurement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Bound {
    MemoryBound,
    ComputeBound,
}

impl Bound {
    /// How often a loop is taken to run.
    const TRIPS: u64 = 16;
    /// The targets issue roughly 8 to 16 instructions in the time of a byte from memory. Caches help.
    const INSTRUCTIONS_PER_BYTE: u64 = 4;
    /// What any kernel may spend on finding its addresses, a division included.
    const INDEXING: u64 = 48;

    pub fn of(kernels: &[&Instruction]) -> Option<Self> {
        let weighted = |count: fn(CodeCounts) -> u32| {
            let of = |it: &&Instruction| {
                let repeated = it.loop_counts.map_or(0, count);
                Some(u64::from(count(it.counts?)) + (Self::TRIPS - 1) * u64::from(repeated))
            };
            kernels.iter().map(of).sum::<Option<u64>>()
        };
        let (work, bytes) = (weighted(|it| it.vector + it.lds)?, weighted(|it| it.memory_bytes)?);
        let is_compute = work.saturating_sub(Self::INDEXING) >= Self::INSTRUCTIONS_PER_BYTE * bytes;
        (work + bytes > 0).then_some(if is_compute { Self::ComputeBound } else { Self::MemoryBound })
    }
}
