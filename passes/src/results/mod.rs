//! The fixes that keep CUDA's results where that takes types. Unlike the passes that tune, none is ever dropped.
//!
//! A fix reads the lexer's port of one unit, and may repair any of the user's files. The repairs of all units are
//! joined, so each has to be harmless in the builds, instances and units that did not ask for it.

mod meeting;
mod values;

use waveport_facts::Program;
use waveport_ir::{FileId, FindingId, Repair, Severity, Span};

/// The header of a unit that needs `-fno-strict-aliasing`. It refuses to build without the flag.
pub const NO_STRICT_ALIASING: &str = "waveport/no_strict_aliasing.h";

#[derive(Clone, Copy, Debug)]
pub struct Fix {
    pub name: &'static str,
    pub run: fn(&Program<'_>, &mut Fixed),
}

/// What the fixes make of a unit.
#[derive(Debug, Default)]
pub struct Fixed {
    pub repairs: Vec<(FileId, Repair)>,
    pub problems: Vec<Problem>,
}

/// Code that a fix cannot keep right. It becomes a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub id: FindingId,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub advice: String,
}

pub fn fixes() -> impl Iterator<Item = &'static Fix> {
    meeting::FIXES.iter().chain(values::FIXES)
}
