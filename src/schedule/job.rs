//! What a worker is given for one unit, and what it gives back.

use super::unit::Outcome;
use crate::cache::{Key, Store};
use crate::options::UnitOptions;
use crate::project::{File, Project, Whereabouts};
use crate::timings::Timings;
use crate::{Milestone, Options};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::ffi::OsString;
use waveport_ir::{Finding, FindingId};

/// Stands for a file's name while a unit is compiled, so that the result serves any checkout.
const PLACEHOLDER: (&str, &str) = ("\u{e000}file ", "\u{e001}");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Work {
    /// The five stages.
    Compile,
    /// An object file for the CPU device, from the finished port.
    Object,
}

/// Its bytes are both the message and a part of the key, so nothing can reach a worker and be left out of the key.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub work: Work,
    #[serde(with = "UnitOptions")]
    pub options: Options,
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
    /// If the result is to be kept: the headers that the user's files name and the project lacks.
    pub system_names: Option<BTreeSet<OsString>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Identity {
    pub waveport: Key,
    pub toolchain: Key,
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
    /// The unit's file, with the layers of edits that the stages added.
    pub file: Option<File>,
    pub object: ByteBuf,
    /// What the worker announced, to be announced again on a hit.
    pub milestones: Vec<Milestone>,
    /// Of what was read outside the project. `None` if the product must not be kept.
    pub snapshots: Option<BTreeSet<Key>>,
}

impl Product {
    pub fn failed(findings: Vec<Finding>) -> Self {
        Self { outcome: Outcome { findings, ..Outcome::default() }, ..Self::default() }
    }

    /// Whether the text is to blame for every error. One without a place may come of a full disk or a crash.
    pub fn is_repeatable(&self) -> bool {
        let is_accident =
            |it: &Finding| it.is_error() && it.location.line == 0 || it.id == FindingId::CompilerCrash;
        !self.outcome.findings.iter().any(is_accident)
    }

    /// Puts `names[index]` wherever the outcome has that index's placeholder.
    pub fn restore_names(&mut self, names: &[&str]) -> serde_json::Result<()> {
        let code = std::mem::take(&mut self.outcome.code);
        let json = serde_json::to_string(&self.outcome)?;
        let mut parts = json.split(PLACEHOLDER.0);
        let mut restored = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let named = |(index, rest): (&str, _)| Some((names.get(index.parse::<usize>().ok()?)?, rest));
            match part.split_once(PLACEHOLDER.1).and_then(named) {
                Some((name, rest)) => {
                    let quoted = serde_json::to_string(name)?;
                    restored.extend([&quoted[1..quoted.len() - 1], rest]);
                }
                None => restored.extend([PLACEHOLDER.0, part]),
            }
        }
        self.outcome = Outcome { code, ..serde_json::from_str(&restored)? };
        Ok(())
    }
}

pub fn placeholder(index: usize) -> String {
    format!("{}{index:08}{}", PLACEHOLDER.0, PLACEHOLDER.1)
}
