#include <sum.h>
#include "warp.cuh"

__global__ void add_up(int *total) {
    int part = warp_sum(threadIdx.x);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, part);
}

cudaError_t sum_below(int count, int *total) {
    add_up<<<1, count>>>(total);
    return cudaDeviceSynchronize();
}
