// cuBLAS's common calls, in each type. The data are small integers, so most results are exact in any order of summing.
// nvcc: -lcublas
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cmath>
#include <cstdio>

cublasHandle_t handle;
constexpr int size = 512, m = 4, n = 5, k = 3, ld = 8;
constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
constexpr cublasSideMode_t left = CUBLAS_SIDE_LEFT, right = CUBLAS_SIDE_RIGHT;
constexpr cublasDiagType_t unit = CUBLAS_DIAG_UNIT, stored = CUBLAS_DIAG_NON_UNIT;

// A complex number is two reals, so one set of buffers serves both.
template <class Real> struct Buffers {
    Real *a, *b, *c, *d, **pointers;
    int parts;

    explicit Buffers(int parts = 1) : parts(parts) {
        for (Real **buffer : {&a, &b, &c, &d}) cudaMallocManaged(buffer, size * sizeof(Real));
        cudaMallocManaged(&pointers, 8 * sizeof(Real *));
        for (int i = 0; i < 2; ++i)
            pointers[i] = a + 64 * i * parts, pointers[2 + i] = b + 64 * i * parts, pointers[4 + i] = c + 64 * i * parts;
        fill();
    }
    void fill() {
        for (int i = 0; i < size; ++i) {
            a[i] = float(i * 7 % 11 - 4 ?: 2), b[i] = float(i * 5 % 7 - 3), c[i] = float(i * 3 % 5 - 2), d[i] = 0.f;
        }
    }
    void show(const char *name, cublasStatus_t status) {
        cudaDeviceSynchronize();
        double sum = 0;
        for (int i = 0; i < size; ++i) sum += (i % 13 + 1) * double(c[i]) + (i % 3 + 1) * double(d[i]);
        status == CUBLAS_STATUS_SUCCESS ? printf(" %s=%.1f", name, sum + 0.01) : printf(" %s=%s", name, cublasGetStatusName(status));
        fill();
    }
};

#define OPERANDS(Real, Type, parts)                                                              \
    Buffers<Real> data(parts);                                                                   \
    Type *a = (Type *)data.a, *b = (Type *)data.b, *c = (Type *)data.c, *d = (Type *)data.d;     \
    Type **as = (Type **)data.pointers, **bs = as + 2, **cs = as + 4;                            \
    alignas(16) const Real scalars[] = {2, 1, -1, 3, 0, 0};                                      \
    const Type *alpha = (const Type *)scalars, *beta = (const Type *)(scalars + 2), *zero = (const Type *)(scalars + 4)

#define ANY_TYPE(axpy, copy, scal, swap, gemv, gemvBatched, gemvStridedBatched, symv, syr, trmv, trsv, gemm, gemmBatched,  \
                 gemmStridedBatched, symm, syrk, syr2k, trmm, trsm, trsmBatched, geam, dgmm, getrf, getrs, getri)          \
    data.show("axpy", axpy(handle, 9, alpha, a, 2, c, -3));                                                                \
    data.show("copy", copy(handle, 9, a, -1, c, 2));                                                                       \
    data.show("scal", scal(handle, 9, alpha, c, 2));                                                                       \
    data.show("swap", swap(handle, 9, d, 1, c, 2));                                                                        \
    data.show("gemv", gemv(handle, N, m, n, alpha, a, ld, b, 2, beta, c, 1));                                              \
    data.show("gemv", gemv(handle, H, m, n, alpha, a, ld, b, -1, beta, c, 2));                                             \
    data.show("gemvBatched", gemvBatched(handle, T, m, n, alpha, as, ld, bs, 1, beta, cs, 1, 2));                          \
    data.show("gemvStrided", gemvStridedBatched(handle, N, m, n, alpha, a, ld, 40, b, 1, 7, beta, c, 1, 9, 3));            \
    data.show("symv", symv(handle, lower, n, alpha, a, ld, b, 1, beta, c, 1));                                             \
    data.show("syr", syr(handle, upper, n, alpha, b, 2, c, ld));                                                           \
    data.show("trmv", trmv(handle, upper, T, stored, n, a, ld, c, 2));                                                     \
    data.show("trsv", trsv(handle, lower, N, unit, k, a, ld, c, 1));                                                       \
    data.show("gemm", gemm(handle, N, N, m, n, k, alpha, a, ld, b, ld, beta, c, ld));                                      \
    data.show("gemm", gemm(handle, H, T, m, n, k, alpha, a, ld, b, ld, beta, c, m));                                       \
    data.c[0] = NAN, data.show("overwrite", gemm(handle, N, N, m, n, k, alpha, a, ld, b, ld, zero, c, ld));                \
    data.show("empty", gemm(handle, N, N, m, n, 0, alpha, a, ld, b, ld, beta, c, ld));                                     \
    data.show("gemmBatched", gemmBatched(handle, T, N, m, n, k, alpha, as, ld, bs, ld, beta, cs, ld, 2));                  \
    data.show("gemmStrided", gemmStridedBatched(handle, N, H, m, n, k, alpha, a, ld, 0, b, ld, 30, beta, c, ld, 50, 3));   \
    data.show("symm", symm(handle, right, upper, m, n, alpha, a, ld, b, ld, beta, c, ld));                                 \
    data.show("syrk", syrk(handle, lower, T, n, k, alpha, a, ld, beta, c, ld));                                            \
    data.show("syr2k", syr2k(handle, upper, N, n, k, alpha, a, ld, b, ld, beta, c, ld));                                   \
    data.show("trmm", trmm(handle, left, lower, H, unit, m, n, alpha, a, ld, b, ld, c, ld));                               \
    data.show("trsm", trsm(handle, left, upper, N, stored, k, n, alpha, a, ld, c, ld));                                    \
    data.show("trsm", trsm(handle, right, lower, H, stored, m, k, alpha, a, ld, c, ld));                                   \
    data.show("trsmBatched", trsmBatched(handle, left, lower, T, unit, k, n, alpha, as, ld, cs, ld, 2));                   \
    data.show("geam", geam(handle, H, N, m, n, alpha, a, ld, beta, c, ld, c, ld));                                         \
    data.show("geam", geam(handle, T, N, m, n, alpha, a, ld, zero, nullptr, ld, c, ld));                                   \
    data.show("dgmm", dgmm(handle, right, m, n, a, ld, b, 2, c, ld));                                                      \
    {                                                                                                                      \
        int *pivots, info = -9;                                                                                            \
        cudaMallocManaged(&pivots, 16 * sizeof(int));                                                                      \
        data.a[0] = 0.5f, getrf(handle, k, as, ld, pivots, pivots + 8, 2);                                                 \
        data.show("getrs", getrs(handle, T, k, 2, as, ld, pivots, cs, ld, &info, 2));                                      \
        printf(" pivots=%d%d%d,%d%d%d info=%d,%d,%d", pivots[0], pivots[1], pivots[2], pivots[3], pivots[4], pivots[5],    \
               pivots[8], pivots[9], info);                                                                                \
        data.a[0] = 0.5f, getrf(handle, k, as, ld, pivots, pivots + 8, 1);                                                 \
        data.show("getri", getri(handle, k, as, ld, pivots, cs, ld, pivots + 8, 1));                                       \
    }

void singles() {
    OPERANDS(float, float, 1);
    ANY_TYPE(cublasSaxpy, cublasScopy, cublasSscal, cublasSswap, cublasSgemv, cublasSgemvBatched, cublasSgemvStridedBatched,
             cublasSsymv, cublasSsyr, cublasStrmv, cublasStrsv, cublasSgemm, cublasSgemmBatched, cublasSgemmStridedBatched,
             cublasSsymm, cublasSsyrk, cublasSsyr2k, cublasStrmm, cublasStrsm, cublasStrsmBatched, cublasSgeam, cublasSdgmm,
             cublasSgetrfBatched, cublasSgetrsBatched, cublasSgetriBatched)
    data.show("ger", cublasSger(handle, m, n, alpha, a, 1, b, 2, c, ld));
    data.show("rot", cublasSrot(handle, 9, c, 1, d, 2, alpha, beta));
    float dot, sum, norm;
    int largest, least;
    cublasSdot(handle, 20, a, 1, b, -2, &dot), cublasSasum(handle, 20, a, 3, &sum), cublasSnrm2(handle, 20, a, 1, &norm);
    cublasIsamax(handle, 20, a, 1, &largest), cublasIsamin(handle, 20, a, 2, &least);
    printf(" %g %g %.3f %d %d\n", dot, sum, norm, largest, least);

    // Scalars on the device are read in stream order, also when a graph is replayed.
    cudaStream_t stream, asked;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cublasSetStream(handle, stream), cublasGetStream(handle, &asked);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    cublasSdot(handle, 3, a, 1, c, 1, d), cudaDeviceSynchronize();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    cublasSdot(handle, 3, a, 1, c, 1, d), cublasSaxpy(handle, 9, d, b, 1, c, 1);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream), cudaGraphLaunch(executable, stream);
    data.show("graph", asked == stream ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST), cublasSetStream(handle, nullptr);

    float host[24] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    data.show("setVector", cublasSetVector(4, sizeof(float), host, 3, c, 2));
    data.show("setMatrix", cublasSetMatrix(2, 3, sizeof(float), host, 4, c, ld));
    cublasGetVector(3, sizeof(float), a, 2, host, 1), cublasGetMatrixAsync(2, 2, sizeof(float), b, ld, host + 3, 3, stream);
    cudaStreamSynchronize(stream);
    for (int i = 0; i < 9; ++i) printf(" %g", host[i]);
    printf("\n");
}

void doubles() {
    OPERANDS(double, double, 1);
    ANY_TYPE(cublasDaxpy, cublasDcopy, cublasDscal, cublasDswap, cublasDgemv, cublasDgemvBatched, cublasDgemvStridedBatched,
             cublasDsymv, cublasDsyr, cublasDtrmv, cublasDtrsv, cublasDgemm, cublasDgemmBatched, cublasDgemmStridedBatched,
             cublasDsymm, cublasDsyrk, cublasDsyr2k, cublasDtrmm, cublasDtrsm, cublasDtrsmBatched, cublasDgeam, cublasDdgmm,
             cublasDgetrfBatched, cublasDgetrsBatched, cublasDgetriBatched)
    double norm;
    data.d[0] = 3e200, data.d[1] = 4e200, cublasDnrm2(handle, 2, d, 1, &norm);
    printf(" %g\n", norm);
}

void complex_numbers() {
    OPERANDS(double, cuDoubleComplex, 2);
    ANY_TYPE(cublasZaxpy, cublasZcopy, cublasZscal, cublasZswap, cublasZgemv, cublasZgemvBatched, cublasZgemvStridedBatched,
             cublasZsymv, cublasZsyr, cublasZtrmv, cublasZtrsv, cublasZgemm, cublasZgemmBatched, cublasZgemmStridedBatched,
             cublasZsymm, cublasZsyrk, cublasZsyr2k, cublasZtrmm, cublasZtrsm, cublasZtrsmBatched, cublasZgeam, cublasZdgmm,
             cublasZgetrfBatched, cublasZgetrsBatched, cublasZgetriBatched)
    data.show("dscal", cublasZdscal(handle, 9, scalars, c, 1));
    data.show("geru", cublasZgeru(handle, m, n, alpha, a, 1, b, 2, c, ld));
    data.show("gerc", cublasZgerc(handle, m, n, alpha, a, 1, b, 2, c, ld));
    data.show("hemv", cublasZhemv(handle, upper, n, alpha, a, ld, b, 1, beta, c, 1));
    data.show("her", cublasZher(handle, lower, n, scalars, b, 1, c, ld));
    data.show("hemm", cublasZhemm(handle, left, lower, m, n, alpha, a, ld, b, ld, beta, c, ld));
    data.show("herk", cublasZherk(handle, upper, H, n, k, scalars, a, ld, scalars + 2, c, ld));
    data.show("3m", cublasZgemm3m(handle, N, H, m, n, k, alpha, a, ld, b, ld, beta, c, ld));
    cuDoubleComplex plain, conjugated;
    double sum, norm;
    int largest;
    cublasZdotu(handle, 9, a, 1, b, 1, &plain), cublasZdotc(handle, 9, a, 1, b, 1, &conjugated);
    cublasDzasum(handle, 9, a, 1, &sum), cublasDznrm2(handle, 9, a, 1, &norm), cublasIzamax(handle, 9, a, 1, &largest);
    printf(" %g %g %g %g %g %.6f %d\n", plain.x, plain.y, conjugated.x, conjugated.y, sum, norm, largest);
}

void mixed_types() {
    Buffers<float> singles;
    Buffers<__half> halves;
    Buffers<__nv_bfloat16> brains;
    Buffers<signed char> bytes;
    Buffers<int> words;
    const float alpha[] = {2, 1}, beta[] = {-1, 3};
    const __half half_alpha = 2.f, half_beta = -1.f;
    const int int_alpha = 2, int_beta = -1;
#define GEMM_EX(from, from_type, to, to_type, alpha, beta, compute, algorithm)                                     \
    to.show(#compute, cublasGemmEx(handle, T, N, m, n, 8, alpha, from.a, from_type, ld, from.b, from_type, ld, \
                                       beta, to.c, to_type, ld, compute, algorithm))
    for (cublasComputeType_t compute : {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_16F,
                                            CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32}) {
        GEMM_EX(singles, CUDA_R_32F, singles, CUDA_R_32F, alpha, beta, compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP);
        GEMM_EX(brains, CUDA_R_16BF, brains, CUDA_R_16BF, alpha, beta, compute, CUBLAS_GEMM_DEFAULT);
    }
    const cudaDataType old_style_32 = CUDA_R_32F;
    const cublasComputeType_t compute16 = CUBLAS_COMPUTE_16F_PEDANTIC, compute32 = CUBLAS_COMPUTE_32F, compute_i = CUBLAS_COMPUTE_32I;
    GEMM_EX(singles, CUDA_C_32F, singles, CUDA_C_32F, alpha, beta, compute32, CUBLAS_GEMM_ALGO0_TENSOR_OP);
    GEMM_EX(halves, CUDA_R_16F, singles, CUDA_R_32F, alpha, beta, old_style_32, cublasGemmAlgo_t(99));
    GEMM_EX(halves, CUDA_R_16F, halves, CUDA_R_16F, &half_alpha, &half_beta, compute16, CUBLAS_GEMM_DFALT);
    GEMM_EX(bytes, CUDA_R_8I, words, CUDA_R_32I, &int_alpha, &int_beta, compute_i, CUBLAS_GEMM_DEFAULT);
    singles.show("sgemmEx", cublasSgemmEx(handle, N, N, m, n, k, alpha, halves.a, CUDA_R_16F, ld, halves.b, CUDA_R_16F, ld,
                                          beta, singles.c, CUDA_R_32F, ld));
    halves.show("batchedEx", cublasGemmBatchedEx(handle, N, N, m, n, k, alpha, (void **)halves.pointers, CUDA_R_16F, ld,
                                                 (void **)halves.pointers + 2, CUDA_R_16F, ld, beta, (void **)halves.pointers + 4,
                                                 CUDA_R_16F, ld, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    singles.show("stridedEx", cublasGemmStridedBatchedEx(handle, N, T, m, n, k, alpha, singles.a, CUDA_R_32F, ld, 32, singles.b,
                                                         CUDA_R_32F, ld, 32, beta, singles.c, CUDA_R_32F, ld, 64, 3,
                                                         CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
    halves.show("hgemmStrided", cublasHgemmStridedBatched(handle, N, N, m, n, k, &half_alpha, halves.a, ld, 32, halves.b, ld,
                                                          32, &half_beta, halves.c, ld, 64, 2));
    halves.show("axpyEx", cublasAxpyEx(handle, 9, alpha, CUDA_R_32F, halves.a, CUDA_R_16F, 1, halves.c, CUDA_R_16F, 2, CUDA_R_32F));
    halves.show("scalEx", cublasScalEx(handle, 9, alpha, CUDA_R_32F, halves.c, CUDA_R_16F, 2, CUDA_R_32F));
    __half dot, norm;
    cublasDotEx(handle, 9, halves.a, CUDA_R_16F, 1, halves.b, CUDA_R_16F, 1, &dot, CUDA_R_16F, CUDA_R_32F);
    cublasNrm2Ex(handle, 9, halves.a, CUDA_R_16F, 1, &norm, CUDA_R_16F, CUDA_R_32F);
    printf(" %g %.2f\n", float(dot), float(norm));
}

void settings() {
    const int reduction = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    for (int mode : {int(CUBLAS_TENSOR_OP_MATH), int(CUBLAS_PEDANTIC_MATH), int(CUBLAS_TF32_TENSOR_OP_MATH),
                     CUBLAS_TF32_TENSOR_OP_MATH | reduction, reduction, int(CUBLAS_DEFAULT_MATH)}) {
        cublasMath_t kept;
        const cublasStatus_t status = cublasSetMathMode(handle, cublasMath_t(mode));
        cublasGetMathMode(handle, &kept);
        printf("mode %d: %d, %d\n", mode, status, kept);
    }
    char *workspace;
    int version = 0, major = 0;
    cudaMalloc(&workspace, 1 << 22);
    printf("workspace %d\n", cublasSetWorkspace(handle, workspace, 1 << 22));
    cublasGetVersion(handle, &version), cublasGetProperty(MAJOR_VERSION, &major);
    printf("version %d\n", version / 10000 == major && major == CUBLAS_VER_MAJOR);
}

int main() {
    cublasCreate(&handle);
    settings();
    singles();
    doubles();
    complex_numbers();
    mixed_types();
    return cublasDestroy(handle) != CUBLAS_STATUS_SUCCESS;
}
