//! Mangled names, which join libclang's view of a kernel to LLVM's.

use cpp_demangle::{DemangleOptions, Symbol};

/// A function's name with its namespaces and template arguments, and without its parameters.
pub fn demangled(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    // Without the prefix, a kernel called `f` would be read as the type `float`.
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    let name = parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok());
    name.map_or(symbol.to_owned(), |name| name.replace("(anonymous namespace)::", ""))
}
