// Integer intrinsics whose HIP namesakes differ, mostly in their types, which changes the expressions around
// them.
#pragma once

#include <hip/hip_runtime.h>

// HIP's counts are unsigned, so `__popc(a) - __popc(b)` could never be negative.
__device__ __forceinline__ int wp_popc(unsigned x) { return __builtin_popcount(x); }
__device__ __forceinline__ int wp_popcll(unsigned long long x) { return __builtin_popcountll(x); }

// ROCm 6.2 has no __fns. A search downwards is a search upwards in the reversed mask.
__device__ __forceinline__ unsigned wp_fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    unsigned left = offset < 0 ? __builtin_bitreverse32(mask) & ~0u << (31 - base) : mask & ~0u << base;
    for (unsigned count = offset < 0 ? 0u - offset : offset; count > 1 && left != 0; --count) left &= left - 1;
    return left == 0 ? ~0u : offset < 0 ? 31 - __builtin_ctz(left) : __builtin_ctz(left);
}

// HIP's is signed.
__device__ __forceinline__ unsigned wp_umul24(unsigned a, unsigned b) { return __umul24(a, b); }

// HIP's overloads are ambiguous for int64_t and size_t.
__device__ __forceinline__ int wp_ffsll(long long x) { return __ffsll(x); }

// HIP's overflows int when the operands are far apart.
__device__ __forceinline__ unsigned wp_sad(int a, int b, unsigned c) {
    return (a > b ? unsigned(a) - b : unsigned(b) - a) + c;
}
