// nvcc: -rdc=true
// In a file with launches from the device, kernels that launch nothing still run beside the host.
#include <cstdio>

__global__ void child(int *total, int amount) { atomicAdd(total, amount); }
__global__ void parent(int *total) { child<<<1, 64>>>(total, threadIdx.x + 1); }

// Each side answers the other in one word.
__global__ void shakes_hands(volatile int *word) {
    *word = 1;
    __threadfence_system();
    while (*word != 2) {}
    *word = 3;
}

__global__ void waits_as_a_block(volatile int *word, int *total) {
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0) seen = *word;
        __syncthreads();
    } while (seen != 4);
    atomicAdd(total, seen);
}

int main() {
    volatile int *word;
    int *total, sum;
    cudaHostAlloc((void **)&word, sizeof(int), cudaHostAllocMapped);
    cudaMalloc(&total, sizeof(int));
    cudaMemset(total, 0, sizeof(int));
    *word = 0;
    parent<<<1, 3>>>(total);
    shakes_hands<<<1, 1>>>(word);
    while (*word != 1) {}
    *word = 2;
    cudaDeviceSynchronize();
    printf("%d\n", *word);
    waits_as_a_block<<<1, 96>>>(word, total);
    *word = 4;
    cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost);
    printf("%d\n", sum);
}
