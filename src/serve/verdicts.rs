//! Remembers how the last edits fared, so that an export can say so without running anything.

use super::request::Source;
use super::verdict::Summary;
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

const MOST_VERDICTS: usize = 256;

/// The newest comes first.
#[derive(Default)]
pub struct Verdicts(Mutex<VecDeque<(Subject, Summary)>>);

/// The hash of the texts and the target that a verdict is about.
#[derive(PartialEq)]
pub struct Subject(blake3::Hash);

impl Subject {
    pub fn of(source: &Source) -> Self {
        let Source { cuda, edited, target, .. } = source;
        Self(blake3::hash(&rmp_serde::to_vec(&(cuda, edited, target)).unwrap_or_default()))
    }
}

impl Verdicts {
    pub fn remember(&self, subject: Subject, verdict: Summary) {
        let mut verdicts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        verdicts.push_front((subject, verdict));
        verdicts.truncate(MOST_VERDICTS);
    }

    pub fn last_on(&self, subject: &Subject) -> Option<Summary> {
        let verdicts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        verdicts.iter().find(|(other, _)| other == subject).map(|(_, verdict)| verdict.clone())
    }
}
