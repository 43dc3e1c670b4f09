// cuda_fp4.h: the 4-bit E2M1 format, and the E8M0 scales that go with it, with CUDA's encodings on every target.
#pragma once

#include <waveport/fp8.h>

typedef unsigned char wp_nv_fp4_storage_t;
typedef unsigned char wp_nv_fp4x2_storage_t;
typedef unsigned short wp_nv_fp4x4_storage_t;
enum wp_nv_fp4_interpretation_t { WP_NV_E2M1 };
enum wp_roundMode { wp_roundNearest, wp_roundZero, wp_roundPosInf, wp_roundMinInf };

namespace waveport {
namespace detail {

// The format has neither NaN nor infinity. Its magnitudes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
WP_DETAIL_ANYWHERE float from_fp4(unsigned bits) {
    const float magnitude = 0.5f * float(0xc8643210u >> 4 * (bits & 7) & 15);
    return bits & 8 ? -magnitude : magnitude;
}

template <class T>
WP_DETAIL_ANYWHERE uint8_t to_fp4(T x, wp_roundMode rounding) {
    const auto value = exactly(x), size = value < 0 ? -value : value;
    if (value != value) return 7;
    unsigned bits = 0;
    for (unsigned next = 1; next < 8; ++next) {
        const float halfway = (from_fp4(next - 1) + from_fp4(next)) / 2;
        bits += rounding == wp_roundZero ? size >= from_fp4(next) : size > halfway || (size == halfway && next % 2 == 0);
    }
    return bits | is_negative(value) << 3;
}

template <class Two>
WP_DETAIL_ANYWHERE uint8_t to_fp4x2(Two v, wp_roundMode rounding) {
    return to_fp4(v.x, rounding) | to_fp4(v.y, rounding) << 4;
}

// A scale is 2^(bits - 127), or NaN for all ones. It has no sign and no zero.
WP_DETAIL_ANYWHERE uint16_t e8m0_as_bfloat16(uint8_t bits) { return bits == 0xff ? 0x7fff : bits ? bits << 7 : 0x40; }
WP_DETAIL_ANYWHERE float from_e8m0(uint8_t bits) { return widen(BrainFormat(), e8m0_as_bfloat16(bits)); }

WP_DETAIL_ANYWHERE uint8_t to_e8m0(float x, wp_nv_saturation_t saturation, wp_roundMode rounding) {
    const uint32_t magnitude = reinterpret<uint32_t>(x) & SingleFormat::nan, least_scale = 0x400000;
    if (magnitude > SingleFormat::overflow) return 0xff;
    const bool rounds_up = rounding == wp_roundPosInf && magnitude > least_scale;
    const uint32_t bits = (magnitude + (rounds_up ? 0x7fffff : 0)) >> 23;
    return bits == 0xff && saturation == WP_NV_SATFINITE ? 0xfe : bits;
}
WP_DETAIL_ANYWHERE uint8_t to_e8m0(double x, wp_nv_saturation_t saturation, wp_roundMode rounding) {
    const uint32_t single = narrow<SingleFormat>(__builtin_fabs(x), rounding == wp_roundPosInf ? upward : toward_zero);
    return to_e8m0(reinterpret<float>(single), saturation, rounding);
}

template <class Two>
WP_DETAIL_ANYWHERE uint16_t to_e8m0x2(Two v, wp_nv_saturation_t saturation, wp_roundMode rounding) {
    return to_e8m0(exactly(v.x), saturation, rounding) | to_e8m0(exactly(v.y), saturation, rounding) << 8;
}

// How the classes convert one number.
struct E2M1 {
    static constexpr int width = 4;
    template <class T>
    static WP_DETAIL_ANYWHERE unsigned encode(T x) { return to_fp4(x, wp_roundNearest); }
    static WP_DETAIL_ANYWHERE float decode(unsigned bits) { return from_fp4(bits); }
};
struct E8M0 {
    static constexpr int width = 8;
    template <class T>
    static WP_DETAIL_ANYWHERE unsigned encode(T x) {
        using Wide = typename std::conditional<std::is_integral<T>::value, double, decltype(exactly(x))>::type;
        return to_e8m0(Wide(x), WP_NV_SATFINITE, wp_roundPosInf);
    }
    static WP_DETAIL_ANYWHERE float decode(unsigned bits) { return from_e8m0(bits); }
};

template <class Kind>
struct Tiny {
    uint8_t __x;

    Tiny() = default;
    template <class T, class = decltype(exactly(std::declval<T>()))>
    explicit WP_DETAIL_ANYWHERE Tiny(T x) : __x(Kind::encode(x)) {}

    explicit WP_DETAIL_ANYWHERE operator float() const { return Kind::decode(__x); }
    explicit WP_DETAIL_ANYWHERE operator double() const { return Kind::decode(__x); }
    explicit WP_DETAIL_ANYWHERE operator __half() const { return __float2half(Kind::decode(__x)); }
    explicit WP_DETAIL_ANYWHERE operator __hip_bfloat16() const { return __float2bfloat16(Kind::decode(__x)); }
};

template <class Kind, class Storage>
struct TinyPair {
    Storage __x;

    TinyPair() = default;
    template <class Two, class = decltype(exactly(std::declval<Two>().y))>
    explicit WP_DETAIL_ANYWHERE TinyPair(const Two &v) : __x(Kind::encode(v.x) | Kind::encode(v.y) << Kind::width) {}

    template <class Two, class = only_if<sizeof(Two) == 8 && sizeof(Two::y) == 4>>
    explicit WP_DETAIL_ANYWHERE operator Two() const { return {Kind::decode(__x), Kind::decode(__x >> Kind::width)}; }
    explicit WP_DETAIL_ANYWHERE operator __half2() const {
        return __floats2half2_rn(Kind::decode(__x), Kind::decode(__x >> Kind::width));
    }
};

template <class Kind, class Storage>
struct TinyQuad {
    Storage __x;

    TinyQuad() = default;
    template <class Two>
    explicit WP_DETAIL_ANYWHERE TinyQuad(const Two &low, const Two &high)
        : __x(TinyPair<Kind, Storage>(low).__x | TinyPair<Kind, Storage>(high).__x << 2 * Kind::width) {}
    template <class Four, class = decltype(exactly(std::declval<Four>().w))>
    explicit WP_DETAIL_ANYWHERE TinyQuad(const Four &v) : TinyQuad(make_double2(v.x, v.y), make_double2(v.z, v.w)) {}

    template <class Four, class = only_if<sizeof(Four) == 16 && sizeof(Four::w) == 4>>
    explicit WP_DETAIL_ANYWHERE operator Four() const { return {at(0), at(1), at(2), at(3)}; }

private:
    WP_DETAIL_ANYWHERE float at(int index) const { return Kind::decode(__x >> index * Kind::width); }
};

}  // namespace detail
}  // namespace waveport

using wp_nv_fp4_e2m1 = waveport::detail::Tiny<waveport::detail::E2M1>;
using wp_nv_fp4x2_e2m1 = waveport::detail::TinyPair<waveport::detail::E2M1, uint8_t>;
using wp_nv_fp4x4_e2m1 = waveport::detail::TinyQuad<waveport::detail::E2M1, uint16_t>;
using wp_nv_fp8_e8m0 = waveport::detail::Tiny<waveport::detail::E8M0>;
using wp_nv_fp8x2_e8m0 = waveport::detail::TinyPair<waveport::detail::E8M0, uint16_t>;
using wp_nv_fp8x4_e8m0 = waveport::detail::TinyQuad<waveport::detail::E8M0, uint32_t>;

// `As` is the type that gives the argument's bits their meaning.
#define WP_TO_FP4(name, fp4, From, As)                                                                         \
    WP_DETAIL_ANYWHERE uint8_t wp_nv_cvt_##name##_to_##fp4(From x, wp_nv_fp4_interpretation_t, wp_roundMode rounding) { \
        return waveport::detail::to_##fp4(As(x), rounding);                                                    \
    }
WP_TO_FP4(float, fp4, float, float)
WP_TO_FP4(double, fp4, double, double)
WP_TO_FP4(halfraw, fp4, __half_raw, __half)
WP_TO_FP4(bfloat16raw, fp4, __hip_bfloat16_raw, __hip_bfloat16)
WP_TO_FP4(float2, fp4x2, float2, float2)
WP_TO_FP4(double2, fp4x2, double2, double2)
WP_TO_FP4(halfraw2, fp4x2, wp_half2_raw, __half2)
WP_TO_FP4(bfloat16raw2, fp4x2, __hip_bfloat162_raw, __hip_bfloat162)
#undef WP_TO_FP4

#define WP_TO_E8M0(Result, name, e8m0, From, value)                                                            \
    WP_DETAIL_ANYWHERE Result wp_nv_cvt_##name##_to_##e8m0(From x, wp_nv_saturation_t saturation, wp_roundMode rounding) { \
        return waveport::detail::to_##e8m0(value, saturation, rounding);                                       \
    }
WP_TO_E8M0(uint8_t, float, e8m0, float, x)
WP_TO_E8M0(uint8_t, double, e8m0, double, x)
WP_TO_E8M0(uint8_t, bfloat16raw, e8m0, __hip_bfloat16_raw, waveport::detail::exactly(__hip_bfloat16(x)))
WP_TO_E8M0(uint16_t, float2, e8m0x2, float2, x)
WP_TO_E8M0(uint16_t, double2, e8m0x2, double2, x)
WP_TO_E8M0(uint16_t, bfloat162raw, e8m0x2, __hip_bfloat162_raw, __hip_bfloat162(x))
#undef WP_TO_E8M0

WP_DETAIL_ANYWHERE wp_half_raw wp_nv_cvt_fp4_to_halfraw(uint8_t x, wp_nv_fp4_interpretation_t) {
    return __float2half(waveport::detail::from_fp4(x));
}
WP_DETAIL_ANYWHERE wp_half2_raw wp_nv_cvt_fp4x2_to_halfraw2(uint8_t x, wp_nv_fp4_interpretation_t) {
    return __floats2half2_rn(waveport::detail::from_fp4(x), waveport::detail::from_fp4(x >> 4));
}
WP_DETAIL_ANYWHERE __hip_bfloat16_raw wp_nv_cvt_e8m0_to_bf16raw(uint8_t x) {
    return {waveport::detail::e8m0_as_bfloat16(x)};
}
WP_DETAIL_ANYWHERE __hip_bfloat162_raw wp_nv_cvt_e8m0x2_to_bf162raw(uint16_t x) {
    return {waveport::detail::e8m0_as_bfloat16(x), waveport::detail::e8m0_as_bfloat16(x >> 8)};
}
