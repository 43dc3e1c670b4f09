//! What a worker is given for one unit, and what it gives back.

use crate::cache::{Key, Store};
use crate::pipeline::{Outcome, Summary};
use crate::process::Milestone;
use crate::project::{Project, Whereabouts};
use crate::settings::Settings;
use crate::timings::Timings;
use crate::toolchain::Identity;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::SystemTime;
use waveport_ir::{Finding, FindingId};

/// Stands for a file's name while a unit is compiled, so that the result serves any checkout.
const PLACEHOLDER: (&str, &str) = ("\u{e000}file ", "\u{e001}");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// What the other units must know of this one.
    Summarise,
    /// The five stages.
    Compile,
    /// An object file, from the finished port.
    Object,
}

/// Its bytes are both the message and a part of the key, so nothing can reach a worker and be left out of the key.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub work: Work,
    pub settings: Settings,
    /// The unit, and the files that it can include.
    pub project: Project,
    /// An index into those.
    pub unit: usize,
}

/// A job, with what must not change its result.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub job: ByteBuf,
    /// For each file of the job.
    pub whereabouts: Vec<Whereabouts>,
    pub dump_dir: Option<OsString>,
    pub cache: Option<Store>,
    pub identity: Identity,
    /// When the run began. A header that has changed since may have been read in either state.
    pub began: SystemTime,
    /// If the result is to be kept: the headers that the user's files name and the project lacks.
    pub system_names: Option<BTreeSet<OsString>>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub product: Product,
    pub timings: Timings,
}

/// A cache entry.
#[derive(Default, Serialize, Deserialize)]
pub struct Product {
    pub outcome: Outcome,
    pub summary: Option<Summary>,
    pub object: ByteBuf,
    /// What the worker announced, to be announced again on a hit.
    pub milestones: Vec<Milestone>,
    /// Of what was read outside the project. `None` if the product must not be kept.
    pub snapshots: Option<BTreeSet<Key>>,
}

impl Product {
    pub fn with_findings(findings: Vec<Finding>) -> Self {
        Self { outcome: Outcome { findings, ..Outcome::default() }, ..Self::default() }
    }

    /// Whether the text is to blame for every error. One without a place may come of a full disk or a crash.
    pub fn is_repeatable(&self) -> bool {
        let is_accident = |finding: &Finding| {
            finding.is_error() && finding.location.line == 0 || finding.id == FindingId::CompilerCrash
        };
        !self.outcome.findings.iter().any(is_accident)
    }

    /// Makes a job's product the whole project's. `indices` are those of the job's files in that.
    pub fn place_in(&mut self, project: &Project, indices: &[usize]) -> serde_json::Result<()> {
        let Outcome { findings, groups, tuning, .. } = &mut self.outcome;
        *tuning = std::mem::take(tuning).into_iter().map(|(file, layer)| (indices[file], layer)).collect();
        let mut needs: Vec<_> = self.summary.iter_mut().flat_map(Summary::all_needs).collect();
        needs.iter_mut().flat_map(|needs| &mut needs.repairs).for_each(|(file, _)| *file = indices[*file]);

        let about_needs: Vec<_> = needs.iter().map(|needs| &needs.findings).collect();
        let json = serde_json::to_string(&(&findings, &groups, about_needs))?;
        let mut parts = json.split(PLACEHOLDER.0);
        let mut restored = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let named = |(file, rest): (&str, _)| Some((indices.get(file.parse::<usize>().ok()?)?, rest));
            match part.split_once(PLACEHOLDER.1).and_then(named) {
                Some((&index, rest)) => {
                    let quoted = serde_json::to_string(&project.files[index].name)?;
                    restored.extend([&quoted[1..quoted.len() - 1], rest]);
                }
                None => restored.extend([PLACEHOLDER.0, part]),
            }
        }
        let about_needs: Vec<_>;
        (*findings, *groups, about_needs) = serde_json::from_str(&restored)?;
        needs.into_iter().zip(about_needs).for_each(|(needs, findings)| needs.findings = findings);
        Ok(())
    }
}

pub fn placeholder(index: usize) -> String {
    format!("{}{index:08}{}", PLACEHOLDER.0, PLACEHOLDER.1)
}
