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
#undef WP_INSTEAD
#endif
