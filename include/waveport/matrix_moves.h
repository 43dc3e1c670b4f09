// Moves matrices between CUDA's layout and the one in which a loop keeps them on CDNA.
//
// In the kept layout all 64 lanes hold each warp's matrices. Where lane 4g + t of warp w has the sums of rows g and
// 8 + g, lane 16t + i has row i of both warps. Lane 16q + i has quarter q of a line of each operand.
#pragma once

#include <waveport/matrix_cdna.h>

#ifdef WP_DETAIL_MFMA
namespace waveport {
namespace detail {

// Each lane takes half `wanted` of the words of two lanes, `first` and the one at `distance` from it. `place` says which
// of those two the caller is to its own readers. Two moves suffice, since those readers want different halves.
template <int Count>
WP_DETAIL_DEVICE void trade_halves(uint32_t *words, bool wanted, bool place, unsigned first, unsigned distance) {
    WP_DETAIL_EACH(index, Count / 2) {
        uint32_t &lower = words[index], &upper = words[Count / 2 + index];
        const uint32_t same = read_wave_lane(either(place, upper, lower), first + wanted * distance);
        const uint32_t crossed = read_wave_lane(either(place, lower, upper), first + !wanted * distance);
        lower = either(wanted, crossed, same);
        upper = either(wanted, same, crossed);
    }
}

// Words for lines g and 8 + g become those for the lower and the upper warp. That is all that sums need.
template <int Count>
WP_DETAIL_DEVICE void trade_lines_and_warps(uint32_t *words, bool is_entering) {
    const unsigned lane = wave_lane();
    if (is_entering)
        trade_halves<Count>(words, lane & 8, lane & 32, lane % 8 * 4 + lane / 16, 32);
    else
        trade_halves<Count>(words, lane & 32, lane & 8, lane % 4 * 16 + lane / 4 % 8, 8);
}

// Words t and 4 + t of a line become words 2t and 2t + 1.
WP_DETAIL_DEVICE void trade_depths(uint32_t *words, bool is_entering) {
    const unsigned lane = wave_lane();
    if (is_entering)
        trade_halves<2>(words, lane & 32, lane & 16, lane / 16 % 2 * 32 + lane % 16, 16);
    else
        trade_halves<2>(words, lane & 16, lane & 32, lane / 32 * 16 + lane % 16, 32);
}

// An operand of 16 lines, whose words run through the depth first.
template <int Count>
WP_DETAIL_DEVICE void move_lines(uint32_t *words, bool is_entering) {
    if (is_entering) trade_lines_and_warps<Count>(words, true);
    WP_DETAIL_EACH(warp, Count == 4 ? 2 : 0) trade_depths(words + 2 * warp, is_entering);
    if (!is_entering) trade_lines_and_warps<Count>(words, false);
}

WP_DETAIL_DEVICE void swap_words(uint32_t &one, uint32_t &other) {
    const uint32_t former = one;
    one = other, other = former;
}

// In CUDA's layout a left operand's words run through the lines first.
template <int Count>
WP_DETAIL_DEVICE void move_left(uint32_t *words, bool is_entering) {
    if (Count == 4 && is_entering) swap_words(words[1], words[Count / 2]);
    move_lines<Count>(words, is_entering);
    if (Count == 4 && !is_entering) swap_words(words[1], words[Count / 2]);
}

}  // namespace detail
}  // namespace waveport
#endif
