// What nvcc's --use_fast_math does to calls: in device code, each of these functions becomes its intrinsic.
#pragma once

#ifdef __HIPCC__
#include <math.h>
#include <waveport/fast_math.h>

// One attribute has these chosen over HIP's own, and the second over those of math_library.h.
#define WP_INSTEAD(signature, call) \
    __device__ __forceinline__ signature __attribute__((enable_if(true, ""), enable_if(true, ""))) { return call; }
#define WP_FAST(Result, name, parameters, ...)                      \
    WP_INSTEAD(Result name##f parameters, __##name##f(__VA_ARGS__)) \
    WP_INSTEAD(Result name parameters, __##name##f(__VA_ARGS__))    \
    namespace std {                                                 \
    using ::name;                                                   \
    using ::name##f;                                                \
    }
WP_FAST(float, sin, (float x), x)
WP_FAST(float, cos, (float x), x)
WP_FAST(float, tan, (float x), x)
WP_FAST(float, exp, (float x), x)
WP_FAST(float, log, (float x), x)
WP_FAST(float, log2, (float x), x)
WP_FAST(float, log10, (float x), x)
WP_FAST(float, pow, (float x, float y), x, y)
WP_INSTEAD(float exp10f(float x), __exp10f(x))
WP_INSTEAD(void sincosf(float x, float *sine, float *cosine), __sincosf(x, sine, cosine))
WP_INSTEAD(float fdividef(float x, float y), __fdividef(x, y))
#undef WP_FAST
#undef WP_INSTEAD
#endif
