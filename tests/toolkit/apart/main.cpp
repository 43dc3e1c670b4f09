#include "shared.h"
#include <cstdio>
#include <nvtx3/nvToolsExt.h>

float first_in_cxx(const float4 *vector) { return vector->x; }

int main() {
    nvtxRangePushA("all");
    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    cudaGetDeviceProperties(&properties, 0);
    cudaFuncGetAttributes(&attributes, some_kernel());
    const int capability = properties.major * 10 + properties.minor;
    printf("one capability: %d %d, ", capability == capability_in_cuda(), capability == capability_in_c());
    printf("compiled for %d\n", attributes.ptxVersion);

    int *words, *seen;
    cudaMalloc(&words, size_t(1) << 50);
    if (!has_failed()) return 1;
    cudaError_t (*volatile allocate)(void **, size_t) = cudaMalloc;
    allocate((void **)&words, size_t(1) << 50);
    cudaMallocManaged(&words, 128);
    cudaMallocManaged<int>(&seen, 128);
    printf("failed: %d, ", has_failed());
    printf("and again: %d\n", has_failed());

    tag((float *)words, words, seen);
    cudaDeviceSynchronize();
    printf("two types: %x\n", seen[3]);
    for (int i = 0; i < 9; ++i) words[i] = i;
    exchange(words, words, seen);
    cudaDeviceSynchronize();
    printf("restricted: %d %d %d %d\n", words[3], words[7], seen[3], seen[4]);

    const __half tenth = 0.1, tie = 1.00048828125 + 1e-9;
    const __nv_bfloat16 pi = 3.14159f;
    printf("rounded: %a %a %a %d\n", float(tenth * tenth + tenth), float(tie), float(pi * pi), int(__half(1e4f) * __half(10)));
    printf("passed: %g\n", sum(1.5f, __floats2half2_rn(0, 20), 300.0f, __floats2bfloat162_rn(0, 4096), __nv_fp8_e4m3(3.3f), {0, 0, 50000}));
    printf("%s %d\n", embedded(), tasks_in_order());
    const float4 vector = make_float4(1, 2, 3, 4);
    printf("declared: %g\n", ends(&vector, &pi, &properties));
    nvtxRangePop();
}
