//! What `/recompile` says of an edited port's results.

use crate::review;
use serde::{Deserialize, Serialize};
use waveport::{Explanation, Finding, Place, Rounding, Verdict, Verification, VerifyOptions};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Agree,
    Differ,
    Inconclusive,
    NotBuilt,
    /// There is no whole program.
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    status: Status,
    message: String,
}

impl Summary {
    fn has_failed(&self) -> bool {
        matches!(self.status, Status::Differ | Status::NotBuilt)
    }

    pub fn for_export(&self) -> review::Verdict {
        let title = match self.status {
            Status::Agree => "It was verified against the CUDA on the CPU device",
            Status::Differ => "Its results differ from the CUDA's",
            Status::Inconclusive | Status::NotBuilt | Status::Skipped => "It could not be verified",
        };
        review::Verdict { words: format!("{title}: {}.", self.message), has_failed: self.has_failed() }
    }
}

#[derive(Serialize)]
pub struct Checked {
    #[serde(flatten)]
    summary: Summary,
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
        let summary = Summary { status, message: message.into() };
        Self { summary, places, notes, findings, exit_code: None, output: None }
    }

    pub fn not_compiled() -> Self {
        Self::saying(Status::NotBuilt, "the edited HIP does not compile")
    }

    pub fn agrees(&self) -> bool {
        matches!(self.summary.status, Status::Agree)
    }

    pub fn has_failed(&self) -> bool {
        self.summary.has_failed()
    }

    pub fn with_note(mut self, note: &str) -> Self {
        self.notes.push(note.to_owned());
        self
    }

    /// An edit may be to any kernel, so one that never ran leaves it unverified.
    pub fn of(verification: Verification, asked: &VerifyOptions, is_edited: bool) -> Self {
        let Verification { findings, verdict, port, unverified_kernels, unset_reads, .. } = verification;
        let explained = |status, Explanation { title, places, notes, .. }| Self {
            places,
            notes,
            ..Self::saying(status, title)
        };
        let (exit_code, output) = port.map(|port| (port.exit_code, port.output)).unzip();
        let mut checked = match verdict {
            Verdict::Agree { .. } if is_edited && !unverified_kernels.is_empty() => {
                let kernels = unverified_kernels.join("`, `");
                let message = format!(
                    "the results agree, but an edit of `{kernels}` would not show, since the program never runs that"
                );
                Self::saying(Status::Inconclusive, message)
            }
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
        words += &format!(", floats to within a tolerance of {}", asked.relative_tolerance);
    }
    if asked.absolute_tolerance != 0.0 {
        words += &format!(" and {} besides", asked.absolute_tolerance);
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
