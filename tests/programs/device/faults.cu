// Goes wrong in the way that its argument names.
#include <cassert>
#include <cstdio>
#include <string>

__device__ void put(int *row, int column) { row[column] = __shfl_sync(0xffffffff, column, 0); }

__global__ void fill(int *values) { put(values + blockIdx.x * blockDim.x, threadIdx.x); }

__global__ void stage(int *values) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = values[0];
}

__global__ void waitAcrossBarrier(volatile int *flag) {
    if (threadIdx.x >= 64) {
        while (*flag == 0) {}
    }
    __syncthreads();
    *flag = 1;
}

__global__ void lock(int *mutex) {
    while (atomicCAS(mutex, 0, 1) != 0) {}
    atomicExch(mutex, 0);
}

__global__ void check(int limit) {
    if (threadIdx.x == 0) printf("checking block %d\n", blockIdx.x);
    assert(blockIdx.x * blockDim.x + threadIdx.x < limit);
}

int main(int, char **argv) {
    const std::string mistake = argv[1];
    int *values, host[100];
    cudaMalloc(&values, sizeof host);
    cudaMemset(values, 0, sizeof host);
    printf("started\n");
    if (mistake == "overrun") fill<<<2, 64>>>(values);
    if (mistake == "lds") stage<<<1, 64, 200>>>(values);
    if (mistake == "barrier") waitAcrossBarrier<<<1, 128>>>(values);
    if (mistake == "spin") lock<<<1, 64>>>(values);
    if (mistake == "assert") check<<<2, 64>>>(70);
    if (mistake == "unimplemented") cudaIpcGetMemHandle(nullptr, values);
    cudaFree(values);
    if (mistake == "freed") fill<<<1, 64>>>(values);
    if (mistake == "freed-copy") cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost);
    printf("finished\n");
}
