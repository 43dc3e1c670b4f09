#pragma once
#include <cuda_runtime.h>

// Adds the numbers below `count`, a multiple of 32, to `*total`.
cudaError_t sum_below(int count, int *total);
