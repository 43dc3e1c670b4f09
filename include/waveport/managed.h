// Keeps clang from taking the address of a __managed__ variable for a constant.
#pragma once

#include <hip/hip_runtime.h>

template <class T>
__host__ __device__ inline T &wp_at_run_time(T &variable) {
    return variable;
}
