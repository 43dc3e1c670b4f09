// cuda_bf16.h: HIP's __hip_bfloat16 and __hip_bfloat162, with the functions that HIP lacks or computes
// differently.
#pragma once

#include <waveport/fp16.h>

// HIP 7 rounds on the host with the compiler's own type, for which GCC's runtime has no functions before version 13.
#if HIP_VERSION_MAJOR >= 7 && defined(__clang__) && !defined(__HIP_DEVICE_COMPILE__)
extern "C" __attribute__((weak)) __bf16 __truncsfbf2(float x) {
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    const unsigned short upper = x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return __builtin_bit_cast(__bf16, upper);
}

// An inexact float is made odd, so that the number is rounded as if only once.
extern "C" __attribute__((weak)) __bf16 __truncdfbf2(double x) {
    const float nearest = float(x);
    const unsigned inward = __builtin_bit_cast(unsigned, nearest) - (__builtin_fabs(nearest) > __builtin_fabs(x));
    return __truncsfbf2(__builtin_bit_cast(float, inward | (nearest != x)));
}
#endif

#ifdef __HIPCC__
#ifdef HIP_INCLUDE_HIP_HIP_BF16_H
#error "include <waveport/bf16.h> before <hip/hip_bf16.h>, or casts of bfloat16 to integers would not saturate"
#endif

#include <algorithm>
#include <climits>
#include <cmath>

namespace waveport {
namespace detail {

template <class To, class From>
using truncates_float16 = std::integral_constant<bool, std::is_integral<To>::value && !std::is_same<To, bool>::value &&
                                                           !std::is_integral<From>::value && !std::is_class<From>::value>;

template <class To, class From, only_if<truncates_float16<To, From>::value, int> = 0>
WP_DETAIL_ANYWHERE To saturating_cast(From x) {
    return to_integer<To>(float(x), toward_zero);
}
template <class To, class From, only_if<!truncates_float16<To, From>::value, int> = 0>
WP_DETAIL_ANYWHERE constexpr To saturating_cast(const From &x) {
    return static_cast<To>(x);
}

// The nearest bfloat16, rounded once. HIP goes through a float.
template <class T>
WP_DETAIL_ANYWHERE uint16_t nearest_bfloat16(T x) {
    return narrow<BrainFormat>(sticky_double(x));
}
WP_DETAIL_ANYWHERE uint16_t nearest_bfloat16(double x) { return narrow<BrainFormat>(x); }
// HIP's has branches, which may part a product from its sum.
WP_DETAIL_ANYWHERE uint16_t nearest_bfloat16(float x) { return narrow_to_nearest(BrainFormat(), x); }

}  // namespace detail
}  // namespace waveport

// LLVM contracts a product and a sum as nvcc does, but only if they have its own type for bfloat16. HIP's operators
// and its functions for pairs call these.
#if defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 19
#define WP_CONTRACTIBLE(define) define(__hadd, +) define(__hsub, -) define(__hmul, *)
#else
#define WP_CONTRACTIBLE(define)
#endif
struct __hip_bfloat16;
#define WP_DECLARE(name, op) WP_DETAIL_ANYWHERE __hip_bfloat16 name(__hip_bfloat16 a, __hip_bfloat16 b) WP_DETAIL_PREFERRED;
WP_CONTRACTIBLE(WP_DECLARE)
#undef WP_DECLARE

// The conversions that HIP's class lacks or does otherwise. __half has a constructor for _Float16.
#define WP_FROM(Number)                                                                                              \
    __host__ __device__ __hip_bfloat16(Number x) WP_DETAIL_PREFERRED : __x(waveport::detail::nearest_bfloat16(x)) {} \
    __host__ __device__ __hip_bfloat16 &operator=(Number x) WP_DETAIL_PREFERRED { return *this = __hip_bfloat16(x); }
#define WP_CONVERSIONS                                                                                             \
    WP_FROM(double) WP_FROM(int) WP_FROM(unsigned) WP_FROM(long) WP_FROM(unsigned long) WP_FROM(long long)         \
    WP_FROM(unsigned long long) WP_FROM(float)                                                                     \
    __host__ __device__ explicit __hip_bfloat16(__half x) WP_DETAIL_PREFERRED : __hip_bfloat16(__half2float(x)) {} \
    template <class T, waveport::detail::only_if<std::is_same<T, _Float16>::value, int> = 0>                       \
    __host__ __device__ operator T() const {                                                                       \
        return T(operator float());                                                                                \
    }

// Members cannot be added or overridden from outside, so HIP's header is read with two other keywords. Its casts to
// integers then saturate, and the class gains the conversions above. The include is indented, so that it is never
// precompiled without the macros.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wkeyword-macro"
#define static_cast ::waveport::detail::saturating_cast
#define protected public: WP_CONVERSIONS protected
#  include <hip/hip_bf16.h>
#undef protected
#undef static_cast
#pragma clang diagnostic pop

#define WP_DEFINE(name, op)                                                                                         \
    WP_DETAIL_ANYWHERE __hip_bfloat16 name(__hip_bfloat16 a, __hip_bfloat16 b) WP_DETAIL_PREFERRED {                \
        using waveport::detail::reinterpret;                                                                        \
        return reinterpret<__hip_bfloat16>(__bf16(float(reinterpret<__bf16>(a)) op float(reinterpret<__bf16>(b)))); \
    }
WP_CONTRACTIBLE(WP_DEFINE)
#undef WP_DEFINE
#undef WP_CONVERSIONS
#undef WP_FROM
#undef WP_CONTRACTIBLE

WP_DETAIL_FLOAT16(__hip_bfloat16, __hip_bfloat162, bfloat16, bf16)
WP_DETAIL_FMA(__hip_bfloat162, wp_hfma2, rn)
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_floats2bfloat162_rn(float a, float b),
                   __hip_bfloat162(__float2bfloat16(a), __float2bfloat16(b)))
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_float2bfloat162_rn(float a), wp_floats2bfloat162_rn<>(a, a))
WP_DETAIL_FUNCTION(ANYWHERE, __hip_bfloat162 wp_make_bfloat162(__hip_bfloat16 a, __hip_bfloat16 b),
                   __hip_bfloat162(a, b))
WP_DETAIL_FUNCTION(DEVICE, __hip_bfloat16 __ldg(const __hip_bfloat16 *address), *address)
WP_DETAIL_FUNCTION(DEVICE, __hip_bfloat162 __ldg(const __hip_bfloat162 *address), *address)

// HIP 6.4 compares the first half of one pair with both halves of the other.
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
WP_DETAIL_OVERRIDE(__hip_bfloat162, <, __hblt2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, <=, __hble2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, >, __hbgt2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, >=, __hbge2(a, b))
WP_DETAIL_OVERRIDE(__hip_bfloat162, !=, wp_hbneu2(a, b))
#endif
#endif
