// Launches that CUDA refuses keep their errors, until the program reads them, and the limits are CUDA's.
#include <cstdio>
#include <initializer_list>

__global__ void mark(int *ran) { *ran = 1; }

// An index can be copied and changed.
__global__ void other(int *ran) {
    auto place = blockIdx;
    auto size = blockDim;
    place.x++, size.y++;
    *ran = place.x + size.y;
}

__global__ void with_array(int *ran) {
    __shared__ int words[8192];
    words[threadIdx.x] = 1;
    __syncthreads();
    *ran = words[threadIdx.x ^ 1];
}

int *ran;

__global__ void __launch_bounds__(128) bounded(int *ran) { *ran = 1; }

void launch(const char *label, dim3 grid, dim3 block, size_t shared_bytes) {
    *ran = 0;
    mark<<<grid, block, shared_bytes>>>(ran);
    const bool waited = cudaDeviceSynchronize() == cudaSuccess, peeked = cudaPeekAtLastError() != cudaSuccess;
    const bool failed = cudaGetLastError() != cudaSuccess, again = cudaGetLastError() != cudaSuccess;
    printf("%s: ran %d, waited %d, error %d %d %d\n", label, *ran, waited, peeked, failed, again);
}

int main() {
    cudaMallocManaged(&ran, sizeof *ran);
    launch("no blocks", 0, 32, 0);
    launch("2048 threads", 1, 2048, 0);
    launch("65 threads along z", 1, dim3(1, 1, 65), 0);
    launch("65536 blocks along y", dim3(1, 65536), 1, 0);
    launch("2^31 blocks", 1u << 31, 1024, 0);
    launch("48 KiB", 1, 32, 48 << 10);
    launch("60 KiB", 1, 32, 60 << 10);
    launch("100 KiB", 1, 32, 100 << 10);
    printf("1 MiB allowed: %d\n", !cudaFuncSetAttribute(mark, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    cudaGetLastError();
    printf("200 KiB allowed: %d\n", !cudaFuncSetAttribute(mark, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
    launch("60 KiB of 200", 1, 32, 60 << 10);
    launch("201 KiB of 200", 1, 32, 201 << 10);
    for (int bytes : {60 << 10, 0}) {
        other<<<1, 32, bytes>>>(ran);
        cudaDeviceSynchronize();
        printf("%d bytes for another kernel: ran %d, error %d\n", bytes, *ran, cudaGetLastError());
    }
    for (int bytes : {20000, 16 << 10}) {
        *ran = 0;
        with_array<<<1, 32, bytes>>>(ran);
        cudaDeviceSynchronize();
        printf("%d bytes beside 32 KiB: ran %d, error %d\n", bytes, *ran, cudaGetLastError());
    }

    bounded<<<1, 256>>>(ran);
    printf("beyond the bounds: %d\n", cudaGetLastError());
    printf("stack %d, ", cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
    printf("own peer %d, ", cudaDeviceEnablePeerAccess(0, 0));
    printf("last %d\n", cudaGetLastError());

    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    int major, minor, runtime, tcc;
    cudaGetDeviceProperties(&properties, 0);
    cudaFuncGetAttributes(&attributes, mark);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
    cudaRuntimeGetVersion(&runtime);
    printf("limits: %d %d %d %zu\n", properties.maxGridSize[1], properties.maxGridSize[2], properties.maxThreadsDim[2],
           properties.sharedMemPerBlock);
    printf("capability %d.%d, kernel %d %d, %d bytes\n", major, minor, attributes.ptxVersion, attributes.binaryVersion,
           attributes.maxDynamicSharedSizeBytes);
    printf("runtime as compiled: %d\n", runtime == CUDART_VERSION);
    printf("TCC driver known: %d\n", !cudaDeviceGetAttribute(&tcc, cudaDevAttrTccDriver, 0));
    size_t printf_bytes;
    cudaDeviceGetLimit(&printf_bytes, cudaLimitPrintfFifoSize);
    printf("printf buffer: %zu\n", printf_bytes);
#if defined(CUDA_VERSION) || defined(__clang__) || __GNUC__ < 5 || __has_include(<hip/hip_runtime.h>)
    puts("a branch that nvcc does not take");
#endif
}
