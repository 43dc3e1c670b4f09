// cuBLAS's statuses and options, with cuBLAS's numbers, and the way from them to hipBLAS's. This header is also C.
//
// hipBLAS has other numbers for all of these, and programs print them, cast them from flags and leave them zero.
#pragma once

// ROCm 6 uses types of its own, in place of hipComplex, hipDataType and __half, unless it is asked before its header is read.
#ifndef HIPBLAS_V2
#define HIPBLAS_V2
#endif

#include <hip/hip_complex.h>
#include <waveport/library_calls.h>

#if defined(__cplusplus) && !defined(HIPBLAS_USE_HIP_HALF)
#define HIPBLAS_USE_HIP_HALF
#endif

// Indented, so that it is never precompiled without the macros above.
#  include <hipblas/hipblas.h>

#define WP_STATUSES(X)                                                                           \
    X(SUCCESS, 0, "success")                                                                     \
    X(NOT_INITIALIZED, 1, "the library was not initialized")                                     \
    X(ALLOC_FAILED, 3, "the resource allocation failed")                                         \
    X(INVALID_VALUE, 7, "an unsupported value or parameter was passed to the function")          \
    X(ARCH_MISMATCH, 8, "the function requires an architectural feature absent from the device") \
    X(MAPPING_ERROR, 11, "an access to GPU memory space failed")                                 \
    X(EXECUTION_FAILED, 13, "the function failed to launch on the GPU")                          \
    X(INTERNAL_ERROR, 14, "an internal operation failed")                                        \
    X(NOT_SUPPORTED, 15, "the requested functionality is not supported")
#define WP_ALL_STATUSES(X) WP_STATUSES(X) X(LICENSE_ERROR, 16, "the license check failed")
#define WP_ENUMERATOR(name, number, text) WP_CUBLAS_STATUS_##name = number,
#define WP_NAME(name, number, text) case WP_CUBLAS_STATUS_##name: return "CUBLAS_STATUS_" #name;
#define WP_TEXT(name, number, text) case WP_CUBLAS_STATUS_##name: return text;
#define WP_FROM_HIPBLAS(name, number, text) case HIPBLAS_STATUS_##name: return WP_CUBLAS_STATUS_##name;

typedef enum { WP_ALL_STATUSES(WP_ENUMERATOR) } wp_cublasStatus_t;

static inline const char *wp_cublasStatusToString(wp_cublasStatus_t status) {
    switch (status) { WP_ALL_STATUSES(WP_NAME) }
    return "unrecognized status";
}

static inline const char *wp_cublasGetStatusString(wp_cublasStatus_t status) {
    switch (status) { WP_ALL_STATUSES(WP_TEXT) }
    return "unrecognized status";
}

static inline wp_cublasStatus_t wp_detail_blas_status(hipblasStatus_t status) {
    switch (status) {
        WP_STATUSES(WP_FROM_HIPBLAS)
    case HIPBLAS_STATUS_HANDLE_IS_NULLPTR: return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    case HIPBLAS_STATUS_INVALID_ENUM: return WP_CUBLAS_STATUS_INVALID_VALUE;
    default: return WP_CUBLAS_STATUS_INTERNAL_ERROR;
    }
}
#undef WP_FROM_HIPBLAS
#undef WP_TEXT
#undef WP_NAME
#undef WP_ENUMERATOR
#undef WP_ALL_STATUSES
#undef WP_STATUSES

// For a call that cuBLAS supports.
static inline wp_cublasStatus_t wp_detail_blas_outcome(const char *routine, hipblasStatus_t status) {
    if (status == HIPBLAS_STATUS_NOT_SUPPORTED || status == HIPBLAS_STATUS_ARCH_MISMATCH) wp_detail_blas_lacks(routine);
    return wp_detail_blas_status(status);
}

typedef enum { WP_CUBLAS_OP_N, WP_CUBLAS_OP_T, WP_CUBLAS_OP_C } wp_cublasOperation_t;
typedef enum { WP_CUBLAS_FILL_MODE_LOWER, WP_CUBLAS_FILL_MODE_UPPER, WP_CUBLAS_FILL_MODE_FULL } wp_cublasFillMode_t;
typedef enum { WP_CUBLAS_DIAG_NON_UNIT, WP_CUBLAS_DIAG_UNIT } wp_cublasDiagType_t;
typedef enum { WP_CUBLAS_SIDE_LEFT, WP_CUBLAS_SIDE_RIGHT } wp_cublasSideMode_t;

typedef enum {
    WP_CUBLAS_COMPUTE_16F = 64,
    WP_CUBLAS_COMPUTE_16F_PEDANTIC,
    WP_CUBLAS_COMPUTE_32F = 68,
    WP_CUBLAS_COMPUTE_32F_PEDANTIC,
    WP_CUBLAS_COMPUTE_64F,
    WP_CUBLAS_COMPUTE_64F_PEDANTIC,
    WP_CUBLAS_COMPUTE_32I,
    WP_CUBLAS_COMPUTE_32I_PEDANTIC,
    WP_CUBLAS_COMPUTE_32F_FAST_16F,
    WP_CUBLAS_COMPUTE_32F_FAST_16BF,
    WP_CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} wp_cublasComputeType_t;

// hipBLAS takes only the plain compute types. The others allow less precision or forbid it, so the plain one serves.
// Before CUDA 11 the compute type was a data type, which a program may still pass.
static inline hipblasComputeType_t wp_detail_compute_type(int type) {
    switch (type) {
    case HIP_R_16F:
    case WP_CUBLAS_COMPUTE_16F:
    case WP_CUBLAS_COMPUTE_16F_PEDANTIC: return HIPBLAS_COMPUTE_16F;
    case HIP_R_64F:
    case HIP_C_64F:
    case WP_CUBLAS_COMPUTE_64F:
    case WP_CUBLAS_COMPUTE_64F_PEDANTIC: return HIPBLAS_COMPUTE_64F;
    case HIP_R_32I:
    case WP_CUBLAS_COMPUTE_32I:
    case WP_CUBLAS_COMPUTE_32I_PEDANTIC: return HIPBLAS_COMPUTE_32I;
    default: return HIPBLAS_COMPUTE_32F;
    }
}

WP_DETAIL_STATUS(wp_cublasStatus_t, hipblasStatus_t, wp_detail_blas_outcome)
WP_DETAIL_OPTION(wp_detail_operation, wp_cublasOperation_t, hipblasOperation_t, 0, HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_OP_C)
WP_DETAIL_OPTION(wp_detail_fill_mode, wp_cublasFillMode_t, hipblasFillMode_t, 0, HIPBLAS_FILL_MODE_LOWER,
                 HIPBLAS_FILL_MODE_UPPER, HIPBLAS_FILL_MODE_FULL)
WP_DETAIL_OPTION(wp_detail_diagonal, wp_cublasDiagType_t, hipblasDiagType_t, 0, HIPBLAS_DIAG_NON_UNIT, HIPBLAS_DIAG_UNIT)
WP_DETAIL_OPTION(wp_detail_side, wp_cublasSideMode_t, hipblasSideMode_t, 0, HIPBLAS_SIDE_LEFT, HIPBLAS_SIDE_RIGHT)

#define WP_DETAIL_CUBLAS(shape, routine) WP_DETAIL_ADAPTED(wp_detail_blas_outcome, WP_DETAIL_CUBLAS_SHAPE_##shape, routine)
