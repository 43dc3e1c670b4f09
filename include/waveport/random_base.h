// What the random number headers share. They are plain C++, and give the same numbers on the host and on the device.
#pragma once

#ifndef __cplusplus
#error "the port of cuRAND is C++: compile this file as C++"
#endif

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define WP_DETAIL_RANDOM __host__ __device__ inline
#else
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>
#define WP_DETAIL_RANDOM inline
#endif
#include <math.h>

namespace waveport {
namespace random {

typedef unsigned int u32;
typedef unsigned long long u64;

}  // namespace random
}  // namespace waveport
