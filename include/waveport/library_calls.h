// What the ports of the host libraries share: the way from a call of CUDA's to one of ROCm's. This header is also C.
#pragma once

#include <stdio.h>
#include <stdlib.h>

// Programs often leave a status unchecked, and would go on with a result that was never computed.
__attribute__((noreturn)) static inline void wp_detail_blas_lacks(const char *what) {
    fprintf(stderr, "error: the port cannot make this call with ROCm's library: %s\n", what);
    exit(EXIT_FAILURE);
}

// WP_DETAIL_ADAPTED makes a function of ROCm's take CUDA's options and return CUDA's status.
#ifdef __cplusplus
extern "C++" {
namespace waveport {
namespace detail {

template <class Rocm>
struct Counterpart {
    typedef Rocm Cuda;
    static Rocm to_rocm(Cuda value) { return value; }
};

template <class Signature>
struct Adapted;

template <class Status, class... Parameters>
struct Adapted<Status(Parameters...)> {
    template <Status (*routine)(Parameters...)>
    struct Routine {
        static typename Counterpart<Status>::Cuda call(typename Counterpart<Parameters>::Cuda... arguments) {
            return Counterpart<Status>::to_cuda(__PRETTY_FUNCTION__, routine(Counterpart<Parameters>::to_rocm(arguments)...));
        }
    };
};

}  // namespace detail
}  // namespace waveport
}

#define WP_DETAIL_ADAPTED(outcome, shape, routine) waveport::detail::Adapted<decltype(routine)>::Routine<routine>::call
#define WP_DETAIL_COUNTERPART(Ours, Rocm, ...)      \
    extern "C++" {                                  \
    namespace waveport {                            \
    namespace detail {                              \
    template <>                                     \
    struct Counterpart<Rocm> {                      \
        typedef Ours Cuda;                          \
        __VA_ARGS__                                 \
    };                                              \
    }                                               \
    }                                               \
    }
#else
// C cannot find the options by their types. `shape` is a macro that takes the call's arguments, converts the options among
// them, and closes the bracket that is left open here.
#define WP_DETAIL_ADAPTED(outcome, shape, routine) outcome(#routine, routine shape
#define WP_DETAIL_ARGUMENTS(...) (__VA_ARGS__))
#define WP_DETAIL_COUNTERPART(Ours, Rocm, ...)
#endif

#define WP_DETAIL_STATUS(Ours, Rocm, outcome) \
    WP_DETAIL_COUNTERPART(Ours, Rocm, static Ours to_cuda(const char *routine, Rocm status) { return outcome(routine, status); })

// Takes ROCm's enumerators in the order of CUDA's, which start at `first`. Any other number becomes 0, which ROCm refuses.
#define WP_DETAIL_OPTION(convert, Ours, Rocm, first, ...)                                                \
    static inline Rocm convert(Ours option) {                                                            \
        const Rocm all[] = {__VA_ARGS__};                                                                \
        return (unsigned)option - first < sizeof all / sizeof *all ? all[option - first] : (Rocm)0;      \
    }                                                                                                    \
    WP_DETAIL_COUNTERPART(Ours, Rocm, static Rocm to_rocm(Ours option) { return convert(option); })
