// Tiles of several warps. groups.h includes this header, which is not meant to stand alone.
#pragma once

#include <waveport/named_barriers.h>

namespace waveport {
namespace detail {

template <unsigned Size>
class large_tile {
public:
    static constexpr unsigned warps = Size / 32;

    static __host__ __device__ constexpr unsigned num_threads() { return Size; }
    static __host__ __device__ constexpr unsigned size() { return Size; }
    static __device__ unsigned thread_rank() { return rank_in_block() % Size; }
    __device__ unsigned meta_group_rank() const { return meta_rank_; }
    __device__ unsigned meta_group_size() const { return meta_size_; }

    static __device__ __forceinline__ void sync() {
        if (Size == 64 && wave_ballot(true) == ~0ull) wp_syncwarp();
        else sync_warps(named_barriers + 1024 / Size + rank_in_block() / Size, Size);
    }

    // All threads have to name the same source.
    template <typename T>
    __device__ __forceinline__ T shfl(__attribute__((maybe_undef)) T value, unsigned rank) const {
        return from_lane(from_each_warp(from_lane(value, rank % 32)), rank % Size / 32);
    }
    __device__ __forceinline__ int any(int predicate) const {
        return wp_any_sync(~0u, from_each_warp(wp_any_sync(~0u, predicate)));
    }
    __device__ __forceinline__ int all(int predicate) const { return !any(!predicate); }

    // Takes a value from the last lane of each warp. Lane i of every warp gets that of warp i % warps.
    template <typename T>
    static __device__ __forceinline__ T from_each_warp(T value) {
        __shared__ unsigned long long slots[32];
        const unsigned warp = rank_in_block() / 32;
        unsigned long long pieces[(sizeof(T) + 7) / 8] = {};
        __builtin_memcpy(pieces, static_cast<const void *>(&value), sizeof(T));
        for (unsigned long long &piece : pieces) {
            if (wp_lane_id() == 31) slots[warp] = piece;
            sync();
            piece = slots[warp - warp % warps + wp_lane_id() % warps];
            sync();
        }
        __builtin_memcpy(static_cast<void *>(&value), pieces, sizeof(T));
        return value;
    }

protected:
    __device__ large_tile(unsigned meta_rank, unsigned meta_size) : meta_rank_(meta_rank), meta_size_(meta_size) {}

private:
    template <typename T>
    static __device__ __forceinline__ T from_lane(__attribute__((maybe_undef)) T value, unsigned lane) {
        return shuffle_lanes<shuffle_kind::index>(value, lane, 32);
    }

    unsigned meta_rank_, meta_size_;
};

template <typename Group>
struct is_large_tile : std::false_type {};
template <unsigned Size, typename Parent>
struct is_large_tile<cooperative_groups::thread_block_tile<Size, Parent>> : std::integral_constant<bool, (Size > 32)> {
};

}  // namespace detail
}  // namespace waveport

namespace cooperative_groups {
inline namespace wp_groups {

#define WP_LARGE_TILE(Size)                                                                                        \
    template <>                                                                                                    \
    class thread_block_tile<Size, void> : public waveport::detail::large_tile<Size> {                              \
    protected:                                                                                                     \
        __device__ thread_block_tile(unsigned meta_rank, unsigned meta_size) : large_tile(meta_rank, meta_size) {} \
        friend struct waveport::detail::groups;                                                                    \
    };
WP_LARGE_TILE(64)
WP_LARGE_TILE(128)
WP_LARGE_TILE(256)
WP_LARGE_TILE(512)
WP_LARGE_TILE(1024)
#undef WP_LARGE_TILE

}  // namespace wp_groups
}  // namespace cooperative_groups
