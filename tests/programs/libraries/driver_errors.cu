// A call of the driver that fails leaves the runtime's last error as it was.
// nvcc: -L/usr/local/cuda/lib64/stubs -lcuda
#include <cuda.h>
#include <cstdio>

int main() {
    CUdevice device;
    CUdeviceptr memory;
    CUevent never;
    float milliseconds;
    cudaFree(nullptr), cuEventCreate(&never, 0);
    printf("%d", cuDeviceGet(&device, 99));
    printf(" %d", cuMemAlloc(&memory, size_t(1) << 60));
    printf(" %d", cuEventElapsedTime(&milliseconds, never, never));
    printf(" %d\n", cudaGetLastError());
    cudaSetDevice(99), cuMemAlloc(&memory, size_t(1) << 60);
    printf("%d\n", cudaGetLastError());

    const auto allocate = &cuMemAlloc;
    CUresult (*const pin)(void **, size_t, unsigned) = cuMemHostAlloc;
    decltype(::cuDeviceGet) *find = ::cuDeviceGet;
    printf("%d", allocate(&memory, size_t(1) << 60));
    printf(" %d", pin(nullptr, 8, 0));
    printf(" %d", find(&device, 99));
    printf(" %d\n", cudaGetLastError());
}
