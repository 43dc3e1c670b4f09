// cuBLASLt's matmul, with its layouts, types and epilogues.
// nvcc: -lcublasLt
#include <cublasLt.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cstdio>
#include <initializer_list>

constexpr int size = 4096, m = 16, n = 24, k = 32;
constexpr int aux_flag = 128, bias_flags = 4 | 16 | 256 | 512;
cublasLtHandle_t handle;
void *workspace;
const size_t workspace_bytes = 32 << 20;

struct Case {
    const char *name;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    cublasOperation_t transpose_a = CUBLAS_OP_T, transpose_b = CUBLAS_OP_N;
    // A bit for each of A, B and the results.
    int by_rows = 0;
    int batches = 1;
    bool in_place = false, scalars_on_device = false, scaled = false;
    float beta = 0.5f;
};

template <class T> T *filled(int step, int period, float unit) {
    T *values;
    cudaMallocManaged(&values, size * sizeof(T));
    for (int i = 0; i < size; ++i) values[i] = T((i * step % period - period / 2) * unit);
    return values;
}

template <class T> double checksum(const T *values) {
    double sum = 0.001;
    for (int i = 0; i < size; ++i) sum += (i % 13 - 5) * double(values[i]);
    return sum;
}

cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int columns, bool by_rows, int batches) {
    cublasLtMatrixLayout_t made;
    const cublasLtOrder_t order = by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL;
    const int64_t stride = 1024;
    cublasLtMatrixLayoutCreate(&made, type, rows, columns, by_rows ? columns : rows);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof batches);
    cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
    return made;
}

template <class In, class Out, class Scale>
void multiply(Case given, cudaDataType in, cudaDataType out, cudaDataType scale, cublasComputeType_t compute) {
    const float unit = scale == CUDA_R_32I ? 1 : 0.25f;
    In *a = filled<In>(7, 11, unit), *b = filled<In>(5, 7, unit);
    Out *c = filled<Out>(3, 5, 1), *d = given.in_place ? c : filled<Out>(1, 1, 0);
    Out *bias = filled<Out>(2, 9, unit), *aux = filled<Out>(4, 13, unit);
    float *factors = filled<float>(1, 9, 0.5f);
    Scale *on_device = filled<Scale>(1, 1, 0), on_host[] = {Scale(2.f), Scale(given.beta)};
    on_device[0] = on_host[0], on_device[4] = on_host[1];

    cublasLtMatmulDesc_t description;
    cublasLtMatmulDescCreate(&description, compute, scale);
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
        cublasLtMatmulDescSetAttribute(description, attribute, &value, sizeof value);
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, given.transpose_a), set(CUBLASLT_MATMUL_DESC_TRANSB, given.transpose_b);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, given.epilogue);
    // cuBLASLt misbehaves when it is given a pointer that the epilogue does not use.
    if (given.epilogue & bias_flags) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    if (given.epilogue & aux_flag) {
        set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux);
        const bool has_mask = given.epilogue == CUBLASLT_EPILOGUE_RELU_AUX_BIAS || given.epilogue == CUBLASLT_EPILOGUE_DRELU_BGRAD;
        set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t(has_mask ? 128 : m));
    }
    if (given.scalars_on_device) set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
    if (given.scaled) set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, factors), set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, factors + 12);
    const bool turns_a = given.transpose_a != CUBLAS_OP_N, turns_b = given.transpose_b != CUBLAS_OP_N;
    const cublasLtMatrixLayout_t of_a = layout(in, turns_a ? k : m, turns_a ? m : k, given.by_rows & 1, given.batches);
    const cublasLtMatrixLayout_t of_b = layout(in, turns_b ? n : k, turns_b ? k : n, given.by_rows & 2, given.batches);
    const cublasLtMatrixLayout_t of_d = layout(out, m, n, given.by_rows & 4, given.batches);

    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t best = {};
    int found = 0;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof(size_t));
    cublasLtMatmulAlgoGetHeuristic(handle, description, of_a, of_b, of_d, of_d, preference, 1, &best, &found);
    const cublasStatus_t status = cublasLtMatmul(
        handle, description, given.scalars_on_device ? on_device : on_host, a, of_a, b, of_b,
        given.scalars_on_device ? on_device + 4 : on_host + 1, c, of_d, d, of_d, &best.algo, workspace, workspace_bytes, 0);
    cudaDeviceSynchronize();
    // cuBLASLt's tanh is approximate.
    const int digits = given.epilogue & (CUBLASLT_EPILOGUE_GELU | 64) ? 0 : 2;
    printf("%s: %d %d, d %.*f, bias %.*f", given.name, found, status == CUBLAS_STATUS_SUCCESS, digits, checksum(d), digits, checksum(bias));
    if (given.epilogue & aux_flag)
        printf(", aux %.2f", given.epilogue == CUBLASLT_EPILOGUE_RELU_AUX_BIAS ? *(unsigned short *)aux : checksum(aux));
    printf("\n");
    for (cublasLtMatrixLayout_t made : {of_a, of_b, of_d}) cublasLtMatrixLayoutDestroy(made);
    cublasLtMatmulPreferenceDestroy(preference), cublasLtMatmulDescDestroy(description);
}

void singles(Case given) { multiply<float, float, float>(given, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32); }
void halves(Case given) { multiply<__half, __half, float>(given, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F); }

struct Question {
    cudaDataType a, b, c, d, scale;
    cublasComputeType_t compute;
    int length = 32, padding = 0, turned = 1, by_rows = 0, epilogue = 1;
    // One more attribute, which is a pointer if it has no value.
    int attribute = CUBLASLT_MATMUL_DESC_POINTER_MODE, value = 0;
};

// Prints a dot if there is an algorithm, and else the status.
void ask(Question given) {
    cublasLtMatmulDesc_t description;
    cublasLtMatmulDescCreate(&description, given.compute, given.scale);
    const auto set = [&](int attribute, auto value) {
        cublasLtMatmulDescSetAttribute(description, cublasLtMatmulDescAttributes_t(attribute), &value, sizeof value);
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, given.turned & 1), set(CUBLASLT_MATMUL_DESC_TRANSB, given.turned >> 1);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, given.epilogue);
    if (given.epilogue & bias_flags) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, workspace);
    if (given.epilogue & aux_flag) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, workspace), set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t(1024));
    given.value < 0 ? set(given.attribute, workspace) : set(given.attribute, given.value);
    const cudaDataType types[] = {given.a, given.b, given.c, given.d};
    cublasLtMatrixLayout_t layouts[4];
    for (int i = 0; i < 4; ++i) {
        const int order = given.by_rows >> i & 1;
        cublasLtMatrixLayoutCreate(layouts + i, types[i], given.length, given.length, given.length + (given.padding >> i & 1) * 2);
        cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    }
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof(size_t));
    const int status = cublasLtMatmulAlgoGetHeuristic(handle, description, layouts[0], layouts[1], layouts[2], layouts[3], preference, 1, &best, &found);
    printf(found ? "." : "%x", status);
}

void refusals() {
    const cudaDataType h = CUDA_R_16F, bf = CUDA_R_16BF, f = CUDA_R_32F, d = CUDA_R_64F, c = CUDA_C_32F, i8 = CUDA_R_8I, i32 = CUDA_R_32I,
                       e4 = CUDA_R_8F_E4M3, e5 = CUDA_R_8F_E5M2;
    const cublasComputeType_t single = CUBLAS_COMPUTE_32F, whole = CUBLAS_COMPUTE_32I;
    for (cublasComputeType_t compute : {CUBLAS_COMPUTE_16F, single, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_64F, whole})
        for (cudaDataType scale : {h, f, d, i32}) {
            for (cudaDataType in : {h, bf, f, d, i8, e4, e5}) {
                for (cudaDataType out : {h, bf, f, d, i8, i32}) ask({in, in, out, out, scale, compute});
                ask({in, f, f, f, scale, compute}), ask({in, in, h, f, scale, compute}), ask({in, e5, h, e5, scale, compute}), printf(" ");
            }
            printf("\n");
        }
    const Question kinds[] = {{h, h, h, h, f, single},   {bf, bf, f, f, f, single}, {f, f, f, f, f, single},      {d, d, d, d, d, CUBLAS_COMPUTE_64F},
                              {c, c, c, c, c, single},   {i8, i8, f, f, f, single}, {i8, i8, i8, i8, f, whole},   {i8, i8, i32, i32, i32, whole},
                              {e4, e4, h, h, f, single}, {e4, e5, f, f, f, single}, {e4, e4, bf, e4, f, single}};
    for (Question kind : kinds)
        for (int length : {32, 1024}) {
            const auto vary = [&](Question question, int Question::*field, std::initializer_list<int> values) {
                question.length = length;
                for (int value : values) question.*field = value, ask(question);
                printf(" ");
            };
            for (int turned : {0, 1, 2, 3}) {
                kind.turned = turned;
                vary(kind, &Question::by_rows, {0, 1, 2, 3, 12, 13, 14, 15, 4});
                vary(kind, &Question::padding, {1, 2, 12});
                vary(kind, &Question::epilogue, {256, 512});
            }
            kind.turned = 1;
            vary(kind, &Question::epilogue, {2, 4, 32, 130, 136, 152, 160, 164, 192, 208});
            vary(kind, &Question::value, {1, 2, 3, 4});
            Question other = kind;
            other.by_rows = 12, vary(other, &Question::epilogue, {2, 4, 32, 160});
            other = kind, other.value = -1, vary(other, &Question::attribute, {17, 18, 19, 20, 21});
            other = kind, other.epilogue = 4, other.attribute = CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, vary(other, &Question::value, {h, bf, f, d});
            other = kind, other.attribute = CUBLASLT_MATMUL_DESC_TRANSC, vary(other, &Question::value, {1});
            printf("\n");
        }
}

int main() {
    cublasLtCreate(&handle);
    cudaMalloc(&workspace, workspace_bytes);
    const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
    const cublasLtEpilogue_t plain = CUBLASLT_EPILOGUE_DEFAULT;
    singles({"apart"});
    singles({"in place", plain, N, T, 0, 3, true});
    singles({"overwriting", plain, N, N, 0, 1, false, false, false, 0});
    singles({"rows", plain, N, N, 7, 1, true});
    singles({"rows apart", plain, T, N, 7, 2});
    singles({"mixed orders", plain, N, T, 1, 1, true});
    singles({"device scalars", CUBLASLT_EPILOGUE_BIAS, T, N, 0, 1, false, true});
    singles({"batched bias", CUBLASLT_EPILOGUE_BIAS, T, N, 0, 2, true});
    singles({"gelu, kept", CUBLASLT_EPILOGUE_GELU_AUX_BIAS});
    singles({"gelu's and the bias's gradient", CUBLASLT_EPILOGUE_DGELU_BGRAD, N, N});
    singles({"gradient from a", CUBLASLT_EPILOGUE_BGRADA, N, T});
    singles({"gradient from b", CUBLASLT_EPILOGUE_BGRADB, N, T});
    halves({"half relu, kept", CUBLASLT_EPILOGUE_RELU_AUX_BIAS});
    halves({"half relu's gradient", CUBLASLT_EPILOGUE_DRELU_BGRAD, N, N});
    halves({"half bias", CUBLASLT_EPILOGUE_BIAS});
    multiply<__half, __half, __half>({"all half"}, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F);
    multiply<double, double, double>({"double"}, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F);
    multiply<signed char, int, int>({"bytes", plain, T, N, 0, 1, false, false, false, 1}, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    multiply<__nv_fp8_e4m3, __half, float>({"fp8", plain, T, N, 0, 1, false, false, true}, CUDA_R_8F_E4M3, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
    refusals();

    cublasLtMatrixLayoutOpaque_t on_stack;
    uint64_t rows = 0;
    size_t written = 0;
    cublasLtMatrixLayoutInit(&on_stack, CUDA_R_32F, 7, 9, 8);
    cublasLtMatrixLayoutGetAttribute(&on_stack, CUBLASLT_MATRIX_LAYOUT_ROWS, &rows, sizeof rows, &written);
    printf("rows %d in %zu bytes; wrong size %d\n", int(rows), written,
           cublasLtMatrixLayoutSetAttribute(&on_stack, CUBLASLT_MATRIX_LAYOUT_ROWS, &rows, 4) == CUBLAS_STATUS_INVALID_VALUE);
    return cublasLtDestroy(handle) != CUBLAS_STATUS_SUCCESS;
}
