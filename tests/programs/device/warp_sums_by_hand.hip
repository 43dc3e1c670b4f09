// warp_sums.cu, ported by hand. NAIVE_SHUFFLE and NAIVE_BALLOT each put a usual mistake in.
#include <cstdio>
#include <hip/hip_runtime.h>

__global__ void sumWarps(int *sums) {
    int value = threadIdx.x;
#ifdef NAIVE_SHUFFLE
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down(value, offset);
    sums[threadIdx.x] = __shfl(value, 0);
#else
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down(value, offset, 32);
    sums[threadIdx.x] = __shfl(value, 0, 32);
#endif
}

__global__ void countWarps(int *counts) {
#ifdef NAIVE_BALLOT
    unsigned votes = __ballot(threadIdx.x % 3 == 0 && threadIdx.x > 10);
#else
    unsigned votes = __ballot(threadIdx.x % 3 == 0 && threadIdx.x > 10) >> (__lane_id() & 32);
#endif
    counts[threadIdx.x] = __popc(votes);
}

int main() {
    int *sums, *counts, host[2][64];
    hipMalloc(&sums, sizeof host[0]);
    hipMalloc(&counts, sizeof host[1]);
    sumWarps<<<1, 64>>>(sums);
    countWarps<<<1, 64>>>(counts);
    hipMemcpy(host[0], sums, sizeof host[0], hipMemcpyDeviceToHost);
    hipMemcpy(host[1], counts, sizeof host[1], hipMemcpyDeviceToHost);
    printf("sums %d %d, counts %d %d\n", host[0][0], host[0][32], host[1][0], host[1][32]);
}
