// A barrier in one word of memory, on which all of CUDA's barriers for part of a block are built.
//
// The hazard checks know the functions of this namespace by name, and do not look into them.
#pragma once

#include <waveport/atomic_types.h>
#include <waveport/meeting.h>
#include <waveport/wait_limit.h>

#ifdef __HIPCC__
#define WP_DETAIL_WAITING __host__ __device__ __forceinline__
#else
#define WP_DETAIL_WAITING inline
#endif

namespace waveport {
namespace detail {

// From its lowest bit, a word has the arrivals that are missing, those that each phase expects, and the phase.
using PhaseWord = unsigned long;
constexpr PhaseWord most_arrivals = (1 << 20) - 1, one_expected = 1 << 20, one_phase = 1ul << 40;
constexpr PhaseWord whole_phase = ~(one_phase - 1), phase_parity = one_phase;

constexpr PhaseWord first_phase(PhaseWord expected) { return expected * one_expected + expected; }

struct NoCompletion {
    WP_DETAIL_WAITING void operator()() const {}
};

// Spins until `is_over()`. A wait within the GPU that lasts for minutes can only be one that never ends.
template <wp_cuda::thread_scope Scope, typename Test>
WP_DETAIL_WAITING void spin_until(Test is_over) {
    wp_converge();
#ifdef __HIP_DEVICE_COMPILE__
    for (wp_wait_limit limit; !is_over();) {
        if (WP_DETAIL_LIMITS(Scope)) limit.poll();
        __builtin_amdgcn_s_sleep(1);
    }
#else
    while (!is_over()) {
    }
#endif
    wp_converge();
}

namespace phases {

// Returns the word as it was. `dropped` is the number of arrivals that later phases no longer expect.
template <wp_cuda::thread_scope Scope, typename Completion>
WP_DETAIL_WAITING PhaseWord arrive(PhaseWord *word, PhaseWord arrivals, PhaseWord dropped, Completion &complete) {
    const wp_cuda::atomic_ref<PhaseWord, Scope> shared(*word);
    const PhaseWord old = shared.fetch_sub(arrivals + dropped * one_expected, std::memory_order_acq_rel);
    if ((old & most_arrivals) == arrivals) {
        complete();
        shared.fetch_add(one_phase + (old / one_expected & most_arrivals) - dropped, std::memory_order_release);
    }
    // The last to arrive has to start the next phase before any lane beside it waits for that.
    wp_converge();
    return old;
}

// Whether the chosen bits of the phase are no longer those of `earlier`.
template <wp_cuda::thread_scope Scope>
WP_DETAIL_WAITING bool test(const PhaseWord *word, PhaseWord earlier, PhaseWord bits) {
    const wp_cuda::atomic_ref<PhaseWord, Scope> shared(*const_cast<PhaseWord *>(word));
    wp_converge();
    return ((shared.load(std::memory_order_acquire) ^ earlier) & bits) != 0;
}

template <wp_cuda::thread_scope Scope>
WP_DETAIL_WAITING void await(const PhaseWord *word, PhaseWord earlier, PhaseWord bits) {
    const wp_cuda::atomic_ref<PhaseWord, Scope> shared(*const_cast<PhaseWord *>(word));
    spin_until<Scope>([&] { return ((shared.load(std::memory_order_acquire) ^ earlier) & bits) != 0; });
}

template <wp_cuda::thread_scope Scope>
WP_DETAIL_WAITING void arrive_at_semaphore(wp_cuda::atomic<int, Scope> *count, int added) {
    count->fetch_add(added, std::memory_order_release);
    wp_converge();
}

template <wp_cuda::thread_scope Scope, typename Attempt>
WP_DETAIL_WAITING void await_semaphore(wp_cuda::atomic<int, Scope> *, Attempt &takes) {
    spin_until<Scope>(takes);
}

#ifdef __HIPCC__
// The caller's whole warp arrives at a barrier for `threads`. Its word starts as 0, and counts upwards.
__device__ __forceinline__ PhaseWord arrive_as_warp(PhaseWord *word, unsigned threads) {
    const wp_cuda::atomic_ref<PhaseWord, wp_cuda::thread_scope_block> shared(*word);
    const unsigned lanes = wp_activemask(), leader = __builtin_ctz(lanes);
    PhaseWord old = 0;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    wp_syncwarp(lanes);
    if (wp_lane_id() == leader) {
        const auto next = [&] {
            return (old & most_arrivals) + 32 >= threads ? (old & whole_phase) + one_phase : old + 32;
        };
        old = shared.load(std::memory_order_relaxed);
        while (!shared.compare_exchange_weak(old, next(), std::memory_order_acq_rel)) {
        }
    }
    return wp_shfl_sync(lanes, old, leader);
}
#endif

}  // namespace phases
}  // namespace detail
}  // namespace waveport
