//! Runs a program as the reference and as ported, and compares the two.

use super::build::NO_MAIN;
use super::compare::{compare, compare_output};
use super::rounding::{Allowance, Rounding};
use super::{Explanation, HAZARDS, Program, Run, RunOptions, RunOutcome, device_config, explain_flaws};
use crate::{Error, Finding, Options, Passes, Target};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use waveport_passes::results::fix_names;
use waveport_sim::{Config, Meaning};

/// Its wavefronts have 32 lanes, as a warp has.
const REFERENCE: Target = Target::Gfx1100;

/// These give a declaration, a call or a barrier the meaning that it has in CUDA, which no way of running the code could supply.
const KEPT_FIXES: [&str; 5] = ["barrier-counters", "shared-alignment", "host-constants", "resets", "printf"];

/// A port is taken never to end once it has run this many times the reference's instructions, and some more.
const INSTRUCTION_FACTOR: u64 = 32;
const SPARE_INSTRUCTIONS: u64 = 20_000_000;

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
    /// Whether a difference of rounding fails even though both tolerances are 0. Any other tolerance does the same.
    pub exact: bool,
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
    /// The port's kernels that never ran, of which the verdict says nothing.
    pub unverified_kernels: Vec<String>,
    /// Where the program reads device memory that nothing has set, for each kernel that does.
    pub unset_reads: Vec<Explanation>,
    /// If the two differ, the races and the like that the sanitizer finds in the program.
    pub flaws: Vec<Explanation>,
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
        /// What differs by rounding alone, if anything.
        rounding: Option<Rounding>,
    },
    /// The port gives other results, or has a fault that the reference has not.
    Differ(Explanation),
    /// The reference has a fault, the results depend on unset memory, nothing that a kernel wrote came back, or
    /// only the printed text differs.
    Inconclusive(Explanation),
    /// The CUDA is no whole program.
    NoMain,
    /// The findings say why.
    NotBuilt,
}

/// The options that build the reference: the program with HIP's names, and without the passes and the fixes.
pub fn reference_options(options: &Options) -> Options {
    let names = fix_names().filter(|name| !KEPT_FIXES.contains(name));
    let disabled_fixes = names.map(str::to_owned).collect();
    let allowed = [&options.allowed[..], &HAZARDS].concat();
    Options { targets: vec![REFERENCE], passes: Passes::None, disabled_fixes, allowed, ..options.clone() }
}

/// The device that gives CUDA's meaning to the reference, with the workers and the shared memory of `port`.
pub fn reference_config(port: &Config) -> Config {
    let mut config = Config::new(REFERENCE);
    (config.workers, config.lds_bytes) = (port.workers, port.lds_bytes);
    config.devices = port.devices;
    // The port gets the poison pattern, so a result that depends on unset memory differs.
    (config.meaning, config.zeroes_fresh_memory) = (Meaning::Cuda, true);
    config
}

/// Does what `waveport verify` does, and prints nothing. The program runs twice, as under [`run`](crate::run), and
/// up to four more times to find the cause of a difference.
pub fn verify(
    options: &Options,
    execution: &RunOptions,
    comparison: &VerifyOptions,
) -> Result<Verification, Error> {
    // A missing input is reported before anything is built.
    execution.streams(true)?;
    let inputs = if comparison.hip.is_empty() { &options.inputs } else { &comparison.hip };
    let port_options = Options { inputs: inputs.clone(), ..options.clone() };
    let (reference, port) =
        rayon::join(|| Program::build(&reference_options(options)), || Program::build(&port_options));
    let (port, reference) = (port?, reference?);
    let lacks_main = reference.findings.iter().any(|finding| finding.message == NO_MAIN);
    // What is worth a warning in the reference is the same in the port, or does not concern it.
    let mut findings = reference.findings;
    findings.retain(|finding| reference.program.is_none() && !port.findings.contains(finding));
    findings.extend(port.findings);
    let (Some(reference), Some(port)) = (reference.program, port.program) else {
        let verdict = if lacks_main { Verdict::NoMain } else { Verdict::NotBuilt };
        let (unverified_kernels, unset_reads, flaws) = Default::default();
        return Ok(Verification { findings, verdict, port: None, unverified_kernels, unset_reads, flaws });
    };

    let mut config = device_config(options, execution);
    // With one block at a time, atomics happen in the same order in both runs.
    config.workers = Some(NonZeroUsize::MIN);
    let mut sanitizing = reference_config(&config);
    sanitizing.sanitizes = true;
    let trial = Trial { reference: &reference, port: &port, execution, config };
    let runs = trial.run()?;
    let (expected, found) = (&runs.expected, &runs.found);

    // A further run replaces the files of these, so all that is wanted of them is read first.
    let outcome = RunOutcome::of(found);
    let other_text = if comparison.compare_output { compare_output(expected, found)? } else { None };
    let output = if expected.status.success() { String::new() } else { expected.output() };
    let last_words = output.lines().map(str::trim).rfind(|line| !line.is_empty());
    let reads = expected.journal.iter().flat_map(|journal| &journal.unset_reads);
    let unset_reads: Vec<_> = reads.map(|read| reference.explain_fault(read, &[])).collect();
    let mut unverified_kernels: Vec<_> =
        found.journal.iter().flat_map(|journal| &journal.unlaunched).map(|name| shortened(name)).collect();
    unverified_kernels.sort();
    unverified_kernels.dedup();

    let mut verdict = match (trial.judge(runs, comparison.allowance())?, other_text) {
        (Verdict::Agree { .. }, Some(explanation)) => Verdict::Inconclusive(explanation),
        (verdict, _) => verdict,
    };
    if let Verdict::Differ(explanation) | Verdict::Inconclusive(explanation) = &mut verdict {
        explanation.notes.extend(last_words.map(|line| format!("the reference last printed: {line}")));
    }
    let flaws = match verdict {
        Verdict::Differ(_) => {
            explain_flaws(&reference.run(sanitizing, execution, execution.streams(false)?)?)
        }
        _ => Vec::new(),
    };
    Ok(Verification { findings, verdict, port: Some(outcome), unverified_kernels, unset_reads, flaws })
}

/// Libraries instantiate many kernels whose template arguments fill a screen.
fn shortened(kernel: &str) -> String {
    const LONGEST: usize = 100;
    match kernel.split_once('<') {
        Some((template, _)) if kernel.len() > LONGEST => format!("{template}<...>"),
        _ => kernel.to_owned(),
    }
}

impl VerifyOptions {
    fn allowance(&self) -> Allowance {
        let (relative, absolute) = (self.relative_tolerance, self.absolute_tolerance);
        if self.exact || relative != 0.0 || absolute != 0.0 {
            Allowance::Tolerance { relative, absolute }
        } else {
            Allowance::LastPlaces
        }
    }
}

/// The two programs, and how they are run.
struct Trial<'a> {
    reference: &'a Program,
    port: &'a Program,
    execution: &'a RunOptions,
    /// The port's device.
    config: Config,
}

struct Runs<'a> {
    expected: Run<'a>,
    found: Run<'a>,
}

impl Runs<'_> {
    fn compare(&self, allowance: Allowance) -> Result<Verdict, Error> {
        compare(&self.expected, &self.found, allowance)
    }

    /// Whether both ran to their ends, and either made a choice of rounding that the other need not make.
    fn may_round_apart(&self) -> bool {
        let (Some(expected), Some(found)) = (&self.expected.journal, &self.found.journal) else {
            return false;
        };
        found.stop.is_none() && (expected.rounds_freely || found.rounds_freely)
    }
}

impl<'a> Trial<'a> {
    /// One after the other, because both may write the same files.
    fn run(&self) -> Result<Runs<'a>, Error> {
        let mut config = reference_config(&self.config);
        config.steady_rounding = self.config.steady_rounding;
        let expected = self.reference.run(config, self.execution, self.execution.streams(true)?)?;
        self.run_port(expected)
    }

    fn run_port(&self, expected: Run<'a>) -> Result<Runs<'a>, Error> {
        let needed = expected.journal.as_ref().map_or(0, |journal| journal.stats.wavefront_instructions());
        let mut config = self.config.clone();
        config.instruction_limit = Some(needed.saturating_mul(INSTRUCTION_FACTOR) + SPARE_INSTRUCTIONS);
        let found = self.port.run(config, self.execution, self.execution.streams(true)?)?;
        Ok(Runs { expected, found })
    }

    /// A difference is put down to rounding or to unset memory only if it goes away when that cause is removed.
    fn judge(mut self, mut runs: Runs<'a>, allowance: Allowance) -> Result<Verdict, Error> {
        let mut difference = match runs.compare(allowance)? {
            Verdict::Differ(difference) => difference,
            verdict => return Ok(verdict),
        };
        if matches!(allowance, Allowance::LastPlaces) && runs.may_round_apart() {
            let as_rounding = runs.compare(Allowance::Finite)?;
            self.config.steady_rounding = true;
            runs = self.run()?;
            difference = match (runs.compare(allowance)?, as_rounding) {
                (Verdict::Agree { .. }, Verdict::Differ(difference)) => {
                    return Ok(Verdict::Differ(difference.note(
                        "this grows out of rounding: the two agree if no multiply and add contract, and atomic \
                         sums are exact",
                    )));
                }
                (Verdict::Agree { .. }, as_rounding) => return Ok(as_rounding),
                (Verdict::Differ(difference), _) => difference,
                _ => difference,
            };
        }
        self.config.zeroes_fresh_memory = true;
        Ok(match self.run_port(runs.expected)?.compare(allowance)? {
            Verdict::Agree { .. } => {
                let title = "the results depend on device or shared memory that nothing has set";
                let mut notes = vec![format!("as a result, {}", difference.title)];
                notes.extend(difference.notes);
                notes.push(
                    "fresh memory holds zeros in the reference, and a poison pattern in the port".to_owned(),
                );
                Verdict::Inconclusive(Explanation { title: title.to_owned(), notes, ..difference })
            }
            _ => Verdict::Differ(difference),
        })
    }
}
