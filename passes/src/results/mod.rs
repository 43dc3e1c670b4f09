//! The fixes that keep CUDA's results where that takes types. Unlike the passes that tune, none is ever dropped.
//!
//! A fix reads the lexer's port of one unit, and may repair any of the user's files. The repairs of all units are
//! joined, so each has to be harmless in the builds, instances and units that did not ask for it.

pub mod builds;
pub(crate) mod meeting;
pub mod spellings;
mod token;
mod values;

pub(crate) use values::{pairs_of, with_one_buffer};

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use waveport_facts::Program;
use waveport_ir::syntax::NodeId;
use waveport_ir::{FileId, FindingId, Repair, Severity, Span};

/// The header of a unit that needs `-fno-strict-aliasing`. It refuses to build without the flag.
pub const NO_STRICT_ALIASING: &str = "waveport/no_strict_aliasing.h";

pub(crate) struct Fix<Run> {
    name: &'static str,
    run: Run,
}

/// What the fixes make of a unit.
#[derive(Debug, Default)]
pub struct Fixed {
    pub repairs: Vec<(FileId, Repair)>,
    pub problems: Vec<Problem>,
    pub habits: BTreeSet<Habit>,
    /// What is needed too if another unit has one of some habits.
    pub contingent: Vec<(BTreeSet<Habit>, Fixed)>,
}

/// Something that one unit does, and that makes a fix necessary in another. It goes by a name without its namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Habit {
    /// It passes one buffer as two types to this function, which it does not define.
    AliasesArgumentsOf(String),
    /// It gives one buffer to two parameters of this function, which it does not define.
    SharesArgumentsOf(String),
    /// Its host code reads this constant of the device's, which therefore is no symbol of the runtime's.
    ReadsConstant(String),
    /// It resets a device.
    ResetsDevice,
    /// Its device code needs a larger stack.
    NeedsStack,
    /// It puts numbers where the `bool`s of this class are.
    FillsBoolsOf(String),
    /// It defines this function for other units.
    Defines(String),
    /// It uses this function, and does not define it.
    Needs(String),
    /// The merge finds that no unit of the run defines this function.
    NoneDefines(String),
    /// The merge finds that the program has a unit which is not in the run, and so may do anything.
    IsUnseen,
}

impl Habit {
    /// The functions by which a unit resets a device.
    pub const RESETTING_CALLS: [&str; 2] = ["hipDeviceReset", "hipDevicePrimaryCtxReset"];
    /// The functions by which C and C++ fill an object with any bytes.
    pub const FILLING_CALLS: [&str; 5] = ["fread", "read", "mmap", "memset", "memcpy"];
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

impl Fixed {
    /// Reports code that a fix cannot repair.
    fn refuse(&mut self, program: &Program<'_>, node: NodeId, id: FindingId, message: &str, advice: &str) {
        self.problems.extend(unrepairable(program, node, id, message, advice));
    }
}

/// An error at a node, or at the nearest node around it that has text.
fn unrepairable(
    program: &Program<'_>,
    node: NodeId,
    id: FindingId,
    message: &str,
    advice: &str,
) -> Option<Problem> {
    let syntax = program.syntax;
    let span =
        std::iter::once(node).chain(syntax.ancestors(node)).find_map(|node| syntax[node].span.clone())?;
    Some(Problem {
        id,
        severity: Severity::Error,
        span,
        message: message.to_owned(),
        advice: advice.to_owned(),
    })
}

pub fn fix_names() -> impl Iterator<Item = &'static str> {
    meeting::FIXES.iter().map(|fix| fix.name).chain(values::FIXES.iter().map(|fix| fix.name))
}

/// Runs all fixes but those that are named.
pub fn fix(program: &Program<'_>, disabled: &[String]) -> Fixed {
    let (mut fixed, analyses) = (Fixed::default(), meeting::Analyses::of(program));
    let is_enabled = |name| disabled.iter().all(|other| other != name);
    meeting::FIXES.iter().filter(|fix| is_enabled(fix.name)).for_each(|fix| (fix.run)(&analyses, &mut fixed));
    values::FIXES.iter().filter(|fix| is_enabled(fix.name)).for_each(|fix| (fix.run)(program, &mut fixed));
    fixed
}

/// Defines a macro ahead of every support header. Only this unit sees it, whatever headers it shares.
fn define_for_unit(program: &Program<'_>, definition: &str) -> (FileId, Repair) {
    start_unit_with(program, format!("#define {definition}\n"))
}

fn start_unit_with(program: &Program<'_>, lines: String) -> (FileId, Repair) {
    (FileId(0), Repair::insert(program.text.top(), lines))
}
