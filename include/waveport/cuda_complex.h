// cuda::std::complex, which is the standard library's with the alignment of a whole number.
//
// Under HIP the standard library computes by the plain formulas, which lose the sign of zero and overflow early, and its
// products call a function that the device lacks. libcu++ follows C's rules for infinities and branch cuts, and so does this.
#pragma once

#include <complex>

#ifdef __HIPCC__
#define WP_COMPLEX_FUNCTION template <typename T> __host__ __device__ inline
#define WP_COMPLEX_HELPER __host__ __device__ inline
#else
#define WP_COMPLEX_FUNCTION template <typename T> inline
#define WP_COMPLEX_HELPER inline
#endif

namespace wp_cuda {
namespace std {

template <typename T>
struct alignas(2 * sizeof(T)) complex : ::std::complex<T> {
    constexpr complex(T real = T(), T imaginary = T()) : ::std::complex<T>(real, imaginary) {}
    template <typename Other>
    constexpr complex(const ::std::complex<Other> &other) : ::std::complex<T>(T(other.real()), T(other.imag())) {}

#define WP_ASSIGNMENT(op)                                                                         \
    WP_COMPLEX_HELPER complex &operator op##=(const T &other) { return *this = *this op other; }  \
    template <typename Other>                                                                     \
    WP_COMPLEX_HELPER complex &operator op##=(const ::std::complex<Other> &other) {               \
        return *this = *this op complex(other);                                                   \
    }
    WP_ASSIGNMENT(+)
    WP_ASSIGNMENT(-)
    WP_ASSIGNMENT(*)
    WP_ASSIGNMENT(/)
#undef WP_ASSIGNMENT
};

}  // namespace std
}  // namespace wp_cuda

namespace waveport {
namespace detail {

using wp_cuda::std::complex;

WP_COMPLEX_FUNCTION bool is_infinite(const complex<T> &z) { return __builtin_isinf(z.real()) || __builtin_isinf(z.imag()); }
WP_COMPLEX_FUNCTION bool is_finite(const complex<T> &z) { return __builtin_isfinite(z.real()) && __builtin_isfinite(z.imag()); }
WP_COMPLEX_FUNCTION bool is_lost(const complex<T> &z) { return __builtin_isnan(z.real()) && __builtin_isnan(z.imag()); }

// The direction of an infinite number, or else the number with zero in place of NaN.
WP_COMPLEX_FUNCTION complex<T> direction(const complex<T> &z) {
    const auto part = [](T x, bool is_far) { return is_far || x != x ? ::std::copysign(T(__builtin_isinf(x) != 0), x) : x; };
    return {part(z.real(), is_infinite(z)), part(z.imag(), is_infinite(z))};
}

WP_COMPLEX_FUNCTION complex<T> plain_product(const complex<T> &a, const complex<T> &b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

WP_COMPLEX_FUNCTION complex<T> times_conjugate(const complex<T> &a, const complex<T> &b) {
    return {a.real() * b.real() + a.imag() * b.imag(), a.imag() * b.real() - a.real() * b.imag()};
}

WP_COMPLEX_FUNCTION complex<T> product(const complex<T> &a, const complex<T> &b) {
    const complex<T> plain = plain_product(a, b);
    if (__builtin_expect(!is_lost(plain), 1)) return plain;
    const bool overflows = is_infinite(a * b.real()) || is_infinite(a * b.imag());
    if (!is_infinite(a) && !is_infinite(b) && !overflows) return plain;
    return plain_product(direction(a), direction(b)) * T(__builtin_inf());
}

// The divisor is scaled by a power of two, so that its squares neither overflow nor vanish.
WP_COMPLEX_FUNCTION complex<T> quotient(const complex<T> &a, const complex<T> &b) {
    const T size = ::std::logb(::std::fmax(::std::fabs(b.real()), ::std::fabs(b.imag())));
    const int exponent = __builtin_isfinite(size) ? -int(size) : 0;
    const complex<T> scaled(::std::scalbn(b.real(), exponent), ::std::scalbn(b.imag(), exponent));
    const T norm = scaled.real() * scaled.real() + scaled.imag() * scaled.imag();
    const complex<T> ratio = times_conjugate(a, scaled) / norm;
    if (!is_lost(ratio)) return {::std::scalbn(ratio.real(), exponent), ::std::scalbn(ratio.imag(), exponent)};
    if (norm == 0 && !is_lost(a)) return a * ::std::copysign(T(__builtin_inf()), b.real());
    if (is_infinite(a) && is_finite(b)) return times_conjugate(direction(a), scaled) * T(__builtin_inf());
    if (is_infinite(b) && is_finite(a)) return times_conjugate(a, direction(b)) * T(0);
    return ratio;
}

}  // namespace detail
}  // namespace waveport

namespace wp_cuda {
namespace std {

// One operand may be the standard class, which is what `polar` returns.
#define WP_OPERATOR(op, of_both, of_complex, of_real)                                                        \
    WP_COMPLEX_FUNCTION complex<T> operator op(const ::std::complex<T> &a, const complex<T> &b) {            \
        return complex<T>(a) op b;                                                                           \
    }                                                                                                        \
    WP_COMPLEX_FUNCTION complex<T> operator op(const complex<T> &a, const ::std::complex<T> &b) {            \
        return a op complex<T>(b);                                                                           \
    }                                                                                                        \
    WP_COMPLEX_FUNCTION complex<T> operator op(const complex<T> &a, const complex<T> &b) { return of_both; } \
    WP_COMPLEX_FUNCTION complex<T> operator op(const complex<T> &a, const T &b) { return of_complex; }       \
    WP_COMPLEX_FUNCTION complex<T> operator op(const T &a, const complex<T> &b) { return of_real; }
WP_OPERATOR(+, complex<T>(a.real() + b.real(), a.imag() + b.imag()), complex<T>(a.real() + b, a.imag()), b + a)
WP_OPERATOR(-, complex<T>(a.real() - b.real(), a.imag() - b.imag()), complex<T>(a.real() - b, a.imag()),
            complex<T>(a - b.real(), -b.imag()))
WP_OPERATOR(*, waveport::detail::product(a, b), complex<T>(a.real() * b, a.imag() * b), b * a)
WP_OPERATOR(/, waveport::detail::quotient(a, b), complex<T>(a.real() / b, a.imag() / b), complex<T>(a) / b)
#undef WP_OPERATOR
WP_COMPLEX_FUNCTION complex<T> operator-(const complex<T> &z) { return {-z.real(), -z.imag()}; }

}  // namespace std
}  // namespace wp_cuda

// AMD's device library has C's complex functions, as the host's has.
#ifdef __HIP_DEVICE_COMPILE__
typedef float wp_detail_pair32 __attribute__((ext_vector_type(2)));
typedef double wp_detail_pair64 __attribute__((ext_vector_type(2)));
#define WP_OF_C(name, T, bits, ending)                                                                       \
    extern "C" __device__ wp_detail_pair##bits __ocml_c##name##_f##bits(wp_detail_pair##bits);               \
    WP_COMPLEX_HELPER wp_cuda::std::complex<T> wp_detail_c##name(const wp_cuda::std::complex<T> &z) {        \
        const auto result = __ocml_c##name##_f##bits(wp_detail_pair##bits{z.real(), z.imag()});              \
        return {result.x, result.y};                                                                         \
    }
#else
#define WP_OF_C(name, T, bits, ending)                                                                       \
    WP_COMPLEX_HELPER wp_cuda::std::complex<T> wp_detail_c##name(const wp_cuda::std::complex<T> &z) {        \
        const __complex__ T given = {z.real(), z.imag()}, result = __builtin_c##name##ending(given);         \
        return {__real__ result, __imag__ result};                                                           \
    }
#endif

// The port calls these as `std::sqrt` and so on.
#define WP_FUNCTION(name)                                                                                    \
    WP_OF_C(name, float, 32, f)                                                                              \
    WP_OF_C(name, double, 64, )                                                                              \
    namespace std {                                                                                          \
    WP_COMPLEX_FUNCTION auto name(const wp_cuda::std::complex<T> &z) -> decltype(wp_detail_c##name(z)) {     \
        return wp_detail_c##name(z);                                                                         \
    }                                                                                                        \
    }
WP_FUNCTION(sqrt)
WP_FUNCTION(exp)
WP_FUNCTION(log)
WP_FUNCTION(sin)
WP_FUNCTION(tan)
WP_FUNCTION(sinh)
WP_OF_C(cosh, float, 32, f)
WP_OF_C(cosh, double, 64, )
WP_FUNCTION(tanh)
WP_FUNCTION(asin)
WP_FUNCTION(acos)
WP_FUNCTION(atan)
WP_FUNCTION(asinh)
WP_FUNCTION(acosh)
WP_FUNCTION(atanh)
#undef WP_FUNCTION
#undef WP_OF_C

namespace std {

#define WP_COMPLEX wp_cuda::std::complex<T>
WP_COMPLEX_FUNCTION T abs(const WP_COMPLEX &z) { return hypot(z.real(), z.imag()); }
WP_COMPLEX_FUNCTION T arg(const WP_COMPLEX &z) { return atan2(z.imag(), z.real()); }
WP_COMPLEX_FUNCTION T norm(const WP_COMPLEX &z) {
    return waveport::detail::is_infinite(z) ? T(__builtin_inf()) : z.real() * z.real() + z.imag() * z.imag();
}
WP_COMPLEX_FUNCTION WP_COMPLEX conj(const WP_COMPLEX &z) { return {z.real(), -z.imag()}; }
WP_COMPLEX_FUNCTION WP_COMPLEX proj(const WP_COMPLEX &z) {
    return waveport::detail::is_infinite(z) ? WP_COMPLEX(T(__builtin_inf()), copysign(T(0), z.imag())) : z;
}
// The device library's gives a zero the wrong sign.
WP_COMPLEX_FUNCTION WP_COMPLEX cosh(const WP_COMPLEX &z) {
    const WP_COMPLEX result = wp_detail_ccosh(z);
    return {result.real(), result.imag() == 0 && waveport::detail::is_finite(z) ? copysign(T(0), z.real()) * sin(z.imag()) : result.imag()};
}
WP_COMPLEX_FUNCTION WP_COMPLEX cos(const WP_COMPLEX &z) { return cosh(WP_COMPLEX(-z.imag(), z.real())); }
WP_COMPLEX_FUNCTION WP_COMPLEX log10(const WP_COMPLEX &z) { return log(z) / log(T(10)); }
WP_COMPLEX_FUNCTION WP_COMPLEX pow(const WP_COMPLEX &z, const WP_COMPLEX &power) { return exp(power * log(z)); }
WP_COMPLEX_FUNCTION WP_COMPLEX pow(const WP_COMPLEX &z, const T &power) { return pow(z, WP_COMPLEX(power)); }
WP_COMPLEX_FUNCTION WP_COMPLEX pow(const T &x, const WP_COMPLEX &power) { return pow(WP_COMPLEX(x), power); }
// With a number of another type, the result has the type that both would be converted to.
#define WP_MIXED                                                                                         \
    template <typename T, typename Real, typename Both = decltype(T() + Real())>                         \
    WP_COMPLEX_HELPER typename enable_if<is_arithmetic<Real>::value && !is_same<T, Real>::value, wp_cuda::std::complex<Both>>::type
WP_MIXED pow(const WP_COMPLEX &z, Real power) { return pow(wp_cuda::std::complex<Both>(z), Both(power)); }
WP_MIXED pow(Real x, const WP_COMPLEX &power) { return pow(Both(x), wp_cuda::std::complex<Both>(power)); }
#undef WP_MIXED
#undef WP_COMPLEX

}  // namespace std

#undef WP_COMPLEX_HELPER
#undef WP_COMPLEX_FUNCTION
