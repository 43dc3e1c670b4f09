//! Seeded random kernels, ported and run on the CPU device, against what an NVIDIA GPU printed for them.
//!
//! docs/development.md says how to run more of them, and how to record them.

#[path = "../common/mod.rs"]
mod common;
mod kernels;

use common::{Sandbox, repository};
use kernels::{KERNELS_IN_PROGRAM, program};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The kernels of the first program that every run of the tests takes.
const SAMPLE: usize = 24;

#[derive(Debug, Default)]
struct Tally {
    right: usize,
    /// With an error on one of their lines.
    refused: Vec<usize>,
    /// These printed another digest, never ended or were stopped at run time.
    wrong: Vec<usize>,
}

/// The kernel that a line of a program belongs to, counting lines from 1.
fn kernel_at(program: &str, line: usize) -> Option<usize> {
    program.lines().take(line).filter_map(|line| line.strip_prefix("// kernel ")?.parse().ok()).last()
}

/// A kernel that stops the program is left out, and the rest are run again.
fn compare(seed: u64, kernels: usize, flags: &str) -> Tally {
    let path = repository().join(format!("tests/differential/recorded/{seed}.txt"));
    let recording = std::fs::read_to_string(path).unwrap();
    let recorded: Vec<_> = recording.lines().collect();
    let (mut tally, mut left) = (Tally::default(), BTreeSet::from_iter(0..kernels));
    while !left.is_empty() {
        let text = program(seed, |kernel| left.contains(&kernel));
        let sandbox = Sandbox::with(&[("random.cu", &text)]);
        let outcome = sandbox.run(&format!("run random.cu {flags}"));
        let printed =
            outcome.stdout.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit()));
        let printed: Vec<_> = printed.collect();
        for line in &printed {
            let kernel = left.pop_first().unwrap();
            if *line == recorded[kernel] { tally.right += 1 } else { tally.wrong.push(kernel) }
        }
        if outcome.status == Some(0) {
            assert!(left.is_empty(), "seed {seed} printed too little");
            break;
        }
        eprintln!("seed {seed}: {}", outcome.stderr);
        let refused =
            if printed.is_empty() { refused_kernels(&sandbox, &text, flags) } else { BTreeSet::new() };
        if refused.is_empty() {
            tally.wrong.extend(left.pop_first());
        }
        left.retain(|kernel| !refused.contains(kernel));
        tally.refused.extend(refused);
    }
    tally
}

fn refused_kernels(sandbox: &Sandbox, text: &str, flags: &str) -> BTreeSet<usize> {
    let report = sandbox.run(&format!("check random.cu --format json {flags}")).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let errors =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    let kernel = |finding: &serde_json::Value| {
        assert!(["divergent-sync", "partial-barrier"].iter().any(|id| finding["id"] == *id), "{finding}");
        kernel_at(text, finding["line"].as_u64().unwrap() as usize).unwrap()
    };
    errors.map(kernel).collect()
}

/// `WAVEPORT_SEEDS`, as in `1-52`.
fn seeds() -> RangeInclusive<u64> {
    let setting = std::env::var("WAVEPORT_SEEDS").expect("WAVEPORT_SEEDS names the programs");
    let (first, last) = setting.split_once('-').unwrap_or((&setting, &setting));
    first.parse().unwrap()..=last.parse().unwrap()
}

fn sample_is_right(flags: &str) {
    let tally = compare(1, SAMPLE, flags);
    assert_eq!(tally.right, SAMPLE, "{tally:?}");
}

#[test]
fn the_sample_is_right_on_64_lanes() {
    sample_is_right("--arch gfx942");
}

#[test]
fn the_sample_is_right_on_32_lanes_without_passes() {
    sample_is_right("--arch gfx1100 --passes none");
}

#[test]
#[ignore = "takes minutes"]
fn no_recorded_kernel_is_wrong() {
    let flags = std::env::var("WAVEPORT_FLAGS").unwrap_or_else(|_| "--arch gfx942".to_owned());
    let (mut right, mut refused, mut wrong) = (0, 0, 0);
    for seed in seeds() {
        let tally = compare(seed, KERNELS_IN_PROGRAM, &flags);
        println!("seed {seed}: {tally:?}");
        (right, refused, wrong) =
            (right + tally.right, refused + tally.refused.len(), wrong + tally.wrong.len());
    }
    println!("{right} right, {refused} refused, {wrong} wrong");
    assert_eq!(wrong, 0);
}

#[test]
#[ignore = "writes programs for an NVIDIA GPU"]
fn write_programs() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("differential");
    std::fs::create_dir_all(&folder).unwrap();
    for seed in seeds() {
        std::fs::write(folder.join(format!("{seed}.cu")), program(seed, |_| true)).unwrap();
    }
}
