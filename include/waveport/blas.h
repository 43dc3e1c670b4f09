// hipBLAS with the types that match cuBLAS's: hipComplex, hipDataType and __half.
//
// ROCm 6 uses types of its own unless it is asked before its header is read.
#pragma once

#ifndef HIPBLAS_V2
#define HIPBLAS_V2
#endif

#include <hip/hip_complex.h>

#if defined(__cplusplus) && !defined(HIPBLAS_USE_HIP_HALF)
#define HIPBLAS_USE_HIP_HALF
#endif

// Indented, so that it is never precompiled without the macros above.
#  include <hipblas/hipblas.h>
