// The bytes or half-words of a 32-bit word, widened so that arithmetic on them cannot overflow.
#pragma once

#include <waveport/numeric.h>

namespace wp_ptx {

// Half-words use the first two.
typedef int Lanes __attribute__((ext_vector_type(4)));

template <class Lane>
WP_DETAIL_ANYWHERE Lanes unpack(uint32_t word) {
    if (sizeof(Lane) == 2) return Lanes{Lane(word), Lane(word >> 16), 0, 0};
    return Lanes{Lane(word), Lane(word >> 8), Lane(word >> 16), Lane(word >> 24)};
}

template <class Lane>
WP_DETAIL_ANYWHERE uint32_t pack(Lanes v) {
    if (sizeof(Lane) == 2) return uint16_t(v.x) | uint32_t(v.y) << 16;
    return uint8_t(v.x) | uint8_t(v.y) << 8 | uint8_t(v.z) << 16 | uint32_t(v.w) << 24;
}

WP_DETAIL_ANYWHERE Lanes lesser(Lanes a, Lanes b) { return __builtin_elementwise_min(a, b); }
WP_DETAIL_ANYWHERE Lanes greater(Lanes a, Lanes b) { return __builtin_elementwise_max(a, b); }
WP_DETAIL_ANYWHERE Lanes distance(Lanes a, Lanes b) { return __builtin_elementwise_abs(a - b); }

// Halves round away from zero.
WP_DETAIL_ANYWHERE Lanes average(Lanes a, Lanes b) { return (a + b - (a + b >= 0)) >> 1; }

template <class Lane>
WP_DETAIL_ANYWHERE uint32_t pack_saturated(Lanes v) {
    using Range = waveport::detail::IntegerRange<Lane>;
    return pack<Lane>(lesser(greater(v, Lanes(Range::lowest)), Lanes(Range::highest)));
}

// The sum of the lanes whose bit is set in `chosen`.
WP_DETAIL_ANYWHERE uint32_t sum(Lanes v, unsigned chosen = 0xf) {
    return (chosen & 1 ? v.x : 0) + (chosen & 2 ? v.y : 0) + (chosen & 4 ? v.z : 0) + (chosen & 8 ? v.w : 0);
}

// dp4a on mixed signs, and dp2a with its two bytes moved to the low end of `b`.
WP_DETAIL_ANYWHERE uint32_t dot(Lanes a, Lanes b, uint32_t c) {
    return c + uint32_t(a.x * b.x) + uint32_t(a.y * b.y) + uint32_t(a.z * b.z) + uint32_t(a.w * b.w);
}

// dp4a on bytes of one sign, which is one instruction on every target.
template <class Byte>
WP_DETAIL_DEVICE uint32_t dp4a(uint32_t a, uint32_t b, uint32_t c) {
#if defined(__GFX11__) || defined(__GFX12__)
    if (Byte(-1) < 0) return __builtin_amdgcn_sudot4(true, a, true, b, c, false);
#else
    if (Byte(-1) < 0) return __builtin_amdgcn_sdot4(a, b, c, false);
#endif
    return __builtin_amdgcn_udot4(a, b, c, false);
}

}  // namespace wp_ptx
