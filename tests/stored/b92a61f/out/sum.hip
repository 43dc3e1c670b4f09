#include <hip/hip_runtime.h>
#include "twice.cuh"

static __global__ void __launch_bounds__(128) sum(int *total) { atomicAdd(total, twice(threadIdx.x)); }

void add_up(int *total) { sum<<<1, 128>>>(total); }
