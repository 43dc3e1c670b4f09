// cuComplex.h's modulus and quotient. They scale their operands, where HIP's overflow or vanish with the squares.
//
// This header is also C.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
#include <hip/hip_complex.h>

#define WP_COMPLEX(Complex, Real, f)                                                                   \
    __host__ __device__ static inline Real wp_cuCabs##f(Complex z) {                                   \
        const Real a = __builtin_fabs##f(z.x), b = __builtin_fabs##f(z.y);                             \
        const Real larger = a > b ? a : b, ratio = (a > b ? b : a) / larger;                           \
        if (larger == 0 || __builtin_isinf(a) || __builtin_isinf(b)) return a + b;                     \
        return larger * __builtin_sqrt##f(1 + ratio * ratio);                                          \
    }                                                                                                  \
    __host__ __device__ static inline Complex wp_cuCdiv##f(Complex above, Complex below) {             \
        const Real scale = 1 / (__builtin_fabs##f(below.x) + __builtin_fabs##f(below.y));              \
        const Real a = above.x * scale, b = above.y * scale, c = below.x * scale, d = below.y * scale; \
        const Real inverse_norm = 1 / (c * c + d * d);                                                 \
        return make_##Complex((a * c + b * d) * inverse_norm, (b * c - a * d) * inverse_norm);         \
    }
WP_COMPLEX(hipFloatComplex, float, f)
WP_COMPLEX(hipDoubleComplex, double, )
#undef WP_COMPLEX
