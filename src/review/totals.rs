//! Sums over the files, and geometric means against `--passes none`.

use super::figures::{Figures, METRICS, Metric};
use super::{FileReview, Tally};
use serde::Serialize;
use waveport::{Finding, Target};

#[derive(Serialize)]
pub(super) struct Totals {
    pub files: usize,
    /// Each counts once, whatever the number of targets.
    pub kernels: usize,
    #[serde(flatten)]
    pub tally: Tally,
    pub means: Vec<Mean>,
}

/// One metric on one target, over the kernels or the programs that have it both before and after.
#[derive(Debug, PartialEq, Serialize)]
pub struct Mean {
    pub metric: &'static str,
    pub label: &'static str,
    pub provenance: &'static str,
    pub target: Target,
    /// Of after over before. `None` if every pair has a zero.
    pub geometric_mean: Option<f64>,
    /// How many pairs have no zero, and so are in the mean.
    pub count: usize,
    /// The sums have every pair, and so show a spill that came or went.
    pub sum_before: u64,
    pub sum_after: u64,
}

impl Totals {
    pub fn of(files: &[FileReview], other_findings: &[Finding], targets: &[Target]) -> Self {
        let kernels =
            |target| files.iter().flat_map(|file| &file.kernels).filter(move |it| it.target == target);
        let mut means = Vec::new();
        for &target in targets {
            // A fused kernel has no one kernel to be compared with.
            let compiled = kernels(target).filter(|it| it.replaces.is_empty()).map(|it| &it.figures);
            let figures: Vec<&Figures> = compiled.chain(files.iter().flat_map(|file| &file.run)).collect();
            for metric in METRICS.iter().filter(|metric| metric.is_main) {
                let pairs: Vec<_> = figures.iter().filter_map(|it| it.pair(metric.name)).collect();
                means.extend((!pairs.is_empty()).then(|| Mean::of(metric, target, &pairs)));
            }
        }
        Self {
            files: files.len(),
            kernels: targets.iter().map(|&target| kernels(target).count()).max().unwrap_or(0),
            tally: files.iter().map(|file| file.tally).fold(Tally::of_findings(other_findings), Tally::plus),
            means,
        }
    }
}

impl Mean {
    fn of(metric: &Metric, target: Target, pairs: &[(u64, u64)]) -> Self {
        let positive = pairs.iter().filter(|&&(before, after)| before > 0 && after > 0);
        let logs: Vec<_> = positive.map(|&(before, after)| (after as f64 / before as f64).ln()).collect();
        Self {
            metric: metric.name,
            label: metric.label,
            provenance: metric.provenance,
            target,
            geometric_mean: (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp()),
            count: logs.len(),
            sum_before: pairs.iter().map(|pair| pair.0).fold(0, u64::saturating_add),
            sum_after: pairs.iter().map(|pair| pair.1).fold(0, u64::saturating_add),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zero_is_in_the_sums_and_not_in_the_mean() {
        let mean = Mean::of(&METRICS[0], Target::Gfx942, &[(8, 1), (1, 2), (0, 5), (7, 0)]);
        assert!((mean.geometric_mean.unwrap() - 0.5).abs() < 1e-12);
        assert_eq!((mean.count, mean.sum_before, mean.sum_after), (2, 16, 8));
        assert_eq!(Mean::of(&METRICS[0], Target::Gfx942, &[(0, 0)]).geometric_mean, None);
    }
}
