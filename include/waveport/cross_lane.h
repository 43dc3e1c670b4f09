// Shuffles in registers. Including this header switches them on for a whole unit.
//
// A shuffle whose offset and width are constants, once calls are inlined and loops unrolled, takes the target's
// instruction for that pattern. Every lane gets the bits that warp.h alone would give it, whichever lanes are active.
#pragma once

#include <waveport/lane_moves.h>
#include <waveport/warp_scan.h>

#if defined(WP_DETAIL_CDNA) || defined(WP_DETAIL_RDNA)
namespace waveport {
namespace detail {

// An opaque value is a constant only after an assumption. So an assumption at the top of a kernel is a flag that
// reaches all inlined code, and no other kernel's.
constexpr unsigned first_lane_flag = 0x77700001, never_assumed = 0x77700002;

// The second test keeps the flag down in an optimiser that can fold the instruction by itself.
__device__ __forceinline__ bool trees_end_in_first_lane() {
    const unsigned flag = opaque(first_lane_flag), control = opaque(never_assumed);
    return __builtin_constant_p(flag) && !__builtin_constant_p(control);
}

template <shuffle_kind Kind>
__device__ __forceinline__ int through_crossbar(int word, unsigned operand, int width) {
    return __builtin_amdgcn_ds_bpermute(int(source_lane<Kind>(operand, width) << 2), word);
}

// A control must be a literal, so a constant that only the optimiser knows selects among literals.
#define WP_1_TO_7(each) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define WP_1_TO_15(each) WP_1_TO_7(each) each(8) each(9) each(10) each(11) each(12) each(13) each(14) each(15)

__device__ __forceinline__ int constant_butterfly(int word, unsigned bits, int width, bool may_fold) {
    if (bits == 0) return word;
    if (bits >= unsigned(width)) return through_crossbar<shuffle_kind::butterfly>(word, bits, width);
    switch (bits) {
#ifdef WP_DETAIL_RDNA
#define WP_CASE(n) case n: return dpp_move<dpp::row_xmask + n>(word, may_fold);
        WP_1_TO_15(WP_CASE)
#undef WP_CASE
    default: return from_other_row(word, columns_rotated(0) ^ 0x1111111111111111ull * (bits & 15));
#else
    case 1: return dpp_move<dpp::quad(1, 0, 3, 2)>(word, may_fold);
    case 2: return dpp_move<dpp::quad(2, 3, 0, 1)>(word, may_fold);
    case 3: return dpp_move<dpp::quad(3, 2, 1, 0)>(word, may_fold);
    case 4: return dpp_move_by_bank<0x5, dpp::row_shl + 4, dpp::row_shr + 4>(word);
    case 7: return dpp_move<dpp::row_half_mirror>(word, may_fold);
    case 8: return dpp_move<dpp::row_ror + 8>(word, may_fold);
    case 15: return dpp_move<dpp::row_mirror>(word, may_fold);
    case 16: return swap_rows(word);
    case 31: return swizzle<31, 0, 31>(word);
    default: return through_crossbar<shuffle_kind::butterfly>(word, bits, width);
#endif
    }
}

// Up or down within a row, with 0 from beyond its ends.
template <bool Down>
__device__ __forceinline__ int shift_in_row(int word, unsigned distance, bool may_fold) {
    switch (distance) {
#define WP_CASE(n) case n: return dpp_move<(Down ? dpp::row_shl : dpp::row_shr) + n>(word, may_fold);
        WP_1_TO_15(WP_CASE)
#undef WP_CASE
    default: return 0;
    }
}

template <shuffle_kind Kind>
__device__ __forceinline__ int constant_shift(int word, unsigned distance, int width, bool may_fold) {
    constexpr bool down = Kind == shuffle_kind::down;
    if (distance == 0 || distance >= unsigned(width)) return word;
    if (down && distance < 16 && trees_end_in_first_lane()) return shift_in_row<true>(word, distance, may_fold);
    const unsigned rank = wave_lane() & unsigned(width - 1);
    int shifted;
    if (width <= 16) {
        shifted = shift_in_row<down>(word, distance, may_fold);
    } else {
#ifdef WP_DETAIL_RDNA
        const unsigned step = down ? distance : 32 - distance;
        const int other = from_other_row(word, columns_rotated(step));
        const int own = distance >= 16 ? other : from_own_row(word, columns_rotated(step));
        shifted = ((rank + step) ^ rank) & 16 ? other : own;
#else
        if (distance == 16) return swizzle<15, down ? 16 : 0, 0>(word);
        // DPP leaves a row by no other distance.
        if (distance != 1) return through_crossbar<Kind>(word, distance, width);
        shifted = dpp_move<down ? dpp::wave_shl1 : dpp::wave_shr1>(word, may_fold);
#endif
    }
    return (down ? rank + distance < unsigned(width) : rank >= distance) ? shifted : word;
}

__device__ __forceinline__ int constant_broadcast(int word, unsigned index, int width, bool may_fold) {
    index &= unsigned(width - 1);
    if (width == 32) return broadcast_in_warp(word, index);
    if (width == 1) return word;
    if (width == 2) {
        return index == 0 ? dpp_move<dpp::quad(0, 0, 2, 2)>(word, may_fold)
                          : dpp_move<dpp::quad(1, 1, 3, 3)>(word, may_fold);
    }
    if (width == 4) {
        switch (index) {
#define WP_CASE(n) case n: return dpp_move<dpp::quad(n, n, n, n)>(word, may_fold);
            WP_CASE(0) WP_CASE(1) WP_CASE(2) WP_CASE(3)
#undef WP_CASE
        }
    }
#if defined(WP_DETAIL_RDNA) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
    if (width == 8) {
        switch (index) {
#define WP_CASE(n) case n: return dpp_move_by_bank<0x3, dpp::row_share + n, dpp::row_share + 8 + n>(word);
            WP_CASE(0) WP_1_TO_7(WP_CASE)
#undef WP_CASE
        }
    }
    if (width == 16) {
        switch (index) {
#define WP_CASE(n) case n: return dpp_move<dpp::row_share + n>(word, false);
            WP_CASE(0) WP_1_TO_15(WP_CASE)
#undef WP_CASE
        }
    }
#endif
    return through_crossbar<shuffle_kind::index>(word, index, width);
}

#undef WP_1_TO_7
#undef WP_1_TO_15

template <shuffle_kind Kind>
struct word_shuffle {
    unsigned operand;
    int width;
    bool may_fold;

    __device__ __forceinline__ int operator()(int word) const {
        return Kind == shuffle_kind::index       ? constant_broadcast(word, operand, width, may_fold)
               : Kind == shuffle_kind::butterfly ? constant_butterfly(word, operand, width, may_fold)
                                                 : constant_shift<Kind>(word, operand, width, may_fold);
    }
};

template <shuffle_kind Kind, typename T>
__device__ __forceinline__ T shuffle_in_form(best_form<Kind>, T value, unsigned operand, int width) {
    constexpr bool may_fold = std::is_same<T, float>::value || std::is_same<T, double>::value;
    if (__builtin_constant_p(operand) && __builtin_constant_p(width) && width > 0 && width <= 32 && !(width & (width - 1)))
        return detail::move_words(value, word_shuffle<Kind>{operand & 31, width, may_fold});
    return detail::read_wave_lane(value, source_lane<Kind>(operand, width));
}

template <typename T>
__device__ __forceinline__ bool sum_scan_in_form(best_form<shuffle_kind::up>, T &value) {
    return wp_scan_warp<wp_sum>(value);
}

}  // namespace detail
}  // namespace waveport
#endif

#ifdef __HIPCC__
// A kernel's promise that it uses no result of a shuffle down by less than 16 whose source is beyond the lane's own
// segment or row of 16. So it is with a tree whose total only the first lane uses. Each step is then one instruction.
__device__ __forceinline__ void wp_trees_end_in_first_lane() {
#if defined(WP_DETAIL_CDNA) || defined(WP_DETAIL_RDNA)
    const unsigned flag = waveport::detail::opaque(waveport::detail::first_lane_flag);
    __builtin_assume(flag == waveport::detail::first_lane_flag);
#endif
}
#endif
