//! Keeps the port of a file right for the units of other runs, whose ports lie in the same folder and may include it.
//!
//! A run knows only its own units, so the folder remembers what each file's port holds for the earlier ones.

use super::Output;
use crate::project::{File, Project};
use crate::record::{self, Lock};
use crate::{Error, files};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::{fs, io};
use waveport_ir::{Finding, FindingId, Location, Repair};

const NAME: &str = ".waveport-shared.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By output path. A file that is neither included nor repaired has no entry.
    files: BTreeMap<String, Entry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_included: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edits: Option<Edits>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Edits {
    /// The hash of the user's file.
    source: String,
    /// The hash of the lexer's port, which the repairs refer to.
    port: String,
    repairs: BTreeSet<Repair>,
    /// The hash of the final text, if passes have edited a file that is included.
    tuned: Option<String>,
}

/// What the units of other runs need of one file.
#[derive(Clone, Default, PartialEq)]
pub struct Claim {
    pub is_included: bool,
    pub repairs: BTreeSet<Repair>,
    /// The hash of the one text that suits them, if passes have edited it for them.
    tuned: Option<String>,
    /// Whether their repairs are for another port of the same source, and so cannot be kept.
    is_unmet: bool,
}

impl Claim {
    /// A file that was tuned for other units may be tuned again, in the hope of the same text.
    pub fn allows_tuning(&self) -> bool {
        !self.is_included || self.tuned.is_some()
    }
}

/// What the folder remembers. While this lives, no other run can change that.
pub struct SharedFiles<'a> {
    stored: Stored,
    /// For each file of the project.
    pub claims: Vec<Claim>,
    has_other_units: bool,
    pub(super) lock: Option<Lock<'a>>,
}

fn hash(text: io::Result<Vec<u8>>) -> String {
    record::hash("", &text.unwrap_or_default())
}

impl Output<'_> {
    /// `lexed` has the lexer's port of each file, and no more.
    pub fn shared_files(&self, lexed: &Project) -> Result<SharedFiles<'_>, Error> {
        let (options, path) = (self.options, self.options.output.join(NAME));
        let lock = self.writes().then(|| Lock::take(&options.output));
        let json = (self.writes() || options.compare).then(|| fs::read(&path).ok()).flatten();
        let stored: Option<Stored> = json.and_then(|json| serde_json::from_slice(&json).ok());
        if stored.as_ref().is_some_and(|stored| stored.version > VERSION) {
            return Err(Error::Usage(format!("{} needs a newer waveport", path.display())));
        }
        let has_other_units = options.merge || self.has_other_units(lexed);
        let claim = |file: &File| {
            let name = record::name(&file.output);
            let Some(stored) = &stored else {
                // Nothing says what the other units include, so it may be any header that was there before.
                return Claim {
                    is_included: file.is_included && self.recorded.contains_key(&name),
                    ..Claim::default()
                };
            };
            let Entry { is_included, edits } = stored.files.get(&name).cloned().unwrap_or_default();
            // Once the source has changed, the other units' ports are out of date, and have to be made again anyway.
            match edits.filter(|edits| edits.source == hash(file.original())) {
                Some(Edits { port, repairs, tuned, .. }) if port == hash(file.port()) => {
                    Claim { is_included, repairs, tuned, is_unmet: false }
                }
                edits => Claim { is_included, is_unmet: edits.is_some(), ..Claim::default() },
            }
        };
        let claims = lexed
            .files
            .iter()
            .map(|file| if has_other_units { claim(file) } else { Claim::default() })
            .collect();
        Ok(SharedFiles { stored: stored.unwrap_or_default(), claims, has_other_units, lock })
    }

    /// Whether the folder has the port of a unit that this run neither makes again nor removes.
    pub(super) fn has_other_units(&self, project: &Project) -> bool {
        let own: HashSet<_> = project.outputs().map(|output| record::name(output)).collect();
        self.recorded.iter().any(|(name, entry)| {
            !own.contains(name)
                && crate::project::is_source(Path::new(name))
                && self.options.output.join(name).exists()
                && entry.has_source()
                && !self.is_stale(name, entry)
        })
    }

    /// Remembers what this run's ports hold, and returns the files whose ports would not suit the other units.
    /// `repairs` are by file, and include the claims'.
    pub fn remember(
        &self,
        shared: &mut SharedFiles<'_>,
        [lexed, ported]: [&Project; 2],
        repairs: &[BTreeSet<Repair>],
    ) -> Result<BTreeMap<usize, Finding>, Error> {
        let (mut conflicts, before) = (BTreeMap::new(), shared.stored.files.clone());
        if !shared.has_other_units {
            shared.stored.files.clear();
        }
        for (index, (claim, file)) in shared.claims.iter().zip(&ported.files).enumerate() {
            let is_included = claim.is_included || file.is_included;
            let tuned = (is_included && !file.tuning.edits.edits().is_empty()).then(|| hash(file.port()));
            if !self.options.force && (claim.is_unmet || claim.tuned.is_some() && claim.tuned != tuned) {
                conflicts.insert(index, conflict(file));
                continue;
            }
            let edits = (tuned.is_some() || !repairs[index].is_empty()).then(|| Edits {
                source: hash(file.original()),
                port: hash(lexed.files[index].port()),
                repairs: repairs[index].clone(),
                tuned,
            });
            shared.stored.files.insert(record::name(&file.output), Entry { is_included, edits });
        }
        let Stored { version, files: entries } = &mut shared.stored;
        entries.retain(|_, entry| *entry != Entry::default());
        if self.writes() && *entries != before {
            *version = VERSION;
            let path = self.options.output.join(NAME);
            files::json(&shared.stored)
                .and_then(|json| files::replace(&path, &json, &self.token))
                .map_err(Error::io(&path))?;
        }
        Ok(conflicts)
    }
}

fn conflict(file: &File) -> Finding {
    let message =
        "the output folder has another run's port of this file, which that run's units need as it is";
    let advice = "port all the units that include it in one run, or into different folders";
    Finding::error(FindingId::UnwritableOutput, Location::whole_file(&file.name), message, advice)
}
