#include <cuda.h>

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
