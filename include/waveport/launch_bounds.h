// __launch_bounds__ with CUDA's meaning. CUDA's second argument counts blocks on a multiprocessor, where HIP's
// counts wavefronts on one of a compute unit's four SIMDs. A third, the size of a cluster, is dropped.
// Also what the passes make of a known block size.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>

namespace waveport {
namespace detail {

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
constexpr long long wavefront_lanes = 32, most_wavefronts = 16;
#else
constexpr long long wavefront_lanes = 64, most_wavefronts = 8;
#endif

constexpr int possible_wavefronts(long long wanted) {
    return int(wanted < 1 ? 1 : wanted > most_wavefronts ? most_wavefronts : wanted);
}

constexpr int wavefronts_per_simd(long long block_threads, long long blocks, long long = 0) {
    return possible_wavefronts((blocks * ((block_threads + wavefront_lanes - 1) / wavefront_lanes) + 3) / 4);
}

constexpr int wavefronts_per_simd(long long block_threads) { return wavefronts_per_simd(block_threads, 1); }

constexpr int block_threads(long long threads, long long = 0, long long = 0) { return int(threads); }

}  // namespace detail
}  // namespace waveport

// The bound of a kernel whose launches have several block sizes.
constexpr long long wp_largest_block(long long threads) { return threads; }

template <class... Others>
constexpr long long wp_largest_block(long long first, long long second, Others... others) {
    return wp_largest_block(first < second ? second : first, others...);
}

// __syncthreads() for blocks of at most this many threads. The lanes of one wavefront run in step and see
// their own accesses in order, so there it is enough that the compiler keeps that order.
template <long long BlockThreads>
__device__ __forceinline__ void wp_syncthreads() {
    if (BlockThreads > waveport::detail::wavefront_lanes) return __syncthreads();
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The arguments go to functions whole, since one of them may hold a comma of its own.
#define WP_LAUNCH_BOUNDS(...)                                       \
    __launch_bounds__((waveport::detail::block_threads(__VA_ARGS__)), \
                      (waveport::detail::wavefronts_per_simd(__VA_ARGS__)))
#endif
