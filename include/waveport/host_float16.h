// The 16-bit floats for a C++ compiler that knows no HIP. HIP's own header has no bfloat16 there, and its half computes
// in floats without rounding. These types have the names and the layout of HIP's, and so link with device code's files.
#pragma once

#include <waveport/numeric.h>

#define HIP_INCLUDE_HIP_HIP_FP16_H
#define HIP_INCLUDE_HIP_HIP_BF16_H

#define WP_DETAIL_OPERATOR(One, Two, op, name)                                       \
    inline One __h##name(One a, One b) { return One(double(float(a)) op float(b)); } \
    inline Two __h##name##2(Two a, Two b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }

// HIP's pair of bfloat16 has a copy constructor of its own, so calls pass it by its address.
#define WP_DETAIL_COPY_half
#define WP_DETAIL_COPY_bfloat16                                               \
    __hip_bfloat162(const __hip_bfloat162 &other) : x(other.x), y(other.y) {} \
    __hip_bfloat162 &operator=(const __hip_bfloat162 &) = default;

// `type` is the type's word in CUDA's names: half or bfloat16.
#define WP_DETAIL_HOST_FLOAT16(One, Two, type, Format)                                                     \
    struct One##_raw {                                                                                     \
        unsigned short x;                                                                                  \
    };                                                                                                     \
    struct alignas(4) Two##_raw {                                                                          \
        unsigned short x, y;                                                                               \
    };                                                                                                     \
    struct One {                                                                                           \
        One() = default;                                                                                   \
        constexpr One(One##_raw raw) : bits(raw.x) {}                                                      \
        One(float value) : bits(waveport::detail::narrow<Format>(value)) {}                                \
        One(double value) : bits(waveport::detail::narrow<Format>(value)) {}                               \
        template <class T, class = waveport::detail::only_if<std::is_integral<T>::value>>                  \
        One(T value) : One(waveport::detail::sticky_double(+value)) {}                                     \
        constexpr operator One##_raw() const { return {bits}; }                                            \
        operator float() const { return waveport::detail::widen(Format(), bits); }                         \
        template <class T, class = waveport::detail::only_if<waveport::detail::is_whole_number<T>::value>> \
        explicit operator T() const {                                                                      \
            return waveport::detail::to_integer<T>(operator float(), waveport::detail::toward_zero);       \
        }                                                                                                  \
                                                                                                           \
    private:                                                                                               \
        unsigned short bits;                                                                               \
    };                                                                                                     \
    struct alignas(4) Two {                                                                                \
        One x, y;                                                                                          \
                                                                                                           \
        Two() = default;                                                                                   \
        WP_DETAIL_COPY_##type                                                                              \
        constexpr Two(One x, One y) : x(x), y(y) {}                                                        \
        constexpr Two(Two##_raw raw) : x(One##_raw{raw.x}), y(One##_raw{raw.y}) {}                         \
        operator Two##_raw() const { return {x.operator One##_raw().x, y.operator One##_raw().x}; }        \
    };                                                                                                     \
    inline One __float2##type(float value) { return value; }                                               \
    inline One __float2##type##_rn(float value) { return value; }                                          \
    inline One wp_double2##type(double value) { return value; }                                            \
    inline float __##type##2float(One value) { return value; }                                             \
    inline float __low2float(Two pair) { return pair.x; }                                                  \
    inline float __high2float(Two pair) { return pair.y; }                                                 \
    inline float2 __##type##22float2(Two pair) { return make_float2(pair.x, pair.y); }                     \
    inline Two __float22##type##2_rn(float2 pair) { return {One(pair.x), One(pair.y)}; }                   \
    inline Two __halves2##type##2(One x, One y) { return {x, y}; }                                         \
    inline unsigned short __##type##_as_ushort(One value) { return value.operator One##_raw().x; }         \
    inline One __ushort_as_##type(unsigned short bits) { return One##_raw{bits}; }                         \
    inline One __hneg(One value) { return -float(value); }                                                 \
    inline One __habs(One value) { return __builtin_fabsf(value); }                                        \
    WP_DETAIL_DIRECTED(One, One##_raw, type, Format, rz, toward_zero)                                      \
    WP_DETAIL_DIRECTED(One, One##_raw, type, Format, rd, downward)                                         \
    WP_DETAIL_DIRECTED(One, One##_raw, type, Format, ru, upward)                                           \
    WP_DETAIL_OPERATOR(One, Two, +, add)                                                                   \
    WP_DETAIL_OPERATOR(One, Two, -, sub)                                                                   \
    WP_DETAIL_OPERATOR(One, Two, *, mul)                                                                   \
    WP_DETAIL_OPERATOR(One, Two, /, div)

#define WP_DETAIL_DIRECTED(One, Raw, type, Format, suffix, rounding)                           \
    inline One wp_float2##type##_##suffix(float value) {                                       \
        return Raw{waveport::detail::narrow<Format>(value, waveport::detail::rounding)};       \
    }

// These are templates so that an operation with another number still computes in floats, and a program's own win.
#define WP_DETAIL_SYMBOL(op, name)                                                                   \
    template <class T, class = waveport::detail::only_if<waveport::detail::has_operators<T>::value>> \
    inline T operator op(const T &a, const T &b) { return __h##name(a, b); }                         \
    template <class T, class = waveport::detail::only_if<waveport::detail::has_operators<T>::value>> \
    inline T &operator op##=(T &a, const waveport::detail::same<T> &b) { return a = __h##name(a, b); }

namespace waveport {
namespace detail {
template <class T>
using is_whole_number = std::integral_constant<bool, std::is_integral<T>::value && !std::is_same<T, bool>::value>;
template <class T>
struct has_operators : std::false_type {};
}  // namespace detail
}  // namespace waveport

WP_DETAIL_HOST_FLOAT16(__half, __half2, half, waveport::detail::HalfFormat)
WP_DETAIL_HOST_FLOAT16(__hip_bfloat16, __hip_bfloat162, bfloat16, waveport::detail::BrainFormat)

namespace waveport {
namespace detail {
#ifndef __CUDA_NO_HALF_OPERATORS__
template <>
struct has_operators<__half> : std::true_type {};
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
template <>
struct has_operators<__hip_bfloat16> : std::true_type {};
#endif
inline float to_value(float value) { return value; }
}  // namespace detail
}  // namespace waveport

WP_DETAIL_SYMBOL(+, add)
WP_DETAIL_SYMBOL(-, sub)
WP_DETAIL_SYMBOL(*, mul)
WP_DETAIL_SYMBOL(/, div)
template <class T, class = waveport::detail::only_if<waveport::detail::has_operators<T>::value>>
inline T operator-(const T &value) { return __hneg(value); }

#undef WP_DETAIL_SYMBOL
#undef WP_DETAIL_DIRECTED
#undef WP_DETAIL_HOST_FLOAT16
#undef WP_DETAIL_COPY_bfloat16
#undef WP_DETAIL_COPY_half
#undef WP_DETAIL_OPERATOR

typedef __half_raw wp_half_raw;
typedef __half2_raw wp_half2_raw;
#if !defined(CUDA_NO_HALF) && !defined(HIP_NO_HALF)
typedef __half half;
typedef __half2 half2;
#endif

inline __half2 make_half2(__half x, __half y) { return {x, y}; }
inline __half2 __floats2half2_rn(float x, float y) { return {__half(x), __half(y)}; }
inline __half2 __float2half2_rn(float value) { return __floats2half2_rn(value, value); }
inline __hip_bfloat162 wp_make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) { return {x, y}; }
inline __hip_bfloat162 wp_floats2bfloat162_rn(float x, float y) { return {__hip_bfloat16(x), __hip_bfloat16(y)}; }
inline __hip_bfloat162 wp_float2bfloat162_rn(float value) { return wp_floats2bfloat162_rn(value, value); }
