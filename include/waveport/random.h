// All of cuRAND, as curand_kernel.h has it.
//
// What this file itself defines stands in for parts of cuRAND whose data are not published. Their numbers have the right
// distribution and are not cuRAND's, so the port reports each use.
#pragma once

#define WP_CURAND_KERNEL_H

#include <waveport/random_host.h>

template <class State>
WP_DETAIL_RANDOM unsigned wp_curand_discrete(State *state, wp_curandDiscreteDistribution_t distribution) {
    return waveport::random::poisson_of(wp_curand_uniform_double(state), distribution->lambda);
}

WP_DETAIL_RANDOM uint4 wp_curand_poisson4(wp_curandStatePhilox4_32_10 *state, double lambda) {
    unsigned counts[4];
    for (unsigned &count : counts) count = wp_curand_poisson(state, lambda);
    return make_uint4(counts[0], counts[1], counts[2], counts[3]);
}

WP_DETAIL_RANDOM uint4 wp_curand_discrete4(wp_curandStatePhilox4_32_10 *state,
                                           wp_curandDiscreteDistribution_t distribution) {
    return wp_curand_poisson4(state, distribution->lambda);
}

// The threads of a block share a state of MTGP32. Here each draws from a subsequence of Philox.
typedef struct wp_curandStateMtgp32 {
    unsigned long long seed, block;
    unsigned long long drawn[256];
} wp_curandStateMtgp32_t;

// Philox needs no parameters, so these hold nothing.
typedef struct wp_mtgp32_kernel_params {
} wp_mtgp32_kernel_params_t;
typedef struct wp_mtgp32_params_fast {
} wp_mtgp32_params_fast_t;
constexpr wp_mtgp32_params_fast *wp_mtgp32dc_params_fast_11213 = nullptr;
#define WP_CURAND_NUM_MTGP32_PARAMS 200

inline wp_curandStatus_t wp_curandMakeMTGP32Constants(const wp_mtgp32_params_fast *, wp_mtgp32_kernel_params *) {
    return WP_CURAND_STATUS_SUCCESS;
}

inline wp_curandStatus_t wp_curandMakeMTGP32KernelState(wp_curandStateMtgp32 *states, const wp_mtgp32_params_fast *,
                                                        wp_mtgp32_kernel_params *, int count, unsigned long long seed) {
    for (wp_curandStateMtgp32 state = {seed, 0, {}}; int(state.block) < count; ++state.block)
        if (hipMemcpy(states + state.block, &state, sizeof state, hipMemcpyHostToDevice) != hipSuccess)
            return WP_CURAND_STATUS_INITIALIZATION_FAILED;
    return WP_CURAND_STATUS_SUCCESS;
}

#ifdef __HIPCC__
// MTGP32 allows 256 threads in a block.
__device__ inline unsigned wp_curand(wp_curandStateMtgp32 *state) {
    const unsigned thread = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 256;
    wp_curandStatePhilox4_32_10 philox;
    wp_curand_init(state->seed, 256 * state->block + thread, state->drawn[thread]++, &philox);
    return wp_curand(&philox);
}

#define WP_NORMALS(Real, suffix)                                                                                  \
    __device__ inline Real wp_curand_normal##suffix(wp_curandStateMtgp32 *state) {                                \
        return waveport::random::quasi_normal<Real>(wp_curand(state));                                            \
    }                                                                                                             \
    __device__ inline Real wp_curand_log_normal##suffix(wp_curandStateMtgp32 *state, Real mean, Real deviation) { \
        return exp(mean + deviation * wp_curand_normal##suffix(state));                                           \
    }
WP_NORMALS(float, )
WP_NORMALS(double, _double)
#undef WP_NORMALS
#endif
