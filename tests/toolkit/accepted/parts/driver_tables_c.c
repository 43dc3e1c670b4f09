#include <cuda.h>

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
