// __launch_bounds__ with CUDA's meaning. CUDA's second argument counts blocks on a multiprocessor, where HIP's
// counts wavefronts on one of a compute unit's four SIMDs. A third, the size of a cluster, is dropped.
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

// The arguments go to functions whole, since one of them may hold a comma of its own.
#define WP_LAUNCH_BOUNDS(...)                                       \
    __launch_bounds__((waveport::detail::block_threads(__VA_ARGS__)), \
                      (waveport::detail::wavefronts_per_simd(__VA_ARGS__)))
#endif
