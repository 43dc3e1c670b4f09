#include <hip/hip_runtime.h>
#ifdef __HIP_PLATFORM_AMD__
constexpr int LANES = 64;
#else
constexpr int LANES = 32;
#endif

__global__ void sum(int *values) {
    for (int step = LANES / 2; step > 0; step /= 2) values[threadIdx.x] += __shfl_down_sync(~0u, values[threadIdx.x], step);
}
