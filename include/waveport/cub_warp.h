// CUB's warp primitives, reductions and scans, on 32-lane warps.
//
// hipCUB's take the wavefront for the warp, also in their masks and where the width is no power of two.
// Operands meet in the order that they do in CUB, so floating-point results have the same bits.
#pragma once

#include <waveport/warp.h>

#define WP_CUB_WARP_THREADS 32
#define WP_CUB_LOG_WARP_THREADS 5

#ifdef __HIPCC__
namespace wp_cub {

__device__ __forceinline__ unsigned LaneId() { return wp_lane_id(); }
__device__ __forceinline__ unsigned WarpId() {
    return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32;
}
__device__ __forceinline__ unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
__device__ __forceinline__ unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
__device__ __forceinline__ unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__device__ __forceinline__ unsigned LaneMaskGe() { return ~LaneMaskLt(); }

// Logical warps tile a warp only if their width is a power of two. Otherwise it holds just one.
template <int Width, int = 0>
__host__ __device__ __forceinline__ unsigned WarpMask(unsigned warp) {
    const bool is_tiled = Width < 32 && (Width & (Width - 1)) == 0;
    return ~0u >> (32 - Width) << (is_tiled ? warp * Width : 0);
}

__device__ __forceinline__ void WARP_SYNC(unsigned mask) { wp_syncwarp(mask); }
__device__ __forceinline__ int WARP_ANY(int predicate, unsigned mask) { return wp_any_sync(mask, predicate); }
__device__ __forceinline__ int WARP_ALL(int predicate, unsigned mask) { return wp_all_sync(mask, predicate); }
__device__ __forceinline__ int WARP_BALLOT(int predicate, unsigned mask) { return wp_ballot_sync(mask, predicate); }

template <int Bits>
__device__ __forceinline__ unsigned MatchAny(unsigned label) {
    return wp_match_any_sync(~0u, label & ~0u >> (32 - Bits));
}

template <int Width, typename T>
__device__ __forceinline__ T ShuffleIndex(__attribute__((maybe_undef)) T value, int lane, unsigned) {
    return waveport::detail::shuffle_lanes<waveport::detail::shuffle_kind::index>(value, lane, Width);
}
template <int Width, typename T>
__device__ __forceinline__ T ShuffleUp(__attribute__((maybe_undef)) T value, int distance, int first_lane, unsigned) {
    if (__builtin_constant_p(first_lane) && first_lane == 0 && __builtin_constant_p(distance) && distance / 32u == 0)
        return waveport::detail::shuffle_lanes<waveport::detail::shuffle_kind::up>(value, distance, Width);
    const bool is_in_range = int(LaneId() % Width) - distance >= first_lane % Width;
    return waveport::detail::read_wave_lane(value, waveport::detail::wave_lane() - (is_in_range ? distance : 0));
}
template <int Width, typename T>
__device__ __forceinline__ T ShuffleDown(__attribute__((maybe_undef)) T value, int distance, int last_lane, unsigned) {
    if (__builtin_constant_p(last_lane) && last_lane == Width - 1 && __builtin_constant_p(distance) && distance / 32u == 0)
        return waveport::detail::shuffle_lanes<waveport::detail::shuffle_kind::down>(value, distance, Width);
    const bool is_in_range = int(LaneId() % Width) + distance <= last_lane % Width;
    return waveport::detail::read_wave_lane(value, waveport::detail::wave_lane() + (is_in_range ? distance : 0));
}

}  // namespace wp_cub

namespace waveport {
namespace detail {

struct add_values {
    template <typename T>
    __device__ T operator()(const T &a, const T &b) const { return a + b; }
};
struct larger_value {
    template <typename T>
    __device__ T operator()(const T &a, const T &b) const { return a < b ? b : a; }
};
struct smaller_value {
    template <typename T>
    __device__ T operator()(const T &a, const T &b) const { return b < a ? b : a; }
};

template <int Width>
struct logical_warp {
    static_assert(Width >= 1 && Width <= 32, "a logical warp has 1 to 32 threads");

    static __device__ __forceinline__ int rank() { return wp_lane_id() % Width; }

    // A width that is no power of two makes one logical warp, at the start of the warp.
    template <shuffle_kind Kind, typename T>
    static __device__ __forceinline__ T shuffle(__attribute__((maybe_undef)) T value, unsigned operand) {
        return shuffle_lanes<Kind>(value, operand, Width & (Width - 1) ? 32 : Width);
    }
};

}  // namespace detail
}  // namespace waveport

namespace wp_cub {

template <typename T, int Width = 32, int = 0>
class WarpReduce {
    using Warp = waveport::detail::logical_warp<Width>;
    using Kind = waveport::detail::shuffle_kind;

    // Each thread gets the reduction of the values from its own up to rank `last`.
    template <typename Operator>
    static __device__ __forceinline__ T up_to(T value, Operator combine, int last) {
#pragma unroll
        for (int distance = 1; distance < Width; distance *= 2) {
            T later = Warp::template shuffle<Kind::down>(value, distance);
            if (Warp::rank() + distance <= last) value = combine(value, later);
        }
        return value;
    }

    // `ends` has a bit for each lane that ends a segment.
    template <typename Operator>
    static __device__ __forceinline__ T segmented(T value, Operator combine, unsigned ends) {
        const unsigned ahead = ends >> wp_lane_id() | 1u << (Width - 1 - Warp::rank());
        return up_to(value, combine, Warp::rank() + __builtin_ctz(ahead));
    }

public:
    struct TempStorage {};

    __device__ WarpReduce(TempStorage &) {}

    // CUB promises the result only to the first thread, but gives 32-bit integer sums and extremes to all.
    template <typename Operator>
    __device__ __forceinline__ T Reduce(T value, Operator combine) {
        value = up_to(value, combine, Width - 1);
        return std::is_integral<T>::value ? Warp::template shuffle<Kind::index>(value, 0) : value;
    }
    template <typename Operator>
    __device__ __forceinline__ T Reduce(__attribute__((maybe_undef)) T value, Operator combine, int valid) {
        return up_to(value, combine, (valid < Width ? valid : Width) - 1);
    }
    template <size_t Count, typename Operator>
    __device__ __forceinline__ T Reduce(const T (&values)[Count], Operator combine) {
        T value = values[0];
        for (size_t index = 1; index < Count; ++index) value = combine(value, values[index]);
        return Reduce(value, combine);
    }

#define WP_NAMED_REDUCTION(name, Operator)                                                              \
    __device__ __forceinline__ T name(T value) { return Reduce(value, waveport::detail::Operator()); }  \
    __device__ __forceinline__ T name(__attribute__((maybe_undef)) T value, int valid) {                \
        return Reduce(value, waveport::detail::Operator(), valid);                                      \
    }                                                                                                   \
    template <size_t Count>                                                                             \
    __device__ __forceinline__ T name(const T (&values)[Count]) {                                       \
        return Reduce(values, waveport::detail::Operator());                                            \
    }
    WP_NAMED_REDUCTION(Sum, add_values)
    WP_NAMED_REDUCTION(Max, larger_value)
    WP_NAMED_REDUCTION(Min, smaller_value)
#undef WP_NAMED_REDUCTION

    template <typename Operator, typename Flag>
    __device__ __forceinline__ T HeadSegmentedReduce(T value, Flag is_head, Operator combine) {
        return segmented(value, combine, wp_ballot(bool(is_head)) >> 1);
    }
    template <typename Operator, typename Flag>
    __device__ __forceinline__ T TailSegmentedReduce(T value, Flag is_tail, Operator combine) {
        return segmented(value, combine, wp_ballot(bool(is_tail)));
    }
    template <typename Flag>
    __device__ __forceinline__ T HeadSegmentedSum(T value, Flag is_head) {
        return HeadSegmentedReduce(value, is_head, waveport::detail::add_values());
    }
    template <typename Flag>
    __device__ __forceinline__ T TailSegmentedSum(T value, Flag is_tail) {
        return TailSegmentedReduce(value, is_tail, waveport::detail::add_values());
    }
};

// A total never includes the initial value.
template <typename T, int Width = 32, int = 0>
class WarpScan {
    using Warp = waveport::detail::logical_warp<Width>;
    using Kind = waveport::detail::shuffle_kind;
    using Add = waveport::detail::add_values;

    static __device__ __forceinline__ T earlier(T value, int distance) {
        return Warp::template shuffle<Kind::up>(value, distance);
    }

public:
    struct TempStorage {};

    __device__ WarpScan(TempStorage &) {}

    __device__ __forceinline__ T Broadcast(__attribute__((maybe_undef)) T value, unsigned rank) {
        return Warp::template shuffle<Kind::index>(value, rank % Width);
    }

    template <typename Operator>
    __device__ __forceinline__ void InclusiveScan(T value, T &result, Operator combine) {
        const bool is_done = Width == 32 && std::is_same<Operator, Add>::value && waveport::detail::try_sum_scan(value);
#pragma unroll
        for (int distance = 1; distance < Width && !is_done; distance *= 2) {
            T before = earlier(value, distance);
            if (Warp::rank() >= distance) value = combine(before, value);
        }
        result = value;
    }
    template <typename Operator>
    __device__ __forceinline__ void InclusiveScan(T value, T &result, Operator combine, T &total) {
        InclusiveScan(value, result, combine);
        total = Broadcast(result, Width - 1);
    }
    template <typename Operator>
    __device__ __forceinline__ void InclusiveScan(T value, T &result, T initial, Operator combine, T &total) {
        InclusiveScan(value, result, combine, total);
        result = combine(initial, result);
    }
    template <typename Operator>
    __device__ __forceinline__ void InclusiveScan(T value, T &result, T initial, Operator combine) {
        InclusiveScan(value, result, combine);
        result = combine(initial, result);
    }

    template <typename Operator>
    __device__ __forceinline__ void Scan(T value, T &inclusive, T &exclusive, Operator combine) {
        InclusiveScan(value, inclusive, combine);
        exclusive = earlier(inclusive, 1);
    }
    template <typename Operator>
    __device__ __forceinline__ void Scan(T value, T &inclusive, T &exclusive, T initial, Operator combine) {
        InclusiveScan(value, inclusive, initial, combine);
        exclusive = earlier(inclusive, 1);
        if (Warp::rank() == 0) exclusive = initial;
    }

    template <typename Operator>
    __device__ __forceinline__ void ExclusiveScan(T value, T &result, Operator combine) {
        Scan(value, value, result, combine);
    }
    template <typename Operator>
    __device__ __forceinline__ void ExclusiveScan(T value, T &result, T initial, Operator combine) {
        Scan(value, value, result, initial, combine);
    }
    template <typename Operator>
    __device__ __forceinline__ void ExclusiveScan(T value, T &result, Operator combine, T &total) {
        InclusiveScan(value, value, combine, total);
        result = earlier(value, 1);
    }
    template <typename Operator>
    __device__ __forceinline__ void ExclusiveScan(T value, T &result, T initial, Operator combine, T &total) {
        InclusiveScan(value, value, initial, combine, total);
        value = earlier(value, 1);
        result = Warp::rank() == 0 ? initial : value;
    }

    __device__ __forceinline__ void InclusiveSum(T value, T &result) { InclusiveScan(value, result, Add()); }
    __device__ __forceinline__ void InclusiveSum(T value, T &result, T &total) {
        InclusiveScan(value, result, Add(), total);
    }
    __device__ __forceinline__ void ExclusiveSum(T value, T &result) { ExclusiveScan(value, result, T{}, Add()); }
    __device__ __forceinline__ void ExclusiveSum(T value, T &result, T &total) {
        ExclusiveScan(value, result, T{}, Add(), total);
    }
};

}  // namespace wp_cub
#endif  // __HIPCC__
