// Fast intrinsics whose HIP namesakes differ by more than rounding at the edges of their ranges.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>

// The attribute has these chosen over HIP's own.
#define WP_INSTEAD(signature, result) \
    __device__ __forceinline__ float signature __attribute__((enable_if(true, ""))) { return result; }

// CUDA multiplies by the reciprocal, which is 0 for a divisor above 2^126.
WP_INSTEAD(__fdividef(float x, float y), x / (__builtin_fabsf(y) > 1 / __FLT_MIN__ ? y * __builtin_inff() : y))

// A negative base gives NaN, even for a whole power.
WP_INSTEAD(__powf(float x, float y), __builtin_exp2f(__builtin_log2f(x) * y))

// HIP's give 0 in place of a subnormal number.
WP_INSTEAD(__expf(float x), __builtin_exp2f(x * 1.44269504f))
WP_INSTEAD(__exp10f(float x), __builtin_exp2f(x * 3.32192809f))

namespace waveport {
namespace detail {
// Both vendors' instructions take an angle in turns. CUDA rounds the product towards zero, which decides the result at large angles.
__device__ __forceinline__ float turns(float angle) {
#pragma clang fp contract(off)
    const float per_radian = 0.15915494f, size = __builtin_fabsf(angle), nearest = size * per_radian;
    const unsigned cut = __builtin_bit_cast(unsigned, nearest) - (__builtin_fmaf(size, per_radian, -nearest) < 0);
    return __builtin_copysignf(__builtin_bit_cast(float, cut), angle);
}
}  // namespace detail
}  // namespace waveport

WP_INSTEAD(__sinf(float x), __builtin_amdgcn_sinf(waveport::detail::turns(x)))
WP_INSTEAD(__cosf(float x), __builtin_amdgcn_cosf(waveport::detail::turns(x)))
WP_INSTEAD(__tanf(float x), __sinf(x) * __builtin_amdgcn_rcpf(__cosf(x)))
__device__ __forceinline__ void __sincosf(float x, float *sine, float *cosine) __attribute__((enable_if(true, ""))) {
    *sine = __sinf(x), *cosine = __cosf(x);
}
#undef WP_INSTEAD
#endif
