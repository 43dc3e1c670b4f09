// What nvcc accepts and clang rejects.
#include <cinttypes>
#include <cstdio>

// Only under HIP does `std` have a `real` here.
using namespace std;
typedef float real;

struct __builtin_align__(16) Scale {
    float factor;
};

// HIP has a function of this name and type, which returns the old value.
__device__ float atomicMax(float *address, float value) {
    atomicMax((int *)address, __float_as_int(value));
    return -1;
}

template <typename T>
__global__ void __maxnreg__(64) largest(real *out, const __grid_constant__ Scale scale, T count) {
    __device__ __shared__ float most;
    const float pair[2] = {threadIdx.x, count};
#pragma unroll
    register float sum = 0;
#pragma unroll
#pragma unroll 2
    for (int i = 0; i < 2; ++i) sum += pair[i] * scale.factor;
    most = 0;
    __syncthreads();
    out[1] = atomicMax(&most, sum);
    __syncthreads();
    out[0] = most;
}

int main() {
    real *out;
    cudaMallocManaged(&out, 2 * sizeof(real));
    largest<<<1, 64>>>(out, Scale{0.5f}, 7);
    cudaDeviceSynchronize();
    printf("%g %g %"PRIu64"\n", out[0], out[1], uint64_t(alignof(Scale)));
}
