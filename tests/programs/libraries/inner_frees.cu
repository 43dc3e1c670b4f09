// A pointer into the middle of a buffer frees nothing.
// nvcc: -L/usr/local/cuda/lib64/stubs -lcuda
#include <cuda.h>
#include <cstdio>

void show(const char *name, int inner, int whole) { printf("%s: %d %d\n", name, inner, whole); }
#define TRY(release, pointer) (inner = release(pointer + 256), show(#release, inner, release(pointer)))
#define FREE_ASYNC(pointer) cudaFreeAsync(pointer, 0)

int main() {
    char *memory;
    CUdeviceptr address;
    int inner;
    cudaMalloc(&memory, 1024), TRY(cudaFree, memory);
    printf("%d\n", cudaGetLastError());
    cudaMallocManaged(&memory, 1024), TRY(cudaFree, memory);
    cudaMallocHost(&memory, 1024), TRY(cudaFreeHost, memory);
    cudaMallocAsync(&memory, 1024, 0), TRY(FREE_ASYNC, memory);
    cuMemAlloc(&address, 1024), TRY(cuMemFree, address);
    cuMemAllocHost((void **)&memory, 1024), TRY(cuMemFreeHost, memory);
}
