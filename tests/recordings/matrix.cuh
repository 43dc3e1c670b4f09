// What the recordings of matrix instructions share. Each kernel runs three warps, so that a 64-lane target has one
// wavefront with two warps and one with a single warp.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

constexpr int THREADS = 96;

// A generator whose numbers are the same everywhere.
struct Random {
    uint64_t state;

    uint32_t bits() { return (state = state * 6364136223846793005ull + 1442695040888963407ull) >> 32; }
    int between(int low, int high) { return low + bits() % (high - low + 1); }
};

enum Format { F16, BF16, TF32, F32, F64, E4M3, E5M2, BYTE, S32 };

struct Fields {
    int size, exponent, fraction;
};
constexpr Fields FIELDS[] = {{2, 5, 10}, {2, 8, 7}, {4, 8, 23}, {4, 8, 23}, {8, 11, 52},
                             {1, 4, 3},  {1, 5, 2}, {1, 0, 0},  {4, 0, 0}};

enum Data {
    EXACT,      // Sums need no rounding. Integers take their whole range, and sums lie near its ends.
    SPECIAL,    // The same with a few infinities and NaNs.
    SUBNORMAL,  // The smallest numbers of the format.
    LARGE,      // Whole numbers that make normal products of those.
    ZERO,
    ROUNDED,  // Every bit of the fraction is random, and the magnitude is from 1/16 up to 1.
};

inline uint64_t element(Format format, Data data, Random &random) {
    const Fields fields = FIELDS[format];
    if (data == ZERO) return 0;
    if (format == BYTE) return random.bits() & 255;
    if (format == S32) return uint32_t(random.between(0, 1) * 0x80000000u + random.between(-40000, 40000));
    const uint64_t sign = uint64_t(random.between(0, 1)) << (fields.exponent + fields.fraction);
    const uint64_t unit = 1ull << fields.fraction, top = (1ull << fields.exponent) - 1, bias = top / 2;
    const uint64_t fraction = (uint64_t(random.bits()) << 32 | random.state >> 32 ^ 0x9e3779b9) & (unit - 1);
    // A tf32 operand's 13 lowest bits must not count.
    const uint64_t ignored = format == TF32 ? fraction & 0x1fff : 0;
    if (data == ROUNDED) return sign | (bias - random.between(1, 4)) * unit | fraction;
    if (data == SUBNORMAL) return sign | random.between(0, 3) * (unit / 4) | ignored;
    if (data == SPECIAL && random.between(0, 150) == 0)
        return sign | top * unit | (format == E4M3 || random.between(0, 3) == 0 ? unit - 1 : ignored);
    if (random.between(0, 7) == 0) return sign;
    const uint64_t exponent = bias + random.between(0, 1) + (data == LARGE && fields.exponent >= 8 ? 40 : 0);
    return sign | exponent * unit | random.between(0, 1) * (unit / 2) | ignored;
}

inline void fill(void *buffer, size_t size, Format format, Data data, Random &random) {
    for (size_t at = 0; at < size; at += FIELDS[format].size) {
        const uint64_t bits = element(format, data, random);
        memcpy(static_cast<char *>(buffer) + at, &bits, FIELDS[format].size);
    }
}

inline double value_at(const void *buffer, int index, Format format) {
    const Fields fields = FIELDS[format];
    uint64_t bits = 0;
    memcpy(&bits, static_cast<const char *>(buffer) + index * fields.size, fields.size);
    if (!fields.exponent) return int32_t(bits);
    const int top = (1 << fields.exponent) - 1, exponent = bits >> fields.fraction & top;
    const uint64_t unit = 1ull << fields.fraction, fraction = bits & (unit - 1);
    const double sign = bits >> (fields.exponent + fields.fraction) ? -1 : 1;
    if (exponent == top) return fraction ? NAN : sign * INFINITY;
    return sign * ldexp(double(exponent ? unit + fraction : 2 * fraction), exponent - top / 2 - fields.fraction);
}

// All NaNs count as one value. The two zeros differ.
inline unsigned digest(const void *buffer, size_t size, Format format) {
    uint64_t hash = 0;
    for (size_t index = 0; index < size / FIELDS[format].size; ++index) {
        const double value = value_at(buffer, index, format);
        uint64_t bits = 1;
        if (value == value) memcpy(&bits, &value, sizeof bits);
        hash = (hash ^ hash >> 29 ^ bits) * 0x9e3779b97f4a7c15ull;
    }
    return hash >> 32;
}

template <class T> T *managed(size_t count) {
    T *buffer;
    cudaMallocManaged(&buffer, count * sizeof(T));
    memset(static_cast<void *>(buffer), 0, count * sizeof(T));
    return buffer;
}
