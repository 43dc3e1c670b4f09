// nvcc does not reorder accesses because their types differ, and vectorised copies rely on that.
#include <cstdio>

__global__ void pun(float *pairs, const unsigned long long *wide, float *out) {
    const int t = threadIdx.x;
    pairs[2 * t] = 0.0f;
    reinterpret_cast<unsigned long long *>(pairs)[t + blockIdx.x] = *wide;
    out[t] = pairs[2 * t];
}

int main() {
    float *memory;
    cudaMallocManaged(&memory, 256 * sizeof(float));
    memory[0] = memory[1] = 7.0f;
    pun<<<1, 64>>>(memory + 2, reinterpret_cast<unsigned long long *>(memory), memory + 130);
    cudaDeviceSynchronize();
    printf("%g %g\n", memory[130], memory[193]);
}
