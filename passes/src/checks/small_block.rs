//! `small-block`: a block fills at most half of a 64-lane wavefront.

use waveport_ir::{Finding, FindingId, Module, Severity, Target};

pub fn check(module: &Module, target: Target) -> impl Iterator<Item = Finding> {
    module.launches.iter().filter(move |_| target.wavefront_size() == 64).filter_map(|launch| {
        let threads = launch.block.count().filter(|&threads| threads <= 32)?;
        let message = format!("a block of this size uses {threads} of a wavefront's 64 lanes");
        let advice = "the results are right; for speed, launch blocks of a multiple of 64 threads";
        Some(Finding::new(FindingId::SmallBlock, Severity::Note, launch.location.clone(), message, advice))
    })
}
