//! Compiles CUDA into HIP.
