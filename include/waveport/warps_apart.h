// Gives each warp of a kernel a wavefront of its own, so that one can run while another waits.
//
// This does nothing on a target with 32 lanes, or in a unit that does not define WP_WARPS_APART.
#pragma once

#include <waveport/thread_index.h>

#ifdef __HIPCC__
#ifndef WP_WARPS_APART
#define WP_START_APART(...) ((void)0)
#define WP_START_TOGETHER ((void)0)
#define wp_apart_threads(...) (__VA_ARGS__)
#define wp_apart_bound(...) (__VA_ARGS__)
#else
#include <waveport/launch.h>

namespace waveport {
namespace detail {

// Holds a kernel's entry in the list that each launch consults, for as long as the kernel's code is loaded.
class ApartEntry {
public:
    explicit ApartEntry(const void *kernel) : entry_(new wp_detail_apart_kernel{kernel, wp_detail_apart_kernels}) {
        wp_detail_apart_kernels = entry_;
    }
    ~ApartEntry() { entry_->kernel = nullptr; }

private:
    wp_detail_apart_kernel *entry_;
};

// To name this class is to have the kernel entered when the program starts.
template <typename Kernel, Kernel Address>
struct ApartKernel {
    static ApartEntry entry;
    using Use = std::integral_constant<ApartEntry *, &entry>;
};
template <typename Kernel, Kernel Address>
ApartEntry ApartKernel<Kernel, Address>::entry((const void *)Address);

}  // namespace detail
}  // namespace waveport

// Whether the thread stands for one of the program's.
__device__ __forceinline__ bool wp_start_apart(const char *file, unsigned line) {
    using namespace waveport::detail;
    if (!warps_share_wavefronts) return true;
    if (blockDim.z % 2 != 0)
        __assert_fail("on this GPU, the kernel's block has to be doubled along z", file, line, "warp-wait");
    if (WP_WARPS_APART == 2) is_kernel_apart() = true;
    // The last warp need not be full.
    return launched_rank() % 64 < 32 && 2 * rank_apart() < blockDim.x * blockDim.y * blockDim.z;
}

// It takes the kernel's own name.
#ifdef __HIP_DEVICE_COMPILE__
#define WP_START_APART(...) \
    if (!wp_start_apart(__FILE__, __LINE__)) return
#else
#define WP_START_APART(...) (void)sizeof(waveport::detail::ApartKernel<decltype(&__VA_ARGS__), &__VA_ARGS__>)
#endif
// For another kernel that shares code with such a one.
#define WP_START_TOGETHER \
    if (waveport::detail::warps_share_wavefronts) waveport::detail::is_kernel_apart() = false

// The lanes that a block of such a kernel takes up.
static inline int wp_apart_threads(int threads) { return wp_detail_has_64_lanes() ? 2 * threads : threads; }

constexpr int wp_apart_bound(int threads) {
    return !waveport::detail::warps_share_wavefronts ? threads : threads < 512 ? 2 * threads : 1024;
}
#endif
#endif
