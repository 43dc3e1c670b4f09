// Relies on the ways that programs use the 16-bit and 8-bit floats beyond their intrinsics: through templates,
// casts, raw bits, shared memory and shuffles, with a stand-in of the program's own.
#include <algorithm>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

using namespace std;

typedef float Real;
const int N = 64, RESULTS = 4;

// A program's own overload beside CUDA's.
__device__ float __hmax(float a, float b) { return a > b ? a : b; }

template <class T, class Pair>
__global__ void compute(const T *in, float *out, T *total) {
    __shared__ Pair tile[N];
    const unsigned t = threadIdx.x;
    T x = __ldg(in + t), sum = 0;
    tile[t] = Pair{x, T(0.5f)};
    __syncthreads();
    const Pair other = tile[max(t, 3) - 3];
    sum += __hmax(other.x, static_cast<T>(2.0));
    sum = __hfma(sum, other.y, __shfl_xor_sync(0xffffffff, x, 1));
    out[t * RESULTS] = __hmax(float(sum), -1.0f);
    out[t * RESULTS + 1] = __low2float(__hmin2(other, __shfl_down_sync(0xffffffff, other, 2)));
    out[t * RESULTS + 2] = float(__nv_fp8_e4m3(x)) + int(x) + double(x);
    out[t * RESULTS + 3] = (x >= sum) + 2 * (other > tile[t] - Pair{T(9), T(1)});
    atomicAdd(total, t % 2 ? 1.0f : 2.0f);
}

template <class T, class Pair>
void run(const char *name) {
    T in[N], total = 0.0f, *dIn, *dTotal;
    float out[N * RESULTS], *dOut;
    for (int i = 0; i < N; ++i) in[i] = min(Real(i * 7 % 23) - 9, 10.5f) * 0.75f;
    cudaMalloc(&dIn, sizeof(in));
    cudaMalloc(&dOut, sizeof(out));
    cudaMalloc(&dTotal, sizeof(total));
    cudaMemcpy(dIn, in, sizeof(in), cudaMemcpyHostToDevice);
    cudaMemcpy(dTotal, &total, sizeof(total), cudaMemcpyHostToDevice);
    compute<T, Pair><<<1, N>>>(dIn, dOut, dTotal);
    cudaMemcpy(out, dOut, sizeof(out), cudaMemcpyDeviceToHost);
    cudaMemcpy(&total, dTotal, sizeof(total), cudaMemcpyDeviceToHost);
    printf("%s: total %g, sums", name, float(total));
    for (int k = 0; k < RESULTS; ++k) {
        double sum = 0;
        for (int t = 0; t < N; ++t) sum += out[t * RESULTS + k] * (t + 1);
        printf(" %.4f", sum);
    }
    printf("\n");
}

int main() {
    run<half, half2>("half");
    run<nv_bfloat16, nv_bfloat162>("bfloat16");
    const __half_raw one = CUDART_ONE_FP16;
    const __nv_bfloat16_raw third = __float2bfloat16_ru(1.0f / 3);
    printf("bits %04x %04x\n", one.x, third.x);
    return cudaGetLastError() != cudaSuccess;
}
