//! The parse stage. The lexer and its rules find the exact port; libclang then reads that port.

mod asm;
mod chevrons;
mod clang;
mod conditions;
mod declarators;
mod device_query;
mod dialect;
mod includes;
mod lexer;
mod markers;
mod namespaces;
mod overloads;
mod own_names;
mod port;
mod random;
mod rename;
mod scopes;
mod signatures;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;
mod vectors;

pub use clang::{Parsed, parse_unit};
pub use includes::Include;
pub use lexer::{ends_line, find_word, line_end};
pub use markers::Frozen;
pub use port::FilePort;
pub use tables::header as header_counterpart;
pub use vectors::{Vectors, make_plain, needed_plain};
