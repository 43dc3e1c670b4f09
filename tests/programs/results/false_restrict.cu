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

// Each thread moves its values on by way of memory that both pointers lead to.
#define RELAY(name)                                                                  \
    __global__ void name(const int *__restrict__ in, int *__restrict__ out, int n) { \
        const int first = in[1], second = in[0];                                     \
        for (int i = 0; i < n; i++) out[i] = i ? second : first;                     \
    }
RELAY(by_elements)
RELAY(by_offset)
RELAY(by_table)
RELAY(by_view)
RELAY(by_pointer)

struct Owner {
    int *items;
    int *data() const { return items; }
};

template <typename Kernel>
void in_place(Kernel kernel, int *data) { kernel<<<1, 1>>>(data, data, 2); }

int main(int argc, char **) {
    int *data, *before;
    cudaMallocManaged(&data, 9 * sizeof(int));
    cudaMallocManaged(&before, 5 * sizeof(int));
    for (int i = 0; i < 9; ++i) data[i] = i;
    int *same = data;
    step<<<1, 4>>>(data, same, before);
    swap_pairs<<<1, 4>>>(Buffers{data, data});
    int *table[] = {data, data};
    const Owner owner{data + 4};
    by_elements<<<1, 1>>>(&data[0], &data[1], 2);
    by_offset<<<1, 1>>>(data, data + argc, 2);
    by_table<<<1, 1>>>(table[argc], table[argc - 1], 2);
    by_view<<<1, 1>>>(owner.data(), owner.data(), 2);
    in_place(by_pointer, data + 6);
    cudaDeviceSynchronize();
    for (int i = 0; i < 9; ++i) printf("%d %d\n", data[i], before[i % 5]);
}
