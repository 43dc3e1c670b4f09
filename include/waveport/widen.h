// A block's two-level reduction over whole wavefronts of 64 lanes.
//
// The first level gives both warps of a wavefront their joint total, so the second takes every other partial result.
// Every wavefront of the block must be full. Neither level applies on a 32-lane target, or
// for a type that the operator may not reorder; the program's own steps then run.
#pragma once

#include <waveport/lane_moves.h>
#include <waveport/lane_operators.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {

#ifdef WP_DETAIL_CDNA
template <typename Operator, typename T>
using widens = typename Operator::template is_free_of_order<T>;

// Each level ends in a readlane or in `shielded`, so a move can fold into the operator alone.
template <typename Operator, int Control, typename T>
__device__ __forceinline__ T reduce_step(T value) {
    return Operator()(value, move_words(value, [](int word) { return dpp_move<Control>(word, true); }));
}

template <typename Operator, typename T>
__device__ __forceinline__ T wavefront_total(T value, std::true_type) {
    value = reduce_step<Operator, dpp::quad(1, 0, 3, 2)>(value);
    value = reduce_step<Operator, dpp::quad(2, 3, 0, 1)>(value);
    value = reduce_step<Operator, dpp::row_half_mirror>(value);
    value = reduce_step<Operator, dpp::row_mirror>(value);
    value = reduce_step<Operator, dpp::row_bcast15>(value);
    value = reduce_step<Operator, dpp::row_bcast31>(value);
    return move_words(value, [](int word) { return __builtin_amdgcn_readlane(word, 63); });
}

// The lanes beyond the partial results hold a filler. That of a minimum or a maximum need not be neutral, so one counts.
template <typename Operator, int Warps, bool ToAllLanes, typename T>
__device__ __forceinline__ T partials_total(T value, std::true_type) {
    constexpr int lanes = Warps + Operator::is_idempotent;
    if (lanes > 2) value = reduce_step<Operator, dpp::row_shl + 2>(value);
    if (lanes > 4) value = reduce_step<Operator, dpp::row_shl + 4>(value);
    if (lanes > 8) value = reduce_step<Operator, dpp::row_shl + 8>(value);
    if (lanes > 16) value = Operator()(value, move_words(value, [](int word) { return swap_rows(word); }));
    if (ToAllLanes) return move_words(value, [](int word) { return broadcast_in_warp(word, 0); });
    return std::is_integral<T>::value ? move_words(value, [](int word) { return shielded(word); }) : value;
}
#else
template <typename Operator, typename T>
using widens = std::false_type;
#endif

template <typename Operator, typename T>
__device__ __forceinline__ T wavefront_total(T value, std::false_type) {
    return value;
}
template <typename Operator, int Warps, bool ToAllLanes, typename T>
__device__ __forceinline__ T partials_total(T value, std::false_type) {
    return value;
}

}  // namespace detail
}  // namespace waveport

// The first level.
template <typename Operator>
struct wp_wavefront_total {
    template <typename T>
    using applies = waveport::detail::widens<Operator, typename std::decay<T>::type>;

    template <typename T>
    static __device__ __forceinline__ T of(T value) {
        return waveport::detail::wavefront_total<Operator>(value, applies<T>());
    }
};

// The second level, in a block of at most `Warps` warps. Unless all lanes are to have it, the first of a warp does.
template <typename Operator, int Warps, bool ToAllLanes = false>
struct wp_partials_total {
    template <typename T>
    using applies = waveport::detail::widens<Operator, typename std::decay<T>::type>;

    template <typename T>
    static __device__ __forceinline__ T of(T value) {
        return waveport::detail::partials_total<Operator, Warps, ToAllLanes>(value, applies<T>());
    }
};

// A level in place of a warp's steps.
template <typename Level, typename T>
__device__ __forceinline__ bool wp_widen(T &value, Level) {
    if (Level::template applies<T>::value) value = Level::of(value);
    return Level::template applies<T>::value;
}

// A level in place of a call to a function that reduces a warp. `level` is in brackets, since it may hold commas.
#define WP_WIDEN(function, operand, level)                                   \
    (decltype level::template applies<decltype(function(operand))>::value    \
         ? decltype level::template of<decltype(function(operand))>(operand) \
         : function(operand))
#endif
