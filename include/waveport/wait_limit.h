// The last resort against a wait that never ends, because it keeps the thread that it waits for from running.
#pragma once

#ifndef WP_MOST_POLLS
#define WP_MOST_POLLS 0x80000000u
#endif

// A wait for the host may last for hours, unless it may hold up the host or a thread that has something to write.
#ifdef WP_LIMITS_ALL_WAITS
#define WP_DETAIL_LIMITS(scope) true
#else
#define WP_DETAIL_LIMITS(scope) (scope != wp_cuda::thread_scope_system)
#endif

#ifdef __HIPCC__
#include <hip/hip_runtime.h>

namespace waveport {
namespace detail {

// The hazard checks know this function by name, and so do not take its test for a way out of the loop.
__device__ __forceinline__ unsigned count_poll(unsigned polls, const char *file, unsigned line) {
    if (polls == WP_MOST_POLLS)
        __assert_fail("this wait does not end: on an AMD GPU it holds up the other threads of its wavefront, "
                      "and the host too if kernels of its file launch others", file, line, "warp-wait");
    return polls + 1;
}

}  // namespace detail
}  // namespace waveport

struct wp_wait_limit {
    __host__ __device__ __forceinline__ void poll(const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
#ifdef __HIP_DEVICE_COMPILE__
        polls = waveport::detail::count_poll(polls, file, line);
#endif
    }

    unsigned polls = 0;
};
#else
struct wp_wait_limit {
    void poll(const char * = nullptr, unsigned = 0) {}
};
#endif
