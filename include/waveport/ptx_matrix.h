// PTX's mma.sync, ldmatrix, stmatrix and movmatrix. Each register holds what it holds on an NVIDIA GPU.
#pragma once

#include <waveport/matrix.h>
#include <waveport/ptx_memory.h>

namespace waveport {
namespace detail {

// What an operand of this type is multiplied as. The 8-bit floats become halves, which hold them exactly.
template <class Element>
using multiplied_t = typename std::conditional<std::is_same<Element, E4M3>::value || std::is_same<Element, E5M2>::value,
                                               HalfFormat, Element>::type;

template <class Sum>
using stored_sum_t = typename std::conditional<std::is_same<Sum, HalfFormat>::value, _Float16, Sum>::type;

template <class Element, class Word>
WP_DETAIL_DEVICE Word multiplied_word(Element, Word word, int) {
    return word;
}
WP_DETAIL_DEVICE uint32_t multiplied_word(E5M2, uint32_t word, int half) {
    word >>= 16 * half;
    return (word & 0xff) << 8 | (word & 0xff00) << 16;
}
WP_DETAIL_DEVICE uint32_t multiplied_word(E4M3 format, uint32_t word, int half) {
    word >>= 16 * half;
    const vector_of<_Float16, 2> pair = {_Float16(widen(format, uint8_t(word))),
                                         _Float16(widen(format, uint8_t(word >> 8)))};
    return reinterpret<uint32_t>(pair);
}

// An operand's registers run through the groups first. A deep operand is multiplied in steps of two words.
template <class Element, int Groups, int Registers>
struct MmaOperand {
    using Multiplied = multiplied_t<Element>;
    static constexpr int growth = std::is_same<Element, Multiplied>::value ? 1 : 2;
    static constexpr int depth = Registers / Groups * growth, words = depth < 2 ? 1 : 2, steps = depth / words;

    template <class Word>
    static WP_DETAIL_DEVICE Lines<Multiplied, Groups, words> lines(const wp_ptx::Vector<Word, Registers> &operand,
                                                                   int step) {
        Lines<Multiplied, Groups, words> lines;
        WP_DETAIL_EACH(group, Groups) WP_DETAIL_EACH(word, words) {
            const int index = (step * words + word) / growth * Groups + group;
            lines.at[group][word] = multiplied_word(Element(), operand.at[index], word);
        }
        return lines;
    }
};

// The registers that hold `Count` sums. Two halves share one.
template <class Sum, int Count>
using sum_registers_t = typename std::conditional<std::is_same<Sum, HalfFormat>::value,
                                                  wp_ptx::Vector<uint32_t, Count / 2>, wp_ptx::Vector<Sum, Count>>::type;

template <int Height, class Out, class A, class B, class C, class Word, int LeftCount, int RightCount, class Start>
WP_DETAIL_MATRIX sum_registers_t<Out, Height / 4> multiply_registers(wp_ptx::Vector<Word, LeftCount> a,
                                                                     wp_ptx::Vector<Word, RightCount> b, Start c,
                                                                     Manner manner) {
    using Left = MmaOperand<A, Height / 8, LeftCount>;
    using Right = MmaOperand<B, 1, RightCount>;
    auto sums = converted<sum_t<multiplied_t<A>>>(reinterpret<Sums<stored_sum_t<C>, Height / 8, 1>>(c));
    WP_DETAIL_EACH(step, Left::steps)
        sums = multiply_add(Left::lines(a, step), Right::lines(b, step), sums, manner);
    return reinterpret<sum_registers_t<Out, Height / 4>>(converted<stored_sum_t<Out>>(sums));
}

WP_DETAIL_DEVICE char *row_given_by(const void *own_row, unsigned lane) {
    return wp_ptx::shared(read_wave_lane(uint32_t(wp_cvta_generic_to_shared(own_row)), lane));
}

// The address that lane 8m + r of a warp gives is that of row r of matrix m.
WP_DETAIL_DEVICE char *matrix_row(const void *own_row, int matrix, unsigned row) {
    return row_given_by(own_row, first_lane_of_warp() + 8 * matrix + row);
}

template <int Count, bool Transposes>
WP_DETAIL_MATRIX wp_ptx::Vector<uint32_t, Count> load_matrices(__attribute__((maybe_undef)) const void *own_row) {
    const unsigned line = wp_lane_id() / 4, pair = wp_lane_id() % 4;
    wp_ptx::Vector<uint32_t, Count> loaded;
    WP_DETAIL_EACH(matrix, Count) {
        if (!Transposes) {
            loaded.at[matrix] = wp_ptx::ld<uint32_t>(matrix_row(own_row, matrix, line) + 4 * pair);
        } else {
            const uint32_t low = wp_ptx::ld<uint16_t>(matrix_row(own_row, matrix, 2 * pair) + 2 * line);
            const uint32_t high = wp_ptx::ld<uint16_t>(matrix_row(own_row, matrix, 2 * pair + 1) + 2 * line);
            loaded.at[matrix] = high << 16 | low;
        }
    }
    return loaded;
}

// In m8n8k4 on halves, lanes 4p to 4p + 3 and those 16 above them multiply a pair of matrices of their own.
// This gives element `index` of the registers of the pair's lane `member`, which counts from 0 to 7.
template <class T, int Count, class Registers>
WP_DETAIL_DEVICE float from_quad_pair(const Registers &registers, unsigned member, unsigned index) {
    const unsigned source = (wave_lane() & ~19u) + member / 4 * 16 + member % 4;
    return reinterpret<vector_of<T, Count>>(read_wave_lane(registers, source))[index];
}

// Element `k` of a line, where a lane holds either one line or one element of four lines.
WP_DETAIL_DEVICE float quad_pair_element(wp_ptx::v2<uint32_t> operand, bool holds_line, unsigned line, unsigned k) {
    return from_quad_pair<_Float16, 4>(operand, holds_line ? line : line / 4 * 4 + k, holds_line ? k : line % 4);
}

}  // namespace detail
}  // namespace waveport

namespace wp_ptx {

enum Saturation { wrapping, saturating };
enum Arrangement { plain, transposed };
enum Major { by_rows, by_columns };

// The template's arguments are the instruction's: the shape's rows, and the types of d, a, b and c.
template <int Height, class Out, class A, class B, class C, class Word, int LeftCount, int RightCount, class Start>
WP_DETAIL_DEVICE waveport::detail::sum_registers_t<Out, Height / 4> mma(Vector<Word, LeftCount> a,
                                                                        Vector<Word, RightCount> b, Start c,
                                                                        Saturation saturation = wrapping) {
    return waveport::detail::multiply_registers<Height, Out, A, B, C>(a, b, c, {saturation == saturating, false});
}

// m8n8k4 on halves. NVIDIA's recent GPUs emulate it too.
template <class Out, class C, class Start>
WP_DETAIL_DEVICE waveport::detail::sum_registers_t<Out, 8> mma_quad_pairs(v2<uint32_t> a, v2<uint32_t> b, Start c,
                                                                          Major a_major, Major b_major) {
    using namespace waveport::detail;
    // With halves a lane holds one row of the sums, and with floats four columns of two rows.
    constexpr bool gives_row = std::is_same<Out, f16>::value, takes_row = std::is_same<C, f16>::value;
    const unsigned member = wp_lane_id() / 16 * 4 + wp_lane_id() % 4;
    stored_sum_t<Out> sums[8];
    WP_DETAIL_EACH(index, 8) {
        const unsigned row = gives_row ? member : (member & 5) + (index & 2);
        const unsigned column = gives_row ? index : (index & 5) + (member & 2);
        const float start = from_quad_pair<stored_sum_t<C>, 8>(c, takes_row ? row : (row & 5) + (column & 2),
                                                               takes_row ? column : (column & 5) + (row & 2));
        // Only a sum of halves can come out as -0.
        float sum = gives_row ? -0.0f : 0.0f;
        WP_DETAIL_EACH(k, 4)
            sum = add_product(quad_pair_element(a, a_major == by_rows, row, k),
                              quad_pair_element(b, b_major == by_columns, column, k), sum);
        sums[index] = stored_sum_t<Out>(add_to_sum(start, sum, false));
    }
    sum_registers_t<Out, 8> result;
    __builtin_memcpy(&result, sums, sizeof result);
    return result;
}

template <int Count>
WP_DETAIL_DEVICE Vector<uint32_t, Count> ldmatrix(__attribute__((maybe_undef)) const void *own_row,
                                                  Arrangement arrangement = plain) {
    using namespace waveport::detail;
    return arrangement == plain ? load_matrices<Count, false>(own_row) : load_matrices<Count, true>(own_row);
}

template <int Count>
WP_DETAIL_DEVICE void stmatrix(__attribute__((maybe_undef)) void *own_row, Vector<uint32_t, Count> matrices,
                               Arrangement arrangement = plain) {
    using namespace waveport::detail;
    const unsigned line = wp_lane_id() / 4, pair = wp_lane_id() % 4;
    WP_DETAIL_EACH(matrix, Count) {
        if (arrangement == plain) {
            st<uint32_t>(matrix_row(own_row, matrix, line) + 4 * pair, matrices.at[matrix]);
        } else {
            WP_DETAIL_EACH(side, 2)
                st<uint16_t>(matrix_row(own_row, matrix, 2 * pair + side) + 2 * line, matrices.at[matrix] >> 16 * side);
        }
    }
    wp_syncwarp();
}

template <class = void>
WP_DETAIL_DEVICE uint32_t movmatrix(uint32_t matrix) {
    using namespace waveport::detail;
    const unsigned line = wp_lane_id() / 4, source = first_lane_of_warp() + wp_lane_id() % 4 * 8 + line / 2;
    const uint32_t low = read_wave_lane(matrix, source), high = read_wave_lane(matrix, source + 4);
    return line % 2 ? (high & 0xffff0000) | low >> 16 : high << 16 | (low & 0xffff);
}

}  // namespace wp_ptx
