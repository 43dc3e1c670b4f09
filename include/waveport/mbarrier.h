// PTX's mbarrier, and the primitives of cuda_awbarrier_primitives.h.
#pragma once

#include <waveport/phases.h>

typedef waveport::detail::PhaseWord wp_mbarrier_t, wp_mbarrier_token_t;

#ifdef __HIPCC__
__device__ __forceinline__ unsigned wp_mbarrier_maximum_count() { return waveport::detail::most_arrivals; }

// These take `void *` since a program may keep a barrier in any 64-bit integer.
__device__ __forceinline__ void wp_mbarrier_init(void *barrier, unsigned expected) {
    *static_cast<wp_mbarrier_t *>(barrier) = waveport::detail::first_phase(expected);
}
__device__ __forceinline__ void wp_mbarrier_inval(void *) {}

__device__ __forceinline__ wp_mbarrier_token_t wp_mbarrier_arrive(void *barrier, unsigned count = 1,
                                                                  unsigned dropped = 0) {
    waveport::detail::NoCompletion nothing;
    return waveport::detail::phases::arrive<wp_cuda::thread_scope_block>(static_cast<wp_mbarrier_t *>(barrier), count,
                                                                         dropped, nothing);
}
__device__ __forceinline__ wp_mbarrier_token_t wp_mbarrier_arrive_and_drop(void *barrier, unsigned count = 1) {
    return wp_mbarrier_arrive(barrier, count, count);
}

__device__ __forceinline__ unsigned wp_mbarrier_token_pending_count(wp_mbarrier_token_t token) {
    return token & waveport::detail::most_arrivals;
}

// A test may return at once, whatever time it is allowed.
__device__ __forceinline__ bool wp_mbarrier_test_wait(const void *barrier, wp_mbarrier_token_t token, unsigned = 0) {
    using namespace waveport::detail;
    return phases::test<wp_cuda::thread_scope_block>(static_cast<const wp_mbarrier_t *>(barrier), token, whole_phase);
}
__device__ __forceinline__ bool wp_mbarrier_test_wait_parity(const void *barrier, unsigned parity, unsigned = 0) {
    using namespace waveport::detail;
    return phases::test<wp_cuda::thread_scope_block>(static_cast<const wp_mbarrier_t *>(barrier), parity * one_phase,
                                                     phase_parity);
}

// The copies are done already, so the barrier has nothing more to wait for.
__device__ __forceinline__ void wp_pipeline_arrive_on(void *) {}
#endif
