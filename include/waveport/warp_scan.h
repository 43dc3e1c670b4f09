// A warp's inclusive scan of integers: each row of 16 lanes by itself, then the first row's total into the second.
#pragma once

#include <waveport/lane_moves.h>
#include <waveport/lane_operators.h>

#ifdef __HIPCC__
namespace waveport {
namespace detail {

template <typename Operator, typename T>
__device__ __forceinline__ bool scan_warp(T &, std::false_type) {
    return false;
}

#if defined(WP_DETAIL_CDNA) || defined(WP_DETAIL_RDNA)
// A lane that has no source, or is outside the rows, gets what leaves its value as it is.
template <typename Operator, int Control, int Rows = 0xf, typename T>
__device__ __forceinline__ T scan_step(T value) {
    const T earlier = move_words(value, [](int word) {
        return __builtin_amdgcn_update_dpp(Operator::is_idempotent ? word : 0, word, Control, Rows, 0xf, false);
    });
    return Operator()(earlier, value);
}

// Whether an inactive lane comes before an active one of its warp.
__device__ __forceinline__ bool has_gaps(unsigned long long active) { return (active >> 1 & ~active & ~(1ull << 31)) != 0; }

// The program's own steps, in which an inactive lane gives 0 and passes nothing on. That is rare, so this is only small.
template <typename Operator, typename T>
__device__ __forceinline__ T scan_across_gaps(T value, unsigned long long active) {
#pragma nounroll
    for (unsigned offset = 1; offset < 32; offset *= 2) {
        T earlier = 0;
        for (unsigned long long left = active; left != 0; left &= left - 1) {
            const unsigned source = __builtin_ctzll(left);
            const T given = move_words(value, [&](int word) { return __builtin_amdgcn_readlane(word, source); });
            earlier = wave_lane() == source + offset ? given : earlier;
        }
        value = wave_lane() % 32 >= offset ? Operator()(earlier, value) : value;
    }
    return value;
}

template <typename Operator, typename T>
__device__ __forceinline__ bool scan_warp(T &value, std::true_type) {
    const unsigned long long active = wave_ballot(true);
    if (__builtin_expect(has_gaps(active), false)) {
        value = scan_across_gaps<Operator>(value, active);
        return true;
    }
    value = scan_step<Operator, dpp::row_shr + 1>(value);
    value = scan_step<Operator, dpp::row_shr + 2>(value);
    value = scan_step<Operator, dpp::row_shr + 4>(value);
    value = scan_step<Operator, dpp::row_shr + 8>(value);
#ifdef WP_DETAIL_CDNA
    value = scan_step<Operator, dpp::row_bcast15, 0xa>(value);
#else
    const T first_row = move_words(value, [](int word) { return from_other_row(word, ~0ull); });
    if (wave_lane() & 16) value = Operator()(first_row, value);
#endif
    // Otherwise a subtraction that follows could be reassociated onto the last move.
    value = move_words(value, [](int word) { return shielded(word); });
    return true;
}
#else
template <typename Operator, typename T>
__device__ __forceinline__ bool scan_warp(T &, std::true_type) {
    return false;
}
#endif

}  // namespace detail
}  // namespace waveport

// Returns false, and does nothing, for a type or a target that needs the program's own steps.
template <typename Operator, typename T>
__device__ __forceinline__ bool wp_scan_warp(T &value) {
    return waveport::detail::scan_warp<Operator>(value, waveport::detail::is_word_integer<T>());
}
#endif
