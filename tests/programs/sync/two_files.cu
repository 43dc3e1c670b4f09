// nvcc: -rdc=true parts/kernels.cu
// Kernels that need a wavefront for each warp, or that launch others, are launched from another file.
#include <cstdio>
#include "parts/kernels.h"

int main() {
    int *values;
    cudaMallocManaged(&values, 1024);
    cudaMemset(values, 0, 1024);
    hand_on<<<1, 96>>>(values);
    hand_on<<<1, dim3(32, 2, 2)>>>(values + 8);
    parent<<<1, 1>>>(values + 16);
    cudaDeviceSynchronize();
    for (int i = 0; i < 32; i++) printf("%d%c", values[i], i % 8 == 7 ? '\n' : ' ');
}
