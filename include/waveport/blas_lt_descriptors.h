// cuBLASLt's descriptors, and their attributes.
#pragma once

#ifndef __cplusplus
#error "the port of cuBLASLt is C++: compile this file as C++"
#endif

#include <stdint.h>
#include <waveport/blas.h>
#include <new>

enum wp_cublasLtOrder_t { WP_CUBLASLT_ORDER_COL, WP_CUBLASLT_ORDER_ROW };
enum wp_cublasLtPointerMode_t { WP_CUBLASLT_POINTER_MODE_HOST, WP_CUBLASLT_POINTER_MODE_DEVICE };

// A program may combine these as flags, so they keep their numbers.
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

// Each list has an attribute's name, and its field's type, name and default.
#define WP_LAYOUT_ATTRIBUTES(X)                                              \
    X(MATRIX_LAYOUT_TYPE, hipDataType, type, HIP_R_32F)                      \
    X(MATRIX_LAYOUT_ORDER, wp_cublasLtOrder_t, order, WP_CUBLASLT_ORDER_COL) \
    X(MATRIX_LAYOUT_ROWS, uint64_t, rows, 0)                                 \
    X(MATRIX_LAYOUT_COLS, uint64_t, columns, 0)                              \
    X(MATRIX_LAYOUT_LD, int64_t, pitch, 0)                                   \
    X(MATRIX_LAYOUT_BATCH_COUNT, int32_t, batches, 1)                        \
    X(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t, batch_stride, 0)

// A data type of -1 stands for the result's.
#define WP_MATMUL_ATTRIBUTES(X)                                                                        \
    X(MATMUL_DESC_COMPUTE_TYPE, hipblasComputeType_t, compute_type, HIPBLAS_COMPUTE_32F)               \
    X(MATMUL_DESC_SCALE_TYPE, hipDataType, scalar_type, HIP_R_32F)                                     \
    X(MATMUL_DESC_POINTER_MODE, wp_cublasLtPointerMode_t, pointer_mode, WP_CUBLASLT_POINTER_MODE_HOST) \
    X(MATMUL_DESC_TRANSA, hipblasOperation_t, op_a, HIPBLAS_OP_N)                                      \
    X(MATMUL_DESC_TRANSB, hipblasOperation_t, op_b, HIPBLAS_OP_N)                                      \
    X(MATMUL_DESC_TRANSC, hipblasOperation_t, op_c, HIPBLAS_OP_N)                                      \
    X(MATMUL_DESC_EPILOGUE, wp_cublasLtEpilogue_t, epilogue, WP_CUBLASLT_EPILOGUE_DEFAULT)             \
    X(MATMUL_DESC_BIAS_POINTER, void *, bias, nullptr)                                                 \
    X(MATMUL_DESC_BIAS_BATCH_STRIDE, int64_t, bias_batch_stride, 0)                                    \
    X(MATMUL_DESC_BIAS_DATA_TYPE, int32_t, bias_type, -1)                                              \
    X(MATMUL_DESC_EPILOGUE_AUX_POINTER, void *, aux, nullptr)                                          \
    X(MATMUL_DESC_EPILOGUE_AUX_LD, int64_t, aux_pitch, 0)                                              \
    X(MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, int64_t, aux_batch_stride, 0)                             \
    X(MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, int32_t, aux_type, -1)                                       \
    X(MATMUL_DESC_A_SCALE_POINTER, const float *, a_scale, nullptr)                                    \
    X(MATMUL_DESC_B_SCALE_POINTER, const float *, b_scale, nullptr)                                    \
    X(MATMUL_DESC_SM_COUNT_TARGET, int32_t, multiprocessors, 0)                                        \
    X(MATMUL_DESC_FAST_ACCUM, int8_t, accumulates_fast, 0)

// The one algorithm meets every preference.
#define WP_PREFERENCE_ATTRIBUTES(X)                                  \
    X(MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, workspace_bytes, 0) \
    X(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, uint32_t, a_alignment, 256) \
    X(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, uint32_t, b_alignment, 256) \
    X(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, uint32_t, c_alignment, 256) \
    X(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, uint32_t, d_alignment, 256) \
    X(MATMUL_PREF_MAX_WAVES_COUNT, float, waves, 0)

namespace waveport {
namespace lt {

struct Field {
    void *address;
    size_t bytes;

    hipblasStatus_t set(const void *value, size_t given) const {
        if (!address || !value || given != bytes) return HIPBLAS_STATUS_INVALID_VALUE;
        __builtin_memcpy(address, value, bytes);
        return HIPBLAS_STATUS_SUCCESS;
    }

    // With no room, it only tells the size.
    hipblasStatus_t get(void *value, size_t room, size_t *written) const {
        if (!address || (room == 0 ? !written : !value || room != bytes)) return HIPBLAS_STATUS_INVALID_VALUE;
        if (room != 0) __builtin_memcpy(value, address, bytes);
        if (written) *written = bytes;
        return HIPBLAS_STATUS_SUCCESS;
    }
};

template <class Descriptor>
hipblasStatus_t create(Descriptor **descriptor) {
    if (!descriptor) return HIPBLAS_STATUS_INVALID_VALUE;
    *descriptor = new (std::nothrow) Descriptor;
    return *descriptor ? HIPBLAS_STATUS_SUCCESS : HIPBLAS_STATUS_ALLOC_FAILED;
}

}  // namespace lt
}  // namespace waveport

#define WP_ENUMERATOR(attribute, Type, field, value) WP_CUBLASLT_##attribute,
#define WP_FIELD(attribute, Type, field, value) Type field = value;
#define WP_CASE(attribute, Type, field, value)                   \
    case WP_CUBLASLT_##attribute: return {&field, sizeof field};
#define WP_DESCRIPTOR(name, Attribute, LIST)                                                                               \
    enum Attribute { LIST(WP_ENUMERATOR) };                                                                                \
    typedef struct name##Opaque_t {                                                                                        \
        LIST(WP_FIELD)                                                                                                     \
        waveport::lt::Field field(Attribute attribute) {                                                                   \
            switch (attribute) { LIST(WP_CASE) }                                                                           \
            return {};                                                                                                     \
        }                                                                                                                  \
    } *name##_t;                                                                                                           \
    inline hipblasStatus_t name##SetAttribute(name##_t descriptor, Attribute attribute, const void *value, size_t bytes) { \
        return descriptor ? descriptor->field(attribute).set(value, bytes) : HIPBLAS_STATUS_INVALID_VALUE;                 \
    }                                                                                                                      \
    inline hipblasStatus_t name##GetAttribute(name##_t descriptor, Attribute attribute, void *value, size_t room,          \
                                              size_t *written) {                                                           \
        return descriptor ? descriptor->field(attribute).get(value, room, written) : HIPBLAS_STATUS_INVALID_VALUE;         \
    }                                                                                                                      \
    inline hipblasStatus_t name##Destroy(name##_t descriptor) {                                                            \
        delete descriptor;                                                                                                 \
        return HIPBLAS_STATUS_SUCCESS;                                                                                     \
    }
WP_DESCRIPTOR(wp_cublasLtMatrixLayout, wp_cublasLtMatrixLayoutAttribute_t, WP_LAYOUT_ATTRIBUTES)
WP_DESCRIPTOR(wp_cublasLtMatmulDesc, wp_cublasLtMatmulDescAttributes_t, WP_MATMUL_ATTRIBUTES)
WP_DESCRIPTOR(wp_cublasLtMatmulPreference, wp_cublasLtMatmulPreferenceAttributes_t, WP_PREFERENCE_ATTRIBUTES)
#undef WP_DESCRIPTOR
#undef WP_CASE
#undef WP_FIELD
#undef WP_ENUMERATOR
#undef WP_PREFERENCE_ATTRIBUTES
#undef WP_MATMUL_ATTRIBUTES
#undef WP_LAYOUT_ATTRIBUTES

inline hipblasStatus_t wp_cublasLtMatrixLayoutInit(wp_cublasLtMatrixLayout_t layout, hipDataType type, uint64_t rows,
                                                   uint64_t columns, int64_t pitch) {
    if (!layout) return HIPBLAS_STATUS_INVALID_VALUE;
    *layout = {};
    layout->type = type, layout->rows = rows, layout->columns = columns, layout->pitch = pitch;
    return HIPBLAS_STATUS_SUCCESS;
}

inline hipblasStatus_t wp_cublasLtMatrixLayoutCreate(wp_cublasLtMatrixLayout_t *layout, hipDataType type, uint64_t rows,
                                                     uint64_t columns, int64_t pitch) {
    const hipblasStatus_t status = waveport::lt::create(layout);
    return status == HIPBLAS_STATUS_SUCCESS ? wp_cublasLtMatrixLayoutInit(*layout, type, rows, columns, pitch) : status;
}

inline hipblasStatus_t wp_cublasLtMatmulDescInit(wp_cublasLtMatmulDesc_t matmul, hipblasComputeType_t compute_type,
                                                 hipDataType scalar_type) {
    if (!matmul) return HIPBLAS_STATUS_INVALID_VALUE;
    *matmul = {};
    matmul->compute_type = compute_type, matmul->scalar_type = scalar_type;
    return HIPBLAS_STATUS_SUCCESS;
}

inline hipblasStatus_t wp_cublasLtMatmulDescCreate(wp_cublasLtMatmulDesc_t *matmul, hipblasComputeType_t compute_type,
                                                   hipDataType scalar_type) {
    const hipblasStatus_t status = waveport::lt::create(matmul);
    return status == HIPBLAS_STATUS_SUCCESS ? wp_cublasLtMatmulDescInit(*matmul, compute_type, scalar_type) : status;
}

inline hipblasStatus_t wp_cublasLtMatmulPreferenceInit(wp_cublasLtMatmulPreference_t preference) {
    if (!preference) return HIPBLAS_STATUS_INVALID_VALUE;
    *preference = {};
    return HIPBLAS_STATUS_SUCCESS;
}

inline hipblasStatus_t wp_cublasLtMatmulPreferenceCreate(wp_cublasLtMatmulPreference_t *preference) {
    return waveport::lt::create(preference);
}
