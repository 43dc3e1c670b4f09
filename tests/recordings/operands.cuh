// The operands of every recording: each pair of edge values, then seeded random values.
#pragma once

#include <cstdint>
#include <cstring>

typedef unsigned long long u64;

const int EDGES = 24, SAMPLES = 1024;

struct Operands {
    u64 la, lb, lc;
    double dx, dy, dz;
    float x, y, z;
    unsigned a, b, c;
    unsigned m, n;     // bit positions and counts
    unsigned half[3];  // pairs of half
    unsigned bf16[3];  // pairs of bfloat16
};

class OperandSource {
public:
    Operands at(int index) {
        static const u64 words[EDGES] = {
            0, 1, 2, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x10000, 0x800000, 0x1000001, 0x7fffffff,
            0x80000000, 0x80000001, 0xfffffffe, 0xffffffff, 0x7f7f7f7f, 0x80808080, 0x7fff8000, 0x80007fff,
            0x01ff807f, 0xffff0001, 0xfff0};
        static const u64 longs[EDGES] = {
            0, 1, 2, 0xff, 0x7fffffff, 0x80000000, 0xffffffff, 1ull << 32, (1ull << 53) + 1, (1ull << 62) + 1,
            ~0ull >> 1, 1ull << 63, (1ull << 63) + 1, ~1ull, ~0ull, ~0ull << 32, ~0ull << 31, 65519, 65520, 257,
            (257ull << 54) + 1, (0x1000001ull << 38) + 1, 2049, 0 - 2051ull};
        static const u64 counts[EDGES] = {0,  1,  2,  3,  7,  8,  15, 16,  17,  24,  31,         32,
                                          33, 40, 63, 64, 65, 127, 255, 256, 257, 288, 0x80000000, 0xffffffff};
        sample = index;
        Operands s;
        s.a = integer(words, 0), s.b = integer(words, 1), s.c = integer(words, 2);
        s.la = integer(longs, 0), s.lb = integer(longs, 1), s.lc = integer(longs, 2);
        s.m = onEdge() ? counts[edge(0)] : next() % 70;
        s.n = onEdge() ? counts[edge(1)] : next() % 40;
        float *singles[] = {&s.x, &s.y, &s.z};
        double *doubles[] = {&s.dx, &s.dy, &s.dz};
        for (int k = 0; k < 3; ++k) {
            const unsigned single = real(8, 23, k);
            const u64 wide = real(11, 52, k);
            memcpy(singles[k], &single, sizeof single);
            memcpy(doubles[k], &wide, sizeof wide);
            s.half[k] = real(5, 10, k);
            s.half[k] |= real(5, 10, (k + 1) % 3) << 16;
            s.bf16[k] = real(8, 7, k);
            s.bf16[k] |= real(8, 7, (k + 1) % 3) << 16;
        }
        // A product that nearly cancels the addend shows whether it was rounded before the sum.
        if (!onEdge() && index % 7 == 0) s.z = -s.x * s.y, s.dz = -s.dx * s.dy;
        return s;
    }

private:
    u64 state = 2026;
    int sample = 0;

    u64 next() {
        u64 z = state += 0x9e3779b97f4a7c15ull;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
        z = (z ^ z >> 27) * 0x94d049bb133111ebull;
        return z ^ z >> 31;
    }

    bool onEdge() const { return sample < EDGES * EDGES; }

    int edge(int operand) const {
        const int first = sample % EDGES, second = sample / EDGES;
        return operand == 0 ? first : operand == 1 ? second : (first * 5 + second * 7) % EDGES;
    }

    u64 integer(const u64 *edges, int operand) {
        if (onEdge()) return edges[edge(operand)];
        const long long bits = next();
        return sample % 2 ? bits : bits >> next() % 64;
    }

    // The bits of a float with that many exponent and fraction bits.
    u64 real(int exponentBits, int fractionBits, int operand) {
        const u64 unit = 1ull << fractionBits, sign = unit << exponentBits, infinity = sign - unit;
        const u64 one = (sign >> 1) - unit, half = unit >> 1;
        const auto power = [&](int e) { return one + e * unit < infinity ? one + e * unit : infinity - 2; };
        const u64 edges[EDGES] = {
            0, sign, one, sign | one, one + 1, one - 1, one - unit, one + half, sign | (one + unit + half / 2),
            1, sign | (unit - 1), unit, sign | (unit + 1), infinity - 1, sign | (infinity - 1), infinity,
            sign | infinity, infinity | half, power(15), power(31), sign | power(31), power(63), power(64),
            one - (fractionBits + 1) * unit};
        if (onEdge()) return edges[edge(operand)];
        u64 bits = next() & (2 * sign - 1);
        // Short fractions make ties and exact results in the narrower formats.
        if (sample % 3 == 0) bits &= ~0ull << next() % fractionBits;
        const int spread = sample % 4 == 1 ? 4 : exponentBits == 5 ? 12 : sample % 4 == 2 ? 28 : 126;
        if (sample % 4 == 0) return bits;
        return (bits & ~infinity) | (one + (next() % (2 * spread) - spread) * unit);
    }
};
