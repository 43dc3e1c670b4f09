// cuBLASLt's descriptors, and their attributes.
#pragma once

#ifndef __cplusplus
#error "the port of cuBLASLt is C++: compile this file as C++"
#endif

#include <stdint.h>
#include <waveport/blas.h>
#include <new>

enum wp_cublasLtOrder_t { WP_CUBLASLT_ORDER_COL, WP_CUBLASLT_ORDER_ROW };
enum wp_cublasLtMatmulSearch_t { WP_CUBLASLT_SEARCH_BEST_FIT };

enum wp_cublasLtPointerMode_t {
    WP_CUBLASLT_POINTER_MODE_HOST,
    WP_CUBLASLT_POINTER_MODE_DEVICE,
    WP_CUBLASLT_POINTER_MODE_DEVICE_VECTOR,
    WP_CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO,
    WP_CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST
};

enum wp_cublasLtReductionScheme_t {
    WP_CUBLASLT_REDUCTION_SCHEME_NONE = 0,
    WP_CUBLASLT_REDUCTION_SCHEME_INPLACE = 1,
    WP_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
    WP_CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE = 4,
    WP_CUBLASLT_REDUCTION_SCHEME_MASK = 7
};

enum wp_cublasLtEpilogue_t {
    WP_CUBLASLT_EPILOGUE_DEFAULT = 1,
    WP_CUBLASLT_EPILOGUE_RELU = 2,
    WP_CUBLASLT_EPILOGUE_BIAS = 4,
    WP_CUBLASLT_EPILOGUE_RELU_BIAS = 6,
    WP_CUBLASLT_EPILOGUE_GELU = 32,
    WP_CUBLASLT_EPILOGUE_GELU_BIAS = 36,
    WP_CUBLASLT_EPILOGUE_RELU_AUX = 130,
    WP_CUBLASLT_EPILOGUE_RELU_AUX_BIAS = 134,
    WP_CUBLASLT_EPILOGUE_DRELU = 136,
    WP_CUBLASLT_EPILOGUE_DRELU_BGRAD = 152,
    WP_CUBLASLT_EPILOGUE_GELU_AUX = 160,
    WP_CUBLASLT_EPILOGUE_GELU_AUX_BIAS = 164,
    WP_CUBLASLT_EPILOGUE_DGELU = 192,
    WP_CUBLASLT_EPILOGUE_DGELU_BGRAD = 208,
    WP_CUBLASLT_EPILOGUE_BGRADA = 256,
    WP_CUBLASLT_EPILOGUE_BGRADB = 512
};

// Each list has an attribute's name and number, and its field's type, name and default.
#define WP_LAYOUT_ATTRIBUTES(X)                                                 \
    X(MATRIX_LAYOUT_TYPE, 0, hipDataType, type, HIP_R_32F)                      \
    X(MATRIX_LAYOUT_ORDER, 1, wp_cublasLtOrder_t, order, WP_CUBLASLT_ORDER_COL) \
    X(MATRIX_LAYOUT_ROWS, 2, uint64_t, rows, 0)                                 \
    X(MATRIX_LAYOUT_COLS, 3, uint64_t, columns, 0)                              \
    X(MATRIX_LAYOUT_LD, 4, int64_t, pitch, 0)                                   \
    X(MATRIX_LAYOUT_BATCH_COUNT, 5, int32_t, batches, 1)                        \
    X(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6, int64_t, batch_stride, 0)

// A data type of -1 stands for the result's.
#define WP_MATMUL_ATTRIBUTES(X)                                                                           \
    X(MATMUL_DESC_COMPUTE_TYPE, 0, wp_cublasComputeType_t, compute_type, WP_CUBLAS_COMPUTE_32F)           \
    X(MATMUL_DESC_SCALE_TYPE, 1, hipDataType, scalar_type, HIP_R_32F)                                     \
    X(MATMUL_DESC_POINTER_MODE, 2, wp_cublasLtPointerMode_t, pointer_mode, WP_CUBLASLT_POINTER_MODE_HOST) \
    X(MATMUL_DESC_TRANSA, 3, wp_cublasOperation_t, op_a, WP_CUBLAS_OP_N)                                  \
    X(MATMUL_DESC_TRANSB, 4, wp_cublasOperation_t, op_b, WP_CUBLAS_OP_N)                                  \
    X(MATMUL_DESC_TRANSC, 5, wp_cublasOperation_t, op_c, WP_CUBLAS_OP_N)                                  \
    X(MATMUL_DESC_EPILOGUE, 7, wp_cublasLtEpilogue_t, epilogue, WP_CUBLASLT_EPILOGUE_DEFAULT)             \
    X(MATMUL_DESC_BIAS_POINTER, 8, void *, bias, nullptr)                                                 \
    X(MATMUL_DESC_BIAS_BATCH_STRIDE, 10, int64_t, bias_batch_stride, 0)                                   \
    X(MATMUL_DESC_EPILOGUE_AUX_POINTER, 11, void *, aux, nullptr)                                         \
    X(MATMUL_DESC_EPILOGUE_AUX_LD, 12, int64_t, aux_pitch, 0)                                             \
    X(MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, 13, int64_t, aux_batch_stride, 0)                            \
    X(MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE, 14, int64_t, alpha_batch_stride, 0)                          \
    X(MATMUL_DESC_SM_COUNT_TARGET, 15, int32_t, multiprocessors, 0)                                       \
    X(MATMUL_DESC_A_SCALE_POINTER, 17, const float *, a_scale, nullptr)                                   \
    X(MATMUL_DESC_B_SCALE_POINTER, 18, const float *, b_scale, nullptr)                                   \
    X(MATMUL_DESC_C_SCALE_POINTER, 19, const float *, c_scale, nullptr)                                   \
    X(MATMUL_DESC_D_SCALE_POINTER, 20, const float *, d_scale, nullptr)                                   \
    X(MATMUL_DESC_AMAX_D_POINTER, 21, float *, largest, nullptr)                                          \
    X(MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, 22, int32_t, aux_type, -1)                                      \
    X(MATMUL_DESC_FAST_ACCUM, 25, int8_t, accumulates_fast, 0)                                            \
    X(MATMUL_DESC_BIAS_DATA_TYPE, 26, int32_t, bias_type, -1)

#define WP_TRANSFORM_ATTRIBUTES(X)                                                                                  \
    X(MATRIX_TRANSFORM_DESC_SCALE_TYPE, 0, hipDataType, scalar_type, HIP_R_32F)                                     \
    X(MATRIX_TRANSFORM_DESC_POINTER_MODE, 1, wp_cublasLtPointerMode_t, pointer_mode, WP_CUBLASLT_POINTER_MODE_HOST) \
    X(MATRIX_TRANSFORM_DESC_TRANSA, 2, wp_cublasOperation_t, op_a, WP_CUBLAS_OP_N)                                  \
    X(MATRIX_TRANSFORM_DESC_TRANSB, 3, wp_cublasOperation_t, op_b, WP_CUBLAS_OP_N)

// The one algorithm meets every preference, and no setting changes it.
#define WP_PREFERENCE_ATTRIBUTES(X)                                                                  \
    X(MATMUL_PREF_SEARCH_MODE, 0, uint32_t, search, 0)                                               \
    X(MATMUL_PREF_MAX_WORKSPACE_BYTES, 1, uint64_t, workspace_bytes, 0)                              \
    X(MATMUL_PREF_REDUCTION_SCHEME_MASK, 3, uint32_t, reductions, WP_CUBLASLT_REDUCTION_SCHEME_MASK) \
    X(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5, uint32_t, a_alignment, 256)                              \
    X(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6, uint32_t, b_alignment, 256)                              \
    X(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7, uint32_t, c_alignment, 256)                              \
    X(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8, uint32_t, d_alignment, 256)                              \
    X(MATMUL_PREF_MAX_WAVES_COUNT, 9, float, waves, 0)

#define WP_ALGORITHM_ATTRIBUTES(X)                                 \
    X(ALGO_CONFIG_ID, 0, int32_t, id, 0)                           \
    X(ALGO_CONFIG_TILE_ID, 1, uint32_t, tile, 0)                   \
    X(ALGO_CONFIG_SPLITK_NUM, 2, int32_t, splits, 1)               \
    X(ALGO_CONFIG_REDUCTION_SCHEME, 3, uint32_t, reduction, 0)     \
    X(ALGO_CONFIG_CTA_SWIZZLING, 4, uint32_t, swizzling, 0)        \
    X(ALGO_CONFIG_CUSTOM_OPTION, 5, uint32_t, option, 0)           \
    X(ALGO_CONFIG_STAGES_ID, 6, uint32_t, stages, 0)               \
    X(ALGO_CONFIG_INNER_SHAPE_ID, 7, uint16_t, inner_shape, 0)     \
    X(ALGO_CONFIG_CLUSTER_SHAPE_ID, 8, uint16_t, cluster_shape, 0)

namespace waveport {
namespace lt {

struct Field {
    void *address;
    size_t bytes;

    wp_cublasStatus_t set(const void *value, size_t given) const {
        if (!address || !value || given != bytes) return WP_CUBLAS_STATUS_INVALID_VALUE;
        __builtin_memcpy(address, value, bytes);
        return WP_CUBLAS_STATUS_SUCCESS;
    }

    // With no room, it only tells the size.
    wp_cublasStatus_t get(void *value, size_t room, size_t *written) const {
        if (!address || (room == 0 ? !written : !value || room != bytes)) return WP_CUBLAS_STATUS_INVALID_VALUE;
        if (room != 0) __builtin_memcpy(value, address, bytes);
        if (written) *written = bytes;
        return WP_CUBLAS_STATUS_SUCCESS;
    }
};

template <class Descriptor>
wp_cublasStatus_t create(Descriptor **descriptor) {
    if (!descriptor) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *descriptor = new (std::nothrow) Descriptor;
    return *descriptor ? WP_CUBLAS_STATUS_SUCCESS : WP_CUBLAS_STATUS_ALLOC_FAILED;
}

}  // namespace lt
}  // namespace waveport

#define WP_ENUMERATOR(attribute, number, Type, field, value) WP_CUBLASLT_##attribute = number,
#define WP_FIELD(attribute, number, Type, field, value) Type field = value;
#define WP_CASE(attribute, number, Type, field, value) case WP_CUBLASLT_##attribute: return {&field, sizeof field};
#define WP_ATTRIBUTES(name, Struct, Attribute, LIST)                                                                 \
    enum Attribute { LIST(WP_ENUMERATOR) };                                                                          \
    struct Struct {                                                                                                  \
        LIST(WP_FIELD)                                                                                               \
        waveport::lt::Field field(Attribute attribute) {                                                             \
            switch (attribute) { LIST(WP_CASE) }                                                                     \
            return {};                                                                                               \
        }                                                                                                            \
    };                                                                                                               \
    inline wp_cublasStatus_t name##SetAttribute(Struct *of, Attribute attribute, const void *value, size_t bytes) {  \
        return of ? of->field(attribute).set(value, bytes) : WP_CUBLAS_STATUS_INVALID_VALUE;                         \
    }                                                                                                                \
    inline wp_cublasStatus_t name##GetAttribute(const Struct *of, Attribute attribute, void *value, size_t room,     \
                                                size_t *written) {                                                   \
        return of ? Struct(*of).field(attribute).get(value, room, written) : WP_CUBLAS_STATUS_INVALID_VALUE;         \
    }
#define WP_DESCRIPTOR(name, Attribute, LIST)                       \
    WP_ATTRIBUTES(name, name##Opaque_t, Attribute, LIST)           \
    typedef name##Opaque_t *name##_t;                              \
    inline wp_cublasStatus_t name##Destroy(name##_t descriptor) {  \
        delete descriptor;                                         \
        return WP_CUBLAS_STATUS_SUCCESS;                           \
    }
WP_DESCRIPTOR(wp_cublasLtMatrixLayout, wp_cublasLtMatrixLayoutAttribute_t, WP_LAYOUT_ATTRIBUTES)
WP_DESCRIPTOR(wp_cublasLtMatmulDesc, wp_cublasLtMatmulDescAttributes_t, WP_MATMUL_ATTRIBUTES)
WP_DESCRIPTOR(wp_cublasLtMatrixTransformDesc, wp_cublasLtMatrixTransformDescAttributes_t, WP_TRANSFORM_ATTRIBUTES)
WP_DESCRIPTOR(wp_cublasLtMatmulPreference, wp_cublasLtMatmulPreferenceAttributes_t, WP_PREFERENCE_ATTRIBUTES)
WP_ATTRIBUTES(wp_cublasLtMatmulAlgoConfig, wp_cublasLtMatmulAlgo_t, wp_cublasLtMatmulAlgoConfigAttributes_t, WP_ALGORITHM_ATTRIBUTES)
#undef WP_DESCRIPTOR
#undef WP_ATTRIBUTES
#undef WP_CASE
#undef WP_FIELD
#undef WP_ENUMERATOR
#undef WP_ALGORITHM_ATTRIBUTES
#undef WP_PREFERENCE_ATTRIBUTES
#undef WP_TRANSFORM_ATTRIBUTES
#undef WP_MATMUL_ATTRIBUTES
#undef WP_LAYOUT_ATTRIBUTES

inline wp_cublasStatus_t wp_cublasLtMatrixLayoutInit(wp_cublasLtMatrixLayout_t layout, hipDataType type, uint64_t rows,
                                                   uint64_t columns, int64_t pitch) {
    if (!layout) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *layout = {};
    layout->type = type, layout->rows = rows, layout->columns = columns, layout->pitch = pitch;
    return WP_CUBLAS_STATUS_SUCCESS;
}

inline wp_cublasStatus_t wp_cublasLtMatrixLayoutCreate(wp_cublasLtMatrixLayout_t *layout, hipDataType type, uint64_t rows,
                                                     uint64_t columns, int64_t pitch) {
    const wp_cublasStatus_t status = waveport::lt::create(layout);
    return status == WP_CUBLAS_STATUS_SUCCESS ? wp_cublasLtMatrixLayoutInit(*layout, type, rows, columns, pitch) : status;
}

inline wp_cublasStatus_t wp_cublasLtMatmulDescInit(wp_cublasLtMatmulDesc_t matmul, wp_cublasComputeType_t compute_type,
                                                 hipDataType scalar_type) {
    if (!matmul) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *matmul = {};
    matmul->compute_type = compute_type, matmul->scalar_type = scalar_type;
    return WP_CUBLAS_STATUS_SUCCESS;
}

inline wp_cublasStatus_t wp_cublasLtMatmulDescCreate(wp_cublasLtMatmulDesc_t *matmul, wp_cublasComputeType_t compute_type,
                                                   hipDataType scalar_type) {
    const wp_cublasStatus_t status = waveport::lt::create(matmul);
    return status == WP_CUBLAS_STATUS_SUCCESS ? wp_cublasLtMatmulDescInit(*matmul, compute_type, scalar_type) : status;
}

inline wp_cublasStatus_t wp_cublasLtMatrixTransformDescInit(wp_cublasLtMatrixTransformDesc_t transform, hipDataType scalar_type) {
    if (!transform) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *transform = {};
    transform->scalar_type = scalar_type;
    return WP_CUBLAS_STATUS_SUCCESS;
}

inline wp_cublasStatus_t wp_cublasLtMatrixTransformDescCreate(wp_cublasLtMatrixTransformDesc_t *transform, hipDataType scalar_type) {
    const wp_cublasStatus_t status = waveport::lt::create(transform);
    return status == WP_CUBLAS_STATUS_SUCCESS ? wp_cublasLtMatrixTransformDescInit(*transform, scalar_type) : status;
}

inline wp_cublasStatus_t wp_cublasLtMatmulPreferenceInit(wp_cublasLtMatmulPreference_t preference) {
    if (!preference) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *preference = {};
    return WP_CUBLAS_STATUS_SUCCESS;
}

inline wp_cublasStatus_t wp_cublasLtMatmulPreferenceCreate(wp_cublasLtMatmulPreference_t *preference) {
    return waveport::lt::create(preference);
}
