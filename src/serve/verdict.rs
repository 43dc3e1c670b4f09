//! What `/recompile` says of an edited port's results.

use serde::Serialize;
use waveport::{Explanation, Finding, Place, Rounding, Verdict, Verification, VerifyOptions};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Agree,
    Differ,
    Inconclusive,
    NotBuilt,
    /// There is no whole program.
    Skipped,
}

#[derive(Serialize)]
pub struct Checked {
    status: Status,
    message: String,
    places: Vec<Place>,
    notes: Vec<String>,
    /// Why a program could not be built.
    findings: Vec<Finding>,
    exit_code: Option<u8>,
    /// The end of what the edited program printed.
    output: Option<String>,
}

impl Checked {
    fn saying(status: Status, message: impl Into<String>) -> Self {
        let (places, notes, findings) = Default::default();
        Self { status, message: message.into(), places, notes, findings, exit_code: None, output: None }
    }

    pub fn not_compiled() -> Self {
        Self::saying(Status::NotBuilt, "the edited HIP does not compile")
    }

    pub fn agrees(&self) -> bool {
        matches!(self.status, Status::Agree)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Differ | Status::NotBuilt)
    }

    pub fn of(verification: Verification, asked: &VerifyOptions) -> Self {
        let Verification { findings, verdict, port, unverified_kernels, unset_reads, .. } = verification;
        let explained = |status, Explanation { title, places, notes, .. }| Self {
            places,
            notes,
            ..Self::saying(status, title)
        };
        let (exit_code, output) = port.map(|port| (port.exit_code, port.output)).unzip();
        let mut checked = match verdict {
            Verdict::Agree { bytes, rounding, .. } => {
                let unverified = |kernel| format!("kernel `{kernel}` never ran, and is not verified");
                let notes = unverified_kernels.iter().map(unverified).collect();
                Self {
                    notes,
                    ..Self::saying(Status::Agree, agreement(bytes, rounding, exit_code.unwrap_or(0), asked))
                }
            }
            Verdict::Differ(explanation) => explained(Status::Differ, explanation),
            Verdict::Inconclusive(explanation) => explained(Status::Inconclusive, explanation),
            Verdict::NoMain => {
                Self::saying(Status::Skipped, "the CUDA has no `main`, so there is nothing to run")
            }
            _ => {
                let findings = findings.into_iter().filter(Finding::is_error).collect();
                Self {
                    findings,
                    ..Self::saying(Status::NotBuilt, "the two programs could not both be built")
                }
            }
        };
        checked.notes.extend(unset_reads.into_iter().map(|read| read.title));
        Self { exit_code, output, ..checked }
    }
}

/// Says just what was compared, and how closely.
fn agreement(bytes: usize, rounding: Option<Rounding>, exit_code: u8, asked: &VerifyOptions) -> String {
    let mut words = format!("all {bytes} bytes from the device match");
    if [asked.relative_tolerance, asked.absolute_tolerance] != [0.0; 2] {
        words += &format!(
            ", floats to within rtol {} and atol {}",
            asked.relative_tolerance, asked.absolute_tolerance
        );
    }
    words.extend(rounding.map(|rounding| format!(", except that {rounding}")));
    words += if asked.compare_output {
        "; the printed text is the same"
    } else {
        "; the printed text was not compared"
    };
    if exit_code != 0 {
        words += &format!("; but both programs fail, with exit status {exit_code}");
    }
    words
}
