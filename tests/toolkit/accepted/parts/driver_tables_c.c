#include <cuda.h>
#include <cuda_runtime_api.h>

struct driver {
    CUresult (*cuMemAlloc)(CUdeviceptr *, size_t);
};

int fail_in_c(int way) {
    const struct driver table = {.cuMemAlloc = cuMemAlloc};
    CUdeviceptr memory;
    CUmodule module;
    if (way == 0) return cuMemAlloc(&memory, (size_t)1 << 60);
    return way == 1 ? table.cuMemAlloc(&memory, (size_t)1 << 60) : cuModuleLoad(&module, "absent.cubin");
}

struct runtime {
    cudaError_t (*cudaMalloc)(void **, size_t);
    cudaError_t (*cudaSetDevice)(int);
};

int use_runtime_in_c(void) {
    const struct runtime table = {.cudaMalloc = cudaMalloc, .cudaSetDevice = cudaSetDevice};
    void *memory;
    table.cudaSetDevice(99);
    return table.cudaMalloc(&memory, 4);
}
