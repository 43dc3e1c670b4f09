// Rotations by amounts beyond the width, which nvcc wraps for 32 bits and not for 64.
#include <cstdio>

#define ROTR(x, n) (((x) >> (n)) | ((x) << (32 - (n))))
template <class T> __device__ T rotl(T x, int n) { return (x << n) | (x >> (8 * sizeof(T) - n)); }

__global__ void turn(const int *amounts, unsigned x, unsigned long long *out) {
    const int n = amounts[threadIdx.x];
    out += 4 * threadIdx.x;
    out[0] = (x << n) | (x >> (32 - n));
    out[1] = ROTR(x, n);
    out[2] = rotl(x, n);
    out[3] = rotl(0x100000001ull * x, n);
}

int main() {
    const int given[] = {0, 5, 32, 37, 64, 70};
    int *amounts;
    unsigned long long *out, found[24];
    cudaMalloc(&amounts, sizeof given);
    cudaMalloc(&out, sizeof found);
    cudaMemcpy(amounts, given, sizeof given, cudaMemcpyHostToDevice);
    turn<<<1, 6>>>(amounts, 0x89abcdefu, out);
    cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 6; ++i)
        printf("%d: %llx %llx %llx %llx\n", given[i], found[4 * i], found[4 * i + 1], found[4 * i + 2], found[4 * i + 3]);
}
