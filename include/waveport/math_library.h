// Where CUDA's math library differs from HIP's: it offers more to host code, has more overloads for float, and a few
// device functions cover more of their domain.
//
// The host functions are templates so that those of a C23 library, and the program's own, take precedence.
#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#include <math.h>
#include <waveport/numeric.h>

namespace waveport {
namespace detail {

// sin(pi * x) for x in [-1, 1], folded so that whole numbers give 0 exactly.
inline double host_sinpi(double x) { return ::sin(M_PI * (::fabs(x) > 0.5 ? ::copysign(1.0, x) - x : x)); }

inline double host_erfcx(double x) {
    if (x < 25) {
        const double square = x * x;
        return ::isinf(square) ? square : ::exp(square) * (1 + ::fma(x, x, -square)) * ::erfc(x);
    }
    // erfc is about to underflow, and the asymptotic series has converged.
    double series = 1;
    for (int k = 15; k > 0; k -= 2) series = 1 - series * k / (2 * x * x);
    return series * (M_2_SQRTPI / 2) / x;
}

// The x at which erf is `y` and erfc is `rest`, for y in [0, 1]. Each is the accurate one at its own end.
inline double host_invert_erf(double y, double rest) {
    if (!(rest > 0)) return rest == 0 ? HUGE_VAL : NAN;
    double x = y < 0.5 ? y : ::sqrt(-::log(rest));
    // Newton's method. In the tail it runs on the logarithm, which is nearly a parabola.
    for (int step = 0; step < 8; ++step) {
        const double scaled = host_erfcx(x);
        x += y < 0.5 ? (y - ::erf(x)) * ::exp(x * x) / M_2_SQRTPI
                     : (::log(scaled) - x * x - ::log(rest)) * scaled / M_2_SQRTPI;
    }
    return x;
}

inline double host_erfcinv(double x) {
    return x <= 1 ? host_invert_erf(1 - x, x) : -host_invert_erf(x - 1, 2 - x);
}

// Programs compute sizes as `(int)powf(2, n)`. HIP's result can be one unit short of a power of two, and CUDA's is not.
__device__ inline float power(float x, float y) {
    const bool is_exact = __builtin_amdgcn_frexp_mantf(x) == 0.5f && y == __builtin_rintf(y) && __builtin_fabsf(y) < 1024;
    return is_exact ? __builtin_ldexpf(1, (__builtin_amdgcn_frexp_expf(x) - 1) * int(y)) : ::powf(x, y);
}

// Declared before the overloads below, and so bound to HIP's.
__device__ inline int hip_ilogb(float x) { return ::ilogbf(x); }
__device__ inline int hip_ilogb(double x) { return ::ilogb(x); }
__device__ inline float hip_bessel_i0(float x) { return ::cyl_bessel_i0f(x); }
__device__ inline double hip_bessel_i0(double x) { return ::cyl_bessel_i0(x); }
__device__ inline float hip_bessel_i1(float x) { return ::cyl_bessel_i1f(x); }
__device__ inline double hip_bessel_i1(double x) { return ::cyl_bessel_i1(x); }

// HIP recurs upwards for every order, which loses all digits once the order passes |x|. From there on, the
// ratios of neighbouring orders are found downwards, as a continued fraction.
__device__ inline double bessel_j(int order, double x) {
    if (order < 0) return NAN;
    if (order == 0) return ::j0(x);
    double previous = ::j0(x), current = ::j1(x), ratio = 0;
    int reached = 1;
    for (; reached < order && reached + 1 <= ::fabs(x); ++reached) {
        const double next = 2.0 * reached / x * current - previous;
        previous = current, current = next;
    }
    for (long k = order + 16L + long(::sqrt(40.0 * order)); reached < order && k > reached; --k) {
        ratio = x / (2 * k - x * ratio);
        if (k <= order) current *= ratio;
    }
    return current;
}

__device__ inline double bessel_y(int order, double x) {
    if (order < 0) return NAN;
    double previous = ::y0(x), current = order == 0 ? previous : ::y1(x);
    for (int reached = 1; reached < order && __builtin_isfinite(current); ++reached) {
        const double next = 2.0 * reached / x * current - previous;
        previous = current, current = next;
    }
    return current;
}

// The parts are scaled by the largest, so that no square overflows or vanishes. An infinity outweighs a NaN.
template <class Real>
__device__ inline double length(int count, const Real *parts, bool is_reciprocal) {
    double largest = 0, sum = 0;
    for (int k = 0; k < count; ++k) largest = ::fmax(largest, ::fabs(double(parts[k])));
    if (__builtin_isinf(largest)) return is_reciprocal ? 0 : largest;
    int exponent;
    ::frexp(largest, &exponent);
    for (int k = 0; k < count; ++k) {
        const double scaled = ::ldexp(double(parts[k]), -exponent);
        sum += scaled * scaled;
    }
    return is_reciprocal ? ::ldexp(1 / ::sqrt(sum), -exponent) : ::ldexp(::sqrt(sum), exponent);
}

}  // namespace detail
}  // namespace waveport

#define WP_ON_HOST(name, result)             \
    template <class = void>                  \
    __host__ inline double name(double x) {  \
        return result;                       \
    }                                        \
    template <class = void>                  \
    __host__ inline float name##f(float x) { \
        return float(name<>(x));             \
    }
WP_ON_HOST(rsqrt, 1 / ::sqrt(x))
WP_ON_HOST(rcbrt, 1 / ::cbrt(x))
WP_ON_HOST(sinpi, waveport::detail::host_sinpi(::remainder(x, 2.0)))
WP_ON_HOST(cospi, waveport::detail::host_sinpi(0.5 - ::fabs(::remainder(x, 2.0))))
WP_ON_HOST(erfcx, waveport::detail::host_erfcx(x))
WP_ON_HOST(erfinv, ::copysign(waveport::detail::host_invert_erf(::fabs(x), 1 - ::fabs(x)), x))
WP_ON_HOST(erfcinv, waveport::detail::host_erfcinv(x))
WP_ON_HOST(normcdf, ::erfc(-x *M_SQRT1_2) / 2)
WP_ON_HOST(normcdfinv, -M_SQRT2 *waveport::detail::host_erfcinv(2 * x))
#undef WP_ON_HOST

template <class = void>
__host__ inline void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi<>(x), *cosine = cospi<>(x);
}
template <class = void>
__host__ inline void sincospif(float x, float *sine, float *cosine) {
    *sine = sinpif<>(x), *cosine = cospif<>(x);
}

// Without these, a float would be computed as a double.
#define WP_FOR_FLOAT(where, Result, name, parameters, ...) \
    template <class = void>                                \
    where inline Result name parameters {                  \
        return name##f(__VA_ARGS__);                       \
    }
#define WP_UNARY(name) WP_FOR_FLOAT(__host__ __device__, float, name, (float x), x)
WP_UNARY(rsqrt)
WP_UNARY(rcbrt)
WP_UNARY(exp10)
WP_UNARY(sinpi)
WP_UNARY(cospi)
WP_UNARY(erfcx)
WP_UNARY(erfinv)
WP_UNARY(erfcinv)
WP_UNARY(normcdf)
WP_UNARY(normcdfinv)
WP_UNARY(j0)
WP_UNARY(j1)
WP_UNARY(y0)
WP_UNARY(y1)
#undef WP_UNARY
WP_FOR_FLOAT(__host__ __device__, void, sincos, (float x, float *sine, float *cosine), x, sine, cosine)
WP_FOR_FLOAT(__host__ __device__, void, sincospi, (float x, float *sine, float *cosine), x, sine, cosine)

// The attribute has these chosen over HIP's own.
#define WP_INSTEAD(signature, result) \
    __device__ inline signature __attribute__((enable_if(true, ""))) { return result; }
WP_INSTEAD(int ilogbf(float x), x != x ? -__INT_MAX__ - 1 : waveport::detail::hip_ilogb(x))
WP_INSTEAD(int ilogb(float x), ilogbf(x))
WP_INSTEAD(int ilogb(double x), x != x ? -__INT_MAX__ - 1 : waveport::detail::hip_ilogb(x))
WP_INSTEAD(float jnf(int order, float x), waveport::detail::bessel_j(order, x))
WP_INSTEAD(double jn(int order, double x), waveport::detail::bessel_j(order, x))
WP_INSTEAD(float ynf(int order, float x), waveport::detail::bessel_y(order, x))
WP_INSTEAD(double yn(int order, double x), waveport::detail::bessel_y(order, x))
WP_INSTEAD(float normf(int count, const float *parts), waveport::detail::length(count, parts, false))
WP_INSTEAD(double norm(int count, const double *parts), waveport::detail::length(count, parts, false))
WP_INSTEAD(float rnormf(int count, const float *parts), waveport::detail::length(count, parts, true))
WP_INSTEAD(double rnorm(int count, const double *parts), waveport::detail::length(count, parts, true))
WP_INSTEAD(float powf(float x, float y), waveport::detail::power(x, y))
WP_INSTEAD(float pow(float x, float y), waveport::detail::power(x, y))
WP_INSTEAD(double pow(float x, int power), pow(double(x), power))

// HIP's fail for a large negative argument.
WP_INSTEAD(float cyl_bessel_i0f(float x), waveport::detail::hip_bessel_i0(fabsf(x)))
WP_INSTEAD(double cyl_bessel_i0(double x), waveport::detail::hip_bessel_i0(fabs(x)))
WP_INSTEAD(float cyl_bessel_i1f(float x), copysignf(waveport::detail::hip_bessel_i1(fabsf(x)), x))
WP_INSTEAD(double cyl_bessel_i1(double x), copysign(waveport::detail::hip_bessel_i1(fabs(x)), x))

// The lowest integer is its own absolute value in CUDA, and undefined in HIP.
WP_INSTEAD(int abs(int x), __builtin_elementwise_abs(x))
WP_INSTEAD(long abs(long x), __builtin_elementwise_abs(x))
WP_INSTEAD(long long abs(long long x), __builtin_elementwise_abs(x))
WP_INSTEAD(long labs(long x), __builtin_elementwise_abs(x))
WP_INSTEAD(long long llabs(long long x), __builtin_elementwise_abs(x))

// HIP's give a bool.
#define WP_TEST(for_double, for_float, test)                       \
    WP_INSTEAD(int for_double(double x), __builtin_##test(x) != 0) \
    WP_INSTEAD(int for_float(float x), __builtin_##test(x) != 0)
WP_TEST(__finite, __finitef, isfinite)
WP_TEST(__isinf, __isinff, isinf)
WP_TEST(__isnan, __isnanf, isnan)
WP_TEST(__signbit, __signbitf, signbit)
#undef WP_TEST

// CUDA's results saturate, where HIP's are undefined.
#define WP_TO_INTEGER(Integer, name, round)                                                                            \
    WP_INSTEAD(Integer name(double x), waveport::detail::to_integer<Integer>(round(x), waveport::detail::toward_zero)) \
    WP_INSTEAD(Integer name(float x), waveport::detail::to_integer<Integer>(round(x), waveport::detail::toward_zero))  \
    WP_INSTEAD(Integer name##f(float x), name(x))
WP_TO_INTEGER(long, lrint, rint)
WP_TO_INTEGER(long long, llrint, rint)
WP_TO_INTEGER(long, lround, round)
WP_TO_INTEGER(long long, llround, round)
#undef WP_TO_INTEGER
#undef WP_INSTEAD

WP_FOR_FLOAT(__host__ __device__, float, jn, (int order, float x), order, x)
WP_FOR_FLOAT(__host__ __device__, float, yn, (int order, float x), order, x)
WP_FOR_FLOAT(__device__, float, cyl_bessel_i0, (float x), x)
WP_FOR_FLOAT(__device__, float, cyl_bessel_i1, (float x), x)
#undef WP_FOR_FLOAT

// clang has put HIP's overloads into std, so these have to follow.
namespace std {
using ::abs;
using ::ilogb;
using ::ilogbf;
using ::labs;
using ::llabs;
using ::llrint;
using ::llrintf;
using ::llround;
using ::llroundf;
using ::lrint;
using ::lrintf;
using ::lround;
using ::lroundf;
using ::pow;
using ::powf;
}  // namespace std
#endif
