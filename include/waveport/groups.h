// CUDA's cooperative groups, on 32-lane warps.
//
// HIP's own have other ranks and masks on a 64-lane wavefront, and lack most collectives. These keep CUDA's
// names, so the two headers cannot be used in one file.
#pragma once

#include <waveport/thread_index.h>
#include <waveport/warp.h>

#ifdef __HIPCC__
namespace cooperative_groups {
// Keeps the symbols apart from those of HIP's classes, which another file of the program may use.
inline namespace wp_groups {
class thread_group;
class thread_block;
class coalesced_group;
template <unsigned Size, typename Parent = void>
class thread_block_tile;
}  // namespace wp_groups
}  // namespace cooperative_groups

namespace waveport {
namespace detail {

__device__ __forceinline__ unsigned long long rank_of_block() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
__device__ __forceinline__ unsigned long long blocks_in_grid() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }

// The first `count` lanes, for a count from 1 to 32.
__device__ __forceinline__ unsigned first_lanes(unsigned count) { return ~0u >> (32 - count); }

__device__ __forceinline__ unsigned rank_among(unsigned members) {
    return __builtin_popcount(members & ((1u << wp_lane_id()) - 1));
}

// The lane of the member with this rank, found by bisection.
__device__ __forceinline__ unsigned lane_of_rank(unsigned members, unsigned rank) {
    unsigned lane = 0;
#pragma unroll
    for (unsigned step = 16; step > 0; step >>= 1)
        if (unsigned(__builtin_popcount(members & first_lanes(lane + step))) <= rank) lane += step;
    return lane;
}

// From a bit for each lane to a bit for each rank.
__device__ inline unsigned lanes_to_ranks(unsigned members, unsigned lanes) {
    if (members == ~0u) return lanes;
    unsigned ranks = 0;
    for (unsigned left = lanes & members; left != 0; left &= left - 1)
        ranks |= 1u << __builtin_popcount(members & ((left & -left) - 1));
    return ranks;
}

// Builds groups and reads their lanes, which CUDA's interface does not offer.
struct groups {
    template <typename Group, typename... Parts>
    static __device__ __forceinline__ Group make(Parts... parts) {
        return Group(parts...);
    }
    template <typename Group>
    static __device__ __forceinline__ unsigned lanes(const Group &group) {
        return group.lanes();
    }
    static __device__ cooperative_groups::thread_group tile(const cooperative_groups::thread_group &, unsigned);
};

}  // namespace detail
}  // namespace waveport

namespace cooperative_groups {
inline namespace wp_groups {

// Any group, with its kind known only at run time. The optimiser nearly always knows it.
class thread_group {
public:
    __device__ unsigned long long num_threads() const {
        using namespace waveport::detail;
        if (kind_ == in_warp) return __builtin_popcount(lanes_);
        return (kind_ == grid ? blocks_in_grid() : 1) * threads_in_block();
    }
    __device__ unsigned long long size() const { return num_threads(); }
    __device__ unsigned long long thread_rank() const {
        using namespace waveport::detail;
        if (kind_ == in_warp) return rank_among(lanes_);
        return (kind_ == grid ? rank_of_block() : 0) * threads_in_block() + rank_in_block();
    }
    __device__ __forceinline__ void sync() const {
        if (kind_ == in_warp) wp_syncwarp(lanes_);
        else if (kind_ == block) __syncthreads();
        else __ockl_grid_sync();
    }

protected:
    enum Kind { in_warp, block, grid };

    __device__ explicit thread_group(Kind kind) : kind_(kind) {}
    __device__ thread_group(unsigned lanes, unsigned meta_rank, unsigned meta_size)
        : kind_(in_warp), lanes_(lanes), meta_rank_(meta_rank), meta_size_(meta_size) {}

    Kind kind_;
    unsigned lanes_ = 0, meta_rank_ = 0, meta_size_ = 1;

    friend struct waveport::detail::groups;
};

class grid_group : public thread_group {
public:
    struct arrival_token {};

    __device__ bool is_valid() const { return __ockl_grid_is_valid(); }
    __device__ __forceinline__ void sync() const { __ockl_grid_sync(); }
    __device__ arrival_token barrier_arrive() const { return {}; }
    __device__ __forceinline__ void barrier_wait(arrival_token &&) const { sync(); }

    static __device__ unsigned long long num_blocks() { return waveport::detail::blocks_in_grid(); }
    static __device__ unsigned long long block_rank() { return waveport::detail::rank_of_block(); }
    static __device__ unsigned long long num_threads() { return num_blocks() * waveport::detail::threads_in_block(); }
    static __device__ unsigned long long size() { return num_threads(); }
    static __device__ unsigned long long thread_rank() {
        return block_rank() * waveport::detail::threads_in_block() + waveport::detail::rank_in_block();
    }
    static __device__ dim3 dim_blocks() { return gridDim; }
    static __device__ dim3 group_dim() { return gridDim; }
    static __device__ dim3 block_index() { return blockIdx; }
    static __device__ dim3 dim_threads() {
        return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * wp_blockDim.z};
    }
    static __device__ dim3 thread_index() {
        return {blockIdx.x * blockDim.x + wp_threadIdx.x, blockIdx.y * blockDim.y + wp_threadIdx.y,
                blockIdx.z * wp_blockDim.z + wp_threadIdx.z};
    }

private:
    __device__ grid_group() : thread_group(grid) {}
    friend struct waveport::detail::groups;
};

class thread_block : public thread_group {
public:
    struct arrival_token {};

    static __device__ __forceinline__ void sync() { __syncthreads(); }
    __device__ arrival_token barrier_arrive() const { return {}; }
    __device__ __forceinline__ void barrier_wait(arrival_token &&) const { sync(); }

    static __device__ unsigned num_threads() { return waveport::detail::threads_in_block(); }
    static __device__ unsigned size() { return num_threads(); }
    static __device__ unsigned thread_rank() { return waveport::detail::rank_in_block(); }
    static __device__ dim3 dim_threads() { return wp_blockDim; }
    static __device__ dim3 group_dim() { return wp_blockDim; }
    static __device__ dim3 group_index() { return blockIdx; }
    static __device__ dim3 thread_index() { return wp_threadIdx; }

private:
    __device__ thread_block() : thread_group(block) {}
    friend struct waveport::detail::groups;
};

// Any set of lanes of one warp. Shuffles, ballots and matches count in ranks, not in lanes.
class coalesced_group : public thread_group {
public:
    __device__ __forceinline__ void sync() const { wp_syncwarp(lanes_); }
    __device__ unsigned num_threads() const { return __builtin_popcount(lanes_); }
    __device__ unsigned size() const { return num_threads(); }
    __device__ unsigned thread_rank() const { return waveport::detail::rank_among(lanes_); }
    __device__ unsigned meta_group_rank() const { return meta_rank_; }
    __device__ unsigned meta_group_size() const { return meta_size_; }

    template <typename T>
    __device__ __forceinline__ T shfl(__attribute__((maybe_undef)) T value, int rank) const {
        const unsigned lane = waveport::detail::lane_of_rank(lanes_, rank & 31);
        return waveport::detail::read_wave_lane(value, waveport::detail::source_index(lane, 32));
    }
    template <typename T>
    __device__ __forceinline__ T shfl_up(__attribute__((maybe_undef)) T value, unsigned delta) const {
        return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0));
    }
    template <typename T>
    __device__ __forceinline__ T shfl_down(__attribute__((maybe_undef)) T value, unsigned delta) const {
        return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0));
    }

    __device__ __forceinline__ int any(int predicate) const { return wp_any_sync(lanes_, predicate); }
    __device__ __forceinline__ int all(int predicate) const { return wp_all_sync(lanes_, predicate); }
    __device__ __forceinline__ unsigned ballot(int predicate) const {
        return waveport::detail::lanes_to_ranks(lanes_, wp_ballot_sync(lanes_, predicate));
    }
    template <typename T>
    __device__ __forceinline__ unsigned match_any(T value) const {
        return waveport::detail::lanes_to_ranks(lanes_, wp_match_any_sync(lanes_, value));
    }
    template <typename T>
    __device__ __forceinline__ unsigned match_all(T value, int &all_same) const {
        return waveport::detail::lanes_to_ranks(lanes_, wp_match_all_sync(lanes_, value, &all_same));
    }

private:
    __device__ coalesced_group(unsigned lanes, unsigned meta_rank, unsigned meta_size)
        : thread_group(lanes, meta_rank, meta_size) {}
    __device__ explicit coalesced_group(const thread_group &group) : thread_group(group) {}
    __device__ unsigned lanes() const { return lanes_; }
    friend struct waveport::detail::groups;
};

template <unsigned Size>
class thread_block_tile<Size, void> : public thread_group {
    static_assert(Size > 0 && Size <= 32 && (Size & (Size - 1)) == 0, "a tile's size must be a power of two up to 1024");

public:
    static __device__ __forceinline__ void sync() { wp_syncwarp(lanes()); }
    static __host__ __device__ constexpr unsigned num_threads() { return Size; }
    static __host__ __device__ constexpr unsigned size() { return Size; }
    static __device__ unsigned thread_rank() { return wp_lane_id() % Size; }
    __device__ unsigned meta_group_rank() const { return meta_rank_; }
    __device__ unsigned meta_group_size() const { return meta_size_; }

#define WP_TILE_SHUFFLE(name, Operand, kind)                                                                        \
    template <typename T>                                                                                           \
    __device__ __forceinline__ T name(__attribute__((maybe_undef)) T value, Operand operand) const {                \
        return waveport::detail::shuffle_lanes<waveport::detail::shuffle_kind::kind>(value, unsigned(operand), Size); \
    }
    WP_TILE_SHUFFLE(shfl, int, index)
    WP_TILE_SHUFFLE(shfl_up, unsigned, up)
    WP_TILE_SHUFFLE(shfl_down, unsigned, down)
    WP_TILE_SHUFFLE(shfl_xor, unsigned, butterfly)
#undef WP_TILE_SHUFFLE

    __device__ __forceinline__ int any(int predicate) const { return wp_any_sync(lanes(), predicate); }
    __device__ __forceinline__ int all(int predicate) const { return wp_all_sync(lanes(), predicate); }
    __device__ __forceinline__ unsigned ballot(int predicate) const {
        return wp_ballot_sync(lanes(), predicate) >> first_lane();
    }
    template <typename T>
    __device__ __forceinline__ unsigned match_any(T value) const {
        return wp_match_any_sync(lanes(), value) >> first_lane();
    }
    template <typename T>
    __device__ __forceinline__ unsigned match_all(T value, int &all_same) const {
        return wp_match_all_sync(lanes(), value, &all_same) >> first_lane();
    }

protected:
    __device__ thread_block_tile(unsigned meta_rank, unsigned meta_size)
        : thread_group(lanes(), meta_rank, meta_size) {}

private:
    static __device__ unsigned first_lane() { return wp_lane_id() & ~(Size - 1); }
    static __device__ unsigned lanes() { return waveport::detail::first_lanes(Size) << first_lane(); }
    friend struct waveport::detail::groups;
};

// The parent is only a part of the type.
template <unsigned Size, typename Parent>
class thread_block_tile : public thread_block_tile<Size, void> {
    __device__ thread_block_tile(unsigned meta_rank, unsigned meta_size)
        : thread_block_tile<Size, void>(meta_rank, meta_size) {}
    friend struct waveport::detail::groups;
};

// Tiles of several warps have memory of their own.
template <unsigned MaxBlockSize = 1024>
struct block_tile_memory {};

__device__ inline grid_group this_grid() { return waveport::detail::groups::make<grid_group>(); }
__device__ inline thread_block this_thread_block() { return waveport::detail::groups::make<thread_block>(); }
template <unsigned MaxBlockSize>
__device__ thread_block this_thread_block(block_tile_memory<MaxBlockSize> &) {
    return this_thread_block();
}
__device__ __forceinline__ coalesced_group coalesced_threads() {
    return waveport::detail::groups::make<coalesced_group>(wp_activemask(), 0u, 1u);
}

template <unsigned Size, typename Parent>
__device__ thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    return waveport::detail::groups::make<thread_block_tile<Size, Parent>>(parent.thread_rank() / Size,
                                                                           (parent.size() + Size - 1) / Size);
}
__device__ inline thread_block_tile<1> this_thread() { return tiled_partition<1>(tiled_partition<1>(this_thread_block())); }

__device__ inline thread_group tiled_partition(const thread_group &parent, unsigned size) {
    return waveport::detail::groups::tile(parent, size);
}
__device__ inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned size) {
    return waveport::detail::groups::make<coalesced_group>(waveport::detail::groups::tile(parent, size));
}

// The groups are ranked by their first lanes.
template <typename Group, typename Label>
__device__ __forceinline__ coalesced_group labeled_partition(const Group &parent, Label label) {
    const unsigned lanes = waveport::detail::groups::lanes(parent), peers = wp_match_any_sync(lanes, label);
    const unsigned leader = peers & -peers, leaders = wp_ballot_sync(lanes, leader == 1u << wp_lane_id());
    return waveport::detail::groups::make<coalesced_group>(peers, unsigned(__builtin_popcount(leaders & (leader - 1))),
                                                           unsigned(__builtin_popcount(leaders)));
}

// If there are two groups, the one for false comes first.
template <typename Group>
__device__ __forceinline__ coalesced_group binary_partition(const Group &parent, bool side) {
    const unsigned lanes = waveport::detail::groups::lanes(parent), chosen = wp_ballot_sync(lanes, side);
    const unsigned peers = side ? chosen : lanes & ~chosen, is_split = peers != lanes;
    return waveport::detail::groups::make<coalesced_group>(peers, is_split & side, is_split + 1);
}
template <typename Group>
__device__ __forceinline__ coalesced_group labeled_partition(const Group &parent, bool label) {
    return binary_partition(parent, label);
}

template <typename Group>
__device__ __forceinline__ void sync(const Group &group) {
    group.sync();
}
template <typename Group>
__device__ auto thread_rank(const Group &group) -> decltype(group.thread_rank()) {
    return group.thread_rank();
}
template <typename Group>
__device__ auto group_size(const Group &group) -> decltype(group.num_threads()) {
    return group.num_threads();
}

template <typename Group, typename Function, typename... Arguments>
__device__ __forceinline__ void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}
template <typename Group, typename Function, typename... Arguments>
__device__ __forceinline__ auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments)
    -> typename std::decay<decltype(function(static_cast<Arguments &&>(arguments)...))>::type {
    typename std::decay<decltype(function(static_cast<Arguments &&>(arguments)...))>::type result{};
    if (group.thread_rank() == 0) result = function(static_cast<Arguments &&>(arguments)...);
    return group.shfl(result, 0);
}

}  // namespace wp_groups
}  // namespace cooperative_groups

// The caller's tile of a size given at run time. As in CUDA, a size that is no power of two up to 32 traps.
__device__ inline cooperative_groups::thread_group waveport::detail::groups::tile(
    const cooperative_groups::thread_group &parent, unsigned size) {
    using Group = cooperative_groups::thread_group;
    if (size == 0 || size > 32 || (size & (size - 1)) != 0) __builtin_trap();
    const bool is_in_warp = parent.kind_ == Group::in_warp;
    const unsigned total = is_in_warp ? parent.size() : threads_in_block();
    const unsigned rank = is_in_warp ? parent.thread_rank() : rank_in_block();
    if (is_in_warp && total <= size) return parent;
    const unsigned first = rank & ~(size - 1), count = total - first < size ? total - first : size;
    const unsigned members = is_in_warp ? parent.lanes_ : ~0u;
    const unsigned from = lane_of_rank(members, first % 32), to = lane_of_rank(members, first % 32 + count - 1);
    return Group(members & first_lanes(to + 1) & ~0u << from, rank / size, (total + size - 1) / size);
}

#include <waveport/large_tiles.h>
#endif  // __HIPCC__
