//! What `/recompile` says of an edited port's results.

use serde::Serialize;
use waveport::{Finding, Location, Ran, Verdict, Verification};

#[derive(Serialize)]
pub struct Checked {
    /// `agree`, `differ`, `inconclusive`, `not-built`, or `skipped` when there is no whole program.
    status: &'static str,
    message: String,
    places: Vec<Place>,
    notes: Vec<String>,
    /// Why a program could not be built.
    findings: Vec<Finding>,
    exit_code: Option<u8>,
    /// The end of what the edited program printed.
    output: Option<String>,
}

#[derive(Serialize)]
struct Place {
    #[serde(flatten)]
    location: Location,
    label: String,
}

impl Checked {
    fn saying(status: &'static str, message: impl Into<String>) -> Self {
        let (places, notes, findings) = Default::default();
        Self { status, message: message.into(), places, notes, findings, exit_code: None, output: None }
    }

    pub fn not_compiled() -> Self {
        Self::saying("not-built", "the edited HIP does not compile")
    }

    pub fn agrees(&self) -> bool {
        self.status == "agree"
    }
}

impl From<Verification> for Checked {
    fn from(Verification { findings, verdict, port, reference, .. }: Verification) -> Self {
        let explained = |status, waveport::Explanation { title, places, notes, .. }| {
            let places = places.into_iter().map(|(location, label)| Place { location, label }).collect();
            Self { places, notes, ..Self::saying(status, title) }
        };
        let outputs = reference.as_ref().zip(port.as_ref()).map(|(old, new)| [&*old.output, &*new.output]);
        let checked = match verdict {
            // An edit of the host code may show in nothing else.
            Verdict::Agree { .. } if outputs.is_some_and(|[old, new]| old != new) => {
                let message = "the data from the device matches, but the two programs print different text";
                Self {
                    notes: first_difference(outputs.unwrap_or_default()),
                    ..Self::saying("inconclusive", message)
                }
            }
            Verdict::Agree { bytes, .. } => {
                let message =
                    format!("the output, the exit status and all {bytes} bytes from the device match");
                Self::saying("agree", message)
            }
            Verdict::Differ(explanation) => explained("differ", explanation),
            Verdict::Inconclusive(explanation) => explained("inconclusive", explanation),
            Verdict::NoMain => Self::saying("skipped", "the CUDA has no `main`, so there is nothing to run"),
            _ => {
                let findings = findings.into_iter().filter(Finding::is_error).collect();
                Self { findings, ..Self::saying("not-built", "the two programs could not both be built") }
            }
        };
        let (exit_code, output) = port.map(|Ran { exit_code, output, .. }| (exit_code, output)).unzip();
        Self { exit_code, output, ..checked }
    }
}

fn first_difference(outputs: [&str; 2]) -> Vec<String> {
    let same = outputs[0].split('\n').zip(outputs[1].split('\n')).take_while(|(old, new)| old == new).count();
    let [old, new] = outputs.map(|output| output.split('\n').nth(same).unwrap_or("(nothing more)"));
    vec![format!("reference: {old}"), format!("port: {new}")]
}
