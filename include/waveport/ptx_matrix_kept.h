// ldmatrix and mma.sync in a loop that keeps its sums in the layout of the matrix cores.
//
// The four registers of a left operand then hold a quarter of a row of each warp. The two of a right operand hold a
// quarter of a column of one: row 4t + 2w + e of X is column 2t + e of warp w.
#pragma once

#include <waveport/lane_moves.h>
#include <waveport/matrix_kept.h>
#include <waveport/ptx_matrix.h>

#ifdef WP_DETAIL_MFMA
namespace waveport {
namespace detail {

// The caller's quarter of a line of 16, from the matrix whose rows' addresses start at lane `first`.
WP_DETAIL_DEVICE wp_ptx::v2<uint32_t> load_quarter(const void *own_row, unsigned first, unsigned line,
                                                   wp_ptx::Arrangement arrangement) {
    const unsigned start = wave_lane() / 16 % 2 * 4;
    if (arrangement == wp_ptx::plain)
        return wp_ptx::ld<wp_ptx::v2<uint32_t>>(row_given_by(own_row, first + line) + 2 * start);
    // Neighbouring lanes want neighbouring columns of the same four rows, so each reads both columns of two.
    const bool is_odd = line % 2;
    uint32_t rows[2];
    WP_DETAIL_EACH(k, 2)
        rows[k] = wp_ptx::ld<uint32_t>(row_given_by(own_row, first + start + 2 * is_odd + k) + line / 2 * 4);
    constexpr uint32_t low_halves = 0x05040100, high_halves = 0x07060302;
    const uint32_t own = __builtin_amdgcn_perm(rows[1], rows[0], is_odd ? high_halves : low_halves);
    const uint32_t sent = __builtin_amdgcn_perm(rows[1], rows[0], is_odd ? low_halves : high_halves);
    const uint32_t got = dpp_move<dpp::quad(1, 0, 3, 2)>(sent, true);
    return {{either(is_odd, got, own), either(is_odd, own, got)}};
}

template <int Count>
WP_DETAIL_DEVICE wp_ptx::Vector<uint32_t, Count> load_kept_matrices(bool is_left, const void *own_row,
                                                                    wp_ptx::Arrangement arrangement) {
    static_assert(Count == 2 || Count == 4, "an operand has two matrices or four");
    const unsigned row = wave_lane() % 16, half = wave_lane() / 32;
    wp_ptx::Vector<uint32_t, Count> loaded;
    WP_DETAIL_EACH(pair, Count / 2) {
        const auto quarter =
            is_left ? load_quarter(own_row, 32 * pair + 16 * half + row / 8 * 8, row % 8, arrangement)
                    : load_quarter(own_row, stands_for_upper_warp() * 32 + 16 * pair + 8 * half, row / 4 * 2 + row % 2,
                                   arrangement);
        WP_DETAIL_EACH(word, 2) loaded.at[2 * pair + word] = quarter.at[word];
    }
    return loaded;
}

// Each MFMA gives one warp's sums, and two that are dropped.
template <class A, class B, class Sums>
WP_DETAIL_DEVICE Sums multiply_kept_registers(A, B, wp_ptx::v4<uint32_t> a, wp_ptx::v2<uint32_t> b, Sums sums,
                                              bool saturates) {
    const Lines<B, 1, 2> x = {{{b.at[0], b.at[1]}}};
    const Sums lower = multiply_in_place(x, Lines<A, 1, 2>{{{a.at[0], a.at[1]}}}, sums, saturates);
    const Sums upper = multiply_in_place(x, Lines<A, 1, 2>{{{a.at[2], a.at[3]}}}, sums, saturates);
    return {lower[0], lower[1], upper[2], upper[3]};
}

#ifndef __gfx90a__
// A sparse MFMA multiplies X's elements with two of every four of Y's, so one instruction serves both warps: Y's
// registers alternate between them, and each row of X picks its own warp's.
#define WP_SPARSE(Format, Element, name)                                                                       \
    WP_DETAIL_DEVICE Floats4 multiply_kept_registers(Format, Format, wp_ptx::v4<uint32_t> a,                   \
                                                     wp_ptx::v2<uint32_t> b, Floats4 sums, bool) {             \
        const vector_of<uint32_t, 4> y = {a.at[0], a.at[2], a.at[1], a.at[3]};                                 \
        return __builtin_amdgcn_smfmac_f32_16x16x32_##name(reinterpret<vector_of<Element, 4>>(b),              \
                                                           reinterpret<vector_of<Element, 8>>(y), sums,        \
                                                           stands_for_upper_warp() ? 0xee : 0x44, 0, 0);       \
    }
WP_SPARSE(HalfFormat, _Float16, f16)
WP_SPARSE(BrainFormat, short, bf16)
#undef WP_SPARSE
#endif

}  // namespace detail
}  // namespace waveport
#endif

namespace wp_ptx {

template <int Count>
WP_DETAIL_DEVICE Vector<uint32_t, Count> ldmatrix(__attribute__((unused)) wp_matrix_layout layout,
                                                  __attribute__((maybe_undef)) const void *own_row,
                                                  Arrangement arrangement = plain) {
#ifdef WP_DETAIL_MFMA
    using namespace waveport::detail;
    if (is_kept(layout))
        return load_kept_matrices<Count>(Count == 4 && layout == wp_matrix_layout::kept, own_row, arrangement);
#endif
    return ldmatrix<Count>(own_row, arrangement);
}

template <int M, class D, class A, class B, class C, class Start>
WP_DETAIL_DEVICE waveport::detail::sum_registers_t<D, 4> mma(wp_matrix_layout layout, v4<uint32_t> a, v2<uint32_t> b,
                                                             Start c, Saturation saturation = wrapping) {
    using namespace waveport::detail;
#ifdef WP_DETAIL_MFMA
    if (is_kept(layout)) {
        const auto start =
            __builtin_convertvector((reinterpret<vector_of<stored_sum_t<C>, 4>>(c)), vector_of<sum_t<A>, 4>);
        const auto sums = multiply_kept_registers(A(), B(), a, b, start, saturation == saturating);
        return reinterpret<sum_registers_t<D, 4>>(__builtin_convertvector(sums, vector_of<stored_sum_t<D>, 4>));
    }
#endif
    return multiply_registers<M, D, A, B, C>(a, b, c, Manner{saturation == saturating, layout == wp_matrix_layout::lone_warp});
}

}  // namespace wp_ptx
