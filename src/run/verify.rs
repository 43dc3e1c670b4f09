//! Runs a program as the reference and as ported, and compares the two.

use super::build::NO_MAIN;
use super::compare::{Tolerance, compare, compare_output};
use super::{Explanation, Program, RunOptions, RunOutcome, device_config};
use crate::{Error, Finding, Options, Passes, Target};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use waveport_sim::Config;

/// Its wavefronts have 32 lanes, so a warp there is a wavefront and needs no porting.
const REFERENCE: Target = Target::Gfx1100;

/// What [`verify`] compares with the reference, and how closely. Start from the default, and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// The files of a program to check in place of waveport's own port.
    pub hip: Vec<PathBuf>,
    /// How far a floating-point element may be off, as a share of the reference's value.
    pub relative_tolerance: f64,
    /// How far it may be off besides.
    pub absolute_tolerance: f64,
    /// Whether the two must also print the same. If they do not, the verdict is inconclusive, since times would differ.
    pub compare_output: bool,
}

/// The result of [`verify`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// What porting and building found.
    pub findings: Vec<Finding>,
    /// Whether the two agree.
    pub verdict: Verdict,
    /// `None` unless both were built.
    pub port: Option<RunOutcome>,
}

/// How a port compares with the reference. Only `Agree` says that it is right.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// In the exit status, and in all data that came back from the device.
    #[non_exhaustive]
    Agree {
        /// How often data came back.
        transfers: usize,
        /// How much, in all.
        bytes: usize,
    },
    /// The port gives other results, or has a fault that the reference has not.
    Differ(Explanation),
    /// The reference has a fault, nothing that a kernel wrote came back, or only the printed text differs.
    Inconclusive(Explanation),
    /// The CUDA is no whole program.
    NoMain,
    /// The findings say why.
    NotBuilt,
}

/// Does what `waveport verify` does, and prints nothing. The program runs twice, as under [`run`](crate::run).
pub fn verify(
    options: &Options,
    execution: &RunOptions,
    comparison: &VerifyOptions,
) -> Result<Verification, Error> {
    let [reference_streams, port_streams] = [execution.streams(true)?, execution.streams(true)?];
    let reference_options = Options { targets: vec![REFERENCE], passes: Passes::None, ..options.clone() };
    let inputs = if comparison.hip.is_empty() { &options.inputs } else { &comparison.hip };
    let port_options = Options { inputs: inputs.clone(), ..options.clone() };
    let (reference, port) =
        rayon::join(|| Program::build(&reference_options), || Program::build(&port_options));
    let (port, reference) = (port?, reference?);
    let lacks_main = reference.findings.iter().any(|finding| finding.message == NO_MAIN);
    // What is worth a warning in the reference is the same in the port, or does not concern it.
    let mut findings = reference.findings;
    findings.retain(|finding| reference.program.is_none() && !port.findings.contains(finding));
    findings.extend(port.findings);
    let (Some(reference), Some(port)) = (reference.program, port.program) else {
        let verdict = if lacks_main { Verdict::NoMain } else { Verdict::NotBuilt };
        return Ok(Verification { findings, verdict, port: None });
    };

    let (mut config, mut reference_config) = (device_config(options, execution), Config::new(REFERENCE));
    // With one block at a time, atomics happen in the same order in both runs.
    config.workers = Some(NonZeroUsize::MIN);
    (reference_config.workers, reference_config.lds_bytes) = (config.workers, config.lds_bytes);
    // One after the other, because both may write the same files.
    let expected = reference.run(reference_config, &execution.arguments, reference_streams)?;
    let found = port.run(config, &execution.arguments, port_streams)?;
    let tolerance =
        Tolerance { relative: comparison.relative_tolerance, absolute: comparison.absolute_tolerance };
    let mut verdict = compare(&expected, &found, tolerance)?;
    if comparison.compare_output && matches!(verdict, Verdict::Agree { .. }) {
        verdict = compare_output(&expected, &found)?.map_or(verdict, Verdict::Inconclusive);
    }
    if let (Verdict::Differ(explanation) | Verdict::Inconclusive(explanation), false) =
        (&mut verdict, expected.status.success())
    {
        let output = expected.output();
        let last_line = output.lines().map(str::trim).rfind(|line| !line.is_empty());
        explanation.notes.extend(last_line.map(|line| format!("the reference last printed: {line}")));
    }
    Ok(Verification { findings, verdict, port: Some(RunOutcome::of(&found)) })
}
