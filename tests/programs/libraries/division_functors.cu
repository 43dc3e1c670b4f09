// The libraries' functors divide by zero as the operators do.
#include <cstdio>
#include <cuda/std/functional>
#include <thrust/functional.h>

__global__ void divide(int zero) {
    printf("%d %u\n", cuda::std::divides<int>()(100, zero), cuda::std::modulus<unsigned>()(100, zero));
    printf("%d %lld %g\n", thrust::divides<int>()(7, zero), thrust::modulus<long long>()(7, zero + 4), thrust::divides<float>()(7, 2));
}

int main(int argc, char **) { divide<<<1, 1>>>(argc - 1), cudaDeviceSynchronize(); }
