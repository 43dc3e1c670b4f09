// cuRAND's distributions. Each draws as many numbers from a state as cuRAND's does, and makes the same use of their bits.
#pragma once

#include <waveport/random_engines.h>

namespace waveport {
namespace random {

constexpr double pi = 3.14159265358979323846;
constexpr double per_32_bits = 1.0 / (1ull << 32), per_53_bits = 1.0 / (1ull << 53);

// These lie in (0, 1]. Each product is exact, so contraction cannot change a result.
WP_DETAIL_RANDOM float uniform(u32 bits) { return bits * float(per_32_bits) + float(per_32_bits / 2); }
WP_DETAIL_RANDOM float uniform(u64 bits) { return uniform(u32(bits >> 32)); }
WP_DETAIL_RANDOM double uniform_double(u32 bits) { return bits * per_32_bits + per_32_bits; }
WP_DETAIL_RANDOM double uniform_double(u64 bits) { return (bits >> 11) * per_53_bits + per_53_bits / 2; }
WP_DETAIL_RANDOM double uniform_double(u32 low, u32 high) { return uniform_double((low ^ u64(high) << 21) << 11); }

// Box and Muller's transform.
WP_DETAIL_RANDOM float2 normal_pair(float uniform, float angle) {
    const float radius = sqrtf(-2 * logf(uniform));
    float sine, cosine;
    sincosf(angle, &sine, &cosine);
    return make_float2(sine * radius, cosine * radius);
}

WP_DETAIL_RANDOM double2 normal_pair(double uniform, double turns) {
    const double radius = sqrt(-2 * log(uniform));
    double sine, cosine;
    sincos(2 * pi * turns, &sine, &cosine);
    return make_double2(sine * radius, cosine * radius);
}

WP_DETAIL_RANDOM float2 normal_pair(u32 first, u32 second) {
    const float step = float(2 * pi * per_32_bits);
    return normal_pair(uniform(first), fmaf(float(second), step, step / 2));
}

WP_DETAIL_RANDOM double2 normal_pair(uint4 bits) {
    return normal_pair(uniform_double(bits.x, bits.y), uniform_double(bits.z, bits.w));
}

enum Spare { no_spare, spare_normal, spare_log_normal };

// Gives the spare number if it is of this kind. As in cuRAND, it keeps the mean and deviation of the call that drew it.
template <class Real, class DrawPair>
WP_DETAIL_RANDOM Real one_of_pair(int &held, Real &spare, Spare kind, DrawPair draw_pair) {
    if (held == kind) return held = no_spare, spare;
    const auto pair = draw_pair();
    held = kind, spare = pair.y;
    return pair.x;
}

// The normal number that is exceeded with this probability, which is at most about a half.
WP_DETAIL_RANDOM double upper_quantile(double tail) {
#ifdef __HIP_DEVICE_COMPILE__
    return sqrt(2.0) * erfcinv(2 * tail);
#else
    // Formula 26.2.22 of Abramowitz and Stegun is right to 0.003, and two of Halley's steps give the rest.
    const double t = sqrt(-2 * log(tail));
    double x = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t));
    for (int step = 0; step < 2; ++step) {
        const double newton = (erfc(x / sqrt(2.0)) / 2 - tail) * sqrt(2 * pi) * exp(x * x / 2);
        x += newton / (1 - x * newton / 2);
    }
    return x;
#endif
}

// A quasirandom point keeps its place only under the inverse of the distribution function.
template <class Real, class Word>
WP_DETAIL_RANDOM Real quasi_normal(Word point) {
    const int spare_bits = sizeof(Word) == 4 ? 0 : sizeof(Real) == 4 ? 32 : 11;
    const Word bits = point >> spare_bits, all = Word(~Word(0)) >> spare_bits, half = all / 2 + 1;
    const Real step = Real(0.5) / half, tail = (bits > half ? all - bits : bits) * step + step / 2;
    return Real(bits > half ? upper_quantile(tail) : -upper_quantile(tail));
}

// By inversion, with a search that starts at the mode.
WP_DETAIL_RANDOM unsigned poisson_of(double uniform, double lambda) {
    if (!(lambda > 0)) return 0;
    const double mode = floor(lambda);
    double below = mode, above = mode;
    double mass_below = exp(mode * log(lambda) - lambda - lgamma(mode + 1)), mass_above = mass_below;
    for (uniform -= mass_below; uniform > 0 && mass_below + mass_above > 0;) {
        mass_below *= below-- / lambda;
        if ((uniform -= mass_below) <= 0) return unsigned(below);
        mass_above *= lambda / ++above;
        if ((uniform -= mass_above) <= 0) return unsigned(above);
    }
    return unsigned(mode);
}

}  // namespace random
}  // namespace waveport

// Uniform numbers.

template <class State>
WP_DETAIL_RANDOM float wp_curand_uniform(State *state) {
    return waveport::random::uniform(wp_curand(state));
}

template <class State>
WP_DETAIL_RANDOM double wp_curand_uniform_double(State *state) {
    return waveport::random::uniform_double(wp_curand(state));
}

WP_DETAIL_RANDOM double wp_curand_uniform_double(wp_curandStateXORWOW *state) {
    const unsigned low = wp_curand(state);
    return waveport::random::uniform_double(low, wp_curand(state));
}

WP_DETAIL_RANDOM double wp_curand_uniform_double(wp_curandStateMRG32k3a *state) {
    return waveport::random::mrg_next(state) * 2.3283065498378288e-10;
}

WP_DETAIL_RANDOM float wp_curand_uniform(wp_curandStateMRG32k3a *state) {
    return float(wp_curand_uniform_double(state));
}

WP_DETAIL_RANDOM float4 wp_curand_uniform4(wp_curandStatePhilox4_32_10 *state) {
    using waveport::random::uniform;
    const uint4 bits = wp_curand4(state);
    return make_float4(uniform(bits.x), uniform(bits.y), uniform(bits.z), uniform(bits.w));
}

WP_DETAIL_RANDOM double2 wp_curand_uniform2_double(wp_curandStatePhilox4_32_10 *state) {
    using waveport::random::uniform_double;
    const uint4 bits = wp_curand4(state);
    return make_double2(uniform_double(bits.x, bits.y), uniform_double(bits.z, bits.w));
}

WP_DETAIL_RANDOM double4 wp_curand_uniform4_double(wp_curandStatePhilox4_32_10 *state) {
    const double2 first = wp_curand_uniform2_double(state), second = wp_curand_uniform2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

// Normal and log-normal numbers.

template <class State>
WP_DETAIL_RANDOM float2 wp_curand_normal2(State *state) {
    const unsigned first = wp_curand(state);
    return waveport::random::normal_pair(first, wp_curand(state));
}

template <class State>
WP_DETAIL_RANDOM double2 wp_curand_normal2_double(State *state) {
    const unsigned x = wp_curand(state), y = wp_curand(state), z = wp_curand(state), w = wp_curand(state);
    return waveport::random::normal_pair(make_uint4(x, y, z, w));
}

WP_DETAIL_RANDOM float2 wp_curand_normal2(wp_curandStateMRG32k3a *state) {
    const float first = wp_curand_uniform(state);
    return waveport::random::normal_pair(first, wp_curand_uniform(state) * float(2 * waveport::random::pi));
}

WP_DETAIL_RANDOM double2 wp_curand_normal2_double(wp_curandStateMRG32k3a *state) {
    const double first = wp_curand_uniform_double(state);
    return waveport::random::normal_pair(first, wp_curand_uniform_double(state));
}

WP_DETAIL_RANDOM float4 wp_curand_normal4(wp_curandStatePhilox4_32_10 *state) {
    using waveport::random::normal_pair;
    const uint4 bits = wp_curand4(state);
    const float2 first = normal_pair(bits.x, bits.y), second = normal_pair(bits.z, bits.w);
    return make_float4(first.x, first.y, second.x, second.y);
}

WP_DETAIL_RANDOM double4 wp_curand_normal4_double(wp_curandStatePhilox4_32_10 *state) {
    const double2 first = wp_curand_normal2_double(state), second = wp_curand_normal2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

#define WP_NORMALS(Real, suffix, exponential)                                                                        \
    template <class State>                                                                                           \
    WP_DETAIL_RANDOM Real##2 wp_curand_log_normal2##suffix(State *state, Real mean, Real deviation) {                \
        const Real##2 pair = wp_curand_normal2##suffix(state);                                                       \
        return make_##Real##2(exponential(mean + deviation * pair.x), exponential(mean + deviation * pair.y));       \
    }                                                                                                                \
    WP_DETAIL_RANDOM Real##4 wp_curand_log_normal4##suffix(wp_curandStatePhilox4_32_10 *state, Real mean,            \
                                                           Real deviation) {                                         \
        const Real##2 first = wp_curand_log_normal2##suffix(state, mean, deviation);                                 \
        const Real##2 second = wp_curand_log_normal2##suffix(state, mean, deviation);                                \
        return make_##Real##4(first.x, first.y, second.x, second.y);                                                 \
    }                                                                                                                \
    template <class State, class = decltype(State::boxmuller_flag)>                                                  \
    WP_DETAIL_RANDOM Real wp_curand_normal##suffix(State *state) {                                                   \
        return waveport::random::one_of_pair(state->boxmuller_flag##suffix, state->boxmuller_extra##suffix,          \
                                             waveport::random::spare_normal,                                         \
                                             [=] { return wp_curand_normal2##suffix(state); });                      \
    }                                                                                                                \
    template <class State, class = decltype(State::boxmuller_flag)>                                                  \
    WP_DETAIL_RANDOM Real wp_curand_log_normal##suffix(State *state, Real mean, Real deviation) {                    \
        return waveport::random::one_of_pair(state->boxmuller_flag##suffix, state->boxmuller_extra##suffix,          \
                                             waveport::random::spare_log_normal,                                     \
                                             [=] { return wp_curand_log_normal2##suffix(state, mean, deviation); }); \
    }                                                                                                                \
    template <class Word>                                                                                            \
    WP_DETAIL_RANDOM Real wp_curand_normal##suffix(waveport::random::SobolState<Word> *state) {                      \
        return waveport::random::quasi_normal<Real>(wp_curand(state));                                               \
    }                                                                                                                \
    template <class Word>                                                                                            \
    WP_DETAIL_RANDOM Real wp_curand_log_normal##suffix(waveport::random::SobolState<Word> *state, Real mean,         \
                                                       Real deviation) {                                             \
        return exponential(mean + deviation * wp_curand_normal##suffix(state));                                      \
    }
WP_NORMALS(float, , expf)
WP_NORMALS(double, _double, exp)
#undef WP_NORMALS

// cuRAND's method for a mean from 64 to 4,000 is not published, so there only the distribution is the same.
template <class State, class = decltype(State::boxmuller_flag)>
WP_DETAIL_RANDOM unsigned wp_curand_poisson(State *state, double lambda) {
    if (lambda > 4000) return unsigned(sqrt(lambda) * wp_curand_normal_double(state) + lambda + 0.5);
    if (lambda >= 64) return waveport::random::poisson_of(wp_curand_uniform_double(state), lambda);
    // Knuth's method.
    unsigned count = 0;
    for (float product = expf(float(lambda)); (product *= wp_curand_uniform(state)) > 1;) ++count;
    return count;
}

// Frameworks that run Philox by themselves convert its bits with these parts of cuRAND's headers.
#define WP_CURAND_2POW32_INV (float(waveport::random::per_32_bits))
#define WP_CURAND_2POW32_INV_DOUBLE (waveport::random::per_32_bits)
WP_DETAIL_RANDOM float wp_uniform_of_bits(unsigned bits) { return waveport::random::uniform(bits); }
WP_DETAIL_RANDOM float wp_uniform_of_bits(unsigned long long bits) { return waveport::random::uniform(bits); }
WP_DETAIL_RANDOM float2 wp_normals_of_bits(unsigned first, unsigned second) { return waveport::random::normal_pair(first, second); }
