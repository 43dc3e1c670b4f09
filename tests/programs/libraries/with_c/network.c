#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <curand.h>

int square_of_noise(float *noise, float *square, int transposes) {
    const float one = 1, zero = 0;
    curandGenerator_t generator;
    cublasHandle_t handle;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandSetPseudoRandomGeneratorSeed(generator, 9);
    curandGenerateUniform(generator, noise, 4);
    curandDestroyGenerator(generator);
    cublasCreate(&handle);
    return cublasSgemm(handle, CUBLAS_OP_N, transposes, 2, 2, 2, &one, noise, 2, noise, 2, &zero, square, 2);
}

void fail_and_go_on(void) {
    char bus[32];
    int count;
    cudaDeviceGetPCIBusId(bus, sizeof bus, 77);
    cudaGetDeviceCount(&count);
}
