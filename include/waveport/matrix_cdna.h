// The product of tiles on CDNA's matrix cores.
//
// An MFMA computes D = XY + C over all 64 lanes, whichever are active. Lane 16q + i holds a quarter of row i of X and of
// column i of Y, and D[4q + r][i] in register r. The right operands of both warps are X and their left operands Y, so
// half of D pairs one warp's lines with the other's. That half is dropped, and nothing of one warp reaches the other.
#pragma once

#include <waveport/matrix_tiles.h>

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define WP_DETAIL_MFMA 1

namespace waveport {
namespace detail {

using Floats4 = vector_of<float, 4>;
using Ints4 = vector_of<int, 4>;

WP_DETAIL_DEVICE Floats4 mfma(HalfFormat, uint64_t x, uint64_t y, Floats4 c) {
    using Halves = vector_of<_Float16, 4>;
    return __builtin_amdgcn_mfma_f32_16x16x16f16(reinterpret<Halves>(x), reinterpret<Halves>(y), c, 0, 0, 0);
}
WP_DETAIL_DEVICE Floats4 mfma(BrainFormat, uint64_t x, uint64_t y, Floats4 c) {
    using Halves = vector_of<short, 4>;
    return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(reinterpret<Halves>(x), reinterpret<Halves>(y), c, 0, 0, 0);
}
WP_DETAIL_DEVICE Ints4 mfma(int8_t, uint64_t x, uint64_t y, Ints4 c) {
#ifdef __gfx90a__
    c = __builtin_amdgcn_mfma_i32_16x16x16i8(int(x), int(y), c, 0, 0, 0);
    if (__builtin_constant_p(x >> 32) && x >> 32 == 0) return c;
    return __builtin_amdgcn_mfma_i32_16x16x16i8(int(x >> 32), int(y >> 32), c, 0, 0, 0);
#else
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(long(x), long(y), c, 0, 0, 0);
#endif
}

// A line of one word is filled up with zeros. Both operands are, so no zero meets an infinity.
template <int Words>
WP_DETAIL_DEVICE uint64_t joined(const uint32_t (&words)[Words]) {
    return uint64_t(Words == 2 ? words[Words - 1] : 0) << 32 | words[0];
}

template <class Format, int Words>
WP_DETAIL_DEVICE only_if<MatrixElement<Format>::count == 2, Floats4> mfma_lines(
    Format format, Format, const uint32_t (&x)[Words], const uint32_t (&y)[Words], Floats4 c) {
    return mfma(format, joined(x), joined(y), c);
}

// The instruction takes only signed bytes. An unsigned one is its low seven bits, less its top bit read as -128.
template <class X, class Y, int Words>
WP_DETAIL_DEVICE only_if<MatrixElement<X>::count == 4, Ints4> mfma_lines(X, Y, const uint32_t (&x)[Words],
                                                                         const uint32_t (&y)[Words], Ints4 c) {
    constexpr uint64_t top_bits = 0x8080808080808080;
    constexpr uint64_t x_top = std::is_signed<X>::value ? 0 : top_bits, y_top = std::is_signed<Y>::value ? 0 : top_bits;
    Ints4 added = mfma(int8_t(), joined(x) & ~x_top, joined(y) & ~y_top, c), taken = Ints4(0);
    if (x_top && y_top) added = mfma(int8_t(), joined(x) & x_top, joined(y) & y_top, added);
    if (x_top) taken = mfma(int8_t(), joined(x) & x_top, joined(y) & ~y_top, taken);
    if (y_top) taken = mfma(int8_t(), joined(x) & ~x_top, joined(y) & y_top, taken);
    return added - taken;
}

template <int Words>
WP_DETAIL_DEVICE Floats4 mfma_lines(TensorFormat, TensorFormat, const uint32_t (&x)[Words], const uint32_t (&y)[Words],
                                    Floats4 c) {
    using Element = MatrixElement<TensorFormat>;
    WP_DETAIL_EACH(word, Words)
        c = __builtin_amdgcn_mfma_f32_16x16x4f32(Element::at(x[word], 0), Element::at(y[word], 0), c, 0, 0, 0);
    return c;
}

template <int Words>
WP_DETAIL_DEVICE vector_of<double, 4> mfma_lines(double, double, const double (&x)[Words], const double (&y)[Words],
                                                 vector_of<double, 4> c) {
    WP_DETAIL_EACH(word, Words) c = __builtin_amdgcn_mfma_f64_16x16x4f64(x[word], y[word], c, 0, 0, 0);
    return c;
}

// Lane 4g + t of warp w has its place in the MFMA's lane 16t + 4(g / 2) + 2w + g % 2. Its sums are then in registers
// 2w and 2w + 1 there.
WP_DETAIL_DEVICE unsigned place_in_mfma() {
    const unsigned lane = wave_lane();
    return lane % 4 * 16 + lane / 8 % 4 * 4 + lane / 32 * 2 + lane / 4 % 2;
}
WP_DETAIL_DEVICE bool stands_for_upper_warp() { return wave_lane() & 2; }
WP_DETAIL_DEVICE unsigned lane_stood_for() {
    const unsigned lane = wave_lane();
    return stands_for_upper_warp() * 32 + lane / 4 % 4 * 8 + lane % 2 * 4 + lane / 16;
}

// For doubles, register r holds D[q + 4r][i], so the rows of X come in another order.
WP_DETAIL_DEVICE unsigned lane_stood_for_in_x_of_doubles() {
    const unsigned lane = wave_lane();
    return lane / 8 % 2 * 32 + lane % 4 * 8 + lane / 4 % 2 * 4 + lane / 16;
}

template <class Element>
constexpr bool flushes_subnormals() {
#ifdef __gfx90a__
    return MatrixElement<Element>::count == 2;
#else
    return false;
#endif
}

template <class Element>
struct HasInstruction : std::true_type {};

constexpr unsigned long long all_lanes = ~0ull;

template <class A, class B, int Rows, int Columns, int Words>
WP_DETAIL_DEVICE Sums<sum_t<A>, Rows, Columns> multiply_on_cores(const Lines<A, Rows, Words> &a,
                                                                 const Lines<B, Columns, Words> &b,
                                                                 Sums<sum_t<A>, Rows, Columns> sums) {
    constexpr bool is_double = std::is_same<A, double>::value;
    const auto y = read_wave_lane(a, lane_stood_for());
    const auto x = read_wave_lane(b, is_double ? lane_stood_for_in_x_of_doubles() : lane_stood_for());
    // All other sums start from zero.
    if (is_double) sums = read_wave_lane(sums, lane_stood_for());
    WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) {
        auto &pair = sums.at[column][row];
        const vector_of<sum_t<A>, 4> start = {pair[0], pair[1], pair[0], pair[1]};
        const auto both = mfma_lines(B(), A(), x.at[column], y.at[row], start);
        WP_DETAIL_EACH(side, 2) pair[side] = either<sum_t<A>>(stands_for_upper_warp(), both[2 + side], both[side]);
    }
    return read_wave_lane(sums, place_in_mfma());
}

}  // namespace detail
}  // namespace waveport
#endif
