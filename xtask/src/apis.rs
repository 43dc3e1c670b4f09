//! The APIs that have a derived table, and the headers that declare them.

use crate::headers::Kind;

pub struct Api {
    /// The name of its table.
    pub name: &'static str,
    pub title: &'static str,
    pub cuda_headers: &'static [&'static str],
    pub hip_headers: &'static [&'static str],
    /// What a library's names start with, in lower or in upper case.
    prefix: Option<&'static str>,
}

pub const APIS: &[Api] = &[
    Api {
        name: "api",
        title: "CUDA's runtime and driver API",
        cuda_headers: &[
            "cuda_runtime.h",
            "cuda.h",
            "cuda_profiler_api.h",
            "cuComplex.h",
            "math_constants.h",
            "nvrtc.h",
        ],
        hip_headers: &["hip/hip_runtime.h", "hip/hip_complex.h", "hip/hip_math_constants.h", "hip/hiprtc.h"],
        prefix: None,
    },
    library("cublas", "cuBLAS", &["cublas_v2.h"], &["waveport/blas.h"]),
    library("cufft", "cuFFT", &["cufft.h", "cufftXt.h"], &["hipfft/hipfft.h", "hipfft/hipfftXt.h"]),
    library(
        "cusolver",
        "cuSOLVER",
        &["cusolverDn.h", "cusolverSp.h", "cusolverRf.h"],
        &["waveport/solver.h"],
    ),
    library("cusparse", "cuSPARSE", &["cusparse.h"], &["waveport/sparse.h"]),
    library("nvtx", "NVTX", &["nvtx3/nvToolsExt.h"], &["roctracer/roctx.h", "waveport/nvtx.h"]),
];

const fn library(
    name: &'static str,
    title: &'static str,
    cuda_headers: &'static [&'static str],
    hip_headers: &'static [&'static str],
) -> Api {
    Api { name, title, cuda_headers, hip_headers, prefix: Some(name) }
}

impl Api {
    pub fn is_library(&self) -> bool {
        self.prefix.is_some()
    }

    /// Whether its functions need [`adapters`](crate::adapters).
    pub fn is_adapted(&self) -> bool {
        matches!(self.name, "cublas" | "cusolver" | "cusparse")
    }

    /// Whether ROCm has other numbers for its options.
    pub fn converts_options(&self) -> bool {
        self.name != "cusparse"
    }

    /// Whether a name that its headers declare belongs in its table.
    pub fn owns(&self, name: &str, kind: &Kind) -> bool {
        // NVTX's header holds its whole implementation, with hundreds of internal types and macros.
        if self.name == "nvtx" && !matches!(kind, Kind::Function(_)) {
            return matches!(name, "nvtxRangeId_t" | "nvtxStringHandle_t");
        }
        let name = name.strip_prefix("make_").unwrap_or(name);
        let is_guard = name.ends_with("_H") || name.ends_with("_H_");
        let is_internal = self.is_library() && (name.contains("__") || name.ends_with("_v3"));
        let is_owned = match self.prefix {
            Some(prefix) => name.starts_with(prefix) || name.starts_with(&prefix.to_uppercase()),
            None => {
                ["cuda", "CU", "nvrtc", "NVRTC_"].iter().any(|prefix| name.starts_with(prefix))
                    || name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
            }
        };
        is_owned && !is_guard && !is_internal
    }
}
