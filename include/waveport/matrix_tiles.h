// Matrices as NVIDIA's tensor cores spread them over a warp, and their product by shuffles alone.
//
// Every shape is made of tiles of 8 by 8. Lane 4g + t holds a quarter of line g of each operand, and the sums in row g
// and columns 2t and 2t + 1. A line is a row of the left operand, or a column of the right one.
#pragma once

#include <waveport/numeric.h>
#include <waveport/warp.h>

// Every loop over registers must be unrolled, or they would be kept in memory.
#define WP_DETAIL_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

namespace waveport {
namespace detail {

template <class T, int Count>
using vector_of = T __attribute__((ext_vector_type(Count)));

// A `Word` holds `count` elements. Their products are added in the type `Total`, and are delivered as a `Sum`.
template <class Element>
struct MatrixElement {
    using Word = uint32_t;
    using Sum = float;
    using Total = double;
    static constexpr int count = 2;
    static WP_DETAIL_DEVICE Total at(Word word, int index) { return widen(Element(), uint16_t(word >> 16 * index)); }
};

template <>
struct MatrixElement<TensorFormat> {
    using Word = uint32_t;
    using Sum = float;
    using Total = float;
    static constexpr int count = 1;
    // A tensor core does not look at the 13 lowest bits.
    static WP_DETAIL_DEVICE Total at(Word word, int) { return reinterpret<float>(word & ~0x1fffu); }
};

template <>
struct MatrixElement<double> {
    using Word = double;
    using Sum = double;
    using Total = double;
    static constexpr int count = 1;
    static WP_DETAIL_DEVICE Total at(Word word, int) { return word; }
};

template <class Byte>
struct ByteElement {
    using Word = uint32_t;
    using Sum = int;
    using Total = int;
    static constexpr int count = 4;
    static WP_DETAIL_DEVICE Total at(Word word, int index) { return Byte(word >> 8 * index); }
};
template <>
struct MatrixElement<int8_t> : ByteElement<int8_t> {};
template <>
struct MatrixElement<uint8_t> : ByteElement<uint8_t> {};

template <class Element>
using word_t = typename MatrixElement<Element>::Word;
template <class Element>
using sum_t = typename MatrixElement<Element>::Sum;

// A lane's part of `Groups` times 8 lines.
template <class Element, int Groups, int Words>
struct Lines {
    word_t<Element> at[Groups][Words];

    WP_DETAIL_DEVICE Lines<Element, 1, Words> group(int index) const {
        Lines<Element, 1, Words> one;
        WP_DETAIL_EACH(word, Words) one.at[0][word] = at[index][word];
        return one;
    }
};

// A lane's part of `Rows` by `Columns` tiles.
template <class Sum, int Rows, int Columns>
struct Sums {
    Sum at[Columns][Rows][2];
};

// The first lane of the caller's warp, as the wavefront counts it.
WP_DETAIL_DEVICE unsigned first_lane_of_warp() { return wave_lane() & 32u; }

// Chooses between values. `?:` on elements would choose between their addresses, and so put the array in memory.
template <class T>
WP_DETAIL_DEVICE T either(bool takes_first, T first, T second) {
    return takes_first ? first : second;
}

WP_DETAIL_DEVICE int add_product(int a, int b, int sum) { return a * b + sum; }
WP_DETAIL_DEVICE float add_product(float a, float b, float sum) { return __builtin_fmaf(a, b, sum); }
WP_DETAIL_DEVICE double add_product(double a, double b, double sum) { return __builtin_fma(a, b, sum); }

// Adds the products to `start`, one after the other. It needs only the caller's own warp.
template <class A, class B, int Rows, int Columns, int Words>
WP_DETAIL_DEVICE Sums<sum_t<A>, Rows, Columns> multiply_by_shuffles(const Lines<A, Rows, Words> &a,
                                                                    const Lines<B, Columns, Words> &b,
                                                                    Sums<sum_t<A>, Rows, Columns> start) {
    static_assert(Words <= 2, "a step chooses between two words");
    const unsigned own_row = wave_lane() & ~3u, own_columns = first_lane_of_warp() + wave_lane() % 4 * 8;
    Sums<typename MatrixElement<A>::Total, Rows, Columns> totals;
    WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) WP_DETAIL_EACH(side, 2)
        totals.at[column][row][side] = start.at[column][row][side];

#pragma nounroll
    for (unsigned step = 0; step < 4 * Words; ++step) {
        word_t<A> left[Rows];
        word_t<B> right[Columns][2];
        WP_DETAIL_EACH(row, Rows)
            left[row] = read_wave_lane(either(step < 4, a.at[row][0], a.at[row][Words - 1]), own_row + step % 4);
        WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(side, 2)
            right[column][side] = read_wave_lane(either(step < 4, b.at[column][0], b.at[column][Words - 1]),
                                                 own_columns + 4 * side + step % 4);
        WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) WP_DETAIL_EACH(side, 2) {
            auto &total = totals.at[column][row][side];
            WP_DETAIL_EACH(index, MatrixElement<A>::count)
                total = add_product(MatrixElement<A>::at(left[row], index),
                                    MatrixElement<B>::at(right[column][side], index), total);
        }
    }

    WP_DETAIL_EACH(column, Columns) WP_DETAIL_EACH(row, Rows) WP_DETAIL_EACH(side, 2)
        start.at[column][row][side] = sum_t<A>(totals.at[column][row][side]);
    return start;
}

// Whether a lane holds a subnormal number of a 16-bit format.
template <class Element, int Groups, int Words>
WP_DETAIL_DEVICE bool has_subnormal(const Lines<Element, Groups, Words> &lines) {
    using Pair = vector_of<uint16_t, 2>;
    constexpr uint16_t largest = (1 << (std::is_same<Element, HalfFormat>::value ? 10 : 7)) - 1;
    // Taking away 1 makes zero the largest magnitude.
    Pair least = Pair(0xffff);
    WP_DETAIL_EACH(group, Groups) WP_DETAIL_EACH(word, Words) {
        const Pair magnitudes = reinterpret<Pair>(uint32_t(lines.at[group][word]) & 0x7fff7fffu);
        least = __builtin_elementwise_min(least, magnitudes - Pair(1));
    }
    return least.x < largest || least.y < largest;
}

}  // namespace detail
}  // namespace waveport
