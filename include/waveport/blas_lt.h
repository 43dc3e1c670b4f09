// cuBLASLt's matmul, on hipBLAS. What hipBLAS cannot do in one call, a kernel does after the product.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
#include <waveport/blas_lt_kernels.h>
#include <mutex>
#include <vector>

// It holds nothing, since a program may also pass a handle of cuBLAS's.
typedef struct wp_cublasLtContext {
} *wp_cublasLtHandle_t;

// There is one algorithm, so this holds nothing either.
struct wp_cublasLtMatmulAlgo_t {
    uint64_t data[8];
};

struct wp_cublasLtMatmulHeuristicResult_t {
    wp_cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    hipblasStatus_t state;
    float wavesCount;
    int reserved[4];
};

namespace waveport {
namespace lt {

// A handle of hipBLAS's has a workspace, and so serves one stream. Any thread may multiply, so one mutex guards them.
class Handles {
public:
    static Handles &shared() {
        // It is never destroyed, so that the destructors of the program's own variables can still use it.
        static Handles *const handles = new Handles;
        return *handles;
    }

    // A handle is made at once, since that is not allowed while a stream is being captured.
    hipblasStatus_t add_user() {
        const std::lock_guard<std::mutex> lock(mutex_);
        const hipblasStatus_t status = add_spare();
        users_ += status == HIPBLAS_STATUS_SUCCESS;
        return status;
    }

    void remove_user() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (--users_ > 0) return;
        for (const Entry &entry : entries_) hipblasDestroy(entry.handle);
        entries_.clear();
    }

    template <class Call>
    hipblasStatus_t with_handle(hipStream_t stream, Call call) {
        const std::lock_guard<std::mutex> lock(mutex_);
        const int device = current_device();
        Entry *found = nullptr;
        for (Entry &entry : entries_)
            if (!found && entry.device == device && (entry.is_spare || entry.stream == stream)) found = &entry;
        const hipblasStatus_t status = found ? HIPBLAS_STATUS_SUCCESS : add_spare();
        if (status != HIPBLAS_STATUS_SUCCESS) return status;
        Entry &entry = found ? *found : entries_.back();
        entry.is_spare = false, entry.stream = stream;
        hipblasSetStream(entry.handle, stream);
        return call(entry.handle);
    }

private:
    struct Entry {
        hipblasHandle_t handle;
        int device;
        bool is_spare;
        hipStream_t stream;
    };

    std::mutex mutex_;
    std::vector<Entry> entries_;
    int users_ = 0;

    static int current_device() {
        int device = 0;
        return hipGetDevice(&device) == hipSuccess ? device : -1;
    }

    hipblasStatus_t add_spare() {
        const int device = current_device();
        for (const Entry &entry : entries_)
            if (entry.is_spare && entry.device == device) return HIPBLAS_STATUS_SUCCESS;
        hipblasHandle_t handle;
        const hipblasStatus_t status = hipblasCreate(&handle);
        if (status == HIPBLAS_STATUS_SUCCESS) entries_.push_back({handle, device, true, nullptr});
        return status;
    }
};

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

inline bool is_fp8(int type) { return type == e4m3 || type == e5m2; }

// A factor of the product: the matrix as the product sees it, and how hipBLAS reaches that from columns.
struct Factor {
    Matrix matrix;
    bool is_by_rows, is_conjugated;
    int64_t pitch;

    Factor(const void *start, const wp_cublasLtMatrixLayoutOpaque_t &layout, hipblasOperation_t operation = HIPBLAS_OP_N)
        : is_by_rows(layout.order == WP_CUBLASLT_ORDER_ROW), is_conjugated(operation == HIPBLAS_OP_C), pitch(layout.pitch) {
        matrix = {const_cast<void *>(start), layout.type,           int64_t(layout.rows),  int64_t(layout.columns),
                  layout.batches,            is_by_rows ? pitch : 1, is_by_rows ? 1 : pitch, layout.batch_stride};
        if (operation != HIPBLAS_OP_N) *this = transposed();
    }

    Factor transposed() const {
        Factor turned = *this;
        turned.matrix = matrix.transposed(), turned.is_by_rows = !is_by_rows;
        return turned;
    }

    // The elements that lie side by side, and how many such lines there are.
    int64_t line_length() const { return is_by_rows ? matrix.columns : matrix.rows; }
    int64_t lines() const { return is_by_rows ? matrix.rows : matrix.columns; }

    hipblasOperation_t operation() const {
        const bool conjugates = is_conjugated && (matrix.type == HIP_C_32F || matrix.type == HIP_C_64F);
        if (conjugates && !is_by_rows) wp_detail_blas_lacks("a conjugate factor whose order is not the result's");
        return conjugates ? HIPBLAS_OP_C : is_by_rows ? HIPBLAS_OP_T : HIPBLAS_OP_N;
    }
};

// D = alpha A B + beta C, and then the epilogue.
struct Matmul {
    const wp_cublasLtMatmulDescOpaque_t &given;
    const void *alpha, *beta;
    Factor a, b, c, d;
    hipStream_t stream;

    hipblasStatus_t check() const {
        const Matrix &result = d.matrix;
        if (given.op_c != HIPBLAS_OP_N || c.is_by_rows != d.is_by_rows) return HIPBLAS_STATUS_NOT_SUPPORTED;
        for (const Factor *factor : {&a, &b, &c, &d}) {
            if (factor->pitch < factor->line_length() || factor->matrix.batches != result.batches)
                return HIPBLAS_STATUS_INVALID_VALUE;
            if ((factor->pitch | factor->lines()) >> 31) wp_detail_blas_lacks("a matmul with a size of 2^31 or more");
        }
        const bool fits = a.matrix.rows == result.rows && b.matrix.columns == result.columns &&
                          a.matrix.columns == b.matrix.rows && c.matrix.rows == result.rows &&
                          c.matrix.columns == result.columns;
        return fits ? HIPBLAS_STATUS_SUCCESS : HIPBLAS_STATUS_INVALID_VALUE;
    }

    bool has_scalars_on_device() const { return given.pointer_mode == WP_CUBLASLT_POINTER_MODE_DEVICE; }

    bool is_plain_product() const {
        const bool is_scaled_alike =
            wp_detail_compute_type_for(given.scalar_type) == wp_detail_plain_compute_type(given.compute_type);
        const bool has_plain_types = a.matrix.type == HIP_R_8I ? d.matrix.type == HIP_R_32I : !is_fp8(a.matrix.type);
        return given.epilogue == WP_CUBLASLT_EPILOGUE_DEFAULT && !given.a_scale && !given.b_scale && is_scaled_alike &&
               has_plain_types && c.matrix.type == d.matrix.type;
    }

    // A result that lies by rows is the transposed product of the transposed factors.
    hipblasStatus_t gemm(const void *of_product, Factor left, Factor right, const void *of_result, Factor result,
                         hipblasComputeType_t compute_type, bool is_on_device) const {
        if (result.is_by_rows)
            return gemm(of_product, right.transposed(), left.transposed(), of_result, result.transposed(), compute_type,
                        is_on_device);
        const Matrix &x = left.matrix, &y = right.matrix, &z = result.matrix;
        return Handles::shared().with_handle(stream, [&](hipblasHandle_t handle) {
            hipblasSetPointerMode(handle, is_on_device ? HIPBLAS_POINTER_MODE_DEVICE : HIPBLAS_POINTER_MODE_HOST);
            return wp_cublasGemmStridedBatchedEx(
                handle, left.operation(), right.operation(), int(z.rows), int(z.columns), int(x.columns), of_product,
                x.start, hipDataType(x.type), int(left.pitch), x.batch_stride, y.start, hipDataType(y.type),
                int(right.pitch), y.batch_stride, of_result, z.start, hipDataType(z.type), int(result.pitch),
                z.batch_stride, int(z.batches), compute_type, WP_CUBLAS_GEMM_DEFAULT);
        });
    }

    // hipBLAS adds to its result, so C is copied to D first.
    hipblasStatus_t run_plain_product() const {
        const char zero[16] = {};
        const bool reads_c = has_scalars_on_device() || __builtin_memcmp(beta, zero, bytes_of(given.scalar_type)) != 0;
        const size_t bytes = bytes_of(d.matrix.type);
        for (int64_t batch = 0; reads_c && c.matrix.start && c.matrix.start != d.matrix.start && batch < d.matrix.batches; ++batch) {
            const auto start = [&](const Matrix &matrix) {
                return static_cast<char *>(matrix.start) + batch * matrix.batch_stride * bytes;
            };
            if (hipMemcpy2DAsync(start(d.matrix), d.pitch * bytes, start(c.matrix), c.pitch * bytes,
                                 d.line_length() * bytes, d.lines(), hipMemcpyDeviceToDevice, stream) != hipSuccess)
                return HIPBLAS_STATUS_EXECUTION_FAILED;
        }
        return gemm(alpha, a, b, beta, d, given.compute_type, has_scalars_on_device());
    }

#ifdef __HIPCC__
    template <class... Parameters>
    bool launch(void (*kernel)(Parameters...), int64_t places, Parameters... parameters) const {
        void *arguments[] = {&parameters...};
        const unsigned blocks = places < 256 << 16 ? places / 256 + 1 : 1 << 16;
        return hipLaunchKernel((const void *)kernel, blocks, 256, arguments, 0, stream) == hipSuccess;
    }

    // A dense batch of the same shape, at `*scratch`, which moves past it.
    static Factor take(char **scratch, const Matrix &like, hipDataType type) {
        wp_cublasLtMatrixLayoutOpaque_t layout;
        wp_cublasLtMatrixLayoutInit(&layout, type, like.rows, like.columns, like.rows);
        layout.batches = int32_t(like.batches), layout.batch_stride = like.rows * like.columns;
        const Factor taken(*scratch, layout);
        *scratch += dense_bytes(like, type);
        return taken;
    }

    static int64_t places(const Matrix &matrix) { return matrix.rows * matrix.columns * matrix.batches; }
    static size_t dense_bytes(const Matrix &like, int type) { return (places(like) * bytes_of(type) + 255) / 256 * 256; }

    hipDataType product_type() const {
        return a.matrix.type == HIP_R_8I ? HIP_R_32I : a.matrix.type == HIP_R_64F ? HIP_R_64F : HIP_R_32F;
    }

    template <class Real>
    hipblasStatus_t run_in_steps(char *scratch) const {
        const Factor product = take(&scratch, d.matrix, product_type());
        Factor factors[] = {a, b};
        for (Factor &factor : factors) {
            if (!is_fp8(factor.matrix.type)) continue;
            const Factor halves = take(&scratch, factor.matrix, HIP_R_16F);
            if (!launch(widen<>, places(halves.matrix), factor.matrix, halves.matrix)) return HIPBLAS_STATUS_EXECUTION_FAILED;
            factor = halves;
        }
        const int32_t integer_one = 1;
        const Real one = 1, zero = 0;
        const hipblasStatus_t status =
            gemm(product_type() == HIP_R_32I ? (const void *)&integer_one : &one, factors[0], factors[1], &zero, product,
                 wp_detail_compute_type_for(product_type()), false);
        if (status != HIPBLAS_STATUS_SUCCESS) return status;

        const auto scalar = [&](const void *value) {
            return has_scalars_on_device() ? Scalar{0, value} : Scalar{load<double>(value, given.scalar_type, 0), nullptr};
        };
        // Unless they are given, the bias of bytes is of floats, and that of fp8 numbers has 16 bits.
        const int result_type = d.matrix.type, steps = given.epilogue;
        const int usual_bias_type = a.matrix.type == HIP_R_8I                           ? HIP_R_32F
                                    : is_fp8(a.matrix.type) && result_type == HIP_R_32F ? HIP_R_16BF
                                                                                        : result_type;
        const Matrix bias = {given.bias, given.bias_type < 0 ? usual_bias_type : given.bias_type, 0, 0, 0, 1, 0, given.bias_batch_stride};
        const Matrix aux = {given.aux, given.aux_type < 0 ? result_type : given.aux_type, 0, 0, 0, 1, given.aux_pitch, given.aux_batch_stride};
        if (is_fp8(result_type) || is_fp8(aux.type)) wp_detail_blas_lacks("a matmul with fp8 results");
        const Epilogue epilogue = {product.matrix, c.matrix,          d.matrix, bias,          aux,          scalar(alpha),
                                   scalar(beta),   given.scalar_type, steps,    given.a_scale, given.b_scale};
        bool is_launched = launch(finish<Real>, places(d.matrix) / 8, epilogue);
        if (steps & (sums_result | sums_a | sums_b)) {
            const Matrix summed = steps & sums_a ? factors[0].matrix : steps & sums_b ? factors[1].matrix.transposed() : product.matrix;
            is_launched = is_launched && launch(sum_rows<Real>, summed.rows * summed.batches, summed, bias);
        }
        return is_launched ? HIPBLAS_STATUS_SUCCESS : HIPBLAS_STATUS_EXECUTION_FAILED;
    }
#endif
};

// It is a template, so that only a file that multiplies has the kernels.
template <class Call>
hipblasStatus_t run_with_epilogue(const Call &call, void *workspace, size_t workspace_bytes) {
#ifdef __HIPCC__
    const int steps = call.given.epilogue;
    if ((steps & (adds_bias | sums_result | sums_a | sums_b) && !call.given.bias) || (steps & uses_aux && !call.given.aux))
        return HIPBLAS_STATUS_INVALID_VALUE;
    if (call.d.matrix.type == HIP_C_32F || call.d.matrix.type == HIP_C_64F) return HIPBLAS_STATUS_NOT_SUPPORTED;
    size_t bytes = call.dense_bytes(call.d.matrix, call.product_type());
    if (is_fp8(call.a.matrix.type)) bytes += call.dense_bytes(call.a.matrix, HIP_R_16F);
    if (is_fp8(call.b.matrix.type)) bytes += call.dense_bytes(call.b.matrix, HIP_R_16F);
    void *scratch = workspace;
    const bool allocates = !workspace || workspace_bytes < bytes;
    if (allocates && hipMallocAsync(&scratch, bytes, call.stream) != hipSuccess) return HIPBLAS_STATUS_ALLOC_FAILED;
    const hipblasStatus_t status = call.product_type() == HIP_R_32F
                                       ? call.template run_in_steps<float>(static_cast<char *>(scratch))
                                       : call.template run_in_steps<double>(static_cast<char *>(scratch));
    return allocates && hipFreeAsync(scratch, call.stream) != hipSuccess ? HIPBLAS_STATUS_EXECUTION_FAILED : status;
#else
    (void)call, (void)workspace, (void)workspace_bytes;
    wp_detail_blas_lacks("this matmul needs a kernel, so compile its file as HIP");
#endif
}

}  // namespace lt
}  // namespace waveport

inline hipblasStatus_t wp_cublasLtCreate(wp_cublasLtHandle_t *handle) {
    static wp_cublasLtContext context;
    if (!handle) return HIPBLAS_STATUS_INVALID_VALUE;
    *handle = &context;
    return waveport::lt::Handles::shared().add_user();
}

inline hipblasStatus_t wp_cublasLtDestroy(wp_cublasLtHandle_t handle) {
    if (!handle) return HIPBLAS_STATUS_NOT_INITIALIZED;
    waveport::lt::Handles::shared().remove_user();
    return HIPBLAS_STATUS_SUCCESS;
}

inline size_t wp_cublasLtGetVersion() { return WP_CUBLAS_VERSION; }

inline hipblasStatus_t wp_cublasLtMatmulAlgoCheck(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given,
                                                  wp_cublasLtMatrixLayout_t a, wp_cublasLtMatrixLayout_t b,
                                                  wp_cublasLtMatrixLayout_t c, wp_cublasLtMatrixLayout_t d,
                                                  const wp_cublasLtMatmulAlgo_t *, wp_cublasLtMatmulHeuristicResult_t *result) {
    if (!handle) return HIPBLAS_STATUS_NOT_INITIALIZED;
    if (!given || !a || !b || !c || !d || !result) return HIPBLAS_STATUS_INVALID_VALUE;
    const waveport::lt::Matmul matmul = {*given,        nullptr,       nullptr, {nullptr, *a, given->op_a}, {nullptr, *b, given->op_b},
                                         {nullptr, *c}, {nullptr, *d}, nullptr};
    *result = {};
    result->wavesCount = 1;
    return result->state = matmul.check();
}

inline hipblasStatus_t wp_cublasLtMatmulAlgoGetHeuristic(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given,
                                                         wp_cublasLtMatrixLayout_t a, wp_cublasLtMatrixLayout_t b,
                                                         wp_cublasLtMatrixLayout_t c, wp_cublasLtMatrixLayout_t d,
                                                         wp_cublasLtMatmulPreference_t, int wanted,
                                                         wp_cublasLtMatmulHeuristicResult_t results[], int *found) {
    if (wanted < 1 || !found) return HIPBLAS_STATUS_INVALID_VALUE;
    const hipblasStatus_t status = wp_cublasLtMatmulAlgoCheck(handle, given, a, b, c, d, nullptr, results);
    *found = status == HIPBLAS_STATUS_SUCCESS;
    return status;
}

template <class Call = waveport::lt::Matmul>
hipblasStatus_t wp_cublasLtMatmul(wp_cublasLtHandle_t handle, wp_cublasLtMatmulDesc_t given, const void *alpha,
                                  const void *a, wp_cublasLtMatrixLayout_t a_layout, const void *b,
                                  wp_cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                                  wp_cublasLtMatrixLayout_t c_layout, void *d, wp_cublasLtMatrixLayout_t d_layout,
                                  const wp_cublasLtMatmulAlgo_t *, void *workspace, size_t workspace_bytes,
                                  hipStream_t stream) {
    if (!handle) return HIPBLAS_STATUS_NOT_INITIALIZED;
    if (!given || !alpha || !beta || !a_layout || !b_layout || !c_layout || !d_layout) return HIPBLAS_STATUS_INVALID_VALUE;
    const Call call = {*given,         alpha,          beta,  {a, *a_layout, given->op_a}, {b, *b_layout, given->op_b},
                       {c, *c_layout}, {d, *d_layout}, stream};
    const hipblasStatus_t status = call.check();
    if (status != HIPBLAS_STATUS_SUCCESS || d_layout->rows == 0 || d_layout->columns == 0) return status;
    return call.is_plain_product() ? call.run_plain_product() : run_with_epilogue(call, workspace, workspace_bytes);
}
