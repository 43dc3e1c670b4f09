// cuda_fp16.h: HIP's __half and __half2, with the functions that HIP lacks or computes differently.
#pragma once

#include <hip/hip_runtime.h>

#ifndef __HIPCC__
#  include <waveport/host_float16.h>
#else
#include <hip/hip_fp16.h>
#include <waveport/float16.h>

// HIP's raw types take a number in braces as a value, and CUDA's as bits.
struct wp_half_raw : __half_raw {
    wp_half_raw() = default;
    WP_DETAIL_ANYWHERE constexpr wp_half_raw(unsigned short bits) : __half_raw{.x = bits} {}
    WP_DETAIL_ANYWHERE constexpr wp_half_raw(const __half_raw &raw) : __half_raw(raw) {}
    WP_DETAIL_ANYWHERE wp_half_raw(const __half &value) : __half_raw(value) {}
    WP_DETAIL_ANYWHERE wp_half_raw(const volatile __half &value) : __half_raw(value) {}
};

struct alignas(4) wp_half2_raw {
    unsigned short x, y;

    wp_half2_raw() = default;
    WP_DETAIL_ANYWHERE constexpr wp_half2_raw(unsigned short x, unsigned short y = 0) : x(x), y(y) {}
    WP_DETAIL_ANYWHERE wp_half2_raw(const __half2 &pair) : x(wp_half_raw(pair.x).x), y(wp_half_raw(pair.y).x) {}
    WP_DETAIL_ANYWHERE operator __half2() const { return __half2(wp_half_raw(x), wp_half_raw(y)); }
};

// CUDA's casts to an integer saturate, where HIP's are undefined.
#ifndef __HIP_NO_HALF_CONVERSIONS__
#define WP_SATURATING(Integer)                                                                    \
    template <>                                                                                   \
    __host__ __device__ inline __half::operator Integer() const {                                 \
        return waveport::detail::to_integer<Integer>(float(data), waveport::detail::toward_zero); \
    }
WP_SATURATING(char)
WP_SATURATING(signed char)
WP_SATURATING(unsigned char)
WP_SATURATING(short)
WP_SATURATING(unsigned short)
WP_SATURATING(int)
WP_SATURATING(unsigned)
WP_SATURATING(long)
WP_SATURATING(unsigned long)
WP_SATURATING(long long)
WP_SATURATING(unsigned long long)
#undef WP_SATURATING
#endif

WP_DETAIL_FLOAT16(__half, __half2, half, f16)
WP_DETAIL_FUNCTION(DEVICE, __half2 wp_hfma2(__half2 a, __half2 b, __half2 c), __hfma2(a, b, c))

// HIP's <= and >= hold for NaN, and its != on pairs holds when either half differs instead of both.
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF_OPERATORS__)
WP_DETAIL_OVERRIDE(__half, <=, __hle(a, b))
WP_DETAIL_OVERRIDE(__half, >=, __hge(a, b))
#endif
#if !defined(__HIP_NO_HALF_OPERATORS__) && !defined(__CUDA_NO_HALF2_OPERATORS__)
WP_DETAIL_OVERRIDE(__half2, <=, __hble2(a, b))
WP_DETAIL_OVERRIDE(__half2, >=, __hbge2(a, b))
WP_DETAIL_OVERRIDE(__half2, !=, wp_hbneu2(a, b))
#endif
#endif
