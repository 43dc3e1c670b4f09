// cuRAND's host API for C++, with cuRAND's numbers. They are computed on the host, and copied to the device in stream order.
#pragma once

#include <sys/mman.h>
#include <waveport/fault_message.h>
#include <waveport/library_versions.h>
#include <waveport/random_generator.h>
#include <waveport/random_types.h>

struct wp_curandGenerator_st : waveport::random::Generator {
    using Generator::Generator;
    bool fills_host_memory = false;
    hipStream_t stream = nullptr;
};

// It lies in device memory.
struct wp_curandDiscreteDistribution_st {
    double lambda;
};

namespace waveport {
namespace random {

constexpr unsigned curand_sobol_dimensions = 20000;

// Takes a call's numbers through `Transform`, and stores them a piece at a time.
template <class Number, class Transform>
class Output {
public:
    Output(wp_curandGenerator_t generator, Number *to, size_t count, Transform transform)
        : generator_(generator), to_(to), transform_(transform), piece_(count < 1 << 20 ? count : 1 << 20) {}

    size_t count() const { return stored_ + held_; }

    template <class Drawn>
    void put(Drawn number) {
        piece_[held_] = transform_(number);
        if (++held_ == piece_.size()) flush();
    }

    // Returns whether everything so far has arrived.
    bool flush() {
        const size_t bytes = held_ * sizeof(Number);
        if (bytes != 0 && generator_->fills_host_memory) __builtin_memcpy(to_ + stored_, piece_.data(), bytes);
        else if (bytes != 0 && status_ == hipSuccess)
            status_ = hipMemcpyWithStream(to_ + stored_, piece_.data(), bytes, hipMemcpyHostToDevice, generator_->stream);
        stored_ += held_, held_ = 0;
        return status_ == hipSuccess;
    }

private:
    wp_curandGenerator_t generator_;
    Number *to_;
    Transform transform_;
    std::vector<Number> piece_;
    size_t stored_ = 0, held_ = 0;
    hipError_t status_ = hipSuccess;
};

// A graph would replay the copy of one set of numbers, from memory that is gone by then.
inline void require_no_capture(hipStream_t stream) {
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (!stream || hipStreamIsCapturing(stream, &capture) != hipSuccess || capture == hipStreamCaptureStatusNone) return;
    fprintf(stderr, "error: the port of cuRAND's host API cannot be captured in a graph: draw the numbers in a kernel\n");
    exit(EXIT_FAILURE);
}

// A part that the program picks by a number, or in a file that waveport does not read, has had no finding.
inline void require_stand_in(const char *part) {
    if (wp_detail_takes_stand_ins) return;
    fprintf(stderr, "error: for %s, the port draws other numbers than cuRAND from the same seed: if only their distribution\n"
                    "  matters, include <waveport/random_stand_ins.h> in one of the program's files\n", part);
    exit(EXIT_FAILURE);
}

template <class Draw, class Number, class Transform>
wp_curandStatus_t generate(wp_curandGenerator_t generator, Number *to, size_t count, Transform transform) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    const bool is_paired = sizeof(Draw::from((wp_curandStateXORWOW *)nullptr)) ==
                           2 * sizeof(Draw::from((SobolState<u32> *)nullptr));
    const size_t unit = generator->is_quasi()                                   ? generator->dimensions
                        : is_paired && generator->engine != Generator::philox4 ? 2
                                                                                : 1;
    if (count % unit != 0) return WP_CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    if (!generator->fills_host_memory) require_no_capture(generator->stream);
    Output<Number, Transform> output(generator, to, count, transform);
    generator->generate<Draw>(output, count);
    return output.flush() ? WP_CURAND_STATUS_SUCCESS : WP_CURAND_STATUS_LAUNCH_FAILURE;
}

template <class Draw, class Number>
wp_curandStatus_t generate(wp_curandGenerator_t generator, Number *to, size_t count) {
    return generate<Draw>(generator, to, count, [](Number number) { return number; });
}

template <class Setting>
wp_curandStatus_t change(wp_curandGenerator_t generator, Setting &setting, Setting value) {
    if (setting != value) generator->restart();
    setting = value;
    return WP_CURAND_STATUS_SUCCESS;
}

// The table has room for all of cuRAND's dimensions, so that no program reads other memory for one that is not here.
template <class Word>
wp_curandStatus_t get_directions(Word (**table)[8 * sizeof(Word)]) {
    typedef Word Directions[8 * sizeof(Word)];
    static Directions *const shared = []() -> Directions * {
        const size_t page = 64 << 10, bytes = sobol_dimensions * sizeof(Directions), whole = (bytes / page + 1) * page;
        void *const pages = mmap(nullptr, whole + curand_sobol_dimensions * sizeof(Directions), PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages, whole, PROT_READ | PROT_WRITE) != 0) return nullptr;
        Directions *const first = reinterpret_cast<Directions *>(static_cast<char *>(pages) + whole - bytes);
        fill_sobol_directions<Word>(first, sobol_dimensions);
        detail::FaultMessage<Word>::install(first + sobol_dimensions, first + curand_sobol_dimensions,
                                            "error: the program reads past the 1111 dimensions of Sobol's direction vectors "
                                            "that the port of cuRAND has\n");
        return first;
    }();
    *table = shared;
    return shared ? WP_CURAND_STATUS_SUCCESS : WP_CURAND_STATUS_ALLOCATION_FAILED;
}

template <class Word>
wp_curandStatus_t get_scramble_constants(Word **table) {
    require_stand_in("scrambled Sobol sequences");
    static std::vector<Word> shared = [] {
        std::vector<Word> constants;
        for (unsigned k = 0; k < curand_sobol_dimensions; ++k) constants.push_back(scramble_constant<Word>(k));
        return constants;
    }();
    *table = shared.data();
    return WP_CURAND_STATUS_SUCCESS;
}

}  // namespace random
}  // namespace waveport

// Philox stands in for the two Mersenne twisters.
inline wp_curandStatus_t wp_curandCreateGenerator(wp_curandGenerator_t *generator, wp_curandRngType_t type) {
    using waveport::random::Generator;
    Generator::Engine engine;
    switch (type) {
    case WP_CURAND_RNG_PSEUDO_DEFAULT:
    case WP_CURAND_RNG_PSEUDO_XORWOW: engine = Generator::xorwow; break;
    case WP_CURAND_RNG_PSEUDO_MRG32K3A: engine = Generator::mrg32k3a; break;
    case WP_CURAND_RNG_PSEUDO_MTGP32:
    case WP_CURAND_RNG_PSEUDO_MT19937:
    case WP_CURAND_RNG_PSEUDO_PHILOX4_32_10: engine = Generator::philox4; break;
    case WP_CURAND_RNG_QUASI_DEFAULT:
    case WP_CURAND_RNG_QUASI_SOBOL32:
    case WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL32: engine = Generator::sobol32; break;
    case WP_CURAND_RNG_QUASI_SOBOL64:
    case WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL64: engine = Generator::sobol64; break;
    default: return WP_CURAND_STATUS_TYPE_ERROR;
    }
    const bool is_scrambled = type == WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL32 || type == WP_CURAND_RNG_QUASI_SCRAMBLED_SOBOL64;
    if (is_scrambled || type == WP_CURAND_RNG_PSEUDO_MTGP32 || type == WP_CURAND_RNG_PSEUDO_MT19937)
        waveport::random::require_stand_in("this type of generator");
    *generator = new wp_curandGenerator_st(engine, is_scrambled);
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandCreateGeneratorHost(wp_curandGenerator_t *generator, wp_curandRngType_t type) {
    const wp_curandStatus_t status = wp_curandCreateGenerator(generator, type);
    if (status == WP_CURAND_STATUS_SUCCESS) (*generator)->fills_host_memory = true;
    return status;
}

// The states are made anew, as for another seed, when they are next needed.
inline wp_curandStatus_t wp_curandGenerateSeeds(wp_curandGenerator_t generator) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    generator->restart();
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandDestroyGenerator(wp_curandGenerator_t generator) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    delete generator;
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandSetStream(wp_curandGenerator_t generator, hipStream_t stream) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    generator->stream = stream;
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandSetPseudoRandomGeneratorSeed(wp_curandGenerator_t generator, unsigned long long seed) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    if (generator->is_quasi()) return WP_CURAND_STATUS_TYPE_ERROR;
    return waveport::random::change(generator, generator->seed, seed);
}

inline wp_curandStatus_t wp_curandSetGeneratorOffset(wp_curandGenerator_t generator, unsigned long long offset) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    generator->start_at(offset);
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandSetGeneratorOrdering(wp_curandGenerator_t generator, wp_curandOrdering_t order) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    const bool is_valid = generator->is_quasi() ? order == WP_CURAND_ORDERING_QUASI_DEFAULT
                          : order == WP_CURAND_ORDERING_PSEUDO_SEEDED
                              ? generator->engine == generator->xorwow
                          : order == WP_CURAND_ORDERING_PSEUDO_DYNAMIC
                              ? !generator->fills_host_memory
                              : order >= WP_CURAND_ORDERING_PSEUDO_BEST && order <= WP_CURAND_ORDERING_PSEUDO_LEGACY;
    if (!is_valid) return WP_CURAND_STATUS_OUT_OF_RANGE;
    if (order == WP_CURAND_ORDERING_PSEUDO_SEEDED || order == WP_CURAND_ORDERING_PSEUDO_DYNAMIC)
        waveport::random::require_stand_in("this ordering");
    return waveport::random::change(generator, generator->order, int(order));
}

inline wp_curandStatus_t wp_curandSetQuasiRandomGeneratorDimensions(wp_curandGenerator_t generator, unsigned dimensions) {
    if (!generator) return WP_CURAND_STATUS_NOT_INITIALIZED;
    if (!generator->is_quasi()) return WP_CURAND_STATUS_TYPE_ERROR;
    if (dimensions < 1 || dimensions > waveport::random::curand_sobol_dimensions) return WP_CURAND_STATUS_OUT_OF_RANGE;
    generator->dimensions = dimensions;
    return WP_CURAND_STATUS_SUCCESS;
}

// These are templates, so that only a file that calls one pays for compiling it.
#define WP_GENERATE(name, Number, ...)                                                                 \
    template <class = void>                                                                            \
    wp_curandStatus_t wp_curandGenerate##name(wp_curandGenerator_t generator, Number *to, __VA_ARGS__)

WP_GENERATE(, unsigned, size_t count) {
    if (generator && generator->engine == generator->sobol64) return WP_CURAND_STATUS_TYPE_ERROR;
    return waveport::random::generate<waveport::random::Bits>(generator, to, count);
}

WP_GENERATE(LongLong, unsigned long long, size_t count) {
    if (generator && generator->engine != generator->sobol64) return WP_CURAND_STATUS_TYPE_ERROR;
    return waveport::random::generate<waveport::random::Bits>(generator, to, count);
}

#define WP_GENERATE_REALS(Suffix, Real, f)                                                               \
    WP_GENERATE(Uniform##Suffix, Real, size_t count) {                                                   \
        return waveport::random::generate<waveport::random::Uniform##Suffix>(generator, to, count);      \
    }                                                                                                    \
    WP_GENERATE(Normal##Suffix, Real, size_t count, Real mean, Real deviation) {                         \
        return waveport::random::generate<waveport::random::Normal##Suffix>(                             \
            generator, to, count, [=](Real normal) { return fma##f(normal, deviation, mean); });         \
    }                                                                                                    \
    WP_GENERATE(LogNormal##Suffix, Real, size_t count, Real mean, Real deviation) {                      \
        return waveport::random::generate<waveport::random::Normal##Suffix>(                             \
            generator, to, count, [=](Real normal) { return exp##f(fma##f(normal, deviation, mean)); }); \
    }
WP_GENERATE_REALS(, float, f)
WP_GENERATE_REALS(Double, double, )
#undef WP_GENERATE_REALS

// Only the distribution is cuRAND's.
WP_GENERATE(Poisson, unsigned, size_t count, double lambda) {
    if (!(lambda > 0 && lambda <= 400000)) return WP_CURAND_STATUS_OUT_OF_RANGE;
    waveport::random::require_stand_in("this Poisson distribution");
    return waveport::random::generate<waveport::random::UniformDouble>(
        generator, to, count, [=](double uniform) { return waveport::random::poisson_of(uniform, lambda); });
}
#undef WP_GENERATE

inline wp_curandStatus_t wp_curandCreatePoissonDistribution(double lambda, wp_curandDiscreteDistribution_t *distribution) {
    if (!distribution) return WP_CURAND_STATUS_NOT_INITIALIZED;
    if (!(lambda > 0 && lambda <= 400000)) return WP_CURAND_STATUS_OUT_OF_RANGE;
    waveport::random::require_stand_in("this Poisson distribution");
    const bool is_made = hipMalloc(distribution, sizeof lambda) == hipSuccess &&
                         hipMemcpy(*distribution, &lambda, sizeof lambda, hipMemcpyHostToDevice) == hipSuccess;
    return is_made ? WP_CURAND_STATUS_SUCCESS : WP_CURAND_STATUS_ALLOCATION_FAILED;
}

inline wp_curandStatus_t wp_curandDestroyDistribution(wp_curandDiscreteDistribution_t distribution) {
    return distribution && hipFree(distribution) == hipSuccess ? WP_CURAND_STATUS_SUCCESS : WP_CURAND_STATUS_NOT_INITIALIZED;
}

// The plain vectors stand in for the scrambled ones, which are not published.
#define WP_SOBOL_TABLES(bits, Word)                                                                            \
    inline wp_curandStatus_t wp_curandGetDirectionVectors##bits(wp_curandDirectionVectors##bits##_t **vectors, \
                                                                wp_curandDirectionVectorSet_t set) {           \
        if (set == WP_CURAND_SCRAMBLED_DIRECTION_VECTORS_##bits##_JOEKUO6)                                     \
            waveport::random::require_stand_in("scrambled Sobol sequences");                                   \
        else if (set != WP_CURAND_DIRECTION_VECTORS_##bits##_JOEKUO6) return WP_CURAND_STATUS_OUT_OF_RANGE;    \
        return waveport::random::get_directions<Word>(vectors);                                                \
    }                                                                                                          \
    inline wp_curandStatus_t wp_curandGetScrambleConstants##bits(Word **constants) {                           \
        return waveport::random::get_scramble_constants(constants);                                            \
    }
WP_SOBOL_TABLES(32, unsigned)
WP_SOBOL_TABLES(64, unsigned long long)
#undef WP_SOBOL_TABLES

inline wp_curandStatus_t wp_curandGetVersion(int *version) {
    *version = WP_CURAND_VERSION;
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandGetProperty(hipLibraryPropertyType property, int *value) {
    return wp_detail_version_part(WP_CURAND_VER_MAJOR, WP_CURAND_VER_MINOR, WP_CURAND_VERSION % 100, property, value)
               ? WP_CURAND_STATUS_SUCCESS
               : WP_CURAND_STATUS_OUT_OF_RANGE;
}
