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

template <Role Use, int Count, class Element, size_t Length>
struct Movable<Registers<Use, Count, Element[Length]>> {
    static WP_DETAIL_DEVICE void move(Registers<Use, Count, Element[Length]> registers, bool is_entering) {
        move_rows(registers.array, is_entering);
    }

    template <class Row, size_t Rows>
    static WP_DETAIL_DEVICE only_if<std::is_array<Row>::value> move_rows(Row (&rows)[Rows], bool is_entering) {
        WP_DETAIL_EACH(index, int(Rows)) move_rows(rows[index], is_entering);
    }

    template <class Word, size_t Words>
    static WP_DETAIL_DEVICE only_if<!std::is_array<Word>::value> move_rows(Word (&row)[Words], bool is_entering) {
        static_assert(sizeof(Word) == 4, "a register has 32 bits");
        WP_DETAIL_EACH(matrix, int(Words) / Count) {
            uint32_t words[Count];
            __builtin_memcpy(words, row + Count * matrix, sizeof words);
            if (Use == Role::sums) trade_lines_and_warps<Count>(words, is_entering);
            if (Use == Role::left) move_left<Count>(words, is_entering);
            if (Use == Role::right) move_right(words, is_entering);
            __builtin_memcpy(row + Count * matrix, words, sizeof words);
        }
    }

    static WP_DETAIL_DEVICE void move_right(uint32_t *words, bool is_entering) {
        if (!is_entering) trade_depths(words, false);
        const unsigned source = is_entering ? lane_stood_for() : place_in_mfma();
        WP_DETAIL_EACH(word, 2) words[word] = read_wave_lane(words[word], source);
        if (is_entering) trade_depths(words, true);
    }
};

WP_DETAIL_DEVICE char *row_fetched_once(Fetch &last, const void *own_row, unsigned lane) {
    const uint32_t own = uint32_t(wp_cvta_generic_to_shared(own_row));
    return wp_ptx::shared(fetch_once(last, own, lane, read_wave_lane(own, lane)));
}

// The caller's quarter of a line of 16, from the matrix whose rows' addresses start at lane `first`.
WP_DETAIL_DEVICE wp_ptx::v2<uint32_t> load_quarter(Fetch *fetches, const void *own_row, unsigned first, unsigned line,
                                                   wp_ptx::Arrangement arrangement) {
    const unsigned start = wave_lane() / 16 % 2 * 4;
    if (arrangement == wp_ptx::plain)
        return wp_ptx::ld<wp_ptx::v2<uint32_t>>(row_fetched_once(fetches[0], own_row, first + line) + 2 * start);
    // Neighbouring lanes want neighbouring columns of the same four rows, so each reads both columns of every other row.
    const bool is_odd = line % 2;
    constexpr uint32_t own_low_then_others = 0x05040100, others_high_then_own = 0x03020706;
    wp_ptx::v2<uint32_t> quarter;
    WP_DETAIL_EACH(word, 2) {
        const char *row = row_fetched_once(fetches[word], own_row, first + start + 2 * word + is_odd);
        const uint32_t own = wp_ptx::ld<uint32_t>(row + line / 2 * 4);
        const uint32_t others = dpp_move<dpp::quad(1, 0, 3, 2)>(own, true);
        quarter.at[word] = __builtin_amdgcn_perm(others, own, is_odd ? others_high_then_own : own_low_then_others);
    }
    return quarter;
}

template <int Count>
WP_DETAIL_DEVICE wp_ptx::Vector<uint32_t, Count> load_kept_matrices(wp_matrix_layout layout, const void *own_row,
                                                                    wp_ptx::Arrangement arrangement) {
    static_assert(Count == 2 || Count == 4, "an operand has two matrices or four");
    const bool is_left = Count == 4 && !layout.loads_right;
    const unsigned row = wave_lane() % 16, half = wave_lane() / 32;
    const unsigned line = is_left ? row % 8 : row / 4 * 2 + row % 2;
    wp_ptx::Vector<uint32_t, Count> loaded;
    WP_DETAIL_EACH(pair, Count / 2) {
        const unsigned first =
            is_left ? 32 * pair + 16 * half + row / 8 * 8 : stands_for_upper_warp() * 32 + 16 * pair + 8 * half;
        const auto quarter = load_quarter(fetches_of(layout, is_left) + 2 * pair, own_row, first, line, arrangement);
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
    if (is_kept(layout)) return load_kept_matrices<Count>(layout, own_row, arrangement);
#endif
    return ldmatrix<Count>(own_row, arrangement);
}

template <int Height, class Out, class A, class B, class C, class Start>
WP_DETAIL_DEVICE waveport::detail::sum_registers_t<Out, 4> mma(wp_matrix_layout layout, v4<uint32_t> a, v2<uint32_t> b,
                                                               Start c, Saturation saturation = wrapping) {
    using namespace waveport::detail;
#ifdef WP_DETAIL_MFMA
    if (is_kept(layout)) {
        const auto start =
            __builtin_convertvector((reinterpret<vector_of<stored_sum_t<C>, 4>>(c)), vector_of<sum_t<A>, 4>);
        const auto sums = multiply_kept_registers(A(), B(), a, b, start, saturation == saturating);
        return reinterpret<sum_registers_t<Out, 4>>(__builtin_convertvector(sums, vector_of<stored_sum_t<Out>, 4>));
    }
#endif
    const Manner manner = {saturation == saturating, layout.keeping == Keeping::lone_warp};
    return multiply_registers<Height, Out, A, B, C>(a, b, c, manner);
}

}  // namespace wp_ptx
