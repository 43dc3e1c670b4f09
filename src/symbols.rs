//! Mangled names, which join libclang's view of a kernel to LLVM's.

pub use waveport_runtime::formats::demangled;
