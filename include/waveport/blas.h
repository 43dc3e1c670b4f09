// cuBLAS on hipBLAS. This file has the calls that hipBLAS refuses or lacks. This header is also C.
#pragma once

#include <waveport/blas_routines.h>
#include <waveport/blas_searches.h>
#include <waveport/blas_types.h>
#include <waveport/library_versions.h>

// Math modes. All but TF32 only allow or forbid shortcuts that hipBLAS never takes, and hipBLAS refuses them.

typedef enum {
    WP_CUBLAS_DEFAULT_MATH = 0,
    WP_CUBLAS_TENSOR_OP_MATH = 1,
    WP_CUBLAS_PEDANTIC_MATH = 2,
    WP_CUBLAS_TF32_TENSOR_OP_MATH = 3,
    WP_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} wp_cublasMath_t;

// The modes that handles were given, for the program to read back. The list is weak so that all files share it.
struct wp_detail_math_mode {
    hipblasHandle_t handle;
    wp_cublasMath_t mode;
    struct wp_detail_math_mode *next;
};
__attribute__((weak, visibility("default"))) struct wp_detail_math_mode *wp_detail_math_modes;
__attribute__((weak, visibility("default"))) char wp_detail_math_modes_are_locked;

// Returns the handle's mode, and replaces it unless `mode` is null. The default mode has no entry.
static inline wp_cublasMath_t wp_detail_exchange_math_mode(hipblasHandle_t handle, const wp_cublasMath_t *mode) {
    while (__atomic_test_and_set(&wp_detail_math_modes_are_locked, __ATOMIC_ACQUIRE)) {
    }
    struct wp_detail_math_mode **link = &wp_detail_math_modes;
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    struct wp_detail_math_mode *entry = *link;
    const wp_cublasMath_t old = entry ? entry->mode : WP_CUBLAS_DEFAULT_MATH;
    if (mode && entry) *link = entry->next, free(entry);
    if (mode && *mode != WP_CUBLAS_DEFAULT_MATH && (entry = (struct wp_detail_math_mode *)malloc(sizeof *entry))) {
        entry->handle = handle, entry->mode = *mode, entry->next = *link;
        *link = entry;
    }
    __atomic_clear(&wp_detail_math_modes_are_locked, __ATOMIC_RELEASE);
    return old;
}

static inline wp_cublasStatus_t wp_cublasSetMathMode(hipblasHandle_t handle, wp_cublasMath_t mode) {
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    wp_detail_exchange_math_mode(handle, &mode);
    // XF32 is AMD's TF32. A GPU without it keeps full precision, as an NVIDIA GPU without TF32 does.
    (void)hipblasSetMathMode(handle, (mode & 15) == WP_CUBLAS_TF32_TENSOR_OP_MATH ? HIPBLAS_XF32_XDL_MATH : HIPBLAS_DEFAULT_MATH);
    return WP_CUBLAS_STATUS_SUCCESS;
}

static inline wp_cublasStatus_t wp_cublasGetMathMode(hipblasHandle_t handle, wp_cublasMath_t *mode) {
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    if (!mode) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *mode = wp_detail_exchange_math_mode(handle, NULL);
    return WP_CUBLAS_STATUS_SUCCESS;
}

static inline wp_cublasStatus_t wp_cublasDestroy(hipblasHandle_t handle) {
    const wp_cublasMath_t mode = WP_CUBLAS_DEFAULT_MATH;
    wp_detail_exchange_math_mode(handle, &mode);
    return wp_detail_blas_status(hipblasDestroy(handle));
}

// hipBLAS keeps a workspace of its own, so the program's stays unused.
static inline wp_cublasStatus_t wp_cublasSetWorkspace(hipblasHandle_t handle, void *workspace, size_t bytes) {
    (void)workspace, (void)bytes;
    return handle ? WP_CUBLAS_STATUS_SUCCESS : WP_CUBLAS_STATUS_NOT_INITIALIZED;
}

static inline wp_cublasStatus_t wp_cublasGetVersion(hipblasHandle_t handle, int *version) {
    (void)handle;
    if (!version) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *version = WP_CUBLAS_VERSION;
    return WP_CUBLAS_STATUS_SUCCESS;
}

static inline wp_cublasStatus_t wp_cublasGetProperty(hipLibraryPropertyType property, int *value) {
    return wp_detail_version_part(WP_CUBLAS_VER_MAJOR, WP_CUBLAS_VER_MINOR, WP_CUBLAS_VERSION % 100, property, value)
               ? WP_CUBLAS_STATUS_SUCCESS
               : WP_CUBLAS_STATUS_INVALID_VALUE;
}

// Products of mixed types.

// cuBLAS itself ignores the algorithm on recent GPUs. A program may count through them, so they keep their numbers.
#define WP_ALGORITHMS(suffix)                                                                    \
    WP_CUBLAS_GEMM_ALGO0##suffix, WP_CUBLAS_GEMM_ALGO1##suffix, WP_CUBLAS_GEMM_ALGO2##suffix,    \
    WP_CUBLAS_GEMM_ALGO3##suffix, WP_CUBLAS_GEMM_ALGO4##suffix, WP_CUBLAS_GEMM_ALGO5##suffix,    \
    WP_CUBLAS_GEMM_ALGO6##suffix, WP_CUBLAS_GEMM_ALGO7##suffix, WP_CUBLAS_GEMM_ALGO8##suffix,    \
    WP_CUBLAS_GEMM_ALGO9##suffix, WP_CUBLAS_GEMM_ALGO10##suffix, WP_CUBLAS_GEMM_ALGO11##suffix,  \
    WP_CUBLAS_GEMM_ALGO12##suffix, WP_CUBLAS_GEMM_ALGO13##suffix, WP_CUBLAS_GEMM_ALGO14##suffix, \
    WP_CUBLAS_GEMM_ALGO15##suffix
typedef enum {
    WP_CUBLAS_GEMM_DEFAULT = -1,
    WP_ALGORITHMS(),
    WP_CUBLAS_GEMM_ALGO16,
    WP_CUBLAS_GEMM_ALGO17,
    WP_CUBLAS_GEMM_ALGO18,
    WP_CUBLAS_GEMM_ALGO19,
    WP_CUBLAS_GEMM_ALGO20,
    WP_CUBLAS_GEMM_ALGO21,
    WP_CUBLAS_GEMM_ALGO22,
    WP_CUBLAS_GEMM_ALGO23,
    WP_CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
    WP_ALGORITHMS(_TENSOR_OP)
} wp_cublasGemmAlgo_t;
#undef WP_ALGORITHMS

// CUDA's numbers for the two 8-bit floats, which ROCm 6.2 has no names for.
static inline int wp_detail_is_fp8(int type) { return type == 28 || type == 29; }

// Whether cuBLAS multiplies factors of one type into a result of another.
static inline int wp_detail_has_product(int factors, int result, int compute) {
    switch (wp_detail_compute_type(compute)) {
    case HIPBLAS_COMPUTE_16F: return factors == HIP_R_16F && result == factors;
    case HIPBLAS_COMPUTE_64F: return (factors == HIP_R_64F || factors == HIP_C_64F) && result == factors;
    case HIPBLAS_COMPUTE_32I: return factors == HIP_R_8I && result == HIP_R_32I;
    default:
        if (factors == HIP_R_16F || factors == HIP_R_16BF) return result == factors || result == HIP_R_32F;
        if (factors == HIP_R_32F || factors == HIP_R_8I) return result == HIP_R_32F;
        return (factors == HIP_C_32F || factors == HIP_C_8I) && result == HIP_C_32F;
    }
}

// What cuBLAS says to these types. If it takes them, hipBLAS has to.
static inline wp_cublasStatus_t wp_detail_check_product(int a_type, int b_type, int c_type, int compute) {
    if (a_type != b_type) return WP_CUBLAS_STATUS_NOT_SUPPORTED;
    if (wp_detail_is_fp8(a_type) || wp_detail_is_fp8(c_type)) return WP_CUBLAS_STATUS_INVALID_VALUE;
    if (!wp_detail_has_product(a_type, c_type, compute)) return WP_CUBLAS_STATUS_NOT_SUPPORTED;
    if ((a_type == HIP_R_8I || a_type == HIP_C_8I) && c_type != HIP_R_32I) wp_detail_blas_lacks("a product of bytes as floats");
    return WP_CUBLAS_STATUS_SUCCESS;
}

#define WP_GEMM_HEAD(Int) hipblasHandle_t handle, wp_cublasOperation_t op_a, wp_cublasOperation_t op_b, Int m, Int n, Int k, const void *alpha
#define WP_LIST(...) __VA_ARGS__
#define WP_GEMM_WITH(Compute, name, Int, parameters, arguments)                                                      \
    static inline wp_cublasStatus_t wp_cublas##name(WP_GEMM_HEAD(Int), WP_LIST parameters, Compute compute,          \
                                                    wp_cublasGemmAlgo_t algorithm) {                                 \
        (void)algorithm;                                                                                             \
        if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;                                                        \
        const wp_cublasStatus_t refusal = wp_detail_check_product(a_type, b_type, c_type, compute);                  \
        if (refusal != WP_CUBLAS_STATUS_SUCCESS) return refusal;                                                     \
        return wp_detail_blas_outcome(#name " with these types",                                                     \
            hipblas##name(handle, wp_detail_operation(op_a), wp_detail_operation(op_b), m, n, k, alpha,              \
                          WP_LIST arguments, wp_detail_compute_type(compute), HIPBLAS_GEMM_DEFAULT));                \
    }
#ifdef __cplusplus
#define WP_GEMM(...)                                  \
    WP_GEMM_WITH(wp_cublasComputeType_t, __VA_ARGS__) \
    extern "C++" {                                    \
    WP_GEMM_WITH(hipDataType, __VA_ARGS__)            \
    }
#else
#define WP_GEMM(...) WP_GEMM_WITH(wp_cublasComputeType_t, __VA_ARGS__)
#endif
#define WP_GEMMS(suffix, Int)                                                                                            \
    WP_GEMM(GemmEx##suffix, Int,                                                                                         \
            (const void *a, hipDataType a_type, Int lda, const void *b, hipDataType b_type, Int ldb, const void *beta,   \
             void *c, hipDataType c_type, Int ldc),                                                                      \
            (a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc))                                                      \
    WP_GEMM(GemmBatchedEx##suffix, Int,                                                                                  \
            (const void *const a[], hipDataType a_type, Int lda, const void *const b[], hipDataType b_type, Int ldb,     \
             const void *beta, void *const c[], hipDataType c_type, Int ldc, Int count),                                 \
            ((const void **)a, a_type, lda, (const void **)b, b_type, ldb, beta, (void **)c, c_type, ldc, count))        \
    WP_GEMM(GemmStridedBatchedEx##suffix, Int,                                                                           \
            (const void *a, hipDataType a_type, Int lda, long long a_stride, const void *b, hipDataType b_type, Int ldb, \
             long long b_stride, const void *beta, void *c, hipDataType c_type, Int ldc, long long c_stride, Int count), \
            (a, a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, c, c_type, ldc, c_stride, count))
WP_GEMMS(, int)
#if 100 * hipblasVersionMajor + hipblasVersionMinor >= 203
WP_GEMMS(_64, int64_t)
#endif
#undef WP_GEMMS
#undef WP_GEMM
#undef WP_GEMM_WITH
#undef WP_LIST

static inline wp_cublasStatus_t wp_cublasSgemmEx(WP_GEMM_HEAD(int), const void *a, hipDataType a_type, int lda,
                                                 const void *b, hipDataType b_type, int ldb, const void *beta, void *c,
                                                 hipDataType c_type, int ldc) {
    return wp_cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
                           WP_CUBLAS_COMPUTE_32F, WP_CUBLAS_GEMM_DEFAULT);
}
#undef WP_GEMM_HEAD

// Unlike the routines that factorise and invert, hipBLAS's solver has no form without pivots.
#define WP_SOLVE(letter, Number)                                                                                           \
    static inline wp_cublasStatus_t wp_cublas##letter##getrsBatched(                                                       \
        hipblasHandle_t handle, wp_cublasOperation_t op, int n, int columns, const Number *const a[], int lda,             \
        const int *pivots, Number *const b[], int ldb, int *info, int count) {                                             \
        if (!pivots && n > 0 && count > 0) wp_detail_blas_lacks("getrsBatched without pivots");                            \
        return wp_detail_blas_outcome("getrsBatched", hipblas##letter##getrsBatched(handle, wp_detail_operation(op), n,    \
                                                          columns, (Number *const *)a, lda, pivots, b, ldb, info, count)); \
    }
WP_SOLVE(S, float)
WP_SOLVE(D, double)
WP_SOLVE(C, hipComplex)
WP_SOLVE(Z, hipDoubleComplex)
#undef WP_SOLVE
