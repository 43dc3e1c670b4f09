// What the body of a kernel needs in order to run within a fused kernel too. It builds with hipcc, nvcc and NVRTC.
#ifndef WP_FUSION_BODY_H
#define WP_FUSION_BODY_H

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

// The last parameter of a fused kernel. Only its launcher may pass one, since only that has checked the others.
enum class wp_checked : char {};

// The turns of its grid-stride loop that a body takes. A fused kernel lets its members take one each, in rotation.
struct wp_turns {
    size_t skipped;
    bool is_single, has_taken;

    __device__ __forceinline__ bool takes(bool loop_goes_on) const { return loop_goes_on && !(is_single && has_taken); }
};
__device__ __forceinline__ wp_turns wp_all_turns() { return wp_turns{0, false, false}; }
__device__ __forceinline__ wp_turns wp_one_turn(size_t turn) { return wp_turns{turn, true, false}; }

// An assignment whose value the next kernel gets as if from memory: rounded, and of unknown origin. It may still pass
// in a register, but a product cannot contract with that kernel's sum.
#define WP_ROUNDED(...) ((__VA_ARGS__), waveport::detail::rounding())

// Stands between two bodies, so that the second reads from memory what the first has stored.
__device__ __forceinline__ void wp_through_memory() {
#ifdef __HIPCC__
    asm volatile("" ::: "memory");
#else
    // ptxas optimises again, and sees nothing of an empty statement.
    __threadfence_block();
#endif
}

namespace waveport {
namespace detail {

// Returns its argument, by an instruction that no optimiser looks through.
__device__ __forceinline__ unsigned of_unknown_origin(unsigned word) {
#ifdef __HIPCC__
    return __builtin_amdgcn_sad_u8(0, 0, word);
#else
    asm("{ .reg .u32 zero; mov.u32 zero, %%dynamic_smem_size; shr.u32 zero, zero, 31; xor.b32 %0, %0, zero; }"
        : "+r"(word));
    return word;
#endif
}

struct rounding {};

// A comma, since in some instance of a template the assignment may be an operator that returns nothing.
template <typename Value> __device__ __forceinline__ void operator,(Value &stored, rounding) {
    Value value = stored;
    unsigned words[(sizeof(Value) + 3) / 4] = {};
    memcpy(words, (const void *)&value, sizeof(Value));
#pragma unroll
    for (unsigned &word : words) word = of_unknown_origin(word);
    memcpy((void *)&value, words, sizeof(Value));
    stored = value;
}

}  // namespace detail
}  // namespace waveport

#endif
