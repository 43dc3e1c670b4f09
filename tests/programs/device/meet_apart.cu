// Lanes of one mask that NVIDIA's GPUs pair across trips or branches. The argument picks the kernel.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
namespace cg = cooperative_groups;

__device__ int swapped(int value) { return __shfl_xor_sync(~0u, value, 1); }

__global__ void in_trips(int *values) {
    const int value = values[threadIdx.x];
    for (int i = 0; i < 4; i++) {
        if (value % 4 != i) continue;
        values[threadIdx.x] = swapped(value);
    }
}

__global__ void in_branches(int *values) {
    const auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    int &value = values[threadIdx.x];
    if (threadIdx.x % 32 < 16) value = tile.shfl_xor(value, 16);
    else value = 3 * tile.shfl_xor(value + 1, 16);
}

__global__ void after_skipping(int *values) {
    int value = values[threadIdx.x];
    if (value % 2) value += __shfl_xor_sync(~0u, value, 2);
    values[threadIdx.x] = __shfl_xor_sync(~0u, value, 1);
}

__device__ int swapped_if(bool takes_part, int value) { return takes_part ? __shfl_xor_sync(~0u, value, 1) : value; }

__global__ void in_two_calls(int *values) {
    const int value = values[threadIdx.x];
    values[threadIdx.x] = swapped_if(value % 2 == 0, swapped_if(value % 2 == 1, value));
}

// In rows of 48 threads, the second warp has lanes on both sides.
__global__ void in_ragged_rows(int *values) {
    int value = values[threadIdx.x];
    if (threadIdx.x / 32 == 0) value = __shfl_xor_sync(~0u, value, 16);
    else value = 3 * __shfl_xor_sync(~0u, value + 1, 16);
    if (threadIdx.y == 1) values[threadIdx.x] = value;
}

__global__ void with_computed_masks(int *values) {
    int value = values[threadIdx.x];
    if (value % 2) value += __shfl_xor_sync(0xffffu << (threadIdx.x & 16), value, 2);
    values[threadIdx.x] = __shfl_xor_sync(0xffffu << (threadIdx.x & 16), value, 1);
}

#define SWAP_ODD_THEN_ALL(value)                                       \
    {                                                                  \
        if (value % 2) value += 2 * __shfl_xor_sync(~0u, value, 2);    \
        value = __shfl_xor_sync(~0u, value, 1);                        \
    }

__global__ void in_macro(int *values) { SWAP_ODD_THEN_ALL(values[threadIdx.x]) }

int main(int, char **arguments) {
    int host[64], *values;
    for (int i = 0; i < 64; i++) host[i] = i;
    cudaMalloc(&values, sizeof host);
    cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice);
    switch (atoi(arguments[1])) {
    case 0: in_trips<<<1, 64>>>(values); break;
    case 1: in_branches<<<1, 64>>>(values); break;
    case 2: after_skipping<<<1, 64>>>(values); break;
    case 3: in_two_calls<<<1, 64>>>(values); break;
    case 4: in_ragged_rows<<<1, dim3(12 * atoi(arguments[1]), 2)>>>(values); break;
    case 5: with_computed_masks<<<1, 64>>>(values); break;
    case 6: in_macro<<<1, 64>>>(values); break;
    }
    cudaDeviceSynchronize();
    puts("went on");
}
