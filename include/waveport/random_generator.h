// The generator behind cuRAND's host API. It interleaves many subsequences in the order that cuRAND's documentation gives.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <waveport/random_distributions.h>
#include <waveport/random_sobol.h>
#include <vector>

namespace waveport {
namespace random {

// What a call of the host API draws. `from` takes a state, and `from_block` four numbers' worth of Philox's.
struct Bits {
    template <class State>
    static auto from(State *state) -> decltype(wp_curand(state)) { return wp_curand(state); }
    static uint4 from_block(wp_curandStatePhilox4_32_10 *state) { return wp_curand4(state); }
};

struct Uniform {
    template <class State>
    static float from(State *state) { return wp_curand_uniform(state); }
    static float4 from_block(wp_curandStatePhilox4_32_10 *state) { return wp_curand_uniform4(state); }
};

struct UniformDouble {
    template <class State>
    static double from(State *state) { return wp_curand_uniform_double(state); }
    static double4 from_block(wp_curandStatePhilox4_32_10 *state) { return wp_curand_uniform4_double(state); }
};

// A pseudorandom state gives normal numbers in pairs.
#define WP_NORMAL(Name, Real, suffix)                                                                              \
    struct Name {                                                                                                  \
        static Real##2 from(wp_curandStateXORWOW *state) { return wp_curand_normal2##suffix(state); }              \
        static Real##2 from(wp_curandStateMRG32k3a *state) { return wp_curand_normal2##suffix(state); }            \
        template <class Word>                                                                                      \
        static Real from(SobolState<Word> *state) { return wp_curand_normal##suffix(state); }                      \
        static Real##4 from_block(wp_curandStatePhilox4_32_10 *state) { return wp_curand_normal4##suffix(state); } \
    };
WP_NORMAL(Normal, float, )
WP_NORMAL(NormalDouble, double, _double)
#undef WP_NORMAL

template <class Sink, class Number>
void put_all(Sink &sink, Number number) { sink.put(number); }
template <class Sink>
void put_all(Sink &sink, float2 pair) { sink.put(pair.x), sink.put(pair.y); }
template <class Sink>
void put_all(Sink &sink, double2 pair) { sink.put(pair.x), sink.put(pair.y); }

inline void next_subsequence(wp_curandStateXORWOW *state) { skipahead_sequence(1, state); }
inline void next_subsequence(wp_curandStateMRG32k3a *state) { skipahead_subsequence(1, state); }

// Stops the program where it needs direction vectors that are not here.
inline void require_sobol_dimensions(unsigned dimensions) {
    if (dimensions <= sobol_dimensions) return;
    fprintf(stderr, "error: cuRAND takes %u dimensions of Sobol's sequence, but its port has only %u\n", dimensions,
            sobol_dimensions);
    exit(EXIT_FAILURE);
}

// Stands in for cuRAND's scramble constants, which are not published.
template <class Word>
Word scramble_constant(unsigned dimension) {
    const uint4 bits = philox(make_uint4(dimension, 0, 0, 0), make_uint2(0, 0));
    return Word(u64(bits.y) << 32 | bits.x);
}

class Generator {
public:
    enum Engine { xorwow, mrg32k3a, philox4, sobol32, sobol64 };
    // Two of the orderings, by cuRAND's numbers. The others arrange the subsequences as the default does.
    enum Order { default_order = 101, legacy_order = 103 };

    Generator(Engine engine, bool is_scrambled) : engine(engine), is_scrambled_(is_scrambled) {}

    const Engine engine;
    // These two need a restart when they change.
    u64 seed = 0;
    int order = default_order;
    unsigned dimensions = 1;

    bool is_quasi() const { return engine == sobol32 || engine == sobol64; }

    void start_at(u64 offset) {
        offset_ = philox_restart_offset_ = offset;
        xorwow_states_.clear(), mrg_states_.clear(), philox_counters_.clear();
    }

    // A new seed goes on from the offset that has been reached.
    void restart() { start_at(engine == philox4 && philox_restart_offset_ != 0 ? philox_restart_offset_ : offset_); }

    // Passes `count` numbers to `sink.put`. The count is a whole number of pairs or points where those are drawn.
    template <class Draw, class Sink>
    void generate(Sink &sink, size_t count) {
        switch (engine) {
        case xorwow: return take_turns<Draw>(sink, count, xorwow_states_, 4096);
        case mrg32k3a: return take_turns<Draw>(sink, count, mrg_states_, order == legacy_order ? 4096 : 81920);
        case philox4: return take_blocks<Draw>(sink, count);
        case sobol32: return take_points<Draw, u32>(sink, count);
        case sobol64: return take_points<Draw, u64>(sink, count);
        }
    }

private:
    const bool is_scrambled_;
    // It counts the subsequences' turns, or for Philox its numbers.
    u64 offset_ = 0;
    // For a restart, cuRAND counts each block of four that Philox has given as one number.
    u64 philox_restart_offset_ = 0;
    std::vector<wp_curandStateXORWOW> xorwow_states_;
    std::vector<wp_curandStateMRG32k3a> mrg_states_;
    std::vector<u64> philox_counters_;

    template <class Draw, class Sink, class State>
    void take_turns(Sink &sink, size_t count, std::vector<State> &states, size_t subsequences) {
        size_t turn = offset_ % subsequences;
        if (states.empty()) {
            State state;
            wp_curand_init(seed, 0, offset_ / subsequences, &state);
            for (size_t index = 0; index < subsequences; ++index, next_subsequence(&state)) {
                states.push_back(state);
                if (index < turn) wp_curand(&states.back());
            }
        }
        for (; sink.count() < count; ++offset_) {
            put_all(sink, Draw::from(&states[turn]));
            if (++turn == subsequences) turn = 0;
        }
    }

    // A subsequence of Philox gives four numbers at its turn, and moves on only once the last has been taken.
    template <class Draw, class Sink>
    void take_blocks(Sink &sink, size_t count) {
        const size_t subsequences = 65536;
        for (size_t index = philox_counters_.size(); index < subsequences; ++index)
            philox_counters_.push_back(offset_ / 4 / subsequences + (index < offset_ / 4 % subsequences));
        while (sink.count() < count) {
            const size_t turn = offset_ / 4 % subsequences;
            wp_curandStatePhilox4_32_10 state;
            wp_curand_init(seed, turn, 4 * philox_counters_[turn], &state);
            const auto block = Draw::from_block(&state);
            do {
                sink.put(offset_ % 4 == 0 ? block.x : offset_ % 4 == 1 ? block.y : offset_ % 4 == 2 ? block.z : block.w);
            } while (++offset_ % 4 != 0 && sink.count() < count);
            if (offset_ % 4 != 0) return;
            philox_counters_[turn] = u64(state.ctr.y) << 32 | state.ctr.x;
            ++philox_restart_offset_;
        }
    }

    // All the points of one dimension come before those of the next.
    template <class Draw, class Word, class Sink>
    void take_points(Sink &sink, size_t count) {
        typedef Word Directions[8 * sizeof(Word)];
        require_sobol_dimensions(dimensions);
        std::vector<Word> storage(dimensions * 8 * sizeof(Word));
        Directions *const directions = reinterpret_cast<Directions *>(storage.data());
        fill_sobol_directions<Word>(directions, dimensions);
        for (unsigned dimension = 0; dimension < dimensions; ++dimension) {
            SobolState<Word> state;
            start(&state, directions[dimension], is_scrambled_ ? scramble_constant<Word>(dimension) : 0, Word(offset_));
            for (size_t point = 0; point < count / dimensions; ++point) sink.put(Draw::from(&state));
        }
        offset_ += count / dimensions;
    }
};

}  // namespace random
}  // namespace waveport
