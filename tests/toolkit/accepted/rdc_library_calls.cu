// Two relocatable files that each print, allocate and wait for the whole grid.
// nvcc: -rdc=true parts/rdc_library_calls_part.cu
#include <cooperative_groups.h>
#include <cstdio>

__device__ int total_of_blocks(int *counts);

__global__ void count(int *counts) {
    counts[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    const int total = total_of_blocks(counts);
    if (blockIdx.x == 0) printf("total %d\n", total);
}

int main() {
    int *counts;
    cudaMalloc(&counts, 3 * sizeof(int));
    void *arguments[] = {&counts};
    cudaLaunchCooperativeKernel((void *)count, 3, 1, arguments);
    return cudaDeviceSynchronize();
}
