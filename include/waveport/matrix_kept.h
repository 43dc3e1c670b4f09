// Keeps the sums of a loop in the layout of CDNA's matrix cores, so that its products permute nothing.
//
// The pass `matrix` wraps a loop in `wp_keeping_sums`, and hands `wp_layout` to the loads and products in it. It has
// proved that both warps take the same way to each of them, and that nothing else there touches their registers.
#pragma once

#include <waveport/matrix.h>
#include <waveport/matrix_moves.h>

namespace waveport {
namespace detail {

// A wavefront that lacks its other warp stays in CUDA's layout.
enum class Keeping { outside, lone_warp, kept };

// The address that a load last fetched from another lane, with the caller's own at that time.
struct Fetch {
    uint32_t own, lane, fetched;
};
constexpr int fetches_of_operand = 4;

enum class Role { sums, left, right };

// An array of mma.sync's registers. Each `Count` of a row belong to one matrix.
template <Role Use, int Count, class Array>
struct Registers {
    Array &array;
};

}  // namespace detail
}  // namespace waveport

struct wp_matrix_layout {
    waveport::detail::Keeping keeping;
    // Tells an ldmatrix of four matrices that they are right operands.
    bool loads_right;
    // Those of the right operands, then those of the left ones.
    waveport::detail::Fetch *fetches;
};

// What macros and functions that are shared with other code see outside such a loop.
constexpr wp_matrix_layout wp_layout = {};

WP_DETAIL_DEVICE wp_matrix_layout wp_right_operands(wp_matrix_layout layout) {
    return {layout.keeping, true, layout.fetches};
}

#define WP_KEPT_LOOP [&](wp_matrix_layout wp_layout) __attribute__((always_inline))
// Declares `wp_layout` anew, for the macros in the rest of a block.
#define WP_RIGHT_OPERANDS \
    const wp_matrix_layout wp_outer_layout = wp_layout, wp_layout = wp_right_operands(wp_outer_layout)

template <int Count, class Array>
WP_DETAIL_DEVICE waveport::detail::Registers<waveport::detail::Role::sums, Count, Array> wp_sums(Array &array) {
    return {array};
}
template <class Array>
WP_DETAIL_DEVICE waveport::detail::Registers<waveport::detail::Role::left, 4, Array> wp_left(Array &array) {
    return {array};
}
template <class Array>
WP_DETAIL_DEVICE waveport::detail::Registers<waveport::detail::Role::right, 2, Array> wp_right(Array &array) {
    return {array};
}

#ifdef WP_DETAIL_MFMA
namespace waveport {
namespace detail {

WP_DETAIL_DEVICE bool is_kept(wp_matrix_layout layout) { return layout.keeping == Keeping::kept; }

WP_DETAIL_DEVICE Fetch *fetches_of(wp_matrix_layout layout, bool is_left) {
    return layout.fetches + is_left * fetches_of_operand;
}

// The shared address that `lane` has in place of `own`, given as `fetched`. The loads of an unrolled loop mostly lie a
// constant apart. Where the compiler sees that, it drops the move between lanes, and puts the constant in the load.
WP_DETAIL_DEVICE uint32_t fetch_once(Fetch &last, uint32_t own, uint32_t lane, uint32_t fetched) {
    const uint32_t distance = own - last.own, lane_distance = lane - last.lane;
    const bool is_known = (lane_distance == 0) & __builtin_constant_p(lane_distance) & __builtin_constant_p(distance);
    last = {own, lane, either(is_known, last.fetched + distance, fetched)};
    return last.fetched;
}

// Moves a variable into the kept layout, or out of it. The headers for wmma and mma.sync each add their own.
template <class Variable>
struct Movable;
template <class Element, size_t Count>
struct Movable<Element[Count]> {
    static WP_DETAIL_DEVICE void move(Element (&all)[Count], bool is_entering) {
        WP_DETAIL_EACH(index, int(Count)) Movable<Element>::move(all[index], is_entering);
    }
};

template <class... Variables>
WP_DETAIL_DEVICE void move_all(bool is_entering, Variables &...variables) {
    const int in_order[] = {(Movable<Variables>::move(variables, is_entering), 0)...};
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
WP_DETAIL_DEVICE void wp_keeping_sums(Loop loop, __attribute__((unused)) Variables &&...variables) {
#ifdef WP_DETAIL_MFMA
    using namespace waveport::detail;
    if (__builtin_expect(wave_ballot(true) != all_lanes, false)) return loop({Keeping::lone_warp, false, nullptr});
    Fetch fetches[2 * fetches_of_operand] = {};
    move_all(true, variables...);
    loop({Keeping::kept, false, fetches});
    move_all(false, variables...);
#else
    loop(wp_matrix_layout());
#endif
}
