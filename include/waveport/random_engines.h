// cuRAND's generators: their states, seeding, raw output and skipping ahead.
//
// The states are plain structs with cuRAND's fields and layout, so a program may copy, save or inspect them.
#pragma once

#include <waveport/random_jumps.h>

// The second number of a pair of normal ones waits here for the next call.
#define WP_SPARE_NORMALS                       \
    int boxmuller_flag, boxmuller_flag_double; \
    float boxmuller_extra;                     \
    double boxmuller_extra_double;

// Marsaglia, "Xorshift RNGs", 2003. Subsequences are 2^67 numbers apart.
typedef struct wp_curandStateXORWOW {
    unsigned d, v[5];
    WP_SPARE_NORMALS
} wp_curandStateXORWOW_t, wp_curandState_t, wp_curandState;

// Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011. The counter's upper half is the subsequence.
typedef struct wp_curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    // How many numbers of `output` have been drawn.
    unsigned STATE;
    WP_SPARE_NORMALS
} wp_curandStatePhilox4_32_10_t;

// L'Ecuyer, "Good parameters and implementations for combined multiple recursive random number generators", 1999.
// Subsequences are 2^76 numbers apart, and sequences 2^127.
typedef struct wp_curandStateMRG32k3a {
    unsigned s1[3], s2[3];
    WP_SPARE_NORMALS
} wp_curandStateMRG32k3a_t;
#undef WP_SPARE_NORMALS

namespace waveport {
namespace random {

// One dimension of Sobol's sequence in Gray code order: `x` is point `i`, scrambled by `c`.
template <class Word>
struct SobolState {
    Word i, x, c;
    Word direction_vectors[8 * sizeof(Word)];
};

template <class State>
WP_DETAIL_RANDOM void forget_spare_normals(State *state) {
    state->boxmuller_flag = state->boxmuller_flag_double = 0;
    state->boxmuller_extra = 0;
    state->boxmuller_extra_double = 0;
}

constexpr u32 xorwow_increment = 362437;

WP_DETAIL_RANDOM void xorshift(u32 (&v)[5]) {
    const u32 mixed = v[0] ^ v[0] >> 2;
    v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4];
    v[4] ^= v[4] << 4 ^ mixed ^ mixed << 1;
}

// Sums the states of the next 160 steps whose coefficients are 1.
WP_DETAIL_RANDOM void apply(JumpPolynomial polynomial, u32 (&v)[5]) {
    u32 sum[5] = {};
    for (int step = 0; step < 160; step += 5) {
        // Five steps bring each word back to its register.
        for (int bit = 0; bit < 5; ++bit) {
            const u32 mask = 0 - u32(polynomial.low >> bit & 1);
            for (int k = 0; k < 5; ++k) sum[k] ^= v[k] & mask;
            xorshift(v);
        }
        polynomial.low = polynomial.low >> 5 | polynomial.middle << 59;
        polynomial.middle = polynomial.middle >> 5 | polynomial.high << 59;
        polynomial.high >>= 5;
    }
    for (int k = 0; k < 5; ++k) v[k] = sum[k];
}

WP_DETAIL_RANDOM void jump(u32 (&v)[5], u64 count, JumpUnit unit) {
    for (int place = unit; count != 0; count >>= 4, ++place)
        if (count & 15) apply(xorwow_jump(place, count & 15), v);
}

WP_DETAIL_RANDOM uint4 philox(uint4 counter, uint2 key) {
    u32 a = counter.x, b = counter.y, c = counter.z, d = counter.w, low_key = key.x, high_key = key.y;
    for (int round = 0; round < 10; ++round, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
        const u64 first = u64(a) * 0xd2511f53, second = u64(c) * 0xcd9e8d57;
        a = u32(second >> 32) ^ b ^ low_key, b = u32(second);
        c = u32(first >> 32) ^ d ^ high_key, d = u32(first);
    }
    return make_uint4(a, b, c, d);
}

WP_DETAIL_RANDOM void add_to_counter(wp_curandStatePhilox4_32_10 *state, u64 low, u64 high) {
    const u64 sum = low + (u64(state->ctr.y) << 32 | state->ctr.x);
    high += (u64(state->ctr.w) << 32 | state->ctr.z) + (sum < low);
    state->ctr = make_uint4(u32(sum), u32(sum >> 32), u32(high), u32(high >> 32));
    state->output = philox(state->ctr, state->key);
}

constexpr u32 mrg_modulus_1 = 4294967087u, mrg_modulus_2 = 4294944443u;

// Some number of steps of one of MRG32k3a's two recurrences.
template <u32 Modulus>
struct Transition {
    u32 rows[3][3];

    WP_DETAIL_RANDOM void apply(u32 (&v)[3]) const {
        const u64 a = v[0], b = v[1], c = v[2];
        for (int k = 0; k < 3; ++k)
            v[k] = (rows[k][0] * a % Modulus + rows[k][1] * b % Modulus + rows[k][2] * c % Modulus) % Modulus;
    }

    WP_DETAIL_RANDOM Transition squared() const {
        Transition square;
        for (int k = 0; k < 3; ++k) {
            u32 column[3] = {rows[0][k], rows[1][k], rows[2][k]};
            apply(column);
            for (int row = 0; row < 3; ++row) square.rows[row][k] = column[row];
        }
        return square;
    }
};

WP_DETAIL_RANDOM void jump(wp_curandStateMRG32k3a *state, u64 count, Transition<mrg_modulus_1> first,
                           Transition<mrg_modulus_2> second) {
    for (;; first = first.squared(), second = second.squared()) {
        if (count & 1) first.apply(state->s1), second.apply(state->s2);
        if ((count >>= 1) == 0) return;
    }
}

// The result is from 1 to the first modulus.
WP_DETAIL_RANDOM u32 mrg_next(wp_curandStateMRG32k3a *state) {
    u32(&s1)[3] = state->s1, (&s2)[3] = state->s2;
    const u32 first = (1403580ull * s1[1] + 810728ull * (mrg_modulus_1 - s1[0])) % mrg_modulus_1;
    const u32 second = (527612ull * s2[2] + 1370589ull * (mrg_modulus_2 - s2[0])) % mrg_modulus_2;
    s1[0] = s1[1], s1[1] = s1[2], s1[2] = first;
    s2[0] = s2[1], s2[1] = s2[2], s2[2] = second;
    return first - second + (first <= second ? mrg_modulus_1 : 0);
}

template <class Word>
WP_DETAIL_RANDOM void seek(SobolState<Word> *state, Word index) {
    state->i = index;
    state->x = state->c;
    int bit = 0;
    for (Word code = index ^ index >> 1; code != 0; code >>= 1, ++bit)
        if (code & 1) state->x ^= state->direction_vectors[bit];
}

template <class Word>
WP_DETAIL_RANDOM void start(SobolState<Word> *state, const Word *directions, Word scramble, Word offset) {
    for (unsigned bit = 0; bit < 8 * sizeof(Word); ++bit) state->direction_vectors[bit] = directions[bit];
    state->c = scramble;
    seek(state, offset);
}

}  // namespace random
}  // namespace waveport

typedef struct wp_curandStateSobol32 : waveport::random::SobolState<unsigned> {
} wp_curandStateSobol32_t;
typedef struct wp_curandStateScrambledSobol32 : waveport::random::SobolState<unsigned> {
} wp_curandStateScrambledSobol32_t;
typedef struct wp_curandStateSobol64 : waveport::random::SobolState<unsigned long long> {
} wp_curandStateSobol64_t;
typedef struct wp_curandStateScrambledSobol64 : waveport::random::SobolState<unsigned long long> {
} wp_curandStateScrambledSobol64_t;

// XORWOW.

WP_DETAIL_RANDOM unsigned wp_curand(wp_curandStateXORWOW *state) {
    waveport::random::xorshift(state->v);
    state->d += waveport::random::xorwow_increment;
    return state->v[4] + state->d;
}

WP_DETAIL_RANDOM void skipahead(unsigned long long count, wp_curandStateXORWOW *state) {
    waveport::random::jump(state->v, count, waveport::random::xorwow_steps);
    state->d += waveport::random::xorwow_increment * unsigned(count);
}

// A subsequence is a whole number of periods of `d`.
WP_DETAIL_RANDOM void skipahead_sequence(unsigned long long count, wp_curandStateXORWOW *state) {
    waveport::random::jump(state->v, count, waveport::random::xorwow_subsequences);
}

WP_DETAIL_RANDOM void wp_curand_init(unsigned long long seed, unsigned long long subsequence,
                                     unsigned long long offset, wp_curandStateXORWOW *state) {
    const unsigned low = (unsigned(seed) ^ 0xaad26b49) * 1099087573u;
    const unsigned high = (unsigned(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
    wp_curandStateXORWOW seeded = {
        6615241 + high + low, {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
        0, 0, 0, 0};
    skipahead_sequence(subsequence, &seeded);
    skipahead(offset, &seeded);
    *state = seeded;
}

// Philox.

WP_DETAIL_RANDOM uint4 wp_curand_Philox4x32_10(uint4 counter, uint2 key) {
    return waveport::random::philox(counter, key);
}

WP_DETAIL_RANDOM unsigned wp_curand(wp_curandStatePhilox4_32_10 *state) {
    const uint4 block = state->output;
    const unsigned drawn = state->STATE;
    state->STATE = (drawn + 1) % 4;
    if (drawn == 3) waveport::random::add_to_counter(state, 1, 0);
    return drawn == 0 ? block.x : drawn == 1 ? block.y : drawn == 2 ? block.z : block.w;
}

WP_DETAIL_RANDOM uint4 wp_curand4(wp_curandStatePhilox4_32_10 *state) {
    const uint4 block = state->output;
    waveport::random::add_to_counter(state, 1, 0);
    const uint4 next = state->output;
    switch (state->STATE) {
    case 0: return block;
    case 1: return make_uint4(block.y, block.z, block.w, next.x);
    case 2: return make_uint4(block.z, block.w, next.x, next.y);
    default: return make_uint4(block.w, next.x, next.y, next.z);
    }
}

WP_DETAIL_RANDOM void skipahead(unsigned long long count, wp_curandStatePhilox4_32_10 *state) {
    const unsigned drawn = state->STATE + count % 4;
    state->STATE = drawn % 4;
    waveport::random::add_to_counter(state, count / 4 + drawn / 4, 0);
}

WP_DETAIL_RANDOM void skipahead_sequence(unsigned long long count, wp_curandStatePhilox4_32_10 *state) {
    waveport::random::add_to_counter(state, 0, count);
}

WP_DETAIL_RANDOM void wp_curand_init(unsigned long long seed, unsigned long long subsequence,
                                     unsigned long long offset, wp_curandStatePhilox4_32_10 *state) {
    state->ctr = make_uint4(0, 0, 0, 0);
    state->key = make_uint2(unsigned(seed), unsigned(seed >> 32));
    state->STATE = offset % 4;
    waveport::random::forget_spare_normals(state);
    waveport::random::add_to_counter(state, offset / 4, subsequence);
}

// MRG32k3a.

// The factor stretches the recurrence's range to 32 bits.
WP_DETAIL_RANDOM unsigned wp_curand(wp_curandStateMRG32k3a *state) {
    return unsigned(waveport::random::mrg_next(state) * 1.000000048662);
}

WP_DETAIL_RANDOM void skipahead(unsigned long long count, wp_curandStateMRG32k3a *state) {
    using namespace waveport::random;
    jump(state, count, {{{0, 1, 0}, {0, 0, 1}, {mrg_modulus_1 - 810728, 1403580, 0}}},
         {{{0, 1, 0}, {0, 0, 1}, {mrg_modulus_2 - 1370589, 0, 527612}}});
}

WP_DETAIL_RANDOM void skipahead_subsequence(unsigned long long count, wp_curandStateMRG32k3a *state) {
    waveport::random::jump(
        state, count,
        {{{82758667, 1871391091, 4127413238}, {3672831523, 69195019, 1871391091}, {3672091415, 3528743235, 69195019}}},
        {{{1511326704, 3759209742, 1610795712}, {4292754251, 1511326704, 3889917532}, {3859662829, 4292754251, 3708466080}}});
}

WP_DETAIL_RANDOM void skipahead_sequence(unsigned long long count, wp_curandStateMRG32k3a *state) {
    waveport::random::jump(
        state, count,
        {{{2427906178, 3580155704, 949770784}, {226153695, 1230515664, 3580155704}, {1988835001, 986791581, 1230515664}}},
        {{{1464411153, 277697599, 1610723613}, {32183930, 1464411153, 1022607788}, {2824425944, 32183930, 2093834863}}});
}

WP_DETAIL_RANDOM void wp_curand_init(unsigned long long seed, unsigned long long subsequence,
                                     unsigned long long offset, wp_curandStateMRG32k3a *state) {
    const unsigned long long low = seed ? unsigned(seed) ^ 0x55555555 : 1;
    const unsigned long long high = seed ? unsigned(seed >> 32) ^ 0xaaaaaaaa : 1;
    wp_curandStateMRG32k3a seeded = {};
    for (int k = 0; k < 3; ++k) {
        seeded.s1[k] = 12345 * (k == 1 ? high : low) % waveport::random::mrg_modulus_1;
        seeded.s2[k] = 12345 * (k == 1 ? low : high) % waveport::random::mrg_modulus_2;
    }
    skipahead_subsequence(subsequence, &seeded);
    skipahead(offset, &seeded);
    *state = seeded;
}

// Sobol.

template <class Word>
WP_DETAIL_RANDOM Word wp_curand(waveport::random::SobolState<Word> *state) {
    const Word point = state->x, last_bit = Word(1) << (8 * sizeof(Word) - 1);
    state->x ^= state->direction_vectors[__builtin_ctzll(Word(~state->i) | last_bit)];
    ++state->i;
    return point;
}

// A program may name the state's type, as in `skipahead<curandStateSobol32 *>(n, &state)`.
template <class StatePointer>
WP_DETAIL_RANDOM auto skipahead(unsigned long long count, StatePointer state) -> decltype(void(state->direction_vectors)) {
    waveport::random::seek(state, decltype(state->i)(state->i + count));
}

WP_DETAIL_RANDOM void wp_curand_init(const unsigned *directions, unsigned offset, wp_curandStateSobol32 *state) {
    waveport::random::start(state, directions, 0u, offset);
}

WP_DETAIL_RANDOM void wp_curand_init(const unsigned *directions, unsigned scramble, unsigned offset,
                                     wp_curandStateScrambledSobol32 *state) {
    waveport::random::start(state, directions, scramble, offset);
}

WP_DETAIL_RANDOM void wp_curand_init(const unsigned long long *directions, unsigned long long offset,
                                     wp_curandStateSobol64 *state) {
    waveport::random::start(state, directions, 0ull, offset);
}

WP_DETAIL_RANDOM void wp_curand_init(const unsigned long long *directions, unsigned long long scramble,
                                     unsigned long long offset, wp_curandStateScrambledSobol64 *state) {
    waveport::random::start(state, directions, scramble, offset);
}
