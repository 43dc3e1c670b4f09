//! A lossless lexer, and the rules that find the edits of the exact port in every `#if` branch.
//!
//! This crate is a part of waveport's implementation, and has no stable interface of its own.

mod address_spaces;
mod asm;
mod budget;
mod conditions;
mod declarators;
mod device_launches;
mod device_part;
mod device_query;
mod dialect;
mod field_order;
mod identity;
mod includes;
mod lambdas;
mod launches;
#[cfg(any(test, feature = "laws"))]
pub mod laws;
mod lexer;
mod line_numbers;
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
mod statuses;
mod std_names;
mod tables;
mod templates;
#[cfg(test)]
mod tests;
pub mod tokens;
mod torch;
mod vectors;
mod vocabulary;

pub use budget::FindingBudget;
pub use conditions::dead_lines;
pub use device_part::{DevicePart, PartFile, Surroundings, device_part};
pub use includes::{Include, Prologue, is_guarded};
pub use lambdas::{asks_about_lambdas, mark_lambdas};
pub use lexer::{BYTE_ORDER_MARK, Lexer, Token, TokenKind, ends_line, find_word, line_end};
pub use markers::Frozen;
pub use port::{FilePort, is_library_switch};
pub use statuses::{
    DRIVER_ERRORS, StatusUse, defines_macro, hide_driver_errors, is_driver_function, separate_driver_status,
    tell_statuses_apart,
};
pub use tables::{
    Counterpart, header as header_counterpart, headers as cuda_headers, name as name_counterpart,
    names as cuda_names,
};
pub use templates::{has_code, template_body_around};
pub use torch::{TorchNames, is_torch_header, own_torch_names, port_torch};
pub use vectors::{Vectors, define_names_vector, make_plain, needed_plain, refuse_broadcasts, vector_names};
