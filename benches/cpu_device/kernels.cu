// What the CPU device is timed on. loops.c has the same work in plain C.
#include "workloads.h"
#include <sys/resource.h>

__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int t = 0; t < n; t += TILE) {
        left[y][x] = a[row * n + t + x];
        right[y][x] = b[(t + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

static float *upload(float *values) {
    float *device;
    cudaMalloc(&device, LARGE * sizeof(float));
    cudaMemcpy(device, values, LARGE * sizeof(float), cudaMemcpyHostToDevice);
    free(values);
    return device;
}

int main() {
    float *a = upload(numbers(LARGE, 0)), *b = upload(numbers(LARGE, 3)), *c = upload(numbers(LARGE, 0));
    float *result = numbers(LARGE, 0);
    auto download = [&] {
        cudaMemcpy(result, c, LARGE * sizeof(float), cudaMemcpyDeviceToHost);
        return result;
    };
    dim3 tiles(SIDE / TILE, SIDE / TILE), tile(TILE, TILE);
    MEASURE("vector add, 2^24", (add<<<LARGE / 256, 256>>>(a, b, c, LARGE), cudaDeviceSynchronize()), download(), LARGE);
    MEASURE("vector add, 2^18", (add<<<SMALL / 256, 256>>>(a, b, c, SMALL), cudaDeviceSynchronize()), download(), SMALL);
    MEASURE("tiled matmul, 512", (multiply<<<tiles, tile>>>(a, b, c, SIDE), cudaDeviceSynchronize()), download(), SIDE * SIDE);

    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss / 1024 - 4 * LARGE * sizeof(float) / (1 << 20));
}
