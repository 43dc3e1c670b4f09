//! Mangled names, which join libclang's view of a kernel to LLVM's.

use cpp_demangle::{DemangleOptions, Symbol};

/// A function's name with its namespaces and template arguments, and without its parameters.
pub fn demangled(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let name = Symbol::new(symbol).ok().and_then(|parsed| parsed.demangle_with_options(&options).ok());
    name.map_or(symbol.to_owned(), |name| name.replace("(anonymous namespace)::", ""))
}
