// Barriers for some of a block's warps, which AMD's hardware lacks: PTX's named ones, and those of large tiles.
//
// Their counters are in shared memory, so a kernel that uses them starts with wp_reset_barriers(). A unit whose kernels
// do so starts with a definition of WP_RESETS_BARRIERS.
#pragma once

#include <waveport/phases.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {

// The named barriers come first, and then one for each possible tile of 64 threads or more.
constexpr unsigned named_barriers = 16, counted_barriers = named_barriers + 32;

__device__
    __attribute__((error("a barrier for part of a block needs the fix barrier-counters, which "
                         "`--passes none --emit hip` does not make"))) void
    counters_are_never_reset();

__device__ __forceinline__ PhaseWord *barrier_counters() {
    __shared__ PhaseWord counters[counted_barriers];
#ifndef WP_RESETS_BARRIERS
    counters_are_never_reset();
#endif
    return counters;
}

__device__ __forceinline__ void sync_warps(unsigned barrier, unsigned threads) {
    PhaseWord *const word = barrier_counters() + barrier;
    phases::await<wp_cuda::thread_scope_block>(word, phases::arrive_as_warp(word, threads), whole_phase);
}

}  // namespace detail
}  // namespace waveport

__device__ __forceinline__ void wp_reset_barriers() {
#ifdef WP_RESETS_BARRIERS
    using namespace waveport::detail;
    if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0)
        for (unsigned barrier = 0; barrier < counted_barriers; ++barrier) barrier_counters()[barrier] = 0;
    __syncthreads();
#endif
}

__device__ __forceinline__ void wp_barrier_sync_count(unsigned barrier, unsigned threads) {
    waveport::detail::sync_warps(barrier % waveport::detail::named_barriers, threads);
}

__device__ __forceinline__ void wp_barrier_arrive_count(unsigned barrier, unsigned threads) {
    using namespace waveport::detail;
    phases::arrive_as_warp(barrier_counters() + barrier % named_barriers, threads);
}
#endif
