// Lets a lane that waits for a flag stand aside, so that the lanes beside it can go on to set the flag.
//
// The code from the wait to the write becomes a step that the wavefront repeats until every lane is through. A lane
// that has to wait returns from the step. The next time, it retraces its way to the wait: it skips the statements, and
// takes the values of conditions and variables from what it kept.
#pragma once

#include <waveport/locks.h>

#ifdef __HIPCC__
#define WP_DETAIL_PAUSING __host__ __device__ __forceinline__
#else
#define WP_DETAIL_PAUSING inline
#endif

namespace waveport {
namespace detail {

// The hazard checks know this function by name.
WP_DETAIL_PAUSING void pause_point() { wp_converge(); }

// One lane's way through a step. The waits of a step are numbered from 1.
template <int Slots>
class Pauses {
public:
    WP_DETAIL_PAUSING bool is_paused() const { return wait_ != 0; }
    WP_DETAIL_PAUSING bool is_paused_after(int wait) const { return wait_ > wait; }

    template <int Slot, typename Compute>
    WP_DETAIL_PAUSING auto kept(Compute compute) -> decltype(compute()) {
        decltype(compute()) value;
        if (!is_paused()) value = compute();
        exchange<Slot>(value);
        return value;
    }

    // Pauses a lane that is running, and resumes one that is paused.
    template <int Slot, typename... Variables>
    WP_DETAIL_PAUSING bool pauses(int wait, Variables &...variables) {
        pause_point();
        exchange<Slot>(variables...);
        wait_ = is_paused() ? 0 : wait;
        return is_paused();
    }

private:
    // A running lane saves the values, and a paused one gets them back.
    template <int Slot>
    WP_DETAIL_PAUSING void exchange() {}
    template <int Slot, typename Value, typename... Rest>
    WP_DETAIL_PAUSING void exchange(Value &value, Rest &...rest) {
        static_assert(Slot < Slots && sizeof value <= sizeof *slots_, "the value has no room");
        if (is_paused()) __builtin_memcpy((void *)&value, slots_ + Slot, sizeof value);
        else __builtin_memcpy(slots_ + Slot, (const void *)&value, sizeof value);
        exchange<Slot + 1>(rest...);
    }

    unsigned long long slots_[Slots + 1] = {};
    int wait_ = 0;
};

}  // namespace detail
}  // namespace waveport

template <int Slots>
using wp_pauses = waveport::detail::Pauses<Slots>;

template <int Slots, typename Step>
WP_DETAIL_PAUSING void wp_with_pauses(Step step) {
    wp_pauses<Slots> lane;
    for (wp_retries retries; retries.go_on(); wp_converge()) {
        if (!retries.is_waiting) continue;
        step(lane);
        retries.is_waiting = lane.is_paused();
    }
}

template <int Slots, typename Result, typename Step>
WP_DETAIL_PAUSING Result wp_result_with_pauses(Step step) {
    Result result{};
    wp_with_pauses<Slots>([&](wp_pauses<Slots> &lane) { result = step(lane); });
    return result;
}

#define WP_KEPT(slot, ...) wp_pause.template kept<slot>([&] { return __VA_ARGS__; })
#undef WP_DETAIL_PAUSING
