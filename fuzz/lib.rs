//! The compiler's own lexer and rules, built without libclang and LLVM.

#[allow(unused, reason = "the rest of the compiler is not here to use it")]
#[path = "../src/parse/mod.rs"]
mod parse;

pub use parse::laws;
