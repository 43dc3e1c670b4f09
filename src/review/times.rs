//! The times that a GPU gave, as the rows of a table.

use serde::Serialize;
use waveport::Times;

#[derive(Clone, Serialize)]
pub struct TimeRow {
    pub gpu: String,
    /// The launch's place in the launch file, and its kernels.
    pub launch: usize,
    pub kernels: String,
    pub build: String,
    pub passes: String,
    /// In microseconds.
    pub median: f64,
    pub quartiles: [f64; 2],
    /// The median over that of the first build.
    pub ratio: f64,
    pub gigabytes_per_second: f64,
}

pub fn rows(all: &[Times]) -> Vec<TimeRow> {
    let mut rows = Vec::new();
    for (times, group) in all.iter().flat_map(|times| times.groups.iter().map(move |group| (times, group))) {
        let Some(first) = group.variants.first().and_then(|variant| variant.time) else { continue };
        for variant in &group.variants {
            rows.extend(variant.time.filter(|time| time.median > 0.0 && first.median > 0.0).map(|time| {
                TimeRow {
                    gpu: times.gpu.clone(),
                    launch: group.launch,
                    kernels: group.kernels.join(", "),
                    build: variant.build.clone(),
                    passes: variant.to_string(),
                    median: time.median,
                    quartiles: [time.lower_quartile, time.upper_quartile],
                    ratio: time.median / first.median,
                    gigabytes_per_second: group.bandwidth(time),
                }
            }));
        }
    }
    rows
}
