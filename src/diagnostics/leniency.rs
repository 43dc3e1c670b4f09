//! Code that nvcc accepts with a warning. Only clang can find it, so waveport's own builds turn these warnings on.

use waveport_ir::Edit;
use waveport_port::{ends_line, line_end};

/// clang makes these errors by default. A unit that has one gets a pragma, and then builds with no extra flag.
const TOLERATED: &[&str] = &[
    "c++11-narrowing",
    "missing-template-arg-list-after-template-kw",
    "register",
    "reserved-user-defined-literal",
    "return-mismatch",
];

/// Said of a function in which no path returns a value.
pub const NEVER_RETURNS_A_VALUE: &str = "does not return a value [-Wreturn-type]";

pub fn warning_flags() -> impl Iterator<Item = String> {
    let tolerated = TOLERATED.iter().flat_map(|name| [format!("-W{name}"), format!("-Wno-error={name}")]);
    ["-Wno-everything", "-Wreturn-type"].map(String::from).into_iter().chain(tolerated)
}

/// The pragmas that a unit needs, given what clang said about it. They go after its first `#include`.
pub fn pragmas(port: &[u8], messages: &str) -> Option<Edit> {
    let needed: Vec<_> = TOLERATED.iter().filter(|name| messages.contains(&format!("[-W{name}"))).collect();
    let is_directive =
        |&at: &usize| port[..at].rsplit(ends_line).next().is_some_and(|line| line.contains(&b'#'));
    let include = memchr::memmem::find_iter(port, b"hip/hip_runtime.h")
        .find(is_directive)
        .filter(|_| !needed.is_empty())?;
    let end = include + port[include..].iter().position(ends_line)?;
    let newline = line_end(&port[end..]);
    let pragma =
        |name| format!("#pragma clang diagnostic ignored \"-W{name}\"  // nvcc allows this{newline}");
    Some(Edit::insert(end + newline.len(), needed.into_iter().map(pragma).collect::<String>()))
}
