// The arithmetic of NVIDIA's texture unit: what a channel's bits mean, and how texels are blended.
//
// It was fitted to recordings from an H200, and gives their bits. This header is plain C++, and needs no HIP.
#pragma once

#include <waveport/texture_layout.h>

#ifdef __HIPCC__
#define WP_DETAIL_SAMPLING __attribute__((device, always_inline)) inline
#else
#define WP_DETAIL_SAMPLING inline
#endif

namespace waveport {
namespace detail {
namespace sampling {

constexpr unsigned sign_bit = 0x80000000u, infinity_bits = 0x7f800000u, least_normal_bits = 0x00800000u;
// Weights are whole numbers that add up to this.
constexpr int whole_weight = 256;

WP_DETAIL_SAMPLING unsigned bits_of(float value) { return __builtin_bit_cast(unsigned, value); }
WP_DETAIL_SAMPLING float float_of(unsigned bits) { return __builtin_bit_cast(float, bits); }
template <typename T> WP_DETAIL_SAMPLING T lesser(T a, T b) { return a < b ? a : b; }
template <typename T> WP_DETAIL_SAMPLING T greater(T a, T b) { return a < b ? b : a; }
WP_DETAIL_SAMPLING int clamped(int value, int least, int most) { return lesser(greater(value, least), most); }
WP_DETAIL_SAMPLING float clamped(float value, float least, float most) {
    return __builtin_fminf(__builtin_fmaxf(value, least), most);
}

WP_DETAIL_SAMPLING int sign_extended(unsigned bits, unsigned bytes) {
    const unsigned spare = 32 - 8 * bytes;
    return int(bits << spare) >> spare;
}

// Unlike the instruction, this leaves a signalling NaN as it is.
WP_DETAIL_SAMPLING float from_half(unsigned bits) {
    const float magnitude = float_of((bits & 0x7fff) << 13);
    const unsigned widened = (bits & 0x7c00) == 0x7c00
                                 ? bits_of(magnitude) | infinity_bits
                                 : bits_of(float(__builtin_bit_cast(_Float16, (unsigned short)bits)));
    return float_of(widened | (bits & 0x8000) << 16);
}

// The correctly rounded quotient for every 16-bit integer, in three instructions.
template <int Most>
WP_DETAIL_SAMPLING float normalized(int value) {
    const float reciprocal = 1.0f / Most, dividend = float(greater(value, -Most)), estimate = dividend * reciprocal;
    return __builtin_fmaf(__builtin_fmaf(-estimate, float(Most), dividend), reciprocal, estimate);
}

WP_DETAIL_SAMPLING int unsigned_in_16_bits(int value, unsigned bytes) { return bytes == 1 ? value * 257 : value; }

// The weights of a square's corners, in the order of their addresses.
struct Weights {
    int of[4];
};

WP_DETAIL_SAMPLING int share(int weight, int fraction) { return (weight * fraction + 128) >> 8; }

// A weight is split along x and then along y, and each share is rounded to a whole number.
WP_DETAIL_SAMPLING Weights split(int weight, int x_fraction, int y_fraction) {
    const int right = share(weight, x_fraction), left = weight - right;
    const int upper_left = share(left, whole_weight - y_fraction), lower_right = share(right, y_fraction);
    return {{upper_left, right - lower_right, left - upper_left, lower_right}};
}

// `sum` is a weighted sum of channels. The result has 16 bits, however many they have.
WP_DETAIL_SAMPLING float blended_unsigned(int sum, unsigned bytes) {
    return normalized<65535>((unsigned_in_16_bits(sum, bytes) + 128) >> 8);
}
WP_DETAIL_SAMPLING float blended_signed(int sum, unsigned bytes) {
    return normalized<32767>(bytes == 1 ? sum + (((sum >> 4) * 257 + 1024) >> 11) : (sum + 128) >> 8);
}

// A weighted sum of floating-point channels, which the unit forms in fixed point, a square at a time.
class FloatBlend {
public:
    // The corners are treated as if one were at least as large as `scale`.
    WP_DETAIL_SAMPLING void add(const float (&corners)[4], Weights weights, unsigned encoding, float scale) {
        float counted[4];
        unsigned largest = 0, largest_counted = bits_of(scale);
        for (int corner = 0; corner < 4; ++corner) {
            const unsigned magnitude = bits_of(corners[corner]) & ~sign_bit;
            counted[corner] = weights.of[corner] != 0 && magnitude >= least_normal_bits ? corners[corner] : 0;
            largest = greater(largest, magnitude);
            largest_counted = greater(largest_counted, bits_of(counted[corner]) & ~sign_bit);
            signs_ &= bits_of(corners[corner]);
        }
        if (largest >= least_normal_bits) signs_ = 0;
        if (__builtin_expect(largest >= infinity_bits, 0)) {
            // These count even where their weight was rounded to 0.
            for (float corner : corners) unbounded_ += (bits_of(corner) & ~sign_bit) >= infinity_bits ? corner : 0;
            return;
        }
        // Each corner is cut off at a fixed distance below the largest.
        const int exponent = greater(int(largest_counted >> 23) - 126, least_exponent(encoding));
        long long sum = 0;
        for (int corner = 0; corner < 4; ++corner)
            sum += 1ll * int(__builtin_ldexpf(counted[corner], kept_bits(encoding) - exponent)) * weights.of[corner];
        // The running sum has three more bits, and its exponent moves in steps of four.
        const int stepped = greater(((exponent + 6) & ~3) - 3, exponent_);
        const int raised_by = lesser(stepped - exponent_, 63);
        finer_level_ >>= raised_by;
        sum_ = (sum_ >> raised_by) + (sum * 8 >> lesser(stepped - exponent, 63));
        exponent_ = stepped;
    }

    // The two slices of the next level are cut off separately from what came before.
    WP_DETAIL_SAMPLING void end_level() { finer_level_ += sum_, sum_ = 0; }

    // The sum is rounded to the texels' own precision, with ties away from zero.
    WP_DETAIL_SAMPLING float result(unsigned encoding) const {
        const bool is_float = encoding == WP_DETAIL_FLOAT;
        if (unbounded_ != 0)
            return unbounded_ == unbounded_ ? unbounded_ : float_of(is_float ? 0x7fffffffu : 0x7fffe000u);
        const long long total = finer_level_ + sum_;
        if (total == 0) return float_of(signs_ & sign_bit);
        const unsigned long long magnitude = total < 0 ? -total : total;
        const int unit = exponent_ - kept_bits(encoding) - 11, length = 64 - __builtin_clzll(magnitude);
        const int dropped =
            greater(is_float ? length - 24 : greater(length, least_exponent(WP_DETAIL_HALF) - unit) - 11, 0);
        const unsigned rounded = (unsigned(magnitude * 2 >> dropped) + 1) >> 1;
        const bool is_denormal = 32 - __builtin_clz(rounded | 1) + unit + dropped < least_exponent(WP_DETAIL_FLOAT);
        const float value = is_denormal ? 0 : __builtin_ldexpf(float(rounded), unit + dropped);
        return total < 0 ? -value : value;
    }

private:
    static WP_DETAIL_SAMPLING int kept_bits(unsigned encoding) {
        return encoding == WP_DETAIL_FLOAT ? 28 : encoding == WP_DETAIL_HALF ? 15 : 8;
    }
    // Exponents are those of frexp.
    static WP_DETAIL_SAMPLING int least_exponent(unsigned encoding) {
        return encoding == WP_DETAIL_FLOAT ? -125 : encoding == WP_DETAIL_HALF ? -13 : -6;
    }

    long long sum_ = 0, finer_level_ = 0;
    int exponent_ = -127;
    float unbounded_ = 0;
    // The result is -0 only if every corner is.
    unsigned signs_ = sign_bit;
};

// The blend of one square of floats. Doubles hold its sum exactly, which is shorter where no value is extreme.
WP_DETAIL_SAMPLING float blended_floats(const float (&corners)[4], Weights weights) {
    float largest = 0;
    for (int corner = 0; corner < 4; ++corner)
        largest = __builtin_fmaxf(largest, weights.of[corner] != 0 ? __builtin_fabsf(corners[corner]) : 0);
    const int exponent = int(bits_of(largest) >> 23) - 126;
    double sum = 0;
    for (int corner = 0; corner < 4; ++corner)
        sum = __builtin_fma(__builtin_truncf(__builtin_ldexpf(corners[corner], 28 - exponent)), weights.of[corner], sum);
    // The factor moves a tie away from zero, and no other sum across a boundary.
    const float blend = float(__builtin_ldexp(sum * (1 + 1.0 / (1ll << 45)), exponent - 36));
    if (__builtin_expect(exponent > -80 && __builtin_isfinite(blend), 1)) return blend;
    FloatBlend general;
    general.add(corners, weights, WP_DETAIL_FLOAT, 0);
    return general.result(WP_DETAIL_FLOAT);
}

}  // namespace sampling
}  // namespace detail
}  // namespace waveport
