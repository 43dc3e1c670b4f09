// cuBLAS's statuses and options, with cuBLAS's numbers, and the way from them to hipBLAS's. This header is also C.
//
// hipBLAS has other numbers for all of these, and programs print them, cast them from flags and leave them zero.
#pragma once

// ROCm 6 uses types of its own, in place of hipComplex, hipDataType and __half, unless it is asked before its header is read.
#ifndef HIPBLAS_V2
#define HIPBLAS_V2
#endif

#include <hip/hip_complex.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__cplusplus) && !defined(HIPBLAS_USE_HIP_HALF)
#define HIPBLAS_USE_HIP_HALF
#endif

// Indented, so that it is never precompiled without the macros above.
#  include <hipblas/hipblas.h>

#define WP_STATUSES(X)                                                                                    \
    X(SUCCESS, 0) X(NOT_INITIALIZED, 1) X(ALLOC_FAILED, 3) X(INVALID_VALUE, 7) X(ARCH_MISMATCH, 8)        \
    X(MAPPING_ERROR, 11) X(EXECUTION_FAILED, 13) X(INTERNAL_ERROR, 14) X(NOT_SUPPORTED, 15)
#define WP_ENUMERATOR(name, number) WP_CUBLAS_STATUS_##name = number,
#define WP_NAME(name, number) case WP_CUBLAS_STATUS_##name: return "CUBLAS_STATUS_" #name;
#define WP_FROM_HIPBLAS(name, number) case HIPBLAS_STATUS_##name: return WP_CUBLAS_STATUS_##name;

typedef enum { WP_STATUSES(WP_ENUMERATOR) WP_CUBLAS_STATUS_LICENSE_ERROR } wp_cublasStatus_t;

static inline const char *wp_cublasStatusToString(wp_cublasStatus_t status) {
    switch (status) {
        WP_STATUSES(WP_NAME)
    default: return "unknown status";
    }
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
#undef WP_NAME
#undef WP_ENUMERATOR
#undef WP_STATUSES

// Programs often leave a status unchecked, and would go on with a result that was never computed.
__attribute__((noreturn)) static inline void wp_detail_blas_lacks(const char *what) {
    fprintf(stderr, "error: the port cannot make this call with ROCm's library: %s\n", what);
    exit(EXIT_FAILURE);
}

// For a routine that cuBLAS supports with any arguments.
static inline wp_cublasStatus_t wp_detail_blas_outcome(const char *routine, hipblasStatus_t status) {
    if (status == HIPBLAS_STATUS_NOT_SUPPORTED) wp_detail_blas_lacks(routine);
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

// WP_DETAIL_ADAPTED makes a function of ROCm's take CUDA's options and return CUDA's status.
#ifdef __cplusplus
extern "C++" {
namespace waveport {
namespace detail {

template <class Rocm>
struct Counterpart {
    typedef Rocm Cuda;
    static Rocm to_rocm(Cuda value) { return value; }
};

template <class Signature>
struct Adapted;

template <class Status, class... Parameters>
struct Adapted<Status(Parameters...)> {
    template <Status (*routine)(Parameters...)>
    struct Routine {
        static typename Counterpart<Status>::Cuda call(typename Counterpart<Parameters>::Cuda... arguments) {
            return Counterpart<Status>::to_cuda(__PRETTY_FUNCTION__, routine(Counterpart<Parameters>::to_rocm(arguments)...));
        }
    };
};

}  // namespace detail
}  // namespace waveport
}

#define WP_DETAIL_ADAPTED(outcome, shape, routine) waveport::detail::Adapted<decltype(routine)>::Routine<routine>::call
#define WP_DETAIL_COUNTERPART(Ours, Rocm, ...)      \
    extern "C++" {                                  \
    namespace waveport {                            \
    namespace detail {                              \
    template <>                                     \
    struct Counterpart<Rocm> {                      \
        typedef Ours Cuda;                          \
        __VA_ARGS__                                 \
    };                                              \
    }                                               \
    }                                               \
    }
#else
// C cannot find the options by their types. `shape` is a macro that takes the call's arguments, converts the options among
// them, and closes the bracket that is left open here.
#define WP_DETAIL_ADAPTED(outcome, shape, routine) outcome(#routine, routine shape
#define WP_DETAIL_ARGUMENTS(...) (__VA_ARGS__))
#define WP_DETAIL_COUNTERPART(Ours, Rocm, ...)
#endif

#define WP_DETAIL_STATUS(Ours, Rocm, outcome) \
    WP_DETAIL_COUNTERPART(Ours, Rocm, static Ours to_cuda(const char *routine, Rocm status) { return outcome(routine, status); })

// Takes ROCm's enumerators in the order of CUDA's, which start at `first`. Any other number becomes 0, which ROCm refuses.
#define WP_DETAIL_OPTION(convert, Ours, Rocm, first, ...)                                                \
    static inline Rocm convert(Ours option) {                                                            \
        const Rocm all[] = {__VA_ARGS__};                                                                \
        return (unsigned)option - first < sizeof all / sizeof *all ? all[option - first] : (Rocm)0;      \
    }                                                                                                    \
    WP_DETAIL_COUNTERPART(Ours, Rocm, static Rocm to_rocm(Ours option) { return convert(option); })

WP_DETAIL_STATUS(wp_cublasStatus_t, hipblasStatus_t, wp_detail_blas_outcome)
WP_DETAIL_OPTION(wp_detail_operation, wp_cublasOperation_t, hipblasOperation_t, 0, HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_OP_C)
WP_DETAIL_OPTION(wp_detail_fill_mode, wp_cublasFillMode_t, hipblasFillMode_t, 0, HIPBLAS_FILL_MODE_LOWER,
                 HIPBLAS_FILL_MODE_UPPER, HIPBLAS_FILL_MODE_FULL)
WP_DETAIL_OPTION(wp_detail_diagonal, wp_cublasDiagType_t, hipblasDiagType_t, 0, HIPBLAS_DIAG_NON_UNIT, HIPBLAS_DIAG_UNIT)
WP_DETAIL_OPTION(wp_detail_side, wp_cublasSideMode_t, hipblasSideMode_t, 0, HIPBLAS_SIDE_LEFT, HIPBLAS_SIDE_RIGHT)

#define WP_DETAIL_CUBLAS(shape, routine) WP_DETAIL_ADAPTED(wp_detail_blas_outcome, WP_DETAIL_CUBLAS_SHAPE_##shape, routine)
