// A thread's place in its block, which in a kernel with a wavefront for each warp is not the place that HIP gives it.
//
// Such a kernel is launched with twice the threads along z, and the upper half of each wavefront leaves at once. Its
// unit starts with a definition of WP_WARPS_APART: 1 if no other kernel comes here, and 2 if each says which it is.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>

#ifndef WP_WARPS_APART
#define wp_threadIdx threadIdx
#define wp_blockDim blockDim
#define wp_apart_threadIdx threadIdx
#define wp_apart_blockDim blockDim
#else
namespace waveport {
namespace detail {

#ifdef __GFX9__
constexpr bool warps_share_wavefronts = true;
#else
constexpr bool warps_share_wavefronts = false;
#endif

__device__ __forceinline__ bool &is_kernel_apart() {
    __shared__ bool is_apart;
    return is_apart;
}
// The hazard checks know this function by name.
__device__ __forceinline__ bool is_marked_apart() { return is_kernel_apart(); }
__device__ __forceinline__ bool are_warps_apart() {
    return warps_share_wavefronts && (WP_WARPS_APART == 1 || is_marked_apart());
}

__device__ __forceinline__ unsigned launched_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ unsigned rank_apart() { return launched_rank() / 64 * 32 + launched_rank() % 32; }

// It converts as HIP's own threadIdx does.
struct Index {
    unsigned x, y, z;

    __device__ operator uint3() const { return make_uint3(x, y, z); }
    __device__ operator dim3() const { return dim3(x, y, z); }
};

__device__ __forceinline__ Index thread_index(bool is_apart) {
    if (!is_apart) return {threadIdx.x, threadIdx.y, threadIdx.z};
    const unsigned rank = rank_apart();
    if (blockDim.y * blockDim.z == 2) return {rank, 0, 0};
    return {rank % blockDim.x, rank / blockDim.x % blockDim.y, rank / blockDim.x / blockDim.y};
}
__device__ __forceinline__ dim3 block_size(bool is_apart) {
    return dim3(blockDim.x, blockDim.y, blockDim.z >> is_apart);
}

}  // namespace detail
}  // namespace waveport

#define wp_threadIdx (waveport::detail::thread_index(waveport::detail::are_warps_apart()))
#define wp_blockDim (waveport::detail::block_size(waveport::detail::are_warps_apart()))
// For the body of a kernel whose warps are apart.
#define wp_apart_threadIdx (waveport::detail::thread_index(waveport::detail::warps_share_wavefronts))
#define wp_apart_blockDim (waveport::detail::block_size(waveport::detail::warps_share_wavefronts))
#endif

namespace waveport {
namespace detail {

__device__ __forceinline__ unsigned rank_in_block() {
    return (wp_threadIdx.z * blockDim.y + wp_threadIdx.y) * blockDim.x + wp_threadIdx.x;
}
__device__ __forceinline__ unsigned threads_in_block() { return blockDim.x * blockDim.y * wp_blockDim.z; }

}  // namespace detail
}  // namespace waveport
#endif
