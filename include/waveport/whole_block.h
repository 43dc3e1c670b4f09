// Stops the program if threads are absent from a block-wide algorithm that needs them. It would read shared memory that
// nothing has set, and hipCUB lays that out otherwise than CUB.
//
// The hazard checks take each function here for one barrier.
#pragma once

#include <waveport/meeting.h>

#ifdef __HIPCC__
__device__ __forceinline__ void wp_syncthreads_of_whole_block(const char *file = __builtin_FILE(),
                                                              unsigned line = __builtin_LINE()) {
    if (unsigned(wp_syncthreads_count(1)) != blockDim.x * blockDim.y * blockDim.z)
        __assert_fail("some threads of the block skip this algorithm, which needs them all", file, line, "partial-barrier");
}

// For an algorithm in which a thread's result comes from those before it, so that the last may be absent.
__device__ __forceinline__ void wp_syncthreads_of_first_threads(const char *file = __builtin_FILE(),
                                                                unsigned line = __builtin_LINE()) {
    const unsigned present = wp_syncthreads_count(1);
    const unsigned rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    if (present != blockDim.x * blockDim.y * blockDim.z && rank >= present)
        __assert_fail("some threads of the block skip this algorithm, and later ones need them", file, line, "partial-barrier");
}
#endif
