// Sleeping, trapping and whole-block barriers.
#pragma once

#include <hip/hip_runtime.h>

// CUDA promises between 0 and twice the time asked for, and at most a millisecond. One step is 64 clocks.
__device__ __forceinline__ void wp_nanosleep(unsigned nanoseconds) {
    const unsigned steps = (nanoseconds < 1000000 ? nanoseconds : 1000000) / 64;
    for (unsigned step = 0; step < steps; ++step) __builtin_amdgcn_s_sleep(1);
}

__device__ __forceinline__ void wp_trap() { __builtin_trap(); }

// With no debugger attached, a breakpoint ends the kernel with an error.
__device__ __forceinline__ void wp_brkpt() { __builtin_trap(); }

// AMD's profiler has no counters for a program to step.
__device__ __forceinline__ void wp_prof_trigger(int) {}

// Every thread of the block takes part, so the barrier's number makes no difference.
__device__ __forceinline__ void wp_barrier_sync(unsigned) { __syncthreads(); }
