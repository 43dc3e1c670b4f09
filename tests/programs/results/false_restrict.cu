// One buffer goes to two __restrict__ parameters, of a kernel and of its helper, and to two members of a struct.
#include <cstdio>

#define RESTRICT __restrict__

__device__ int take(const int *RESTRICT from, int *RESTRICT to) {
    const int old = *from;
    *to = old + 10;
    return old;
}

__global__ void step(const int *__restrict__ in, int *__restrict__ out, int *before) {
    before[threadIdx.x] = take(in + threadIdx.x, out + threadIdx.x);
    out[4 + threadIdx.x] = in[4 + threadIdx.x] * 2;
    if (threadIdx.x == 0) before[4] = take(in + 8, out + 8);
}

struct Buffers {
    const int *__restrict__ in;
    int *__restrict__ out;
};

__device__ void swap(const int *__restrict__ from, int *__restrict__ to) {
    const int first = from[0], second = from[1];
    to[0] = second, to[1] = first;
}

__global__ void swap_pairs(Buffers buffers) { swap(buffers.in + 2 * threadIdx.x, buffers.out + 2 * threadIdx.x); }

int main() {
    int *data, *before;
    cudaMallocManaged(&data, 9 * sizeof(int));
    cudaMallocManaged(&before, 5 * sizeof(int));
    for (int i = 0; i < 9; ++i) data[i] = i;
    int *same = data;
    step<<<1, 4>>>(data, same, before);
    swap_pairs<<<1, 4>>>(Buffers{data, data});
    cudaDeviceSynchronize();
    for (int i = 0; i < 9; ++i) printf("%d %d\n", data[i], before[i % 5]);
}
