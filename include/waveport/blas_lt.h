// cuBLASLt's matmul, on hipBLAS. What that cannot do in one call, hipBLASLt does, or else a kernel after the product.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
#include <waveport/blas_lt_fused.h>

// It holds nothing, since a program may also pass a handle of cuBLAS's.
typedef struct wp_cublasLtContext {
} *wp_cublasLtHandle_t;

struct wp_cublasLtMatmulHeuristicResult_t {
    wp_cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    wp_cublasStatus_t state;
    float wavesCount;
    int reserved[4];
};

namespace waveport {
namespace lt {

inline size_t bytes_of(int type) {
    switch (type) {
    case HIP_R_8I:
    case e4m3:
    case e5m2: return 1;
    case HIP_R_16F:
    case HIP_R_16BF: return 2;
    case HIP_R_32F:
    case HIP_R_32I: return 4;
    case HIP_R_64F:
    case HIP_C_32F: return 8;
    case HIP_C_64F: return 16;
    default: wp_detail_blas_lacks("a matmul of this data type");
    }
}

inline bool is_fp8(int type) { return wp_detail_is_fp8(type); }
inline bool is_complex(int type) { return type == HIP_C_8I || type == HIP_C_32F || type == HIP_C_64F; }

// A factor of the product: the matrix as the product sees it, and how hipBLAS reaches that from columns.
struct Factor {
    Matrix matrix;
    bool is_by_rows, is_conjugated;
    int64_t pitch;

    Factor(const void *start, const wp_cublasLtMatrixLayoutOpaque_t &layout, wp_cublasOperation_t operation = WP_CUBLAS_OP_N)
        : is_by_rows(layout.order == WP_CUBLASLT_ORDER_ROW), is_conjugated(operation == WP_CUBLAS_OP_C), pitch(layout.pitch) {
        matrix = {const_cast<void *>(start), layout.type,           int64_t(layout.rows),  int64_t(layout.columns),
                  layout.batches,            is_by_rows ? pitch : 1, is_by_rows ? 1 : pitch, layout.batch_stride};
        if (operation != WP_CUBLAS_OP_N) *this = transposed();
    }

    Factor transposed() const {
        Factor turned = *this;
        turned.matrix = matrix.transposed(), turned.is_by_rows = !is_by_rows;
        return turned;
    }

    // The elements that lie side by side, and how many such lines there are.
    int64_t line_length() const { return is_by_rows ? matrix.columns : matrix.rows; }
    int64_t lines() const { return is_by_rows ? matrix.rows : matrix.columns; }

    wp_cublasOperation_t operation() const {
        const bool conjugates = is_conjugated && is_complex(matrix.type);
        if (conjugates && !is_by_rows) wp_detail_blas_lacks("a conjugate factor whose order is not the result's");
        return conjugates ? WP_CUBLAS_OP_C : is_by_rows ? WP_CUBLAS_OP_T : WP_CUBLAS_OP_N;
    }
};

inline int64_t places(const Matrix &matrix) { return matrix.rows * matrix.columns * matrix.batches; }

#ifdef __HIPCC__
template <class... Parameters>
bool launch(hipStream_t stream, void (*kernel)(Parameters...), int64_t places, Parameters... parameters) {
    void *arguments[] = {&parameters...};
    const unsigned blocks = places < 256 << 16 ? places / 256 + 1 : 1 << 16;
    return hipLaunchKernel((const void *)kernel, blocks, 256, arguments, 0, stream) == hipSuccess;
}
#endif

// D = alpha A B + beta C, and then the epilogue.
struct Matmul {
    const wp_cublasLtMatmulDescOpaque_t &given;
    const void *alpha, *beta;
    Factor a, b, c, d;
    hipStream_t stream;

    wp_cublasStatus_t check() const {
        const Matrix &result = d.matrix;
        if (given.op_c != WP_CUBLAS_OP_N) return WP_CUBLAS_STATUS_NOT_SUPPORTED;
        for (const Factor *factor : {&a, &b, &c, &d}) {
            if (factor->pitch < factor->line_length() || factor->matrix.batches != result.batches)
                return WP_CUBLAS_STATUS_INVALID_VALUE;
            if ((factor->pitch | factor->lines()) >> 31) wp_detail_blas_lacks("a matmul with a size of 2^31 or more");
        }
        const bool fits = a.matrix.rows == result.rows && b.matrix.columns == result.columns &&
                          a.matrix.columns == b.matrix.rows && c.matrix.rows == result.rows &&
                          c.matrix.columns == result.columns;
        if (!fits || c.is_by_rows != d.is_by_rows) return WP_CUBLAS_STATUS_INVALID_VALUE;
        if (!has_types()) return WP_CUBLAS_STATUS_NOT_SUPPORTED;
        if (!settings_suit_types()) return WP_CUBLAS_STATUS_INVALID_VALUE;
        return has_precision() && has_layout() && has_epilogue() ? WP_CUBLAS_STATUS_SUCCESS : WP_CUBLAS_STATUS_NOT_SUPPORTED;
    }

    // The rules from here to has_epilogue are those by which cuBLASLt refuses a matmul on sm_90.
    bool computes_in(hipblasComputeType_t type) const { return wp_detail_compute_type(given.compute_type) == type; }
    bool is_fast() const { return given.compute_type >= WP_CUBLAS_COMPUTE_32F_FAST_16F; }
    bool has_e5m2() const { return a.matrix.type == e5m2 || b.matrix.type == e5m2; }
    bool rounds_to_bytes() const { return a.matrix.type == HIP_R_8I && d.matrix.type == HIP_R_8I; }

    bool has_types() const {
        const int left = a.matrix.type, right = b.matrix.type, added = c.matrix.type, result = d.matrix.type;
        if (rounds_to_bytes()) return computes_in(HIPBLAS_COMPUTE_32I) || computes_in(HIPBLAS_COMPUTE_32F);
        if (is_fast() && (left == HIP_R_32F || left == HIP_C_32F)) return true;
        if (!is_fp8(left)) return wp_detail_has_product(left, result, given.compute_type);
        if (!is_fp8(right) || (left == e5m2 && right == e5m2) || !computes_in(HIPBLAS_COMPUTE_32F)) return false;
        const bool adds_16_bits = added == HIP_R_16F || added == HIP_R_16BF;
        return result == added ? adds_16_bits || added == HIP_R_32F : adds_16_bits && (result == e4m3 || (result == e5m2 && has_e5m2()));
    }

    bool has_precision() const {
        if (rounds_to_bytes()) return computes_in(HIPBLAS_COMPUTE_32I);
        return !is_fp8(a.matrix.type) || given.compute_type == WP_CUBLAS_COMPUTE_32F || (is_fast() && !has_e5m2());
    }

    int scalar_type() const {
        switch (wp_detail_compute_type(given.compute_type)) {
        case HIPBLAS_COMPUTE_16F: return HIP_R_16F;
        case HIPBLAS_COMPUTE_64F: return a.matrix.type;
        case HIPBLAS_COMPUTE_32I: return rounds_to_bytes() ? HIP_R_32F : HIP_R_32I;
        default: return is_complex(a.matrix.type) ? HIP_C_32F : HIP_R_32F;
        }
    }

    int bias_type() const {
        if (is_fp8(a.matrix.type)) return c.matrix.type == HIP_R_32F ? HIP_R_16BF : c.matrix.type;
        return rounds_to_bytes() ? HIP_R_32F : d.matrix.type;
    }

    bool has_other_bias() const { return given.epilogue & uses_bias && given.bias_type >= 0 && given.bias_type != bias_type(); }

    bool settings_suit_types() const {
        if (given.scalar_type != scalar_type() || ((given.d_scale || given.largest) && !is_fp8(d.matrix.type))) return false;
        return is_fp8(a.matrix.type) || (a.matrix.type == b.matrix.type && c.matrix.type == d.matrix.type && !given.a_scale &&
                                         !given.b_scale && !given.c_scale && !has_other_bias());
    }

    bool has_layout() const {
        const bool is_of_fp8 = is_fp8(a.matrix.type), runs_along_k = a.is_by_rows && !b.is_by_rows;
        const auto is_aligned = [&](const Factor &it) { return it.pitch * bytes_of(it.matrix.type) % (is_of_fp8 ? 16 : 4) == 0; };
        if (!is_of_fp8 && !rounds_to_bytes()) return scalar_type() != HIP_R_32I || (is_aligned(a) && is_aligned(b));
        if (!is_aligned(a) || !is_aligned(b) || !is_aligned(c) || !is_aligned(d)) return false;
        if (is_of_fp8 || runs_along_k) return runs_along_k;
        // For bytes that lie otherwise, cuBLASLt has kernels for large matrices and none for small ones.
        const int64_t m = d.matrix.rows, n = d.matrix.columns, k = a.matrix.columns;
        if (m >= 1024 && n >= 1024 && k >= 1024) return true;
        if (m > 32 || n > 32 || k > 32) wp_detail_blas_lacks("a matmul into bytes of this size, unless A is transposed and B is not");
        return false;
    }

    bool has_epilogue() const {
        const int steps = given.epilogue, type = a.matrix.type;
        if (given.pointer_mode > WP_CUBLASLT_POINTER_MODE_DEVICE &&
            !(given.pointer_mode == WP_CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST && rounds_to_bytes()))
            return false;
        if (steps == WP_CUBLASLT_EPILOGUE_DEFAULT) return true;
        if (is_complex(type) || scalar_type() == HIP_R_32I || has_other_bias()) return false;
        if (d.is_by_rows) return !(steps & (uses_bias | uses_aux));
        if (steps & (sums_a | sums_b)) return type != HIP_R_8I && (steps & sums_a ? !a.is_by_rows : b.is_by_rows);
        if (is_fp8(d.matrix.type)) return !(steps & (relu_gradient | gelu_gradient));
        return !is_fp8(type) || d.matrix.type != HIP_R_32F || !(steps & sums_result || steps == WP_CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
    }

    bool has_scalars_on_device() const { return given.pointer_mode == WP_CUBLASLT_POINTER_MODE_DEVICE; }

    bool is_plain_product() const {
        const bool has_plain_types = a.matrix.type == HIP_R_8I ? d.matrix.type == HIP_R_32I : !is_fp8(a.matrix.type);
        return given.epilogue == WP_CUBLASLT_EPILOGUE_DEFAULT && has_plain_types;
    }

    // `batch_stride` is for a vector of scalars.
    Scalar scalar(const void *value, bool is_vector, int64_t batch_stride) const {
        if (!is_vector && !has_scalars_on_device()) return {value ? load<double>(value, given.scalar_type, 0) : 0, {}};
        return {0, {const_cast<void *>(value), given.scalar_type, 0, 0, 0, is_vector, 0, is_vector ? batch_stride : 0}};
    }

    // A result that lies by rows is the transposed product of the transposed factors.
    template <class Compute>
    wp_cublasStatus_t gemm(const void *of_product, Factor left, Factor right, const void *of_result, Factor result,
                           Compute compute_type, bool is_on_device) const {
        if (result.is_by_rows)
            return gemm(of_product, right.transposed(), left.transposed(), of_result, result.transposed(), compute_type,
                        is_on_device);
        const Matrix &x = left.matrix, &y = right.matrix, &z = result.matrix;
        if (!wp_detail_has_product(x.type, z.type, compute_type)) wp_detail_blas_lacks("a matmul whose result has this type");
        return Handles::shared().with_handle(stream, [&](hipblasHandle_t handle, void *) {
            hipblasSetPointerMode(handle, is_on_device ? HIPBLAS_POINTER_MODE_DEVICE : HIPBLAS_POINTER_MODE_HOST);
            return wp_cublasGemmStridedBatchedEx(
                handle, left.operation(), right.operation(), int(z.rows), int(z.columns), int(x.columns), of_product,
                x.start, hipDataType(x.type), int(left.pitch), x.batch_stride, y.start, hipDataType(y.type),
                int(right.pitch), y.batch_stride, of_result, z.start, hipDataType(z.type), int(result.pitch),
                z.batch_stride, int(z.batches), compute_type, WP_CUBLAS_GEMM_DEFAULT);
        });
    }

    // hipBLAS adds to its result, so C is copied to D first.
    wp_cublasStatus_t run_plain_product() const {
        const char zero[16] = {};
        const bool reads_c = has_scalars_on_device() || __builtin_memcmp(beta, zero, bytes_of(given.scalar_type)) != 0;
        const size_t bytes = bytes_of(d.matrix.type);
        for (int64_t batch = 0; reads_c && c.matrix.start && c.matrix.start != d.matrix.start && batch < d.matrix.batches; ++batch) {
            const auto start = [&](const Matrix &matrix) {
                return static_cast<char *>(matrix.start) + batch * matrix.batch_stride * bytes;
            };
            if (hipMemcpy2DAsync(start(d.matrix), d.pitch * bytes, start(c.matrix), c.pitch * bytes,
                                 d.line_length() * bytes, d.lines(), hipMemcpyDeviceToDevice, stream) != hipSuccess)
                return WP_CUBLAS_STATUS_EXECUTION_FAILED;
        }
        return gemm(alpha, a, b, beta, d, given.compute_type, has_scalars_on_device());
    }

#ifdef __HIPCC__
    // A dense batch of the same shape, at `*scratch`, which moves past it.
    static Factor take(char **scratch, const Matrix &like, hipDataType type) {
        wp_cublasLtMatrixLayoutOpaque_t layout;
        wp_cublasLtMatrixLayoutInit(&layout, type, like.rows, like.columns, like.rows);
        layout.batches = int32_t(like.batches), layout.batch_stride = like.rows * like.columns;
        const Factor taken(*scratch, layout);
        *scratch += dense_bytes(like, type);
        return taken;
    }

    static size_t dense_bytes(const Matrix &like, int type) { return (places(like) * bytes_of(type) + 255) / 256 * 256; }

    hipDataType product_type() const {
        return a.matrix.type == HIP_R_8I ? HIP_R_32I : a.matrix.type == HIP_R_64F ? HIP_R_64F : HIP_R_32F;
    }

    template <class Real>
    wp_cublasStatus_t run_in_steps(char *scratch) const {
        const Factor product = take(&scratch, d.matrix, product_type());
        Factor factors[] = {a, b};
        for (Factor &factor : factors) {
            if (!is_fp8(factor.matrix.type)) continue;
            const Factor halves = take(&scratch, factor.matrix, HIP_R_16F);
            if (!launch(stream, combine<Real>, places(halves.matrix), Scalar{1, {}}, factor.matrix, Scalar{}, Matrix{}, halves.matrix))
                return WP_CUBLAS_STATUS_EXECUTION_FAILED;
            factor = halves;
        }
        const int32_t integer_one = 1;
        const Real one = 1, zero = 0;
        const wp_cublasStatus_t status =
            gemm(product_type() == HIP_R_32I ? (const void *)&integer_one : &one, factors[0], factors[1], &zero, product,
                 product_type(), false);
        if (status != WP_CUBLAS_STATUS_SUCCESS) return status;

        const int result_type = d.matrix.type, steps = given.epilogue;
        const Matrix bias = {given.bias, bias_type(), 0, 0, 0, 1, 0, given.bias_batch_stride};
        const Matrix aux = {given.aux, given.aux_type < 0 ? result_type : given.aux_type, 0, 0, 0, 1, given.aux_pitch, given.aux_batch_stride};
        if (steps & uses_aux && is_fp8(aux.type)) wp_detail_blas_lacks("an auxiliary output in fp8");
        const Scalar of_product = scalar(alpha, given.pointer_mode > WP_CUBLASLT_POINTER_MODE_DEVICE, given.alpha_batch_stride);
        const Scalar of_c = scalar(beta, false, 0);
        const Epilogue epilogue = {product.matrix, c.matrix,      d.matrix,      bias,          aux,           of_product,   of_c,
                                   steps,          given.a_scale, given.b_scale, given.c_scale, given.d_scale, given.largest};
        bool is_launched = (!given.largest || hipMemsetAsync(given.largest, 0, sizeof(float), stream) == hipSuccess) &&
                           launch(stream, finish<Real>, places(d.matrix) / 8, epilogue);
        if (steps & (sums_result | sums_a | sums_b)) {
            const Matrix summed = steps & sums_a ? factors[0].matrix : steps & sums_b ? factors[1].matrix.transposed() : product.matrix;
            is_launched = is_launched && launch(stream, sum_rows<Real>, summed.rows * summed.batches, summed, bias);
        }
        return is_launched ? WP_CUBLAS_STATUS_SUCCESS : WP_CUBLAS_STATUS_EXECUTION_FAILED;
    }
#endif
};

// It is a template, so that only a file that multiplies has the kernels.
template <class Call>
wp_cublasStatus_t run_with_epilogue(const Call &call, void *workspace, size_t workspace_bytes) {
#ifdef __HIPCC__
    if (is_complex(call.d.matrix.type)) wp_detail_blas_lacks("an epilogue with a complex result");
    size_t bytes = call.dense_bytes(call.d.matrix, call.product_type());
    if (is_fp8(call.a.matrix.type)) bytes += call.dense_bytes(call.a.matrix, HIP_R_16F);
    if (is_fp8(call.b.matrix.type)) bytes += call.dense_bytes(call.b.matrix, HIP_R_16F);
    void *scratch = workspace;
    const bool allocates = !workspace || workspace_bytes < bytes;
    if (allocates && hipMallocAsync(&scratch, bytes, call.stream) != hipSuccess) return WP_CUBLAS_STATUS_ALLOC_FAILED;
    const wp_cublasStatus_t status = call.product_type() == HIP_R_32F
                                       ? call.template run_in_steps<float>(static_cast<char *>(scratch))
                                       : call.template run_in_steps<double>(static_cast<char *>(scratch));
    return allocates && hipFreeAsync(scratch, call.stream) != hipSuccess ? WP_CUBLAS_STATUS_EXECUTION_FAILED : status;
#else
    (void)call, (void)workspace, (void)workspace_bytes;
    wp_detail_blas_lacks("this matmul needs a kernel, so compile its file as HIP");
#endif
}

}  // namespace lt
}  // namespace waveport

inline wp_cublasStatus_t wp_cublasLtCreate(wp_cublasLtHandle_t *handle) {
    static wp_cublasLtContext context;
    if (!handle) return WP_CUBLAS_STATUS_INVALID_VALUE;
    *handle = &context;
    return waveport::lt::Handles::shared().add_user();
}

inline wp_cublasStatus_t wp_cublasLtDestroy(wp_cublasLtHandle_t handle) {
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    waveport::lt::Handles::shared().remove_user();
    return WP_CUBLAS_STATUS_SUCCESS;
}

inline size_t wp_cublasLtGetVersion() { return WP_CUBLAS_VERSION; }

inline wp_cublasStatus_t wp_cublasLtMatmulAlgoCheck(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given,
                                                  wp_cublasLtMatrixLayout_t a, wp_cublasLtMatrixLayout_t b,
                                                  wp_cublasLtMatrixLayout_t c, wp_cublasLtMatrixLayout_t d,
                                                  const wp_cublasLtMatmulAlgo_t *, wp_cublasLtMatmulHeuristicResult_t *result) {
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    if (!given || !a || !b || !c || !d || !result) return WP_CUBLAS_STATUS_INVALID_VALUE;
    const waveport::lt::Matmul matmul = {*given,        nullptr,       nullptr, {nullptr, *a, given->op_a}, {nullptr, *b, given->op_b},
                                         {nullptr, *c}, {nullptr, *d}, nullptr};
    *result = {};
    result->wavesCount = 1;
    return result->state = matmul.check();
}

inline wp_cublasStatus_t wp_cublasLtMatmulAlgoGetHeuristic(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given,
                                                         wp_cublasLtMatrixLayout_t a, wp_cublasLtMatrixLayout_t b,
                                                         wp_cublasLtMatrixLayout_t c, wp_cublasLtMatrixLayout_t d,
                                                         wp_cublasLtMatmulPreference_t, int wanted,
                                                         wp_cublasLtMatmulHeuristicResult_t results[], int *found) {
    if (wanted < 1 || !found) return WP_CUBLAS_STATUS_INVALID_VALUE;
    const wp_cublasStatus_t status = wp_cublasLtMatmulAlgoCheck(handle, given, a, b, c, d, nullptr, results);
    *found = status == WP_CUBLAS_STATUS_SUCCESS;
    return status;
}

template <class Call = waveport::lt::Matmul>
wp_cublasStatus_t wp_cublasLtMatmul(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given, const void *alpha,
                                  const void *a, wp_cublasLtMatrixLayout_t a_layout, const void *b,
                                  wp_cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                                  wp_cublasLtMatrixLayout_t c_layout, void *d, wp_cublasLtMatrixLayout_t d_layout,
                                  const wp_cublasLtMatmulAlgo_t *, void *workspace, size_t workspace_bytes,
                                  hipStream_t stream) {
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    if (!given || !alpha || !a_layout || !b_layout || !c_layout || !d_layout) return WP_CUBLAS_STATUS_INVALID_VALUE;
    const bool lacks_beta = !beta && given->pointer_mode != WP_CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO;
    if (lacks_beta || (given->epilogue & waveport::lt::uses_bias && !given->bias) || (given->epilogue & waveport::lt::uses_aux && !given->aux))
        return WP_CUBLAS_STATUS_INVALID_VALUE;
    const Call call = {*given,         alpha,          beta,  {a, *a_layout, given->op_a}, {b, *b_layout, given->op_b},
                       {c, *c_layout}, {d, *d_layout}, stream};
    const wp_cublasStatus_t status = call.check();
    if (status != WP_CUBLAS_STATUS_SUCCESS || d_layout->rows == 0 || d_layout->columns == 0) return status;
    if (call.is_plain_product()) return call.run_plain_product();
#ifdef WP_DETAIL_HAS_HIPBLASLT
    const wp_cublasLtMatrixLayout_t layouts[] = {a_layout, b_layout, c_layout, d_layout};
    bool is_fused = false;
    const wp_cublasStatus_t outcome = waveport::lt::Handles::shared().with_handle(stream, [&](hipblasHandle_t, void *lt_handle) {
        waveport::lt::FusedMatmul fused(*given, layouts);
        is_fused = fused.plan(lt_handle, workspace ? workspace_bytes : 0);
        return is_fused ? fused.run(lt_handle, alpha, a, b, beta, c, d, workspace, workspace_bytes, stream) : WP_CUBLAS_STATUS_SUCCESS;
    });
    if (is_fused) return outcome;
#endif
    return run_with_epilogue(call, workspace, workspace_bytes);
}

// It is a template, so that only a file that calls it has the kernel.
template <class Real = double>
wp_cublasStatus_t wp_cublasLtMatrixTransform(wp_cublasLtHandle_t handle, wp_cublasLtMatrixTransformDesc_t given,
                                             const void *alpha, const void *a, wp_cublasLtMatrixLayout_t a_layout,
                                             const void *beta, const void *b, wp_cublasLtMatrixLayout_t b_layout, void *c,
                                             wp_cublasLtMatrixLayout_t c_layout, hipStream_t stream) {
#ifdef __HIPCC__
    namespace lt = waveport::lt;
    if (!handle) return WP_CUBLAS_STATUS_NOT_INITIALIZED;
    if (!given || !c || !c_layout || (a && !a_layout) || (b && !b_layout)) return WP_CUBLAS_STATUS_INVALID_VALUE;
    if (given->pointer_mode > WP_CUBLASLT_POINTER_MODE_DEVICE || given->scalar_type == HIP_C_32F || given->scalar_type == HIP_C_64F)
        wp_detail_blas_lacks("a transform with complex scalars or vectors of them");
    const lt::Matrix result = lt::Factor(c, *c_layout).matrix;
    const lt::Matrix terms[] = {a ? lt::Factor(a, *a_layout, given->op_a).matrix : result,
                                b ? lt::Factor(b, *b_layout, given->op_b).matrix : result};
    for (const auto &term : terms)
        if (term.rows != result.rows || term.columns != result.columns || term.batches != result.batches)
            return WP_CUBLAS_STATUS_INVALID_VALUE;
    const auto scalar = [&](const void *value, const void *matrix) -> lt::Scalar {
        if (!value || !matrix) return {};
        if (given->pointer_mode == WP_CUBLASLT_POINTER_MODE_HOST) return {lt::load<double>(value, given->scalar_type, 0), {}};
        return {0, {const_cast<void *>(value), given->scalar_type, 0, 0, 0, 0, 0, 0}};
    };
    return lt::launch(stream, lt::combine<Real>, lt::places(result), scalar(alpha, a), terms[0], scalar(beta, b), terms[1], result)
               ? WP_CUBLAS_STATUS_SUCCESS
               : WP_CUBLAS_STATUS_EXECUTION_FAILED;
#else
    wp_detail_blas_lacks("a transform needs a kernel, so compile its file as HIP");
#endif
}
