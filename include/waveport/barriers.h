// libcu++'s barrier and latch, and the copies that complete at a barrier.
#pragma once

#include <new>
#include <waveport/cuda_std.h>
#include <waveport/group_memcpy.h>
#include <waveport/phases.h>

namespace wp_cuda {

// Without a completion step it is a word, like the mbarrier that it stands for.
template <thread_scope Scope, typename Completion = waveport::detail::NoCompletion>
class barrier {
    using Word = waveport::detail::PhaseWord;

public:
    using arrival_token = Word;

    barrier() = default;
    WP_DETAIL_WAITING constexpr barrier(::std::ptrdiff_t expected, Completion completion = Completion())
        : state_(waveport::detail::first_phase(expected), completion) {}
    barrier(const barrier &) = delete;
    barrier &operator=(const barrier &) = delete;

    friend WP_DETAIL_WAITING void init(barrier *place, ::std::ptrdiff_t expected,
                                       Completion completion = Completion()) {
        new (place) barrier(expected, completion);
    }

    static constexpr ::std::ptrdiff_t max() noexcept { return waveport::detail::most_arrivals; }

    WP_DETAIL_WAITING arrival_token arrive(::std::ptrdiff_t count = 1) {
        return waveport::detail::phases::arrive<Scope>(&state_.word, count, 0, state_.completion);
    }
    WP_DETAIL_WAITING void arrive_and_drop() {
        waveport::detail::phases::arrive<Scope>(&state_.word, 1, 1, state_.completion);
    }

    WP_DETAIL_WAITING void wait(arrival_token &&token) const {
        waveport::detail::phases::await<Scope>(&state_.word, token, waveport::detail::whole_phase);
    }
    WP_DETAIL_WAITING void wait_parity(bool parity) const {
        waveport::detail::phases::await<Scope>(&state_.word, parity * waveport::detail::one_phase,
                                               waveport::detail::phase_parity);
    }
    WP_DETAIL_WAITING void arrive_and_wait() { wait(arrive()); }

private:
    struct State {
        State() = default;
        WP_DETAIL_WAITING constexpr State(Word first, Completion step) : word(first), completion(step) {}

        Word word;
        [[no_unique_address]] Completion completion;
    } state_;
};

template <thread_scope Scope>
class latch {
public:
    WP_DETAIL_WAITING constexpr latch(::std::ptrdiff_t expected)
        : word_(expected == 0 ? waveport::detail::one_phase : waveport::detail::first_phase(expected)) {}
    latch(const latch &) = delete;
    latch &operator=(const latch &) = delete;

    static constexpr ::std::ptrdiff_t max() noexcept { return waveport::detail::most_arrivals; }

    WP_DETAIL_WAITING void count_down(::std::ptrdiff_t count = 1) {
        waveport::detail::NoCompletion nothing;
        if (count != 0) waveport::detail::phases::arrive<Scope>(&word_, count, 0, nothing);
    }
    WP_DETAIL_WAITING bool try_wait() const {
        return waveport::detail::phases::test<Scope>(&word_, 0, waveport::detail::whole_phase);
    }
    WP_DETAIL_WAITING void wait() const {
        waveport::detail::phases::await<Scope>(&word_, 0, waveport::detail::whole_phase);
    }
    WP_DETAIL_WAITING void arrive_and_wait(::std::ptrdiff_t count = 1) { count_down(count), wait(); }

private:
    waveport::detail::PhaseWord word_;
};

namespace std {

template <typename Completion = waveport::detail::NoCompletion>
using barrier = wp_cuda::barrier<thread_scope_system, Completion>;
using latch = wp_cuda::latch<thread_scope_system>;

}  // namespace std

enum class async_contract_fulfillment { none, async };

#ifdef __HIPCC__
namespace device {

__device__ inline waveport::detail::PhaseWord *barrier_native_handle(barrier<thread_scope_block> &block_barrier) {
    return reinterpret_cast<waveport::detail::PhaseWord *>(&block_barrier);
}

}  // namespace device

// The copy is done at once, which is one of the orders that CUDA allows. The caller's next arrival then publishes it,
// whether `Signal` is a barrier or a pipeline.
template <typename Group, typename Size, typename Signal>
__device__ __forceinline__ async_contract_fulfillment memcpy_async(const Group &group, void *to, const void *from,
                                                                   Size bytes, Signal &) {
    waveport::detail::copy_as_group<waveport::detail::promised_alignment<Size>::value>(group, to, from, bytes);
    return async_contract_fulfillment::none;
}

template <typename Size, typename Signal>
__device__ __forceinline__ async_contract_fulfillment memcpy_async(void *to, const void *from, Size bytes,
                                                                   Signal &signal) {
    return wp_cuda::memcpy_async(cooperative_groups::this_thread(), to, from, bytes, signal);
}
#endif

}  // namespace wp_cuda
