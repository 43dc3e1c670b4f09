// Gives each warp of a kernel a wavefront of its own, so that one can run while another waits.
//
// This does nothing on a target with 32 lanes, or in a unit that does not define WP_WARPS_APART.
#pragma once

#include <waveport/thread_index.h>

#ifdef __HIPCC__
#ifndef WP_WARPS_APART
#define WP_START_APART ((void)0)
#define WP_START_TOGETHER ((void)0)
#define wp_apart(...) __VA_ARGS__
#define wp_apart_bound(...) (__VA_ARGS__)
#else
#include <waveport/launch_limits.h>

// Whether the thread stands for one of the program's.
__device__ __forceinline__ bool wp_start_apart(const char *file, unsigned line) {
    using namespace waveport::detail;
    if (!warps_share_wavefronts) return true;
    if (blockDim.z % 2 != 0)
        __assert_fail("this kernel's block has to be given as wp_apart(block)", file, line, "warp-wait");
    if (WP_WARPS_APART == 2) is_kernel_apart() = true;
    // The last warp need not be full.
    return launched_rank() % 64 < 32 && 2 * rank_apart() < blockDim.x * blockDim.y * blockDim.z;
}

#define WP_START_APART \
    if (!wp_start_apart(__FILE__, __LINE__)) return
// For another kernel that shares code with such a one.
#define WP_START_TOGETHER \
    if (waveport::detail::warps_share_wavefronts) waveport::detail::is_kernel_apart() = false

// The block to launch such a kernel with.
static inline dim3 wp_apart(dim3 block) {
    const wp_detail_launch launch = {dim3(), block, 0};
    int device = 0, lanes = 0;
    if (!wp_detail_has_cuda_shape(launch) || hipGetDevice(&device) != hipSuccess ||
        hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, device) != hipSuccess || lanes != 64)
        return block;
    if (wp_detail_count(block) > WP_MOST_THREADS / 2 || block.z > WP_MOST_THREADS_Z / 2)
        wp_detail_stop(launch, "warps that wait for each other need a wavefront each, which halves the largest block");
    return dim3(block.x, block.y, 2 * block.z);
}

constexpr int wp_apart_bound(int threads) {
    return !waveport::detail::warps_share_wavefronts ? threads : threads < 512 ? 2 * threads : 1024;
}
#endif
#endif
