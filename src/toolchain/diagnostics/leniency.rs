//! Code that nvcc accepts with a warning. Only clang can find it, so waveport's own builds turn these warnings on.

use super::Diagnostic;
use waveport_ir::Repair;
use waveport_port::Prologue;

/// clang makes these errors by default. A unit that has one gets a pragma, and then builds with no extra flag.
const TOLERATED: &[&str] = &[
    "c++11-narrowing",
    "missing-template-arg-list-after-template-kw",
    "register",
    "reserved-user-defined-literal",
    "return-mismatch",
];

pub fn warning_flags() -> impl Iterator<Item = String> {
    let tolerated = TOLERATED.iter().flat_map(|name| [format!("-W{name}"), format!("-Wno-error={name}")]);
    std::iter::once("-Wno-everything".to_owned()).chain(tolerated)
}

/// The pragmas that a unit needs. They go after the `#include` lines that the port starts with.
pub fn pragmas(port: &[u8], warnings: &[Diagnostic]) -> Option<Repair> {
    let needed = TOLERATED
        .iter()
        .filter(|name| warnings.iter().any(|warning| warning.option.starts_with(&format!("-W{name}"))));
    let lines: String = needed
        .map(|name| format!("#pragma clang diagnostic ignored \"-W{name}\"  // nvcc allows this\n"))
        .collect();
    (!lines.is_empty()).then(|| Repair::insert(Prologue::of_port(port).0.offset(), lines))
}
