// The places are those of this file, though the port has more lines and other columns.
#include "compile_error.h"

template <typename T>
__device__ T first(T value) { return __shfl_sync(~0u, value, warpSize) + value.missing; }

__global__ void kernel(int *out) { *out = first(1); }

void host(void *memory) { cudaFree(memory); cudaFree(memory, 2); }
