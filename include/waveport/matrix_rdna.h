// The product of tiles on RDNA's matrix cores, whose wavefront is one warp.
//
// A WMMA computes D = XY + C for two tiles by two. Lane 16h + i holds row i of X and column i of Y: all of it on RDNA 3,
// and half on RDNA 4. Its register r holds D[2r + h][i] on RDNA 3, and D[8h + r][i] on RDNA 4. The right operand is X,
// and the left one Y.
#pragma once

#include <waveport/lane_moves.h>
#include <waveport/matrix_tiles.h>

#if defined(__GFX11__) || defined(__gfx1200__) || defined(__gfx1201__)
#define WP_DETAIL_WMMA 1

namespace waveport {
namespace detail {

using Floats8 = vector_of<float, 8>;
using Ints8 = vector_of<int, 8>;

#ifdef __GFX11__
#define WP_WMMA(name) __builtin_amdgcn_wmma_##name##_w32
constexpr int quarters_in_lane = 4;
#else
#define WP_WMMA(name) __builtin_amdgcn_wmma_##name##_w32_gfx12
constexpr int quarters_in_lane = 2;
#endif

template <int Words>
using WmmaLine = vector_of<int, quarters_in_lane * Words>;

WP_DETAIL_DEVICE Floats8 wmma(HalfFormat, HalfFormat, WmmaLine<2> x, WmmaLine<2> y, Floats8 c) {
    using Halves = vector_of<_Float16, 4 * quarters_in_lane>;
    return WP_WMMA(f32_16x16x16_f16)(reinterpret<Halves>(x), reinterpret<Halves>(y), c);
}
WP_DETAIL_DEVICE Floats8 wmma(BrainFormat, BrainFormat, WmmaLine<2> x, WmmaLine<2> y, Floats8 c) {
    using Halves = vector_of<short, 4 * quarters_in_lane>;
    return WP_WMMA(f32_16x16x16_bf16)(reinterpret<Halves>(x), reinterpret<Halves>(y), c);
}
template <class X, class Y>
WP_DETAIL_DEVICE Ints8 wmma(X, Y, WmmaLine<1> x, WmmaLine<1> y, Ints8 c) {
    return WP_WMMA(i32_16x16x16_iu8)(std::is_signed<X>::value, x, std::is_signed<Y>::value, y, c, false);
}
#undef WP_WMMA

// Two lanes of a quad that differ in `Bit` transpose their four values: the lower ends with both firsts.
template <int Bit, class T>
WP_DETAIL_DEVICE void transpose_pairs(T &first, T &second) {
    const bool is_upper = wave_lane() & Bit;
    const int sent = reinterpret<int>(either(is_upper, first, second));
    const T got = reinterpret<T>(dpp_move<dpp::quad(Bit, 1 ^ Bit, 2 ^ Bit, 3 ^ Bit)>(sent, false));
    first = either(is_upper, got, first);
    second = either(is_upper, second, got);
}

// Gives the caller `Count` words of each quarter of one line, which is among the 16 that start at group `first`.
// A group that is missing repeats the other, and missing words are zeros in both operands.
template <int Count, class Element, int Groups, int Words>
WP_DETAIL_DEVICE WmmaLine<Count> gather_line(const Lines<Element, Groups, Words> &lines, int first, int first_word,
                                             unsigned line) {
    WmmaLine<Count> gathered = WmmaLine<Count>(0);
    WP_DETAIL_EACH(word, Count < Words ? Count : Words) {
        uint32_t halves[2] = {lines.at[first][first_word + word], lines.at[first + (Groups > 1)][first_word + word]};
        // Lane 4g + 2s + t then has quarters t and 2 + t of line g of group s.
        if (Groups > 1) transpose_pairs<2>(halves[0], halves[1]);
        WP_DETAIL_EACH(part, quarters_in_lane) {
            const int half = 2 * part / quarters_in_lane;
            const unsigned within_half = quarters_in_lane == 4 ? part % 2 : wave_lane() / 16;
            const unsigned source = line % 8 * 4 + (Groups > 1 ? line / 8 : half) * 2 + within_half;
            gathered[part * Count + word] = read_wave_lane(halves[half], source);
        }
    }
    return gathered;
}

// The order of X's rows that leaves column 4h + r % 4 of tile r / 4 in register r.
WP_DETAIL_DEVICE unsigned own_line_of_x() {
    const unsigned row = wave_lane() % 16;
    const unsigned half = quarters_in_lane == 4 ? row % 2 : row / 8, index = quarters_in_lane == 4 ? row / 2 : row % 8;
    return index / 4 * 8 + half * 4 + index % 4;
}

// AMD does not say what WMMA does with subnormal bfloat16 numbers.
template <class Element>
constexpr bool flushes_subnormals() {
    return std::is_same<Element, BrainFormat>::value;
}

template <class Element>
struct HasInstruction : std::integral_constant<bool, (MatrixElement<Element>::count > 1)> {};

constexpr unsigned long long all_lanes = ~0u;

// The sums start from zero.
template <class A, class B, int Rows, int Columns, int Words>
WP_DETAIL_DEVICE Sums<sum_t<A>, Rows, Columns> multiply_on_cores(const Lines<A, Rows, Words> &a,
                                                                 const Lines<B, Columns, Words> &b,
                                                                 Sums<sum_t<A>, Rows, Columns> sums) {
    using Result = vector_of<sum_t<A>, 8>;
    constexpr int step = 4 / MatrixElement<A>::count;
    static_assert(Columns <= 2, "one instruction covers all columns");
    const unsigned lane = wave_lane();
    WP_DETAIL_EACH(pair, (Rows + 1) / 2) {
        Result result = Result(0);
        WP_DETAIL_EACH(part, (Words + step - 1) / step)
            result = wmma(B(), A(), gather_line<step>(b, 0, part * step, own_line_of_x()),
                          gather_line<step>(a, 2 * pair, part * step, lane % 16), result);
        // Lane 4g + 2h + s fetches half h of row g of group s, and trades two of its columns for the other group's.
        const unsigned source = lane / 2 % 2 * 16 + lane % 2 * 8 + lane / 4;
        WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(side, 2) {
            sum_t<A> upper = read_wave_lane<sum_t<A>>(result[4 * column + side], source);
            sum_t<A> lower = read_wave_lane<sum_t<A>>(result[4 * column + 2 + side], source);
            transpose_pairs<1>(upper, lower);
            sums.at[column][2 * pair][side] = upper;
            if (Rows > 1) sums.at[column][2 * pair + (Rows > 1)][side] = lower;
        }
    }
    return sums;
}

}  // namespace detail
}  // namespace waveport
#endif
