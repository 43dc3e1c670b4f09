// Warps wait at a barrier in each branch of an `if`. The blocks are too large for a wavefront for each warp.
#include <cstdio>

template <int Group>
static __device__ __forceinline__ void combine(float2 *parts, int *calls) {
    constexpr int group = Group;
    if (group > 1 && threadIdx.y % group == 0) {
        constexpr int count = group > 2 ? group : 2;
        const int twice = 2 * count, first = threadIdx.y * 32 + threadIdx.x;
        float2 *const own = parts + first;
        float2 read[twice / 2];
#pragma unroll
        for (int i = 0; i < count; ++i) read[i] = own[32 * i];
        float sum = read[0].x;
        const int earlier = atomicAdd(calls + first, 1);
#pragma unroll
        for (int i = 1; i < count; ++i) sum += read[i].x * read[i].y;
        sum += __shfl_xor_sync(~0u, sum, 1);
        __syncthreads();
        static_assert(count <= 32, "");
        for (int i = 0; i < count; ++i) own[32 * i] = make_float2(sum, i + earlier);
    } else if (group > 1) {
        __syncthreads();
    }
}

template <int Group>
static __global__ void in_groups(int *out, int *calls) {
    __shared__ float2 parts[1024];
    const int t = threadIdx.y * 32 + threadIdx.x;
    parts[t] = make_float2(t % 37, t % 5);
    for (int round = 0; round < 2; ++round) {
        __syncthreads();
        combine<Group>(parts, calls);
    }
    __syncthreads();
    out[t] = parts[t].x + parts[t].y + calls[t];
}

__global__ void in_a_chain(int *out, int *) {
    __shared__ int table[64];
    const int warp = threadIdx.y, t = warp * 32 + threadIdx.x;
    out[t] = -1;
    if (warp > 1) {
        __syncthreads();
        const int value = table[t % 64];
        out[t] = value + warp;
    } else if (warp == 0) {
        table[t] = 3 * t;
        __syncthreads();
    } else {
        table[t] = 5 * t;
        __syncthreads();
    }
}

__global__ void after_the_first_warp(int *out, int *) {
    __shared__ int table[32];
    const int t = threadIdx.y * 32 + threadIdx.x;
    if (t < 32) {
        out[t] = table[t] = t * t;
        __syncthreads();
    } else {
        int index = 31 - t % 32;
        __syncthreads();
        out[t] = table[index];
    }
}

int main() {
    int *out;
    cudaMallocManaged(&out, 2048 * sizeof(int));
    void (*kernels[])(int *, int *) = {in_groups<1>, in_groups<2>, in_groups<4>, in_a_chain, after_the_first_warp};
    for (auto kernel : kernels) {
        cudaMemset(out, 0, 2048 * sizeof(int));
        kernel<<<1, dim3(32, 32)>>>(out, out + 1024);
        cudaDeviceSynchronize();
        unsigned digest = 0;
        for (int i = 0; i < 2048; ++i) digest = digest * 31 + out[i];
        printf("%08x %d %d %d\n", digest, out[1], out[33], out[1023]);
    }
}
