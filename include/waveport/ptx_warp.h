// PTX's shuffles and warp registers, for a warp of 32 lanes.
#pragma once

#include <waveport/meeting.h>
#include <waveport/ptx.h>
#include <waveport/thread_index.h>
#include <waveport/warp.h>

namespace wp_ptx {

__device__ __forceinline__ uint32_t lanemask_eq() { return 1u << wp_lane_id(); }
__device__ __forceinline__ uint32_t lanemask_lt() { return lanemask_eq() - 1; }
__device__ __forceinline__ uint32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
__device__ __forceinline__ uint32_t lanemask_gt() { return ~lanemask_le(); }
__device__ __forceinline__ uint32_t lanemask_ge() { return ~lanemask_lt(); }

__device__ __forceinline__ uint32_t warpid() { return waveport::detail::rank_in_block() / WP_WARP_SIZE; }

enum ShuffleMode { up, down, bfly, idx };

struct Shuffled {
    uint32_t value;
    bool in_range;
};

// `bounds` holds the last lane in its low byte, and above it the lane bits that select a segment.
__device__ __forceinline__ Shuffled shfl(ShuffleMode mode, __attribute__((maybe_undef)) uint32_t value,
                                         uint32_t operand, uint32_t bounds, uint32_t members = ~0u) {
    const int lane = wp_lane_id(), step = operand & 31, segment = bounds >> 8 & 31;
    const int first = lane & segment, limit = first | (bounds & 31 & ~segment);
    const int source = mode == up     ? lane - step
                       : mode == down ? lane + step
                       : mode == bfly ? lane ^ step
                                      : first | (step & ~segment);
    const bool in_range = mode == up ? source >= limit : source <= limit;
    // With the bounds that CUDA's own shuffles use, it is one of them, and so open to cross_lane.h.
    const int width = 32 - segment, last = bounds & (width - 1);
    if (__builtin_constant_p(bounds) && !(width & (width - 1)) && last == (mode == up ? 0 : width - 1)) {
        return {mode == up     ? wp_shfl_up_sync(members, value, operand, width)
                : mode == down ? wp_shfl_down_sync(members, value, operand, width)
                : mode == bfly ? wp_shfl_xor_sync(members, value, operand, width)
                               : wp_shfl_sync(members, value, operand, width),
                in_range};
    }
    return {wp_shfl_sync(members, value, in_range ? source : lane), in_range};
}

}  // namespace wp_ptx
