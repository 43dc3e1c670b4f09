// Float arithmetic in any rounding direction, for the other support headers.
//
// Each operation takes the result rounded to nearest, finds exactly on which side of it the true value
// lies, and steps to the neighbour if need be. The hardware's rounding mode is never changed: the
// optimiser would be free to move other arithmetic across the change.
#pragma once

#include <waveport/numeric.h>

namespace waveport {
namespace detail {

WP_DETAIL_ANYWHERE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
WP_DETAIL_ANYWHERE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
WP_DETAIL_ANYWHERE float scale(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
WP_DETAIL_ANYWHERE double scale(double x, int exponent) { return __builtin_ldexp(x, exponent); }
WP_DETAIL_ANYWHERE float square_root(float x) { return __builtin_sqrtf(x); }
WP_DETAIL_ANYWHERE double square_root(double x) { return __builtin_sqrt(x); }
WP_DETAIL_ANYWHERE float absolute(float x) { return __builtin_fabsf(x); }
WP_DETAIL_ANYWHERE double absolute(double x) { return __builtin_fabs(x); }

// Errors are computed on fractions in [0.5, 1), where they cannot underflow.
WP_DETAIL_ANYWHERE float split(float x, int &exponent) { return __builtin_frexpf(x, &exponent); }
WP_DETAIL_ANYWHERE double split(double x, int &exponent) { return __builtin_frexp(x, &exponent); }

template <class T>
WP_DETAIL_ANYWHERE bool is_ordinary(T x) {
    return x != 0 && __builtin_isfinite(x);
}

// `error` has the sign of the true value minus `nearest`.
template <class T>
WP_DETAIL_ANYWHERE T redirect(T nearest, T error, Rounding rounding) {
    if (error == 0) return nearest;
    const bool negative = is_negative(nearest), beyond = (error < 0) == negative;
    const int step = int(rounds_outward(rounding, negative)) - int(!beyond);
    return reinterpret<T>(reinterpret<typename FormatOf<T>::Bits>(nearest) + step);
}

// What a + b loses by rounding to `sum`.
template <class T>
WP_DETAIL_ANYWHERE T sum_error(T a, T b, T sum) {
    WP_DETAIL_AS_WRITTEN
    return absolute(a) >= absolute(b) ? (a - sum) + b : (b - sum) + a;
}

template <class T>
WP_DETAIL_ANYWHERE T directed_add(T a, T b, Rounding rounding) {
    WP_DETAIL_AS_WRITTEN
    const T sum = a + b;
    if (rounding == to_nearest || !__builtin_isfinite(a) || !__builtin_isfinite(b)) return sum;
    if (sum == 0 && rounding == downward) return is_negative(a) || is_negative(b) ? T(-0.0) : T(0);
    return redirect(sum, sum_error(a, b, sum), rounding);
}

template <class T>
WP_DETAIL_ANYWHERE T directed_multiply(T a, T b, Rounding rounding) {
    WP_DETAIL_AS_WRITTEN
    const T product = a * b;
    if (rounding == to_nearest || !is_ordinary(a) || !is_ordinary(b)) return product;
    int ea, eb;
    const T fa = split(a, ea), fb = split(b, eb);
    return redirect(product, fused(fa, fb, -scale(product, -ea - eb)), rounding);
}

template <class T>
WP_DETAIL_ANYWHERE T directed_divide(T a, T b, Rounding rounding) {
    WP_DETAIL_AS_WRITTEN
    const T quotient = a / b;
    if (rounding == to_nearest || !is_ordinary(a) || !is_ordinary(b)) return quotient;
    int ea, eb;
    const T fa = split(a, ea), fb = split(b, eb), remainder = fused(-scale(quotient, eb - ea), fb, fa);
    return redirect(quotient, b < 0 ? -remainder : remainder, rounding);
}

template <class T>
WP_DETAIL_ANYWHERE T directed_root(T a, Rounding rounding) {
    const T nearest = square_root(a);
    if (rounding == to_nearest || !is_ordinary(nearest)) return nearest;
    int exponent;
    const T fraction = split(nearest, exponent);
    return redirect(nearest, fused(-fraction, fraction, scale(a, -2 * exponent)), rounding);
}

// A number with the sign of a * b + c - nearest, for ordinary a, b and c and a finite `nearest`.
template <class T>
WP_DETAIL_ANYWHERE T fused_error(T a, T b, T c, T nearest) {
    WP_DETAIL_AS_WRITTEN
    constexpr int digits = FormatOf<T>::fraction + 1;
    int ea, eb, ec;
    const T fa = split(a, ea), fb = split(b, eb), fc = split(c, ec), product = fa * fb;
    const int gap = ec - ea - eb, negligible = -2 * digits - 8;
    if (gap > digits + 4) return product;

    // The exact sum, as terms that do not overlap, smallest first. The last that is not 0 has its sign.
    T terms[] = {fused(fa, fb, -product), product, scale(fc, gap < negligible ? negligible : gap),
                 -scale(nearest, -ea - eb)};
#pragma unroll
    for (int added = 2; added < 4; ++added) {
#pragma unroll
        for (int k = 0; k < added; ++k) {
            const T sum = terms[added] + terms[k];
            terms[k] = sum_error(terms[added], terms[k], sum);
            terms[added] = sum;
        }
    }
    return terms[3] != 0 ? terms[3] : terms[2] != 0 ? terms[2] : terms[1] != 0 ? terms[1] : terms[0];
}

template <class T>
WP_DETAIL_ANYWHERE T directed_fused(T a, T b, T c, Rounding rounding) {
    WP_DETAIL_AS_WRITTEN
    const T nearest = fused(a, b, c);
    if (rounding == to_nearest || !__builtin_isfinite(c)) return nearest;
    if (!is_ordinary(a) || !is_ordinary(b)) return directed_add(a * b, c, rounding);
    if (c == 0) return directed_multiply(a, b, rounding);
    const T error = __builtin_isfinite(nearest) ? fused_error(a, b, c, nearest) : -nearest;
    return nearest == 0 && error == 0 && rounding == downward ? T(-0.0) : redirect(nearest, error, rounding);
}

// a * b + c for bfloat16 values, as a float that narrows to the correctly rounded bfloat16. Rounding twice
// goes wrong only when the float lands exactly between two bfloat16 values.
WP_DETAIL_ANYWHERE float fused_for_bfloat16(float a, float b, float c) {
    WP_DETAIL_AS_WRITTEN
    const float nearest = fused(a, b, c);
    const uint32_t bits = reinterpret<uint32_t>(nearest);
    if (uint16_t(bits) != 0x8000) return nearest;
    const double error = sum_error<double>(double(a) * b, c, nearest);
    return error == 0 ? nearest : reinterpret<float>((error < 0) == (nearest < 0) ? bits + 1 : bits - 1);
}

}  // namespace detail
}  // namespace waveport
