//! Mangled names, which join libclang's view of a kernel to LLVM's.

use crate::{Kernel, Module};
use cpp_demangle::{DemangleOptions, Symbol};

/// A function's name with its namespaces and template arguments, and without its parameters.
pub fn demangled(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    // Without the prefix, a kernel called `f` would be read as the type `float`.
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    let name = parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok());
    name.map_or(symbol.to_owned(), |name| name.replace("(anonymous namespace)::", ""))
}

/// `kernel` in `space::kernel<float>`.
pub fn template_name(instance: &str) -> &str {
    instance.split('<').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default().trim()
}

/// A template stands for those of its instances that the parse did not show.
pub fn is_code_of(module: &Module, kernel: &Kernel, symbol: &str) -> bool {
    let is_unclaimed = || module.kernels.iter().all(|other| other.symbol.as_deref() != Some(symbol));
    match &kernel.symbol {
        // `fill-wavefront` may add an `unsigned` parameter.
        Some(own) => own == symbol || symbol.strip_suffix('j') == Some(own) && is_unclaimed(),
        None => is_unclaimed() && demangled(symbol).split('<').next() == Some(&kernel.name),
    }
}
