// Local arrays that a string initialises are set, and a conversion of a value that all lanes share compiles.
#include <cstdio>

__global__ void encode(char *out, const float *scales, int count) {
    const char digits[] = "0123456789abcdef";
    char word[8] = "wave";
    word[4] = digits[threadIdx.x + 10];
    int chosen = 0;
    for (int i = 0; i < count; ++i) {
        if (scales[i] > 2) chosen = scales[i] * i;
    }
    out[threadIdx.x] = word[threadIdx.x + chosen];
}

int main() {
    char *out;
    float *scales;
    cudaMallocManaged(&out, 8);
    cudaMallocManaged(&scales, 2 * sizeof(float));
    scales[0] = 1, scales[1] = 2.5f;
    encode<<<1, 3>>>(out, scales, 2);
    cudaDeviceSynchronize();
    printf("%.3s\n", out);
}
