// cuSPARSE on hipSPARSE, whose statuses and options have cuSPARSE's numbers. This header is also C.
#pragma once

#include <hipsparse/hipsparse.h>
#include <waveport/library_calls.h>
#include <waveport/library_versions.h>
#include <waveport/sparse_routines.h>

// hipSPARSE calls it an internal error if rocSPARSE does not take a mix of types, or indices that are not sorted.
static inline hipsparseStatus_t wp_detail_sparse_outcome(const char *routine, hipsparseStatus_t status) {
    if (status == HIPSPARSE_STATUS_NOT_SUPPORTED || status == HIPSPARSE_STATUS_ARCH_MISMATCH || status == HIPSPARSE_STATUS_INTERNAL_ERROR)
        wp_detail_blas_lacks(routine);
    return status;
}

WP_DETAIL_STATUS(hipsparseStatus_t, hipsparseStatus_t, wp_detail_sparse_outcome)
#define WP_DETAIL_CUSPARSE(shape, routine) WP_DETAIL_ADAPTED(wp_detail_sparse_outcome, WP_DETAIL_CUSPARSE_SHAPE_##shape, routine)

#define WP_STATUSES(X)                                        \
    X(SUCCESS, "success")                                     \
    X(NOT_INITIALIZED, "initialization error")                \
    X(ALLOC_FAILED, "out of memory")                          \
    X(INVALID_VALUE, "invalid value")                         \
    X(ARCH_MISMATCH, "architecture mismatch")                 \
    X(MAPPING_ERROR, "texture memory mapping error")          \
    X(EXECUTION_FAILED, "kernel launch failure")              \
    X(INTERNAL_ERROR, "internal error")                       \
    X(MATRIX_TYPE_NOT_SUPPORTED, "matrix type not supported") \
    X(ZERO_PIVOT, "zero pivot")                               \
    X(NOT_SUPPORTED, "operation not supported")               \
    X(INSUFFICIENT_RESOURCES, "insufficient resources")
#define WP_NAME(name, text) case HIPSPARSE_STATUS_##name: return "CUSPARSE_STATUS_" #name;
#define WP_TEXT(name, text) case HIPSPARSE_STATUS_##name: return text;

static inline const char *wp_cusparseGetErrorName(hipsparseStatus_t status) {
    switch (status) { WP_STATUSES(WP_NAME) }
    return "unrecognized error code";
}

static inline const char *wp_cusparseGetErrorString(hipsparseStatus_t status) {
    switch (status) { WP_STATUSES(WP_TEXT) }
    return "unrecognized error code";
}
#undef WP_TEXT
#undef WP_NAME
#undef WP_STATUSES

static inline hipsparseStatus_t wp_cusparseGetVersion(hipsparseHandle_t handle, int *version) {
    if (!handle) return HIPSPARSE_STATUS_NOT_INITIALIZED;
    if (!version) return HIPSPARSE_STATUS_INVALID_VALUE;
    *version = WP_CUSPARSE_VERSION;
    return HIPSPARSE_STATUS_SUCCESS;
}
