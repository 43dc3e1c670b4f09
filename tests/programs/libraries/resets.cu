// A reset gives the device's variables their initial values again.
// nvcc: -L/usr/local/cuda/lib64/stubs -lcuda
#include <cuda.h>
#include <cstdio>

#define COUNTER(name) namespace counters { __device__ int name = 10; }

struct Pair {
    int first = 5, second = 6;
};

__constant__ int scale = 2;
__device__ int launches, table[3] = {1, 2, 3}, *chosen = &table[1];
static __device__ volatile int flags[100] = {0};
namespace {
__device__ Pair pair;
}
COUNTER(calls)
__managed__ int seen, shared[2] = {7, 8};

template <class T>
__device__ T total;

__device__ int *__restrict__ unaliased;

#ifdef MIXED_MACRO
#define COUNTERS __managed__ int for_both; __device__ int for_device;
COUNTERS
#endif

__global__ void show() {
    printf("%d %d %d %d %d %d", scale, launches++, (*chosen++)++, flags[99], pair.second++, counters::calls++);
    printf(" %d %d\n", seen++, shared[1]++);
    flags[99] = 1;
#ifdef STATIC_LOCAL
    static int count;
    ++count;
#elif defined(TEMPLATE)
    ++total<int>;
#endif
}

// The headers for textures and for resets have to get along.
__device__ float fetch(cudaTextureObject_t texture) { return tex1Dfetch<float>(texture, 0); }

void show_twice() { show<<<1, 1>>>(), show<<<1, 1>>>(), cudaDeviceSynchronize(); }

int main() {
    int value = 3;
    shared[1] = 20;
    cudaMemcpyToSymbol(scale, &value, sizeof value);
    show_twice();
    cudaDeviceReset();
    show_twice();
    cudaDeviceReset();
    cudaMemcpyFromSymbol(&value, table, sizeof value, sizeof value);
    printf("%d\n", value);
    show_twice();
    void *buffer;
    cudaPointerAttributes attributes;
    cudaMalloc(&buffer, 64 << 20);
    cuDevicePrimaryCtxReset(0);
    cudaFree(nullptr), cudaPointerGetAttributes(&attributes, buffer);
    printf("the buffer is %s\n", attributes.type == cudaMemoryTypeDevice ? "kept" : "gone");
    show_twice();
    printf("%d\n", cudaGetLastError());
    cudaDeviceReset();
}
