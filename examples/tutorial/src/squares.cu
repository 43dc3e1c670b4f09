#include "squares.h"
#include "warp.cuh"

constexpr int BLOCK = 32;

static __global__ void add_squares(int *total, const int *values, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int part = warp_sum(i < count ? values[i] * values[i] : 0);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, part);
}

int sum_of_squares(const int *values, int count) {
    int *input, *total, sum;
    cudaMalloc(&input, count * sizeof(int));
    cudaMalloc(&total, sizeof(int));
    cudaMemcpy(input, values, count * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(total, 0, sizeof(int));
    add_squares<<<(count + BLOCK - 1) / BLOCK, BLOCK>>>(total, input, count);
    const cudaError_t status = cudaMemcpy(&sum, total, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(input);
    cudaFree(total);
    return status == cudaSuccess ? sum : -1;
}
