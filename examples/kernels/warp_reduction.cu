// Sums each row of 32 with shuffles. Renaming alone would mix two rows on a 64-lane wavefront.
#include <cstdio>
#include <cuda_runtime.h>

__global__ void row_sums(int *sums, const int *rows) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = rows[i];
    for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    if (i % 32 == 0) sums[i / 32] = value;
}

int main() {
    const int count = 12;
    int *rows, *sums;
    cudaMallocManaged(&rows, count * 32 * sizeof(int));
    cudaMallocManaged(&sums, count * sizeof(int));
    for (int i = 0; i < count * 32; ++i) rows[i] = i * 7 % 13;

    row_sums<<<count / 4, 128>>>(sums, rows);
    cudaDeviceSynchronize();

    int wrong = 0;
    for (int row = 0; row < count; ++row) {
        int expected = 0;
        for (int lane = 0; lane < 32; ++lane) expected += rows[row * 32 + lane];
        wrong += sums[row] != expected;
    }
    printf("%d of %d sums are wrong\n", wrong, count);
    return wrong != 0;
}
