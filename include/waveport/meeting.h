// Keeps which threads meet at a warp operation or a barrier.
//
// On NVIDIA's GPUs, threads wait there for each other. On AMD's, the lanes that meet are those that the compiled
// branches bring there together, and LLVM is free to rearrange the branches around the call.
#pragma once

#ifndef __HIPCC__
#define wp_converge() ((void)0)
#define wp_converged(condition) (condition)
#else
#include <waveport/warp.h>

#if __cplusplus >= 201402L
#define WP_DETAIL_CONSTEXPR constexpr
#else
#define WP_DETAIL_CONSTEXPR
#endif

// A point that LLVM neither copies nor moves a store across, so the branches before it join there. It is no
// instruction in the compiled code.
__host__ __device__ __forceinline__ WP_DETAIL_CONSTEXPR void wp_converge() {
#ifdef __HIP_DEVICE_COMPILE__
    if (!__builtin_is_constant_evaluated()) __builtin_amdgcn_wave_barrier();
#endif
}

// The same between computing a condition and branching on it.
template <typename Condition>
__host__ __device__ __forceinline__ WP_DETAIL_CONSTEXPR bool wp_converged(Condition condition) {
    wp_converge();
    return bool(condition);
}

template <typename Compute>
__host__ __device__ __forceinline__ auto wp_value_if(bool is_wanted, Compute compute) -> decltype(compute()) {
    return is_wanted ? compute() : decltype(compute())();
}

// One barrier for the whole block, which counts the threads whose predicate holds. HIP's own reads a slot for each
// wavefront, which those that have ended never fill.
__device__ __forceinline__ int wp_syncthreads_count(int predicate) {
    __shared__ int total;
    const int own = __builtin_popcountll(waveport::detail::wave_ballot(predicate != 0));
    const bool is_first = waveport::detail::wave_lane() == __builtin_ctzll(waveport::detail::wave_ballot(true));
    total = 0;
    __syncthreads();
    if (is_first) __hip_atomic_fetch_add(&total, own, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    __syncthreads();
    const int count = total;
    __syncthreads();
    return count;
}
__device__ __forceinline__ int wp_syncthreads_or(int predicate) { return wp_syncthreads_count(predicate) != 0; }
__device__ __forceinline__ int wp_syncthreads_and(int predicate) { return wp_syncthreads_count(!predicate) == 0; }

// The attribute has these chosen over HIP's own, so the port keeps the names.
#define WP_INSTEAD(name)                                                                          \
    __device__ __forceinline__ int __##name(int predicate) __attribute__((enable_if(true, ""))) { \
        return wp_##name(predicate);                                                              \
    }
WP_INSTEAD(syncthreads_count)
WP_INSTEAD(syncthreads_or)
WP_INSTEAD(syncthreads_and)
#undef WP_INSTEAD

// Stops the program if a thread was absent from a meeting and came to another one instead. NVIDIA's GPUs would have
// paired those two calls. A thread that comes to no further meeting has left, which is no fault.
// With `all_due`, one that is absent and returns is a fault, since the caller will bring it to another meeting.
class wp_meetings {
public:
    __host__ __device__ __forceinline__ wp_meetings(const char *file, unsigned line, bool all_due = false)
        : all_due_(all_due), file_(file), line_(line) {}

    __host__ __device__ __forceinline__ unsigned of_lanes(unsigned mask) {
#ifdef __HIP_DEVICE_COMPILE__
        expect((0ull + mask) << (waveport::detail::wave_lane() & 32));
#endif
        return mask;
    }
    __host__ __device__ __forceinline__ void of_tile(unsigned size) {
#ifdef __HIP_DEVICE_COMPILE__
        expect(((1ull << size) - 1) << (waveport::detail::wave_lane() & -size));
#endif
    }
    // In a template, the tile itself gives the size. Another instance may have another kind of group.
    template <template <unsigned, typename> class Tile, unsigned Size, typename Parent>
    __host__ __device__ __forceinline__ void of_tile(const Tile<Size, Parent> &) {
        if (Size <= 32) of_tile(Size);
    }
    template <typename Group, typename = decltype(&Group::thread_rank)>
    __host__ __device__ __forceinline__ void of_tile(const Group &) {}
    __host__ __device__ __forceinline__ void of_block() {
#ifdef __HIP_DEVICE_COMPILE__
        expect(~0ull);
#endif
    }

    __host__ __device__ __forceinline__ ~wp_meetings() {
#ifdef __HIP_DEVICE_COMPILE__
        using namespace waveport::detail;
        if (all_due_) met_apart_ |= (missed_ & wave_ballot(true)) != 0;
        // Looks for two lanes that each missed the other.
        const unsigned long long lacking = wave_ballot(missed_ != 0);
        for (unsigned long long others = wave_ballot((missed_ & lacking) != 0); others != 0; others &= others - 1) {
            const int other = __builtin_ctzll(others);
            const unsigned low = __builtin_amdgcn_readlane(int(missed_), other);
            const unsigned long long high = unsigned(__builtin_amdgcn_readlane(int(missed_ >> 32), other));
            met_apart_ |= (missed_ >> other & (high << 32 | low) >> wave_lane() & 1) != 0;
        }
        if (met_apart_)
            __assert_fail("threads that wait for each other are in different branches or trips of a loop, "
                          "which a wavefront runs one after the other", file_, line_, "divergent-sync");
#endif
    }

private:
    __device__ __forceinline__ void expect(unsigned long long lanes) {
        const unsigned long long present = waveport::detail::wave_ballot(true);
        met_apart_ |= (missed_ & lanes & present) != 0;
        missed_ |= lanes & ~present;
    }

    // The lanes of the wavefront that were absent from a meeting of this lane's.
    unsigned long long missed_ = 0;
    bool met_apart_ = false, all_due_;
    const char *file_;
    unsigned line_;
};

// A check in a macro finds one of these where the function that uses the macro has no need of it.
struct wp_no_meetings {
    __host__ __device__ __forceinline__ static unsigned of_lanes(unsigned mask) { return mask; }
    template <typename Group>
    __host__ __device__ __forceinline__ static void of_tile(const Group &) {}
    __host__ __device__ __forceinline__ static void of_block() {}
};
constexpr wp_no_meetings wp_warps{}, wp_block{}, wp_all_due{};
#undef WP_DETAIL_CONSTEXPR
#endif  // __HIPCC__

// Threads that are about to leave come to the label in place of their jump. They join the others, so that what they
// stored is there before the others reach a barrier, and make the jump only then.
#define WP_JOIN_THEN(label, jump) \
    {                             \
        int wp_leaves;            \
        wp_leaves = 0;            \
        if (0) {                  \
        label:                    \
            wp_leaves = 1;        \
        }                         \
        wp_converge();            \
        if (wp_leaves) jump;      \
    }

// Makes one barrier of two that are in the branches of an `if`. The threads of one branch jump to the start of the
// other, and skip all that is there but the barrier.
#define WP_JOINS_BARRIERS        \
    __label__ wp_barrier_branch; \
    bool wp_in_own_branch = true
#define WP_SYNC_IN_OTHER_BRANCH() \
    do {                          \
        wp_in_own_branch = false; \
        goto wp_barrier_branch;   \
    } while (0)
#define WP_IN_OWN_BRANCH(...) wp_value_if(wp_in_own_branch, [&] { return (__VA_ARGS__); })
