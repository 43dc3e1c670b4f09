//! The parse stage. The lexer and its rules find the exact port; libclang then reads that port.

mod asm;
mod budget;
mod chevrons;
#[cfg(not(fuzzing))]
mod clang;
mod conditions;
mod declarators;
#[cfg(not(fuzzing))]
mod device_part;
mod device_query;
mod dialect;
mod double_byte;
mod includes;
mod kernel_names;
#[cfg(any(test, fuzzing))]
pub mod laws;
mod lexer;
mod markers;
mod namespaces;
mod nesting;
mod overloads;
mod own_names;
mod port;
#[cfg(test)]
mod properties;
mod random;
mod rename;
mod scopes;
mod signatures;
mod std_names;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;
mod vectors;

pub use budget::FindingBudget;
#[cfg(not(fuzzing))]
pub(crate) use clang::call;
#[cfg(not(fuzzing))]
pub use clang::{Parsed, parse_unit};
#[cfg(not(fuzzing))]
pub use device_part::{DevicePart, PartFile, Surroundings, device_part};
pub use double_byte::disambiguate;
pub use includes::{Include, Prologue};
#[allow(unused_imports)]
pub use lexer::{Lexer, Token, TokenKind, ends_line, find_word, line_end};
pub use markers::Frozen;
pub use port::FilePort;
pub use tables::header as header_counterpart;
pub use vectors::{Vectors, make_plain, needed_plain};
