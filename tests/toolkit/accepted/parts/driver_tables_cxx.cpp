#include <cuda.h>
#include <cuda_runtime_api.h>

struct Driver {
    decltype(&::cuMemHostAlloc) cuMemHostAlloc = &::cuMemHostAlloc;
    CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) const { return ::cuMemAlloc(memory, bytes); }
};

int fail_in_cxx(int way) {
    const Driver driver;
    CUdeviceptr memory;
    if (way == 0) return driver.cuMemAlloc(&memory, size_t(1) << 60);
    return way == 1 ? driver.cuMemHostAlloc(NULL, 8, 0) : cuEventSynchronize(0);
}

struct Runtime {
    decltype(&::cudaMalloc) cudaMalloc = &::cudaMalloc;
    decltype(&::cudaFree) cudaFree = ::cudaFree;
    decltype(::cudaMemsetAsync) *cudaMemsetAsync = ::cudaMemsetAsync;
    cudaError_t cudaSetDevice(int device) const { return ::cudaSetDevice(device); }
};

// Only this header has the overloads, with which the types above would be ambiguous.
#include <cuda_runtime.h>

int use_runtime_in_cxx() {
    const Runtime api;
    void *memory;
    float *typed;
    api.cudaSetDevice(99), api.cudaMalloc(&memory, 4), api.cudaMemsetAsync(memory, 0, 4, 0);
    cudaMallocAsync(&typed, 4, 0), cudaMemsetAsync(typed, 0, 4), cudaMallocManaged(&typed, 4), cudaMallocHost(&typed, 4);
    return api.cudaFree(memory);
}
