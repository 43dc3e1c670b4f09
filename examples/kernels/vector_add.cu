// Adds two vectors. The port only renames the runtime calls.
#include <cstdio>
#include <cuda_runtime.h>
#include <vector>

__global__ void vector_add(float *sum, const float *a, const float *b, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

int main() {
    const int n = 1000;
    const size_t bytes = n * sizeof(float);
    std::vector<float> a(n), b(n), sum(n);
    for (int i = 0; i < n; ++i) a[i] = i, b[i] = 2 * i;

    float *device_a, *device_b, *device_sum;
    cudaMalloc(&device_a, bytes);
    cudaMalloc(&device_b, bytes);
    cudaMalloc(&device_sum, bytes);
    cudaMemcpy(device_a, a.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device_b, b.data(), bytes, cudaMemcpyHostToDevice);
    vector_add<<<(n + 255) / 256, 256>>>(device_sum, device_a, device_b, n);
    cudaMemcpy(sum.data(), device_sum, bytes, cudaMemcpyDeviceToHost);

    int wrong = 0;
    for (int i = 0; i < n; ++i) wrong += sum[i] != a[i] + b[i];
    printf("%d of %d sums are wrong\n", wrong, n);
    return wrong != 0;
}
