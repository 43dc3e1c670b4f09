// Multiplies matrices through tiles in shared memory. The kernel is static and its block size is a constant,
// so the launch-bounds pass can lift HIP's cap on its registers.
#include <cstdio>
#include <cuda_runtime.h>

constexpr int TILE = 16;

static __global__ void matmul(float *c, const float *a, const float *b, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
        b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main() {
    const int n = 4 * TILE;
    float *a, *b, *c;
    cudaMallocManaged(&a, n * n * sizeof(float));
    cudaMallocManaged(&b, n * n * sizeof(float));
    cudaMallocManaged(&c, n * n * sizeof(float));
    for (int i = 0; i < n * n; ++i) a[i] = i % 7, b[i] = i % 5;

    const dim3 grid(n / TILE, n / TILE), block(TILE, TILE);
    matmul<<<grid, block>>>(c, a, b, n);
    cudaDeviceSynchronize();

    int wrong = 0;
    for (int i = 0; i < n * n; ++i) {
        float expected = 0;
        for (int k = 0; k < n; ++k) expected += a[i / n * n + k] * b[k * n + i % n];
        wrong += c[i] != expected;
    }
    printf("%d of %d products are wrong\n", wrong, n * n);
    return wrong != 0;
}
