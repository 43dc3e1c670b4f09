// Integer division by a zero that comes from the data, and bytes other than 0 and 1 that are read as bool.
#include <cstdio>

#define MEAN(sum, count) ((sum) / (count))
#if MEAN(8, 2) != 4
#error a macro that divides has to work in a test too
#endif
template <class T> __device__ T ratio(T a, T b) { return a / b; }

__global__ void divide(const int *counts, int *out) {
    out[0] = 7 / counts[0];
    out[1] = -7 % counts[1];
    out[2] = MEAN(9u, unsigned(counts[2]));
    out[3] = ratio(5, counts[3]) + int(ratio(5.0f, counts[4] + 0.0f) * 2);
    int matches = 0, sum = 3;
    for (int i = 0; i < 4; i++) matches += counts[i] > 5;
    sum /= matches;
    out[4] = sum;
    out[5] = MEAN(9, counts[4]) * 10 + 9 % counts[4];
}

__global__ void test(const bool *flags, const unsigned char *bytes, int *out) {
    out[6] = flags[0] ? 5 : 6;
    out[7] = !flags[1];
    out[8] = flags[0] && flags[2];
    if (reinterpret_cast<const bool *>(bytes)[1]) out[9] = 1;
}

// An index of -1 is valid where the array has a margin.
__global__ void in_margin(const int *padded, int *out, int width, int height, int depth) {
    const int *inner = padded + 1;
    const int i = threadIdx.x + 3;
    out[10] = inner[i % width];
    out[11] = padded[1 + i / height];
    const int layer = i / depth;
    out[12] = depth > 0 ? padded[layer] : 77 + layer;
}

#define SCALED(number, bits) ((number) / (1u << (bits)))

// nvcc shifts or masks in place of these.
__global__ void by_shifted_bits(unsigned number, int bits, int *out) {
    unsigned rest = number + 2, part = number + 3;
    rest %= 1u << (bits + 1);
    part /= 1u << (bits + 2);
    out[13] = number / (1u << bits);
    out[14] = (number + 1) % (1u << bits);
    out[15] = rest;
    out[16] = part;
    out[17] = SCALED(number + 4, bits + 3) + SCALED(number, bits - 30);
}

int main(int argc, char **) {
    const int counts[5] = {0, 0, 0, 0, 2};
    const unsigned char mask[3] = {2, 128, 255};
    int *in, *out, results[18];
    bool *flags;
    unsigned char *bytes;
    cudaMalloc(&in, sizeof counts), cudaMalloc(&out, sizeof results), cudaMalloc(&flags, 3), cudaMalloc(&bytes, 3);
    cudaMemset(out, 0, sizeof results);
    cudaMemcpy(in, counts, sizeof counts, cudaMemcpyHostToDevice);
    cudaMemcpy(flags, mask, 3, cudaMemcpyHostToDevice);
    cudaMemcpy(bytes, mask, 3, cudaMemcpyHostToDevice);
    divide<<<1, 1>>>(in, out);
    test<<<1, 1>>>(flags, bytes, out);
    in_margin<<<1, 1>>>(out + 5, out, argc - 1, argc - 1, argc - 1);
    by_shifted_bits<<<1, 1>>>(97, 32, out);
    cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
    for (int result : results) printf("%d\n", result);
}
