// A program as people write them for nvcc. NVRTC takes none of its host code, and has none of its headers.
#include "cuda_runtime.h"
#include "whole_program.h"
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cuda_fp16.h>
#include <iostream>
#include <limits>
#include <vector>

using namespace std;

static vector<float> history;
typedef float *Floats;

static __global__ void __launch_bounds__(128) clamp_rows(Floats values, const Grid grid, uint64_t count) {
    __shared__ float row[WIDTH];
    row[threadIdx.x] = fminf(values[grid.index(blockIdx.x, threadIdx.x)], FLT_MAX);
    __syncthreads();
    values[threadIdx.x] = std::max(row[count % WIDTH], numeric_limits<float>::epsilon()) * sqrt(2) * M_PI;
}

namespace {
template <class T, int STEP> __global__ void fill(T *out, T value) { out[threadIdx.x * STEP] = value; }
}

template <class F> __global__ void apply(F function) { function(threadIdx.x); }

// With nvcc's <cmath>, mixed arguments are computed in double precision. Its 64-bit types are `long`.
__global__ void widen(__half *out, float x) {
    static_assert(sizeof(fmax(x, 0)) == sizeof(double) && sizeof(fmax(x, x)) == sizeof(float), "");
    static_assert(std::is_same<uint64_t, unsigned long>::value, "");
    *out = x;
}

int main() {
    float *values;
    cudaMalloc(&values, 4096);
    clamp_rows<<<2, WIDTH>>>(values, Grid("rows"), 3);
    cout << history.size() << endl;
    fill<float4, 2><<<1, 32>>>((float4 *)values, make_float4(1, 2, 3, 4));
    cudaDeviceSynchronize();
    apply<<<1, 32>>>([=] __device__(int i) { values[i] = 0; });
}
