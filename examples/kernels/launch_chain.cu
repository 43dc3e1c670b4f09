// Three launches that feed each other. `--stage graph` shows their dependences.
#include <cstdio>
#include <cuda_runtime.h>

__global__ void scale(float *out, const float *in, float factor, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] * factor;
}

__global__ void add_bias(float *values, const float *bias, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] += bias[i];
}

template <typename T>
__global__ void rectify(T *out, const T *in, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] > 0 ? in[i] : 0;
}

int main() {
    const int n = 500, threads = 128, blocks = (n + threads - 1) / threads;
    float *x, *bias, *hidden;
    cudaMallocManaged(&x, n * sizeof(float));
    cudaMallocManaged(&bias, n * sizeof(float));
    cudaMallocManaged(&hidden, n * sizeof(float));
    for (int i = 0; i < n; ++i) x[i] = i % 9 - 4, bias[i] = i % 3;

    scale<<<blocks, threads>>>(hidden, x, 2.0f, n);
    add_bias<<<blocks, threads>>>(hidden, bias, n);
    rectify<<<blocks, threads>>>(x, hidden, n);
    cudaDeviceSynchronize();

    int wrong = 0;
    for (int i = 0; i < n; ++i) wrong += x[i] != fmaxf(2.0f * (i % 9 - 4) + i % 3, 0);
    printf("%d of %d values are wrong\n", wrong, n);
    return wrong != 0;
}
