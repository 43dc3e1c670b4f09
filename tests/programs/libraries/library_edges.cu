// The libraries' rarer routines, and their statuses and options as numbers.
// nvcc: -lcublas -lcublasLt -lcufft -lcusparse -L/usr/local/cuda/lib64/stubs -lnvidia-ml
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cufftXt.h>
#include <curand_kernel.h>
#include <cusparse.h>
#include <nvml.h>
#include <cmath>
#include <cstdio>
#include <initializer_list>

// Small whole numbers, whose sums and products are exact in any order.
template <class T> T *pattern(int count, int salt) {
    T *values;
    cudaMallocManaged(&values, count * sizeof(T));
    for (int i = 0; i < count; i++) values[i] = T(float((i * 7 + i / 5 + salt * 3) % 9 - 4));
    return values;
}

template <class T> T *listed(std::initializer_list<T> given) {
    T *values;
    cudaMallocManaged(&values, given.size() * sizeof(T));
    return (T *)memcpy(values, given.begin(), given.size() * sizeof(T));
}

template <class T> void show(const char *name, int status, const T *values, int count) {
    cudaDeviceSynchronize();
    double sum = 0.0007;
    for (int i = 0; i < count; i++) sum += double(float(values[i])) * (i % 13 + 1);
    printf("%s: %d, %.2f\n", name, status, sum);
}

void numbers(cublasHandle_t h) {
    float *a = pattern<float>(36, 1), *b = pattern<float>(36, 2), *c = pattern<float>(36, 3), one = 1;
    const auto gemm = cublasSgemm;
    for (int flags = 0; flags < 4; flags++)
        show("cast", gemm(h, cublasOperation_t(flags & 1), cublasOperation_t(flags >> 1), 6, 6, 6, &one, a, 6, b, 6, &one, c, 6), c, 36);
    struct {
        cublasFillMode_t fill;
        cublasOperation_t op;
    } zeroed = {};
    show("zeroed", cublasSsyrk(h, zeroed.fill, zeroed.op, 6, 6, &one, a, 6, &one, c, 6), c, 36);
    const cublasStatus_t mixed = cublasGemmEx(h, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, CUDA_R_32F, 2, b, CUDA_R_16F, 2, &one, c,
                                              CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    printf("statuses: %d %s %d\n", mixed, cublasGetStatusName(mixed), cublasSetPointerMode(h, cublasPointerMode_t(7)));
    printf("options: %d %d %d %d %d\n", CUBLAS_OP_C, CUBLAS_SIDE_RIGHT, CUBLAS_DIAG_UNIT, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLASLT_MATMUL_DESC_FAST_ACCUM);
    printf("texts: %s; %s; %s\n", cublasGetStatusString(mixed), cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT),
           cusparseGetErrorString(CUSPARSE_STATUS_ALLOC_FAILED));
    printf("last options: %d %d\n", CUFFT_FORMAT_UNDEFINED, CUSPARSE_CSR2CSC_ALG_DEFAULT);
    printf("types:");
    for (cudaDataType factors : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_R_32I, CUDA_R_8F_E4M3})
        for (cudaDataType result : {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F})
            for (cublasComputeType_t compute : {CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_64F}) {
                const double zero = 0;
                printf(" %d", cublasGemmEx(h, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &zero, a, factors, 2, b, factors, 2, &zero, c, result, 2,
                                           compute, CUBLAS_GEMM_DEFAULT));
            }
    printf("\n"), cudaDeviceSynchronize();
}

void compact(cublasHandle_t h) {
    double *band = pattern<double>(40, 1), *packed = pattern<double>(36, 2), *x = pattern<double>(16, 3), *y = pattern<double>(16, 4), two = 2;
    show("gbmv", cublasDgbmv(h, CUBLAS_OP_T, 5, 8, 1, 2, &two, band, 5, x, 1, &two, y, 2), y, 16);
    for (cublasFillMode_t fill : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
        show("sbmv", cublasDsbmv(h, fill, 8, 2, &two, band, 4, x, 1, &two, y, -1), y, 16);
        show("spr", cublasDspr(h, fill, 8, &two, x, 1, packed), packed, 36);
        show("tbmv", cublasDtbmv(h, fill, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, 8, 1, band, 3, x, 1), x, 16);
        show("tbsv", cublasDtbsv(h, fill, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, 8, 1, band, 3, x, 1), x, 16);
        show("tpmv", cublasDtpmv(h, fill, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 3, packed, x, 2), x, 16);
        show("tpsv", cublasDtpsv(h, fill, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 3, packed, x, 2), x, 16);
        cuDoubleComplex alpha = {1, 2}, *p = (cuDoubleComplex *)packed, *u = (cuDoubleComplex *)x, *v = (cuDoubleComplex *)band;
        show("hpr2", cublasZhpr2(h, fill, 4, &alpha, u, 1, v, 1, p), packed, 36);
        show("hpmv", cublasZhpmv(h, fill, 4, &alpha, p, u, 1, &alpha, (cuDoubleComplex *)y, 1), y, 16);
    }
}

void rotations_and_updates(cublasHandle_t h) {
    float *x = pattern<float>(64, 1), *y = pattern<float>(64, 2), *z = pattern<float>(64, 3), a = 3, b = -4, c, s, one = 1;
    cublasSrotg(h, &a, &b, &c, &s);
    printf("rotg: %.4f %.4f %.4f %.4f\n", a, b, c, s);
    for (float flag : {-1, 0, 1}) {
        const float parameters[] = {flag, 2, 1, -1, 3};
        show("rotm", cublasSrotm(h, 8, x, 2, y, 1, parameters), y, 64);
    }
    int64_t where = -1;
    cublasIsamax_64(h, 64, x, 1, &where);
    show("gemm_64", cublasSgemm_64(h, CUBLAS_OP_T, CUBLAS_OP_N, 8, 8, where % 8 + 1, &one, x, 8, y, 8, &one, z, 8), z, 64);
    show("syrkx", cublasSsyrkx(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 8, 4, &one, x, 8, x, 8, &one, z, 8), z, 64);
    cuComplex alpha = {1, 2}, *u = (cuComplex *)x, *v = (cuComplex *)y, *m = (cuComplex *)z;
    show("her2", cublasCher2(h, CUBLAS_FILL_MODE_UPPER, 5, &alpha, u, 1, v, 1, m, 5), z, 50);
    show("her2k", cublasCher2k(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, 5, 3, &alpha, u, 3, v, 3, &one, m, 5), z, 50);

    int info;
    double *tall = pattern<double>(12, 1), *weights = pattern<double>(3, 0), *right = pattern<double>(4, 2);
    show("geqrf", cublasDgeqrfBatched(h, 4, 3, listed({tall}), 4, listed({weights}), &info, 1), tall, 12);
    show("weights", info, weights, 3);
    tall = listed<double>({1, 1, 1, 1, 0, 1, 2, 3});
    show("gels", cublasDgelsBatched(h, CUBLAS_OP_N, 4, 2, 1, listed({tall}), 4, listed({right}), 4, &info, listed({7}), 1), right, 2);
}

template <class T> void set(cublasLtMatmulDesc_t matmul, cublasLtMatmulDescAttributes_t attribute, T value) {
    cublasLtMatmulDescSetAttribute(matmul, attribute, &value, sizeof value);
}

void light() {
    cublasLtHandle_t lt;
    cublasLtCreate(&lt);
    const auto square = [](cudaDataType type) {
        cublasLtMatrixLayout_t layout;
        cublasLtMatrixLayoutCreate(&layout, type, 16, 16, 16);
        return layout;
    };
    const auto bytes = square(CUDA_R_8F_E4M3), halves = square(CUDA_R_16F), floats = square(CUDA_R_32F);
    float one = 1, two = 2, *largest = listed({1e9f});
    void *workspace;
    cudaMalloc(&workspace, 1 << 25);
    cublasLtMatmulDesc_t matmul;
    cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    set(matmul, CUBLASLT_MATMUL_DESC_TRANSA, int32_t(1));
    half *c = pattern<half>(256, 3);
    __nv_fp8_e4m3 *d = pattern<__nv_fp8_e4m3>(256, 0);
    set(matmul, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, listed({0.75f})), set(matmul, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, largest);
    show("fp8", cublasLtMatmul(lt, matmul, &two, pattern<__nv_fp8_e4m3>(256, 1), bytes, pattern<__nv_fp8_e4m3>(256, 2), bytes, &one, c, halves,
                               d, bytes, nullptr, workspace, 1 << 25, 0), d, 256);
    show("largest", 0, largest, 1);

    cublasLtMatrixTransformDesc_t transform;
    const cublasOperation_t op = CUBLAS_OP_T;
    float *wide = pattern<float>(256, 4), *sum = pattern<float>(256, 0);
    cublasLtMatrixTransformDescCreate(&transform, CUDA_R_32F);
    cublasLtMatrixTransformDescSetAttribute(transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &op, sizeof op);
    show("transform", cublasLtMatrixTransform(lt, transform, &two, wide, floats, &one, pattern<float>(256, 5), square(CUDA_R_32F), sum, floats, 0), sum, 256);
}

void typed_plans() {
    cufftHandle real, small;
    size_t work;
    long long length = 16;
    double *spectrum = pattern<double>(72, 0);
    half *signal = pattern<half>(16, 2);
    cufftCreate(&real), cufftCreate(&small);
    cufftXtMakePlanMany(real, 1, &length, nullptr, 1, 1, CUDA_R_64F, nullptr, 1, 1, CUDA_C_64F, 4, &work, CUDA_C_64F);
    show("real", cufftXtExec(real, pattern<double>(64, 1), spectrum, CUFFT_FORWARD), spectrum, 72);
    length = 4;
    cufftXtMakePlanMany(small, 1, &length, nullptr, 1, 1, CUDA_C_16F, nullptr, 1, 1, CUDA_C_16F, 2, &work, CUDA_C_16F);
    show("half", cufftXtExec(small, signal, signal, CUFFT_INVERSE), signal, 16);
}

__global__ void philox_by_hand(float *out) {
    const uint4 counter = {threadIdx.x}, bits = curand_Philox4x32_10(counter, make_uint2(3, 4));
    out[threadIdx.x] = _curand_uniform(bits.x) + _curand_box_muller(bits.y, bits.z).y + bits.w * CURAND_2POW32_INV;
}

void searches(cublasHandle_t h) {
    printf("among NaNs:");
    for (float *x : {listed({NAN, 2.f, 3.f}), listed({3.f, NAN, 2.f}), listed({NAN, 0.f, 0.f}), listed({NAN, INFINITY, NAN}), listed({NAN, NAN, NAN})}) {
        int largest, least;
        cublasIsamax(h, 3, x, 1, &largest), cublasIsamin(h, 3, x, 1, &least);
        printf(" %d %d,", largest, least);
    }
    // Every second number counts, and the last search is replayed from a graph.
    double *wide = listed<double>({NAN, 9, 1, NAN, 2, 0, -5, 0, 3, 1});
    int64_t position;
    int *found = listed({0, 0});
    cublasIzamin_64(h, 5, (cuDoubleComplex *)wide, 1, &position);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    cudaStreamCreate(&stream), cublasSetStream(h, stream), cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
    cublasIdamin(h, 5, wide, 2, found);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cublasIdamax(h, 5, wide, 2, found + 1);
    cudaStreamEndCapture(stream, &graph), cudaGraphInstantiateWithFlags(&replay, graph, 0);
    cudaGraphLaunch(replay, stream), cudaStreamSynchronize(stream);
    cublasSetStream(h, nullptr), cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
    printf(" %d %d %d\n", int(position), found[0], found[1]);
}

void monitor() {
    unsigned count, index;
    nvmlDevice_t device;
    nvmlPciInfo_t pci;
    int major, minor;
    printf("monitor: %s", nvmlErrorString(nvmlDeviceGetCount(&count)));
    nvmlInit(), nvmlDeviceGetHandleByIndex(0, &device), nvmlDeviceGetPciInfo(device, &pci);
    printf(", %d", nvmlDeviceGetHandleByPciBusId(pci.busId, &device));
    nvmlDeviceGetIndex(device, &index), nvmlDeviceGetCudaComputeCapability(device, &major, &minor);
    printf(" %u %d.%d\n", index, major, minor);
}

int main() {
    cublasHandle_t handle;
    cublasCreate(&handle);
    numbers(handle), compact(handle), rotations_and_updates(handle), searches(handle), light(), typed_plans(), monitor();
    float *drawn = pattern<float>(8, 0);
    philox_by_hand<<<1, 8>>>(drawn);
    show("philox", 0, drawn, 8);
}
