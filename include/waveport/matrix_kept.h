// Keeps the sums of a loop in the layout of CDNA's matrix cores, so that its products permute nothing.
//
// In that layout all 64 lanes hold each warp's matrices. Where lane 4g + t of warp w has the sums of rows g and 8 + g,
// lane 16t + i has row i of both warps. Lane 16q + i has elements 4q to 4q + 3 of a line of each operand.
//
// The pass `matrix` wraps a loop in `wp_keeping_sums`, and hands `wp_layout` to the loads and products in it. It has
// proved that both warps take the same way to each of them, and that nothing else there touches their registers.
#pragma once

#include <waveport/matrix.h>

enum class wp_matrix_layout {
    cuda,
    // CUDA's, in a wavefront that lacks its other warp.
    lone_warp,
    kept,
    // Tells an ldmatrix of four matrices that they are right operands.
    kept_right,
};

// What macros and functions that are shared with other code see outside such a loop.
constexpr wp_matrix_layout wp_layout = wp_matrix_layout::cuda;

WP_DETAIL_DEVICE wp_matrix_layout wp_right_operands(wp_matrix_layout layout) {
    return layout == wp_matrix_layout::kept ? wp_matrix_layout::kept_right : layout;
}

#define WP_KEPT_LOOP [&](wp_matrix_layout wp_layout) __attribute__((always_inline))

#ifdef WP_DETAIL_MFMA
namespace waveport {
namespace detail {

WP_DETAIL_DEVICE bool is_kept(wp_matrix_layout layout) { return layout >= wp_matrix_layout::kept; }

// Moves a tile of 16 by 8 into the kept layout, or out of it. Either way a lane's two values come from two lanes.
template <class Pair>
WP_DETAIL_DEVICE void trade_rows_and_warps(Pair (&pairs)[2], bool is_entering) {
    const unsigned lane = wave_lane(), own = is_entering ? lane / 8 % 2 : lane / 32;
    const unsigned as_source = is_entering ? lane / 32 : lane / 8 % 2;
    const unsigned first = is_entering ? lane % 8 * 4 + lane / 16 : lane % 4 * 16 + lane / 4 % 8;
    const unsigned distance = is_entering ? 32 : 8;
    const Pair lower = pairs[0], upper = pairs[1];
    const Pair same = read_wave_lane(either(as_source, upper, lower), first + own * distance);
    const Pair crossed = read_wave_lane(either(as_source, lower, upper), first + (1 - own) * distance);
    pairs[0] = either(own, crossed, same);
    pairs[1] = either(own, same, crossed);
}

// `Size` counts the bytes of a lane's four sums.
template <int Size>
WP_DETAIL_DEVICE void move_tile(void *sums, bool is_entering) {
    static_assert(Size == 8 || Size == 16, "a tile has four sums in each lane");
    vector_of<uint32_t, Size / 8> pairs[2];
    __builtin_memcpy(pairs, sums, Size);
    trade_rows_and_warps(pairs, is_entering);
    __builtin_memcpy(sums, pairs, Size);
}

// The registers of one mma.sync, and arrays of those. wmma_kept.h adds fragments.
template <class T, class = void>
struct KeptSums {
    static WP_DETAIL_DEVICE void move(T &sums, bool is_entering) { move_tile<sizeof(T)>(&sums, is_entering); }
};
template <class T, size_t Count>
struct KeptSums<T[Count], only_if<!std::is_arithmetic<T>::value>> {
    static WP_DETAIL_DEVICE void move(T (&all)[Count], bool is_entering) {
        WP_DETAIL_EACH(index, int(Count)) KeptSums<T>::move(all[index], is_entering);
    }
};

template <class... Variables>
WP_DETAIL_DEVICE void move_sums(bool is_entering, Variables &...variables) {
    const int in_order[] = {(KeptSums<Variables>::move(variables, is_entering), 0)...};
    (void)in_order;
}

// What an MFMA of 16-bit floats gives, with subnormal operands too.
template <class Format>
WP_DETAIL_DEVICE Floats4 mfma_by_shuffles(uint64_t x, uint64_t y, Floats4 c) {
    double totals[4] = {};
#pragma nounroll
    for (unsigned step = 0; step < 8; ++step) {
        const unsigned first = step / 2 * 16, shift = step % 2 * 32;
        const uint32_t column = read_wave_lane(uint32_t(y >> shift), first + wave_lane() % 16);
        WP_DETAIL_EACH(r, 4) {
            const uint32_t row = read_wave_lane(uint32_t(x >> shift), first + wave_lane() / 16 * 4 + r);
            WP_DETAIL_EACH(index, 2)
                totals[r] = add_product(MatrixElement<Format>::at(row, index), MatrixElement<Format>::at(column, index),
                                        totals[r]);
        }
    }
    WP_DETAIL_EACH(r, 4) c[r] = add_to_sum(c[r], float(totals[r]), false);
    return c;
}

// XY + C for operands that are in place.
template <class Format>
WP_DETAIL_DEVICE Floats4 multiply_in_place(const Lines<Format, 1, 2> &x, const Lines<Format, 1, 2> &y, Floats4 c, bool) {
    if (flushes_subnormals<Format>() && __builtin_expect(wave_ballot(has_subnormal(x) || has_subnormal(y)) != 0, false))
        return mfma_by_shuffles<Format>(joined(x.at[0]), joined(y.at[0]), c);
    return mfma_lines(Format(), Format(), x.at[0], y.at[0], c);
}
template <class X, class Y, int Words>
WP_DETAIL_DEVICE Ints4 multiply_in_place(const Lines<X, 1, Words> &x, const Lines<Y, 1, Words> &y, Ints4 c,
                                         bool saturates) {
    if (!saturates) return mfma_lines(X(), Y(), x.at[0], y.at[0], c);
    return __builtin_elementwise_add_sat(c, mfma_lines(X(), Y(), x.at[0], y.at[0], Ints4(0)));
}

}  // namespace detail
}  // namespace waveport
#endif

// Runs a loop, with these variables in the kept layout if both warps of the wavefront are here.
template <class Loop, class... Variables>
WP_DETAIL_DEVICE void wp_keeping_sums(Loop loop, __attribute__((unused)) Variables &...sums) {
#ifdef WP_DETAIL_MFMA
    using namespace waveport::detail;
    if (__builtin_expect(wave_ballot(true) != all_lanes, false)) return loop(wp_matrix_layout::lone_warp);
    move_sums(true, sums...);
    loop(wp_matrix_layout::kept);
    move_sums(false, sums...);
#else
    loop(wp_matrix_layout::cuda);
#endif
}
