// Lets the holder of a lock reach its release while other lanes of its wavefront want the lock.
//
// A lane that wins a loop of retries cannot leave it before the others do. So the code from taking the lock to
// releasing it is moved inside a loop that the whole wavefront goes round together. That loop ends on a ballot, which
// LLVM may neither copy nor move, so no optimisation can take the code out again.
#pragma once

#include <waveport/meeting.h>
#include <waveport/wait_limit.h>

#ifdef __HIPCC__
// Each trip, every lane that still waits tries once, and those that succeed go on to their release.
class wp_retries {
public:
    __host__ __device__ __forceinline__ bool go_on(const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
        limit_.poll(file, line);
#ifdef __HIP_DEVICE_COMPILE__
        return waveport::detail::wave_ballot(is_waiting) != 0;
#else
        return is_waiting;
#endif
    }

    bool is_waiting = true;

private:
    wp_wait_limit limit_;
};

namespace waveport {
namespace detail {

template <typename Step>
__host__ __device__ __forceinline__ void in_turns(Step step) {
#ifdef __HIP_DEVICE_COMPILE__
    for (unsigned long long left = wave_ballot(true); left != 0; left &= left - 1) {
        wp_converge();
        if (wave_lane() == unsigned(__builtin_ctzll(left))) step();
        wp_converge();
    }
#else
    step();
#endif
}

template <typename Result, typename Step>
__host__ __device__ __forceinline__ Result result_in_turns(Step &step, std::true_type) {
    in_turns([&] { step(); });
}

template <typename Result, typename Step>
__host__ __device__ __forceinline__ Result result_in_turns(Step &step, std::false_type) {
    Result result{};
    in_turns([&] { result = step(); });
    return result;
}

}  // namespace detail
}  // namespace waveport

// The lanes run the step one after another.
template <typename Step>
__host__ __device__ __forceinline__ auto wp_in_turns(Step step) -> decltype(step()) {
    return waveport::detail::result_in_turns<decltype(step())>(step, std::is_void<decltype(step())>());
}
#else
struct wp_retries {
    bool go_on() const { return is_waiting; }
    bool is_waiting = true;
};

template <typename Step>
auto wp_in_turns(Step step) -> decltype(step()) {
    return step();
}
#endif
