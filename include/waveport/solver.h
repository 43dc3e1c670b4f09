// cuSOLVER on hipSOLVER, with cuSOLVER's numbers for its statuses and options. This header is also C.
//
// cuSOLVER's headers include cuBLAS's and cuSPARSE's too.
#pragma once

#include <waveport/blas.h>
#include <waveport/sparse.h>
#include <hipsolver/hipsolver.h>
#include <waveport/solver_routines.h>

typedef enum {
    WP_CUSOLVER_STATUS_SUCCESS,
    WP_CUSOLVER_STATUS_NOT_INITIALIZED,
    WP_CUSOLVER_STATUS_ALLOC_FAILED,
    WP_CUSOLVER_STATUS_INVALID_VALUE,
    WP_CUSOLVER_STATUS_ARCH_MISMATCH,
    WP_CUSOLVER_STATUS_MAPPING_ERROR,
    WP_CUSOLVER_STATUS_EXECUTION_FAILED,
    WP_CUSOLVER_STATUS_INTERNAL_ERROR,
    WP_CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED,
    WP_CUSOLVER_STATUS_NOT_SUPPORTED,
    WP_CUSOLVER_STATUS_ZERO_PIVOT,
    WP_CUSOLVER_STATUS_INVALID_LICENSE,
    WP_CUSOLVER_STATUS_IRS_PARAMS_NOT_INITIALIZED,
    WP_CUSOLVER_STATUS_IRS_PARAMS_INVALID,
    WP_CUSOLVER_STATUS_IRS_PARAMS_INVALID_PREC,
    WP_CUSOLVER_STATUS_IRS_PARAMS_INVALID_REFINE,
    WP_CUSOLVER_STATUS_IRS_PARAMS_INVALID_MAXITER,
    WP_CUSOLVER_STATUS_IRS_INTERNAL_ERROR = 20,
    WP_CUSOLVER_STATUS_IRS_NOT_SUPPORTED,
    WP_CUSOLVER_STATUS_IRS_OUT_OF_RANGE,
    WP_CUSOLVER_STATUS_IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES,
    WP_CUSOLVER_STATUS_IRS_INFOS_NOT_INITIALIZED = 25,
    WP_CUSOLVER_STATUS_IRS_INFOS_NOT_DESTROYED,
    WP_CUSOLVER_STATUS_IRS_MATRIX_SINGULAR = 30,
    WP_CUSOLVER_STATUS_INVALID_WORKSPACE
} wp_cusolverStatus_t;

static inline wp_cusolverStatus_t wp_detail_solver_outcome(const char *routine, hipsolverStatus_t status) {
#define WP_SAME(name) case HIPSOLVER_STATUS_##name: return WP_CUSOLVER_STATUS_##name;
    switch (status) {
        WP_SAME(SUCCESS) WP_SAME(NOT_INITIALIZED) WP_SAME(ALLOC_FAILED) WP_SAME(INVALID_VALUE)
        WP_SAME(MAPPING_ERROR) WP_SAME(EXECUTION_FAILED) WP_SAME(ZERO_PIVOT) WP_SAME(MATRIX_TYPE_NOT_SUPPORTED)
    case HIPSOLVER_STATUS_HANDLE_IS_NULLPTR: return WP_CUSOLVER_STATUS_NOT_INITIALIZED;
    case HIPSOLVER_STATUS_INVALID_ENUM: return WP_CUSOLVER_STATUS_INVALID_VALUE;
    case HIPSOLVER_STATUS_ARCH_MISMATCH:
    case HIPSOLVER_STATUS_NOT_SUPPORTED: wp_detail_blas_lacks(routine);
    default: return WP_CUSOLVER_STATUS_INTERNAL_ERROR;
    }
#undef WP_SAME
}

typedef enum { WP_CUSOLVER_EIG_MODE_NOVECTOR, WP_CUSOLVER_EIG_MODE_VECTOR } wp_cusolverEigMode_t;
typedef enum { WP_CUSOLVER_EIG_TYPE_1 = 1, WP_CUSOLVER_EIG_TYPE_2, WP_CUSOLVER_EIG_TYPE_3 } wp_cusolverEigType_t;
typedef enum { WP_CUSOLVER_EIG_RANGE_ALL = 1001, WP_CUSOLVER_EIG_RANGE_I, WP_CUSOLVER_EIG_RANGE_V } wp_cusolverEigRange_t;

WP_DETAIL_STATUS(wp_cusolverStatus_t, hipsolverStatus_t, wp_detail_solver_outcome)
WP_DETAIL_OPTION(wp_detail_eigen_mode, wp_cusolverEigMode_t, hipsolverEigMode_t, 0, HIPSOLVER_EIG_MODE_NOVECTOR,
                 HIPSOLVER_EIG_MODE_VECTOR)
WP_DETAIL_OPTION(wp_detail_eigen_type, wp_cusolverEigType_t, hipsolverEigType_t, WP_CUSOLVER_EIG_TYPE_1, HIPSOLVER_EIG_TYPE_1,
                 HIPSOLVER_EIG_TYPE_2, HIPSOLVER_EIG_TYPE_3)
WP_DETAIL_OPTION(wp_detail_eigen_range, wp_cusolverEigRange_t, hipsolverEigRange_t, WP_CUSOLVER_EIG_RANGE_ALL,
                 HIPSOLVER_EIG_RANGE_ALL, HIPSOLVER_EIG_RANGE_I, HIPSOLVER_EIG_RANGE_V)

typedef enum { WP_CUSOLVER_ALG_0, WP_CUSOLVER_ALG_1 } wp_cusolverAlgMode_t;
typedef enum { WP_CUSOLVER_DETERMINISTIC_RESULTS = 1, WP_CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS } wp_cusolverDeterministicMode_t;

#if 100 * hipsolverVersionMajor + hipsolverVersionMinor >= 203
WP_DETAIL_OPTION(wp_detail_solver_algorithm, wp_cusolverAlgMode_t, hipsolverAlgMode_t, 0, HIPSOLVER_ALG_0, HIPSOLVER_ALG_1)
WP_DETAIL_OPTION(wp_detail_determinism, wp_cusolverDeterministicMode_t, hipsolverDeterministicMode_t, WP_CUSOLVER_DETERMINISTIC_RESULTS,
                 HIPSOLVER_DETERMINISTIC_RESULTS, HIPSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS)

static inline wp_cusolverStatus_t wp_cusolverDnSetAdvOptions(hipsolverDnParams_t parameters, hipsolverDnFunction_t function,
                                                             wp_cusolverAlgMode_t algorithm) {
    return wp_detail_solver_outcome("SetAdvOptions", hipsolverDnSetAdvOptions(parameters, function, wp_detail_solver_algorithm(algorithm)));
}

static inline wp_cusolverStatus_t wp_cusolverDnSetDeterministicMode(hipsolverHandle_t handle, wp_cusolverDeterministicMode_t mode) {
    return wp_detail_solver_outcome("SetDeterministicMode", hipsolverDnSetDeterministicMode(handle, wp_detail_determinism(mode)));
}

static inline wp_cusolverStatus_t wp_cusolverDnGetDeterministicMode(hipsolverHandle_t handle, wp_cusolverDeterministicMode_t *mode) {
    hipsolverDeterministicMode_t own;
    const hipsolverStatus_t status = hipsolverDnGetDeterministicMode(handle, mode ? &own : NULL);
    if (status == HIPSOLVER_STATUS_SUCCESS)
        *mode = own == HIPSOLVER_DETERMINISTIC_RESULTS ? WP_CUSOLVER_DETERMINISTIC_RESULTS : WP_CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS;
    return wp_detail_solver_outcome("GetDeterministicMode", status);
}
#endif

#define WP_DETAIL_CUSOLVER(shape, routine) WP_DETAIL_ADAPTED(wp_detail_solver_outcome, WP_DETAIL_CUSOLVER_SHAPE_##shape, routine)
