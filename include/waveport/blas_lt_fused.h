// A matmul and its epilogue as one call of hipBLASLt, where that is installed and has a kernel for it.
#pragma once

#include <waveport/blas_lt_handles.h>
#include <waveport/blas_lt_kernels.h>

#ifdef WP_DETAIL_HAS_HIPBLASLT
namespace waveport {
namespace lt {

// The arguments of cublasLtMatmul. The matrices are A, B, C and D.
class FusedMatmul {
public:
    FusedMatmul(const wp_cublasLtMatmulDescOpaque_t &given, const wp_cublasLtMatrixLayout_t (&layouts)[4])
        : given_(given), given_layouts_(layouts) {}
    FusedMatmul(const FusedMatmul &) = delete;

    ~FusedMatmul() {
        for (hipblasLtMatrixLayout_t layout : layouts_)
            if (layout) hipblasLtMatrixLayoutDestroy(layout);
        if (matmul_) hipblasLtMatmulDescDestroy(matmul_);
        if (preference_) hipblasLtMatmulPreferenceDestroy(preference_);
    }

    // Returns whether hipBLASLt has a kernel. It is asked only for what it documents as cuBLASLt does.
    bool plan(hipblasLtHandle_t handle, uint64_t workspace_bytes) {
        int found = 0;
        return handle && means_the_same() && describe(workspace_bytes) &&
               is_done(hipblasLtMatmulAlgoGetHeuristic(handle, matmul_, layouts_[0], layouts_[1], layouts_[2], layouts_[3],
                                                       preference_, 1, &chosen_, &found)) &&
               found > 0;
    }

    wp_cublasStatus_t run(hipblasLtHandle_t handle, const void *alpha, const void *a, const void *b, const void *beta,
                          const void *c, void *d, void *workspace, size_t workspace_bytes, hipStream_t stream) const {
        return wp_detail_blas_outcome("hipblasLtMatmul", hipblasLtMatmul(handle, matmul_, alpha, a, layouts_[0], b, layouts_[1], beta, c ? c : d,
                                                     layouts_[2], d, layouts_[3], &chosen_.algo, workspace, workspace_bytes, stream));
    }

private:
    const wp_cublasLtMatmulDescOpaque_t &given_;
    const wp_cublasLtMatrixLayout_t (&given_layouts_)[4];
    hipblasLtMatrixLayout_t layouts_[4] = {};
    hipblasLtMatmulDesc_t matmul_ = nullptr;
    hipblasLtMatmulPreference_t preference_ = nullptr;
    hipblasLtMatmulHeuristicResult_t chosen_;

    static bool is_done(hipblasStatus_t status) { return status == HIPBLAS_STATUS_SUCCESS; }

    bool means_the_same() const {
        const hipDataType type = given_layouts_[3]->type;
        for (const wp_cublasLtMatrixLayoutOpaque_t *layout : given_layouts_)
            if (layout->type != type || layout->order != WP_CUBLASLT_ORDER_COL || layout->batches != 1) return false;
        const int steps = given_.epilogue;
        // hipBLASLt's ReLU keeps its input, where cuBLASLt's keeps a mask.
        const bool has_mask = steps & uses_aux && steps & (relu | relu_gradient);
        const bool has_scales = given_.a_scale || given_.b_scale || given_.c_scale || given_.d_scale || given_.largest;
        return (type == HIP_R_32F || type == HIP_R_16F || type == HIP_R_16BF) && !has_mask && !has_scales &&
               (given_.aux_type < 0 || given_.aux_type == type) && (given_.bias_type < 0 || given_.bias_type == type) &&
               wp_detail_compute_type(given_.compute_type) == HIPBLAS_COMPUTE_32F && given_.scalar_type == HIP_R_32F &&
               given_.pointer_mode == WP_CUBLASLT_POINTER_MODE_HOST;
    }

    template <class Value>
    bool set(hipblasLtMatmulDescAttributes_t attribute, Value value) {
        return is_done(hipblasLtMatmulDescSetAttribute(matmul_, attribute, &value, sizeof value));
    }

    // The two libraries have the same numbers for their epilogues.
    bool describe(uint64_t workspace_bytes) {
        for (int matrix = 0; matrix < 4; ++matrix) {
            const wp_cublasLtMatrixLayoutOpaque_t &given = *given_layouts_[matrix];
            if (!is_done(hipblasLtMatrixLayoutCreate(&layouts_[matrix], given.type, given.rows, given.columns, given.pitch)))
                return false;
        }
        const auto operation = [](wp_cublasOperation_t op) { return op == WP_CUBLAS_OP_N ? HIPBLAS_OP_N : HIPBLAS_OP_T; };
        return is_done(hipblasLtMatmulDescCreate(&matmul_, HIPBLAS_COMPUTE_32F, HIP_R_32F)) &&
               set(HIPBLASLT_MATMUL_DESC_TRANSA, operation(given_.op_a)) &&
               set(HIPBLASLT_MATMUL_DESC_TRANSB, operation(given_.op_b)) &&
               set(HIPBLASLT_MATMUL_DESC_EPILOGUE, uint32_t(given_.epilogue)) &&
               (!(given_.epilogue & uses_bias) || (set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, given_.bias) &&
                                                   set(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, given_layouts_[3]->type))) &&
               (!(given_.epilogue & uses_aux) || (set(HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, given_.aux) &&
                                                  set(HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, given_.aux_pitch))) &&
               is_done(hipblasLtMatmulPreferenceCreate(&preference_)) &&
               is_done(hipblasLtMatmulPreferenceSetAttribute(preference_, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                             &workspace_bytes, sizeof workspace_bytes));
    }
};

}  // namespace lt
}  // namespace waveport
#endif
