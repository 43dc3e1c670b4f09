#include <cmath>
#include <cstdio>
#include "kernels.h"

// The last warp goes first.
__global__ void hand_on(int *values) {
    const int warp = (threadIdx.z * blockDim.y + threadIdx.y) * (blockDim.x / 32) + threadIdx.x / 32;
    const int warps = blockDim.x * blockDim.y * blockDim.z / 32;
    int before = 0;
    if (warp + 1 < warps) while ((before = *(volatile int *)&values[warp + 1]) == 0) {}
    before += __popc(__ballot_sync(~0u, threadIdx.x % 3 == 0));
    if (threadIdx.x % 32 == 0) atomicExch(&values[warp], before);
}

__global__ void report(const int *values, const char *label, const int *unused) {
    printf("%s %d %d\n", label, values[0], unused == nullptr);
}

struct Planner {
    float blocks;
    __device__ void start(int *values) const { ::hand_on<<<ceilf(blocks), 128>>>(values); }
};

__global__ void parent(int *values) {
    printf("parent\n");
    Planner{0.5f}.start(values);
    int *copy;
    cudaMalloc((void **)&copy, sizeof(int));
    *copy = 7;
    report<<<1, 1>>>(values, "child", NULL);
    report<< <1, 1, 0, cudaStreamTailLaunch>> >(copy, "tail", values);
}
