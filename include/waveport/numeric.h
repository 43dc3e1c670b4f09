// Number formats and exactly rounded conversions between them, for the other support headers.
#pragma once

#include <hip/hip_runtime.h>
#include <stdint.h>
#include <type_traits>

#define WP_DETAIL_DEVICE __device__ __forceinline__
#define WP_DETAIL_ANYWHERE __host__ __device__ __forceinline__
// Has an overload win over a library's that fits equally well.
#define WP_DETAIL_PREFERRED __attribute__((enable_if(true, "")))
// Opens a function whose operations must each be rounded as written.
#define WP_DETAIL_AS_WRITTEN _Pragma("clang fp contract(off) reassociate(off)")

namespace waveport {
namespace detail {

template <bool Condition, class T = void>
using only_if = typename std::enable_if<Condition, T>::type;

// Keeps a parameter out of template deduction, so that its argument converts as it would in CUDA.
template <class T>
using same = only_if<true, T>;

template <class To, class From>
WP_DETAIL_ANYWHERE To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "the sizes differ");
    To to;
    __builtin_memcpy(static_cast<void *>(&to), static_cast<const void *>(&from), sizeof to);
    return to;
}

template <class T>
using unsigned_t = typename std::make_unsigned<T>::type;

template <class T>
struct IntegerRange {
    static constexpr int width = 8 * sizeof(T);
    static constexpr bool is_signed = T(-1) < T(0);
    static constexpr T highest = T(~0ull >> (64 - width + is_signed));
    static constexpr T lowest = T(~highest);
};

// The value of To that is nearest to an integer.
template <class To, class From>
WP_DETAIL_ANYWHERE To saturate(From value) {
    if (value < From(0))
        return int64_t(value) < int64_t(IntegerRange<To>::lowest) ? To(IntegerRange<To>::lowest) : To(value);
    return uint64_t(value) > uint64_t(IntegerRange<To>::highest) ? To(IntegerRange<To>::highest) : To(value);
}

enum Rounding { to_nearest, toward_zero, downward, upward, to_nearest_away };

// A binary float's layout. A format without infinities spends their codes on numbers, and has one NaN.
template <class Storage, int Exponent, int Fraction, bool HasInfinity = true>
struct Format {
    using Bits = Storage;
    static constexpr int fraction = Fraction, bias = (1 << (Exponent - 1)) - 1;
    static constexpr Bits sign = Bits(1) << (Exponent + Fraction), nan = sign - 1;
    static constexpr Bits overflow = HasInfinity ? sign - (Bits(1) << Fraction) : nan;
};
using HalfFormat = Format<uint16_t, 5, 10>;
using BrainFormat = Format<uint16_t, 8, 7>;
using TensorFormat = Format<uint32_t, 8, 10>;
using SingleFormat = Format<uint32_t, 8, 23>;
using DoubleFormat = Format<uint64_t, 11, 52>;
using E4M3 = Format<uint8_t, 4, 3, false>;
using E5M2 = Format<uint8_t, 5, 2>;

template <class T>
using FormatOf = typename std::conditional<sizeof(T) == 8, DoubleFormat, SingleFormat>::type;

template <class T>
WP_DETAIL_ANYWHERE bool is_negative(T x) {
    return reinterpret<typename FormatOf<T>::Bits>(x) >= FormatOf<T>::sign;
}

WP_DETAIL_ANYWHERE bool rounds_outward(Rounding rounding, bool negative) {
    return rounding == (negative ? downward : upward);
}

// The bits of a float or double in a narrower format. With `finite`, what is too large becomes the
// largest number instead of infinity.
template <class To, class T>
WP_DETAIL_ANYWHERE typename To::Bits narrow(T x, Rounding rounding = to_nearest, bool finite = false) {
    using From = FormatOf<T>;
    using Bits = typename From::Bits;
    const Bits magnitude = reinterpret<Bits>(x) & From::nan, unit = Bits(1) << From::fraction;
    const Bits sign = is_negative(x) ? Bits(To::sign) : 0;
    if (magnitude > From::overflow) return To::nan;
    if (magnitude == From::overflow) return sign | (To::overflow - finite);

    const Bits significand = magnitude < unit ? magnitude : magnitude % unit + unit;
    const int exponent = (magnitude < unit ? 1 : int(magnitude >> From::fraction)) - From::bias + To::bias;
    const int lost = exponent >= 1 ? 0 : exponent > -To::fraction - 1 ? 1 - exponent : To::fraction + 2;
    const int shift = From::fraction - To::fraction + lost;
    const Bits half = Bits(1) << (shift - 1), rest = significand & (2 * half - 1);
    Bits bits = (Bits(exponent >= 1 ? exponent - 1 : 0) << To::fraction) + (significand >> shift);

    const bool nearest = rounding == to_nearest || rounding == to_nearest_away;
    const bool outward = rounds_outward(rounding, sign);
    bits += nearest ? rest + (rounding == to_nearest ? bits & 1 : 1) > half : outward && rest != 0;
    if (bits >= To::overflow) bits = To::overflow - (finite || !(nearest || outward));
    return sign | bits;
}

// `narrow` to nearest, with the shorter ways that two formats have.
template <class To>
WP_DETAIL_ANYWHERE typename To::Bits narrow_to_nearest(To, float x) {
    return narrow<To>(x);
}
#ifdef __HIPCC__
WP_DETAIL_ANYWHERE uint16_t narrow_to_nearest(HalfFormat, float x) {
    return reinterpret<uint16_t>(_Float16(x));
}
#endif
WP_DETAIL_ANYWHERE uint16_t narrow_to_nearest(BrainFormat, float x) {
    const uint32_t bits = reinterpret<uint32_t>(x);
    return x != x ? uint32_t(BrainFormat::nan) : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// A double that any format of at most 40 bits rounds as it would round the integer itself.
template <class T>
WP_DETAIL_ANYWHERE double sticky_double(T value) {
    const bool exact = sizeof(T) < 8 || (value < T(0) ? 0 - uint64_t(value) : uint64_t(value)) >> 53 == 0;
    return double(exact || value % 2048 == 0 ? value : T((value & ~T(2047)) | 2048));
}

#ifdef __HIPCC__
WP_DETAIL_ANYWHERE float widen(HalfFormat, uint16_t bits) { return reinterpret<_Float16>(bits); }
#else
// Older compilers for the host have no _Float16.
inline float widen(HalfFormat, uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float finite = exponent ? __builtin_ldexpf(1024 + fraction, exponent - 25) : __builtin_ldexpf(fraction, -24);
    const float magnitude = exponent < 31 ? finite : fraction ? __builtin_nanf("") : __builtin_inff();
    return bits & HalfFormat::sign ? -magnitude : magnitude;
}
#endif
WP_DETAIL_ANYWHERE float widen(BrainFormat, uint16_t bits) {
    return reinterpret<float>(uint32_t(bits) << 16);
}
WP_DETAIL_ANYWHERE float widen(E5M2, uint8_t bits) { return widen(HalfFormat(), bits << 8); }
WP_DETAIL_ANYWHERE float widen(E4M3, uint8_t bits) {
    if ((bits & E4M3::nan) == E4M3::nan) return __builtin_nanf("");
    return widen(HalfFormat(), (bits & E4M3::sign) << 8 | (bits & E4M3::nan) << 7) * 256;
}

WP_DETAIL_ANYWHERE float whole(float x, Rounding rounding) {
    if (rounding == to_nearest) return __builtin_rintf(x);
    return rounding == toward_zero ? __builtin_truncf(x)
           : rounding == downward  ? __builtin_floorf(x)
                                   : __builtin_ceilf(x);
}
WP_DETAIL_ANYWHERE double whole(double x, Rounding rounding) {
    if (rounding == to_nearest) return __builtin_rint(x);
    return rounding == toward_zero ? __builtin_trunc(x)
           : rounding == downward  ? __builtin_floor(x)
                                   : __builtin_ceil(x);
}

// NVIDIA's conversions saturate. NaN gives 0, or the top bit alone when either side has 64 bits.
template <class To, class T>
WP_DETAIL_ANYWHERE To to_integer(T x, Rounding rounding) {
    if (x != x) return sizeof(To) == 8 || sizeof(T) == 8 ? To(1ull << (IntegerRange<To>::width - 1)) : To(0);
    const T rounded = whole(x, rounding);
    if (rounded <= T(IntegerRange<To>::lowest)) return IntegerRange<To>::lowest;
    return rounded >= T(IntegerRange<To>::highest) ? To(IntegerRange<To>::highest) : To(rounded);
}

// Clamps to [0, 1]. NaN and -0 give 0.
template <class T>
WP_DETAIL_ANYWHERE T clamp_to_unit(T x) {
    return x > T(1) ? T(1) : x > T(0) ? x : T(0);
}

}  // namespace detail
}  // namespace waveport
