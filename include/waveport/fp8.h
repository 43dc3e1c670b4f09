// cuda_fp8.h: the E4M3 and E5M2 formats, with CUDA's encodings on every target.
//
// HIP's own types will not do: on gfx942 its device code has only the FNUZ formats, whose bits mean other
// numbers.
#pragma once

#include <waveport/bf16.h>

typedef unsigned char wp_nv_fp8_storage_t;
typedef unsigned short wp_nv_fp8x2_storage_t;
typedef unsigned wp_nv_fp8x4_storage_t;
enum wp_nv_saturation_t { WP_NV_NOSAT, WP_NV_SATFINITE };
enum wp_nv_fp8_interpretation_t { WP_NV_E4M3, WP_NV_E5M2 };

namespace waveport {
namespace detail {

WP_DETAIL_ANYWHERE float exactly(float x) { return x; }
WP_DETAIL_ANYWHERE double exactly(double x) { return x; }
WP_DETAIL_ANYWHERE float exactly(__half x) { return to_value(x); }
WP_DETAIL_ANYWHERE float exactly(__hip_bfloat16 x) { return to_value(x); }
template <class T>
WP_DETAIL_ANYWHERE only_if<std::is_integral<T>::value, float> exactly(T x) {
    return float(x);  // An integer that a float rounds is far beyond either format's range.
}

template <class T>
WP_DETAIL_ANYWHERE uint8_t to_fp8(T x, wp_nv_saturation_t saturation, wp_nv_fp8_interpretation_t kind) {
    // CUDA gives this NaN for a double, and all ones for the other types.
    if (sizeof(exactly(x)) == 8 && kind == WP_NV_E5M2 && __builtin_isnan(exactly(x))) return 0x7e;
    const bool finite = saturation == WP_NV_SATFINITE;
    return kind == WP_NV_E4M3 ? narrow<E4M3>(exactly(x), to_nearest, finite)
                              : narrow<E5M2>(exactly(x), to_nearest, finite);
}

template <class Two>
WP_DETAIL_ANYWHERE uint16_t to_fp8x2(Two v, wp_nv_saturation_t saturation, wp_nv_fp8_interpretation_t kind) {
    return to_fp8(v.x, saturation, kind) | to_fp8(v.y, saturation, kind) << 8;
}

WP_DETAIL_ANYWHERE float from_fp8(uint8_t bits, wp_nv_fp8_interpretation_t kind) {
    return kind == WP_NV_E4M3 ? widen(E4M3(), bits) : widen(E5M2(), bits);
}

template <wp_nv_fp8_interpretation_t Kind>
struct Fp8 {
    wp_nv_fp8_storage_t __x;

    Fp8() = default;
    template <class T, class = decltype(exactly(std::declval<T>()))>
    explicit WP_DETAIL_ANYWHERE Fp8(T x) : __x(to_fp8(x, WP_NV_SATFINITE, Kind)) {}

    explicit WP_DETAIL_ANYWHERE operator float() const { return from_fp8(__x, Kind); }
    explicit WP_DETAIL_ANYWHERE operator double() const { return from_fp8(__x, Kind); }
    explicit WP_DETAIL_ANYWHERE operator __half() const { return __float2half(from_fp8(__x, Kind)); }
    explicit WP_DETAIL_ANYWHERE operator __hip_bfloat16() const {
        return __float2bfloat16(from_fp8(__x, Kind));
    }
    explicit WP_DETAIL_ANYWHERE operator bool() const { return (__x & 0x7f) != 0; }
    template <class T, class = only_if<std::is_integral<T>::value>>
    explicit WP_DETAIL_ANYWHERE operator T() const {
        return to_integer<T>(from_fp8(__x, Kind), toward_zero);
    }
};

template <wp_nv_fp8_interpretation_t Kind>
struct Fp8x2 {
    wp_nv_fp8x2_storage_t __x;

    Fp8x2() = default;
    explicit WP_DETAIL_ANYWHERE Fp8x2(float2 v) : __x(to_fp8x2(v, WP_NV_SATFINITE, Kind)) {}
    explicit WP_DETAIL_ANYWHERE Fp8x2(double2 v) : __x(to_fp8x2(v, WP_NV_SATFINITE, Kind)) {}
    explicit WP_DETAIL_ANYWHERE Fp8x2(__half2 v) : __x(to_fp8x2(v, WP_NV_SATFINITE, Kind)) {}
    explicit WP_DETAIL_ANYWHERE Fp8x2(__hip_bfloat162 v) : __x(to_fp8x2(v, WP_NV_SATFINITE, Kind)) {}

    explicit WP_DETAIL_ANYWHERE operator float2() const {
        return make_float2(from_fp8(__x, Kind), from_fp8(__x >> 8, Kind));
    }
    explicit WP_DETAIL_ANYWHERE operator __half2() const { return __float22half2_rn(operator float2()); }
};

template <wp_nv_fp8_interpretation_t Kind>
struct Fp8x4 {
    wp_nv_fp8x4_storage_t __x;

    Fp8x4() = default;
    template <class Two>
    explicit WP_DETAIL_ANYWHERE Fp8x4(Two low, Two high)
        : __x(Fp8x2<Kind>(low).__x | uint32_t(Fp8x2<Kind>(high).__x) << 16) {}
    explicit WP_DETAIL_ANYWHERE Fp8x4(float4 v) : Fp8x4(make_float2(v.x, v.y), make_float2(v.z, v.w)) {}
    explicit WP_DETAIL_ANYWHERE Fp8x4(double4 v) : Fp8x4(make_double2(v.x, v.y), make_double2(v.z, v.w)) {}

    explicit WP_DETAIL_ANYWHERE operator float4() const {
        return make_float4(from_fp8(__x, Kind), from_fp8(__x >> 8, Kind), from_fp8(__x >> 16, Kind),
                           from_fp8(__x >> 24, Kind));
    }
};

}  // namespace detail
}  // namespace waveport

using wp_nv_fp8_e4m3 = waveport::detail::Fp8<WP_NV_E4M3>;
using wp_nv_fp8_e5m2 = waveport::detail::Fp8<WP_NV_E5M2>;
using wp_nv_fp8x2_e4m3 = waveport::detail::Fp8x2<WP_NV_E4M3>;
using wp_nv_fp8x2_e5m2 = waveport::detail::Fp8x2<WP_NV_E5M2>;
using wp_nv_fp8x4_e4m3 = waveport::detail::Fp8x4<WP_NV_E4M3>;
using wp_nv_fp8x4_e5m2 = waveport::detail::Fp8x4<WP_NV_E5M2>;

// `As` is the type that gives the argument's bits their meaning.
#define WP_TO_FP8(name, fp8, From, As)                                            \
    WP_DETAIL_ANYWHERE wp_nv_##fp8##_storage_t wp_nv_cvt_##name##_to_##fp8(       \
        From x, wp_nv_saturation_t saturation, wp_nv_fp8_interpretation_t kind) { \
        return waveport::detail::to_##fp8(As(x), saturation, kind);               \
    }
WP_TO_FP8(float, fp8, float, float)
WP_TO_FP8(double, fp8, double, double)
WP_TO_FP8(halfraw, fp8, __half_raw, __half)
WP_TO_FP8(bfloat16raw, fp8, __hip_bfloat16_raw, __hip_bfloat16)
WP_TO_FP8(float2, fp8x2, float2, float2)
WP_TO_FP8(double2, fp8x2, double2, double2)
WP_TO_FP8(halfraw2, fp8x2, wp_half2_raw, __half2)
WP_TO_FP8(bfloat16raw2, fp8x2, __hip_bfloat162_raw, __hip_bfloat162)
#undef WP_TO_FP8

WP_DETAIL_ANYWHERE wp_half_raw wp_nv_cvt_fp8_to_halfraw(wp_nv_fp8_storage_t x,
                                                        wp_nv_fp8_interpretation_t kind) {
    return __float2half(waveport::detail::from_fp8(x, kind));
}
WP_DETAIL_ANYWHERE wp_half2_raw wp_nv_cvt_fp8x2_to_halfraw2(wp_nv_fp8x2_storage_t x,
                                                            wp_nv_fp8_interpretation_t kind) {
    return __floats2half2_rn(waveport::detail::from_fp8(x, kind), waveport::detail::from_fp8(x >> 8, kind));
}
