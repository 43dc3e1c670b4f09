// What nvcc accepts and clang by itself does not.
#include <cstdio>
#include <cuda.h>
#ifdef OTHER_VENDOR
#include "parts/other_vendor.h"
#else
#include <cuda_bf16.h>
#endif
#include <cuda_fp4.h>
#define QUOTED(path) #path
#define PART(name) QUOTED(parts/name.h)
#include PART(named_by_macro)

#ifdef __CUDA_ARCH__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif
ANYWHERE inline int triple(int x) { return 3 * x; }

__host__ __device__ int declared_for_both(int x);
int declared_for_both(int x) { return x + 1; }

template <class T, int N>
struct Tile {
    using Element = T;
    template <int Shift>
    static __device__ int scaled(int x) { return (x << Shift) * N; }
};
template <class T>
__device__ int bytes_of() { return sizeof(T); }

template <class Traits>
__global__ void keywords(int *out, int amount) {
    out[0] = bytes_of<Traits::Element>() + Traits::scaled<2>(triple(declared_for_both(1)));
    out[1] = 1 << amount;
    out[2] = nv_bfloat16(1.006f) == nv_bfloat16(1.0078125f);
}

struct Range {
    int low = 99, high = -99;
};

__global__ void shared_constructors(int *out, const float *in, int count) {
    static __shared__ Range ranges[64], whole;
    const auto set = [=](int value) { ranges[threadIdx.x].high = value; };
    set(threadIdx.x * 37 % 61);
    __syncthreads();
    if (threadIdx.x != 0) return;
    whole.high = 0;
    for (int i = 0; i < 64; ++i) whole.high += ranges[i].high;
    float best = in[0];
    for (int i = 1; i < count; ++i) best = fmaxf(best, in[i]);
    out[0] = whole.high, out[1] = best;
}

__managed__ int hits = 5, bins[2] = {1, 2};
__global__ void add(int *to, int amount) { *to += amount, bins[1] += 1; }

void managed_addresses() {
    static int *table[] = {&hits, &bins[1]};
    add<<<1, 1>>>(table[0], 10);
    cudaDeviceSynchronize();
    printf("managed %d %d\n", *table[0], *table[1]);
}

void driver_pointers() {
    CUdeviceptr base = 0;
    const int values[2] = {4, 5};
    int last = 0;
    cuMemAlloc(&base, 256);
    const CUdeviceptr aligned = (base + 1 + 63) & ~CUdeviceptr(63);
    cuMemcpyHtoD(aligned, values, sizeof values);
    add<<<1, 1>>>((int *)aligned + 1, 2);
    cuMemcpyDtoH(&last, aligned + sizeof(int), sizeof last);
    printf("driver %d %d\n", int(aligned - base), last);
    cuMemFree(base);
}

void graph_update(int *out) {
    cudaStream_t stream;
    cudaGraph_t graphs[3];
    cudaStreamCreate(&stream);
    for (int i = 0; i < 3; ++i) {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
        for (int launch = 0; launch <= i / 2; ++launch) add<<<1, 1, 0, stream>>>(out, 5 + i);
        cudaStreamEndCapture(stream, &graphs[i]);
    }
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo same, longer;
    cudaGraphInstantiate(&executable, graphs[0], 0);
    cudaGraphExecUpdate(executable, graphs[1], &same);
    *out = 0;
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
    const bool fails = cudaGraphExecUpdate(executable, graphs[2], &longer) == cudaErrorGraphExecUpdateFailure;
    printf("graph %d %d %d %d\n", *out, same.result, fails, longer.result);
}

// Each float whose low 20 bits are 0 or 1, which has every tie and its neighbour.
__host__ __device__ void digest_tiny_formats(unsigned *digests) {
    for (unsigned i = 0; i < 8192; ++i) {
        const unsigned bits = i / 2 << 20 | i % 2;
        float x;
        memcpy(&x, &bits, sizeof x);
        const float2 pair = float2(__nv_fp4x2_e2m1(make_float2(x, 2 * x)));
        const unsigned results[] = {
            unsigned(__nv_fp4_e2m1(x).__x << 8 | __nv_cvt_double_to_fp4(x, __NV_E2M1, cudaRoundZero)),
            unsigned(int(4 * pair.x + 64 * pair.y)),
            __nv_fp4x4_e2m1(make_float4(x, 1, -3, x / 2)).__x,
            __nv_cvt_float_to_e8m0(x, __NV_NOSAT, cudaRoundPosInf),
            __nv_cvt_float2_to_e8m0x2(make_float2(x, 3), __NV_SATFINITE, cudaRoundZero),
            __nv_cvt_double_to_e8m0(3.0 * x, __NV_NOSAT, i & 2 ? cudaRoundZero : cudaRoundPosInf),
            __nv_cvt_e8m0_to_bf16raw(i).x,
        };
        for (int kind = 0; kind < 7; ++kind) digests[kind] = 31 * (i ? digests[kind] : 0) + results[kind];
    }
}
__global__ void tiny_formats(unsigned *digests) { digest_tiny_formats(digests); }

int main() {
    int *out = managed<int>(4);
    keywords<Tile<double, 3>><<<1, 1>>>(out, 40);
    cudaDeviceSynchronize();
    printf("keywords %d %d %d\n", out[0], out[1], out[2]);

    float *in = managed<float>(64);
    for (int i = 0; i < 64; ++i) in[i] = i * 29 % 53;
    shared_constructors<<<1, 64>>>(out, in, 64);
    cudaDeviceSynchronize();
    printf("shared %d, largest %d\n", out[0], out[1]);

    managed_addresses();
    driver_pointers();
    graph_update(out);

    unsigned *digests = managed<unsigned>(7), on_host[7];
    tiny_formats<<<1, 1>>>(digests);
    cudaDeviceSynchronize();
    digest_tiny_formats(on_host);
    for (int kind = 0; kind < 7; ++kind) printf("tiny %d: %08x %08x\n", kind, digests[kind], on_host[kind]);
}
