// What stands in for the unpublished parts of cuRAND. The program fails if a mean or a variance is off.
#include <curand_kernel.h>
#include <curand_mtgp32_host.h>
#include <curand_mtgp32dc_p_11213.h>
#include <cstdio>

constexpr int blocks = 16, threads = 256, count = blocks * threads;

__global__ void twist(curandStateMtgp32 *states, float *out) {
    out[blockIdx.x * threads + threadIdx.x] = curand_uniform(&states[blockIdx.x]) + curand_normal(&states[blockIdx.x]);
}

__global__ void arrive(curandDiscreteDistribution_t distribution, unsigned *out) {
    const int index = blockIdx.x * threads + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(1, index, 0, &state);
    out[index] = curand_poisson(&state, 100) + curand_discrete(&state, distribution);
}

// Both must lie within about four standard errors.
template <class T> bool has_moments(const char *name, const T *values, double mean, double variance) {
    cudaDeviceSynchronize();
    double sum = 0, squares = 0;
    for (int i = 0; i < count; ++i) sum += values[i], squares += (values[i] - mean) * (values[i] - mean);
    printf("%s: mean %g, variance %g\n", name, sum / count, squares / count);
    return fabs(sum / count - mean) < 4 * sqrt(variance / count) && fabs(squares / count / variance - 1) < 0.1;
}

int main() {
    float *reals;
    unsigned *counts;
    cudaMallocManaged(&reals, count * sizeof(float)), cudaMallocManaged(&counts, count * sizeof(unsigned));

    curandStateMtgp32 *states;
    mtgp32_kernel_params *parameters;
    cudaMalloc(&states, blocks * sizeof *states), cudaMalloc(&parameters, sizeof *parameters);
    curandMakeMTGP32Constants(mtgp32dc_params_fast_11213, parameters);
    curandMakeMTGP32KernelState(states, mtgp32dc_params_fast_11213, parameters, blocks, 1234);
    twist<<<blocks, threads>>>(states, reals);
    bool is_right = has_moments("twister", reals, 0.5, 1 + 1.0 / 12);

    curandDiscreteDistribution_t distribution;
    curandCreatePoissonDistribution(2.5, &distribution);
    arrive<<<blocks, threads>>>(distribution, counts);
    is_right &= has_moments("Poisson on the device", counts, 102.5, 102.5);

    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_MT19937);
    curandGeneratePoisson(generator, counts, count, 7);
    is_right &= has_moments("Poisson on the host", counts, 7, 7);
    curandCreateGenerator(&generator, CURAND_RNG_QUASI_SCRAMBLED_SOBOL32);
    curandGenerateNormal(generator, reals, count, 3, 2);
    return is_right & has_moments("scrambled", reals, 3, 4) ? 0 : 1;
}
