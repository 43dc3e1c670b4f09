// Each warp's sum, by a shuffle tree, and its count of multiples of three, by a ballot.
#include <cstdio>

__global__ void sumWarps(int *sums) {
    int value = threadIdx.x;
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    sums[threadIdx.x] = __shfl_sync(0xffffffff, value, 0);
}

__global__ void countWarps(int *counts) {
    unsigned votes = __ballot_sync(0xffffffff, threadIdx.x % 3 == 0 && threadIdx.x > 10);
    counts[threadIdx.x] = __popc(votes);
}

int main() {
    int *sums, *counts, host[2][64];
    cudaMalloc(&sums, sizeof host[0]);
    cudaMalloc(&counts, sizeof host[1]);
    sumWarps<<<1, 64>>>(sums);
    countWarps<<<1, 64>>>(counts);
    cudaMemcpy(host[0], sums, sizeof host[0], cudaMemcpyDeviceToHost);
    cudaMemcpy(host[1], counts, sizeof host[1], cudaMemcpyDeviceToHost);
    printf("sums %d %d, counts %d %d\n", host[0][0], host[0][32], host[1][0], host[1][32]);
}
