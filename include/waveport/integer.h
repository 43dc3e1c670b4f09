// Integer intrinsics whose HIP namesakes differ, mostly in their types, which changes the expressions around
// them.
#pragma once

#include <hip/hip_runtime.h>

// HIP's counts are unsigned, so `__popc(a) - __popc(b)` could never be negative.
__device__ __forceinline__ int wp_popc(unsigned x) { return __builtin_popcount(x); }
__device__ __forceinline__ int wp_popcll(unsigned long long x) { return __builtin_popcountll(x); }

// HIP's are signed.
__device__ __forceinline__ unsigned wp_fns(unsigned mask, unsigned base, int offset) {
    return __fns(mask, base, offset);
}
__device__ __forceinline__ unsigned wp_umul24(unsigned a, unsigned b) { return __umul24(a, b); }

// HIP's overloads are ambiguous for int64_t and size_t.
__device__ __forceinline__ int wp_ffsll(long long x) { return __ffsll(x); }

// HIP's overflows int when the operands are far apart.
__device__ __forceinline__ unsigned wp_sad(int a, int b, unsigned c) {
    return (a > b ? unsigned(a) - b : unsigned(b) - a) + c;
}
