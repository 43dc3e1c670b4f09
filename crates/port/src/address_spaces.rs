//! AMD keeps `__constant__` data in global memory, so a test for global memory holds for it too.

use super::port::Port;
use super::tokens::Lexed;
use waveport_ir::{Finding, FindingId, Location};

/// What one file has of the two things that must not meet in a unit.
#[derive(Debug, Default)]
pub struct AddressSpaces {
    pub has_constants: bool,
    /// An error for each `__isGlobal`, which counts only in a unit with constants.
    pub global_tests: Vec<Finding>,
}

pub fn find(name: &str, lexed: &Lexed<'_>, port: &Port<'_>) -> AddressSpaces {
    /// Each finding costs a scan of the text, and the remedy is the same for all.
    const MOST_FINDINGS: usize = 20;
    let mut found = AddressSpaces::default();
    if !lexed.may_mention(&["__constant__", "__isGlobal"]) {
        return found;
    }
    for (tokens, index) in lexed.candidates(|word| matches!(word, b"__constant__" | b"__isGlobal")) {
        found.has_constants |= tokens.word(index) == b"__constant__";
        let is_test = tokens.word(index) == b"__isGlobal" && !port.frozen().touches(&tokens.range(index));
        if is_test && found.global_tests.len() < MOST_FINDINGS {
            found.global_tests.push(Finding::error(
                    FindingId::UnsupportedApi,
                    Location::in_text(name, lexed.text(), tokens.range(index)),
                    "`__isGlobal` would also hold for this unit's `__constant__` data, which AMD keeps in global memory",
                    "if no constant reaches it, write `!__isShared(p) && !__isLocal(p)`; else pass a flag beside the pointer",
                ));
        }
    }
    found
}
