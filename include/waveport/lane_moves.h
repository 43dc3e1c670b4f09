// The instructions that move a word between lanes without an address. A row is 16 lanes, and a bank 4 lanes of a row.
//
// Each gives 0 where its source is inactive, as ds_bpermute does, and none reads through a third lane.
#pragma once

#include <waveport/warp.h>

#if defined(__GFX9__)
#define WP_DETAIL_CDNA 1
#elif defined(__GFX11__) || defined(__GFX12__)
#define WP_DETAIL_RDNA 1
#endif

#if defined(WP_DETAIL_CDNA) || defined(WP_DETAIL_RDNA)
namespace waveport {
namespace detail {

// DPP's controls. A shift left reads a higher lane.
namespace dpp {
constexpr int quad(int a, int b, int c, int d) { return a | b << 2 | c << 4 | d << 6; }
constexpr int row_shl = 0x100, row_shr = 0x110, row_ror = 0x120, row_mirror = 0x140, row_half_mirror = 0x141;
constexpr int row_share = 0x150;  // CDNA calls it row_newbcast.
constexpr int wave_shl1 = 0x130, wave_shr1 = 0x138, row_bcast15 = 0x142, row_bcast31 = 0x143;  // CDNA only.
constexpr int row_xmask = 0x160;                                                               // RDNA only.
}  // namespace dpp

// It returns its argument, which the optimiser does not know. An empty asm would keep loops from being unrolled.
__device__ __forceinline__ unsigned opaque(unsigned value) { return __builtin_amdgcn_sad_u8(0, 0, value); }

__device__ __forceinline__ bool is_known_as_wave32() {
#if __has_builtin(__builtin_amdgcn_wavefrontsize)
    return __builtin_amdgcn_wavefrontsize() == 32;
#else
    return false;
#endif
}

// LLVM folds a DPP move into the instruction that uses it. Up to version 22 it does so wrongly for integer
// subtractions and shifts, whose reversed forms permute the other operand. This gives it a harmless one instead.
__device__ __forceinline__ int shielded(int word) { return word | int(opaque(0)); }

template <int Control>
__device__ __forceinline__ int dpp_move(int word, bool may_fold) {
#ifdef WP_DETAIL_CDNA
    word = __builtin_amdgcn_mov_dpp(word, Control, 0xf, 0xf, true);
    return may_fold ? word : shielded(word);
#else
    // It may also exchange the operands of RDNA's folded forms. It folds no move that leaves out some rows.
    (void)may_fold;
    const int lower = __builtin_amdgcn_mov_dpp(word, Control, 0x3, 0xf, true);
    return is_known_as_wave32() ? lower : __builtin_amdgcn_update_dpp(lower, word, Control, 0xc, 0xf, true);
#endif
}

// One control for the banks in a mask, and another for the rest. LLVM folds neither.
template <int Banks, int Control, int OtherControl>
__device__ __forceinline__ int dpp_move_by_bank(int word) {
    const int part = __builtin_amdgcn_mov_dpp(word, Control, 0xf, Banks, true);
    return __builtin_amdgcn_update_dpp(part, word, OtherControl, 0xf, 0xf & ~Banks, true);
}

// Lane `(own & Keep | Set) ^ Flip` of the same warp. It passes through the LDS crossbar.
template <int Keep, int Set, int Flip>
__device__ __forceinline__ int swizzle(int word) {
    return __builtin_amdgcn_ds_swizzle(word, Keep | Set << 5 | Flip << 10);
}

// `lane` counts in the wavefront, and is the same in all lanes. readlane itself would read an inactive one.
__device__ __forceinline__ int read_active_lane(int word, unsigned lane) {
    const int read = __builtin_amdgcn_readlane(word, lane);
    return wave_ballot(true) >> lane & 1 ? read : 0;
}

#ifdef WP_DETAIL_RDNA
// permlane's selectors, a nibble for each column, such that column `c` reads `c + step` modulo 16.
__device__ __forceinline__ unsigned long long columns_rotated(unsigned step) {
    return __builtin_rotateright64(0xfedcba9876543210ull, 4 * step);
}

__device__ __forceinline__ int from_own_row(int word, unsigned long long columns) {
    return __builtin_amdgcn_permlane16(word, word, unsigned(columns), unsigned(columns >> 32), false, true);
}

__device__ __forceinline__ int from_other_row(int word, unsigned long long columns) {
    return __builtin_amdgcn_permlanex16(word, word, unsigned(columns), unsigned(columns >> 32), false, true);
}
#endif

// Lane `own ^ 16`.
__device__ __forceinline__ int swap_rows(int word) {
#if defined(WP_DETAIL_RDNA)
    return from_other_row(word, columns_rotated(0));
#elif defined(__gfx950__) && __has_builtin(__builtin_amdgcn_permlane16_swap)
    // What the swap does beside an inactive lane is not documented, so that case does not use its result.
    const auto pair = __builtin_amdgcn_permlane16_swap(word, word, false, false);
    const int other = wave_lane() & 16 ? pair[0] : pair[1];
    return wave_ballot(true) >> (wave_lane() ^ 16) & 1 ? other : 0;
#else
    return swizzle<31, 0, 16>(word);
#endif
}

// Lane `index` of the caller's own warp. The index is the same in all lanes.
__device__ __forceinline__ int broadcast_in_warp(int word, unsigned index) {
    const int lower = read_active_lane(word, index);
    if (is_known_as_wave32()) return lower;
    const int upper = read_active_lane(word, index + 32);
    return wave_lane() < 32 ? lower : upper;
}

// Applies `move` to each word of a value.
template <typename T, typename Move>
__device__ __forceinline__ T move_words(T value, Move move) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, static_cast<const void *>(&value), sizeof(T));
#pragma unroll
    for (int &word : words) word = move(word);
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

}  // namespace detail
}  // namespace waveport
#endif
