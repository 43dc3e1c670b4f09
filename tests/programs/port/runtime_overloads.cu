// Overloads and default arguments of CUDA's runtime that HIP lacks, and launch bounds with a second argument.
// The call of cudaGetErrorString on the device needs nvcc -rdc=true.
#include <cstdio>
#include <cuda_runtime.h>

template <int A, int B>
struct Product {
    static constexpr int value = A * B;
};

#define BOUNDS 128, 16

template <typename T, int STEP>
__global__ void __launch_bounds__(Product<8, 8>::value, 2) add(T *values) { values[threadIdx.x] += STEP; }

__global__ void __launch_bounds__(BOUNDS) twice(int *values) { values[threadIdx.x] *= 2; }

__global__ void describe(cudaError_t error) { printf("%s\n", cudaGetErrorString(error)); }

int main() {
    int *host, *mapped, *managed;
    cudaHostAlloc(&host, 64 * sizeof(int), cudaHostAllocMapped);
    cudaHostGetDevicePointer(&mapped, host, 0);
    for (int i = 0; i < 64; ++i) host[i] = i;

    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, add<int, 3>);
    printf("at most %d threads\n", attributes.maxThreadsPerBlock);
    cudaFuncSetCacheConfig(twice, cudaFuncCachePreferShared);
    cudaFuncSetAttribute(add<int, 3>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);

    void *arguments[] = {&mapped};
    cudaLaunchKernel(add<int, 3>, 1, 64, arguments);
    cudaLaunchKernel((const void *)twice, 1, 64, arguments, 0, 0);
    cudaEvent_t done;
    cudaEventCreate(&done, cudaEventDisableTiming);
    cudaEventRecord(done);
    cudaEventSynchronize(done);
    printf("%d %d\n", host[0], host[63]);

    cudaMallocManaged(&managed, 64 * sizeof(int));
    for (int i = 0; i < 64; ++i) managed[i] = i;
    cudaMemLocation location = {cudaMemLocationTypeDevice, 0};
    cudaMemAdvise(managed, 64 * sizeof(int), cudaMemAdviseSetPreferredLocation, location);
    cudaMemPrefetchAsync(managed, 64 * sizeof(int), location, 0);
    twice<<<1, 64>>>(managed);
    location.type = cudaMemLocationTypeHost;
    cudaMemPrefetchAsync(managed, 64 * sizeof(int), location, 0);
    cudaDeviceSynchronize();
    printf("%d\n", managed[63]);
    fflush(stdout);
    describe<<<1, 1>>>(cudaSuccess);
    cudaDeviceSynchronize();
    return cudaGetLastError() != cudaSuccess;
}
