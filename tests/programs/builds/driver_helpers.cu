// The driver's contexts and occupancy, hints for the L2 cache, and a helper whose overload for the driver has a switch.
// nvcc: -lcuda
#define WITH_DRIVER
#include <cstdio>
#include <cuda.h>
#include <cuda_runtime.h>

#ifdef __DRIVER_TYPES_H__
static void show(const char *what, cudaError_t status) { printf("%s: runtime %d\n", what, status); }
#endif
#ifdef WITH_DRIVER
static void show(const char *what, CUresult status) { printf("%s: driver %d\n", what, status); }
#endif

__global__ void fill(int *out) { out[threadIdx.x] = threadIdx.x; }

// Only blocks of up to 96 threads fit.
static size_t bytes_of(int threads) { return threads <= 96 ? 30000 : 1 << 20; }

int main() {
    int *out, grid, block;
    cudaMalloc(&out, 4096);
    CUcontext context, popped;
    cuCtxGetCurrent(&context);
    show("push", cuCtxPushCurrent(context));
    show("pop", cuCtxPopCurrent(nullptr));
    cuCtxPushCurrent(context), cuCtxPopCurrent(&popped);
    printf("the same context: %d\n", popped == context);

    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void *)fill);
    show("fixed", cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 256));
    printf("%d threads, a grid: %d\n", block, grid > 0);
    show("by size", cuOccupancyMaxPotentialBlockSize(&grid, &block, function, bytes_of, 0, 0));
    printf("%d threads, a grid: %d\n", block, grid > 0);

    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamAttrValue value = {};
    cudaAccessPolicyWindow &window = value.accessPolicyWindow;
    window.base_ptr = out, window.num_bytes = 4096, window.hitRatio = 0.5f;
    window.hitProp = cudaAccessPropertyPersisting, window.missProp = cudaAccessPropertyStreaming;
    show("window", cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
    show("reset", cudaCtxResetPersistingL2Cache());
}
