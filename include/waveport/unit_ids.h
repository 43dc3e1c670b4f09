// PTX's %smid. Programs use it as an index below the number of multiprocessors, but AMD's ids of compute units have gaps.
// So each unit takes the lowest free number when it first asks.
#pragma once

#include <hip/hip_runtime.h>

namespace wp_ptx {

constexpr unsigned most_units = 1024;
// These hold one more than the number or the id, so that zero means none.
inline __device__ unsigned *unit_tables() {
    static __device__ unsigned numbers_then_owners[2 * most_units];
    return numbers_then_owners;
}

inline __device__ unsigned smid() {
    unsigned *const numbers = unit_tables(), *const owners = numbers + most_units;
    const unsigned id = __smid() % most_units;
    if (const unsigned known = __hip_atomic_load(numbers + id, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) return known - 1;
    unsigned number = 0;
    for (; number < most_units; ++number) {
        const unsigned owner = atomicCAS(owners + number, 0, id + 1);
        if (owner == 0 || owner == id + 1) break;
    }
    __hip_atomic_store(numbers + id, number + 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    return number;
}

}  // namespace wp_ptx
