// CUDA's intrinsics that name their rounding: _rn, _rz, _ru and _rd.
//
// HIP lacks the directed arithmetic, lets the _rn forms fuse into multiply-adds, approximates its square
// roots, and leaves a conversion undefined where CUDA saturates.
#pragma once

#include <waveport/directed.h>

#define WP_ARITHMETIC(T, prefix, suffix, rounding)                  \
    WP_DETAIL_DEVICE T wp_##prefix##add_##suffix(T a, T b) {        \
        return waveport::detail::directed_add(a, b, rounding);      \
    }                                                               \
    WP_DETAIL_DEVICE T wp_##prefix##sub_##suffix(T a, T b) {        \
        return waveport::detail::directed_add(a, -b, rounding);     \
    }                                                               \
    WP_DETAIL_DEVICE T wp_##prefix##mul_##suffix(T a, T b) {        \
        return waveport::detail::directed_multiply(a, b, rounding); \
    }

// HIP's forms of these that round to nearest are right.
#define WP_DIRECTED_ONLY(T, prefix, fma, suffix, rounding)           \
    WP_DETAIL_DEVICE T wp_##prefix##div_##suffix(T a, T b) {         \
        return waveport::detail::directed_divide(a, b, rounding);    \
    }                                                                \
    WP_DETAIL_DEVICE T wp_##prefix##rcp_##suffix(T a) {              \
        return waveport::detail::directed_divide(T(1), a, rounding); \
    }                                                                \
    WP_DETAIL_DEVICE T wp_##prefix##sqrt_##suffix(T a) {             \
        return waveport::detail::directed_root(a, rounding);         \
    }                                                                \
    WP_DETAIL_DEVICE T wp_##fma##_##suffix(T a, T b, T c) {          \
        return waveport::detail::directed_fused(a, b, c, rounding);  \
    }

#define WP_TO_INTEGER(To, name, suffix, rounding)               \
    WP_DETAIL_DEVICE To wp_float2##name##_##suffix(float x) {   \
        return waveport::detail::to_integer<To>(x, rounding);   \
    }                                                           \
    WP_DETAIL_DEVICE To wp_double2##name##_##suffix(double x) { \
        return waveport::detail::to_integer<To>(x, rounding);   \
    }

#define WP_ANY_ROUNDING(suffix, rounding)           \
    WP_ARITHMETIC(float, f, suffix, rounding)       \
    WP_ARITHMETIC(double, d, suffix, rounding)      \
    WP_TO_INTEGER(int, int, suffix, rounding)       \
    WP_TO_INTEGER(unsigned, uint, suffix, rounding) \
    WP_TO_INTEGER(long long, ll, suffix, rounding)  \
    WP_TO_INTEGER(unsigned long long, ull, suffix, rounding)

#define WP_DIRECTED(suffix, rounding)                  \
    WP_ANY_ROUNDING(suffix, rounding)                  \
    WP_DIRECTED_ONLY(float, f, fmaf, suffix, rounding) \
    WP_DIRECTED_ONLY(double, d, fma, suffix, rounding)

WP_ANY_ROUNDING(rn, waveport::detail::to_nearest)
WP_DIRECTED(rz, waveport::detail::toward_zero)
WP_DIRECTED(ru, waveport::detail::upward)
WP_DIRECTED(rd, waveport::detail::downward)

#undef WP_DIRECTED
#undef WP_ANY_ROUNDING
#undef WP_TO_INTEGER
#undef WP_DIRECTED_ONLY
#undef WP_ARITHMETIC

WP_DETAIL_DEVICE float wp_fsqrt_rn(float x) { return __builtin_sqrtf(x); }
WP_DETAIL_DEVICE float wp_frsqrt_rn(float x) {
    WP_DETAIL_AS_WRITTEN
    return float(1 / __builtin_sqrt(double(x)));
}
WP_DETAIL_DEVICE float wp_saturatef(float x) { return waveport::detail::clamp_to_unit(x); }
